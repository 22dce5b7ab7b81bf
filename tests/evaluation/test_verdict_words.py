"""What a verdict says: a short summary, whatever should stop a signature, and advice."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairsift
from tests.evaluation.simulated import compared, held_out, judge, simulate
from tests.support.internals import (
    Attribute,
    CellWeights,
    Circumstances,
    Estimate,
    Failures,
    Figure,
    FixedGap,
    KeptProxy,
    Predictions,
    changes_in,
)
from tests.support.tables import lending_frame

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

BIASED = {"markdown": 0.5}
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group", "seed": 0}
SEARCHED = Circumstances("held-out rows", ("columns",))


def models(selected, baseline, n_rows=8_000):
    return simulate(np.random.default_rng(0), n_rows, selected, baseline, n_seeds=1)


@pytest.fixture(scope="module")
def run():
    short = {"learner": "logistic", "population": 12, "generations": 3, "jobs": 1}
    return fairsift.select(lending_frame(4_000), **ROLES, **short)


def said(verdict, *kinds):
    return [each["text"] for each in verdict["sentences"] if each["kind"] in kinds]


def summary_of(verdict):
    return " ".join(said(verdict, "outcome", "changed", "cost", "remaining"))


def test_a_search_says_what_it_changed_and_how_to_confirm_it(run):
    document = run.to_dict()
    verdict = document["verdict"]
    assert [each["kind"] for each in verdict["sentences"]] == [
        *("outcome", "changed", "cost", "remaining", "advice")
    ]
    assert verdict["text"] == " ".join(each["text"] for each in verdict["sentences"])
    assert "The alternative dropped 'area_score'" in summary_of(verdict)
    change = document["evidence"]["holdout"]["summary"]["gmean"]["change"]
    cost = f"an estimated {change['value']:+.3f} (at worst {change['low']:+.3f})"
    assert cost in summary_of(verdict)
    assert verdict["tested"]["level"] == 0.05
    assert "fairsift check DIR NEWDATA" in " ".join(said(verdict, "advice"))


@pytest.mark.parametrize("objective", ["gaps", "impact-ratio"])
def test_the_summary_is_short_and_only_the_advice_has_flags(run, objective):
    names = [f"a long column {k}" for k in range(40)]
    record = replace(
        run._document.model,
        removed=tuple(names[:15]),
        added=tuple(names[15:25]),
        influence=dict.fromkeys(names[25:], 0.25),
        training_weights=(CellWeights("group", "b", 0.5, 2),),
        changed_settings={"max_depth": 3, "min_leaf": 5},
    )
    known = replace(
        SEARCHED,
        changes=changes_in(record),
        sensitive=("sex",),
        proxies=(KeptProxy("area", "group", 0.8),),
        influence={"area": 0},
        weighted=("group",),
        failures=Failures(2, 30, "ValueError: no\nway"),
        tied=True,
    )
    problem, predictions = models({}, BIASED)
    rng, scores = np.random.default_rng(1), predictions.scores.copy()
    others = [
        Attribute(f"a long name {k}", ("one group", "the other"), rng.integers(2, size=8_000))
        for k in range(2)
    ]
    scores[0] -= 0.15 * sum(each.codes - 0.5 for each in others)
    problem = replace(problem, attributes=(*problem.attributes, *others))
    verdict = judge(problem, Predictions(scores, (scores > 0.5) * 1.0), known, objective=objective)
    assert verdict.outcome == "trade_off"
    assert len(f"{verdict.headline}: {verdict.summary}".split()) <= 80
    cautions = " ".join(verdict.cautions)
    assert "--" not in verdict.summary + cautions
    for words in "sensitive column", "2 of 30", "used in training", "share a score", "at 0% of its":
        assert words in cautions


def test_a_change_of_influence_or_weights_alone_is_a_change(run):
    kept = replace(run._document.model, removed=(), influence={})
    assert changes_in(kept) == ()
    assert changes_in(replace(kept, influence={"area": 0}))[0] == "cut the influence of area to 0%"
    weights = (CellWeights("group", "b", 0.5, 2),)
    assert changes_in(replace(kept, training_weights=weights))[0].startswith("weighted the")


def _needs_every_column(table):
    return table[["x", "y", "z"]]


def test_a_search_whose_alternatives_failed_says_why_and_what_to_do():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((300, 3)), columns=["x", "y", "z"])
    data["group"] = np.where(data["y"] > 0, "a", "b")
    data["repaid"] = np.where(
        data["x"] + 0.3 * data["y"] + rng.standard_normal(300) > 0, "yes", "no"
    )
    model = make_pipeline(FunctionTransformer(_needs_every_column), LogisticRegression())
    verdict = fairsift.select(data, **ROLES, learner=model, vary="columns").to_dict()["verdict"]
    assert "the learner failed on most alternatives" in summary_of(verdict)
    cautions = said(verdict, "sensitive", "caution")
    assert "no better one exists. The first failure was KeyError" in cautions[0]
    assert "--require" in " ".join(said(verdict, "advice"))


def test_the_advice_after_no_change_is_to_vary_more():
    assert "--vary columns,influence)" in judge(*models(BIASED, BIASED), SEARCHED).advice


@pytest.mark.parametrize("unchanged", [False, True])
def test_the_gap_that_remains_is_always_given(unchanged):
    both = models(BIASED, BIASED)
    found = compared(*both)
    summary = judge(*both, Circumstances(unchanged=unchanged), found=found).summary
    gap, ratio = found.summary.gaps["discrimination_score"], found.summary.impact_ratio
    assert f"a gap of {gap.selected.value:.3f} in approval rate remains:" in summary
    assert f"of 'a' (adverse impact ratio {ratio.selected.value:.2f})" in summary


@pytest.mark.parametrize(("change", "way"), [(0.1, "rose"), (-0.1, "fell")])
def test_consistency_is_reported_and_decides_nothing(change, way):
    both = models({}, BIASED)
    found = compared(*both)
    found.own_cutoffs.scores["consistency"] = Figure(
        *(Estimate(value, value - 0.01, value + 0.01) for value in (0.8 + change, 0.8, change))
    )
    verdict = judge(*both, found=found)
    assert verdict.outcome == "improved"
    assert f"like people) {way} from 0.800" in " ".join(verdict.notes)


def test_one_decision_for_all_is_called_out():
    assert "nearly everyone" in judge(*models({"shift": 3}, {"shift": 3})).notes[0]


def test_notes_say_who_is_approved_more_and_who_less():
    lowered, shared, raised = (
        " ".join(judge(*models({"shift": shift}, BIASED)).notes) for shift in (-0.3, 0, 0.3)
    )
    assert "approves fewer of 'a' (" in lowered
    assert "without any group being approved more" in lowered
    assert re.search(r"approves more of 'b' \(4.* to .*\), and fewer of 'a'", shared)
    assert "approves more of 'b'" in raised
    assert "without any group" not in shared + raised
    assert "worse" not in lowered + shared + raised


def test_a_gain_that_belongs_to_one_approval_rate_is_said_to():
    problem, predictions = models({}, BIASED, 12_000)
    assert "belongs to" not in judge(problem, predictions, approval_rate=0.15).text
    scores = predictions.scores.copy()
    scores[0, 0, (problem.attributes[0].codes == 1) & (scores[0, 0] < 0.85)] *= 0.5
    both = problem, Predictions(scores, (scores > 0.5) * 1.0)
    found = compared(*both, approval_rate=0.15)
    verdict = judge(*both, found=found)
    assert verdict.outcome == "improved"
    assert "belongs to the approval rate of 15%: at the models' own" in verdict.text
    (curve,) = found.ratio_curves
    assert curve.selected[2] > curve.baseline[2]
    assert curve.selected[9] < curve.baseline[9]


def test_a_gain_that_the_held_out_rows_alone_do_not_show_is_said_to_be_one():
    test, predictions, earlier = held_out(*models({"markdown": -0.3}, {}))
    # Only the earlier rows have a gap that this movement could close.
    scores = earlier.scores - 0.2 * earlier.problem.attributes[0].codes
    gap = FixedGap("group", "discrimination_score", "a", "b")
    verdict = judge(test, predictions, SEARCHED, gap, earlier._replace(scores=scores))
    assert verdict.tested.after < verdict.tested.before
    assert "counting the training rows too" in verdict.summary
    assert verdict.cautions[0].startswith("On the held-out rows alone, the gap in approval rate")
