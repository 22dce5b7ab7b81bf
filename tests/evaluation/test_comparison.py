from dataclasses import replace

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from scipy.stats import beta, norm
from sklearn.metrics import roc_auc_score

from tests.evaluation.simulated import compared, simulate
from tests.support.internals import (
    TINY_GROUP,
    Attribute,
    Estimate,
    Measures,
    Predictions,
    Resampler,
    at_rate,
    calibration,
    calibration_notices,
    compare,
    consistency_figure,
    find_neighbours,
    gap_change,
    intersections,
)
from tests.support.scores import MARKDOWN


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.parametrize("weighted", [False, True])
def test_values_agree_with_the_oracles(weighted):
    rng = np.random.default_rng(0)
    problem, predictions = simulate(rng, 600, {}, {"markdown": 0.6}, n_groups=3, n_seeds=1)
    weights = rng.exponential(size=600) if weighted else None
    problem = replace(problem, weights=weights)
    found = compared(problem, predictions, neighbour_rows=600)
    outcome, codes = problem.outcome, problem.attributes[0].codes
    for model, side in enumerate(["selected", "all_features"]):
        decided, scores = predictions.decisions[model, 0], predictions.scores[model, 0]
        assert found.own_cutoffs.scores_of(side) == pytest.approx(Measures(problem).scores(decided))
        expected = roc_auc_score(outcome, scores, sample_weight=weights)
        assert getattr(found.auc, side).value == pytest.approx(expected)
        table = found.own_cutoffs.tables[0]

        def values(key, side=side, table=table):
            return [getattr(getattr(group, key), side).value for group in table.groups]

        def by_group(metric, predicted):
            frame = fairlearn.MetricFrame(
                metrics=metric,
                y_true=outcome.astype(int),
                y_pred=predicted,
                sensitive_features=codes,
                sample_params={"sample_weight": weights},
            )
            return frame.by_group.to_numpy()

        rates = by_group(fairlearn.selection_rate, decided.astype(int))
        fprs = by_group(fairlearn.false_positive_rate, decided.astype(int))
        fnrs = by_group(fairlearn.false_negative_rate, decided.astype(int))
        means = by_group(fairlearn.mean_prediction, scores)
        reference = "abc".index(table.reference)
        deviation = np.sqrt(np.cov(scores, aweights=weights, ddof=0))
        assert values("selection_rate") == pytest.approx(rates)
        assert values("fpr") == pytest.approx(fprs)
        assert values("fnr") == pytest.approx(fnrs)
        assert values("fnr_gap") == pytest.approx(fnrs - fnrs[reference])
        assert values("ratio_to_reference") == pytest.approx(rates / rates[reference])
        summary = {k: getattr(v, side).value for k, v in vars(found.summary).items() if k != "gaps"}
        bad = np.average(~outcome, weights=decided * problem.row_weights)
        assert summary["bad_rate"] == pytest.approx(bad)
        assert summary["mean_gap"] == pytest.approx(np.ptp([rates, fprs, fnrs], axis=1).mean())
        assert summary["impact_ratio"] == pytest.approx(
            fairlearn.demographic_parity_ratio(
                outcome, decided, sensitive_features=codes, sample_weight=weights
            )
        )
        halved = by_group(fairlearn.selection_rate, (at_rate(scores, 0.5, weights) > 0.5) * 1)
        curve = getattr(found.ratio_curves[0], side.replace("all_features", "baseline"))
        assert curve[9] == pytest.approx(halved.min() / halved.max(), abs=0.02)
        assert values("impact_ratio") == pytest.approx(rates / rates.max())
        assert values("shortfall") == pytest.approx((rates.max() - rates) * np.bincount(codes))
        assert values("standardised_mean_difference") == pytest.approx(
            (means - means[reference]) / deviation
        )


def test_both_models_approve_the_same_share_at_a_matched_or_requested_rate():
    simulated = simulate(np.random.default_rng(1), 500, {"shift": 0.8})
    found = compared(*simulated, approval_rate=0.25)
    own, matched = found.own_cutoffs.approval_rate, found.matched_rate.approval_rate
    assert own.change.low > 0.2
    assert matched.selected.value == pytest.approx(own.all_features.value)
    assert matched.all_features.value == pytest.approx(own.all_features.value)
    assert found.headline.approval_rate.selected.value == pytest.approx(0.25)


