"""A `Pool` on a Dask cluster. Dask schedules the work, retries it and replaces lost workers.

The function, its items and its results are sent as pickled bytes, so the scheduler that passes them
on does not need fairsift installed.
"""

import asyncio
import logging
import pickle
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any
from uuid import uuid4

from fairsift._errors import FairsiftError
from fairsift._parallel.cluster import Cluster, lost, software
from fairsift._parallel.dask_worker import pickled, plugins, run_chunk

# Seconds without any worker before a run gives up. Ten minutes is a judgement.
LONGEST_WAIT_FOR_WORKERS = 600.0

_log = logging.getLogger("fairsift")


class DaskPool:
    """Applies one function to items on a cluster's workers.

    Its coroutines run on the client's event loop, so submitting never waits for the network.
    """

    def __init__(self, cluster: Cluster, work: Callable[[Any], Any]) -> None:
        self.n_workers = cluster.n_threads
        self.addresses: list[str] = []
        self._cluster, self._client = cluster, cluster.client
        self._name = f"fairsift-{uuid4().hex}"
        self._pending: list[Future[list[Any]]] = []
        self._loop = cluster.client.loop.asyncio_loop  # type: ignore[union-attr]
        self._sent = self._start(self._send, pickled(work))
        self._watching = self._start(self._watch)

    def submit(self, items: Sequence[Hashable], **options: Any) -> None:
        """Send items to the cluster in chunks. `options` are passed to Dask's `submit`."""
        # About four chunks per thread, so that the threads finish together, and at most eight items
        # each, so that little is lost when a worker dies. Both numbers are judgements.
        size = max(1, min(8, len(items) // (4 * self.n_workers)))
        for at in range(0, len(items), size):
            call = partial(run_chunk, self._name, software(), pickled(items[at : at + size]))
            self._pending.append(self._start(self._run, pickled(call), options))

    def collect(self, timeout: float) -> list[Any]:
        """Return the values that have arrived, as `Pool.collect` describes."""
        done = wait(self._pending, timeout, FIRST_EXCEPTION).done
        given = [each for each in self._pending if each in done and not each.exception()]
        if self._pending and not given:
            self._cluster.check_connection()
            for failed in [*done, *filter(Future.done, [self._watching])]:
                failed.result()
        self._pending = [each for each in self._pending if each not in given]
        return [value for each in given for value in each.result()]

    def close(self) -> None:
        """Cancel the pending work, and remove the function from the workers."""
        # A lost cluster has nothing to free, and an unresponsive one must not delay the result.
        with suppress(Exception):
            for each in (self._watching, *self._pending):
                each.cancel()
            self._start(self._free).result(0.5)

    def _start(self, coroutine: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Schedule a coroutine on the client's event loop, and return its future."""
        self._cluster.check_connection()
        return asyncio.run_coroutine_threadsafe(coroutine(*arguments), self._loop)

    async def _send(self, work: bytes) -> None:
        """Send the pickled function to every worker, as a plugin."""
        for plugin in plugins(self._name, work, self._client.id):
            # A worker that has just died cannot answer, and the others can do the work.
            with suppress(OSError):
                await self._client.register_plugin(plugin, self._name)

    async def _free(self) -> None:
        await asyncio.wrap_future(self._sent)
        await self._client.unregister_worker_plugin(self._name)
        await self._client.unregister_scheduler_plugin(self._name)

    async def _run(self, call: bytes, options: dict[str, Any]) -> list[Any]:
        """Run one chunk as a Dask task, and turn Dask's failures into our own errors."""
        from distributed import KilledWorker

        await asyncio.shield(asyncio.wrap_future(self._sent))
        key = f"fairsift-{uuid4().hex}"
        # A lambda is pickled by value. A named function would be imported from fairsift, which the
        # scheduler may lack.
        task = self._client.submit(lambda call: pickle.loads(call)(), call, key=key, **options)
        try:
            reply = pickle.loads(await task)
        except KilledWorker as error:
            raise FairsiftError(
                f"{error.allowed_failures + 1} Dask workers in turn died on the same work, perhaps "
                "for lack of memory. See their logs, and raise their --memory-limit."
            ) from None
        except (ImportError, AttributeError) as error:
            raise FairsiftError(
                f"A Dask worker has no fairsift, or another version of it ({error}). "
                "Install the same packages on every machine, and restart the workers."
            ) from None
        except Exception as error:
            raise lost(self._cluster.address) from error
        finally:
            task.release()
        if isinstance(reply, FairsiftError):
            raise reply
        return list(reply)

    async def _watch(self) -> None:
        """Track the workers, warn when none is left, and raise an error if none joins in time.

        Dask itself would wait for a worker silently and for ever.
        """
        minutes, last_seen = f"{LONGEST_WAIT_FOR_WORKERS / 60:g} minutes", monotonic()
        while True:
            try:
                threads = await self._client.nthreads()
            except Exception as error:
                raise lost(self._cluster.address) from error
            if threads:
                self.n_workers, last_seen = sum(threads.values()), monotonic()
            elif monotonic() - last_seen > LONGEST_WAIT_FOR_WORKERS:
                raise FairsiftError(
                    f"No Dask worker has joined in {minutes}. Start some, and repeat the run."
                )
            elif self.addresses:
                _log.warning("No Dask worker is left. Waiting up to %s for one to join.", minutes)
            self.addresses = list(threads)
            await asyncio.sleep(1)


@contextmanager
def dask_pool(cluster: Cluster, work: Callable[[Any], Any]) -> Iterator[DaskPool]:
    """Open a `DaskPool` for the length of a `with` block."""
    pool = DaskPool(cluster, work)
    try:
        yield pool
    finally:
        pool.close()
