"""Items of work, dealt in batches to the workers of a Dask cluster as they come and go.

Each batch is tied to one worker. Left to itself, Dask would favour the workers that hold the
data already, and drop the copies of the others whenever they stood idle.
"""

import asyncio
import logging
import math
import operator
import pickle
import threading
from collections import Counter, deque
from collections.abc import Coroutine, Hashable, Sequence
from time import monotonic
from typing import Any
from uuid import uuid4

from fairsift._errors import FairsiftError, InputError
from fairsift._parallel.cluster import Cluster, mismatch
from fairsift._parallel.dask_remote import Reply, Resident, Work, software

# Long enough to dwarf a batch's overhead, and short enough that little is lost with a worker.
BATCH_SECONDS = 1.0
ROLL_CALL_SECONDS = 0.5
# An item that has been on this many workers as they died is probably what killed them.
MOST_DEATHS = 4
LONGEST_WAIT_FOR_WORKERS = 600.0

_log = logging.getLogger("fairsift")


def batch_size(n_waiting: int, n_under_way: float, n_lanes: int, pace: float | None) -> int:
    """As many items as let all lanes end together. `pace` is an item's seconds, if known."""
    if pace is None:
        return 1
    share = math.ceil((n_waiting + n_under_way) / n_lanes)
    return max(1, min(n_waiting, share, int(BATCH_SECONDS / pace)))


