"""Scores for a strategy: from memory, from the log, and only then from the workers."""

from collections.abc import Callable, Mapping, Sequence

from fairsift._arrays import Subset
from fairsift._metrics.scores import Scores
from fairsift._parallel.threads import POLL_SECONDS, Executor, Task
from fairsift._search.result import Trial


class Evaluator:
    """`record` is given new scores, and `while_waiting` may raise to end the search."""

    def __init__(
        self,
        executor: Executor,
        logged: Mapping[Task, Scores],
        record: Callable[[Sequence[tuple[Task, Scores]]], None],
        while_waiting: Callable[[], None],
    ) -> None:
        self._executor = executor
        self._known = dict(logged)
        self._record = record
        self._while_waiting = while_waiting
        self._first_asked_in: dict[Task, int] = {}
        self.step = 0
        self.n_reused = 0
        self.n_scored = 0

    @property
    def n_asked(self) -> int:
        return len(self._first_asked_in)

    @property
    def n_done(self) -> int:
        return self.n_reused + self.n_scored

    @property
    def is_waiting(self) -> bool:
        return self.n_done < self.n_asked

    def __call__(self, subsets: Sequence[Subset], repeat: int = 0) -> list[Scores]:
        self.request(subsets, repeat)
        while self.is_waiting:
            self.gather()
            self._while_waiting()
        return [self._known[subset, repeat] for subset in subsets]

    def request(self, subsets: Sequence[Subset], repeat: int = 0) -> None:
        """Start on whatever is new, without waiting for it."""
        new = []
        for subset in subsets:
            task = subset, repeat
            if task not in self._first_asked_in:
                self._first_asked_in[task] = self.step
                if task in self._known:
                    self.n_reused += 1
                else:
                    new.append(task)
        self._executor.submit(new)

    def gather(self, timeout: float = POLL_SECONDS) -> None:
        if results := self._executor.collect(timeout):
            self._known.update(results)
            self.n_scored += len(results)
            self._record(results)

    def trials(self) -> tuple[Trial, ...]:
        """In the order of asking, which does not depend on the workers or on the log."""
        return tuple(
            Trial(*task, step, self._known[task])
            for task, step in self._first_asked_in.items()
            if task in self._known
        )
