"""Finding and removing what a fitted estimator stores of individual training rows."""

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

# The attributes in which scikit-learn's neighbour, kernel and Gaussian process models keep rows.
_ROW_HOLDERS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_"}
# Forests and bagging keep these for each training row, and do not need them to score.
_PER_ROW = {"_sample_weight", "oob_decision_function_", "oob_prediction_"}
# optbinning keeps the least and the greatest value of each column, only to draw them.
_EXTREMES = {"min_x", "max_x"}
# A shorter text could occur in any pickle by chance. The length is a judgement.
_FEWEST_BYTES = 5
# The most texts to search a pickle for, and the smallest table that is taken to hold training rows.
# Both are judgements.
_MOST_SOUGHT, _FEWEST_ROWS = 50, 10


def keeps_rows(estimator: Any, n_rows: int) -> bool:
    """Return whether the estimator stores its training rows.

    It does if any nested object has one of `_ROW_HOLDERS`, or a table with `n_rows` rows.
    """
    for name, value in _attributes(estimator, set()):
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple) and (name in _ROW_HOLDERS or shape[:-1] == (n_rows,)):
            return True
    return False


def without_row_values(value: Any, n_rows: int | None, seen: tuple[int, ...] = ()) -> Any:
    """Return the estimator without its resamplers' rows, and without per-row weights or labels.

    The original is not changed: only the objects that hold such data are copied. If `n_rows` is
    None, lists and arrays are not recognised by their length.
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
    extremes = _EXTREMES if type(value).__module__.startswith("optbinning.") else ()
    kept = {
        name: None
        if name in extremes or _is_per_row(name, each, n_rows)
        else without_row_values(each, n_rows, seen)
        for name, each in own.items()
    }
    if all(map(_is_same, kept.values(), own.values())):
        return value
    copied = copy(value)
    (copied if isinstance(value, dict) else vars(copied)).update(kept)
    return copied


def holds_rows(estimator: Any, inputs: Callable[[], Sequence[Any]]) -> bool:
    """Return whether a table inside the estimator consists mostly of rows of these `inputs`.

    A stored validation split is an example.
    """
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
    """Return whether most of these values are keys inside the estimator, as in an encoder."""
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
    """Return whether most of these texts occur in the estimator's pickle.

    Each text is searched for by its longest word that no other has, or else as a whole.
    """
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
    """Return whether an attribute holds one value for each training row, by its name or length."""
    if name in _PER_ROW:
        return True
    if isinstance(value, list):
        return len(value) == n_rows and isinstance(value[0], int | float | str | np.generic)
    return getattr(value, "shape", None) == (n_rows,)


def _attributes(value: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Yield (name, value) for the attributes of an object and of everything nested in it."""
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
