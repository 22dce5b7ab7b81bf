import re
from dataclasses import replace

import numpy as np
import pytest

from fairsift._data.problem import Attribute
from fairsift._documents.figures import Estimate, Figure
from fairsift._stats.comparison import Predictions
from tests.evaluation.simulated import MARKDOWN, compared, held_out, judge, simulate
from tests.support.searches import planted_proxy, random_groups

BIASED = {"markdown": 0.5}


def comparisons(selected, all_features, **options):
    return compared(*simulate(np.random.default_rng(0), 8_000, selected, all_features), **options)


def improved_of(runs, *arguments, **options):
    rng = np.random.default_rng(1)
    verdicts = [judge(compared(*simulate(rng, *arguments, **options), k)) for k in range(runs)]
    return sum(verdict.outcome == "improved" for verdict in verdicts)


@pytest.mark.parametrize(
    ("selected", "all_features", "outcome", "words"),
    [
        ({}, BIASED, "improved", "the gap narrowed for 'group' in approval rate (0.1"),
        ({"noise": 0.7}, BIASED, "trade_off", "accuracy fell (G-mean from"),
        (BIASED, {"noise": 0.7}, "trade_off", "the gap widened"),
        (BIASED, {}, "worse", "the gap widened"),
        ({"noise": 0.7}, {}, "worse", "accuracy fell"),
        (BIASED, BIASED, "no_reliable_change", "no gap between groups reliably narrowed or"),
        ({}, {"noise": 0.7}, "no_reliable_change", "accuracy rose"),
        ({"markdown": -0.6}, BIASED, "worse", "the gap widened"),
    ],
)
def test_each_outcome(selected, all_features, outcome, words):
    verdict = judge(comparisons(selected, all_features))
    assert verdict.outcome == outcome
    assert words in verdict.text


def test_the_user_sets_how_much_accuracy_may_go():
    assert judge(comparisons({"noise": 0.7}, BIASED), tolerance=0.2).outcome == "improved"


def test_approving_nearly_everyone_is_no_gain():
    verdict = judge(comparisons({**BIASED, "shift": 1.6}, BIASED), tolerance=1)
    assert verdict.outcome != "improved"
    assert not verdict.gains
    assert any("same share of rows" in note for note in verdict.notes)


@pytest.mark.parametrize(
    ("all_features", "change", "outcome"),
    [
        ({}, 0.1, "no_reliable_change"),
        ({}, -0.1, "worse"),
        (BIASED, -0.1, "trade_off"),
        (BIASED, -0.03, "improved"),
    ],
)
def test_consistency_can_spoil_a_gain_but_never_make_one(all_features, change, outcome):
    found = comparisons({}, all_features)
    found.own_cutoffs.scores["consistency"] = Figure(
        *(Estimate(value, value - 0.01, value + 0.01) for value in (0.8 + change, 0.8, change))
    )
    verdict = judge(found)
    assert verdict.outcome == outcome
    assert "consistency" in " ".join([verdict.text, *verdict.notes]).lower()


def test_one_decision_for_all_is_called_out():
    assert "nearly everyone" in judge(comparisons({"shift": 3}, {"shift": 3})).notes[0]


def test_notes_say_who_is_approved_more_and_who_less():
    lowered, shared, raised = (
        " ".join(judge(comparisons({"shift": shift}, BIASED)).notes) for shift in (-0.3, 0, 0.3)
    )
    assert "approves fewer of 'a' (" in lowered
    assert "without any group being approved more" in lowered
    assert re.search(r"approves more of 'b' \(4.* to .*\), and fewer of 'a'", shared)
    assert "approves more of 'b'" in raised
    assert "without any group" not in shared + raised
    assert "worse" not in lowered + shared + raised


@pytest.mark.parametrize("unchanged", [False, True])
def test_the_gap_that_remains_is_always_given(unchanged):
    found = comparisons(BIASED, BIASED)
    verdict = judge(found, unchanged=unchanged)
    assert [each.kind for each in verdict.sentences] == ["outcome", "remaining", "advice"]
    assert verdict.text == " ".join(each.text for each in verdict.sentences)
    gap, ratio = found.summary.gaps["discrimination_score"], found.summary.impact_ratio
    assert f"a gap of {gap.selected.value:.3f} in approval rate remains:" in verdict.text
    assert f"of 'a' (adverse impact ratio {ratio.selected.value:.2f})" in verdict.text


def test_auc_holds_where_only_the_cutoff_moved():
    found = comparisons({"shift": 0.7}, BIASED)
    assert judge(found).outcome == "trade_off"
    verdict = judge(found, accuracy="auc")
    assert (verdict.outcome, verdict.accuracy) == ("improved", "auc")
    assert "(AUC from" in verdict.text


