"""An estimator's settings that are tied to columns, restated for the columns of a candidate."""

import json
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

from fairsift._errors import InputError, quoted
from fairsift._models.estimators import (
    is_estimator,
    library_of,
    nested,
    own_settings,
    unfitted_copy,
)

_SIGNS = ("monotone_constraints", "monotone_constraint", "mc", "monotonic_cst")
# Settings with a value for each column, and the value that leaves a column alone.
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(_SIGNS, 0),
    **dict.fromkeys(("feature_contri", "feature_contrib", "feature_penalty", "feature_weights"), 1),
    **dict.fromkeys(("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"), 0),
    **dict.fromkeys(("first_feature_use_penalties", "per_object_feature_penalties"), 0),
    "max_bin_by_feature": 255,
    "feature_types": "q",
    "categories": "auto",
}
_CATEGORICAL = ("cat_features", "categorical_feature", "categorical_features", "categorical_column")
_LISTS = (*_CATEGORICAL, "ignored_features", "text_features")
_INTERACTIONS = ("interaction_constraints", "interaction_cst")
_WORDS = ("auto", "from_dtype", "pairwise", "no_interactions")
_SAME_INPUTS = ("estimator", "estimators", "transformer_list")


@dataclass(frozen=True, eq=False)
class Inputs:
    """What one estimator is given. `owners` maps each of its columns to the one behind it."""

    owners: Mapping[str, str]
    categorical: Collection[str]
    rows: Callable[[], tuple[Any, Any]]

    def places(self, columns: Collection[str]) -> list[int]:
        return [place for place, owner in enumerate(self.owners.values()) if owner in columns]

    def after(self, step: Any) -> "Inputs":
        fitted = unfitted_copy(step)
        X, y = self.rows()
        transformed = fitted.fit_transform(X, y)
        names = fitted.get_feature_names_out(list(self.owners))
        return Inputs({n: self.owners.get(n, n) for n in names}, (), lambda: (transformed, y))


@dataclass(eq=False)
class Follower:
    """Its first call is for the columns that the user wrote the estimator for, which it keeps.

    It notes the names that are no candidates, and the columns that a transformer leaves out.
    """

    candidates: Collection[str]
    written_for: dict[str, list[str]] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    unread: set[str] = field(default_factory=set)

    def follow(self, estimator: Any, inputs: Inputs, path: str = "") -> None:
        """Change the estimator in place."""
        reference = self.written_for.setdefault(path, list(dict.fromkeys(inputs.owners.values())))
        if isinstance(estimator, Pipeline):
            steps = [(name, step) for name, step in estimator.steps if is_estimator(step)]
            for place, (name, step) in enumerate(steps):
                self.follow(step, inputs, f"{path}/{name}")
                if not any(_is_tied(each) for each in nested([s for _, s in steps[place + 1 :]])):
                    break
                inputs = inputs if hasattr(step, "fit_resample") else inputs.after(step)
        elif isinstance(estimator, ColumnTransformer):
            estimator.transformers = list(self._transformers(estimator, inputs, reference, path))
        else:
            settings = own_settings(estimator)
            if changes := dict(self._changes(estimator, settings, inputs, reference)):
                estimator.set_params(**changes)
            for number, inner in enumerate(_outermost([settings.get(n) for n in _SAME_INPUTS])):
                self.follow(inner, inputs, f"{path}/{number}")

    def _changes(
        self, estimator: Any, settings: dict[str, Any], inputs: Inputs, reference: list[str]
    ) -> Iterator[tuple[str, Any]]:
        library, owners = library_of(estimator), list(inputs.owners.values())
        added = [owner for owner in owners if owner not in reference]
        if library == "catboost" and inputs.categorical and settings.get("cat_features") is None:
            settings["cat_features"] = []
        if library == "xgboost" and inputs.categorical:
            yield "enable_categorical", True
        for name, given in _tied(settings):
            if name in _NEUTRAL:
                by_column = self._by_column(name, given, reference)
                if name == "feature_types":
                    by_column = dict.fromkeys(inputs.categorical, "c") | by_column
                values = [by_column.get(owner, _NEUTRAL[name]) for owner in owners]
                yield name, tuple(values) if library == "xgboost" and name in _SIGNS else values
            elif name in _LISTS:
                columns = set(self._named(name, given, reference))
                if name in _CATEGORICAL:
                    columns |= set(inputs.categorical) - set(settings.get("text_features") or ())
                yield name, inputs.places(columns) or None
            else:
                groups = [self._named(name, group, reference) for group in given]
                if not library:  # In scikit-learn, the columns of no group form one more.
                    groups.append(sorted(set(reference).difference(*groups)))
                places = [inputs.places([*g, *added]) for g in groups if inputs.places(g)]
                yield (
                    name,
                    (json.dumps(places) if library == "xgboost" else places) if places else None,
                )

    def _transformers(
        self, transformer: ColumnTransformer, inputs: Inputs, reference: list[str], path: str
    ) -> Iterator[tuple[str, Any, Any]]:
        names, taken = list(inputs.owners), set[str]()
        for name, step, given in transformer.transformers:
            if callable(given):
                taken.update(self._named(name, given(inputs.rows()[0]), names))
                yield name, step, given
                continue
            is_single = isinstance(given, str | Integral)
            wanted = self._named(
                f"the transformer {name!r}", [given] if is_single else given, reference
            )
            places = [place for column in wanted for place in inputs.places([column])]
            self.written_for.setdefault(f"{path}/{name}", wanted)
            if places:
                own = [names[place] for place in places]
                taken.update(own)
                if is_estimator(step):
                    self.follow(step, _some(inputs, own, places), f"{path}/{name}")
                columns = own if hasattr(inputs.rows()[0], "columns") else places
                yield name, step, columns[0] if is_single else columns
        rest = {name: owner for name, owner in inputs.owners.items() if name not in taken}
        if transformer.remainder == "drop":
            self.unread.update(owner for owner in rest.values() if owner in reference)
        for is_text in False, True:
            added = [
                o
                for o in rest.values()
                if o not in reference and (o in inputs.categorical) == is_text
            ]
            if added:
                name = "added_categories" if is_text else "added_numbers"
                yield name, _sensible_encoding(is_text), inputs.places(added)

    def _by_column(self, setting: str, given: Any, reference: list[str]) -> dict[str, Any]:
        if isinstance(given, Mapping):
            return dict(
                zip(self._named(setting, list(given), reference), given.values(), strict=True)
            )
        _check_length(setting, given, reference)
        return dict(zip(reference, given, strict=True))

    def _named(self, setting: str, given: Any, reference: list[str]) -> list[str]:
        """From names, positions, a mask or a slice."""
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


