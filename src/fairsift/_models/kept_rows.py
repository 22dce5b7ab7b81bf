"""Whether a fitted estimator holds rows that it was trained on."""

from collections.abc import Iterator
from copy import copy
from types import FunctionType, ModuleType
from typing import Any

# Where scikit-learn's neighbours, kernel methods and Gaussian processes put them.
_ROW_HOLDERS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_"}
# A forest's out-of-bag scores have a line for each row, and none of its cells.
_HARMLESS = {"oob_decision_function_"}


def keeps_rows(estimator: Any, n_rows: int) -> bool:
    """By a known attribute anywhere inside it, or by a table with as many rows as it was given."""
    for name, value in _attributes(estimator, set()):
        shape = getattr(value, "shape", None)
        if not isinstance(shape, tuple) or name in _HARMLESS:
            continue
        if name in _ROW_HOLDERS or (len(shape) == 2 and shape[0] == n_rows):
            return True
    return False


def with_unfitted_samplers(estimator: Any) -> Any:
    """A sampler such as SMOTE keeps rows, and plays no part in scoring."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline

    if not isinstance(estimator, Pipeline):
        return clone(estimator) if hasattr(estimator, "fit_resample") else estimator
    pipeline = copy(estimator)
    pipeline.steps = [(name, with_unfitted_samplers(step)) for name, step in estimator.steps]
    return pipeline


def _attributes(value: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
        return
    seen.add(id(value))
    if isinstance(value, list | tuple):
        inner = list(value)
    elif isinstance(value, dict):
        inner = list(value.values())
    else:
        own = getattr(value, "__dict__", {})
        yield from own.items()
        inner = list(own.values())
    for each in inner:
        yield from _attributes(each, seen)
