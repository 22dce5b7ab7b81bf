"""Finding the model at the end of a pipeline, and the source column of each of its inputs."""

import math
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np
from scipy import sparse

from fairsift._arrays import Bools, Ints
from fairsift._errors import InputError
from fairsift._models.rows import dense, drawn_rows, is_frame, recombined
from fairsift._models.scorecards import binning_step, is_scorecard, with_linear_model

_THRESHOLDS = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")
# The number of random rows on which `traced_sources` tests the steps. It is a judgement.
_RANDOM_PROBES = 200
# The relative and absolute tolerance within which two transformed values count as equal.
_ROUNDING = 1e-9


class OpaqueModelError(InputError):
    """Raised for a model whose score cannot be decomposed by column."""


def transformed(transformers: Sequence[Any], X: Any) -> Any:
    for step in transformers:
        X = step.transform(X)
    return X


def traced_sources(transformers: Sequence[Any], X: Any, inputs: Any, source_of: Ints) -> Ints:
    """Return the number of the source column behind each of the transformed `inputs`.

    X holds the training rows, and `source_of` the source of each of its columns. The steps are
    treated as a black box. Probe b takes, from the neighbouring row, the values of those source
    columns whose number has bit b set. An input that depends on one source column then either moves
    with it or stays, so the probes spell that column's number in binary. An input that does neither
    raises `OpaqueModelError`.
    """
    if not transformers:
        return source_of
    numbers = _comparable(inputs)
    extremes = [np.ravel(numbers.argmin(axis=0)), np.ravel(numbers.argmax(axis=0))]
    some = drawn_rows(X.shape[0], None, _RANDOM_PROBES, seed=0)
    rows = np.random.default_rng(0).permutation(np.append(some, np.unique(extremes)))
    moved, source_numbers = np.roll(rows, 1), np.arange(source_of.max() + 1)
    if_still, if_moved = numbers[rows], numbers[moved]
    found = np.zeros(numbers.shape[1], np.int64)
    for bit in range(max(1, int(source_numbers[-1]).bit_length())):
        sources = np.where(source_numbers >> bit & 1, moved[:, None], rows[:, None])
        probed = _comparable(transformed(transformers, recombined(X, source_of, sources)))
        stays, moves = _agree(probed, if_still), _agree(probed, if_moved)
        found[~stays] += 1 << bit
        if not (stays | moves).all() or found.max() > source_numbers[-1]:
            steps = ", ".join(type(step).__name__ for step in transformers)
            raise OpaqueModelError(
                f"The steps before the model ({steps}) make an input from several columns or "
                "rows, or by chance, so that it belongs to no one column. Use steps that "
                "treat each column on its own."
            )
    return found


def class_names(model: Any) -> list[tuple[str, str]]:
    """Return (library, name) for the model's class and its bases, without importing a library."""
    return [(kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__]


def is_sklearns(model: Any, *classes: str) -> bool:
    """Return whether the model is an instance of one of these scikit-learn classes, by name."""
    return any(("sklearn", name) in class_names(model) for name in classes)


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if is_sklearns(estimator, "Pipeline") else estimator


def unwrapped(estimator: Any) -> tuple[tuple[Any, ...], Any]:
    """Return the fitted transformers that a row passes through, and the model at their end.

    Nested pipelines and scikit-learn's threshold classifiers are unwrapped. A scorecard is its
    binning, followed by its linear model.
    """
    if is_scorecard(estimator):
        return (binning_step(estimator),), estimator.estimator_
    if is_sklearns(estimator, *_THRESHOLDS):
        return unwrapped(_thresholded(estimator))
    if not is_sklearns(estimator, "Pipeline"):
        return (), estimator
    *front, last = (step for _, step in estimator.steps)
    # A resampler such as SMOTE acts only during training.
    steps = [s for s in front if s not in (None, "passthrough") and not hasattr(s, "fit_resample")]
    inner_steps, model = unwrapped(last)
    return (*steps, *inner_steps), model


def with_model(estimator: Any, model: Any) -> Any:
    """Return a copy of the estimator in which `model` replaces the final model."""
    if is_scorecard(estimator):
        return with_linear_model(estimator, model)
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
    """Return the estimator inside a threshold classifier.

    A threshold classifier that was given a fitted estimator need not have been fitted itself.
    """
    return getattr(classifier, "estimator_", classifier.estimator)


def _comparable(X: Any) -> Any:
    """Convert a table to finite numbers that are equal where its values are equal.

    A sparse matrix stays sparse.
    """
    if sparse.issparse(X):
        numbers = sparse.csr_array(X, dtype=np.float64, copy=True)
        numbers.data = _finite(numbers.data)
        return numbers
    columns = [X[name].to_numpy() for name in X.columns] if is_frame(X) else np.asarray(X).T
    return np.column_stack([_finite(column) for column in columns])


def _finite(values: Any) -> Any:
    """Convert values to finite floats. Text is hashed."""
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError):
        return np.array([hash(str(value)) % 2**28 for value in values], np.float64)
    # NaN and the infinities become arbitrary values that no column is likely to hold.
    return np.nan_to_num(numbers, nan=-math.pi, posinf=math.exp(9), neginf=-math.exp(9))


def _agree(one: Any, other: Any) -> Bools:
    """Return, for each column, whether two matrices are equal up to rounding."""
    excess = abs(one - other) - _ROUNDING * abs(other)
    return np.ravel(dense(excess.max(axis=0))) <= _ROUNDING