def test_equal_models_differ_by_exactly_nothing():
    problem, predictions = simulate(np.random.default_rng(2), 300, n_groups=4)
    twice = Predictions(predictions.scores[[0, 0]], predictions.decisions[[0, 0]])
    found = compared(problem, twice, neighbour_rows=300)
    for figure in *found.own_cutoffs.scores.values(), found.auc:
        assert figure.change == Estimate(0, 0, 0)


def test_repeating_each_persons_row_adds_no_certainty():
    problem, predictions = simulate(np.random.default_rng(3), 400)
    rows = np.repeat(np.arange(400), 9)
    repeated = Predictions(predictions.scores[..., rows], predictions.decisions[..., rows])
    once, as_people, as_rows = (
        width(compared(*given).own_cutoffs.scores["gmean"].selected)
        for given in (
            (problem, predictions),
            (replace(problem.take(rows), clusters=rows), repeated),
            (problem.take(rows), repeated),
        )
    )
    assert as_people == pytest.approx(once, rel=0.15)
    assert as_rows < once / 2


def test_seeds_that_disagree_widen_the_interval():
    problem, predictions = simulate(np.random.default_rng(4), 20_000, n_seeds=4)
    unsteady = predictions.decisions.copy()
    unsteady[0] = predictions.scores[0] > np.array([[0.4], [0.45], [0.55], [0.6]])
    steady, moved = (
        width(compared(problem, predictions._replace(decisions=d)).own_cutoffs.approval_rate.change)
        for d in (predictions.decisions, unsteady)
    )
    assert moved > 5 * steady


def test_a_tiny_group_is_listed_apart_and_is_not_certain():
    problem, predictions = simulate(np.random.default_rng(5), 400, n_seeds=1)
    codes = problem.attributes[0].codes.copy()
    tiny = np.flatnonzero(~problem.outcome & predictions.decisions.all(axis=(0, 1)))[:3]
    codes[tiny], codes[np.flatnonzero(codes == 0)[:7]] = 2, -1
    attribute = Attribute("group", ("a", "b", "tiny", "absent"), codes)
    table = compared(replace(problem, attributes=(attribute,)), predictions).own_cutoffs.tables[0]
    group = table.groups[2]
    assert (group.rows, group.small, table.unknown_rows) == (3, True, 7)
    assert table.reference in "ab"
    assert group.fpr.selected.value == 1
    assert group.fpr.selected.low == pytest.approx(beta.ppf(0.025, 3.5, 0.5), abs=0.05)
    assert not group.fnr.selected.defined
    assert not table.groups[3].selection_rate.selected.defined
    assert set(table.judged_groups.values()) == {("a", "b")}
    assert table.has_untested_rates
    assert table.judged_gap("fpr_balance").selected.value < table.gaps["fpr_balance"].selected.value


def test_a_group_is_tiny_by_its_rows_and_then_sets_no_headline():
    problem, predictions = simulate(np.random.default_rng(5), 20_000, n_seeds=1)
    refused = np.flatnonzero(~predictions.decisions.any(axis=(0, 1)))
    for rows, tiny in (TINY_GROUP - 1, True), (TINY_GROUP, False):
        codes = problem.attributes[0].codes.copy()
        codes[refused[:rows]] = 2
        attribute = Attribute("group", ("a", "b", "c"), codes)
        found = compared(replace(problem, attributes=(attribute,)), predictions)
        table, gap = found.headline.tables[0], found.summary.gaps["discrimination_score"]
        assert table.groups[2].small == tiny
        assert gap == table.judged_gap("discrimination_score")
        assert found.summary.impact_ratio == table.lowest_impact_ratio
        assert (
            (gap.selected.value < 0.05) == (found.summary.impact_ratio.selected.value > 0.9) == tiny
        )
        assert table.gaps["discrimination_score"].selected.value > 0.4


def test_the_user_chooses_the_reference():
    problem, predictions = simulate(np.random.default_rng(8), 900, *[{"markdown": 0.8}] * 2)
    attribute = replace(problem.attributes[0], reference="b")
    table = compared(replace(problem, attributes=(attribute,)), predictions).headline.tables[0]
    a, b = table.groups
    assert table.reference == "b"
    assert b.ratio_to_reference.selected == Estimate(1, 1, 1)
    assert a.ratio_to_reference.selected.value == pytest.approx(1 / b.impact_ratio.selected.value)
    assert a.shortfall.selected.value == b.shortfall.selected.value == 0


