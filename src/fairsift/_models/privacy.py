"""Finding and removing what a fitted estimator holds of single training rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from copy import copy
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from fairsift._models.rows import dense
from fairsift._scoring import label_text

# Where scikit-learn's neighbours, kernel methods and Gaussian processes put their rows.
_ROW_HOLDERS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_"}
# Forests and bagging keep these for each row that they were fitted on, and score without them.
_PER_ROW = {"_sample_weight", "oob_decision_function_", "oob_prediction_"}
# A shorter text would be found in any pickle by chance.
_FEWEST_BYTES = 5
_MOST_SOUGHT, _FEWEST_ROWS = 50, 10


def keeps_rows(estimator: Any, n_rows: int) -> bool:
    """By a known attribute anywhere inside it, or by a table with as many rows as it was given."""
    for name, value in _attributes(estimator, set()):
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple) and (name in _ROW_HOLDERS or shape[:-1] == (n_rows,)):
            return True
    return False


def without_row_values(value: Any, n_rows: int | None, seen: tuple[int, ...] = ()) -> Any:
    """Give the estimator without its samplers' rows, and without any weight or label for each row.

    What holds none of those is given as it is, and whatever does is copied.
    """
    if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
        return value
    if hasattr(value, "fit_resample") and not hasattr(value, "steps"):
        from sklearn.base import clone

        return clone(value)  # A sampler such as SMOTE plays no part in scoring.
    seen = (*seen, id(value))
    if type(value) in (list, tuple):
        items = [without_row_values(each, n_rows, seen) for each in value]
        return value if all(map(_is_same, items, value)) else type(value)(items)
    own = value if isinstance(value, dict) else getattr(value, "__dict__", {})
    kept = {
        name: None if _is_per_row(name, each, n_rows) else without_row_values(each, n_rows, seen)
        for name, each in own.items()
    }
    if all(map(_is_same, kept.values(), own.values())):
        return value
    twin = copy(value)
    (twin if isinstance(value, dict) else vars(twin)).update(kept)
    return twin


def holds_rows(estimator: Any, inputs: Callable[[], Sequence[Any]]) -> bool:
    """Whether a table inside it is mostly rows of these `inputs`, as a validation split is."""
    tables = [
        value
        for _, value in _attributes(estimator, set())
        if isinstance(getattr(value, "shape", None), tuple)
        and len(value.shape) == 2
        and value.shape[0] >= _FEWEST_ROWS
        and value.shape[1] > 1
    ]
    for X in inputs() if tables else ():
        if alike := [table for table in tables if table.shape[1] == X.shape[1]]:
            known = _row_keys(X)
            if any(
                len(keys & known) > max(_FEWEST_ROWS, len(keys) / 2)
                for keys in map(_row_keys, alike)
            ):
                return True
    return False


def holds_as_keys(estimator: Any, values: Callable[[], Collection[str]]) -> bool:
    """Whether it looks up most of these values, as an encoder does its categories."""
    keys: list[Any] = []
    for name, value in _attributes(estimator, set()):
        if name == "categories_":
            keys += [each for categories in value for each in np.ravel(categories)]
        elif isinstance(value, dict | set):
            keys += [key for inner in (value, *_dicts_in(value)) for key in inner]
        elif hasattr(type(value), "iloc"):
            keys += value.index.tolist()
    sought = {*values()} if len(keys) >= _FEWEST_ROWS else set()
    return len(sought.intersection(map(label_text, keys))) > len(sought) / 2


def holds_text(estimator: Any, values: Sequence[str]) -> bool:
    """Whether most of these texts, or a word that only each has, are in the estimator's pickle."""
    import cloudpickle  # type: ignore[import-untyped]

    words = [set(re.findall(r"\w+", value)) for value in values]
    counts = Counter(word for each in words for word in each)
    sought = []
    for value, own in zip(values, words, strict=True):
        word = max((w for w in own if counts[w] == 1), key=lambda w: (len(w), w), default="")
        text = word if len(word.encode()) >= _FEWEST_BYTES else value
        sought += [text] * (len(text.encode()) >= _FEWEST_BYTES)
    with suppress(Exception):  # What cannot be pickled cannot leave the run either.
        content = cloudpickle.dumps(estimator)
        # A step may change the case, and NumPy's own strings take four bytes a letter.
        found = [
            any(
                form.encode(code) in content
                for form in {text, text.lower(), text.upper()}
                for code in ("utf-8", "utf-32-le")
            )
            for text in sought[:_MOST_SOUGHT]
        ]
        return sum(found) > len(found) / 2
    return False


def _dicts_in(value: Any) -> list[Any]:
    inner = value.values() if isinstance(value, dict) else ()
    return [each for each in inner if isinstance(each, dict | set)]


def _row_keys(table: Any) -> set[str]:
    rows = table.to_numpy() if hasattr(table, "columns") else dense(table)
    return {*map(str, rows.tolist())}


def _is_same(one: Any, other: Any) -> bool:
    return one is other


def _is_per_row(name: Any, value: Any, n_rows: int | None) -> bool:
    if name in _PER_ROW:
        return True
    if isinstance(value, list):
        return len(value) == n_rows and isinstance(value[0], int | float | str | np.generic)
    return getattr(value, "shape", None) == (n_rows,)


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
