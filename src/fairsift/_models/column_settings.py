"""Remapping the parameters of an estimator that refer to columns, for a candidate's columns.

These are monotone and interaction constraints, lists of categorical columns, per-column penalties,
the selections of a `ColumnTransformer`, and a scorecard's variables. Throughout, `reference` lists
the columns for which the user wrote a parameter, and to which its positions refer.
"""

import re
import sys
from ast import literal_eval
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils import _safe_indexing

from fairsift._config.declaration import listed
from fairsift._documents.selection import Input
from fairsift._errors import InputError, quoted
from fairsift._models.adapters import adapter_of
from fairsift._models.adapters.base import own_settings
from fairsift._models.introspection import is_estimator, nested, same_inputs, unfitted_copy
from fairsift._models.scorecards import follow_inputs, is_scorecard

# The libraries' names for monotone constraints.
_SIGNS = ("monotone_constraints", "monotone_constraint", "mc", "monotonic_cst")
# Settings with a value for each column, and the value that has no effect on a column.
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(_SIGNS, 0),
    **dict.fromkeys(("feature_contri", "feature_contrib", "feature_penalty", "feature_weights"), 1),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), 0),
    **dict.fromkeys(("first_feature_use_penalties", "per_object_feature_penalties"), 0),
    "max_bin_by_feature": 255,
    "feature_types": "q",
    "categories": "auto",
}
_CATEGORICAL = (
    *("cat_features", "categorical_features"),
    *("categorical_feature", "categorical_column", "cat_feature", "cat_column"),
)
# Settings that list columns.
_LISTS = (*_CATEGORICAL, "ignored_features", "text_features")
_INTERACTIONS = ("interaction_constraints", "interaction_cst")
# The settings of feature-engine's and optbinning's steps that name columns.
_LISTING = re.compile(r"variables$|^variable_names$|^features_to_drop$|_dict$|^binning_.*_params$")
# Values of these settings that are keywords, and name no column.
_WORDS = ("auto", "from_dtype", "pairwise", "no_interactions")


@dataclass(frozen=True, eq=False)
class Inputs:
    """The inputs that one estimator or step receives.

    `source_columns` maps each input's name to the column that it comes from, and `rows` returns the
    training rows as (X, y). `made` labels the inputs that we created, as "dummy" or as a "marker"
    of missing values. `ParameterRemapper.remap` fills `codes` with the numeric columns that the
    estimator treats as categories, and so needs as text.
    """

    source_columns: Mapping[str, str]
    rows: Callable[[], tuple[Any, Any]]
    categorical: Collection[str] = ()
    made: Mapping[str, str] = field(default_factory=dict)
    only_numbers: bool = False
    are_codes: bool = False
    codes: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, inputs: Sequence[Input], is_native: bool, rows: Callable[[], Any]) -> "Inputs":
        """Build it from an encoder's `inputs`. `is_native` says that categories stay categories."""
        source_columns = {name: each.column for each in inputs for name in each.names}
        kinds = ("text", "category", "integer") if is_native else ()
        categorical = {each.column for each in inputs if each.coding in kinds}
        made = {name: "marker" for each in inputs for name in each.names[1:]}
        made |= {n: "dummy" for each in inputs if each.coding == "one-hot" for n in each.names}
        are_codes = is_native and any(each.coding == "integer" for each in inputs)
        return cls(source_columns, rows, categorical, made, not is_native, are_codes)

    def places(self, columns: Collection[str]) -> list[int]:
        """Return the positions of the inputs that come from these columns."""
        return [
            place for place, source in enumerate(self.source_columns.values()) if source in columns
        ]

    def after(self, step: Any) -> "Inputs":
        """Return the inputs of the next step, by fitting a copy of this step on the rows."""
        fitted, (X, y) = unfitted_copy(step), self.rows()
        transformed = fitted.fit_transform(X, y)
        try:
            names = list(fitted.get_feature_names_out(list(self.source_columns)))
        except AttributeError:
            width = transformed.shape[1]
            unnamed = (
                self.source_columns if width == len(self.source_columns) else map(str, range(width))
            )
            names = [*map(str, getattr(transformed, "columns", unnamed))]
        source_columns = {name: self.source_columns.get(name, name) for name in names}
        types = zip(names, getattr(transformed, "dtypes", ()), strict=False)
        categorical = {name for name, dtype in types if str(dtype) in ("category", "str")}
        return Inputs(source_columns, lambda: (transformed, y), categorical, self.made)


