"""`predict`, `export` and `check` at another cut-off than the one that was signed."""

import json
import runpy
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fairsift
from tests.production.loans import COLUMNS, loans, selected, whole_model
from tests.support.command import run_command

SAMPLES = Path(__file__).parents[1] / "samples"
UNSIGNED = "not the cut-off that was signed"


def share(model, rows):
    return np.mean(model.predict(rows) == "yes")


def approved(review):
    rates = review.to_dict()["summary"]["approval_rate"]
    return rates["selected"]["value"], rates["baseline"]["value"]


@pytest.mark.parametrize("policy", [{"cutoff": 0.8}, {"approval_rate": 0.35}])
@pytest.mark.parametrize("calibrate", [False, True])
def test_it_is_the_cutoff_that_select_would_have_set(policy, calibrate, later):
    signed, wanted = (whole_model(calibrate=calibrate, **each) for each in ({}, policy))
    with pytest.warns(fairsift.FairsiftWarning, match=UNSIGNED):
        moved = signed.model_at(**policy)
    assert moved.cutoff_ == pytest.approx(wanted.model.cutoff_, abs=1e-12)
    assert_array_equal(moved.predict(later), wanted.model.predict(later))
    assert_array_equal(moved.predict_proba(later), signed.model.predict_proba(later))
    assert signed.model.cutoff_ != moved.cutoff_
    assert approved(signed.check(later, **policy)) == approved(wanted.check(later))
    assert wanted.model_at(**policy) is wanted.model


def test_every_stored_model_approves_as_many_as_the_baseline(run):
    result, rows = fairsift.load_result(run), loans(4000, seed=2)
    assert result.to_dict()["evidence"]["frontier"]
    alternative, baseline = approved(result.check(rows, cutoff=0.85))
    assert 0.1 < baseline < share(result.model, rows) - 0.2
    assert alternative == pytest.approx(baseline, abs=0.04)
    for entry in None, 0:
        at_cutoff = result.model_at(cutoff=0.85, alternative=entry)
        assert share(at_cutoff, rows) == pytest.approx(baseline, abs=0.04)
        at_rate = result.model_at(approval_rate=0.3, alternative=entry)
        assert share(at_rate, loans(1500)) == pytest.approx(0.3, abs=0.02)
        best = rows[at_rate.predict(rows) == "yes"]
        assert share(at_rate, best) == 1


def test_a_cutoff_next_to_a_tie_falls_on_its_right_side():
    table = loans(1500)
    result = whole_model(table, learner=DecisionTreeClassifier(max_depth=2))
    tie = np.unique(result.model.predict_proba(table)[:, 1])[1]
    for cutoff in tie - 1e-6, tie + 1e-6:
        expected = result.check(loans(seed=1), cutoff=cutoff).to_dict()["unsigned_cutoff"]
        above = np.mean(result.model.predict_proba(table)[:, 1] > cutoff)
        assert expected["expected_rate"] == pytest.approx(above, abs=0.03)


def test_reasons_follow_the_new_pass_mark():
    table = loans(4000)
    result = whole_model(table)
    model = result.model_at(approval_rate=0.15)
    scores, parts = model.predict_proba(table)[:, 1], model.contributions(table)
    passing = scores > model.cutoff_
    just_passing = passing & (scores <= np.quantile(scores[passing], 0.1))
    first = (parts[just_passing].mean() - parts).idxmax(axis=1)

    reasons = model.reasons(table)["reason_1"]
    assert_array_equal(reasons.isna(), passing)
    assert np.mean(reasons[~passing] == first[~passing]) > 0.85
    result.export("service", approval_rate=0.15)
    reference = json.loads(Path("service/model.json").read_text())["reasons"]["reference"]
    assert_allclose(pd.Series(reference)[COLUMNS], parts[just_passing].mean()[COLUMNS], atol=0.2)


