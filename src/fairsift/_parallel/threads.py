"""Where subsets are scored. Nothing here waits for a running kernel once it is told to stop."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from queue import SimpleQueue
from time import monotonic
from typing import Protocol, TypeAlias, TypeVar

from threadpoolctl import ThreadpoolController

from fairsift._arrays import Subset
from fairsift._errors import InputError, Notice
from fairsift._metrics.scores import Scores
from fairsift._search.scorer import Scorer, ScorerRecipe

# A subset, and the repeat of the folds to score it on.
Task: TypeAlias = tuple[Subset, int]

# Every wait is this short, since a long one is deaf to Ctrl-C on Windows.
POLL_SECONDS = 0.05

_THREAD_NAME = "fairsift-worker"
_T = TypeVar("_T")


class Executor(Protocol):
    """Used by one search, from one thread. No call but `collect` takes long."""

    @property
    def n_workers(self) -> int: ...

    @property
    def notices(self) -> tuple[Notice, ...] | None:
        """The scorer's notices, or None until they are known."""

    def start(self, recipe: ScorerRecipe) -> None:
        """Begin to build a scorer wherever one is needed."""

    def submit(self, tasks: Sequence[Task]) -> None: ...

    def collect(self, timeout: float) -> list[tuple[Task, Scores]]:
        """Wait until all that was submitted is done, or time is up, and give what is new.

        A worker's error is raised here, after the scores that came before it have been given.
        """

    def close(self) -> None:
        """Drop the tasks that have not begun, and return without waiting for the others."""


class ThreadExecutor:
    """Daemon threads. The standard pool would wait for its running tasks when Python exits."""

    def __init__(self, n_workers: int) -> None:
        self.n_workers = n_workers
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._results: deque[tuple[Task, Scores]] = deque()
        self._changed = threading.Condition()
        self._outstanding = 0
        self._error: BaseException | None = None
        self._closed = False
        self._notices: Future[tuple[Notice, ...]] = Future()
        self._limits = ExitStack()

    @property
    def notices(self) -> tuple[Notice, ...] | None:
        return self._notices.result() if self._notices.done() else None

    def start(self, recipe: ScorerRecipe) -> None:
        self._scorer = Scorer(recipe)
        # Workers fill the cores already, and a learner's own threads would only fight over them.
        self._pools = ThreadpoolController()
        self._limits.enter_context(self._pools.limit(limits=1))
        self._notices = in_background(lambda: self._scorer.notices)
        for _ in range(self.n_workers):
            threading.Thread(target=self._work, name=_THREAD_NAME, daemon=True).start()

    def submit(self, tasks: Sequence[Task]) -> None:
        with self._changed:
            self._outstanding += len(tasks)
        for task in tasks:
            self._tasks.put(task)

    def collect(self, timeout: float) -> list[tuple[Task, Scores]]:
        if self._error is None and not self._notices.done():
            wait([self._notices], timeout)
            return []
        # Workers wake this thread once a batch, not once a subset, to keep it off the GIL.
        with self._changed:
            self._changed.wait_for(lambda: not self._outstanding or self._error, timeout)
        results = [self._results.popleft() for _ in range(len(self._results))]
        if self._error is not None and not results:
            raise self._error
        return results

    def close(self) -> None:
        self._closed = True
        self._limits.close()
        for _ in range(self.n_workers):
            self._tasks.put(None)

    def _work(self) -> None:
        try:
            # OpenMP keeps its limit for each thread apart.
            self._pools.limit(limits=1, user_api="openmp")
            while (task := self._tasks.get()) and not self._closed and self._error is None:
                self._results.append((task, self._scorer.score(*task)))
                with self._changed:
                    self._outstanding -= 1
                    if not self._outstanding:
                        self._changed.notify()
        except BaseException as error:
            with self._changed:
                self._error = self._error or error
                self._changed.notify()


def worker_count(jobs: int | None) -> int:
    """All cores for None or -1, all but one for -2, and so on."""
    if jobs is not None and (jobs == 0 or jobs != int(jobs)):
        raise InputError(f"The number of jobs must be 1 or more, or -1 for all cores, not {jobs}.")
    if jobs is not None and jobs > 0:
        return int(jobs)
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, cores + 1 + int(jobs or -1))


def in_background(work: Callable[[], _T]) -> Future[_T]:
    """Run on a daemon thread, so that the main one stays free to hear Ctrl-C."""
    future: Future[_T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=_THREAD_NAME, daemon=True).start()
    return future


def interruptibly(work: Callable[[], _T], timeout: float = float("inf")) -> _T:
    """The result of `work`, unless Ctrl-C or a TimeoutError comes first and leaves it running."""
    future = in_background(work)
    deadline = monotonic() + timeout
    while not future.done() and monotonic() < deadline:
        wait([future], POLL_SECONDS)
    return future.result(timeout=0)


def work_is_still_running() -> bool:
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())
