"""Independent measurements, each in a process of one thread, so that CPU times stay apart."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Key = TypeVar("Key", bound=Hashable)


def _on_one_thread(task: Callable[[], Any], ignored: type[Warning]) -> Any:
    warnings.simplefilter("ignore", ignored)
    with threadpool_limits(1):
        return task()


def as_finished(
    tasks: Mapping[Key, Callable[[], Any]], jobs: int, ignored: type[Warning] = Warning
) -> Iterator[tuple[Key, Any]]:
    """The tasks start in the order given."""
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        keys = {pool.submit(_on_one_thread, task, ignored): key for key, task in tasks.items()}
        try:
            for future in as_completed(keys):
                yield keys[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)
