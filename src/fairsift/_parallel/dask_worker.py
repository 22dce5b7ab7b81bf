"""What is sent to a Dask cluster, and what runs on its workers."""

import asyncio
import pickle
import threading
import traceback
from typing import Any

from threadpoolctl import ThreadpoolController

from fairsift._errors import FairsiftError, InputError
from fairsift._parallel.cluster import mismatch, software

_loading = threading.Lock()
_task = threading.local()


def pickled(work: object) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return bytes(cloudpickle.dumps(work))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The estimator cannot be sent to the Dask workers: {error}. "
            "Use one that can be pickled."
        ) from None


def plugins(name: str, work: bytes, owner: str) -> tuple[Any, Any]:
    """Dask gives a plugin to every worker, also to one that joins later, and leaves it there.

    As an argument of the tasks, the work would draw them all to the few workers that had it, and
    idle workers would lose what they had prepared. Local classes load without fairsift.
    """
    from distributed import SchedulerPlugin, WorkerPlugin

    class Holder(WorkerPlugin):
        loaded: Any = None
        limits: Any = None

        def __init__(self, work: bytes) -> None:
            self.pickled = work

        def teardown(self, worker: Any) -> None:
            if self.limits:
                self.limits.restore_original_limits()

    class FreeIfOwnerDies(SchedulerPlugin):
        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == owner:
                self.freeing = asyncio.create_task(self.free(scheduler))

        async def free(self, scheduler: Any) -> None:
            scheduler.remove_plugin(name)
            if name in scheduler.worker_plugins:
                await scheduler.unregister_worker_plugin(None, name)

    return FreeIfOwnerDies(), Holder(work)


def run_chunk(name: str, wanted: dict[str, str], items: bytes) -> bytes:
    """The items' values, or an error of ours: others may not survive pickling."""
    from distributed import get_worker

    worker, _task.name = get_worker(), name
    try:
        if fault := mismatch(software(), wanted):
            raise FairsiftError(
                f"The Dask worker {worker.address} has {fault}. "
                "Stop it or install the same packages there, and repeat the run."
            )
        work, libraries = _loaded(worker.plugins[name])
        # OpenMP keeps its limit for each thread apart.
        with libraries.select(user_api="openmp").limit(limits=1):
            values = []
            for item in pickle.loads(items):
                stop_if_abandoned()
                values.append(work(item))
        return pickled(values)
    except Exception as error:
        failure = FairsiftError(f"A Dask worker failed: {type(error).__name__}: {error}")
        if isinstance(error, FairsiftError):
            failure = (InputError if isinstance(error, InputError) else FairsiftError)(str(error))
        failure.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
        return pickle.dumps(failure)


def stop_if_abandoned() -> None:
    """Dask cannot stop a thread, so long work asks whether its pool is still open."""
    from distributed import get_worker

    if _task.name not in get_worker().plugins:
        raise InterruptedError("The run was stopped.")


def _loaded(holder: Any) -> Any:
    with _loading:
        if holder.loaded is None:
            try:
                work = pickle.loads(holder.pickled)
            except Exception as error:
                raise InputError(
                    f"A Dask worker cannot load the estimator: {error}. "
                    "Install its package on every worker."
                ) from error
            libraries = ThreadpoolController()
            holder.limits = libraries.select(user_api="blas").limit(limits=1)
            holder.loaded, holder.pickled = (work, libraries), None
        return holder.loaded
