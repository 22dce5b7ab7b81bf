from dataclasses import replace

import numpy as np
import pytest

from benchmarks.verdict import planted_proxy, random_groups
from fairsift._data.problem import Attribute
from fairsift._documents.figures import Estimate, Figure
from fairsift._evaluation.comparison import Predictions
from fairsift._evaluation.verdict import judge
from tests.evaluation.simulated import MARKDOWN, compared, simulate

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


def test_a_gap_that_closes_by_refusing_the_other_group_is_called_out():
    found = comparisons({"shift": -0.3}, BIASED)
    assert any(
        note.startswith("The approval rate gap closed only") and "for 'a' it fell" in note
        for note in judge(found).notes
    )
    raised = judge(comparisons({"shift": 0.3}, BIASED))
    assert raised.gains
    assert not any(note.startswith("The approval rate gap") for note in raised.notes)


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
    assert improved_of(40, 6_000, {}, {"markdown": MARKDOWN}) >= 36


def test_whole_searches_on_forests():
    assert all(
        random_groups(seed, "lgaffs", 2, n_rows=400)["outcome"] != "improved" for seed in range(4)
    )
    found = planted_proxy(0, "lgaffs", n_rows=20_000)
    assert (found["dropped_proxy"], found["outcome"]) == (True, "improved")
