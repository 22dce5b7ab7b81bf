"""A folder that commit f53676f made, finished or not, still opens, and its work is not redone."""

import json
import shlex
import sqlite3
import struct
import zlib
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import sklearn

from tests.released import cases
from tests.released.second import cases as second
from tests.support.command import run_command

MARK = 0.123456
FINISHED_STUDY = cases.stored("studies/finished/study.json")
STUDIES = ["finished", "lgaffs-interrupted", "surrogate-interrupted"]

LOGISTIC = pytest.param(
    "logistic",
    marks=pytest.mark.skipif(
        sklearn.__version__ != cases.stored("interface.json")["scikit-learn"],
        reason="the folder belongs to another version of scikit-learn",
    ),
)
LGAFFS = ["lgaffs", "lgaffs-out-of-time", "lgaffs-killed", "evidence", LOGISTIC]
SURROGATE = ["surrogate", "surrogate-out-of-time", "surrogate-killed"]


def run_of(folder):
    return folder.partition("-")[0]


def carry_on(folder, more=""):
    return cases.document(f"{cases.RUNS[run_of(folder)]} --out old {more}")


def check_finished(result, folder):
    released = cases.stored(f"runs/{run_of(folder)}/result.json")
    assert cases.differences(cases.answer(result), cases.answer(released)) == {}


def mark_scores(folder):
    """Give every stored score a consistency that no model gives, in the released log's format."""
    with closing(sqlite3.connect(folder / "scores.sqlite")) as log, log:
        rows = log.execute("SELECT rowid, * FROM scores").fetchall()
        for row, owner, subset, repeat, gmean, discrimination, _, fpr, fnr, _ in rows:
            checksum = zlib.crc32(
                struct.pack("<5d", gmean, discrimination, MARK, fpr, fnr),
                zlib.crc32(f"{owner} {subset} {repeat}".encode()),
            )
            change = "UPDATE scores SET consistency = ?, checksum = ? WHERE rowid = ?"
            log.execute(change, (MARK, checksum, row))


@pytest.mark.parametrize("name", LGAFFS + SURROGATE)
def test_the_same_command_carries_on(copied, name):
    folder = copied(f"runs/{name}")
    result = carry_on(name)
    assert result["interrupted"] is False
    assert json.loads((folder / "result.json").read_bytes()) == result
    assert (folder / "report.html").is_file()
    if name not in SURROGATE:
        check_finished(result, name)


@pytest.mark.parametrize("name", SURROGATE)
def test_the_default_search_carries_on_to_the_answer_of_a_fresh_run(copied, name):
    copied(f"runs/{name}")
    fresh = cases.document(cases.RUNS["surrogate"])
    assert cases.differences(cases.answer(carry_on(name)), cases.answer(fresh)) == {}


def test_the_answer_of_an_earlier_default_search_is_kept_beside_the_new_one(copied):
    folder = copied("runs/surrogate")
    before = (folder / "result.json").read_bytes()
    carry_on("surrogate")
    assert (folder / "earlier" / "1" / "result.json").read_bytes() == before


@pytest.mark.parametrize("name", LGAFFS)
def test_stored_scores_are_reused(copied, name):
    mark_scores(copied(f"runs/{name}"))
    assert carry_on(name)["search"]["all_features"]["consistency"] == pytest.approx(MARK)


def test_a_finished_run_needs_no_new_score(copied):
    copied("runs/lgaffs")
    result = carry_on("lgaffs", "--time-limit 0")
    assert result["interrupted"] is False
    check_finished(result, "lgaffs")


@pytest.mark.parametrize("name", ["lgaffs", "lgaffs-killed", "surrogate-out-of-time"])
def test_a_folder_supplies_its_seed(copied, name):
    copied(f"runs/{name}")
    line = cases.RUNS[run_of(name)].replace("--seed 5", "")
    assert cases.document(f"{line} --out old")["seed"] == 5


