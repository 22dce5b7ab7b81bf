"""What a strategy is given, and what it gives back."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._config.settings import Settings
from fairsift._measures import Details, Scores
from fairsift._models.candidate import FULL, Budget, Candidate

FEWEST_ALTERNATIVES, MOST_ALTERNATIVES = 3, 5
# The genes that are on, as positions: ascending, and never empty.
Subset: TypeAlias = tuple[int, ...]


class Proposal(NamedTuple):
    """A candidate that is worth trying, and the change in each outcome that is foreseen for it."""

    candidate: Candidate
    changes: Sequence[float]


class Trial(NamedTuple):
    """A candidate's scores. `step` is the position of the step that first asked for them.

    `failure` is the learner's error, if that is why there are none. A budget with a question
    gets `proposals` in their place.
    """

    candidate: Candidate
    budget: Budget
    scores: Scores
    step: int = 0
    details: Details | None = None
    failure: str | None = None
    proposals: Sequence[Proposal] = ()


class Evaluate(Protocol):
    def __call__(self, candidates: Sequence[Candidate], budget: Budget = FULL) -> list[Trial]: ...


@dataclass(frozen=True)
class Space:
    """What may be proposed: some of the `genes`, with all of `required`, within the limit.

    A gene is a column, or several that move together, and `columns` has them in the table's order.
    `screening` is a cheap budget, if there is one, which uses `screened_share` of the rows, and
    `final` is the dearest that is needed. At that budget, `noise` is the standard error of each
    attribute's gaps and `accuracy_noise` that of the G-mean, for rates near one half, from
    `n_tested` rows. The `fixed` columns are those that the user required, which no lever touches.
    If it `has_focus`, `noise` begins with that of the focus group's gaps.
    """

    columns: tuple[str, ...]
    genes: tuple[tuple[str, ...], ...]
    baseline: Subset
    required: Subset = ()
    max_features: int | None = None
    screening: Budget | None = None
    final: Budget = FULL
    screened_share: float = 1.0
    noise: Floats = field(default_factory=lambda: np.empty((0, 0)))
    accuracy_noise: float = 0.0
    fixed: Collection[str] = ()
    n_tested: int = 1
    has_focus: bool = False

    @property
    def n_features(self) -> int:
        return len(self.genes)

    @cached_property
    def sizes(self) -> Ints:
        return np.array([*map(len, self.genes)])

    @cached_property
    def limit(self) -> int:
        """In columns."""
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
        return (
            set(self.required) <= set(subset) and int(self.sizes[list(subset)].sum()) <= self.limit
        )

    def count(self, limit: int) -> int:
        """At most how many subsets there are, or `limit` if there are more."""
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

    def scores(self, evaluate: Evaluate, subsets: Iterable[Subset]) -> list[Scores]:
        """For a strategy that varies the columns alone, at the full price."""
        return [trial.scores for trial in evaluate([*map(self.candidate, subsets)])]


@dataclass(frozen=True)
class Step:
    """The answer if the search were to end here, and the alternatives if it keeps some.

    `rate` is the approval rate at which it compared candidates, if that is its own choice.
    """

    best: Candidate
    scores: Scores
    frontier: tuple[Candidate, ...] | None = None
    rate: float | None = None
    pareto_front: tuple[tuple[Candidate, Scores], ...] = ()


class Strategy(Protocol):
    def most_steps(self, space: Space) -> int:
        """An upper limit on the steps that `search` yields."""

    def most_evaluations(self, space: Space) -> int:
        """An upper limit on the different pairs of candidate and budget that `search` asks for."""

    def search(self, space: Space, evaluate: Evaluate, rng: np.random.Generator) -> Iterator[Step]:
        """Yield at least one step. The same seed and scores give the same steps."""


def matched_rate(baseline: Trial) -> float | None:
    """Every candidate is to approve as many rows as the baseline does at its own cut-off."""
    if baseline.details is None:
        return None
    return min(max(round(baseline.details.approval_rate, 4), 0.001), 0.999)


def make_strategy(settings: Settings) -> Strategy:
    """Imported on demand, since some libraries behind them are slow to load."""
    module, maker = settings.search.entry.maker.split(":")
    return getattr(import_module(f"fairsift._search.{module}"), maker)(settings)
