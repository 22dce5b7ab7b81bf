"""Pickle models and estimators as plain data with a format version.

The only name of ours in a pickle is `restored`, so our classes can move without breaking it.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from fairsift._errors import InputError

FORMAT = 3
_TAG = "fairsift"
# These are the classes that a pickle may hold, with their modules. When one moves, only its line
# here changes.
_HOMES = {
    "AlternativeSearchCV": "fairsift._api.search_cv",
    "ColumnSpec": "fairsift._scoring",
    "FairFeatureSelector": "fairsift._api.selector",
    "ForestClassifier": "fairsift._api.forest_classifier",
    "SelectedModel": "fairsift._models.delivered",
    "Trees": "fairsift._forest.predictor",
}


class Saved:
    """A mixin that pickles an object as a versioned state of plain data."""

    def __reduce__(self) -> tuple[Any, ...]:
        if not _is_ours(type(self)):
            # A user's own subclass is pickled in the usual way.
            return object.__new__, (type(self),), self.__getstate__()
        return SavedAs(type(self).__name__, self.__getstate__()).__reduce__()

    def __copy__(self) -> Any:
        return _made(type(self), self.__getstate__())


class SavedAs:
    """An object whose pickle loads as our class of this name, with this state."""

    def __init__(self, name: str, state: Any) -> None:
        self._name, self._state = name, state

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (FORMAT, {_TAG: self._name, "state": _plain(dict(self._state))})


def restored(version: int, state: Any) -> Any:
    """Rebuild a pickled object. Every pickle names this function, so it must never move."""
    if version > FORMAT:
        raise InputError("This model was saved by a later version of fairsift. Upgrade to load it.")
    if version == FORMAT:
        return _built(state, find_class)
    old_names = import_module("fairsift._migrations.old_names")
    return _built(old_names.with_current_keys(state), old_names.old_name)


def find_class(name: str) -> Any:
    """Return the class that is pickled under this name, or None if there is no longer one."""
    return getattr(import_module(_HOMES[name]), name) if name in _HOMES else None


def _plain(value: Any) -> Any:
    """Replace our own objects by tagged dicts, and leave a user's estimator as it is."""
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if type(value) is dict:
        return {key: _plain(each) for key, each in value.items()}
    if not _is_ours(type(value)):
        return value
    return {_TAG: type(value).__name__, "state": _plain(dict(value.__getstate__()))}


def _built(value: Any, find: Callable[[str], Any]) -> Any:
    """Reverse `_plain`, using `find` to look up each tagged name."""
    if type(value) in (list, tuple):
        return type(value)(_built(each, find) for each in value)
    if type(value) is not dict:
        return value
    parts = {key: _built(each, find) for key, each in value.items()}
    if not isinstance(parts.get(_TAG), str):
        return parts
    found = find(parts[_TAG])
    if "state" in parts:
        return _made(found, parts["state"])
    # The remaining forms occur only in old pickles: a `NotGiven`, a partial and a function.
    if "number" in parts:
        return found(parts["number"])
    return partial(found, *parts["arguments"]) if "arguments" in parts else found


def _made(kind: type, state: Any) -> Any:
    made: Any = object.__new__(kind)
    getattr(made, "__setstate__", vars(made).update)(dict(state))
    return made


def _is_ours(kind: type) -> bool:
    return _HOMES.get(kind.__name__) == kind.__module__
