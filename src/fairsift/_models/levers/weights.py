"""The lever `weights`: reweighing by group and outcome, after Kamiran and Calders (2012)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.selection import CellWeights, ModelRecord
from fairsift._measures import FAVOURABLE, UNFAVOURABLE
from fairsift._models.candidate import Candidate
from fairsift._models.group_model import GroupClasses
from fairsift._models.levers.base import Foresight, Lever, Lister, Proposal, Training
from fairsift._scoring import label_key

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel

# Two limits that keep the weights moderate. No row's weight is multiplied or divided by more than
# the first, and the effective sample size keeps at least the second share of what it was.
_LARGEST_FACTOR, _LEAST_EFFECTIVE_SHARE = 8.0, 0.5
# One move adds one of these sizes, or its negative, to the logarithm of a group's unfavourable
# weight, of its favourable weight, or of their ratio.
_MOVE_SIZES, _MOVE_WAYS = (0.25, 0.75), ((1, 0), (0, 1), (-1, 1))
# Halving the effective sample size of n rows costs about this much accuracy, divided by sqrt(n).
_COST_OF_HALVING = 0.4


class WeightsLever(Lever):
    name = "weights"
    uses_groups = True

    def propose(self, anchor: Candidate, foresight: Foresight) -> list[Proposal]:
        rows = foresight.out_of_fold
        train = rows.validator.problem.with_outcome()
        classes = [GroupClasses.largest(attribute) for attribute in train.attributes]
        probabilities = [rows.group_probabilities(each, anchor.columns) for each in classes]
        moves = _WeightMoves(anchor, rows.log_odds(anchor), train, classes, probabilities)
        return foresight.descend(moves)

    def before_fit(self, candidate: Candidate, training: Training) -> Training:
        if not candidate.weights:
            return training
        rows = training.rows
        weights = rows.row_weights
        for attribute in rows.attributes:
            weights = weights * _row_factors(candidate.weights, attribute, rows)
        return replace(training, rows=replace(rows, weights=weights))

    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        return {"training weights"} if candidate.weights else set()

    def record(self, model: "FittedModel") -> dict[str, Any]:
        return {"training_weights": model.candidate.weights}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.training_weights:
            yield "weighted the training rows by group and outcome"


def _row_factors(cells: Sequence[CellWeights], attribute: Attribute, rows: Problem) -> Floats:
    """Return each row's factor for one attribute. It is 1 for a group that has no weights."""
    by_group = {
        label_key(cell.group): (cell.unfavourable, cell.favourable)
        for cell in cells
        if cell.attribute == attribute.name
    }
    table = np.array([*(by_group.get(label_key(g), (1, 1)) for g in attribute.groups), (1, 1)])
    outcome = rows.outcome.astype(np.intp)
    if attribute.probabilities is None:
        return table[attribute.codes, outcome]
    return (attribute.probabilities * table[:-1].T[outcome]).sum(axis=1) + attribute.share_in(-1)


class _WeightMoves:
    """The values are the logarithm of a weight w(g, y) for each class g of groups and outcome y.

    A learner that is trained with those weights tends to multiply its odds for a row x by
    sum_g w(g, 1) P(g | x, 1) / sum_g w(g, 0) P(g | x, 0). For each attribute, `probabilities` has
    P(g | x, y) as [outcome, row, class].
    """

    is_by_column = False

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
        self._cost_of_halving = _COST_OF_HALVING / np.sqrt(train.n_rows)
        self._shift = lru_cache(64)(
            lambda place, y, weights: np.log(probabilities[place][y] @ np.array(weights))
        )

    def directions(self) -> Iterator[Floats]:
        for places in np.split(np.arange(len(self.start)), self._ends):
            # Of two groups, moving one is moving the other the opposite way.
            for place in places if len(places) > 2 else places[1:]:
                for way in _MOVE_WAYS:
                    for size in *_MOVE_SIZES, *np.negative(_MOVE_SIZES):
                        direction = np.zeros_like(self.start)
                        direction[place] = size * np.array(way)
                        yield direction

    def allows(self, values: Floats) -> bool:
        factors = self._factors(values)
        is_moderate = factors.max() <= _LARGEST_FACTOR and factors.min() >= 1 / _LARGEST_FACTOR
        return bool(is_moderate) and self._effective_share(factors) >= _LEAST_EFFECTIVE_SHARE

    def ranking(self, values: Floats) -> Floats:
        ranking = self._log_odds.copy()
        for place, table in enumerate(self._tables(values)):
            ranking += self._shift(place, FAVOURABLE, tuple(table[:, FAVOURABLE]))
            ranking -= self._shift(place, UNFAVOURABLE, tuple(table[:, UNFAVOURABLE]))
        return ranking

    def real_gain(self, values: Floats, gain: float) -> float:
        share = self._effective_share(self._factors(values))
        return gain - self._cost_of_halving * (1 / share - 1)

    def candidate(self, values: Floats) -> Candidate:
        weights = []
        for classes, table in zip(self._classes, self._tables(values), strict=True):
            attribute, rounded = classes.attribute, table.round(4).tolist()
            for group, name in enumerate(attribute.groups):
                weights.append(CellWeights(attribute.name, name, *rounded[classes.class_of[group]]))
        return replace(self._anchor, weights=tuple(weights))

    def _factors(self, values: Floats) -> Floats:
        """Return the factor for each combination of outcome and classes that occurs."""
        outcomes, *classes = self._cells.T
        by_attribute = zip(self._tables(values), classes, strict=True)
        return np.prod([table[of_cell, outcomes] for table, of_cell in by_attribute], axis=0)

    def _effective_share(self, factors: Floats) -> float:
        """Return Kish's effective sample size, as a share of what it is without these factors."""
        usual = self._totals.sum() ** 2 / self._squares.sum()
        return float((self._totals @ factors) ** 2 / (self._squares @ factors**2) / usual)

    def _tables(self, values: Floats) -> list[Floats]:
        """Return each attribute's weights, as [class, outcome].

        Each outcome keeps its total weight, so that the mean prediction stays as it was.
        """
        tables = []
        for number, logs in enumerate(np.split(values, self._ends), start=1):
            totals = np.zeros((len(logs) + 1, 2))
            np.add.at(totals, (self._cells[:, number], self._cells[:, 0]), self._totals)
            weights, totals = np.exp(logs), totals[:-1] + 1e-12
            weights *= totals.sum(axis=0) / (weights * totals).sum(axis=0)
            tables.append(np.vstack([weights, (1, 1)]))
        return tables
