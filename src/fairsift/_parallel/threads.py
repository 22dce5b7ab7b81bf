"""Work on this machine. Nothing here waits for a running kernel once it is told to stop."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

# Every wait is this short, since a long one is deaf to Ctrl-C on Windows.
POLL_SECONDS = 0.05

_THREAD_NAME = "fairsift-worker"
_T = TypeVar("_T")


class Pool(Protocol):
    """Applies one function to items. Used from one thread, and no call but `collect` takes long."""

    n_workers: int

    def submit(self, items: Sequence[Hashable]) -> None: ...

    def collect(self, timeout: float) -> list[Any]:
        """Wait until all that was submitted is done, or time is up, and give the new values.

        An error is raised here, after the values that came before it have been given.
        """


class ThreadPool:
    def __init__(self, work: Callable[[Any], Any], threads: ThreadPoolExecutor, count: int) -> None:
        self.n_workers = count
        self._work, self._threads = work, threads
        self._pending: list[Future[Any]] = []

    def submit(self, items: Sequence[Hashable]) -> None:
        self._pending += [self._threads.submit(self._work, item) for item in items]

    def collect(self, timeout: float) -> list[Any]:
        done = wait(self._pending, timeout, FIRST_EXCEPTION).done
        given = [each for each in self._pending if each in done and not each.exception()]
        given = given or [each for each in self._pending if each in done]
        self._pending = [each for each in self._pending if each not in given]
        return [each.result() for each in given]


@contextmanager
def worker_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """They fill the cores already, so libraries get no threads of their own meanwhile."""
    libraries = ThreadpoolController()
    # OpenMP keeps its limit for each thread apart.
    limit_openmp = partial(libraries.select(user_api="openmp").limit, limits=1)
    threads = ThreadPoolExecutor(count, _THREAD_NAME, limit_openmp)
    with libraries.limit(limits=1):
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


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
    return any(thread.name.startswith(_THREAD_NAME) for thread in threading.enumerate())
