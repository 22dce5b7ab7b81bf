"""Clusters that are missing, wrong, or changing under a search."""

import socket
import sys

import pytest
from distributed import Client

from benchmarks.loopback import wait_until
from fairsift import FairsiftError, InputError, __version__
from fairsift._parallel import cluster as dask_cluster
from fairsift._parallel import dask_pool
from fairsift._parallel.cluster import connected, mismatch
from fairsift._parallel.cluster import software
from fairsift._parallel.threads import in_background
from fairsift._search.run import Controls, search
from tests.cluster.spying import SETTINGS, Spy, answer

OTHER_VERSION = "import fairsift._version; fairsift._version.__version__ = '0.0.1'"


@pytest.fixture
def start(loopback):
    """Starts a worker that lasts for one test."""
    started = []

    def start_worker(prelude=""):
        started.append(loopback.start_worker(prelude))
        loopback.wait_for(started[-1])
        return started[-1]

    yield start_worker
    for worker in started:
        worker.kill()
    if loopback.scheduler.poll() is None:
        wait_until(lambda: not loopback.client.nthreads())


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(dask_cluster, "PATIENCE_SECONDS", 0.5)


def refusal(where):
    with pytest.raises(InputError) as caught, connected(where):
        pass
    return str(caught.value)


@pytest.mark.parametrize("listening", [False, True])
def test_a_scheduler_that_is_absent_or_silent(impatient, listening):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        if listening:
            reserved.listen()
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert f"No Dask scheduler could be reached at {address}" in refusal(address)


def test_a_client_that_fails_to_start_is_closed(impatient, monkeypatch):
    closed, close = [], Client.close
    monkeypatch.setattr(Client, "close", lambda self: (closed.append(self), close(self)))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "your certificate" in refusal(f"tls://127.0.0.1:{reserved.getsockname()[1]}")
    wait_until(lambda: any(client.status == "closed" for client in closed), 10)


@pytest.mark.parametrize("address", ["", " ", "tcp://", "8786", "tcp://:"])
def test_text_that_is_no_address(address):
    assert "is not the address" in refusal(address)


def test_something_that_is_no_client():
    assert "must be a distributed.Client" in refusal(4)


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "fairsift[dask]" in refusal("")


def test_a_scheduler_without_workers(loopback, impatient):
    assert f"`dask worker {loopback.address}`" in refusal(loopback.client)


def test_other_software_is_named():
    assert mismatch(software()) is None
    assert "scikit-learn 0.1, but" in mismatch(software() | {"scikit-learn": "0.1"})
    assert "fairsift build 0, but" in mismatch(software() | {"fairsift build": "0"})
    assert "broken" in mismatch(ModuleNotFoundError("No module named 'numba'", name="numba"))


def test_a_worker_without_fairsift(loopback, start, without_fairsift):
    worker = start(without_fairsift)
    assert f"{loopback.address_of(worker)} has no fairsift" in refusal(loopback.address)


def test_workers_that_die_or_join_change_nothing(
    problem, expected, loopback, start, tmp_path, caplog
):
    spy, first = Spy(tmp_path, "wait"), start()
    with connected(loopback.client) as cluster:
        controls = Controls(cluster=cluster)
        running = in_background(lambda: search(problem, SETTINGS, controls, learner=spy))
        wait_until(lambda: spy.trail(first)["fitted"])
        # It holds the only copy of the data, and is in the middle of a batch.
        loopback.kill(first)
        wait_until(lambda: "No Dask worker is left" in caplog.text)
        stranger = start(OTHER_VERSION)
        wait_until(lambda: "is left out: it has fairsift 0.0.1" in caplog.text)
        assert f"0.0.1, but this machine has fairsift {__version__}" in refusal(loopback.client)
        spy.let_go()
        second = start()
        assert answer(running.result(120)) == expected
    assert spy.trail(second)["arrived"] == 1
    assert not spy.trail(stranger)


def test_work_that_kills_its_workers_is_given_up(
    problem, expected, loopback, start, tmp_path, monkeypatch
):
    monkeypatch.setattr(dask_pool, "MOST_DEATHS", 1)
    start()
    with connected(loopback.client) as cluster, pytest.raises(FairsiftError, match="died on"):
        search(problem, SETTINGS, Controls(cluster=cluster), learner=Spy(tmp_path, "die"))


def test_the_wait_for_workers_ends_and_so_does_a_search_without_its_scheduler(
    problem, loopback, monkeypatch
):
    """Last, since it kills the scheduler."""
    controls = Controls(cluster=dask_cluster.Cluster(loopback.client, loopback.address, 1))
    with monkeypatch.context() as patch:
        patch.setattr(dask_pool, "LONGEST_WAIT_FOR_WORKERS", 0)
        with pytest.raises(FairsiftError, match="No Dask worker has joined"):
            search(problem, SETTINGS, controls)
    controls = Controls(cluster=controls.cluster, on_progress=lambda _: loopback.scheduler.kill())
    with pytest.raises(FairsiftError, match=f"{loopback.address}.* (stopped answering|failed)"):
        search(problem, SETTINGS, controls)