def test_the_commands_agree_and_say_that_it_is_unsigned(run, later):
    policy = "--cutoff", 0.85
    ran = run_command("predict", run, "later.csv", "--out", "decided.csv", *policy)
    assert "not the one that was signed" in " ".join(ran.printed.split())
    exported = run_command("export", run, "--out", "service", *policy, "--json").document
    checked = run_command("check", run, "later.csv", "--out", "review", *policy, "--json").document
    facts = json.loads(Path("service/model.json").read_text())

    result = fairsift.load_result(run)
    assert exported["unsigned_cutoff"] == checked["unsigned_cutoff"] == facts["unsigned_cutoff"]
    assert facts["unsigned_cutoff"]["signed_cutoff"] == result.model.cutoff_ < facts["cutoff"]
    assert facts["run"] == result.to_dict()["run"]
    assert UNSIGNED in Path("service/README.md").read_text()
    assert UNSIGNED in Path("review/report.html").read_text().partition("<dl")[0]
    assert "--cutoff 0.85" in checked["origin"]["command"]
    assert "fell" not in checked["text"]

    decided = pd.read_csv("decided.csv")
    served = runpy.run_path("service/score.py")["score"](later)
    assert_array_equal(decided["decision"] == "yes", decided["score"] > facts["cutoff"])
    for name in "decision", "reason_1", "reason_2":
        assert_array_equal(served[name].fillna(""), decided[name].fillna(""))
    assert checked["summary"]["approval_rate"]["selected"]["value"] == pytest.approx(
        np.mean(decided["decision"] == "yes")
    )


def test_a_baseline_known_by_its_scores_moves_too():
    table, rows = (
        each.assign(old=expit(each["old"])) for each in (loans(1500), loans(2000, seed=1))
    )
    selected(table, exclude="id", current_score="old", approved=">0.5", out="run")
    result = fairsift.load_result("run")
    alternative, baseline = approved(result.check(rows, cutoff=0.8))
    assert baseline == pytest.approx(np.mean(rows["old"] > 0.8))
    assert alternative == pytest.approx(baseline, abs=0.05)
    assert_allclose(approved(result.check(rows, approval_rate=0.25)), 0.25, atol=0.05)


def test_the_stored_cutoffs_are_nobodys_score():
    table = loans()
    scores = whole_model(table, out="run").model.predict_proba(table)[:, 1]
    manifest = json.loads(zipfile.ZipFile("run/models.zip").read("manifest.json"))
    curve = manifest["approval_curves"]["answer"]
    stored = np.array([cutoff for cutoff, _ in curve["quantiles"] + curve["shares"]])
    assert len(stored) > 100
    assert np.abs(stored[:, None] - scores).min() > 1e-9


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cutoff", 85], "between 0 and 1"),
        (["--approval-rate", 0], "between 0 and 1"),
        (["--cutoff", 0.8, "--approval-rate", 0.5], "only one"),
    ],
)
def test_a_bad_policy_is_refused(run, flags, words):
    ran = run_command("export", run, "--out", "service", *flags)
    assert ran.status == 2
    assert words in " ".join(ran.err.split())
    assert not Path("service").exists()


def test_a_baseline_without_probabilities_takes_only_a_rate():
    table = loans().fillna(30)
    result = whole_model(table, learner=LinearSVC())
    with pytest.raises(fairsift.InputError, match="Give --approval-rate"):
        result.model_at(cutoff=0.8)
    assert share(result.model_at(approval_rate=0.3), table) == pytest.approx(0.3, abs=0.04)


def test_an_older_folder_says_what_to_do():
    shutil.copytree(SAMPLES / "models-v1", "old")
    ran = run_command("export", "old", "--out", "service", "--approval-rate", 0.4)
    assert ran.status == 2
    assert "same select command again" in " ".join(ran.err.split())


def test_the_sample_of_this_format_takes_another_rate():
    model = fairsift.load_result(SAMPLES / "models-v2").model_at(approval_rate=0.4)
    rows = loans(2000, seed=3)
    assert share(model, rows) == pytest.approx(0.4, abs=0.08)
    assert model.reasons(rows)["reason_1"].notna().any()


@pytest.mark.parametrize(
    "champion",
    [LogisticRegression(), RandomForestClassifier(10, max_depth=4, random_state=0), LinearSVC()],
)
def test_a_drop_in_replacement_keeps_its_rates_after_its_scores_are_moved(champion):
    columns, seen, table = COLUMNS[:3], loans(seed=5).fillna(30), loans(1500).fillna(30)
    champion.fit(seen[columns], seen["repaid"])
    given = {"model": champion, "accuracy_tolerance": 0.1, "seed": 0, "jobs": 1}
    roles = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
    result = fairsift.select(
        table, **roles, **given, test=loans(seed=1).fillna(30), approval_rate=0.85
    )
    assert result.model.influence_
    assert share(result.model_at(approval_rate=0.4), table) == pytest.approx(0.4, abs=0.01)
