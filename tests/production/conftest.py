import warnings

import pytest

import fairsift
from tests.production.loans import FLAGS, loans
from tests.support.command import run_command


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    warnings.simplefilter("ignore", fairsift.FairsiftWarning)


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    data = tmp_path_factory.mktemp("production") / "loans.csv"
    loans(1500).to_csv(data, index=False)
    levers = "--learner", "logistic", "--vary", "columns,influence", "--accuracy-tolerance", 0.05
    return "select", data, *FLAGS, *levers


@pytest.fixture(scope="session")
def run(command):
    """The folder of a finished run. Tests that would change it take a copy."""
    folder = command[1].with_name("run")
    assert run_command(*command, "--out", folder).status == 0
    return folder


@pytest.fixture
def later():
    """Newer rows, which are also in later.csv."""
    table = loans(700, seed=1, richer=8)
    table.to_csv("later.csv", index=False)
    return table
