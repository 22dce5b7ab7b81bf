"""What a strategy is given, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fairsift._arrays import Subset
from fairsift._metrics.scores import Scores


@dataclass(frozen=True)
class Space:
    """The subsets that may be proposed: not empty, with all of `required`, within the limit."""

    n_features: int
    required: tuple[int, ...] = ()
    max_features: int | None = None


@dataclass(frozen=True)
class Step:
    """The answer if the search were to end here."""

    best: Subset
    scores: Scores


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
