"""A folder that commit ebba242 made still opens whole, is drawn, and is carried on."""

import json

import pytest

import fairsift
from tests.released.cases import command, document
from tests.released.second import cases


def result_in(folder):
    return json.loads((folder / "result.json").read_bytes())


@pytest.mark.parametrize("name", cases.RUNS)
def test_a_folder_opens_whole(copied, name):
    folder = copied(f"second/runs/{name}")
    released = result_in(folder)
    opened = fairsift.load_result(folder).to_dict()
    assert cases.changes(opened, released) == {}
    assert opened["warnings"] == released["warnings"]


@pytest.mark.parametrize("name", cases.RUNS)
def test_report_draws_a_folder_and_leaves_its_result_alone(copied, name):
    folder = copied(f"second/runs/{name}")
    released = result_in(folder)
    assert cases.changes(document("report old"), released) == {}
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert ("<svg" in page, "scored.csv" in page) == (True, True)
    assert result_in(folder) == released


def test_the_held_out_scores_open(copied):
    folder = copied("second/runs/select")
    scores = fairsift.load_result(folder).holdout_scores()
    opened = {name: list(scores[name]) for name in scores.columns}
    assert cases.changes(opened, cases.table(folder / "holdout.csv")) == {}


def test_apply_reads_a_folder(copied):
    selected = result_in(copied("second/runs/select"))["selected"]
    assert command("apply old scored-later.csv --out kept.csv").status == 0
    later = cases.table("scored-later.csv")
    assert cases.table("kept.csv") == {name: later[name] for name in selected}


def test_the_same_command_carries_on_to_the_answer_of_a_fresh_run(copied):
    folder = copied("second/runs/select")
    assert result_in(folder)["model"]["training_weights"]
    carried_on = document(f"{cases.RUNS['select']} --out old")
    assert result_in(folder) == carried_on
    assert cases.changes(carried_on, cases.pinned(document(cases.RUNS["select"]))) == {}


def test_a_folder_supplies_its_seed(copied):
    copied("second/runs/select")
    assert document(f"{cases.RUNS['select'].replace('--seed 1', '')} --out old")["seed"] == 1


@pytest.mark.parametrize("name", ["audit", "compare"])
def test_another_review_keeps_the_result_beside_its_own(copied, name):
    folder = copied(f"second/runs/{name}")
    released = result_in(folder)
    document(f"{cases.RUNS[name].replace('0.6', '0.5')} --out old")
    assert result_in(folder / "earlier" / "1") == released
