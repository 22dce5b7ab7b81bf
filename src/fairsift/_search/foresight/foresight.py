"""Foresight: coordinate descent on out-of-fold scores, along a path of prices of accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats
from fairsift._models.levers.base import Moves, Proposal
from fairsift._models.out_of_fold import OutOfFoldRows
from fairsift._models.space import Space
from fairsift._search.foresight.amounts import AmountObjective
from fairsift._search.foresight.smoothed import SmoothedObjective
from fairsift._search.objective import Objective, pareto_front
from fairsift._search.selector import FARTHEST

# Accuracy is dear at first and then ever cheaper. Each stage has a multiple of the objective's own
# price, and the most that may be lost at that price, in tolerances.
_STAGES = (
    (12, 0.15),
    (6, 0.4),
    (3, 0.6),
    (1.8, 0.8),
    (1, 1),
    (0.5, 1.6),
    (0.3, 2.5),
    (0.2, 4),
    (0.1, FARTHEST),
)
# What changing one more column must gain, and what any move must, in standard errors of the
# disparity. The first keeps the answers short, and the second ends the descent.
_CHARGE, _LEAST_GAIN = 0.04, 0.003
# Limits on the work: sweeps at one price, moves in one sweep, and directions in a wide table.
_MOST_SWEEPS, _MOVES_IN_A_SWEEP, _MOST_DIRECTIONS = 8, 6, 60


@dataclass(frozen=True)
class Foresight:
    """What a lever proposes with.

    Every ranking approves `rate` of the rows, within `bandwidth`. For amounts, both are 0.
    """

    space: Space
    out_of_fold: OutOfFoldRows
    objective: Objective
    rate: float
    bandwidth: float

    def descend(self, moves: Moves) -> list[Proposal]:
        """Return the Pareto front of the values that the descent passes through."""
        rows, start = self.out_of_fold.rows, moves.ranking(moves.start)
        smoothed: SmoothedObjective | AmountObjective
        if rows.amounts:
            smoothed = AmountObjective(rows, self.out_of_fold.amounts_of, self.objective, start)
        else:
            smoothed = SmoothedObjective(rows, self.rate, self.bandwidth, self.objective, start)
        path = _Descent(moves, smoothed, self.objective).path()
        return [
            Proposal(moves.candidate(each), changes.round(6).tolist()) for each, changes in path
        ]


class _Descent:
    """Makes every move that pays, at one price of accuracy after another."""

    def __init__(
        self, moves: Moves, smoothed: SmoothedObjective | AmountObjective, objective: Objective
    ) -> None:
        self._moves, self._smoothed, self._objective = moves, smoothed, objective
        self._start = smoothed(moves.ranking(moves.start)[None])[0]
        self._gap_error = objective.cost_error(smoothed.errors, 0)
        self._known = {moves.start.tobytes(): np.zeros_like(self._start)}

    def path(self) -> list[tuple[Floats, Floats]]:
        """Return the values that none beats on both counts, each with its changes."""
        path = [self._moves.start]
        directions = self._promising(list(self._moves.directions()))
        for multiple, tolerances in _STAGES:
            price, most = multiple * self._objective.price, self._objective.allowed_loss(tolerances)
            path += self._descended(path[-1], directions, price, most)
        changes, disparity = self._changes(path), self._costs(path, 0)
        front = pareto_front(disparity, -changes[:, 0])
        return [(path[place], changes[place]) for place in front if disparity[place] < 0]

    def _promising(self, directions: list[Floats]) -> list[Floats]:
        """Keep, in a wide table, the directions in the columns that do the most for the cost."""
        start = self._moves.start
        if len(directions) <= _MOST_DIRECTIONS or not self._moves.is_by_column:
            return directions
        firsts = [each for each in directions if self._moves.allows(start + each)]
        if not firsts:
            return []
        costs = self._costs([start + each for each in firsts], self._objective.price / 2)
        by_cost = (int(np.abs(firsts[n]).argmax()) for n in np.argsort(costs, kind="stable"))
        wanted = list(dict.fromkeys(by_cost))[: _MOST_DIRECTIONS * len(start) // len(directions)]
        return [each for each in directions if each[wanted].any()]

    def _descended(
        self, values: Floats, directions: Sequence[Floats], price: float, most: float
    ) -> Iterator[Floats]:
        least = _LEAST_GAIN * self._gap_error
        for _ in range(_MOST_SWEEPS):
            allowed = [each for each in directions if self._moves.allows(values + each)]
            cost, *costs = self._costs([values, *(values + each for each in allowed)], price, most)
            paying = [n for n in np.argsort(costs, kind="stable") if costs[n] < cost - least]
            if not paying:
                return
            for place in paying[:_MOVES_IN_A_SWEEP]:
                moved = values + allowed[place]
                if not self._moves.allows(moved):
                    continue
                if (new := self._costs([moved], price, most)[0]) < cost - least:
                    values, cost = moved, new
                    yield values

    def _costs(self, path: Sequence[Floats], price: float, most: float = np.inf) -> Floats:
        changes = self._changes(path)
        costs = self._disparity(changes)
        if self._moves.is_by_column:
            n_changed = (np.array(path) != self._moves.start).sum(axis=1)
            costs = costs + _CHARGE * self._gap_error * n_changed
        loss = np.maximum(-changes[:, 0], 0)
        return np.where(loss > most, np.inf, costs + price * loss)

    def _disparity(self, changes: Floats) -> Floats:
        return self._objective.disparity(changes, self._start, self._smoothed.errors / 4)

    def _changes(self, path: Sequence[Floats]) -> Floats:
        """Return the change in the objective vector for each array of values, from a cache."""
        new = [each for each in path if each.tobytes() not in self._known]
        size = self._smoothed.batch_size
        for batch in (new[at : at + size] for at in range(0, len(new), size)):
            found = self._smoothed(np.array([*map(self._moves.ranking, batch)])) - self._start
            found[:, 0] = [*map(self._moves.real_gain, batch, found[:, 0])]
            self._known |= dict(zip((each.tobytes() for each in batch), found, strict=True))
        return np.array([self._known[each.tobytes()] for each in path])