@dataclass(eq=False)
class ParameterRemapper:
    """Rewrites the parameters of an estimator that refer to columns, to suit other columns.

    The first call of `remap` must be with the columns for which the user wrote the estimator.
    Those are kept in `written_for`, by the path of each nested estimator.

    It also collects facts for later messages. `unknown` has the names in parameters that are not
    candidates, `unread` the columns that a `ColumnTransformer` leaves out, and `constrained` those
    that constraints name. `encoded` has each added column that needed an encoder, and whether it is
    categorical.
    """

    candidates: Collection[str]
    written_for: dict[str, list[str]] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)
    constrained: set[str] = field(default_factory=set)
    encoded: dict[str, bool] = field(default_factory=dict)

    def remap(self, estimator: Any, inputs: Inputs, path: str = "") -> None:
        """Remap the parameters of the estimator and of all that are nested in it, in place."""
        reference = self.written_for.setdefault(
            path, list(dict.fromkeys(inputs.source_columns.values()))
        )
        if isinstance(estimator, Pipeline):
            steps = [(name, step) for name, step in estimator.steps if is_estimator(step)]
            for place, (name, step) in enumerate(steps):
                self.remap(step, inputs, f"{path}/{name}")
                if hasattr(step, "fit_resample"):
                    estimator.set_params(**{name: _sampler_for_numbers(step)})
                    continue
                if not any(map(_is_tied, nested([later for _, later in steps[place + 1 :]]))):
                    break
                inputs = inputs.after(step)
        elif isinstance(estimator, ColumnTransformer):
            estimator.transformers = list(self._transformers(estimator, inputs, reference, path))
        elif is_scorecard(estimator):
            follow_inputs(estimator, self._variables(estimator, inputs, reference))
        else:
            changes = dict(self._changes(estimator, inputs, reference))
            if changes:
                estimator.set_params(**changes)
            for number, inner in enumerate(same_inputs(estimator)):
                self.remap(inner, inputs, f"{path}/{number}")

    def _changes(
        self, estimator: Any, inputs: Inputs, reference: list[str]
    ) -> Iterator[tuple[str, Any]]:
        """Yield (name, new value) for each of one estimator's own parameters that must be set."""
        adapter, settings = adapter_of(estimator), own_settings(estimator)
        given_names = [name for name, value in settings.items() if value is not None]
        needed = adapter.for_categories(given_names, inputs.are_codes) if inputs.categorical else {}
        settings |= needed
        yield from ((name, value) for name, value in needed.items() if name not in _LISTS)
        for name, given in _tied(settings):
            if name in _NEUTRAL:
                values = self._for_each_input(name, given, inputs, reference)
                yield name, adapter.written(name, values, is_per_column=True)
            elif name in _LISTS:
                columns = set(self._named(name, given, reference))
                if name == "cat_features" and inputs.only_numbers:
                    columns = set()  # CatBoost refuses floats in categorical columns.
                elif name == "cat_features":
                    inputs.codes.update(columns.difference(inputs.categorical))
                if hasattr(estimator, "fit_resample"):
                    columns |= {
                        o for n, o in inputs.source_columns.items() if inputs.made.get(n) == "dummy"
                    }
                if name in _CATEGORICAL:
                    texts = self._named(name, settings.get("text_features") or (), reference)
                    columns |= set(inputs.categorical).difference(texts)
                yield (
                    name,
                    adapter.written(name, inputs.places(columns) or None, is_per_column=False),
                )
            else:
                groups = self._groups(name, given, inputs, reference, adapter.is_booster)
                yield name, adapter.written(name, groups, is_per_column=False)

    def _for_each_input(
        self, setting: str, given: Any, inputs: Inputs, reference: list[str]
    ) -> list[Any]:
        """Return a per-column setting's value for each input, with the neutral one by default."""
        by_column = self._by_column(setting, given, reference)
        if setting == "feature_types":
            by_column = dict.fromkeys(inputs.categorical, "c") | by_column
        values = {
            n: by_column.get(source, _NEUTRAL[setting])
            for n, source in inputs.source_columns.items()
        }
        if setting in _SIGNS:
            self.constrained.update(by_column)
            for name in values.keys() & inputs.made.keys():
                if values[name] and inputs.made[name] == "dummy":
                    raise InputError(
                        f"{setting} gives a sign to {inputs.source_columns[name]!r}, which holds "
                        f"categories. Make it a number, or see that {_refers(reference)}"
                    )
                values[name] = 0
        return list(values.values())

    def _groups(
        self, setting: str, given: Any, inputs: Inputs, reference: list[str], is_booster: bool
    ) -> list[list[int]]:
        """Remap interaction constraints to positions. An added column may interact with all."""
        groups = [self._named(setting, group, reference) for group in given]
        self.constrained.update(*groups)
        if not is_booster:  # In scikit-learn, the unlisted columns form one more group.
            groups.append(sorted(set(reference).difference(*groups)))
        added = set(inputs.source_columns.values()).difference(reference, *groups)
        places = [inputs.places([*group, *added]) for group in groups if inputs.places(group)]
        return places or [inputs.places(added or inputs.source_columns.values())]

    def _transformers(
        self, transformer: ColumnTransformer, inputs: Inputs, reference: list[str], path: str
    ) -> Iterator[tuple[str, Any, Any]]:
        """Yield a `ColumnTransformer`'s entries with their columns remapped.

        An entry that has no column left is dropped, and added columns that no entry takes get a
        default encoding.
        """
        names, taken, dropped = list(inputs.source_columns), set[str](), set[str]()
        for name, step, given in transformer.transformers:
            is_single = isinstance(given, str | Integral)
            if callable(given):
                # A selector may pick an added column, which its step may not suit, for example
                # because of missing values. So only the model's own columns are kept.
                picked = (
                    inputs.source_columns[n]
                    for n in self._named(name, given(inputs.rows()[0]), names)
                )
                wanted = [each for each in dict.fromkeys(picked) if each in reference]
            else:
                setting = f"the transformer {name!r}"
                wanted = self._named(setting, [given] if is_single else given, reference)
            if step == "drop":
                wanted = [each for each in wanted if each in reference]
            self.written_for.setdefault(f"{path}/{name}", wanted)
            if places := [place for column in wanted for place in inputs.places([column])]:
                own = [names[place] for place in places]
                (dropped if step == "drop" else taken).update(own)
                if is_estimator(step):
                    self.remap(step, _some(inputs, own, places), f"{path}/{name}")
                columns = own if hasattr(inputs.rows()[0], "columns") else places
                yield name, step, columns[0] if is_single else columns
        rest = list(
            dict.fromkeys(o for name, o in inputs.source_columns.items() if name not in taken)
        )
        lost = (
            rest
            if transformer.remainder == "drop"
            else map(inputs.source_columns.get, dropped - taken)
        )
        self.unread.update(set(reference).intersection(lost))
        added = {source: source in inputs.categorical for source in rest if source not in reference}
        self.encoded.update(added)
        for is_text, name in (False, "added_numbers"), (True, "added_categories"):
            if places := inputs.places([source for source in added if added[source] == is_text]):
                has_names = hasattr(inputs.rows()[0], "columns")
                columns = [names[place] for place in places] if has_names else places
                yield name, _sensible_encoding(is_text), columns

    def _variables(self, card: Any, inputs: Inputs, reference: list[str]) -> dict[str, list[str]]:
        """Return the inputs of each column that a scorecard is to bin: its own, and added ones."""
        own = self._named("variable_names", card.binning_process.variable_names, reference)
        self.unread.update(set(reference).difference(own))
        by_column: dict[str, list[str]] = {column: [] for column in own}
        for name, column in inputs.source_columns.items():
            if column in own or column not in reference:
                by_column.setdefault(column, []).append(name)
        return by_column

    def _by_column(self, setting: str, given: Any, reference: list[str]) -> dict[str, Any]:
        """Convert a per-column setting, given as a mapping or a sequence, to a dict by name."""
        if isinstance(given, Mapping):
            return dict(
                zip(self._named(setting, list(given), reference), given.values(), strict=True)
            )
        _check_length(setting, given, reference)
        return dict(zip(reference, given, strict=True))

    def _named(self, setting: str, given: Any, reference: list[str]) -> list[str]:
        """Convert columns given as names, positions, a mask or a slice to a list of names."""
        if isinstance(given, slice):
            ends = [
                reference.index(e) if isinstance(e, str) else e for e in (given.start, given.stop)
            ]
            stop = ends[1] + 1 if isinstance(given.stop, str) else ends[1]
            return reference[ends[0] : stop : given.step]
        given = list(given)
        if given and all(isinstance(each, bool | np.bool_) for each in given):
            _check_length(setting, given, reference)
            return [name for name, is_on in zip(reference, given, strict=True) if is_on]
        for each in given:
            if isinstance(each, str):
                if each not in self.candidates and each not in reference:
                    self.unknown.add(each)
            elif not -len(reference) <= each < len(reference):
                raise InputError(f"{setting} names the position {each}, but {_refers(reference)}")
        return [each if isinstance(each, str) else reference[each] for each in given]