class WorkerPool:
    """Used from one thread. All private methods run on the client's event loop.

    Each thread of a worker is a lane, which does one batch at a time. With `whole_workers`, a
    worker does one item at a time. `greeting` is what `begin` gave, once a worker is ready.
    """

    def __init__(self, cluster: Cluster, work: Work, *, whole_workers: bool = False) -> None:
        self.greeting: Any = None
        self._cluster = cluster
        self._client = cluster.client
        self._pickled_work = _pickled(work)
        self._whole_workers = whole_workers

        self._changed = threading.Condition()
        self._results: list[tuple[Any, Any]] = []
        self._outstanding = 0
        self._is_ready = False
        self._error: Exception | None = None

        self._waiting: deque[Hashable] = deque()
        self._has_waiting = asyncio.Event()
        self._orphans: list[Hashable] = []
        self._deaths: Counter[Hashable] = Counter()
        self._under_way: dict[object, tuple[int, float]] = {}
        self._spent: list[Any] = []
        self._unfit: set[str] = set()
        self._n_lanes = 0
        self._pace: float | None = None

        self._loop = cluster.client.loop.asyncio_loop  # type: ignore[union-attr]
        self._running = asyncio.run_coroutine_threadsafe(self._supervise(), self._loop)

    def submit(self, items: Sequence[Hashable]) -> None:
        if items:
            self._cluster.check_connection()
            with self._changed:
                self._outstanding += len(items)
            self._loop.call_soon_threadsafe(self._enqueue, tuple(items))

    def collect(self, timeout: float) -> list[tuple[Any, Any]]:
        """Wait until all is done or time is up, and give the new items with their values."""
        with self._changed:
            self._changed.wait_for(
                lambda: (self._is_ready and not self._outstanding) or self._error, timeout
            )
            results, self._results = self._results, []
        if not results and (self._outstanding or not self._is_ready):
            self._cluster.check_connection()
            if self._error is not None:
                raise self._error
        return results

    def close(self) -> None:
        if not self._loop.is_closed():
            self._running.cancel()

    def _enqueue(self, items: Sequence[Hashable]) -> None:
        self._waiting.extend(items)
        self._has_waiting.set()

    def _fail(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify()

    async def _supervise(self) -> None:
        serving: dict[str, asyncio.Task[None]] = {}
        deserted_at = None
        try:
            while self._error is None:
                threads = await self._client.nthreads()
                for address, task in list(serving.items()):
                    if address not in threads or task.done():
                        serving.pop(address).cancel()
                for address in threads.keys() - serving.keys() - self._unfit:
                    serving[address] = asyncio.create_task(self._serve(address, threads[address]))
                # Not at once: when many workers die together, their items would be handed along.
                orphans, self._orphans = self._orphans, []
                self._enqueue(orphans)
                deserted_at = None if serving else self._deserted(deserted_at)
                self._release_spent()
                await asyncio.sleep(ROLL_CALL_SECONDS)
        except Exception as error:
            self._fail(
                FairsiftError(f"The Dask cluster at {self._cluster.address} failed: {error}")
            )
        finally:
            await _cancel(list(serving.values()))
            self._release_spent()

    def _deserted(self, since: float | None) -> float:
        minutes = f"{LONGEST_WAIT_FOR_WORKERS / 60:g} minutes"
        if since is None:
            _log.warning("No Dask worker is left. Waiting up to %s for one to join.", minutes)
            return monotonic()
        if monotonic() - since > LONGEST_WAIT_FOR_WORKERS:
            message = f"No Dask worker has joined in {minutes}. Start some, and repeat the run."
            self._fail(FairsiftError(message))
        return since

    def _release_spent(self) -> None:
        """Dask spaces a client's messages 10 ms apart, so one after each batch would cost time."""
        while self._spent:
            self._spent.pop().release()

    async def _serve(self, address: str, n_threads: int) -> None:
        """Ends when the worker is lost. If it is still on the roll, it is then served afresh."""
        resident, lanes = None, []
        try:
            answers = await self._client.run(software, workers=[address], on_error="return")
            if isinstance(answers[address], OSError):
                return
            if fault := mismatch(answers[address]):
                self._unfit.add(address)
                _log.warning("The Dask worker %s is left out: it has %s.", address, fault)
                return
            key = f"fairsift-data-{uuid4().hex}"
            data = {key: Resident(self._pickled_work)}
            resident = (await self._client.scatter(data, workers=[address]))[key]

            def call(request: bytes | None) -> Coroutine[Any, Any, Reply]:
                return self._call(address, resident, request, n_threads)

            if await self._begin(call):
                count = 1 if self._whole_workers else n_threads
                lanes = [asyncio.create_task(self._lane(call, resident)) for _ in range(count)]
                self._n_lanes += count
                await asyncio.gather(*lanes)
        except Exception:
            # Dask tells of a lost worker in many ways. `_count_death` keeps this from looping.
            _log.debug("The Dask worker %s was lost.", address, exc_info=True)
        finally:
            self._n_lanes -= len(lanes)
            if resident is not None:
                self._spent.append(resident)
            await _cancel(lanes)

    async def _begin(self, call: Any) -> bool:
        try:
            reply = await call(None)
        except BaseException:
            if not self._n_lanes:
                self._count_death(["preparing"])
            raise
        if reply.error is not None:
            self._fail(reply.error)
            return False
        with self._changed:
            self.greeting, self._is_ready = reply.values[0], True
            self._changed.notify()
        del self._deaths["preparing"]
        return True

    async def _lane(self, call: Any, resident: Any) -> None:
        lane = object()
        while self._error is None:
            while not self._waiting:
                self._has_waiting.clear()
                await self._has_waiting.wait()
            if resident.status != "finished":
                raise ConnectionError("The worker no longer holds the data.")
            batch = [self._waiting.popleft() for _ in range(self._next_size())]
            self._under_way[lane] = len(batch), monotonic()
            try:
                reply = await call(pickle.dumps(batch))
            except BaseException:
                self._orphans += batch
                self._count_death(batch)
                raise
            finally:
                del self._under_way[lane]
            self._deliver(batch, reply)

    def _next_size(self) -> int:
        if self._whole_workers:
            return 1
        now, pace = monotonic(), self._pace
        left = (n - (now - began) / (pace or math.inf) for n, began in self._under_way.values())
        return batch_size(len(self._waiting), sum(max(0, n) for n in left), self._n_lanes, pace)

    async def _call(
        self, address: str, resident: Any, request: bytes | None, n_threads: int
    ) -> Reply:
        key = f"fairsift-batch-{uuid4().hex}"
        future = self._client.submit(
            operator.call, resident, request, n_threads, key=key, workers=[address]
        )
        try:
            return pickle.loads(await future)
        finally:
            self._spent.append(future)

    def _deliver(self, batch: Sequence[Hashable], reply: Reply) -> None:
        if reply.values:
            self._pace = max(reply.seconds / len(reply.values), 1e-6)
        with self._changed:
            self._results += zip(batch, reply.values, strict=False)
            self._outstanding -= len(reply.values)
            if not self._outstanding:
                self._changed.notify()
        if reply.error is not None:
            self._fail(reply.error)
        else:
            self._orphans += batch[len(reply.values) :]

    def _count_death(self, items: Sequence[Hashable]) -> None:
        self._deaths.update(items)
        if max(self._deaths[item] for item in items) >= MOST_DEATHS:
            self._fail(
                FairsiftError(
                    f"{MOST_DEATHS} Dask workers in turn died on the same work, perhaps for lack "
                    "of memory. See their logs, and raise their --memory-limit."
                )
            )


async def _cancel(tasks: Sequence[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _pickled(work: Work) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return cloudpickle.dumps(work)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The estimator cannot be sent to the Dask workers: {error}. "
            "Use one that can be pickled."
        ) from None
