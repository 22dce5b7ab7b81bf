"""Clusters that are missing, wrong, or changing under a search."""

import os
import socket
import sys

import pytest
from distributed import Client

from fairsift import FairsiftError, InputError, __version__
from tests.cluster.spying import Spy, answer
from tests.support.internals import cluster as dask_cluster
from tests.support.internals import connected, in_background, mismatch, software
from tests.support.internals import parallel_dask_pool as dask_pool
from tests.support.loopback import wait_until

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
    assert mismatch(software(), software()) is None
    assert "scikit-learn 0.1, but" in mismatch(software() | {"scikit-learn": "0.1"}, software())
    assert "fairsift build 0, but" in mismatch(software() | {"fairsift build": "0"}, software())
    assert "broken" in mismatch(
        ModuleNotFoundError("No module named 'numba'", name="numba"), software()
    )


def test_a_worker_without_fairsift(loopback, start, without_fairsift):
    worker = start(without_fairsift)
    assert f"{loopback.address_of(worker)} has no fairsift" in refusal(loopback.address)


def stuck_search(loopback, spy, worker):
    running = in_background(lambda: answer(spy, client=loopback.client))
    wait_until(lambda: running.done() or spy.trail(worker)["fitted"])
    return running


def test_workers_that_die_or_join_change_nothing(expected, loopback, start, tmp_path, caplog):
    spy, first = Spy(tmp_path, "wait"), start()
    running = stuck_search(loopback, spy, first)
    loopback.kill(first)
    wait_until(lambda: "No Dask worker is left" in caplog.text)
    spy.let_go()
    second = start()
    assert running.result(120) == expected
    assert spy.trail(second)["arrived"] == 1


def test_a_worker_of_another_version_gives_no_score(loopback, start, tmp_path):
    spy, first = Spy(tmp_path, "wait"), start()
    running = stuck_search(loopback, spy, first)
    loopback.kill(first)
    stranger = start(OTHER_VERSION)
    message = f"0.0.1, but this machine has fairsift {__version__}"
    with pytest.raises(FairsiftError, match=message):
        running.result(120)
    assert message in refusal(loopback.client)
    assert not spy.trail(stranger)


def test_work_that_kills_its_workers_is_given_up(loopback, start):
    start(), start()
    with connected(loopback.client) as cluster, dask_pool.dask_pool(cluster, os._exit) as pool:
        pool.submit([1])
        with pytest.raises(FairsiftError, match="2 Dask workers in turn died on"):
            pool.collect(120)


def test_the_wait_for_workers_ends_and_so_does_work_without_its_scheduler(loopback, monkeypatch):
    """Last, since it kills the scheduler."""
    cluster = dask_cluster.Cluster(loopback.client, loopback.address, 1)

    def wait_for_a_value(meanwhile):
        with dask_pool.dask_pool(cluster, abs) as pool:
            pool.submit([1])
            meanwhile()
            wait_until(lambda: pool.collect(0.05))

    with monkeypatch.context() as patch:
        patch.setattr(dask_pool, "LONGEST_WAIT_FOR_WORKERS", 0)
        with pytest.raises(FairsiftError, match="No Dask worker has joined"):
            wait_for_a_value(lambda: None)
    with pytest.raises(FairsiftError, match=f"{loopback.address}.* stopped answering"):
        wait_for_a_value(loopback.scheduler.kill)