def follow_listed_columns(estimator: Any, written_for: Sequence[str], kept: Sequence[str]) -> None:
    """Remove the dropped columns from the lists in feature-engine's and optbinning's steps.

    A step that has no column left becomes "passthrough". A scorecard is left to the remapper.
    """
    gone = set(written_for).difference(kept)
    for pipeline in [each for each in nested(estimator) if isinstance(each, Pipeline)]:
        for name, step in pipeline.steps:
            module = type(step).__module__
            if is_scorecard(step):
                continue
            # A step that combines columns is left alone: with fewer, its output would be different.
            if not module.startswith(("feature_engine", "optbinning")) or ".creation" in module:
                continue
            lists = {
                k: v for k, v in own_settings(step).items() if _LISTING.search(k) and v is not None
            }
            left = {setting: _without(given, gone) or None for setting, given in lists.items()}
            if set(lists.get("variable_names", ())) == set(written_for):
                left["variable_names"] = list(kept)
            vars(step).update(left)
            if lists and not any(left[setting] for setting in lists):
                pipeline.set_params(**{name: "passthrough"})


def _without(given: Any, gone: Collection[str]) -> Any:
    if isinstance(given, Mapping):
        return {name: value for name, value in given.items() if name not in gone}
    return [name for name in listed(given) if name not in gone]


