"""Training weights, settings, objectives and the frontier, through `select`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import fairsift

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


def applicants(rows=8_000):
    """`skill` and `area` both bear on the outcome, and `area` is lower for women."""
    rng = np.random.default_rng(0)
    skill, area, noise, luck = rng.standard_normal((4, rows))
    sex = rng.choice(["F", "M"], rows)
    area -= 1.5 * (sex == "F")
    hired = (skill + 0.25 * area + 0.8 * luck > 0) * 1
    return pd.DataFrame({"skill": skill, "area": area, "noise": noise, "sex": sex, "hired": hired})


def select(table, **given):
    usual = {"target": "hired", "favourable": 1, "sensitive": "sex", "learner": "logistic"}
    usual |= {"seed": 0, "jobs": 1, "population": 10, "generations": 4, "folds": 2}
    return fairsift.select(table, **usual | given)


def approvals(result, model, by="sex"):
    rows = result.holdout_scores()
    return rows.groupby(by)[f"{model}_decision"].mean()


@pytest.fixture(scope="module")
def table():
    return applicants()


@pytest.fixture(scope="module")
def weighted(table):
    return select(table, vary="weights")


def test_weights_alone_narrow_the_gap_and_keep_every_column(weighted):
    assert (weighted.outcome, weighted.dropped) == ("improved", [])
    assert np.ptp(approvals(weighted, "selected")) < 0.7 * np.ptp(approvals(weighted, "baseline"))
    cells = {cell["group"]: cell for cell in weighted.to_dict()["model"]["training_weights"]}
    odds = {group: cell["favourable"] / cell["unfavourable"] for group, cell in cells.items()}
    assert odds["F"] > 1 > odds["M"]


def test_no_alternative_wins_by_approving_more(weighted):
    rows = weighted.holdout_scores()
    assert rows["selected_decision"].mean() == pytest.approx(
        rows["baseline_decision"].mean(), abs=0.015
    )


def test_weights_do_not_reach_the_measures(weighted):
    gap = 1 - weighted.to_dict()["holdout"]["selected"]["discrimination_score"]
    assert gap == pytest.approx(np.ptp(approvals(weighted, "selected")), abs=1e-6)


def test_every_model_is_blind_and_deterministic(weighted, table):
    frontier = weighted.to_dict()["evidence"]["frontier"]
    assert 1 <= len(frontier) <= 5
    assert all(entry["model"]["training_weights"] for entry in frontier)
    rows = table[:300].drop(columns="hired")
    for model in weighted.model, *map(weighted.frontier_model, range(len(frontier))):
        decisions = model.predict(rows)
        assert np.array_equal(decisions, model.predict_proba(rows)[:, 1] > model.cutoff_)
        for same in rows.assign(sex="F"), rows.assign(sex="M"), rows.drop(columns="sex"):
            assert np.array_equal(model.predict(same), decisions)
        assert np.array_equal(model.predict(rows[::-1])[::-1], decisions)
        assert model.predict(rows[7:8])[0] == decisions[7]


def test_the_held_out_rows_choose_neither_the_answer_nor_the_frontier(table):
    def models(test):
        found = select(table[:3_000], test=test, vary="columns,weights", generations=2).to_dict()
        return found["model"], [entry["model"] for entry in found["evidence"]["frontier"]]

    test = table[3_000:4_000]
    assert models(test) == models(test.assign(hired=1 - test["hired"]))


def test_weights_are_never_a_default(table):
    found = select(table[:2_000], generations=2).to_dict()
    models = [found["model"], *(entry["model"] for entry in found["evidence"]["frontier"])]
    assert not any(model["training_weights"] for model in models)


def stump(table, **given):
    tree = DecisionTreeClassifier(max_depth=6)
    wanted = {"measures": ["discrimination_score"], "accuracy_tolerance": 0.05, "vary": "settings"}
    return tree, select(table, learner=tree, space={"max_depth": [1]}, **wanted, **given)


def test_a_setting_is_changed_when_it_narrows_the_gap(table):
    first_split = DecisionTreeClassifier(max_depth=1).fit(table[["skill"]], table["hired"])
    share = float(first_split.predict(table[["skill"]]).mean())
    tree, result = stump(table, test=table[:2_000], approval_rate=share)
    assert result.to_dict()["model"]["changed_settings"] == {"max_depth": 1}
    assert (result.model.estimator_.max_depth, tree.max_depth) == (1, 6)


def test_a_model_whose_ties_keep_it_from_the_baselines_volume_is_not_the_answer(table):
    found = stump(table)[1].to_dict()
    assert found["model"]["changed_settings"] == {}
    assert "tied_answer" in {each["code"] for each in found["warnings"]}


def test_the_impact_ratio_rises_when_it_is_the_objective(table):
    result = select(table, vary="columns,weights", objective="impact-ratio", accuracy="auc")
    before, after = (approvals(result, model) for model in ("baseline", "selected"))
    assert after.min() / after.max() > before.min() / before.max() + 0.05
    assert result.outcome == "improved"
    assert "impact ratio" in result.text


def test_a_stubborn_gap_does_not_hide_a_gain_on_another_attribute(table):
    merit = table["skill"] + 0.25 * (table["area"] + 1.5 * (table["sex"] == "F"))
    young = merit + np.random.default_rng(1).standard_normal(len(table)) < -0.5
    both = table.assign(age=np.where(young, "young", "old"))
    result = select(both, sensitive=["sex", "age"], accuracy_tolerance=0.03)
    assert np.ptp(approvals(result, "baseline", "age")) > np.ptp(approvals(result, "baseline"))
    assert "area" in result.dropped


def test_columns_that_move_together_count_singly_against_the_limit(table):
    result = select(table[:1_500], together=[["area", "noise"]], max_features=2, generations=2)
    assert result.selected == ["skill"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"strategy": "lgaffs", "vary": "columns,weights"}, "lgaffs"),
        ({"vary": "colums"}, "columns"),
        ({"vary": "settings", "learner": LogisticRegression()}, "space"),
        ({"space": {"depth": [1, 2]}}, "depth"),
        ({"vary": "weights", "max_features": 1}, "add columns to"),
    ],
)
def test_a_lever_that_cannot_act_is_refused_by_name(table, given, message):
    with pytest.raises(fairsift.InputError, match=message):
        select(table[:500], **given)
