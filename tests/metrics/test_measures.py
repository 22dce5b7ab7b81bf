import pickle
from dataclasses import replace
from math import isnan, nan

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from imblearn.metrics import geometric_mean_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from tests.support.internals import (
    Attribute,
    Column,
    GroupRates,
    Measures,
    Problem,
    Table,
    gap,
    gmean,
    lowest_ratio,
    neighbours,
    undefined_measures,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def bits(text):
    return np.array([digit == "1" for digit in text.replace(" ", "")], dtype=bool)


def attribute(text, name="team"):
    """A letter for each row's group, or ? where it is unknown."""
    letters = text.replace(" ", "")
    groups = "".join(sorted(set(letters) - {"?"}))
    return Attribute(name, tuple(groups), np.array([groups.find(x) for x in letters], np.int8))


def table(*columns):
    return Table(
        tuple(Column(f"x{i}", "numeric", np.array(c, float)) for i, c in enumerate(columns))
    )


def problem(outcome, *attributes, weights=None):
    return Problem(table(range(len(bits(outcome)))), bits(outcome), attributes, weights=weights)


def generated(seed, weighted=False, n_rows=300):
    rng = np.random.default_rng(seed)
    attributes = tuple(attribute("".join(rng.choice(list(x), n_rows)), x) for x in ("ab", "abc?"))
    features = table(*rng.normal(size=(3, n_rows)) * [[1], [10], [100]])
    weights = rng.random(n_rows) if weighted else None
    rows = Problem(features, rng.random(n_rows) < 0.6, attributes, weights=weights)
    return rows, rng.random(n_rows) < 0.5


def test_gmean_by_hand():
    assert gmean(bits("001011"), bits("000001")) == pytest.approx(0.57735, abs=1e-5)


def test_consistency_by_hand():
    rows = Problem(table([0, 1, 3, 7, 15, 31, 63, 127]), bits("00001111"), ())
    assert Measures(rows).scores(bits("01010101")).consistency == pytest.approx(0.55)


def test_group_rates_by_hand():
    rows = problem("0011 0011 0011", attribute("aaaa bbbb cccc"))
    decisions = bits("1110 0110 0010")
    rates = GroupRates(rows, rows.attributes[0]).of(decisions)
    assert [gap(each) for each in rates.values()] == [0.5, 1, 0]
    assert rates["discrimination_score"].tolist() == [0.75, 0.5, 0.25]
    assert lowest_ratio(rates["discrimination_score"]) == pytest.approx(1 / 3)
    scores = Measures(rows).scores(decisions)
    assert (scores.discrimination_score, scores.fpr_balance, scores.fnr_balance) == (0.5, 0, 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_fairlearn_and_imbalanced_learn(seed, weighted):
    rows, decisions = generated(seed, weighted)
    oracles = {
        "selection_rate": fairlearn.selection_rate,
        "fpr": fairlearn.false_positive_rate,
        "fnr": fairlearn.false_negative_rate,
    }
    gaps = []
    for groups in rows.attributes:
        known = groups.codes >= 0
        weight = {"sample_weight": rows.weights[known]} if weighted else {}
        frame = fairlearn.MetricFrame(
            metrics=oracles,
            y_true=rows.outcome[known].astype(int),
            y_pred=decisions[known].astype(int),
            sensitive_features=groups.codes[known],
            sample_params=dict.fromkeys(oracles, weight),
        )
        ours = GroupRates(rows, groups)
        rates = dict(zip(oracles, ours.of(decisions).values(), strict=True))
        for name in oracles:
            np.testing.assert_allclose(rates[name], frame.by_group[name])
        ratio = lowest_ratio(rates["selection_rate"])
        assert ratio == pytest.approx(frame.ratio()["selection_rate"])
        assert ours.rows["discrimination_score"].sum() == known.sum()
        gaps.append(frame.difference()[list(oracles)])

    measures = Measures(rows)
    scores = measures.scores(decisions)
    np.testing.assert_allclose(
        [scores.discrimination_score, scores.fpr_balance, scores.fnr_balance],
        1 - np.max(gaps, axis=0),
    )
    expected = geometric_mean_score(rows.outcome, decisions, sample_weight=rows.weights)
    assert scores.gmean == gmean(rows.outcome, decisions, rows.weights) == pytest.approx(expected)
    assert undefined_measures(rows) == ()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scaled", [False, True])
def test_consistency_agrees_with_scikit_learns_neighbours(scaled, weighted):
    rows, decisions = generated(0, weighted)
    points = np.column_stack([column.values for column in rows.features.columns])
    points = scale(points) if scaled else points
    nearest = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(points, return_distance=False)
    terms = 1 - np.abs(decisions - decisions[nearest].mean(axis=1))
    measures = Measures(rows, scale_neighbours=scaled)
    np.testing.assert_allclose(1 - measures.neighbours.disagreement(decisions * 1.0), terms)
    expected = np.average(terms, weights=rows.weights)
    assert measures.scores(decisions).consistency == pytest.approx(expected)


def test_consistency_is_the_weighted_mean_over_the_sampled_rows(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_PAIRS", 0)
    monkeypatch.setattr(neighbours, "SMALLEST_SAMPLE", 40)
    rows, decisions = generated(0, weighted=True)
    measures = Measures(rows)
    terms, sampled = 1 - measures.neighbours.disagreement(decisions * 1.0), measures.neighbours.rows
    assert len(set(sampled)) == 40
    expected = np.average(terms, weights=rows.weights[sampled])
    assert measures.scores(decisions).consistency == pytest.approx(expected)


def test_neighbours_can_be_shared_and_measures_pickled():
    rows, decisions = generated(0)
    unscaled = Measures(rows, scale_neighbours=False)
    shared = Measures(replace(rows, attributes=()), neighbours=unscaled.neighbours)
    expected = unscaled.scores(decisions)
    assert shared.scores(decisions).consistency == expected.consistency
    assert pickle.loads(pickle.dumps(unscaled)).scores(decisions) == expected


def test_only_gmean_is_averaged_over_folds():
    rows, decisions = generated(0, weighted=True)
    measures = Measures(rows)
    for seed, n_folds in enumerate([3, 3, 1, 5]):
        folds = np.array_split(np.random.default_rng(seed).permutation(rows.n_rows), n_folds)
        each = [gmean(rows.outcome[f], decisions[f], rows.weights[f]) for f in folds]
        scores = measures.scores(decisions, folds)
        assert scores.gmean == pytest.approx(np.mean(each))
        assert scores[1:] == measures.scores(decisions)[1:]


def test_folds_with_one_outcome_are_left_out_of_the_average():
    measures, decisions = Measures(problem("01 11 00")), bits("01 00 00")
    folds = list(np.arange(6).reshape(3, 2))
    assert measures.scores(decisions, folds).gmean == 1
    assert measures.scores(decisions, folds[1:]).gmean == measures.scores(decisions).gmean


def test_shares_of_approvals_count_as_that_part_of_a_row():
    measures = Measures(problem("01 01", attribute("aa bb")))
    scores = measures.scores(np.array([0.25, 1, 0.25, 0.5]))
    np.testing.assert_allclose(scores, [0.75, 0.75, 1 - 5 / 16, 1, 0.5])


def test_a_group_with_an_undefined_rate_is_left_out_of_that_gap_and_named():
    rows = problem("0011 0011 11", attribute("aaaa bbbb cc"))
    measures = Measures(rows)
    assert measures.scores(bits("1111 0111 11")).fpr_balance == 0.5
    (notice,) = undefined_measures(rows)
    assert (notice.code, notice.column) == ("undefined_rate", "team")
    assert "false positive rate is undefined for 'c'" in notice.message


@pytest.mark.parametrize("order", [1, -1])
def test_a_measure_needs_two_groups_in_some_attribute(order):
    lopsided, decisions = attribute("aaaa bb"), bits("1011 01")
    alone = problem("0011 11", lopsided)
    assert isnan(Measures(alone).scores(decisions).fpr_balance)
    assert "no fpr_balance" in undefined_measures(alone)[0].message
    both = Measures(problem("0011 11", *[lopsided, attribute("abab ab", "shift")][::order]))
    assert both.scores(decisions).fpr_balance == 0


def test_rows_of_no_weight_do_not_define_a_rate():
    rows = problem("01 01", attribute("aa bb"), weights=np.array([1.0, 1, 1, 0]))
    measures = Measures(rows)
    assert isnan(measures.scores(bits("01 01")).fnr_balance)
    assert "weight above zero" in undefined_measures(rows)[0].message


@pytest.mark.parametrize("outcome", ["", "1"])
def test_too_few_rows_leave_every_score_undefined(outcome):
    rows = problem(outcome, attribute("a" * len(outcome)))
    measures = Measures(rows)
    assert np.isnan(measures.scores(bits(outcome))).all()
    assert len(undefined_measures(rows)) == 5


def test_consistency_is_undefined_without_columns():
    rows = Problem(table(), bits("01"), ())
    measures = Measures(rows)
    assert isnan(measures.scores(bits("01")).consistency)
    assert "consistency" in undefined_measures(rows)[0].message


def test_undefined_rates_and_ratios_are_nan():
    rows = problem("01 11", attribute("aa bb"))
    rates = GroupRates(rows, rows.attributes[0]).of(bits("00 00"))
    np.testing.assert_equal(rates["fpr_balance"], [0, nan])
    assert isnan(gap(rates["fpr_balance"]))
    assert isnan(lowest_ratio(rates["discrimination_score"]))