def tolerate_new_categories(estimator: Any) -> None:
    """Make scikit-learn's encoders accept unknown categories, since a fold may lack a rare one.

    This changes only what would have been an error.
    """
    for each in nested(estimator):
        if isinstance(each, OneHotEncoder) and each.handle_unknown == "error":
            each.set_params(handle_unknown="ignore")
        elif isinstance(each, OrdinalEncoder) and each.handle_unknown == "error":
            each.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def wants_categories_first(estimator: Any) -> bool:
    """Return whether categorical columns must come first for interaction constraints to hold.

    scikit-learn's histogram boosting moves them to the front, but does not remap `interaction_cst`.
    """
    return any(
        not isinstance(getattr(each, "interaction_cst", None), str | None)
        for each in nested(estimator)
    )


def lists_categories(estimator: Any) -> bool:
    """Return whether any nested estimator has a setting that lists its categorical columns."""
    settings = (own_settings(each) for each in nested(estimator))
    return any(name in _CATEGORICAL for each in settings for name, _ in _tied(each))


def _tied(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield (name, parsed value) for each of these settings that is set and refers to columns."""
    for name in (*_NEUTRAL, *_LISTS, *_INTERACTIONS):
        given = settings.get(name)
        if isinstance(given, str):
            given = None if given in _WORDS else _parsed(given, name in _INTERACTIONS)
        if given is not None:
            yield name, given


def _parsed(text: str, is_nested: bool) -> Any:
    """Parse a booster's setting such as "(1,0)", "[0,1],[2]", "name:a,b" or "a:1,b:-1"."""
    if text.startswith("name:"):
        return text.removeprefix("name:").split(",")
    if ":" in text:
        pairs = (item.strip().rpartition(":") for item in text.split(","))
        return {int(k) if k.isdecimal() else k: literal_eval(v) for k, _, v in pairs}
    items = literal_eval(f"[{text.strip('() ')}]")
    is_wrapped = len(items) == 1 and isinstance(items[0], list)
    if is_wrapped and not items[0]:
        return None
    if is_wrapped and not (is_nested and not isinstance(items[0][0], list)):
        return items[0]
    return items or None


def _is_tied(estimator: Any) -> bool:
    """Return whether any of the estimator's own settings refers to columns."""
    if isinstance(estimator, ColumnTransformer) or is_scorecard(estimator):
        return True
    return any(name != "categories" or len(given) for name, given in _tied(own_settings(estimator)))


def _sampler_for_numbers(sampler: Any) -> Any:
    """Replace a SMOTENC that has no categorical column left, and so would fail, with SMOTE."""
    if type(sampler).__name__ != "SMOTENC" or sampler.categorical_features is not None:
        return sampler
    plain = sys.modules["imblearn.over_sampling"].SMOTE
    return plain(**{name: getattr(sampler, name) for name in plain().get_params()})


def _some(inputs: Inputs, names: Sequence[str], places: list[int]) -> Inputs:
    """Return the inputs restricted to these names, which are at these positions."""

    def rows() -> tuple[Any, Any]:
        X, y = inputs.rows()
        return _safe_indexing(X, places, axis=1), y

    return replace(
        inputs, source_columns={name: inputs.source_columns[name] for name in names}, rows=rows
    )


def _sensible_encoding(is_text: bool) -> Any:
    """Return the default encoder of an added column: one-hot, or median imputation and scaling."""
    if is_text:
        return OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100)
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())


def _check_length(setting: str, given: Collection[Any], reference: list[str]) -> None:
    if len(given) != len(reference):
        raise InputError(f"{setting} has {len(given)} entries, but {_refers(reference)}")


def _refers(reference: list[str]) -> str:
    """Return the end of an error message, which says what columns the positions refer to."""
    return (
        f"positions refer to these {len(reference)} columns: {quoted(reference, 30)}. Name the "
        "model's own columns, in its order, with --current (current=), or give a function that "
        "builds the model for a list of columns."
    )
