"""A pool on a Dask cluster. Dask schedules the work, retries it and replaces lost workers."""

import operator
import pickle
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from fairsift._parallel.cluster import Cluster


class DaskPool:
    def __init__(self, cluster: Cluster, work: Any) -> None:
        self.n_workers = cluster.n_threads
        self._client, self._work = cluster.client, work
        self._pending: list[Any] = []

    def submit(self, items: Sequence[Hashable]) -> None:
        self._pending += [self._client.submit(operator.call, self._work, item) for item in items]

    def collect(self, timeout: float) -> list[Any]:
        from distributed import wait

        with suppress(TimeoutError):
            wait(self._pending, timeout)
        done = [each for each in self._pending if each.done()]
        self._pending = [each for each in self._pending if each not in done]
        return self._client.gather(done)


@contextmanager
def dask_pool(cluster: Cluster, work: Callable[[Any], Any]) -> Iterator[DaskPool]:
    yield DaskPool(cluster, cluster.client.submit(pickle.loads, pickle.dumps(work)))
