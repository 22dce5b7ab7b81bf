"""The model at the end of a pipeline, and the column behind each of its inputs."""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np
from scipy import sparse

from fairsift._arrays import Bools, Ints
from fairsift._errors import InputError
from fairsift._models.rows import dense, drawn_rows, is_frame, recombined

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
_RANDOM_PROBES = 200
_ROUNDING = 1e-9


class OpaqueModelError(InputError):
    """A model that cannot be taken apart by column."""


def transformed(transformers: Sequence[Any], X: Any) -> Any:
    for step in transformers:
        X = step.transform(X)
    return X


def traced_sources(transformers: Sequence[Any], X: Any, inputs: Any, source_of: Ints) -> Ints:
    """The owner of each of the `inputs` that the training rows X give.

    Each probe moves some source_columns' columns down by one row. An input that has a single owner
    moves with it or stays. The probes so spell that owner's number, one bit at a time.
    """
    if not transformers:
        return source_of
    numbers = _comparable(inputs)
    extremes = [np.ravel(numbers.argmin(axis=0)), np.ravel(numbers.argmax(axis=0))]
    some = drawn_rows(X.shape[0], None, _RANDOM_PROBES, seed=0)
    rows = np.random.default_rng(0).permutation(np.append(some, np.unique(extremes)))
    moved, source_columns = np.roll(rows, 1), np.arange(source_of.max() + 1)
    if_still, if_moved = numbers[rows], numbers[moved]
    found = np.zeros(numbers.shape[1], np.int64)
    for bit in range(max(1, int(source_columns[-1]).bit_length())):
        sources = np.where(source_columns >> bit & 1, moved[:, None], rows[:, None])
        probed = _comparable(transformed(transformers, recombined(X, source_of, sources)))
        stays, moves = _agree(probed, if_still), _agree(probed, if_moved)
        found[~stays] += 1 << bit
        if not (stays | moves).all() or found.max() > source_columns[-1]:
            steps = ", ".join(type(step).__name__ for step in transformers)
            raise OpaqueModelError(
                f"The steps before the model ({steps}) make an input from several columns or "
                "rows, or by chance, so that it belongs to no one column. Use steps that "
                "treat each column on its own."
            )
    return found


def class_names(model: Any) -> list[tuple[str, str]]:
    """Each of its classes with its library, so that no library is imported for the asking."""
    return [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__]


def is_sklearns(model: Any, *classes: str) -> bool:
    return any(("sklearn", name) in class_names(model) for name in classes)


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if is_sklearns(estimator, "Pipeline") else estimator


def unwrapped(estimator: Any) -> tuple[tuple[Any, ...], Any]:
    """The fitted steps that a row passes, and the model at their end."""
    if is_sklearns(estimator, *_THRESHOLDS):
        return unwrapped(_thresholded(estimator))
    if not is_sklearns(estimator, "Pipeline"):
        return (), estimator
    *front, last = (step for _, step in estimator.steps)
    # A sampler acts in training alone.
    steps = [s for s in front if s not in (None, "passthrough") and not hasattr(s, "fit_resample")]
    inner_steps, model = unwrapped(last)
    return (*steps, *inner_steps), model


def with_model(estimator: Any, model: Any) -> Any:
    """A copy that ends in another model."""
    if is_sklearns(estimator, *_THRESHOLDS):
        estimator = copy(estimator)
        estimator.estimator_ = with_model(_thresholded(estimator), model)
        return estimator
    if is_sklearns(estimator, "Pipeline"):
        estimator = copy(estimator)
        *front, (name, last) = estimator.steps
        estimator.steps = [*deepcopy(front), (name, with_model(last, model))]
        return estimator
    return model


def _thresholded(classifier: Any) -> Any:
    """One that was given a fitted estimator need not be fitted itself."""
    return getattr(classifier, "estimator_", classifier.estimator)


def _comparable(X: Any) -> Any:
    """Finite numbers, which are equal where the values are. A sparse matrix stays so."""
    if sparse.issparse(X):
        numbers = sparse.csr_array(X, dtype=np.float64, copy=True)
        numbers.data = _finite(numbers.data)
        return numbers
    columns = [X[name].to_numpy() for name in X.columns] if is_frame(X) else np.asarray(X).T
    return np.column_stack([_finite(column) for column in columns])


def _finite(values: Any) -> Any:
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        return np.array([hash(str(value)) % 2**28 for value in values], np.float64)
    # Values that no column is likely to hold.
    return np.nan_to_num(numbers, nan=-np.pi, posinf=np.e**9, neginf=-(np.e**9))


def _agree(one: Any, other: Any) -> Bools:
    """Column by column."""
    excess = abs(one - other) - _ROUNDING * abs(other)
    return np.ravel(dense(excess.max(axis=0))) <= _ROUNDING