def test_the_impact_ratio_decides_and_the_other_gaps_are_stated():
    problem, predictions = simulate(np.random.default_rng(4), 20_000, {}, BIASED)
    # Group b repays less, so approving the groups equally opens the gaps in error rates.
    merit = problem.features.columns[0].values - 0.9 * problem.attributes[0].codes + 0.45
    luck = np.random.default_rng(5).standard_normal(20_000)
    found = compared(replace(problem, outcome=merit + 0.75 * luck > 0), predictions)
    assert judge(found, 0.1).outcome == "trade_off"
    verdict = judge(found, 0.1, objective="impact-ratio")
    assert verdict.outcome == "improved"
    assert verdict.gains[0].gap == found.summary.impact_ratio
    assert verdict.widened("fpr_balance", "group")
    assert "ratio rose for 'group'" in verdict.text
    assert "widened for 'group' in false positive rate" in verdict.text
    assert judge(comparisons(BIASED, {}), objective="impact-ratio").outcome == "worse"


def test_a_gain_that_belongs_to_one_approval_rate_is_said_to():
    problem, predictions = simulate(np.random.default_rng(6), 12_000, {}, BIASED, n_seeds=1)
    assert "belongs" not in judge(compared(problem, predictions, approval_rate=0.15)).text
    scores = predictions.scores.copy()
    scores[0, 0, (problem.attributes[0].codes == 1) & (scores[0, 0] < 0.85)] *= 0.5
    found = compared(problem, Predictions(scores, (scores > 0.5) * 1.0), approval_rate=0.15)
    verdict = judge(found)
    assert verdict.outcome == "improved"
    assert "belongs to the approval rate of 15%: at the models' own cut-offs, the gap widened" in (
        verdict.text
    )
    (curve,) = found.ratio_curves
    assert curve.selected[2] > curve.baseline[2]
    assert curve.selected[9] < curve.baseline[9]


def test_a_gain_that_other_seeds_lack_does_not_count():
    problem, predictions = simulate(np.random.default_rng(7), 8_000, {}, BIASED, n_seeds=4)
    first = Predictions(*(each[:, :1] for each in predictions))
    assert judge(compared(problem, first, reseeded=predictions.scores)).outcome == "improved"
    lucky = predictions.scores.copy()
    lucky[0, 1:] = lucky[1, 1:]
    verdict = judge(compared(problem, first, reseeded=lucky))
    assert not verdict.gains
    assert any("under other seeds" in note for note in verdict.notes)


def improved_with_earlier_rows(runs, n_rows, *models):
    """With and without the baseline's rates on the rows that were not held out."""
    rng, counts = np.random.default_rng(8), np.zeros(2, int)
    for seed in range(runs):
        *rows, earlier = held_out(*simulate(rng, n_rows, *models, n_seeds=1))
        found = (compared(*rows, seed, earlier=each) for each in (earlier, None))
        counts += [judge(each).outcome == "improved" for each in found]
    return counts


@pytest.mark.usefixtures("coarse")
def test_a_gap_that_changed_sides_is_seldom_improved():
    counts = improved_with_earlier_rows(40, 6_000, {"markdown": -0.1}, {"markdown": 0.1})
    assert counts.max() <= 4  # At one in twenty, more would occur in under 5% of such tests.


def test_a_loss_for_a_second_attribute_counts_though_its_gap_is_the_smaller():
    rng = np.random.default_rng(2)
    problem, predictions = simulate(rng, 20_000, BIASED, {"markdown": 0.9})
    other = Attribute("other", ("x", "y"), rng.integers(2, size=20_000))
    scores = predictions.scores.copy()
    scores[0] -= 0.1 * other.codes - 0.05
    problem = replace(problem, attributes=(*problem.attributes, other))
    verdict = judge(compared(problem, Predictions(scores, (scores > 0.5) * 1.0)))
    assert verdict.outcome == "trade_off"
    assert {finding.attribute for finding in verdict.losses} == {"other"}


def test_too_few_rows_are_said_to_be_too_few():
    verdict = judge(compared(*simulate(np.random.default_rng(3), 14, {}, {"markdown": 5})))
    assert not verdict.gains
    assert "no gap could be tested" in verdict.notes[-1]


@pytest.mark.usefixtures("coarse")
@pytest.mark.parametrize(
    ("n_groups", "selected"), [(2, {}), (8, {}), (8, {"shift": 0.25, "noise": 0.0})]
)
def test_random_groups_are_seldom_improved(n_groups, selected):
    assert improved_of(40, 600, selected, {"noise": 0.4}, n_groups=n_groups) <= 2


@pytest.mark.usefixtures("coarse")
def test_closing_three_gaps_of_six_points_is_nearly_always_seen():
    pooled, alone = improved_with_earlier_rows(30, 20_000, {}, {"markdown": MARKDOWN})
    assert pooled >= 27
    assert pooled > alone >= 21


def test_whole_searches_on_forests():
    assert all(
        random_groups(seed, "lgaffs", 2, n_rows=400)["outcome"] != "improved" for seed in range(3)
    )
    found = planted_proxy(0, "lgaffs", n_rows=20_000)
    assert (found["dropped_proxy"], found["outcome"]) == (True, "improved")
