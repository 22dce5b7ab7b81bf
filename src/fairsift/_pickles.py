"""What users have pickled, and the names under which it is found again.

A model is saved as plain data with a version, and names no more of fairsift than `restored`. The
first two releases pickled objects by their modules' paths, which a finder leads to today's homes.
"""

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from fairsift._errors import InputError

FORMAT = 1
_TAG = "fairsift"

# What a saved model may hold. When one of these moves, only its line here changes.
_HOMES = {
    "_api.forest_classifier": "ForestClassifier",
    "_api.search_cv": "AlternativeSearchCV",
    "_api.searching": "NotGiven",
    "_api.selector": "FairFeatureSelector",
    "_documents.selection": "Input",
    "_forest.predictor": "Trees",
    "_inside.contributions": "ExactExplainer SampledExplainer _decisions _margins _probabilities",
    "_inside.libraries.catboost_trees": "CatBoostTrees",
    "_inside.libraries.lightgbm_trees": "LightGBMTrees",
    "_inside.libraries.own_trees": "BareForest WrappedForest",
    "_inside.libraries.sklearn_trees": "AveragedTrees BoostedTrees HistogramTrees LoneTree",
    "_inside.libraries.xgboost_trees": "XGBoostTrees",
    "_inside.linear": "LinearModel",
    "_inside.opening": "Opened",
    "_inside.pipelines": "Unwrapped",
    "_io.table.columns": "Column Table",
    "_models.coding": "Coding Encoder _booleans _categories _dates _dummies _floats _given "
    "_numbers _recoded _spelt _values _whole_numbers",
    "_models.delivered": "SelectedModel",
    "_models.fitted": "EstimatorModel",
    "_models.forest": "ForestLearner ForestModel",
    "_models.pass_mark": "PassMark _forest_scores",
}
_HOME_OF = {name: f"fairsift.{home}" for home, names in _HOMES.items() for name in names.split()}
# Modules that a release's pickles name, and that are gone.
_GONE = {
    *("_table.columns", "_forest.trees", "_learners.classifier", "_selector.selector"),
    "_data.table.columns",
}


class Saved:
    """Pickles as a versioned state of plain data."""

    def __reduce__(self) -> tuple[Any, ...]:
        if _HOME_OF.get(type(self).__name__) != type(self).__module__:
            return object.__new__, (type(self),), self.__getstate__()  # A user's own subclass.
        return saved_as(type(self).__name__, self)

    def __copy__(self) -> Any:
        return _made(type(self), self.__getstate__())


def saved_as(name: str, value: Any) -> tuple[Any, ...]:
    """What `__reduce__` gives for a value that is to load as our class of this name."""
    return restored, (FORMAT, _plain_object(name, value))


def restored(version: int, state: Any) -> Any:
    if version > FORMAT:
        raise InputError("This model was saved by a later version of fairsift. Upgrade to load it.")
    return _built(state)


def _plain(value: Any) -> Any:
    """Our own objects become dicts. A user's estimator stays as it is."""
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, partial) and _is_ours(value.func):
        return {_TAG: value.func.__name__, "arguments": _plain(value.args)}
    if isinstance(value, FunctionType) and _is_ours(value):
        return {_TAG: value.__name__}
    if not _is_ours(type(value)):
        return value
    if isinstance(value, int):
        return {_TAG: type(value).__name__, "number": int(value)}
    return _plain_object(type(value).__name__, value)


def _plain_object(name: str, value: Any) -> dict[str, Any]:
    return {_TAG: name, "state": _plain(dict(value.__getstate__()))}


def _built(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_built, value))
    if type(value) is not dict:
        return value
    parts = {key: _built(each) for key, each in value.items()}
    if not isinstance(parts.get(_TAG), str):
        return parts
    found = _find(parts[_TAG])
    if "state" in parts:
        return _made(found, parts["state"])
    if "number" in parts:
        return found(parts["number"])
    return partial(found, *parts["arguments"]) if "arguments" in parts else found


def _made(kind: type, state: Any) -> Any:
    made: Any = object.__new__(kind)
    getattr(made, "__setstate__", vars(made).update)(dict(state))
    return made


def _is_ours(thing: Any) -> bool:
    return _HOME_OF.get(getattr(thing, "__name__", "")) == getattr(thing, "__module__", "")


def _find(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"fairsift saves nothing under the name {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


class _GoneModules:
    """Comes last among the finders, so it is asked only for what does not exist."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_gone = any(f"fairsift.{gone}.".startswith(f"{name}.") for gone in _GONE)
        return ModuleSpec(name, self, is_package=True) if is_gone else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _find


def find_old_names() -> None:
    sys.meta_path.append(_GoneModules())
