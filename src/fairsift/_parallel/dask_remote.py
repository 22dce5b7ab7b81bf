"""What runs on a Dask worker. Light to import, since the worker's event loop does that."""

import hashlib
import pickle
import threading
import traceback
from functools import cache
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple, Protocol

from fairsift._errors import FairsiftError, InputError
from fairsift._version import __version__

_PACKAGES_THAT_DECIDE_SCORES = "_forest", "_models", "_metrics", "_data", "_search"


class Work(Protocol):
    """Holds the data. Each worker gets one copy, which all of its threads share."""

    def begin(self, n_threads: int) -> Any:
        """Do the slow preparations, before the worker is given any item."""

    def __call__(self, item: Any, /) -> Any: ...


class Reply(NamedTuple):
    """The values of a batch's items, as far as the first that failed."""

    values: list[Any]
    seconds: float
    error: FairsiftError | None


class Resident:
    """A worker's copy of the work, and all that it has prepared. Dask frees them together.

    Requests and replies are bytes, so the scheduler that passes them on needs no fairsift.
    """

    def __init__(self, pickled_work: bytes) -> None:
        self._pickled_work = pickled_work
        self._work: Work | None = None
        self._beginning = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker that is short of memory moves this to disk, and prepares again afterwards.
        return Resident, (self._pickled_work,)

    def __call__(self, request: bytes | None, n_threads: int) -> bytes:
        """Do a batch of items, or for None give what `begin` gave."""
        values, failure, began = [], None, monotonic()
        try:
            work = self._begun(n_threads)
            if request is None:
                values.append(self._greeting)
            for item in pickle.loads(request) if request else ():
                if is_abandoned():
                    break
                values.append(work(item))
        except Exception as error:
            failure = _portable(error)
        return pickle.dumps(Reply(values, monotonic() - began, failure))

    def _begun(self, n_threads: int) -> Work:
        with self._beginning:
            if self._work is None:
                try:
                    work = pickle.loads(self._pickled_work)
                except (ImportError, AttributeError) as error:
                    raise InputError(
                        f"A Dask worker cannot load the estimator: {error}. "
                        "Install its package on every worker."
                    ) from error
                self._greeting = work.begin(n_threads)
                self._work = work
            return self._work


def is_abandoned() -> bool:
    """Whether the client has stopped waiting for this thread's task. Dask can't stop a thread."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _portable(error: Exception) -> FairsiftError:
    """Other errors may not survive pickling, so their text travels in their place."""
    if isinstance(error, FairsiftError):
        portable = type(error)(str(error))
    else:
        portable = FairsiftError(f"A Dask worker failed: {type(error).__name__}: {error}")
    portable.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
    return portable


@cache
def software() -> dict[str, str]:
    """What must be alike on all machines. Every version of fairsift keeps this function here."""
    root, code = Path(__file__).parents[1], hashlib.sha256()
    for package in _PACKAGES_THAT_DECIDE_SCORES:
        for path in sorted((root / package).glob("*.py"), key=lambda path: path.name):
            code.update(path.read_text(encoding="utf-8").encode())
    return {
        "fairsift": __version__,
        # Two installs from a repository can differ under one version number.
        "fairsift build": code.hexdigest()[:8],
        "scikit-learn": version("scikit-learn"),
    }
