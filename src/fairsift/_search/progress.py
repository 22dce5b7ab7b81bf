"""How far a search has come, and how long it still needs."""

from dataclasses import dataclass
from time import monotonic

from fairsift._metrics.scores import Scores
from fairsift._search.evaluator import Evaluator

# Shorter samples are mostly the start-up of the workers.
_SHORTEST_SAMPLE_SECONDS = 1.0


@dataclass(frozen=True)
class Progress:
    """A step is a generation of a genetic search. What is not known yet is None or empty."""

    step: int
    most_steps: int
    evaluations: int
    selected: tuple[str, ...]
    scores: Scores | None
    seconds: float
    seconds_left: float | None


class Forecast:
    """Timed from the first new score, which leaves out compiling, preparing and replaying."""

    def __init__(
        self, evaluator: Evaluator, most_steps: int, most_evaluations: int, n_workers: int
    ) -> None:
        self._evaluator = evaluator
        self._most_steps = most_steps
        self._most_evaluations = most_evaluations
        self._n_workers = n_workers
        self._first: tuple[float, int] | None = None
        self._asked_before_step = 0
        self._last_step_size = 0

    def finish_step(self) -> None:
        self._last_step_size = self._evaluator.n_asked - self._asked_before_step
        self._asked_before_step = self._evaluator.n_asked

    def seconds_left(self) -> float | None:
        n_scored = self._evaluator.n_scored
        if self._first is None:
            self._first = (monotonic(), n_scored) if n_scored >= self._n_workers else None
            return None
        seconds, sample = monotonic() - self._first[0], n_scored - self._first[1]
        if seconds < _SHORTEST_SAMPLE_SECONDS or sample < self._n_workers:
            return None
        return self._evaluations_left() * seconds / sample

    def _evaluations_left(self) -> int:
        """Later steps are taken to ask for as many new subsets as the latest."""
        evaluator = self._evaluator
        step_size = evaluator.n_asked - self._asked_before_step or self._last_step_size
        by_steps = self._asked_before_step + (self._most_steps - evaluator.step) * step_size
        return max(0, min(by_steps, self._most_evaluations) - evaluator.n_done)
