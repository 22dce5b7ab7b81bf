"""How much worse held-out rows are predicted once a column is shuffled among them."""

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

FOLDS = 5
# Folds are added until this many rows have been held out. Gaps between groups need more.
ENOUGH_ROWS = 5_000
ENOUGH_ROWS_FOR_GAPS = 30_000
_MOST_CELLS_AT_ONCE = 2_000_000


# Given `lenders[row, 0]`, a row, and `lenders[row, shuffle]`, the rows that lend it values, it
# gives [row, output], and [row, unit, shuffle - 1, output] with that unit's values lent.
# Outputs are the classes' probabilities, the second's alone if there are two, or a number.
Predictor: TypeAlias = Callable[[Ints], tuple[Floats, Floats]]


class Shuffler(Protocol):
    """A model that can be asked about rows with some of their values lent by other rows."""

    @property
    def most_rows(self) -> int:
        """How many rows to ask about at once."""

    def fitted(self, rows: Ints, fold: int) -> Predictor:
        """For rows other than these."""


@dataclass(frozen=True, eq=False)
class Shuffled:
    """`decisions[row, output]` is what was decided for each held-out row.

    `shuffled_decisions[row, unit, output]` averages that over the shuffles of each unit.
    """

    importances: Importances
    rows: Ints
    decisions: Floats
    shuffled_decisions: Floats


def as_outputs(by_class: np.ndarray) -> Floats:
    """Of two classes, the second says it all."""
    return (by_class[..., 1:] if by_class.shape[-1] == 2 else by_class).astype(np.float64)


def class_targets(labels: Ints, n_classes: int) -> Floats:
    return as_outputs(labels[..., None] == np.arange(n_classes))


def held_out_folds(
    strata: Ints, seed: int, enough_rows: int = ENOUGH_ROWS, people: Ints | None = None
) -> list[Split]:
    """A person's rows go to one fold, in the stratum of the first of them."""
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
    """The rise in squared error, which for classes is the Brier score. Decisions are optional."""
    n_units, weights = len(subject.units), subject.weights
    most_rows = _MOST_CELLS_AT_ONCE // (n_units * settings.column_shuffles * targets.shape[1])
    step = max(1, min(model.most_rows, most_rows))

    def measure(predict: Predictor, lenders: Ints) -> tuple[Floats, ...]:
        plain, shuffled = predict(lenders)
        truth = targets[lenders[:, 0]]
        errors = _squared_error(shuffled, truth[:, None, None])
        rises = (errors - _squared_error(plain, truth)[:, None, None]).mean(axis=2)
        if not deciding:
            return rises, np.empty(0), np.empty(0)
        return rises, _decided(plain), _decided(shuffled).mean(axis=2, dtype=np.float32)

    def batches(fold: int, rows: Ints) -> Iterator[Ints]:
        rng = generator(settings.seed, Draw.COLUMN_SHUFFLES, fold)
        # A row lends its values as often as its weight says.
        shuffles = [
            rng.permutation(rows)
            if weights is None
            else rng.choice(rows, len(rows), p=weights[rows] / weights[rows].sum())
            for _ in range(settings.column_shuffles)
        ]
        lenders = np.column_stack([rows, *shuffles])
        return (lenders[start : start + step] for start in range(0, len(rows), step))

    parts: list[tuple[Floats, ...]] = []
    with ThreadPoolExecutor(settings.n_threads) as pool:
        for fold, (train, test) in enumerate(folds):
            parts += pool.map(partial(measure, model.fitted(train, fold)), batches(fold, test))
    rises, decisions, shuffled_decisions = map(np.concatenate, zip(*parts, strict=True))
    rows = np.concatenate([test for _, test in folds])
    # Two held-out rows of different folds each train the other's model, so a chance likeness
    # between them counts twice. With every fold in use, that doubles the variance.
    importances = subject.mean(rises, 1 + (len(folds) - 1) / (FOLDS - 1), rows)
    return Shuffled(importances, rows, decisions, shuffled_decisions)


def _squared_error(outputs: Floats, truth: Floats) -> Floats:
    """Halved for several classes, where each miss shows in two outputs."""
    return ((outputs - truth) ** 2).sum(axis=-1) / min(2, outputs.shape[-1])


def _decided(outputs: Floats) -> Floats:
    if outputs.shape[-1] == 1:
        return (outputs > 0.5).astype(np.float64)
    return class_targets(outputs.argmax(axis=-1), outputs.shape[-1])
