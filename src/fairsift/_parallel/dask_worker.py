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
    """Serialise with cloudpickle, and raise an `InputError` if that is not possible."""
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return bytes(cloudpickle.dumps(work))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The estimator cannot be sent to the Dask workers: {error}. "
            "Use one that can be pickled."
        ) from None


def plugins(name: str, work: bytes, client_id: str) -> tuple[Any, Any]:
    """Return a scheduler plugin and a worker plugin that keep the pickled work on every worker.

    Dask gives a worker plugin to every worker, including those that join later. If the work were an
    argument of the tasks, Dask would send them all to the few workers that already held it, and
    idle workers would lose what they had prepared. The scheduler plugin removes both plugins when
    the client `client_id` disconnects.

    The classes are local, so they are pickled by value and load without fairsift.
    """
    from distributed import SchedulerPlugin, WorkerPlugin

    class Holder(WorkerPlugin):
        """Holds the work on one worker, and restores the BLAS thread limits when it is removed."""

        loaded: Any = None
        limits: Any = None

        def __init__(self, work: bytes) -> None:
            self.pickled = work

        def teardown(self, worker: Any) -> None:
            if self.limits:
                self.limits.restore_original_limits()

    class FreeIfOwnerDies(SchedulerPlugin):
        """Removes both plugins when the client that registered them disconnects."""

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == client_id:
                self.freeing = asyncio.create_task(self.free(scheduler))

        async def free(self, scheduler: Any) -> None:
            scheduler.remove_plugin(name)
            if name in scheduler.worker_plugins:
                await scheduler.unregister_worker_plugin(None, name)

    return FreeIfOwnerDies(), Holder(work)


def run_chunk(name: str, wanted: dict[str, str], items: bytes) -> bytes:
    """Apply the work to a chunk of items on a worker, and return the pickled list of values.

    On failure it returns a pickled `FairsiftError`, since other exceptions may not survive
    pickling. `wanted` is the client's `software()`.
    """
    from distributed import get_worker

    worker, _task.name = get_worker(), name
    try:
        if fault := mismatch(software(), wanted):
            raise FairsiftError(
                f"The Dask worker {worker.address} has {fault}. "
                "Stop it or install the same packages there, and repeat the run."
            )
        work, libraries = _loaded(worker.plugins[name])
        # OpenMP's thread limit is per thread, so it is set here for each task.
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
    """Raise `InterruptedError` if the pool that sent the current task has been closed.

    Dask cannot stop a running thread, so long work must call this from time to time.
    """
    from distributed import get_worker

    if _task.name not in get_worker().plugins:
        raise InterruptedError("The run was stopped.")


def _loaded(holder: Any) -> Any:
    """Unpickle the work once per worker, and limit BLAS to one thread.

    Returns the work and a `ThreadpoolController`.
    """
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
