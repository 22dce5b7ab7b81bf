"""The search space: which candidates a search may propose, and what it may spend on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Bools, Ints
from fairsift._models.candidate import FULL, Budget, Candidate

# The genes that are switched on, as ascending positions. A subset is never empty.
Subset: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Noise:
    """The standard errors of a candidate's scores on `n_rows` out-of-fold rows.

    `gaps` has those of each attribute's gaps, by measure. A focus group's come first, as if it were
    one more attribute. All are worked out for rates near one half, where they are largest.
    """

    accuracy: float = 0.0
    gaps: Sequence[Mapping[str, float]] = ()
    n_rows: int = 1


@dataclass(frozen=True)
class Space:
    """A candidate has some of the `genes`, all of `required`, and at most `max_features` columns.

    A gene is a column, or several that are kept or dropped together. `columns` has all of them in
    the table's order. No lever touches the `fixed` columns, which the user required. `settings`
    has the values that each setting of the learner may take. The `proxies` are the columns that
    give a group away on their own, and the `unrelated` ones show no link with any group, so that
    changing them could move a gap only by chance. `can_drop` says whether influence may be cut to
    0.

    `screening` is the cheap budget for the rounds of a search, if there is one, and `final` is the
    budget for its finalists, whose scores have the standard errors in `noise`.
    """

    columns: tuple[str, ...]
    genes: tuple[tuple[str, ...], ...]
    baseline: Subset
    required: Subset = ()
    max_features: int | None = None
    fixed: tuple[str, ...] = ()
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    proxies: tuple[str, ...] = ()
    unrelated: tuple[str, ...] = ()
    can_drop: bool = True
    screening: Budget | None = None
    final: Budget = FULL
    noise: Noise = field(default_factory=Noise)
    has_focus: bool = False
    # Foresight alone proposes for amounts, since our forest cannot screen candidates for them.
    of_amounts: bool = False

    @property
    def n_features(self) -> int:
        return len(self.genes)

    @cached_property
    def sizes(self) -> Ints:
        """The number of columns in each gene."""
        return np.array([*map(len, self.genes)])

    @cached_property
    def limit(self) -> int:
        """The most columns that a candidate may have."""
        return self.max_features or len(self.columns)

    @cached_property
    def optional(self) -> list[int]:
        """The genes that are not required, and that fit beside those that are."""
        others = sorted(set(range(self.n_features)).difference(self.required))
        spare = self.limit - self.sizes[list(self.required)].sum()
        return [gene for gene in others if self.sizes[gene] <= spare]

    @cached_property
    def room(self) -> int:
        """The most optional genes that a subset may hold."""
        spare = self.limit - self.sizes[list(self.required)].sum()
        return int((np.cumsum(np.sort(self.sizes[self.optional])) <= spare).sum())

    def allows(self, subset: Subset) -> bool:
        size = int(self.sizes[list(subset)].sum())
        return set(self.required) <= set(subset) and 0 < size <= self.limit

    def is_related(self, gene: Sequence[str]) -> bool:
        return not set(gene) <= set(self.unrelated)

    def count(self, limit: int) -> int:
        """Return an upper bound on the number of subsets, or `limit` if that is smaller."""
        n_optional = len(self.optional)
        total = 0
        for added in range(0 if self.required else 1, self.room + 1):
            total += math.comb(n_optional, added)
            if total >= limit:
                return limit
        return total

    def candidate(self, subset: Subset) -> Candidate:
        kept = {name for gene in subset for name in self.genes[gene]}
        return Candidate(tuple(name for name in self.columns if name in kept))

    def subset(self, candidate: Candidate) -> Subset:
        kept = set(candidate.columns)
        return tuple(position for position, gene in enumerate(self.genes) if gene[0] in kept)


def repair(
    population: Bools, space: Space, rng: Generator, inherited: Bools | bool = False
) -> Bools:
    """Add the required columns, cut down to the limit, and give an empty individual one column.

    The cut is random, but takes `inherited` columns last. On a wide table, mutation adds so many
    columns that a child would otherwise keep nothing of its parents.
    """
    repaired = population.copy()
    repaired[:, list(space.required)] = True
    if (repaired @ space.sizes > space.limit).any():
        claims = np.where(repaired, rng.random(repaired.shape) + inherited, -1.0)
        claims[:, list(space.required)] = np.inf
        order = np.argsort(-claims, axis=1)
        fits = np.take_along_axis(repaired, order, axis=1) & (
            np.cumsum(space.sizes[order], axis=1) <= space.limit
        )
        np.put_along_axis(repaired, order, fits, axis=1)
    empty = np.flatnonzero(~repaired.any(axis=1))
    small = np.flatnonzero(space.sizes <= space.limit)
    repaired[empty, small[rng.integers(len(small), size=len(empty))]] = True
    return repaired
