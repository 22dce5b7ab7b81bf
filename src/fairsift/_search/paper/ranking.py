"""Comparing scores: the paper's lexicographic rules, and Pareto dominance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._config.settings import Settings
from fairsift._measures import Scores
from fairsift._models.space import Subset

# Wins are always out of the 24 orders of four measures, so that the margins keep their meaning.
ORDERS = 24
# Further below every score than any epsilon.
UNDEFINED = -2.0
# In binary, 0.81 - 0.80 is more than 0.01.
ROUNDING = 1e-12
BATCH_PAIRS = 2**18


def score_matrix(scores: Iterable[Scores]) -> Floats:
    """Stack the scores as rows, so that an undefined score loses to every defined one."""
    values = np.array(list(scores), dtype=np.float64).reshape(-1, len(Scores._fields))
    return np.where(np.isnan(values), UNDEFINED, values)


def exceeds(difference: Floats, margin: float) -> Bools:
    return difference > margin + ROUNDING


@dataclass(frozen=True)
class Ranking:
    """Compares rows of a score matrix. With no fairness measures, it goes by `gmean` alone."""

    priority: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    accuracy_tolerance: float = 0.0
    epsilon: float = 0.0
    fair_win_epsilon: float = 0.0
    fair_rank_epsilon: float = 0.0

    @classmethod
    def lexicographic(cls, settings: Settings) -> Self:
        priority = tuple(settings.goal.priority)
        return cls(
            priority=priority,
            unordered=tuple(m for m in settings.goal.measures if m not in priority),
            accuracy_tolerance=settings.search_tolerance,
            epsilon=settings.genetic.epsilon,
            fair_win_epsilon=settings.genetic.fair_win_epsilon,
            fair_rank_epsilon=settings.genetic.fair_rank_epsilon,
        )

    def lead(self, first: Floats, second: Floats) -> Ints:
        """Count the orders that the first wins, less those that the second wins. Rows broadcast."""
        pattern = np.zeros(np.broadcast_shapes(first.shape, second.shape)[:-1], dtype=np.uint8)
        for measure in map(Scores._fields.index, self.priority + self.unordered):
            difference = first[..., measure] - second[..., measure]
            pattern *= 3
            pattern += exceeds(difference, self.epsilon)
            pattern += ~exceeds(-difference, self.epsilon)
        return self._leads.take(pattern)

    def beats(self, first: Floats, second: Floats, smaller: Bools | bool = False) -> Bools:
        """Return whether the first wins a tournament. `smaller` says if it would win a last tie."""
        gain = first[..., 0] - second[..., 0]
        lead = self.lead(first, second)
        by_fairness = ~exceeds(np.abs(gain), self.accuracy_tolerance) & (
            np.abs(lead) > self.fair_win_epsilon
        )
        by_accuracy = np.where(exceeds(np.abs(gain), 0), gain > 0, smaller)
        return np.where(by_fairness, lead > 0, by_accuracy)

    def average_ranks(self, values: Floats) -> Floats:
        """Over the orders, the mean of 1 + the rows that beat a row + half of those that tie."""
        batch = max(1, BATCH_PAIRS // len(values))
        leads = [
            self.lead(values[start : start + batch, None], values).sum(axis=1)
            for start in range(0, len(values), batch)
        ]
        return (len(values) + 1) / 2 - np.concatenate(leads) / (2 * ORDERS)

    def best(self, values: Floats, subsets: Sequence[Subset]) -> int:
        """Return the position of the best of a population."""
        behind = values[:, 0].max() - values[:, 0]
        shortlist = np.flatnonzero(~exceeds(behind, self.accuracy_tolerance))
        ranks = np.full(len(values), np.inf)
        ranks[shortlist] = self.average_ranks(values[shortlist])
        accurate = _lowest((behind, ranks), subsets)
        fairest = _lowest((ranks, behind), subsets)
        is_fairer = exceeds(ranks[accurate] - ranks[fairest], self.fair_rank_epsilon)
        return fairest if is_fairer else accurate

    @cached_property
    def _leads(self) -> Ints:
        """The lead for each pattern of being behind, level or ahead on the measures."""
        leads = []
        for signs in product((-1, 0, 1), repeat=len(self.priority) + len(self.unordered)):
            # The first measure of the priority to differ settles every order.
            first = [sign for sign in signs[: len(self.priority)] if sign][:1]
            deciding = first or [sign for sign in signs if sign]
            leads.append(ORDERS * sum(deciding) // max(1, len(deciding)))
        return np.array(leads)


def pareto_front(scores: Iterable[Scores], measures: Sequence[str] = Scores._fields) -> list[int]:
    """Return the ascending positions of the rows that no other row dominates."""
    values = score_matrix(scores)[:, [Scores._fields.index(name) for name in measures]]
    # In descending order, the first of those left is never dominated.
    left = np.lexsort(-values.T)
    columns = values[left].T
    front: list[int] = []
    while len(left):
        first = columns[:, :1]
        front += left[(columns == first).all(axis=0)].tolist()
        survives = (columns > first).any(axis=0)
        left, columns = left[survives], columns.compress(survives, axis=1)
    return sorted(front)


def _lowest(keys: Iterable[Floats], subsets: Sequence[Subset]) -> int:
    """Lowest on each key in turn, then the smaller subset, then the one of earlier columns."""
    left = np.arange(len(subsets))
    for key in keys:
        left = left[~exceeds(key[left] - key[left].min(), 0)]
    return min(left.tolist(), key=lambda i: (len(subsets[i]), subsets[i]))
