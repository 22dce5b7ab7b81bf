"""Resolve the names by which old pickles refer to our classes, functions and keys.

The oldest pickles name each class by its module's path. Each such module that is gone has a
stand-in in `sys.modules`, which gives the current class if there is one, and otherwise a `Record`.
"""

import sys
from functools import cache
from types import ModuleType
from typing import Any

from fairsift._migrations.estimators import NotGiven
from fairsift._pickles import find_class

_GONE = (
    "_table", "_table.columns", "_learners", "_learners.classifier", "_selector",
    "_selector.selector", "_forest.trees", "_data.table", "_data.table.columns",
    "_models.coding", "_models.fitted", "_models.forest",
)  # fmt: skip
_EXPLAINER_KEYS = {"owners": "source_columns", "owner_of": "source_of"}


class Record:
    """A placeholder for a class or function that is gone. It keeps only the stored attributes."""


def old_name(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return NotGiven if name == "NotGiven" else find_class(name) or _record_class(name)


def with_current_keys(state: Any) -> Any:
    """Rename the keys of each explainer in a pickled state of format 1 or 2."""
    if type(state) in (list, tuple):
        return type(state)(map(with_current_keys, state))
    if type(state) is not dict:
        return state
    renamed = _EXPLAINER_KEYS if state.keys() >= {*_EXPLAINER_KEYS, "scale"} else {}
    return {renamed.get(key, key): with_current_keys(value) for key, value in state.items()}


@cache
def _record_class(name: str) -> type:
    return type(name, (Record,), {})


def register_gone_modules() -> None:
    """Add the stand-in modules to `sys.modules`. This installs no import hook."""
    for name in _GONE:
        module = ModuleType(f"fairsift.{name}")
        vars(module).update(__getattr__=old_name, __path__=[])
        sys.modules[module.__name__] = module
