"""Permutation importance: how much the held-out loss rises when a column is shuffled."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeAlias

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.seeds import generator
from fairsift._data.splits import Split
from fairsift._importance.subject import Draw, Importances, ImportanceSettings, Subject

# The conventional number of folds. Large tables use only the first few of them.
FOLDS = 5
# Folds are added until this many rows have been held out. Gaps between groups are noisier, and so
# need more. Both numbers are judgements.
ENOUGH_ROWS = 5_000
ENOUGH_ROWS_FOR_GAPS = 30_000
# A batch of rows has at most this many predictions, which bounds its memory.
_MOST_CELLS_AT_ONCE = 2_000_000


# A predictor takes permutation indices [row, 1 + shuffle]: first the row itself, and then, for each
# shuffle, the row whose values replace its own. It returns the unpermuted predictions [row,
# output], and the predictions [row, unit, shuffle, output] with one unit's values replaced. The
# outputs are the classes' probabilities (only the second of two), or a regressor's number.
Predictor: TypeAlias = Callable[[Ints], tuple[Floats, Floats]]


class Shuffler(Protocol):
    """A model that can predict rows with one unit's values taken from other rows."""

    @property
    def most_rows(self) -> int:
        """The most rows to predict in one call."""

    def fitted(self, rows: Ints, fold: int) -> Predictor:
        """Fit on these rows, and return a predictor for the others."""


@dataclass(frozen=True, eq=False)
class Shuffled:
    """Permutation importances, with the held-out rows and the decisions about them.

    `decisions[row, output]` is the decision for each held-out row. `shuffled_decisions[row, unit,
    output]` is its mean over the shuffles of each unit. Both are empty unless they were asked for.
    """

    importances: Importances
    rows: Ints
    decisions: Floats
    shuffled_decisions: Floats


def as_outputs(by_class: np.ndarray) -> Floats:
    """Convert values by class to outputs: all the classes, or only the second of two."""
    return (by_class[..., 1:] if by_class.shape[-1] == 2 else by_class).astype(np.float64)


def class_targets(labels: Ints, n_classes: int) -> Floats:
    """One-hot encode the labels, as outputs."""
    return as_outputs(labels[..., None] == np.arange(n_classes))


def held_out_folds(
    strata: Ints, seed: int, enough_rows: int = ENOUGH_ROWS, people: Ints | None = None
) -> list[Split]:
    """Return as many stratified folds, of `FOLDS`, as it takes to hold out `enough_rows`.

    All of a person's rows go to one fold, and count in the stratum of the first of them.
    """
    dealt = strata if people is None else strata[np.unique(people, return_index=True)[1]]
    order = np.lexsort((generator(seed, Draw.FOLDS).random(len(dealt)), dealt))
    fold_of = np.empty(len(dealt), np.intp)
    fold_of[order] = np.arange(len(dealt)) % FOLDS
    fold_of = fold_of if people is None else fold_of[people]
    n_folds = min(FOLDS, -(-enough_rows * FOLDS // len(strata)))
    return [
        Split(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(n_folds)
    ]


def shuffle_columns(
    model: Shuffler,
    targets: Floats,
    subject: Subject,
    folds: list[Split],
    settings: ImportanceSettings,
    *,
    deciding: bool = False,
) -> Shuffled:
    """Measure each unit's permutation importance on the held-out rows of the folds.

    It is the mean rise in squared error, which for classes is the Brier score. With `deciding`, the
    decisions before and after shuffling are kept too.
    """
    n_units, weights = len(subject.units), subject.weights
    most_rows = _MOST_CELLS_AT_ONCE // (n_units * settings.column_shuffles * targets.shape[1])
    step = max(1, min(model.most_rows, most_rows))

    def measure(predict: Predictor, permutation_indices: Ints) -> tuple[Floats, ...]:
        plain, shuffled = predict(permutation_indices)
        truth = targets[permutation_indices[:, 0]]
        errors = _squared_error(shuffled, truth[:, None, None])
        rises = (errors - _squared_error(plain, truth)[:, None, None]).mean(axis=2)
        if not deciding:
            return rises, np.empty(0), np.empty(0)
        return rises, _decided(plain), _decided(shuffled).mean(axis=2, dtype=np.float32)

    def batches(fold: int, rows: Ints) -> Iterator[Ints]:
        rng = generator(settings.seed, Draw.COLUMN_SHUFFLES, fold)
        # With weights, the replacement values are drawn with replacement, in proportion to weight.
        shuffles = [
            rng.permutation(rows)
            if weights is None
            else rng.choice(rows, len(rows), p=weights[rows] / weights[rows].sum())
            for _ in range(settings.column_shuffles)
        ]
        permutation_indices = np.column_stack([rows, *shuffles])
        return (permutation_indices[start : start + step] for start in range(0, len(rows), step))

    parts: list[tuple[Floats, ...]] = []
    with ThreadPoolExecutor(settings.n_threads) as pool:
        for fold, (train, test) in enumerate(folds):
            parts += pool.map(partial(measure, model.fitted(train, fold)), batches(fold, test))
    rises, decisions, shuffled_decisions = map(np.concatenate, zip(*parts, strict=True))
    rows = np.concatenate([test for _, test in folds])
    # Held-out rows of different folds each train the other's model, so a chance similarity between
    # them counts twice. With every fold in use, that doubles the variance.
    importances = subject.mean(rises, 1 + (len(folds) - 1) / (FOLDS - 1), rows)
    return Shuffled(importances, rows, decisions, shuffled_decisions)


def _squared_error(outputs: Floats, truth: Floats) -> Floats:
    """Return each row's squared error, halved for several classes, where a miss shows twice."""
    return ((outputs - truth) ** 2).sum(axis=-1) / min(2, outputs.shape[-1])


def _decided(outputs: Floats) -> Floats:
    """Convert probabilities to 0/1 decisions for the most probable class."""
    if outputs.shape[-1] == 1:
        return (outputs > 0.5).astype(np.float64)
    return class_targets(outputs.argmax(axis=-1), outputs.shape[-1])
