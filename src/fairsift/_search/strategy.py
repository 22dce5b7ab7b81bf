"""What a strategy is given, and what it gives back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from fairsift._config.settings import Settings
from fairsift._measures import Details, Scores
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.learner import failure_text
from fairsift._models.levers.base import Proposal
from fairsift._models.space import Space

if TYPE_CHECKING:
    from fairsift._search.objective import Objective

# The frontier has up to five models beside the answer, and three where that many narrow a gap.
FEWEST_ALTERNATIVES, MOST_ALTERNATIVES = 3, 5


class Trial(NamedTuple):
    """A candidate's scores at one budget, or else the learner's error as its `failure`.

    `step` is the number of the iteration that first asked for them.
    """

    candidate: Candidate
    budget: Budget
    scores: Scores
    step: int = 0
    details: Details | None = None
    failure: str | None = None

    @property
    def failure_text(self) -> str | None:
        return self.failure and failure_text(self.candidate, self.failure)


@dataclass(frozen=True)
class Query:
    """A request for one lever's proposals. `key` is a digest of the rest, by which it is logged."""

    key: str
    lever: str = field(compare=False)
    objective: "Objective" = field(compare=False)
    space: Space = field(compare=False)
    budget: Budget = field(compare=False)


class Foreseen(NamedTuple):
    """The proposals that foresight made for changing the `candidate`, in answer to a query."""

    candidate: Candidate
    key: str
    proposals: Sequence[Proposal]
    failure: str | None = None


class Evaluate(Protocol):
    """How a strategy gets scores. It never learns whether they were logged or are new."""

    def __call__(self, candidates: Sequence[Candidate], budget: Budget = FULL) -> list[Trial]: ...

    def foresee(self, anchors: Sequence[Candidate], query: Query) -> list[Sequence[Proposal]]: ...


@dataclass(frozen=True)
class Iteration:
    """The answer if the search were to end here, and the `frontier` if the strategy keeps one.

    `rate` is the approval rate at which it compared candidates, if that is its own choice. The
    `runners_up` may take the place of an answer that cannot be delivered, the best first.
    """

    best: Candidate
    scores: Scores
    frontier: tuple[Candidate, ...] | None = None
    rate: float | None = None
    pareto_front: tuple[tuple[Candidate, Scores], ...] = ()
    runners_up: tuple[Candidate, ...] = ()


class Strategy(Protocol):
    """A way to search. The two limits are asked for first, to show progress, and then `search`."""

    def most_iterations(self, space: Space) -> int:
        """Return an upper limit on the iterations that `search` yields."""

    def most_evaluations(self, space: Space) -> int:
        """Return an upper limit on the pairs of candidate and budget that `search` asks for."""

    def search(
        self, space: Space, evaluate: Evaluate, rng: np.random.Generator
    ) -> Iterator[Iteration]:
        """Yield at least one iteration. The same seed and scores give the same iterations."""


def make_strategy(settings: Settings) -> Strategy:
    """Import the chosen strategy only now, since the libraries behind some are slow to load."""
    module, maker = settings.search.entry.maker.split(":")
    return getattr(import_module(f"fairsift._search.{module}"), maker)(settings)
