import itertools
import shutil
from pathlib import Path

import polars as pl
import pytest

from tests.support.command import run_command
from tests.support.internals import (
    Pair,
    Store,
    StudyDisplay,
    load_study,
    locked,
    scores_from_counts,
)

SAMPLES = Path(__file__).parents[1] / "samples"
QUICK = "--method", "all-features"


def test_parts_add_up_to_the_whole(desk, answers):
    whole = desk.document()
    shutil.rmtree(desk.out)
    assert not desk.document("--method", "forward", "--attribute", "channel")["complete"]
    assert [pair["folds"] for pair in desk.document("--first-folds", 2)["pairs"]] == [[1, 2]] * 2
    parts = desk.document("--dataset", "loans")
    assert "[5/5]" in desk.stderr
    assert parts["complete"]
    assert answers(parts) == answers(whole)
    assert parts["comparisons"] == whole["comparisons"]
    stored = desk.stored.read_bytes()
    assert desk.document() == parts
    assert desk.stored.read_bytes() == stored


def test_ctrl_c_within_a_search_loses_nothing(desk, answers, monkeypatch):
    whole = desk.document()
    shutil.rmtree(desk.out)
    searches = itertools.count(1)

    def interrupt_the_third_genetic_search(display, progress):
        if (progress.step, progress.most_steps) == (3, 3) and next(searches) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(StudyDisplay, "_draw", interrupt_the_third_genetic_search)
        assert desk.call() == 130
    assert "only fold 1 of 3" in desk.stdout
    assert "Run the same command to carry on" in desk.stderr
    resumed = desk.document()
    assert answers(resumed) == answers(whole)
    replayed = resumed["pairs"][0]["methods"]["lgaffs"]["folds"][1]
    assert replayed["replayed"] == replayed["evaluations"]
    assert not [path for path in (desk.out / "logs").iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("outer_folds = 3", "outer_folds = 4"),
        ("outer_folds = 3", "outer_folds = 3\nseed = 1"),
        ("outer_folds = 3", "outer_folds = 3\nscale_neighbours = false"),
        ("keep_sensitive = true", ""),
        ("generations = 3", "generations = 2"),
        ("generations = 3", 'generations = 3\ncutoff = "prior"'),
        ("generations = 3", 'generations = 3\npriority = ["consistency"]'),
        ('"savings", ', ""),
        ('"yes"', '"no"'),
    ],
)
def test_results_of_other_settings_are_kept_and_not_used(desk, old, new):
    original = desk.file.read_text()
    before = desk.document("--method", "lgaffs", "--first-folds", 1)
    desk.edit(old, new)
    changed = desk.document("--report-only")
    assert not any(pair["methods"] for pair in changed["pairs"])
    assert "other_results" in [warning["code"] for warning in changed["warnings"]]
    desk.document("--method", "lgaffs", "--first-folds", 1)
    desk.file.write_text(original)
    assert desk.document("--report-only")["pairs"] == before["pairs"]


def test_results_of_other_data_are_not_used(desk, monkeypatch):
    desk.document(*QUICK)
    pl.read_csv(desk.data)[1:].write_csv(desk.data)
    assert not desk.document("--report-only")["pairs"][0]["methods"]
    desk.document(*QUICK)
    monkeypatch.setattr(Pair, "rows_digest", lambda pair: "other")
    assert "split the same file differently" in desk.error()


def test_names_notes_places_and_stated_defaults_change_no_result(desk):
    desk.document("--first-folds", 1)
    desk.data.rename(desk.folder / "moved.csv")
    desk.edit("loans.csv", "moved.csv")
    desk.edit("[methods.lgaffs]", '[methods.mine]\nstrategy = "lgaffs"\nfair_win_epsilon = 1')
    desk.append('note = "New."\nfirst_folds = 1\n')
    assert desk.document()["complete"]
    assert "stored already" in desk.stderr


def test_another_judge_needs_no_search(desk, monkeypatch):
    before = desk.document()["pairs"][0]["methods"]["lgaffs"]
    monkeypatch.setattr("fairsift._study.folds.Search", None)
    desk.append('[judge]\nn_trees = 7\nmin_samples_leaf = 20\ncutoff = "prior"\n')
    document = desk.document()
    after = document["pairs"][0]["methods"]["lgaffs"]
    assert [f["selected"] for f in after["folds"]] == [f["selected"] for f in before["folds"]]
    assert after["mean"] != before["mean"]
    assert all("7 trees, leaves of 20" in method["judge"] for method in document["methods"])


def test_a_second_process_may_only_look(desk):
    desk.document(*QUICK)
    lines = desk.stored.read_text().splitlines(keepends=True)
    desk.stored.write_text(without_pooled := "".join(x for x in lines if '"folds"' not in x))
    with locked(desk.out):
        assert "Another fairsift process" in desk.error()
        found = desk.document("--report-only")["pairs"][0]["methods"]["all-features"]
    assert found["pooled"]["consistency"] > 0
    assert desk.stored.read_text() == without_pooled


@pytest.mark.parametrize(
    ("line", "words"),
    [("{", "damaged"), ('{"format_version":1}', "damaged"), ('{"format_version":2}', "Upgrade")],
)
def test_a_line_that_cannot_be_read_is_named_and_kept(desk, line, words):
    desk.document(*QUICK, "--first-folds", 1)
    desk.stored.write_text(text := desk.stored.read_text() + line)
    message = desk.error()
    assert f"Line 3 of {desk.stored}" in message
    assert words in message
    assert desk.stored.read_text() == text


@pytest.mark.parametrize(
    "flags", [("--dataset", "loan"), ("--method", "x"), ("--attribute", "x"), ("--first-folds", 0)]
)
def test_a_part_that_the_study_lacks(desk, flags):
    assert flags[0] in desk.error(*flags)
    assert not desk.out.exists()


def test_the_first_formats_are_still_read(tmp_path):

    assert list(load_study(SAMPLES / "study-v1.toml").methods) == ["all-features", "lgaffs"]
    (tmp_path / "results").mkdir()
    shutil.copy(SAMPLES / "study-results-v1.jsonl", tmp_path / "results" / "loans.jsonl")
    store = Store(tmp_path, "loans")
    pooled = store.records[-1]
    folds = list(store.folds(pooled.key, pooled.judge).values())
    assert [record.fold for record in folds] == [1, 2]
    assert all(record.selection.columns for record in folds)
    assert all(0 < score <= 1 for score in scores_from_counts(folds, pooled))
    shown = run_command("study", SAMPLES / "study-v1.toml", "--out", tmp_path, "--report-only")
    assert shown.status == 0
