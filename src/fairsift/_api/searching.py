"""The base class of the estimators that run a search."""

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.validation import validate_data

from fairsift._api import inputs
from fairsift._config.declaration import build, listed, spellings
from fairsift._config.options import Roles
from fairsift._config.running import Design, Execution
from fairsift._config.settings import Settings
from fairsift._data.roles import BuiltProblem
from fairsift._data.seeds import plain_seed
from fairsift._data.splits import Split
from fairsift._errors import FairsiftWarning, InputError, warn
from fairsift._io.table.columns import Table
from fairsift._io.table.frames import table_from, with_tuples_as_names
from fairsift._jobs.search import Searched, search_all_rows
from fairsift._measures import Scores
from fairsift._migrations.estimators import (
    NotGiven,  # noqa: F401 (old pickles look for this class here)
    upgraded_estimator,
)
from fairsift._models.introspection import unfitted_copy
from fairsift._parallel.cluster import address_of
from fairsift._pickles import Saved
from fairsift._search.result import SearchResult


class SearchingEstimator(Saved, BaseEstimator):
    """An estimator whose parameters are search settings, under their names or their aliases."""

    client: Any

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "client": address_of(self.client)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_estimator(type(self), state))

    def __sklearn_clone__(self) -> Self:
        # `copy` goes through `__getstate__`, which replaces a Dask client by its address.
        bare: Any = copy(self)
        bare.estimator = None
        twin = BaseEstimator.__sklearn_clone__(bare)
        twin.client, twin.estimator = self.client, unfitted_copy(self.estimator)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _keep_parameters(self, arguments: Mapping[str, Any]) -> None:
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _search(
        self, X: Any, y: Any, sensitive_features: Any, sample_weight: Any, groups: Any
    ) -> tuple[tuple[str, ...], Searched]:
        """Validate the arguments of `fit` and search. Return the names of X's columns too."""
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        table, own = table_from(X), self.get_params(deep=False)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if is_classifier(self) and isinstance(y, np.ndarray) and y.ndim == 2:
            y = column_or_1d(y, warn=True)
        beside = {
            "y": y,
            "sensitive_features": sensitive_features,
            "sample_weight": sample_weight,
            "groups": groups,
        }
        inputs.check_aligned(X, table.n_rows, **beside)
        roles = _roles(own, X, table)
        has_groups = (
            bool(roles.sensitive or roles.sensitive_probabilities) or sensitive_features is not None
        )
        # Without groups, a classifier has no use for which label is the favourable one.
        favourable = (
            inputs.either_label(y)
            if is_classifier(self) and not has_groups and own["pos_label"] is None
            else own["pos_label"]
        )
        built = inputs.problem_from(
            table, roles, y, favourable, sensitive_features, sample_weight, groups, X
        )
        if len(np.unique(built.problem.outcome[built.problem.row_weights > 0])) < 2:
            raise InputError("The rows whose weight is above zero have one class. They need two.")
        built = inputs.filtered(built, has_names=hasattr(X, "columns"))
        warn(built.notices)
        if not has_groups:
            message = (
                "No groups were given, so no gap is measured. Set sensitive or sensitive_features."
            )
            warnings.warn(message, FairsiftWarning, stacklevel=3)
        splits = self._splits(X, groups, built, table.n_rows)
        known = spellings(Settings)
        given = {k: v for k, v in own.items() if k in known}
        execution = {"jobs": own["n_jobs"], "client": self.client, "time_limit": own["time_limit"]}
        searched = search_all_rows(
            built.problem,
            build(Settings, **given, folds=own["cv"] if splits is None else None),
            build(Design, seed=plain_seed(own["random_state"])).seed,
            build(Execution, out=own["checkpoint"], **execution),
            splits,
            own["callback"],
        )
        learner = searched.search.scorer.learner
        warn([*learner.notices, *learner.notices_about(searched.found.best)])
        self._had_names = hasattr(X, "columns")
        is_mixed = len({isinstance(label, str) for label in getattr(X, "columns", ())}) > 1
        validate_data(
            self, X.set_axis(table.names, axis=1) if is_mixed else X, skip_check_array=True
        )
        return table.names, searched

    def _conclude(self, found: SearchResult) -> None:
        """Set the fitted attributes. After Ctrl-C, raise it once they hold the best so far."""
        scored = found.by_candidate
        scores = np.array([*map(found.scores_of, scored)]).reshape(-1, len(Scores._fields))
        self.cv_results_ = {
            "features": [candidate.columns for candidate in scored],
            "n_features": np.array([len(candidate.columns) for candidate in scored]),
            "step": np.array([trials[0].step + 1 for trials in scored.values()]),
            "n_repeats": np.array([len(found.trials_of(candidate)) for candidate in scored]),
            "screened": np.array([*map(found.is_only_screened, scored)], dtype=bool),
            **dict(zip(Scores._fields, scores.T, strict=True)),
        }
        self.seed_, self.interrupted_ = found.seed, found.stopped is not None
        if found.stopped == "interrupt":
            raise KeyboardInterrupt
        warn(found.notices)

    def _splits(
        self, X: Any, groups: Any, built: BuiltProblem, n_rows: int
    ) -> tuple[Split, ...] | None:
        cv = self.cv
        if cv is None or isinstance(cv, Integral):
            return None
        if isinstance(cv, Iterator):
            # A generator can be read only once, and fit may be called again.
            if getattr(self, "_read_cv", (None,))[0] is not cv:
                self._read_cv = cv, list(cv)
            cv = self._read_cv[1]
        return inputs.given_splits(cv, X, groups, built, n_rows)


def _roles(own: Mapping[str, Any], X: Any, table: Table) -> Roles:
    specs = listed(with_tuples_as_names(own["sensitive"], table.names))
    labels = list(getattr(X, "columns", ()))
    if not all(
        isinstance(spec, str) or (len(specs) <= len(labels) // 2 and spec in labels)
        for spec in specs
    ):
        raise InputError(
            "sensitive names columns of X, as text; an array's are x0, x1 and so on. "
            "Pass the groups themselves to fit, as sensitive_features."
        )

    def names(wanted: Any) -> tuple[str, ...]:
        return inputs.column_names(table, wanted, labels)

    return build(
        Roles,
        sensitive=specs,
        exclude=names(own["exclude"]),
        require=names(own["fixed_features"]),
        current=names(own.get("current")),
        together=[*map(names, listed(own.get("together")))],
        max_features=own["max_features"],
        keep_sensitive=own["keep_sensitive"],
        count_unlabelled=own["count_unlabelled"],
        sensitive_probabilities=own["sensitive_probabilities"],
        reference=own["reference"],
    )
