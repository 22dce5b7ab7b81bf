"""The models, folders and exports of commit 7342a38 open, and decide as they did."""

import gzip
import json
import pickle
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fairsift
from tests.released.cases import document
from tests.released.second import cases as second
from tests.released.third import cases

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")
MODELS, RUNS = cases.stored("models"), cases.stored("runs")


@pytest.fixture(autouse=True)
def _with_the_same_libraries():
    cases.skip_if_a_library_has_changed()


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_answers_as_it_did(name):
    path = cases.FOLDER / "models" / f"{cases.file_name(name)}.gz"
    model = pickle.loads(gzip.decompress(path.read_bytes()))
    for each in model, pickle.loads(pickle.dumps(model)):
        assert second.changes(cases.model_answers(name, each), MODELS[name]) == {}


@pytest.mark.parametrize("name", MODELS)
def test_the_same_call_fits_the_same_model(name):
    found, released = cases.model_answers(name, cases.model(name)), MODELS[name]
    assert second.changes(found, {key: released[key] for key in ("scores", "labels")}) == {}


@pytest.mark.parametrize("name", RUNS)
def test_a_folder_opens_whole_and_is_drawn(copied, name):
    released = json.loads((copied(f"third/runs/{name}") / "result.json").read_bytes())
    assert second.changes(fairsift.load_result("old").to_dict(), released) == {}
    assert second.changes(document("report old"), released) == {}


@pytest.mark.parametrize("name", RUNS)
def test_a_folder_predicts_and_is_checked_as_it_was(copied, name):
    copied(f"third/runs/{name}")
    document(cases.PREDICT)
    assert second.changes(second.table("decided.csv"), RUNS[name]["decided"]) == {}
    assert second.unintended(second.changes(document(cases.CHECK), RUNS[name]["check"])) == {}


@pytest.mark.parametrize("name", RUNS)
def test_a_folder_is_carried_on_to_the_answer_of_a_fresh_run(copied, name):
    copied(f"third/runs/{name}")
    carried_on = document(f"{cases.RUNS[name]} --out old")
    assert second.changes(carried_on, second.pinned(document(cases.RUNS[name]))) == {}


def served():
    rows = pd.read_csv("scored-later.csv", dtype=str, keep_default_na=False)
    found = runpy.run_path("service/score.py")["score"](rows)
    return {name: found[name].tolist() for name in ("score", "decision")}


@pytest.mark.parametrize("name", RUNS)
def test_a_folder_is_exported_over_an_export_of_that_release(copied, name):
    copied(f"third/runs/{name}")
    shutil.unpack_archive(cases.FOLDER / "service.zip", "service")
    Path("service/Dockerfile").write_text("FROM python")
    document("export old --out service")
    released = {key: RUNS[name]["decided"][key] for key in ("score", "decision")}
    assert second.changes(served(), released) == {}
    assert Path("service/Dockerfile").read_text() == "FROM python"
