"""What a strategy is given, and what it gives back."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from fairsift._config.settings import STRATEGIES, Settings
from fairsift._errors import InputError
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._scores import Scores

# The genes that are on, as positions in a space's columns: ascending, and never empty.
Subset: TypeAlias = tuple[int, ...]


class Trial(NamedTuple):
    """A candidate's scores. `step` is the position of the step that first asked for them."""

    candidate: Candidate
    budget: Budget
    scores: Scores
    step: int = 0


class Evaluate(Protocol):
    def __call__(self, candidates: Sequence[Candidate], budget: Budget = FULL) -> list[Trial]: ...


@dataclass(frozen=True)
class Space:
    """What may be proposed: some of `columns`, with all of `required`, within the limit."""

    columns: tuple[str, ...]
    required: Subset = ()
    max_features: int | None = None

    def __post_init__(self) -> None:
        if not self.columns:
            raise InputError(
                "No candidate columns are left: each is the outcome, sensitive or excluded. "
                "Exclude fewer, or bring more columns."
            )

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @property
    def optional(self) -> list[int]:
        return sorted(set(range(self.n_features)).difference(self.required))

    @property
    def room(self) -> int:
        """How many optional columns a subset may hold."""
        return min(self.n_features, self.max_features or self.n_features) - len(self.required)

    def count(self, limit: int) -> int:
        """How many subsets there are, or `limit` if there are more."""
        n_optional = self.n_features - len(self.required)
        total = 0
        for added in range(0 if self.required else 1, self.room + 1):
            total += math.comb(n_optional, added)
            if total >= limit:
                return limit
        return total

    def candidate(self, subset: Subset) -> Candidate:
        return Candidate(tuple(self.columns[position] for position in subset))

    def subset(self, candidate: Candidate) -> Subset:
        kept = set(candidate.columns)
        return tuple(position for position, name in enumerate(self.columns) if name in kept)

    def scores(self, evaluate: Evaluate, subsets: Iterable[Subset]) -> list[Scores]:
        """For a strategy that varies the columns alone, at the full price."""
        return [trial.scores for trial in evaluate([*map(self.candidate, subsets)])]


@dataclass(frozen=True)
class Step:
    """The answer if the search were to end here, and the Pareto front if it keeps one."""

    best: Candidate
    scores: Scores
    front: tuple[tuple[Candidate, Scores], ...] = ()


class Strategy(Protocol):
    def most_steps(self, space: Space) -> int:
        """An upper limit on the steps that `search` yields."""

    def most_evaluations(self, space: Space) -> int:
        """An upper limit on the different pairs of candidate and budget that `search` asks for."""

    def search(self, space: Space, evaluate: Evaluate, rng: np.random.Generator) -> Iterator[Step]:
        """Yield at least one step. The same seed and scores give the same steps."""


def make_strategy(settings: Settings) -> Strategy:
    """Imported on demand, since some libraries behind them are slow to load."""
    module, maker = STRATEGIES[settings.strategy].maker.split(":")
    return getattr(import_module(f"fairsift._strategies.{module}"), maker)(settings)