def test_intervals_and_tests_allow_for_the_number_of_alternatives():
    problem, predictions = simulate(np.random.default_rng(9), 3_000, {"noise": 0.4}, n_seeds=1)
    one, five = (
        compared(problem, predictions, neighbour_rows=3_000, alternatives=k) for k in (1, 5)
    )
    assert five.alternatives == 5
    for figure in (
        lambda found: found.auc,
        lambda found: found.summary.gmean,
        lambda found: found.headline.scores["consistency"],
        lambda found: found.headline.tables[0].groups[0].fpr,
    ):
        wider = width(figure(five).change) / width(figure(one).change)
        assert wider == pytest.approx(norm.ppf(0.005) / norm.ppf(0.025), rel=0.1)


@pytest.mark.parametrize(
    ("before", "after", "worse"), [(0, 0.05, True), (0.05, 0, False), (0, 0.004, False)]
)
def test_calibration_is_worse_where_its_error_grew(before, after, worse):
    rng = np.random.default_rng(10)
    problem, _ = simulate(rng, 20_000)
    chance, in_b = rng.uniform(0.1, 0.9, 20_000), problem.attributes[0].codes == 1
    problem = replace(problem, outcome=rng.random(20_000) < chance)
    probabilities = np.array([[chance + after * in_b], [chance + before * in_b]])
    a, b = found = calibration(problem, probabilities, Resampler(problem, 1, rng, 400))
    assert (a.worse, b.worse) == (False, worse)
    assert b.outcome_rate == pytest.approx(problem.outcome[in_b].mean())
    assert b.error.selected.value == pytest.approx(
        probabilities[0, 0, in_b].mean() - b.outcome_rate
    )
    assert [notice.code for notice in calibration_notices(found)] == ["calibration"] * worse


def test_intersections_hold_the_combinations_that_occur():
    sex = Attribute("sex", ("f", "m"), np.array([0, 0, 1, 1, -1]))
    age = Attribute("age", ("young", "old"), np.array([1, 0, 1, 1, 0]))
    (crossed,) = intersections([sex, age])
    assert crossed.name == "sex & age"
    assert crossed.groups == ("f & young", "f & old", "m & old")
    assert crossed.codes.tolist() == [1, 0, 2, 2, -1]
    assert len(intersections([sex, age, replace(sex, name="again")])) == 4


@pytest.mark.usefixtures("coarse")
@pytest.mark.parametrize("remaining", [0, 2 * MARKDOWN], ids=["gap closes", "gap shrinks"])
def test_intervals_cover_the_true_change(remaining):
    rng = np.random.default_rng(6)
    models = {"markdown": remaining}, {"markdown": remaining + MARKDOWN}
    population, everything = simulate(rng, 200_000, *models)
    truth = compared(population, everything).own_cutoffs.scores
    no_neighbours = find_neighbours(population.features.take(np.arange(0)))
    covered = []
    for _ in range(100):
        rows = rng.integers(population.n_rows, size=3_000)
        drawn = Predictions(everything.scores[..., rows], everything.decisions[..., rows])
        sample = population.take(rows)
        scores = compare(sample, drawn, no_neighbours, Resampler(sample, 3, rng)).scores
        del scores["consistency"]
        covered += [
            score.change.low <= truth[name].change.value <= score.change.high
            for name, score in scores.items()
        ]
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.usefixtures("coarse")
def test_the_interval_for_consistency_matches_its_spread_over_samples():
    rng = np.random.default_rng(7)
    changes = []
    for _ in range(250):
        problem, predictions = simulate(rng, 300, {"noise": 0.5})
        neighbours, resampler = find_neighbours(problem.features), Resampler(problem, 3, rng)
        changes.append(consistency_figure(predictions.decisions, neighbours, resampler).change)
    spread = np.std([change.value for change in changes])
    assert np.mean([width(change) for change in changes]) == pytest.approx(3.92 * spread, rel=0.2)


def test_the_change_in_a_gap_stays_within_what_is_possible():
    rates_on_a_few_rows = np.random.default_rng(0).beta(0.5, 0.5, size=(500, 2, 3))
    change = gap_change([rates_on_a_few_rows])
    assert (change.low, change.high) == (-1, 1)


def test_a_gap_changes_by_no_more_than_its_groups_moved():
    rng = np.random.default_rng(0)
    shared_noise = rng.normal(0.5, 0.1, (2001, 1, 2))
    shared_noise[0] = 0.5
    rates = shared_noise + rng.normal(0, 0.005, (2001, 2, 2))
    change = gap_change([rates])
    assert -0.03 < change.low < 0 < change.high < 0.03