def tolerate_new_categories(estimator: Any) -> None:
    """A fold may lack a rare category. This changes only what would have been an error."""
    for each in nested(estimator):
        if isinstance(each, OneHotEncoder) and each.handle_unknown == "error":
            each.set_params(handle_unknown="ignore")
        elif isinstance(each, OrdinalEncoder) and each.handle_unknown == "error":
            each.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def drop_signs(estimator: Any) -> None:
    for each in nested(estimator):
        if signs := [name for name in _SIGNS if own_settings(each).get(name) is not None]:
            each.set_params(**dict.fromkeys(signs))


def _tied(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in (*_NEUTRAL, *_LISTS, *_INTERACTIONS):
        given = settings.get(name)
        if isinstance(given, str):
            given = None if given in _WORDS else _parsed(given, name in _INTERACTIONS)
        if given is not None:
            yield name, given


def _parsed(text: str, is_nested: bool) -> Any:
    """The boosting libraries also take "(1,0)", "[0,1],[2]", "name:a,b" and "a:1,b:-1"."""
    if text.startswith("name:"):
        return text.removeprefix("name:").split(",")
    if ":" in text:
        pairs = (item.strip().rpartition(":") for item in text.split(","))
        return {int(k) if k.isdecimal() else k: literal_eval(v) for k, _, v in pairs}
    items = literal_eval(f"[{text.strip('() ')}]")
    is_wrapped = len(items) == 1 and isinstance(items[0], list)
    if is_wrapped and not (is_nested and not isinstance(items[0][0], list)):
        return items[0]
    return items or None


def _is_tied(estimator: Any) -> bool:
    if isinstance(estimator, ColumnTransformer):
        return True
    return any(name != "categories" or len(given) for name, given in _tied(own_settings(estimator)))


def _outermost(value: Any) -> Iterator[Any]:
    if is_estimator(value):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _outermost(item)


def _some(inputs: Inputs, names: Sequence[str], places: list[int]) -> Inputs:
    from sklearn.utils import _safe_indexing

    def rows() -> tuple[Any, Any]:
        X, y = inputs.rows()
        return _safe_indexing(X, places, axis=1), y

    return replace(inputs, owners={name: inputs.owners[name] for name in names}, rows=rows)


def _sensible_encoding(is_text: bool) -> Any:
    if is_text:
        return OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=100)
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())


def _check_length(setting: str, given: Collection[Any], reference: list[str]) -> None:
    if len(given) != len(reference):
        raise InputError(f"{setting} has {len(given)} entries, but {_refers(reference)}")


def _refers(reference: list[str]) -> str:
    return (
        f"positions refer to these {len(reference)} columns: {quoted(reference, 30)}. Name the "
        "model's own columns, in its order, with --current (current=), or give a function that "
        "builds the model for a list of columns."
    )
