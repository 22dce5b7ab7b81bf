"""A folder's result can always be opened, and is never lost."""

import json
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

import fairsift
from tests.released.cases import FOLDER, RUNS, command, document
from tests.support.internals import STRATEGIES, loading, workspace

ROLES = "loans.csv --target repaid --favourable yes --sensitive group"
SELECT = f"select {ROLES} --population 4 --generations 2 --trees 3 --seed 0 --out run"
OUTPUTS = "result.json", "report.html", "subsets.csv"
STORED = [*sorted(FOLDER.glob("runs/*/result.json")), FOLDER.parent / "result-v1.json"]


def outputs(folder="run"):
    return {name: Path(folder, name).read_bytes() for name in OUTPUTS}


def everything(folder="run"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def result_alone(path):
    Path("alone").mkdir()
    shutil.copy(path, "alone/result.json")


@pytest.fixture(params=["released", "new"])
def line(request):
    """The command of a finished run in `run`, whose learner follows the strategy's defaults."""
    if request.param == "new":
        document(SELECT)
        return SELECT
    shutil.copytree(FOLDER / "runs/surrogate", "run")
    shutil.copy(FOLDER / "loans.csv", ".")
    return f"{RUNS['surrogate']} --out run"


@pytest.mark.parametrize("more", ["", "--outer-folds 2 --placebos 1 --approval-rate 0.6"])
def test_the_page_is_drawn_again_from_the_result_alone(more):
    stored, page = document(f"{SELECT} {more}"), outputs()["report.html"]
    result_alone("run/result.json")
    Path("loans.csv").unlink()
    for place in "alone", Path("alone/result.json"):
        assert fairsift.load_result(place).to_dict() == stored
    assert fairsift.load_result("alone").to_html().encode() == page
    assert document("report alone") == stored
    assert Path("alone/report.html").read_bytes() == page


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.parent.name)
def test_every_released_result_opens(path):
    result_alone(path)
    stored, result = json.loads(path.read_bytes()), fairsift.load_result("alone")
    assert (result.selected, result.dropped) == (stored["selected"], stored["dropped"])
    assert result.to_dict()["holdout"]["selected"] == stored["holdout"]["selected"]
    assert command("report alone").status == 0
    page = Path("alone/report.html").read_text("utf-8")
    assert all(name in page for name in result.selected)
    assert Path("alone/result.json").read_bytes() == path.read_bytes()


def test_a_run_keeps_the_date_of_its_folders_first(monkeypatch):
    first = document(SELECT)

    class Later(date):
        today = staticmethod(lambda: date(2099, 1, 2))

    monkeypatch.setattr(workspace, "date", Later)
    assert document(SELECT) == first
    assert document(f"{SELECT} --generations 3")["origin"]["date"] == first["origin"]["date"]
    origin = document(SELECT.removesuffix(" --out run"))["origin"]
    assert (origin["date"], origin["data"]) == ("2099-01-02", "loans.csv")


def test_drawing_again_keeps_a_released_page():
    shutil.copytree(FOLDER / "runs/lgaffs", "run")
    page = outputs()["report.html"]
    assert command("report run").status == 0
    assert Path("run/earlier/1/report.html").read_bytes() == page


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda good: b"", "damaged"),
        (lambda good: b"\xff\xfe\x00", "damaged"),
        (lambda good: b"[]", "damaged"),
        (lambda good: b"{}", "damaged"),
        (lambda good: json.dumps(good).encode()[:2000], "damaged"),
        (lambda good: json.dumps(good | {"selected": 3}).encode(), "damaged"),
        (lambda good: json.dumps(good | {"evidence": []}).encode(), "damaged"),
        (lambda good: json.dumps(good | {"search": None}).encode(), "damaged"),
        (lambda good: json.dumps(good | {"format_version": 99}).encode(), "Upgrade"),
    ],
)
def test_a_damaged_or_newer_result_is_named_and_left_alone(damage, words):
    shutil.copytree(FOLDER / "runs/lgaffs", "run")
    Path("run/result.json").write_bytes(damage(json.loads(outputs()["result.json"])))
    before = everything()
    with pytest.raises(fairsift.InputError, match=words):
        fairsift.load_result("run")
    ran = command("report run")
    assert (ran.status, words in ran.err, everything()) == (2, True, before)


def test_a_folder_without_a_result_is_named():
    with pytest.raises(fairsift.InputError, match="cannot be read"):
        fairsift.load_result("nowhere")
    assert command("report nowhere").status == 2
    assert not Path("nowhere").exists()


@pytest.mark.parametrize("job", [SELECT, "demo --rows 100 --out run"])
def test_no_command_writes_over_a_later_format(job):
    Path("run").mkdir()
    Path("run/result.json").write_text('{"format_version": 99}')
    before, ran = everything(), command(job)
    assert (ran.status, "Upgrade" in ran.err, everything()) == (2, True, before)


def test_a_finished_result_is_kept_when_a_longer_search_replaces_it(line):
    before = outputs()
    assert document(f"{line} --generations 7")["settings"]["generations"] == 7
    assert outputs("run/earlier/1") == before != outputs()


def test_a_repeat_keeps_a_released_result_once_and_its_own_never(line):
    before = outputs()
    assert document(line) == document(line)
    kept = [outputs(place) for place in Path("run").glob("earlier/*")]
    assert kept == ([] if line == SELECT else [before])


def test_a_stopped_repeat_leaves_the_finished_result(line):
    before = outputs()
    stopped = document(f"{line} --generations 500 --time-limit 0")
    assert stopped["interrupted"]
    assert fairsift.load_result("run/stopped").to_dict() == stopped
    assert outputs() == before


@pytest.mark.parametrize("line", ["new"], indirect=True)
def test_a_folder_carries_on_when_its_file_is_read_differently(line, monkeypatch):
    read_table, before = loading.read_table, outputs()

    def read_anew(source, reading, like):
        return read_table(
            source, replace(reading, skip=None, missing=("north", "home", "phone", "car")), like
        )

    monkeypatch.setattr(loading, "read_table", read_anew)
    assert document(line)["search"] != json.loads(before["result.json"])["search"]
    assert outputs("run/earlier/1") == before


def test_a_folder_carries_on_when_the_default_learner_has_changed(line, monkeypatch):
    before = outputs()
    monkeypatch.setitem(STRATEGIES["surrogate"].defaults, "min_samples_leaf", 9)
    result = document(line)
    assert result["settings"]["min_samples_leaf"] == 9
    assert result["search"] != json.loads(before["result.json"])["search"]
    assert outputs("run/earlier/1") == before


def test_other_data_under_the_same_name_is_refused(line):
    before, table = outputs(), Path("loans.csv")
    table.write_bytes(b"".join(table.read_bytes().splitlines(keepends=True)[:-5]))
    ran = command(line)
    assert (ran.status, "different problem" in ran.err, outputs()) == (2, True, before)
    assert not Path("run/earlier").exists()


@pytest.mark.parametrize("folder", ["--out run", ""])
def test_a_stopped_run_saves_its_model_beside_a_finished_one(folder):
    line = f"{SELECT.removesuffix('--out run')} {folder} --save-model model.joblib"
    document(line)
    finished = Path("model.joblib").read_bytes()
    stopped = command(f"{line} --generations 500 --time-limit 0")
    assert Path("model.joblib").read_bytes() == finished
    assert Path("model.stopped.joblib").is_file()
    assert "left model.joblib as it was" in stopped.err