def test_a_run_of_other_data_is_refused_and_the_result_kept(copied):
    folder = copied("runs/lgaffs")
    before = (folder / "result.json").read_bytes()
    ran = cases.command(f"{cases.RUNS['lgaffs'].replace('loans.csv', 'later.csv')} --out old")
    assert (ran.status, (folder / "result.json").read_bytes()) == (2, before)


@pytest.mark.parametrize("name", [*cases.RUNS, "lgaffs-out-of-time", "surrogate-out-of-time"])
def test_apply_reads_a_folder(copied, name):
    copied(f"runs/{name}")
    assert cases.command("apply old later.csv --out kept.csv --id customer").status == 0
    wanted = ["customer", *cases.stored(f"runs/{name}/result.json")["selected"]]
    assert pl.read_csv("kept.csv").equals(pl.read_csv("later.csv").select(wanted))


def test_a_checkpoint_gives_its_seed_and_its_answer(copied):
    selector = cases.selector(checkpoint=copied("runs/checkpoint"), random_state=None, time_limit=0)
    released = cases.stored("selections.json")["selector"]
    assert (selector.seed_, selector.interrupted_) == (6, False)
    assert selector.get_feature_names_out().tolist() == released["selected"]


def test_the_scores_of_a_checkpoint_are_reused(copied):
    folder = copied("runs/checkpoint")
    mark_scores(folder)
    assert cases.selector(checkpoint=folder).cv_results_["consistency"][0] == pytest.approx(MARK)


def mark_searches(folder):
    """Give every stored fold a time that no search takes, and say which they are."""
    path = folder / "results" / "loans.jsonl"
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    folds = [record for record in records if "fold" in record]
    for record in folds:
        record["selection"]["seconds"] = 9999
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return {(record["attribute"], record["method"], record["fold"]) for record in folds}


def folds_of(study):
    return {
        (pair["attribute"], method, fold["fold"]): fold
        for pair in study["pairs"]
        for method, found in pair["methods"].items()
        for fold in found["folds"]
    }


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_carries_on_and_searches_nothing_twice(copied, name):
    done = mark_searches(copied(f"studies/{name}"))
    study = cases.document("study study.toml --out old")
    assert study["complete"] is True
    kept = {unit for unit, fold in folds_of(study).items() if fold["seconds"] == 9999}
    assert kept == done != set()
    assert "earlier_strategy" in {warning["code"] for warning in study["warnings"]}
    # The folds that `surrogate` still lacked are searched by today's revision of it.
    for method in "all-features", "lgaffs", *["surrogate"] * (name == "finished"):
        released = cases.study_answer(FINISHED_STUDY, method)
        assert cases.differences(cases.study_answer(study, method), released) == {}


def test_a_study_reuses_the_scores_of_its_interrupted_search(copied):
    copied("studies/lgaffs-interrupted")
    folds = folds_of(cases.document("study study.toml --out old"))
    assert any(fold["replayed"] for (_, method, _), fold in folds.items() if method == "lgaffs")


@pytest.mark.parametrize("name", STUDIES)
def test_a_stored_study_is_shown_without_a_search(copied, name):
    (copied(f"studies/{name}") / "study.html").unlink()
    study = cases.document("study study.toml --out old --report-only")
    released = cases.stored(f"studies/{name}/study.json")
    for method in "all-features", "lgaffs":
        now, then = (cases.study_answer(each, method) for each in (study, released))
        assert cases.differences(now, then) == {}
    assert Path("old", "study.html").is_file()


@pytest.mark.parametrize(
    ("folder", "line"),
    [("runs/lgaffs", cases.RUNS["lgaffs"]), ("second/runs/select", second.RUNS["select"])],
)
def test_under_todays_defaults_the_same_command_searches_again_and_keeps_the_result(
    copied, folder, line
):
    second.unpack_tables()
    before = (copied(folder) / "result.json").read_bytes()
    found = run_command(*shlex.split(line), "--out", "old", "--json").document
    assert "repeated_person" in {each["code"] for each in found["warnings"]}
    assert Path("old/earlier/1/result.json").read_bytes() == before
