"""Scores for a strategy: from memory, from the log, and only then from the workers."""

from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.levers.base import Proposal
from fairsift._parallel.threads import POLL_SECONDS, Pool
from fairsift._search.strategy import Foreseen, Query, Trial

# A forecast needs scores from this long, since a shorter time is mostly the workers' start-up.
_SHORTEST_SAMPLE_SECONDS = 1.0


class Evaluator:
    """Hands a strategy's requests to a pool of workers, unless their results are known.

    `record` is given each new result, and `while_waiting` may raise to end the search. `iteration`
    is the number of the iteration that is under way.
    """

    def __init__(
        self,
        pool: Pool,
        logged: Iterable[Trial | Foreseen],
        record: Callable[[Sequence[Trial | Foreseen]], None],
        while_waiting: Callable[[], None],
    ) -> None:
        self._pool, self._record, self._while_waiting = pool, record, while_waiting
        # Both kinds of result begin with the candidate, and the budget or the query's key.
        self._known: dict[Any, Any] = {each[:2]: each for each in logged}
        self._first_asked_in: dict[tuple[Candidate, Budget | str], int] = {}
        self.iteration = self.n_reused = self.n_scored = 0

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
        self._wait()
        return [self._known[candidate, budget] for candidate in candidates]

    def foresee(self, anchors: Sequence[Candidate], query: Query) -> list[Sequence[Proposal]]:
        self.request(anchors, query)
        self._wait()
        return [self._known[anchor, query.key].proposals for anchor in anchors]

    def request(self, candidates: Sequence[Candidate], task: Budget | Query = FULL) -> None:
        """Start on whatever is new, without waiting for it."""
        key = task.key if isinstance(task, Query) else task
        unasked = [
            each for each in dict.fromkeys(candidates) if (each, key) not in self._first_asked_in
        ]
        self._first_asked_in |= {(each, key): self.iteration for each in unasked}
        new = [(each, task) for each in unasked if (each, key) not in self._known]
        self.n_reused += len(unasked) - len(new)
        self._pool.submit(new)

    def gather(self, timeout: float = POLL_SECONDS) -> None:
        if results := self._pool.collect(timeout):
            self._known |= {each[:2]: each for each in results}
            self.n_scored += len(results)
            self._record(results)

    def trials(self) -> tuple[Trial, ...]:
        """Return the trials in the order of asking, which no worker and no log can change."""
        return tuple(
            self._known[key]._replace(step=iteration)
            for key, iteration in self._first_asked_in.items()
            if isinstance(self._known.get(key), Trial)
        )

    def _wait(self) -> None:
        while self.is_waiting:
            self.gather()
            self._while_waiting()


class Forecast:
    """Estimates the time left, from the pace since the first new score.

    That leaves out the time spent on compiling, preparing and replaying.
    """

    def __init__(
        self, evaluator: Evaluator, most_iterations: int, most_evaluations: int, n_workers: int
    ) -> None:
        self._evaluator, self._n_workers = evaluator, n_workers
        self._most_iterations, self._most_evaluations = most_iterations, most_evaluations
        self._first: tuple[float, int] | None = None
        self._asked_before = self._last_size = 0

    def finish_iteration(self) -> None:
        self._last_size = self._evaluator.n_asked - self._asked_before
        self._asked_before = self._evaluator.n_asked

    def seconds_left(self) -> float | None:
        evaluator = self._evaluator
        if self._first is None:
            if evaluator.n_scored >= self._n_workers:
                self._first = monotonic(), evaluator.n_scored
            return None
        seconds, sample = monotonic() - self._first[0], evaluator.n_scored - self._first[1]
        if seconds < _SHORTEST_SAMPLE_SECONDS or sample < self._n_workers:
            return None
        # Later iterations are taken to ask for as many new candidates as the latest.
        size = evaluator.n_asked - self._asked_before or self._last_size
        expected = self._asked_before + (self._most_iterations - evaluator.iteration) * size
        return max(0, min(expected, self._most_evaluations) - evaluator.n_done) * seconds / sample
