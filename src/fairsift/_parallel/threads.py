"""Running work on this machine's threads. Stopping never waits for a running kernel to finish."""

import ctypes
import sys
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from time import monotonic
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

# Waits are made in steps of this length, since Ctrl-C cannot interrupt a wait on Windows.
POLL_SECONDS = 0.05

_THREAD_NAME = "fairsift-worker"
_T = TypeVar("_T")


class Pool(Protocol):
    """Applies one function to many items in parallel.

    It is used from one thread, and only `collect` blocks.
    """

    n_workers: int

    def submit(self, items: Sequence[Hashable]) -> None: ...

    def collect(self, timeout: float) -> list[Any]:
        """Wait until all submitted items are done or the time is up, and return the new values.

        If an item raised an error, that is raised here, once the finished values have been
        returned.
        """


class ThreadPool:
    """A `Pool` on this machine's threads."""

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
    """Open an executor of `count` threads, and limit BLAS and OpenMP to one thread meanwhile.

    The workers already fill the cores, so the libraries' own threads would oversubscribe them.
    """
    release_free_memory()
    libraries = ThreadpoolController()
    # OpenMP's thread limit is per thread, so each worker sets it when it starts.
    limit_openmp = partial(libraries.select(user_api="openmp").limit, limits=1)
    threads = ThreadPoolExecutor(count, _THREAD_NAME, limit_openmp)
    with libraries.limit(limits=1):
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def in_background(work: Callable[[], _T]) -> Future[_T]:
    """Run the work on a daemon thread, so that the main thread can still receive Ctrl-C."""
    future: Future[_T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=_THREAD_NAME, daemon=True).start()
    return future


def interruptibly(work: Callable[[], _T], timeout: float = float("inf")) -> _T:
    """Run the work in the background, and wait for its result.

    Ctrl-C or a `TimeoutError` ends the wait, but leaves the work running.
    """
    release_free_memory()
    future = in_background(work)
    deadline = monotonic() + timeout
    while not future.done() and monotonic() < deadline:
        wait([future], POLL_SECONDS)
    return future.result(timeout=0)


def work_is_still_running() -> bool:
    """Return whether any thread that this module started is still alive."""
    return any(thread.name.startswith(_THREAD_NAME) for thread in threading.enumerate())


def release_free_memory() -> None:
    """Give freed memory back to the system, which glibc would keep for the thread that used it.

    Each stage of a run has its own threads, so without this their peaks would add up.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
