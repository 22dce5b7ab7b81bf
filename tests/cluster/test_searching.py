"""Searches on a cluster that stays whole."""

import _thread
import threading

import pytest
from distributed import Client
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import fairsift
from fairsift import FairsiftError, InputError
from tests.cluster.spying import SIZE, Spy, answer
from tests.support.internals import connected, in_background
from tests.support.internals import dask_pool_dask_pool as dask_pool
from tests.support.loopback import wait_until
from tests.support.tables import lending_frame

MANY_THREADS = "import os; os.environ.update(OMP_NUM_THREADS='2', OPENBLAS_NUM_THREADS='2')"
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group", "seed": 0}

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


@pytest.fixture(scope="module")
def workers(loopback):
    started = loopback.start_worker(), loopback.start_worker(MANY_THREADS, n_threads=2)
    loopback.wait_for(*started)
    return started


@pytest.fixture
def client(loopback, workers):
    return loopback.client


def holders(client):
    found = client.run(lambda dask_worker: any("fairsift" in name for name in dask_worker.plugins))
    return sum(found.values())


def test_every_worker_gets_the_data_once_fits_on_one_core_and_frees_it(
    client, workers, expected, tmp_path
):
    spy = Spy(tmp_path, "count threads")
    assert answer(spy, client=client) == expected
    wait_until(lambda: not any(client.has_what().values()))
    for worker in workers:
        wait_until(lambda worker=worker: spy.trail(worker)["freed"], 20)
        trail = spy.trail(worker)
        assert trail["arrived"] == 1
        assert trail["1"] == trail["fitted"] > 0
    assert sum(spy.trail(worker)["fitted"] for worker in workers) == 3 * len(expected[1])


def test_the_data_is_freed_when_its_client_is_gone(client, loopback):
    with Client(loopback.address, set_as_default=False) as other, connected(other) as cluster:
        never_closed = dask_pool(cluster, abs)
        never_closed.__enter__()
        wait_until(lambda: holders(client) == 2, 20)
    assert wait_until(lambda: holders(client) == 0, 20)


@pytest.mark.parametrize(
    "choices",
    [
        {"strategy": "surrogate", "n_estimators": 3, "max_evaluations": 30},
        {"strategy": "fair-forward", "approval_rate": 0.6, "n_estimators": 5},
        {"strategy": "random", "max_evaluations": 4, "estimator": LogisticRegression()},
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_answer_is_that_of_one_thread(client, choices):
    assert answer(size={}, client=client, **choices) == answer(size={}, n_jobs=1, **choices)


def test_a_run_made_here_is_replayed_there(client, tmp_path, monkeypatch):
    options = {**ROLES, **SIZE, "n_trees": 3, "out": tmp_path}
    first = fairsift.select(lending_frame(300), **options).to_dict()
    monkeypatch.delattr("fairsift._parallel.dask_pool.DaskPool._run")
    again = fairsift.select(lending_frame(300), **options, client=client).to_dict()
    assert (again["search"], again["warnings"]) == (first["search"], first["warnings"])


def test_a_learners_error_names_the_subset(client, tmp_path):
    with pytest.raises(FairsiftError, match=r"columns? '.*: ZeroDivisionError: no good"):
        answer(Spy(tmp_path, "raise"), client=client)


def test_an_estimator_that_no_worker_can_import_travels(client, expected):
    class Local(GaussianNB):
        pass

    assert answer(Local(), client=client) == expected


def test_work_that_cannot_travel_is_refused(client):
    class Foreign:
        def __reduce__(self):
            return __import__, ("a_package_that_only_the_client_has",)

    with connected(client) as cluster:
        with (
            pytest.raises(InputError, match="cannot be sent"),
            dask_pool(cluster, threading.Lock()),
        ):
            pass
        with dask_pool(cluster, Foreign()) as pool:
            pool.submit([1])
            with pytest.raises(InputError, match=r"only_the_client_has.*on every worker"):
                pool.collect(120)


@pytest.mark.parametrize("reason", ["interrupt", "time_limit"])
def test_stopping_does_not_wait_for_the_workers(client, workers, tmp_path, reason):
    spy = Spy(tmp_path, "wait")

    def count(event):
        return sum(spy.trail(worker)[event] for worker in workers)

    def press_ctrl_c_once_stuck():
        wait_until(lambda: count("fitted"))
        _thread.interrupt_main()

    if reason == "interrupt":
        in_background(press_ctrl_c_once_stuck)
        with pytest.raises(KeyboardInterrupt):
            answer(spy, client=client)
    else:
        assert answer(spy, client=client, time_limit=1)[1] == []
    # A fit that had been waited for would have been followed by another.
    assert count("fitted") <= 3
    spy.let_go()
    wait_until(lambda: count("freed") == count("arrived"), 20)


def test_a_guided_search_gives_the_answer_that_threads_give(client):
    table, given = (
        lending_frame(1_500),
        {"learner": "logistic", "vary": "columns,influence,weights"},
    )
    here, there = (
        fairsift.select(table, **ROLES, **given, client=where).to_dict() for where in (None, client)
    )
    assert len(here["evidence"]["frontier"]) >= 3
    assert there == here
