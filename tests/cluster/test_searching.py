"""Searches on a cluster that stays whole."""

import _thread
import threading
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.loopback import wait_until
from fairsift import FairsiftError, InputError
from fairsift._config.settings import learner_of, settings_from
from fairsift._parallel.cluster import connected
from fairsift._parallel.dask_pool import BATCH_SECONDS, batch_size
from fairsift._search.run import Controls, search
from fairsift._search.score_log import ScoreLog
from tests.cluster.spying import SETTINGS, Spy, answer


@pytest.fixture(scope="module")
def workers(loopback, expected):
    started = loopback.start_worker(), loopback.start_worker(n_threads=2)
    loopback.wait_for(*started)
    return started


@pytest.fixture
def controls(loopback, workers):
    with connected(loopback.client) as cluster:
        yield Controls(cluster=cluster)


def test_the_data_arrives_once_is_prepared_once_and_is_freed(
    problem, controls, loopback, workers, tmp_path
):
    spy, on_one_set_of_folds = Spy(tmp_path), replace(SETTINGS, strategy="lgaffs")

    def wait_for_both(_):
        wait_until(lambda: all(spy.trail(worker)["prepared"] for worker in workers))

    controls = replace(controls, on_step=wait_for_both)
    result = search(problem, on_one_set_of_folds, controls, learner=spy)
    here = search(problem, on_one_set_of_folds, learner=learner_of(SETTINGS))
    assert answer(result) == answer(here)
    wait_until(lambda: not any(loopback.client.has_what().values()))
    for worker in workers:
        wait_until(lambda worker=worker: spy.trail(worker)["freed"] == SETTINGS.folds, 20)
        trail = spy.trail(worker)
        assert (trail["arrived"], trail["prepared"]) == (1, SETTINGS.folds)
    fitted = sum(spy.trail(worker)["fitted"] for worker in workers)
    assert fitted == SETTINGS.folds * sum(len(trial.subset) > 1 for trial in result.trials)


@pytest.mark.parametrize(
    "choices",
    [
        {"strategy": "surrogate", "n_trees": 3},
        {"strategy": "fair-forward", "approval_rate": 0.6, "n_trees": 5},
        {"strategy": "random", "max_evaluations": 4, "learner": "logistic"},
    ],
)
def test_the_answer_is_that_of_one_thread(problem, controls, choices):
    settings = settings_from(**choices)
    on_one_thread = search(problem, settings, Controls(jobs=1))
    assert answer(search(problem, settings, controls)) == answer(on_one_thread)


def test_a_log_written_here_is_replayed_there_with_its_notices(problem, controls, tmp_path):
    codes = (problem.outcome & (np.arange(300) < 50)).astype(np.int32)
    problem = replace(problem, attributes=(replace(problem.attributes[0], codes=codes),))
    with ScoreLog(tmp_path) as log:
        first = search(problem, SETTINGS, Controls(log=log))
        again = search(problem, SETTINGS, replace(controls, log=log))
    assert again.reused == len(first.trials)
    assert again.notices == first.notices != ()


def test_a_learners_error_names_the_subset(problem, controls, tmp_path):
    names = ", ".join(map(repr, problem.features.names))
    with pytest.raises(FairsiftError, match=f"columns {names}: ZeroDivisionError: no good"):
        search(problem, SETTINGS, controls, learner=Spy(tmp_path, "raise", trap_size=9))


def test_a_learner_that_cannot_travel_is_refused(problem, controls):
    with pytest.raises(InputError, match="cannot be sent"):
        search(problem, SETTINGS, controls, learner=threading.Lock())

    class Foreign:
        def __reduce__(self):
            return __import__, ("a_package_that_only_the_client_has",)

    with pytest.raises(InputError, match=r"only_the_client_has.*on every worker"):
        search(problem, SETTINGS, controls, learner=Foreign())


@pytest.mark.parametrize("reason", ["interrupt", "time_limit"])
def test_stopping_does_not_wait_for_the_workers(problem, controls, workers, tmp_path, reason):
    spy = Spy(tmp_path, "wait")

    def press_ctrl_c_once_stuck(_):
        if any(spy.trail(worker)["fitted"] for worker in workers):
            _thread.interrupt_main()

    stop = {"time_limit": 1} if reason == "time_limit" else {"on_progress": press_ctrl_c_once_stuck}
    result = search(problem, SETTINGS, replace(controls, **stop), learner=spy)
    spy.let_go()
    assert result.stopped == reason
    assert all(len(trial.subset) == 1 for trial in result.trials)
    for worker in workers:
        wait_until(lambda trail=spy.trail, w=worker: trail(w)["freed"] == trail(w)["prepared"], 20)


def test_batches_share_a_step_evenly_and_stay_short():
    assert batch_size(100, 0, n_lanes=2, pace=None) == 1
    assert batch_size(100, 0, n_lanes=2, pace=0.001) == 50
    assert batch_size(50, 50, n_lanes=2, pace=0.001) == 50
    assert batch_size(100, 0, n_lanes=2, pace=BATCH_SECONDS / 8) == 8
    assert batch_size(100, 0, n_lanes=2, pace=10 * BATCH_SECONDS) == 1
    assert batch_size(3, 90, n_lanes=2, pace=0.001) == 3
