"""--calibrate changes no decision, and --cutoff is the baseline's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fairsift
from tests.production.loans import COLUMNS, FLAGS, loans, selected, whole_model
from tests.support.command import run_command

TIMID = make_pipeline(StandardScaler(), LogisticRegression(C=0.002))


def test_calibration_mends_the_probabilities_and_changes_no_decision():
    table, rows = loans(1500), loans(5000, seed=1)
    plain = selected(table, learner=TIMID)
    selected(table, learner=TIMID, calibrate=True, out="run")
    result = fairsift.load_result("run")
    before, after = (each.model.predict_proba(rows)[:, 1] for each in (plain, result))
    assert_array_equal(result.model.predict(rows), plain.model.predict(rows))
    assert_array_equal(after > result.model.cutoff_, result.model.predict(rows) == "yes")
    assert_array_equal(np.argsort(after), np.argsort(before))
    assert result.outcome == plain.outcome
    tenths, repaid = np.argsort(before).reshape(10, -1), (rows["repaid"] == "yes").to_numpy()
    errors = [np.abs((each - repaid)[tenths].mean(axis=1)).max() for each in (before, after)]
    assert errors[1] < 0.07 < 0.15 < errors[0]

    document, held_out = result.to_dict(), result.holdout_scores()
    record = document["model"]
    assert record["cutoff"] == result.model.cutoff_
    assert record["calibration"]["own_cutoff"] == plain.model.cutoff_
    delivered = result.model.predict_proba(table.iloc[held_out["row"]])[:, 1]
    assert_allclose(held_out["selected_score"], delivered)
    for each in document["evidence"]["holdout"]["calibration"]:
        mean = delivered[held_out["group"] == each["group"]].mean()
        assert each["predicted"]["selected"]["value"] == pytest.approx(mean)
    assert "cannot mend each group" in result.to_html()
    assert result.frontier_model(0).calibration_


def test_margins_become_probabilities():
    learner, rows = make_pipeline(StandardScaler(), LinearSVC()), loans(50, seed=1)
    plain, model = (whole_model(learner=learner, calibrate=c).model for c in (False, True))
    slope, intercept = model.calibration_
    margins = plain.decision_function(rows) + plain.cutoff_
    assert_allclose(model.predict_proba(rows)[:, 1], expit(slope * margins + intercept))
    assert_array_equal(model.predict(rows), plain.predict(rows))


def test_a_model_that_learnt_nothing_is_left_as_it_is():
    with pytest.warns(fairsift.FairsiftWarning, match="not calibrated"):
        result = whole_model(learner=DummyClassifier(strategy="most_frequent"), calibrate=True)
    assert result.model.calibration_ is result.to_dict()["model"]["calibration"] is None


def test_a_forests_certainties_keep_their_order():
    forest, rows = {"learner": "forest", "trees": 4, "leaf_size": 1}, loans(200, seed=1)
    plain, model = (whole_model(loans(300), **forest, calibrate=c).model for c in (False, True))
    before, after = (each.predict_proba(rows)[:, 1] for each in (plain, model))
    assert {0, 0.5, 1} <= set(before)
    assert_array_equal(*(np.unique(each, return_inverse=True)[1] for each in (before, after)))
    assert_array_equal(model.predict(rows), plain.predict(rows))


def test_the_baseline_approves_above_the_cutoff_and_the_others_as_many():
    loans(3000).to_csv("loans.csv", index=False)
    more = "--learner", "logistic", "--accuracy-tolerance", 0.1, "--cutoff", 0.8, "--calibrate"
    more += "--vary", "influence"
    assert run_command("select", "loans.csv", *FLAGS, *more, "--out", "run").status == 0
    result = fairsift.load_result("run")
    rows = result.holdout_scores()
    assert result.model.influence_
    assert_array_equal(rows["baseline_score"] > 0.8, rows["baseline_decision"])
    assert rows["selected_decision"].mean() == pytest.approx(
        rows["baseline_decision"].mean(), abs=0.04
    )
    assert "--cutoff 0.8" in result.to_dict()["origin"]["command"]


@pytest.mark.parametrize("cutoff", ["half", "prior", 0.7])
def test_each_spelling_of_the_cutoff_reaches_every_entry_point(cutoff):
    table = loans(300)
    wanted = {"half": 0.5, "prior": (table["repaid"] == "yes").mean()}.get(cutoff, cutoff)
    result = whole_model(table, test=loans(100, seed=1), cutoff=cutoff)
    assert result.model.cutoff_ == pytest.approx(wanted)
    small = {"pos_label": "yes", "generations": 1, "cv": 2, "n_jobs": 1, "random_state": 0}
    X, y, groups = table[["income"]], table["repaid"], table["group"]
    search = fairsift.AlternativeSearchCV(LogisticRegression(), cutoff=cutoff, **small)
    assert search.fit(X, y, groups).best_estimator_.cutoff_ == pytest.approx(wanted)
    selector = fairsift.FairFeatureSelector(cutoff=cutoff, n_estimators=3, **small)
    assert selector.fit(table[COLUMNS], y, groups).get_support().any()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"approval_rate": 0.5}, "--approval-rate"),
        ({"current_score": "old", "approved": ">0", "exclude": "id"}, "--current-score"),
        ({"learner": LinearSVC()}, "probabilit"),
    ],
)
def test_a_cutoff_that_cannot_act_is_refused(more, message):
    with pytest.raises(fairsift.InputError, match=message):
        selected(cutoff=0.8, **more)
