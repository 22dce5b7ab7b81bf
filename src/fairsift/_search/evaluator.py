"""Scores for a strategy: from memory, from the log, and only then from the workers."""

from collections.abc import Callable, Iterable, Sequence
from time import monotonic

from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._parallel.threads import POLL_SECONDS, Pool
from fairsift._search.strategy import Trial

# Shorter samples are mostly the start-up of the workers.
_SHORTEST_SAMPLE_SECONDS = 1.0


class Evaluator:
    """`record` is given new trials, and `while_waiting` may raise to end the search."""

    def __init__(
        self,
        pool: Pool,
        logged: Iterable[Trial],
        record: Callable[[Sequence[Trial]], None],
        while_waiting: Callable[[], None],
    ) -> None:
        self._pool, self._record, self._while_waiting = pool, record, while_waiting
        self._known = {(trial.candidate, trial.budget): trial for trial in logged}
        self._first_asked_in: dict[tuple[Candidate, Budget], int] = {}
        self.step = self.n_reused = self.n_scored = 0

    @property
    def n_asked(self) -> int:
        return len(self._first_asked_in)

    @property
    def n_done(self) -> int:
        return self.n_reused + self.n_scored

    @property
    def is_waiting(self) -> bool:
        return self.n_done < self.n_asked

    def __call__(self, candidates: Sequence[Candidate], budget: Budget = FULL) -> list[Trial]:
        self.request(candidates, budget)
        while self.is_waiting:
            self.gather()
            self._while_waiting()
        return [self._known[candidate, budget] for candidate in candidates]

    def request(self, candidates: Sequence[Candidate], budget: Budget = FULL) -> None:
        """Start on whatever is new, without waiting for it."""
        tasks = dict.fromkeys((candidate, budget) for candidate in candidates)
        unasked = [task for task in tasks if task not in self._first_asked_in]
        self._first_asked_in |= dict.fromkeys(unasked, self.step)
        new = [task for task in unasked if task not in self._known]
        self.n_reused += len(unasked) - len(new)
        self._pool.submit(new)

    def gather(self, timeout: float = POLL_SECONDS) -> None:
        if trials := self._pool.collect(timeout):
            self._known |= {(trial.candidate, trial.budget): trial for trial in trials}
            self.n_scored += len(trials)
            self._record(trials)

    def trials(self) -> tuple[Trial, ...]:
        """In the order of asking, which does not depend on the workers or on the log.

        Answers to questions are no trials.
        """
        return tuple(
            self._known[task]._replace(step=step)
            for task, step in self._first_asked_in.items()
            if task in self._known and self._known[task].budget.question is None
        )


class Forecast:
    """Timed from the first new score, which leaves out compiling, preparing and replaying."""

    def __init__(
        self, evaluator: Evaluator, most_steps: int, most_evaluations: int, n_workers: int
    ) -> None:
        self._evaluator, self._n_workers = evaluator, n_workers
        self._most_steps, self._most_evaluations = most_steps, most_evaluations
        self._first: tuple[float, int] | None = None
        self._asked_before_step = self._last_step_size = 0

    def finish_step(self) -> None:
        self._last_step_size = self._evaluator.n_asked - self._asked_before_step
        self._asked_before_step = self._evaluator.n_asked

    def seconds_left(self) -> float | None:
        evaluator = self._evaluator
        if self._first is None:
            if evaluator.n_scored >= self._n_workers:
                self._first = monotonic(), evaluator.n_scored
            return None
        seconds, sample = monotonic() - self._first[0], evaluator.n_scored - self._first[1]
        if seconds < _SHORTEST_SAMPLE_SECONDS or sample < self._n_workers:
            return None
        # Later steps are taken to ask for as many new candidates as the latest.
        step_size = evaluator.n_asked - self._asked_before_step or self._last_step_size
        by_steps = self._asked_before_step + (self._most_steps - evaluator.step) * step_size
        return max(0, min(by_steps, self._most_evaluations) - evaluator.n_done) * seconds / sample
