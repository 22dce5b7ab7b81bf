"""Connecting to a Dask cluster, and checking that its workers have the right software."""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any

from fairsift._errors import FairsiftError, InputError
from fairsift._parallel.threads import POLL_SECONDS, interruptibly
from fairsift._version import __version__

if TYPE_CHECKING:
    from distributed import Client

# How long to wait for the scheduler to answer, and then for its first worker. A judgement.
PATIENCE_SECONDS = 5.0

_TLS_ADVICE = "Dask's settings under distributed.comm.tls must name your certificate and key."


@dataclass(frozen=True)
class Cluster:
    """A connected Dask cluster. `n_threads` is its workers' total when it was connected."""

    client: "Client"
    address: str
    n_threads: int

    def check_connection(self) -> None:
        """Raise an error if the client has lost its scheduler."""
        if self.client.status != "running":
            raise lost(self.address)


@contextmanager
def connected(where: Any) -> Iterator[Cluster | None]:
    """Connect to a cluster and check it, for the length of a `with` block.

    `where` is a scheduler's address or a `Client`, which is left open afterwards. None yields None.
    """
    if where is None:
        yield None
        return
    with ExitStack() as resources:
        if isinstance(where, str):
            client = _connect(where.strip(), resources)
        else:
            client = _users_client(where)
        yield interruptibly(lambda: _checked(client))


def address_of(client: Any) -> Any:
    """Return a picklable stand-in for a `Client`: its scheduler's address, or None if closed.

    Anything other than a client is returned as it is.
    """
    if not hasattr(client, "scheduler_info"):
        return client
    return getattr(client.scheduler, "address", None)


@cache
def software() -> dict[str, str]:
    """Return the versions that must be the same on all machines."""
    root, code = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(root.rglob("*.py"), key=lambda path: path.parts):
        code.update(path.read_text(encoding="utf-8").encode())
    return {
        "fairsift": __version__,
        # Two installs from a repository can differ under one version number.
        "fairsift build": code.hexdigest()[:8],
        "scikit-learn": version("scikit-learn"),
    }


def mismatch(found: Mapping[str, str] | BaseException, ours: Mapping[str, str]) -> str | None:
    """Describe how a worker's software differs from ours, or return None if it does not.

    `found` is what `software` returned or raised on the worker.
    """
    # The scheduler passes on only the text of this error.
    if "No module named 'fairsift'" in str(found):
        return f"no fairsift, but this machine has fairsift {ours['fairsift']}"
    if isinstance(found, BaseException):
        return f"a fairsift that is broken or not version {ours['fairsift']} ({found})"
    for name, own in ours.items():
        if found.get(name) != own:
            return f"{name} {found.get(name)}, but this machine has {name} {own}"
    return None


def _client_class() -> "type[Client]":
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "A cluster needs Dask, which is not installed. Run `pip install distributed`, "
            'or install fairsift with its extra, as "fairsift[dask]".'
        ) from None
    return Client


def _users_client(client: Any) -> "Client":
    """Check that the user's object is a connected, synchronous `Client`, and return it."""
    if not isinstance(client, _client_class()):
        raise InputError(
            f"client must be a distributed.Client or a scheduler's address, not {client!r}. "
            "For a cluster object, pass Client(cluster)."
        )
    if client.asynchronous:
        raise InputError("The Dask client is asynchronous. Pass an ordinary one, or its address.")
    if client.status != "running":
        raise InputError("The Dask client is closed. Pass one that is connected.")
    return client


def _connect(address: str, resources: ExitStack) -> "Client":
    """Connect to a scheduler's address. The client is closed with `resources`."""
    client_class = _client_class()
    example = "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
    host, _, port = address.rpartition("://")[2].rpartition(":")
    if not address.startswith("inproc://") and not (host and port[:1].isdecimal()):
        raise InputError(f"{address!r} is not the address of a Dask scheduler. {example}")
    # Silence Dask, which would log a traceback for each failure that is reported below.
    for logger in map(
        logging.getLogger, ("distributed", "distributed.client", "tornado.application")
    ):
        resources.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
    # `__new__` and `__init__` are called separately, so that a client that fails to start can still
    # be closed. Otherwise it would hang at exit.
    client = client_class.__new__(client_class)
    resources.callback(_close, client)
    options: dict[str, Any] = {"timeout": PATIENCE_SECONDS, "set_as_default": False}
    try:
        interruptibly(
            lambda: client_class.__init__(client, address, **options), 2 * PATIENCE_SECONDS
        )
    except Exception as error:
        cause = error.__cause__ if isinstance(error, OSError) and error.__cause__ else error
        reason = str(cause).rpartition(">: ")[2].rstrip(".") or "no answer"
        raise InputError(
            f"No Dask scheduler could be reached at {address} ({reason}). "
            f"Check that it is running. {_TLS_ADVICE if address.startswith('tls') else example}"
        ) from None
    return client


def _close(client: "Client") -> None:
    # An unresponsive scheduler or a half-initialised client must not delay the result.
    with suppress(OSError, AttributeError):
        interruptibly(client.close, 0.5)


def _checked(client: "Client") -> Cluster:
    """Wait for a first worker, and refuse the cluster if a worker has different software."""
    address, deadline = address_of(client), monotonic() + PATIENCE_SECONDS
    try:
        while not (threads := client.nthreads()) and monotonic() < deadline:
            sleep(2 * POLL_SECONDS)
        answers = client.run(software, on_error="return", callback_timeout=6 * PATIENCE_SECONDS)
    except OSError:
        raise lost(address) from None
    if not threads:
        raise InputError(
            f"The Dask scheduler at {address} has no workers. Start some with "
            f"`dask worker {address}`, or wait until the queued ones have started."
        )
    faults = {
        worker: fault
        for worker, found in sorted(answers.items())
        # A worker that cannot be reached has probably just died, and the others can do the work.
        if not isinstance(found, OSError) and (fault := mismatch(found, software()))
    }
    for worker, fault in faults.items():
        raise InputError(
            f"The Dask worker {worker} has {fault}. {len(faults)} of {len(answers)} workers "
            "cannot be used. Install the same packages on every machine, and restart the workers."
        )
    return Cluster(client, address, sum(threads.values()))


def lost(address: str) -> FairsiftError:
    """Return the error for a scheduler or worker that has stopped answering."""
    return FairsiftError(
        f"The Dask scheduler at {address}, or a worker of it, stopped answering. "
        "Start it again and repeat the run. A run with a folder carries on where it stopped."
    )
