"""For `select --model`: matching a fitted model's columns to the table, and making it a learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairsift._config.options import Roles
from fairsift._config.request import Request
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.roles import build_problem
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Table
from fairsift._io.table.labels import as_categorical
from fairsift._jobs.loading import Data
from fairsift._models import introspection
from fairsift._models.adapters import adapter_of
from fairsift._models.frozen import FrozenLearner
from fairsift._models.learner import Learner
from fairsift._models.model_files import GivenModel, load_model
from fairsift._scoring import fold


@dataclass(frozen=True, eq=False)
class ModelInUse:
    """The user's model, with the tables and the roles as it needs them."""

    given: GivenModel
    data: Data
    roles: Roles
    learner: FrozenLearner

    def suited_to(self, split: HoldoutSplit, seed: int, levers: Sequence[str]) -> Learner:
        return self.learner.suited_to(split.search.with_outcome(), seed, levers)


def load_fitted(request: Request) -> GivenModel:
    """Load the model, and refuse at once one that is not fitted or is for the other task."""
    given = load_model(request.settings.model.model)
    introspection.check_fitted_model(given.estimator, request.roles.amount)
    return given


def model_in_use(given: GivenModel, data: Data, request: Request) -> ModelInUse:
    """Make the model's columns the only candidates, and read as categories those that it does."""
    estimator, roles, table = given.estimator, request.roles, data.table
    inputs, notices = _inputs(estimator, table, roles)
    names, adapter = list(inputs), adapter_of(estimator)
    is_text = [table.column(name).is_categorical for name in names]
    by_place = adapter.model_categories(estimator, is_text)
    categorical = {names[place] for place in by_place}
    data = replace(
        data,
        table=_with_categories(table, categorical),
        test_table=data.test_table and _with_categories(data.test_table, categorical),
    )
    learner = FrozenLearner(
        estimator,
        inputs,
        {names[place]: levels for place, levels in by_place.items() if levels is not None},
        request.settings.model.cutoff,
        roles.lower_is_better,
        notices=(*notices, *adapter.notices_of_fitted(estimator, names, by_place)),
    )
    excluded = {table.column(name).name for name in roles.exclude}
    if both := [name for name in names if name in excluded]:
        raise InputError(
            f"The model uses {quoted(both)}, so it cannot be excluded. To search without it, give "
            "the model as --learner, which is fitted afresh."
        )
    others = tuple(name for name in table.names if name not in inputs)
    # For decisions, the learner has taken over what --lower-is-better says.
    is_lower_better = roles.amount and roles.lower_is_better
    roles = replace(roles, current=tuple(names), exclude=others, lower_is_better=is_lower_better)
    return ModelInUse(given, data, roles, learner)


def _inputs(
    estimator: Any, table: Table, roles: Roles
) -> tuple[dict[str, str | None], list[Notice]]:
    """Map the model's columns to its own names for them, which are None if it has none."""
    named = [table.column(name).name for name in roles.current]
    if (own := introspection.input_names(estimator)) is not None:
        inputs: dict[str, str | None] = dict(zip(_matched(own, table), own, strict=True))
        if named and set(named) != set(inputs):
            raise InputError(
                f"The model's columns are {quoted([*inputs], 30)}, and --current names others. "
                "Leave --current out."
            )
        return inputs, []
    count = introspection.input_count(estimator)
    names = named or list(build_problem(table, roles).problem.features.names)
    if count not in (None, len(names)):
        raise InputError(
            f"The model was fitted on {count} columns without names, and "
            f"{'--current names' if named else 'the table has'} {len(names)}. Name each with "
            "--current (current=), in the model's order."
        )
    message = (
        f"The model's columns have no names, so they are taken to be {quoted(names, 30)}, in that "
        "order. If they are not, name each with --current (current=)."
    )
    return dict.fromkeys(names), [] if named else [Notice("unnamed_columns", None, message)]


def _matched(own: Sequence[str], table: Table) -> list[str]:
    """Find each of the model's columns. Its name may differ in case, spaces and underscores."""
    alike: dict[str, list[str]] = {}
    for name in table.names:
        alike.setdefault(fold(name.replace("_", " ")), []).append(name)
    found = [[n] if n in table.names else alike.get(fold(n.replace("_", " ")), []) for n in own]
    if lacking := [name for name, some in zip(own, found, strict=True) if len(some) != 1]:
        raise InputError(
            f"The model needs {quoted(lacking, 30)}, and the table has no one column of each such "
            "name. Give the columns that the model was fitted on, or a pipeline that makes them."
        )
    return [name for (name,) in found]


def _with_categories(table: Table, names: set[str]) -> Table:
    return Table(tuple(as_categorical(c) if c.name in names else c for c in table.columns))
