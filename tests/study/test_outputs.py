import csv
import json
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import pearsonr

from tests.support.command import run_command

SAMPLE = Path(__file__).parents[1] / "samples" / "study-v1.json"


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def keys(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys(item, prefix)}
    if isinstance(value, dict):
        return {k for name, item in value.items() for k in keys(item, f"{prefix}.{name}")}
    return {prefix}


def test_every_output_shows_the_same_figures(desk):
    desk.edit('"channel"', '"channel", "purpose=car"')
    # A wide tie in accuracy lets each pair's groups decide, so that the scores vary.
    desk.edit("generations = 3", "generations = 3\nepsilon = 0.05")
    document = desk.document()
    assert json.loads((desk.out / "study.json").read_text()) == document
    assert keys(json.loads(SAMPLE.read_text())) <= keys(document)
    page = (desk.out / "study.html").read_text(encoding="utf-8")
    for basis, flags in ("mean", ()), ("pooled", ("--pooled",)):
        assert desk.call(*flags) == 0
        ours, theirs = (
            [pair["methods"][name][basis] for pair in document["pairs"]]
            for name in ("lgaffs", "all-features")
        )
        wanted = {"method": "lgaffs", "basis": basis}.items()
        shown = {
            name: [row for row in rows(desk.out / f"{name}.csv") if wanted <= row.items()]
            for name in ("pairs", "comparisons", "correlations")
        }
        for row in shown["comparisons"]:
            measure = row["measure"]
            scores = [each[measure] for each in ours]
            assert [float(pair[measure]) for pair in shown["pairs"]] == scores
            wins = sum(a[measure] > b[measure] + 1e-7 for a, b in zip(ours, theirs, strict=True))
            assert int(row["wins"]) == wins
            assert all(f"{s:.3f}" in text for s in scores for text in (page, desk.stdout))
        for row in shown["correlations"]:
            sides = ([each[row[side]] for each in ours] for side in ("first", "second"))
            assert float(row["r"]) == pytest.approx(pearsonr(*sides).statistic)
        assert [len(table) for table in shown.values()] == [3, 5, 6]
    folds = rows(desk.out / "folds.csv")
    assert len(folds) == 27
    first = document["pairs"][0]["methods"]["lgaffs"]["folds"][0]
    assert json.loads(folds[3]["selected"]) == first["selected"]
    assert "3 pairs, with every method in every fold" in desk.stdout


def test_a_partial_study_says_what_it_rests_on(desk):
    assert desk.call("--attribute", "channel", "--method", "lgaffs", "--first-folds", 2) == 0
    for text in desk.stdout, (desk.out / "study.html").read_text(encoding="utf-8"):
        assert "The study is unfinished. These results rest on 1 of 2 pairs." in text
        assert "loans, group=B: not run." in text
        assert "loans, channel: only folds 1-2 of 3, without all-features, forward." in text


def test_a_study_that_plans_fewer_folds_says_so_too(desk):
    desk.append("first_folds = 1\n")
    assert desk.call() == 0
    assert "2 pairs, but not on every fold.\n  loans: only fold 1 of 3." in desk.stdout
    for text in desk.stdout, (desk.out / "study.html").read_text(encoding="utf-8"):
        assert "Too few pairs for a test" in text


def test_users_text_stays_text(desk):
    name = "@<i>[bold]\x1b[31m"
    pl.read_csv(desk.data).rename({"channel": name}).write_csv(desk.data)
    desk.edit('"channel"', json.dumps(name))
    desk.edit("outer_folds", 'title = "<i>"\nouter_folds')
    desk.append(f'note = "<i>"\nrequire = [{json.dumps(name)}]\n')
    assert desk.call("--first-folds", 1) == 0
    assert "<i>" not in (desk.out / "study.html").read_text(encoding="utf-8")
    assert "\x1b" not in desk.stdout + desk.stderr
    assert "[bold]" in desk.stdout
    assert rows(desk.out / "pairs.csv")[-1]["attribute"] == f"'{name}"


def test_files_that_are_not_the_studys_are_never_replaced(desk):
    desk.out.mkdir()
    (desk.out / "pairs.csv").write_text("mine")
    assert "not from a study" in desk.error()
    assert "holds no results" in desk.error("--report-only", "--out", desk.folder)
    (desk.out / "pairs.csv").unlink()
    desk.document("--method", "all-features")
    desk.data.replace(desk.out / "folds.csv")
    desk.edit("loans.csv", "out/folds.csv")
    assert "also an input" in desk.error()


def test_the_folder_is_named_after_the_study(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    assert run_command("study", "study.toml", "--method", "all-features").status == 0
    assert (desk.folder / "study-study" / "study.html").is_file()


def test_warnings_are_given_once_and_stay_on_the_page(desk):
    frame = pl.read_csv(desk.data).with_row_index("id")
    frame.with_columns(settled=pl.col("repaid")).write_csv(desk.data)
    desk.edit("n_trees = 5", "n_trees = 4")
    for flags in ("--method", "all-features"), ("--report-only",):
        found = {(w["code"], w["column"]) for w in desk.document(*flags)["warnings"]}
        assert {("leak", "settled"), ("identifier", "id"), ("different_judges", None)} <= found
        assert desk.stderr.count("'settled' alone predicts") == 1
        assert "alone predicts" in (desk.out / "study.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("flags", [(), ("--report-only",)])
def test_a_document_of_a_later_format_is_never_replaced(desk, flags):
    later = json.dumps(desk.document("--method", "all-features") | {"format_version": 2})
    (desk.out / "study.json").write_text(later)
    assert "has format 2" in desk.error(*flags)
    assert (desk.out / "study.json").read_text() == later
