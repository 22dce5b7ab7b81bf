"""An estimator as plain data, to fit it again by, or to recognise it by."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any

import numpy as np

from fairsift._models.estimators import is_estimator, library_of, nested, own_settings

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def described(value: Any) -> Any:
    """In JSON's types. An estimator becomes its class and its settings, but for NaN."""
    if is_estimator(value):
        given = {k: described(v) for k, v in own_settings(value).items() if not _is_nan(v)}
        if library_of(value) == "xgboost" and isinstance(given.get("monotone_constraints"), list):
            # It takes no list, and JSON has no tuple.
            given["monotone_constraints"] = f"({','.join(map(str, given['monotone_constraints']))})"
        output = getattr(value, "_sklearn_output_config", {}).get("transform")
        whole = {"class": _full_name(type(value)), "settings": given}
        return whole | {"output": output} if output else whole
    if isinstance(value, dict):
        return {str(key): described(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | range | np.ndarray):
        return [*map(described, sorted(value) if isinstance(value, set) else value)]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and np.isinf(value):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) and issubclass(value, np.generic | int | float):
        return value.__name__
    # A function's own repr holds its address, which differs from run to run.
    return _full_name(value) if hasattr(value, "__name__") else repr(value).partition(" at 0x")[0]


def own_code(*things: Any) -> list[str]:
    """The code of the user's classes and functions in these, which a pickle only names."""
    parts = [*things, *nested(things)]
    parts += [value for each in nested(things) for value in own_settings(each).values()]
    functions = (function for part in parts for function in _functions(part))
    return [
        f"{_text(each.__code__)} {described([each.__defaults__, *_enclosed(each)])}"
        for each in functions
        if _is_users(each.__module__)
    ]


def _enclosed(function: Any) -> list[Any]:
    """Only values that cannot change while the function is in use."""
    values = (cell.cell_contents for cell in function.__closure__ or ())
    return [value for value in values if isinstance(value, str | int | float | tuple)]


def _functions(value: Any) -> Iterator[Any]:
    if isinstance(value, partial):
        yield from _functions(value.func)
    elif inspect.isfunction(value):
        yield value
    elif is_estimator(value):
        for kind in type(value).__mro__:
            yield from filter(inspect.isfunction, vars(kind).values())


def _is_users(module: str) -> bool:
    path = getattr(sys.modules.get(module), "__file__", None) or ""
    return not (path.startswith(_INSTALLED) or str(module).startswith("fairsift."))


def _text(value: Any) -> str:
    """Without line numbers, so that comments and layout do not count."""
    if isinstance(value, CodeType):
        return f"{value.co_code.hex()} {value.co_names} {[*map(_text, value.co_consts)]}"
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


def _full_name(value: Any) -> str:
    name = getattr(value, "__qualname__", value.__name__)
    return f"{getattr(value, '__module__', None) or type(value).__module__}.{name}"


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and np.isnan(value)
