"""`check` judges frozen models on new rows."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fairsift
from tests.production.loans import COLUMNS, loans, selected, whole_model
from tests.support.command import run_command
from tests.support.internals import RowHashes


def rates(document, side):
    return {each["group"]: each["selection_rate"][side]["value"] for each in document["groups"]}


def psi(then, now):
    then, now = (np.maximum(np.divide(each, np.sum(each)), 1e-4) for each in (then, now))
    return np.sum((now - then) * np.log(now / then))


def by_tenths(then, now):
    """`then` must have distinct values, and a multiple of ten of them."""
    ordered = np.sort(then).reshape(10, -1)
    edges = [-np.inf, *(ordered[:-1, -1] + ordered[1:, 0]) / 2, np.inf]
    return psi(np.histogram(then, edges)[0], np.histogram(now, edges)[0])


def test_the_frozen_models_are_judged_with_no_fit(run, later, monkeypatch):
    monkeypatch.setattr(LogisticRegression, "fit", lambda *_: pytest.fail("It was fitted."))
    found = run_command("check", run, "later.csv", "--out", "quarter", "--json").document
    result = fairsift.load_result(run)
    earlier, (compared,) = result.to_dict(), found["comparisons"]
    approved = later.assign(yes=result.model.predict(later) == "yes").groupby("group")["yes"]
    assert rates(found, "selected") == pytest.approx(approved.mean().to_dict())
    assert (found["job"], found["text"]) == ("check", compared["verdict"]["text"])
    assert found["earlier"]["summary"] == earlier["evidence"]["holdout"]["summary"]
    assert found["earlier"]["outcome"] == earlier["verdict"]["outcome"]

    page = Path("quarter/report.html").read_text(encoding="utf-8")
    assert "Signature" in page
    assert f"{found['score_psi']:.3f}" in page
    assert "Drift: " in run_command("report", "quarter").printed
    assert fairsift.load_result("quarter").to_html() == page
    assert run_command(*shlex.split(found["origin"]["command"])[1:], "--json").document == found
    assert result.check(later).to_dict()["groups"] == found["groups"]


def test_each_groups_calibration_is_measured_again(run, later):
    result = fairsift.load_result(run)
    review = result.check(later)
    found = review.to_dict()["comparisons"][0]["evidence"]["calibration"]
    probabilities = result.model.predict_proba(later)[:, list(result.model.classes_).index("yes")]
    by_hand = later.assign(chance=probabilities).groupby("group")["chance"].mean().to_dict()
    predicted = {each["group"]: each["predicted"]["selected"]["value"] for each in found}
    assert predicted == pytest.approx(by_hand)
    assert "Do the probabilities hold for each group?" in review.to_html()


def test_on_the_held_out_rows_it_gives_the_runs_own_figures(run, monkeypatch):
    monkeypatch.setattr(RowHashes, "found_in", lambda *_: None)
    result = fairsift.load_result(run)
    rows = loans(1500).iloc[result.holdout_scores()["row"]]
    for alternative in None, 1:
        found = result.check(rows, alternative=alternative).to_dict()
        assert found["score_psi"] == pytest.approx(0)
        for key in "approval_rate", "impact_ratio", "gmean", "auc":
            now, then = found["summary"][key], found["earlier"]["summary"][key]
            for side in "selected", "baseline":
                assert now[side]["value"] == pytest.approx(then[side]["value"])


def test_the_stability_index_is_the_one_by_hand(later):
    train, test = loans(400), loans(300, seed=2)
    result = whole_model(train, test=test)
    later["purpose"] = later["purpose"].replace("study", "boat")
    later.loc[:99, "area"] = np.nan
    found = result.check(later).to_dict()
    drift = {each["column"]: each["psi"] for each in found["drift"]}
    assert sorted(drift) == sorted(COLUMNS)
    assert drift["income"] == pytest.approx(by_tenths(train["income"], later["income"]))
    levels = ["boat", "car", "home", "study"]
    counts = ([(each["purpose"] == level).sum() for level in levels] for each in (train, later))
    assert drift["purpose"] == pytest.approx(psi(*counts))
    assert drift["area"] > 1 > 0.1 > drift["debt"]
    scores = (result.model.predict_proba(each)[:, 1] for each in (test, later))
    assert found["score_psi"] == pytest.approx(by_tenths(*scores))
    assert {"drift", "unlike_training"} <= {each["code"] for each in found["warnings"]}


def test_a_flag_that_is_mostly_on_can_drift():
    train, rows = loans(400).assign(area=np.arange(400) % 25 > 0), loans(200, seed=1)
    result = whole_model(train.astype({"area": float}), test=rows.assign(area=1.0))
    (drift, *_) = result.check(rows.assign(area=np.arange(200) % 2.0)).to_dict()["drift"]
    assert (drift["column"], drift["psi"]) == ("area", pytest.approx(psi([1, 24], [1, 1])))


@pytest.mark.parametrize("blank", [True, False])
def test_without_outcomes_there_are_approvals_and_no_verdict(run, later, blank):
    known = run_command("check", run, "later.csv", "--json").document
    rows = later.assign(repaid=None) if blank else later.drop(columns="repaid")
    rows.to_csv("open.csv", index=False)
    assert "no verdict" in run_command("check", run, "open.csv", "--out", "quarter").printed
    found = json.loads(Path("quarter/result.json").read_text())
    assert (found["comparisons"], found["drift"]) == ([], known["drift"])
    for side in "selected", "baseline":
        assert rates(found, side) == pytest.approx(rates(known, side))
        low, high = sorted(rates(found, side).values())
        assert found["summary"]["impact_ratio"][side]["value"] == pytest.approx(low / high)
        assert found["summary"]["gmean"][side]["value"] is None
    page = fairsift.load_result("quarter").to_html()
    assert "Signature" in page
    assert "G-mean" not in page


@pytest.mark.parametrize("cut", [{"approved": ">=0.5"}, {"approval_rate": 0.6}])
def test_a_model_in_use_keeps_its_cut_off(later, cut):
    train = loans(400)
    selected(train, test=loans(200, seed=2), exclude="id", current_score="old", **cut, out="run")
    later["old"] += 1
    result = fairsift.load_result("run")
    cutoff = 0.5 if "approved" in cut else np.sort(train["old"])[159:161].mean()
    wanted = (later["old"] > cutoff).groupby(later["group"]).mean().to_dict()
    assert rates(result.check(later).to_dict(), "baseline") == pytest.approx(wanted)
    with pytest.raises(fairsift.InputError, match="need the column 'old'"):
        result.check(later.drop(columns="old"))


def test_the_runs_filter_holds_unless_another_is_given(later):
    result = whole_model(where="income<60")
    assert result.check(later).to_dict()["rows"] == (later["income"] < 60).sum()
    assert result.check(later, where="income>55").to_dict()["rows"] == (later["income"] > 55).sum()


def test_it_says_when_the_model_is_given_a_group(later):
    result = selected(require=[*COLUMNS, "group"], keep_sensitive=True)
    assert "sensitive column 'group'" in result.check(later).text


def test_it_says_when_the_rows_are_not_new_and_spares_the_run(run, command, later):
    assert "confirm nothing" in run_command("check", run, command[1]).err
    ran = run_command("check", run, "later.csv", "--out", run)
    assert (ran.status, "Nothing was overwritten" in ran.err) == (2, True)
