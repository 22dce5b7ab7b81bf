"""For each lever that can be foreseen: its values as an array, and the ranking that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.selection import CellWeights
from fairsift._measures import FAVOURABLE, UNFAVOURABLE
from fairsift._models.candidate import Candidate
from fairsift._models.group_model import GroupClasses
from fairsift._models.influence import Steps

# No row's weight is multiplied or divided by more than this, and the rows stay worth this share.
MOST_WEIGHT, LEAST_WORTH = 8.0, 0.5
_WEIGHT_STEPS, _FACTOR_STEPS = (0.25, 0.75), (-0.25, -0.5, -1.0, 0.25)
# A step raises or lowers a group's unfavourable weight, its favourable one, or their ratio.
_WEIGHT_WAYS = ((1, 0), (0, 1), (-1, 1))
_SUREST = 0.005
# A refit finds much of a dropped column again in the others.
_LASTING_LOSS = 0.35
# Over the root of the rows: about the accuracy that is lost when half of them are.
_TOLL = 0.4


class Moves(Protocol):
    """`start` is the state that changes nothing."""

    start: Floats

    def steps(self) -> Iterator[Floats]:
        """What may be added to a state."""

    def allows(self, state: Floats) -> bool: ...

    def ranking(self, state: Floats) -> Floats: ...

    def real_gain(self, state: Floats, gain: float) -> float:
        """The change in accuracy to expect of a real fit, where its ranking shows this one."""

    def changed_columns(self, state: Floats) -> int: ...

    def candidate(self, state: Floats) -> Candidate: ...


class FactorMoves:
    """A state has a factor for each set of columns in `free`."""

    def __init__(self, anchor: Candidate, steps: Steps, free: Sequence[Sequence[str]]) -> None:
        self._anchor, self._scores = anchor, steps.scores
        self._free = [names for names in free if set(names) & set(steps.columns)]
        members = [np.isin(steps.columns, names) for names in self._free]
        self._parts = np.reshape(members, (-1, len(steps.columns))) @ steps.parts.T
        self.start, self._can_drop = np.ones(len(self._free)), steps.can_drop

    def steps(self) -> Iterator[Floats]:
        return (size * way for way in np.eye(len(self.start)) for size in _FACTOR_STEPS)

    def allows(self, state: Floats) -> bool:
        is_large_enough = state >= 0 if self._can_drop else state > 0
        return bool((is_large_enough & (state <= 1)).all())

    def ranking(self, state: Floats) -> Floats:
        changed = np.flatnonzero(state < 1)
        return self._scores - (1 - state[changed]) @ self._parts[changed]

    def real_gain(self, state: Floats, gain: float) -> float:
        return gain

    def changed_columns(self, state: Floats) -> int:
        return int((state != self.start).sum())

    def candidate(self, state: Floats) -> Candidate:
        factors = self._by_column(state)
        influence = (
            (name, factors[name]) for name in self._anchor.columns if factors.get(name, 1) < 1
        )
        return replace(self._anchor, influence=tuple(influence))

    def _by_column(self, state: Floats) -> dict[str, float]:
        return {
            name: a for names, a in zip(self._free, state.tolist(), strict=True) for name in names
        }


class ColumnMoves(FactorMoves):
    """The steps are those of the model of all columns. One that is left out has a factor of 0."""

    def __init__(
        self,
        anchor: Candidate,
        steps: Steps,
        free: Sequence[Sequence[str]],
        limit: int,
        names: Sequence[str],
    ) -> None:
        super().__init__(anchor, steps, free)
        self._limit, self._names, self._can_drop = limit, names, True
        self.start = np.array([names[0] in anchor.columns for names in self._free], np.float64)

    def steps(self) -> Iterator[Floats]:
        return (size * way for way in np.eye(len(self.start)) for size in (-1, 1))

    def allows(self, state: Floats) -> bool:
        return super().allows(state) and 0 < len(self.candidate(state).columns) <= self._limit

    def real_gain(self, state: Floats, gain: float) -> float:
        return gain * _LASTING_LOSS

    def candidate(self, state: Floats) -> Candidate:
        kept = dict.fromkeys(self._anchor.columns, 1.0) | self._by_column(state)
        return replace(self._anchor, columns=tuple(name for name in self._names if kept.get(name)))


class WeightMoves:
    """A state has the logarithm of a weight for each class of each attribute, and each outcome.

    With those weights, a learner's odds for a row tend to its present odds, times the mean weight
    that the row would get if its outcome were favourable, over that if it were not. `probabilities` has
    each attribute's classes' probabilities for that, as [outcome, row, class].
    """

    def __init__(
        self,
        anchor: Candidate,
        log_odds: Floats,
        train: Problem,
        classes: Sequence[GroupClasses],
        probabilities: Sequence[Floats],
    ) -> None:
        self._anchor, self._log_odds, self._classes = anchor, log_odds, classes
        sizes = [len(each.groups) for each in classes]
        self._ends = np.cumsum(sizes)[:-1]
        self.start = np.zeros((sum(sizes), 2))
        cells = np.column_stack([train.outcome, *(each.of(train) for each in classes)])
        self._cells, cell_of = np.unique(cells, axis=0, return_inverse=True)
        self._totals = np.bincount(cell_of, train.row_weights)
        self._squares = np.bincount(cell_of, train.row_weights**2)
        self._toll = _TOLL / np.sqrt(train.n_rows)
        self._shift = lru_cache(64)(
            lambda place, outcome, weights: np.log(
                probabilities[place][outcome] @ np.array(weights)
            )
        )

    def steps(self) -> Iterator[Floats]:
        for places in np.split(np.arange(len(self.start)), self._ends):
            # Of two groups, moving one is moving the other the opposite way.
            for place in places if len(places) > 2 else places[1:]:
                for way in _WEIGHT_WAYS:
                    for size in *_WEIGHT_STEPS, *np.negative(_WEIGHT_STEPS):
                        step = np.zeros_like(self.start)
                        step[place] = size * np.array(way)
                        yield step

    def allows(self, state: Floats) -> bool:
        factors = self._factors(state)
        is_moderate = factors.max() <= MOST_WEIGHT and factors.min() >= 1 / MOST_WEIGHT
        return bool(is_moderate) and self._worth(factors) >= LEAST_WORTH

    def ranking(self, state: Floats) -> Floats:
        ranking = self._log_odds.copy()
        for place, table in enumerate(self._tables(state)):
            ranking += self._shift(place, FAVOURABLE, tuple(table[:, FAVOURABLE]))
            ranking -= self._shift(place, UNFAVOURABLE, tuple(table[:, UNFAVOURABLE]))
        return ranking

    def real_gain(self, state: Floats, gain: float) -> float:
        return gain - self._toll * (1 / self._worth(self._factors(state)) - 1)

    def changed_columns(self, state: Floats) -> int:
        return 0

    def candidate(self, state: Floats) -> Candidate:
        weights = []
        for classes, table in zip(self._classes, self._tables(state), strict=True):
            attribute, rounded = classes.attribute, table.round(4).tolist()
            for group, name in enumerate(attribute.groups):
                weights.append(CellWeights(attribute.name, name, *rounded[classes.class_of[group]]))
        return replace(self._anchor, weights=tuple(weights))

    def _factors(self, state: Floats) -> Floats:
        """For each combination of outcome and classes that occurs."""
        outcomes, *classes = self._cells.T
        by_attribute = zip(self._tables(state), classes, strict=True)
        return np.prod([table[of_cell, outcomes] for table, of_cell in by_attribute], axis=0)

    def _worth(self, factors: Floats) -> float:
        """The effective number of rows (Kish), as a share of what it is without these factors."""
        usual = self._totals.sum() ** 2 / self._squares.sum()
        return float((self._totals @ factors) ** 2 / (self._squares @ factors**2) / usual)

    def _tables(self, state: Floats) -> list[Floats]:
        """[class, outcome]. Each outcome keeps its total weight, so the mean prediction stays."""
        tables = []
        for number, logs in enumerate(np.split(state, self._ends), start=1):
            totals = np.zeros((len(logs) + 1, 2))
            np.add.at(totals, (self._cells[:, number], self._cells[:, 0]), self._totals)
            weights, totals = np.exp(logs), totals[:-1] + 1e-12
            weights *= totals.sum(axis=0) / (weights * totals).sum(axis=0)
            tables.append(np.vstack([weights, (1, 1)]))
        return tables


def log_odds(scores: Floats, rows: Problem) -> Floats:
    """Of any learner's scores: probabilities first lose their bounds, and all are then rescaled."""
    if scores.min() >= 0 and scores.max() <= 1:
        clipped = scores.clip(_SUREST, 1 - _SUREST)
        return np.log(clipped / (1 - clipped))
    outcome, known = rows.outcome.astype(np.intp), rows.outcome_weights
    means = np.bincount(outcome, known * scores, 2) / np.bincount(outcome, known, 2)
    variance = np.average((scores - means[outcome]) ** 2, weights=known)
    return scores * abs(means[FAVOURABLE] - means[UNFAVOURABLE]) / (variance or 1)
