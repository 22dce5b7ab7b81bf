"""One rule turns scores into decisions, in the search, the verdict and the delivered model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import fairsift

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

ROLES = {"target": "repaid", "favourable": 1, "sensitive": "group"}
COLUMNS = ["income", "debt"]


def loans(rows, alike=0.0, seed=0):
    """The share `alike` of the applicants sent the same thin file."""
    rng = np.random.default_rng(seed)
    income, debt = rng.normal(size=(2, rows)) * (rng.random(rows) >= alike)
    repaid = (income - debt + rng.logistic(size=rows) > 0) * 1
    group = rng.choice(["A", "B"], rows)
    return pd.DataFrame({"income": income, "debt": debt, "group": group, "repaid": repaid})


def select(table, **given):
    usual = {"learner": "logistic", "population": 2, "generations": 1, "seed": 0, "jobs": 1}
    return fairsift.select(table, **ROLES, **usual | given)


def tie_warnings(result):
    return [w["message"] for w in result.to_dict()["warnings"] if w["code"] == "tied_scores"]


@pytest.mark.parametrize("rate", [0.2, 0.4, 0.6])
@pytest.mark.parametrize(
    "learner",
    ["logistic", DecisionTreeClassifier(max_depth=3), RandomForestClassifier(40)],
    ids=["linear", "few leaves", "memorises its rows"],
)
def test_a_model_approves_the_nearest_share_that_its_scores_allow_on_new_rows(learner, rate):
    result = select(loans(2_500, 0.3), learner=learner, require=COLUMNS, approval_rate=rate)
    new = loans(10_000, 0.3, seed=1)
    scores = np.sort(result.model.predict_proba(new)[:, 1])
    reachable = 1 - np.searchsorted(scores, scores) / len(scores)
    nearest = np.abs(reachable - rate).min()
    assert abs(result.model.predict(new).mean() - rate) < nearest + 0.035
    if not 0.005 < nearest < 0.04:
        assert bool(tie_warnings(result)) == (nearest > 0.02)


def test_a_banded_score_is_judged_at_the_rate_that_was_asked_for():
    table = loans(1_500)
    table["grade"] = np.digitize(table["income"] - table["debt"], [-1.5, 1.5])
    result = select(table, current_score="grade", approval_rate=0.5)
    (warning,) = tie_warnings(result)
    assert "the baseline approve 50.0%" in warning
    held_out, rows = result.to_dict()["evidence"]["holdout"], result.holdout_scores()
    judged = held_out["summary"]["approval_rate"]
    assert [judged[model]["value"] for model in ("baseline", "selected")] == pytest.approx(
        [0.5] * 2
    )
    delivered = held_out["fixed_cutoffs"]["approval_rate"]["baseline"]["value"]
    assert delivered == pytest.approx(rows["baseline_decision"].mean())
    assert abs(delivered - 0.5) > 0.3
    at_equal_rates = held_out["requested_rate"]["scores"]["gmean"]["change"]["value"]
    assert f"changed by an estimated {at_equal_rates:+.3f}" in result.text


def test_an_audit_and_a_comparison_say_when_ties_keep_a_score_from_the_rate():
    table = loans(1_000).assign(grade=[1] * 700 + [2] * 300)
    scores = {"current_score": "grade", "alternative_score": "income"}
    for rate, count in (0.5, 1), (0.31, 0):
        audit = fairsift.audit(table, sensitive="group", prediction="grade", approval_rate=rate)
        assert audit.to_dict()["selection_rate"] == pytest.approx(rate)
        for review in audit, fairsift.compare(table, **ROLES, **scores, approval_rate=rate):
            said = tie_warnings(review)
            assert len(said) == count
            assert all("'grade'" in each and "30.0%" in each for each in said)


@pytest.mark.parametrize("name", ["weight", "row", "outcome", "selected_score"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_stored_rows_open_whatever_the_attribute_is_called(tmp_path, name, weight):
    table = loans(300).assign(w=2.0).rename(columns={"group": name})
    roles = ROLES | {"sensitive": name, "weight": weight}
    small = {"learner": "logistic", "population": 2, "generations": 1}
    result = fairsift.select(table, **roles, **small, out=tmp_path)
    pd.testing.assert_frame_equal(
        fairsift.load_result(tmp_path).holdout_scores(), result.holdout_scores()
    )
