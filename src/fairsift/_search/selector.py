"""The one rule by which the default strategy picks its answer and its frontier.

A candidate qualifies if it stays within the accuracy tolerance, and its cost, which is its change
in disparity plus the price of the accuracy that it loses, is more than one standard error below the
baseline's. Of the qualifiers within half a standard error of the lowest cost, the answer is the one
with the fewest changes, as in Breiman's one-standard-error rule. But it uses groups in training, or
keeps part of a strong proxy, only if that gains more than two standard errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsift._arrays import Floats
from fairsift._models.candidate import Candidate
from fairsift._models.levers import LEVERS
from fairsift._models.space import Space
from fairsift._search.objective import Objective, pareto_front, spread_out
from fairsift._search.strategy import FEWEST_ALTERNATIVES, MOST_ALTERNATIVES

# Costs within this many standard errors of the lowest count as tied. With a whole standard error,
# the answers on the problems of `benchmarks.fits` left wider gaps.
_TIE = 0.5
# The rows can tell two candidates apart if they differ by this many standard errors.
_TOLD_APART = 2.0
# The frontier reaches to losses of this many tolerances.
FARTHEST = 6


@dataclass(frozen=True, eq=False)
class Selector:
    """Chooses among candidates, of which the first is the one to beat.

    `vectors` has their objective vectors. `errors` has the standard error of the difference in
    cost between each pair of them, and `gap_errors` that of each attribute's disparity.
    """

    space: Space
    objective: Objective
    candidates: Sequence[Candidate]
    vectors: Floats
    errors: Floats
    gap_errors: Floats

    def answer(self) -> int:
        qualifiers, costs, errors = self.qualifiers(), self.costs, self.errors
        if not qualifiers:
            return 0
        blind = [n for n in qualifiers if not self._uses_groups(n)]
        if (
            blind
            and costs[blind[0]] - costs[qualifiers[0]]
            <= _TOLD_APART * errors[blind[0], qualifiers[0]]
        ):
            qualifiers = blind
        best = qualifiers[0]
        tied = [n for n in qualifiers if costs[n] - costs[best] <= _TIE * errors[n, best]]
        simplest = min(tied, key=self._complexity)
        cut = [name for name, share in self._shares_of_proxies(simplest).items() if 0 < share < 1]
        disparity = self.disparity(self.changes)
        is_as_good = disparity - disparity[simplest] <= _TOLD_APART * errors[simplest]
        without = [
            n for n in qualifiers if cut and not any(map(self._shares_of_proxies(n).get, cut))
        ]
        return min([n for n in without if is_as_good[n]] or [simplest], key=self._complexity)

    def qualifiers(self) -> list[int]:
        """Return the positions of those that clearly beat the first, from the cheapest."""
        is_within = self.losses <= self.objective.tolerance
        places = np.flatnonzero(is_within & (self.costs < -self.errors[0]))
        return sorted(places.tolist(), key=self.costs.__getitem__)

    def frontier(self, answer: int) -> list[int]:
        """Return others that narrow the gaps, from the least to the most accuracy given up.

        They are spread along the Pareto front. Where that is short, the next best make them up.
        """
        disparity, loss = self.disparity(self.changes), self.losses
        gains = [place for place in np.flatnonzero(disparity < 0).tolist() if place != answer]
        front = [place for place in pareto_front(disparity, loss) if place in gains]
        found = spread_out([answer, *front[-1:]], front, disparity, MOST_ALTERNATIVES + 1)[1:]
        costs = self.objective.cost(disparity, loss, FARTHEST)
        next_best = [place for place in sorted(gains, key=costs.__getitem__) if place not in found]
        found += next_best[: max(0, FEWEST_ALTERNATIVES - len(found))]
        return sorted(found, key=loss.__getitem__)

    def disparity(self, changes: Floats) -> Floats:
        return self.objective.disparity(changes, self.vectors[0], self.gap_errors / 4)

    @cached_property
    def changes(self) -> Floats:
        return self.vectors - self.vectors[0]

    @property
    def losses(self) -> Floats:
        return -self.changes[:, 0]

    @cached_property
    def costs(self) -> Floats:
        return self.objective.cost(self.disparity(self.changes), self.losses)

    def _complexity(self, place: int) -> tuple[int, int, float]:
        """Return a key that sorts the fewest changes first. A drop is simpler than a factor."""
        candidate = self.candidates[place]
        return self._n_changes(candidate), len(candidate.influence), self.costs[place]

    def _uses_groups(self, place: int) -> bool:
        candidate, first = self.candidates[place], self.candidates[0]
        return any(each.uses_groups and each.changes(candidate, first) for each in LEVERS.values())

    def _shares_of_proxies(self, place: int) -> dict[str, float]:
        """Return how much of each strong proxy a candidate keeps, from 0 to 1."""
        candidate = self.candidates[place]
        kept = dict.fromkeys(candidate.columns, 1.0) | dict(candidate.influence)
        return {name: kept.get(name, 0.0) for name in self.space.proxies}

    def _n_changes(self, candidate: Candidate) -> int:
        """Count the changes. Columns that are kept or dropped together count as one."""
        first = self.candidates[0]
        changed = set().union(*(lever.changes(candidate, first) for lever in LEVERS.values()))
        return len(changed - self._followers)

    @cached_property
    def _followers(self) -> set[str]:
        return {name for gene in self.space.genes for name in gene[1:]}
