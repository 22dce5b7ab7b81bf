"""What a strategy is given, and what it gives back."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fairsift._arrays import Subset
from fairsift._errors import InputError
from fairsift._metrics.scores import Scores


@dataclass(frozen=True)
class Space:
    """The subsets that may be proposed: not empty, with all of `required`, within the limit."""

    n_features: int
    required: tuple[int, ...] = ()
    max_features: int | None = None

    def __post_init__(self) -> None:
        if self.n_features < 1:
            raise InputError("There are no columns to choose from. Exclude fewer of them.")
        needed = max(1, len(self.required))
        if self.max_features is not None and self.max_features < needed:
            raise InputError(
                f"max_features is {self.max_features}, but it must be at least {needed}: "
                "a subset is never empty, and holds every required column."
            )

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


@dataclass(frozen=True)
class Step:
    """The answer if the search were to end here, and the Pareto front if it keeps one."""

    best: Subset
    scores: Scores
    front: tuple[tuple[Subset, Scores], ...] = ()


class Evaluate(Protocol):
    def __call__(self, subsets: Sequence[Subset], repeat: int = 0) -> list[Scores]:
        """Score a batch. Each other value of `repeat` means fresh folds and a fresh seed."""


class Strategy(Protocol):
    def most_steps(self, space: Space) -> int:
        """An upper limit on the steps that `search` yields."""

    def most_evaluations(self, space: Space) -> int:
        """An upper limit on the different (subset, repeat) pairs that `search` asks for."""

    def search(self, space: Space, evaluate: Evaluate, rng: np.random.Generator) -> Iterator[Step]:
        """Yield at least one step. The same seed and scores give the same steps."""
