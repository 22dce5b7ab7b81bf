"""The rule of the verdict, on generated scores. test_verdict_words.py has what it says."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from tests.evaluation.simulated import compared, held_out, judge, simulate
from tests.support.internals import (
    REFERENCE_RATIO,
    Attribute,
    FixedGap,
    Goal,
    JudgedRows,
    Predictions,
    examine,
    fix_gap,
)
from tests.support.scores import FALSE_CASES, REVERSED, Design, gap_closes, outcome_of
from tests.support.searches import planted_proxy, random_groups

BIASED = {"markdown": 0.5}
APPROVALS = "discrimination_score"


def models(selected, baseline, n_rows=8_000):
    return simulate(np.random.default_rng(0), n_rows, selected, baseline, n_seeds=1)


def marked_down(after, before, n_rows=12_000, reference=None):
    """Both models have the same scores, less an amount for each group."""
    problem, _ = simulate(np.random.default_rng(1), n_rows, n_groups=len(after))
    (attribute,) = problem.attributes
    scores = problem.features.columns[0].values - np.array([after, before])[:, attribute.codes]
    decisions = scores > np.median(scores, axis=1, keepdims=True)
    problem = replace(problem, attributes=(replace(attribute, reference=reference),))
    return problem, Predictions(scores[:, None], decisions[:, None].astype(float))


@pytest.mark.parametrize(
    ("selected", "baseline", "outcome", "words"),
    [
        ({}, BIASED, "improved", "the gap in approval rate for 'group' narrowed from 0.1"),
        ({"noise": 0.7}, BIASED, "trade_off", "beyond the 0.02 allowed"),
        (BIASED, {"noise": 0.7}, "worse", "for 'group' widened from"),
        (BIASED, {}, "worse", "for 'group' widened from"),
        ({"noise": 0.7}, {}, "worse", "changed by an estimated -0.0"),
        ({**BIASED, "noise": 0}, {**BIASED, "noise": 0}, "no_reliable_change", "did not reliably"),
        ({}, {"noise": 0.7}, "no_reliable_change", "changed by an estimated +0.0"),
        ({"markdown": -0.8}, BIASED, "worse", "for 'group' widened from"),
    ],
)
def test_each_outcome(selected, baseline, outcome, words):
    verdict = judge(*models(selected, baseline))
    assert verdict.outcome == outcome
    assert words in verdict.summary
    assert verdict.tested.narrowed == bool(verdict.gains) == (outcome in ("improved", "trade_off"))


@pytest.mark.parametrize("noise", [0, 0.5])
def test_the_p_value_is_that_of_the_rule_worked_by_hand(noise):
    problem, predictions = marked_down([0, 0.42], [0, 0.5], 6_000)
    rng, (attribute,) = np.random.default_rng(7), problem.attributes
    predictions.scores[0, 0] += noise * rng.standard_normal(6_000)
    approved = predictions.scores[:, 0] > np.median(predictions.scores[:, 0], axis=1)[:, None]

    def margin(rows):
        def apart(first):
            chosen = approved[:, rows]
            return chosen[:, first[rows]].mean(axis=1) - chosen[:, ~first[rows]].mean(axis=1)

        (after, before), (j_after, j_before) = apart(attribute.codes == 0), apart(problem.outcome)
        return min(1, j_after / j_before) ** 1.1 * before - after

    error = np.std([margin(rng.integers(6_000, size=6_000)) for _ in range(1_000)])
    found = judge(problem, predictions, approval_rate=0.5).tested
    assert norm.isf(found.p_value) == pytest.approx(margin(np.arange(6_000)) / error, rel=0.1)


def test_other_rows_place_the_gap_and_the_judged_rows_measure_its_change():
    problem, predictions = marked_down([0, 0.3], [0, 0.5], 20_000)
    test, judged, earlier = held_out(problem, predictions)
    gap = FixedGap("group", APPROVALS, "a", "b")
    found = judge(test, judged, gap=gap, earlier=earlier, approval_rate=0.5).tested
    approved, codes = predictions.decisions[1, 0], problem.attributes[0].codes
    on_all_rows = approved[codes == 0].mean() - approved[codes == 1].mean()
    assert found.before == pytest.approx(on_all_rows, abs=0.006)
    assert abs(found.before - on_all_rows) < abs(found.figure.baseline.value - on_all_rows)
    assert found.after - found.before == pytest.approx(found.figure.change.value)


def test_the_user_sets_how_much_accuracy_may_go():
    assert judge(*models({"noise": 0.7}, BIASED), accuracy_tolerance=0.2).outcome == "improved"


def test_approving_nearly_everyone_is_no_gain():
    assert not judge(*models({**BIASED, "shift": 1.6}, BIASED), accuracy_tolerance=1).gains


def test_auc_holds_where_only_the_cutoff_moved():
    both = models({"shift": 0.7}, BIASED)
    assert judge(*both).outcome == "trade_off"
    verdict = judge(*both, accuracy="auc")
    assert (verdict.outcome, verdict.accuracy) == ("improved", "auc")
    assert "Accuracy (AUC)" in verdict.summary


def with_other(problem, predictions, markdown):
    """The alternative marks down one group of a second attribute."""
    other = Attribute(
        "other", ("x", "y"), np.random.default_rng(2).integers(2, size=problem.n_rows)
    )
    scores = predictions.scores.copy()
    scores[0] -= markdown * (other.codes - 0.5)
    problem = replace(problem, attributes=(*problem.attributes, other))
    return problem, Predictions(scores, (scores > 0.5) * 1.0)


def test_a_loss_for_a_second_attribute_counts_though_its_gap_is_the_smaller():
    verdict = judge(*with_other(*models(BIASED, {"markdown": 0.9}, 20_000), 0.1))
    assert verdict.outcome == "trade_off"
    assert {finding.attribute for finding in verdict.losses} == {"other"}


def test_without_a_fixed_gap_the_level_is_shared_and_a_priority_names_the_measure():
    problem, predictions = with_other(*models({}, BIASED), 0)
    found = compared(problem, predictions, alternatives=3)
    tested = judge(problem, predictions, found=found).tested
    assert (tested.attribute, tested.measure) == ("group", APPROVALS)
    assert tested.level == pytest.approx(0.05 / 6)
    tested = judge(problem, predictions, priority=("consistency", "fnr_balance")).tested
    assert (tested.measure, tested.high, tested.low) == ("fnr_balance", "b", "a")


def test_the_gap_is_fixed_among_those_that_count_and_that_the_held_out_rows_can_test():
    problem, predictions = with_other(*models({}, BIASED), 0)
    training = JudgedRows(problem, predictions.scores[:, 0], np.random.default_rng(0))
    assert fix_gap(training, 0.5, Goal(), 3_000).attribute == "group"
    only = Goal(measures=("fnr_balance",))
    assert fix_gap(training, 0.5, only, 3_000) == FixedGap("group", "fnr_balance", "b", "a")
    assert fix_gap(training, 0.5, only, 80) is None
    assert fix_gap(training, 0.5, Goal(), 80).measure == APPROVALS


def test_an_error_rate_is_tested_where_only_its_gap_closed():
    problem, _ = models({}, {}, 20_000)
    merit, in_b = problem.features.columns[0].values, problem.attributes[0].codes == 1
    blurred = merit + in_b * np.random.default_rng(3).standard_normal(20_000)
    training = JudgedRows(problem, np.array([merit, blurred]), np.random.default_rng(0))
    gap = fix_gap(training, 0.5, Goal(), 8_000)
    assert (gap.measure in ("fpr_balance", "fnr_balance"), gap.high) == (True, "b")


def test_frozen_models_are_judged_on_the_gap_that_was_fixed_and_no_other():
    both = with_other(*models({}, BIASED, 2_000), 0)
    gap = FixedGap("group", "fpr_balance", "a", "b")
    verdict = judge(*both, gap=gap)
    assert (verdict.outcome, verdict.tested.level) == ("improved", 0.05)
    assert [each.measure for each in verdict.gains] == ["fpr_balance"]
    for wrong in replace(gap, high="b", low="a"), FixedGap("other", APPROVALS, "x", "y"):
        assert not judge(*both, gap=wrong).gains
    assert judge(*both, gap=replace(gap, low="gone")).tested is None


def test_the_impact_ratio_decides_and_the_other_gaps_are_stated():
    problem, predictions = models({}, BIASED, 20_000)
    # Group b repays less, so approving the groups equally opens the gaps in error rates.
    merit = problem.features.columns[0].values - 0.9 * problem.attributes[0].codes + 0.45
    luck = np.random.default_rng(5).standard_normal(20_000)
    both = replace(problem, outcome=merit + 0.75 * luck > 0), predictions
    found = compared(*both)
    assert judge(*both, found=found, accuracy_tolerance=0.1).outcome == "trade_off"
    verdict = judge(*both, found=found, accuracy_tolerance=0.1, objective="impact-ratio")
    assert verdict.outcome == "improved"
    assert verdict.tested.figure == found.control.tables[0].lowest_impact_ratio
    assert verdict.widened("fpr_balance", "group")
    assert verdict.narrowed(APPROVALS, "group")
    assert "impact ratio for 'group' rose from" in verdict.summary
    assert "widened" in verdict.summary
    assert judge(*models(BIASED, {}), objective="impact-ratio").outcome == "worse"


@pytest.mark.parametrize(
    ("after", "before", "to_reference", "to_highest"),
    [
        ([0, 0, -0.5], [0, 0.3, -0.2], "improved", "no_reliable_change"),
        ([0, 0.33, 0], [0, 0.3, -0.4], "no_reliable_change", "improved"),
        ([0, 0.3, 0], [0, 0, 0], "worse", "worse"),
        ([0, -0.6, 0], [0, 0.3, 0], "no_reliable_change", "worse"),
        ([0, -0.2, -0.2], [0, -0.5, -0.5], "no_reliable_change", "improved"),
    ],
)
def test_ratios_to_a_reference_leave_other_pairs_aside(after, before, to_reference, to_highest):
    problem, predictions = marked_down(after, before, reference="a")
    found = compared(problem, predictions)
    verdict, other = (
        judge(problem, predictions, found=found, objective=name, accuracy_tolerance=1)
        for name in ("reference-ratio", "impact-ratio")
    )
    assert (verdict.outcome, other.outcome) == (to_reference, to_highest)
    assert (verdict.tested.measure, verdict.tested.high) == (REFERENCE_RATIO, "a")
    assert "the reference 'a'" in verdict.summary
    assert "the reference 'a'" in other.summary
    rates = [predictions.decisions[0, 0, problem.attributes[0].codes == k].mean() for k in range(3)]
    assert found.summary.reference_ratio.selected.value == pytest.approx(min(rates) / rates[0])


def test_an_attribute_without_a_reference_is_set_against_its_highest_group():
    problem, predictions = with_other(*models(BIASED, BIASED), 0.2)
    problem = replace(
        problem, attributes=(replace(problem.attributes[0], reference="a"), problem.attributes[1])
    )
    verdict = judge(problem, predictions, objective="reference-ratio")
    assert [(each.attribute, each.measure) for each in verdict.losses] == [
        ("other", "impact_ratio")
    ]


def test_a_rate_that_rests_on_a_few_heavy_rows_is_no_gain():
    problem, predictions = models({}, {"markdown": 2}, 2_000)
    weights = np.ones(2_000)
    weights[np.flatnonzero(problem.attributes[0].codes)[:6]] = 5_000
    rows = JudgedRows(problem, predictions.scores[:, 0], np.random.default_rng(0))
    assert examine(rows, 0.5, Goal()).narrowed
    assert not examine(
        replace(rows, problem=replace(problem, weights=weights)), 0.5, Goal()
    ).narrowed


def test_too_few_rows_are_said_to_be_too_few():
    verdict = judge(*models({}, {"markdown": 5}, 14))
    assert verdict.tested is None
    assert "no gap could be tested" in verdict.summary


@pytest.mark.usefixtures("coarse")
@pytest.mark.parametrize("name", FALSE_CASES)
def test_a_false_gain_is_seldom_claimed(name):
    designs = [
        Design(),
        Design(others=(2, 3)),
        Design(weighted=True),
        Design(copies=4),
        Design(held_out=False),
        Design(objective="impact-ratio"),
    ]
    outcomes = [outcome_of(FALSE_CASES[name], designs[seed % 6], seed) for seed in range(120)]
    # At one in twenty, more than 13 would occur in under 1% of such tests.
    assert outcomes.count("improved") + outcomes.count("trade_off") <= 13
    assert name != REVERSED or outcomes.count("worse") <= 13


@pytest.mark.usefixtures("coarse")
def test_closing_a_gap_of_six_points_is_nearly_always_seen():
    outcomes = [outcome_of(gap_closes, Design(20_000), seed) for seed in range(20)]
    assert outcomes.count("improved") >= 18


def test_whole_searches_on_forests():
    assert all(
        random_groups(seed, "lgaffs", 2, n_rows=400)["outcome"] != "improved" for seed in range(3)
    )
    found = planted_proxy(0, "lgaffs", n_rows=20_000)
    assert (found["dropped_proxy"], found["outcome"]) == (True, "improved")
