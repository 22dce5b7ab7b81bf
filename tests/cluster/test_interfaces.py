"""The command line, the selector and `fairsift.select`, each given a cluster."""

import json
import pickle

import pytest
from distributed import Client
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import fairsift
from fairsift import FairFeatureSelector, InputError
from tests.support.command import run_command
from tests.support.internals import Part, ThreadPool, carry_out_on, connected, load_study, plan
from tests.support.loopback import wait_until
from tests.support.tables import lending_frame

STUDY = """
outer_folds = 2

[methods.all-features]
n_trees = 5

[methods.lgaffs]
population_size = 6
generations = 2
n_trees = 5

[datasets.small]
file = "loans.csv"
target = "repaid"
favourable = "yes"
sensitive = ["group=B"]

[datasets.large]
file = "loans.csv"
target = "repaid"
favourable = "yes"
sensitive = ["group=B", "channel"]
"""


@pytest.fixture(scope="module", autouse=True)
def worker(loopback):
    loopback.wait_for(loopback.start_worker())


@pytest.fixture
def loans():
    return lending_frame(300)


@pytest.fixture
def forbid_local_threads(monkeypatch):
    return lambda: monkeypatch.delattr(ThreadPool, "submit")


@pytest.fixture
def document():
    def call(*arguments):
        return run_command(*arguments, "--json").document

    return call


@pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
def test_select_gives_the_same_document_in_every_way(
    loopback, loans, document, forbid_local_threads, tmp_path
):
    loans.write_csv(tmp_path / "loans.csv")
    flags = "--target repaid --favourable yes --sensitive group --seed 0 --placebos 1"
    size = "--strategy lgaffs --population 6 --generations 2 --trees 5"
    command = "select", tmp_path / "loans.csv", *flags.split(), *size.split()
    here = document(*command)
    forbid_local_threads()
    assert document(*command, "--dask", loopback.address) == here
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
    settings = {"strategy": "lgaffs", "population_size": 6, "generations": 2, "n_trees": 5}
    result = fairsift.select(command[1], **roles, **settings, seed=0, client=loopback.client)
    assert result.to_dict()["search"] == here["search"]
    assert loopback.client.status == "running"


def test_a_selector_with_a_client_survives_clone_and_pickle(loopback, loans, forbid_local_threads):
    X, y = loans.drop("repaid"), loans["repaid"] == "yes"
    size = {"population_size": 6, "generations": 2, "n_estimators": 5, "random_state": 0}
    selector = FairFeatureSelector(sensitive="group", strategy="lgaffs", **size)
    here = clone(selector).fit(X, y).cv_results_["gmean"].tolist()
    forbid_local_threads()
    with Client(loopback.address, set_as_default=False) as client:
        selector.set_params(client=client)
        copy = clone(make_pipeline(selector))[0]
        assert copy.client is selector.client is client
        assert copy.fit(X, y).cv_results_["gmean"].tolist() == here
        loaded = pickle.loads(pickle.dumps(copy))
        assert copy.client is client
    assert loaded.client == loopback.address
    assert loaded.transform(X).equals(copy.transform(X))
    assert loaded.fit(X, y).cv_results_["gmean"].tolist() == here
    assert pickle.loads(pickle.dumps(copy)).client is None
    with pytest.raises(InputError, match="closed"):
        copy.fit(X, y)


def stored(out):
    lines = [
        json.loads(line)
        for path in out.glob("results/*")
        for line in path.read_bytes().splitlines()
    ]
    for line in lines:
        for timing in "seconds", "cpu_seconds":
            line.get("selection", {}).pop(timing, None)
    return sorted(map(json.dumps, lines))


def test_a_study_stores_the_same_results(loopback, loans, document, forbid_local_threads, tmp_path):
    loans.write_csv(tmp_path / "loans.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    command = "study", tmp_path / "study.toml", "--out"
    document(*command, tmp_path / "here")
    forbid_local_threads()
    document(*command, tmp_path / "there", "--dask", loopback.address)
    assert stored(tmp_path / "there") == stored(tmp_path / "here") != []


def test_a_stopped_study_keeps_its_finished_folds_and_frees_the_worker(loopback, loans, tmp_path):
    loans.write_csv(tmp_path / "loans.csv")
    endless = "[methods.endless]\nstrategy = 'lgaffs'\ngenerations = 1_000_000"
    (tmp_path / "study.toml").write_text(STUDY + endless)
    study, out = load_study(str(tmp_path / "study.toml")), tmp_path / "out"
    quick = plan(study, Part(["large"], (), ["all-features"], 1), out)
    slow = plan(study, Part(["small"], (), ["endless"], 1), out)

    def is_busy():
        return any(loopback.client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

    def press_ctrl_c(dataset, record):
        wait_until(is_busy)
        raise KeyboardInterrupt

    with connected(loopback.client) as cluster, pytest.raises(KeyboardInterrupt):
        carry_out_on(cluster, slow + quick, press_ctrl_c)
    assert stored(out)
    wait_until(lambda: not is_busy(), 30)
