from itertools import permutations, product
from math import nan

import numpy as np
import pytest

from tests.core import paper_settings
from tests.support.internals import FAIRNESS_MEASURES, Ranking, Scores, score_matrix
from tests.support.internals import ranking as ranking_module

PREFERENCES = [
    {},
    {"priority": ["fnr_balance"]},
    {"priority": FAIRNESS_MEASURES[::-1]},
    {"measures": FAIRNESS_MEASURES[1:]},
    {"priority": ["fpr_balance"], "measures": ["consistency", "fpr_balance"]},
]


def ranking(**settings):
    return Ranking.lexicographic(paper_settings(**settings))


def orders(preferences):
    settings = paper_settings(**preferences)
    first = settings.goal.priority
    return [order for order in permutations(settings.goal.measures) if order[: len(first)] == first]


def outcome_in(order, first, second):
    """1, 0 or -1 for a win, tie or loss, on scores in whole thousandths."""
    differences = (getattr(first, name) - getattr(second, name) for name in order)
    return next((np.sign(d) for d in differences if abs(d) > 10), 0)


def best(rows, subsets=None, **settings):
    subsets = subsets or [(i,) for i in range(len(rows))]
    return ranking(**settings).best(score_matrix(rows), subsets)


def level(gmean, fairness):
    return Scores(gmean, *[fairness] * 4)


@pytest.mark.parametrize("preferences", PREFERENCES)
def test_the_closed_form_equals_the_enumeration_of_orders(preferences):
    rule, second = ranking(**preferences), level(800, 800)
    for values in product([789, 790, 810, 811], repeat=4):
        first = Scores(800, *values)
        share = np.mean([outcome_in(order, first, second) for order in orders(preferences)])
        assert rule.lead(*score_matrix([first, second]) / 1000) == pytest.approx(24 * share)


@pytest.mark.parametrize("preferences", PREFERENCES)
def test_average_ranks_equal_ranking_under_each_order(preferences, monkeypatch):
    monkeypatch.setattr(ranking_module, "BATCH_PAIRS", 60)
    rows = [Scores(*row) for row in np.random.default_rng(0).integers(800, 830, (12, 5))]
    expected = []
    for row in rows:
        others = [other for other in rows if other is not row]
        ranks = []
        for order in orders(preferences):
            outcomes = [outcome_in(order, row, other) for other in others]
            ranks.append(1 + outcomes.count(-1) + outcomes.count(0) / 2)
        expected.append(np.mean(ranks))
    found = ranking(**preferences).average_ranks(score_matrix(rows) / 1000)
    np.testing.assert_allclose(found, expected)


THREE_TO_ONE = Scores(0.80, 0.9, 0.9, 0.9, 0.1)  # 18 wins to 6, against 0.5 on each measure
TOURNAMENTS = {
    "clearly more accurate": (level(0.82, 0.1), level(0.80, 0.9), {}),
    "fairer within epsilon": (level(0.795, 0.9), level(0.80, 0.5), {}),
    "exactly epsilon behind": (level(0.80, 0.9), level(0.81, 0.5), {}),
    "exactly epsilon less fair": (level(0.805, 0.80), level(0.80, 0.81), {}),
    "two measures each": (level(0.805, 0.5), Scores(0.80, 0.9, 0.9, 0.4, 0.4), {}),
    "wins above the margin": (THREE_TO_ONE, level(0.805, 0.5), {"fair_win_epsilon": 11}),
    "wins at the margin": (level(0.805, 0.5), THREE_TO_ONE, {"fair_win_epsilon": 12}),
    "wider epsilon": (level(0.76, 0.9), level(0.80, 0.5), {"epsilon": 0.05}),
    "undefined gmean": (level(0.0, 0.0), level(nan, 1.0), {"epsilon": 1}),
    "undefined fairness": (level(0.80, 0.0), level(0.805, nan), {}),
    "undefined on both sides": (Scores(0.8, 0.9, *[nan] * 3), Scores(0.805, 0.5, *[nan] * 3), {}),
    "own priority": (
        level(0.795, 0.5),
        THREE_TO_ONE,
        {"priority": ["fnr_balance"]},
    ),
    "own tolerance, with epsilon unchanged for fairness": (
        level(0.76, 0.52),
        level(0.80, 0.5),
        {"accuracy_tolerance": 0.05},
    ),
}


@pytest.mark.parametrize(("winner", "loser", "settings"), TOURNAMENTS.values(), ids=TOURNAMENTS)
def test_tournament(winner, loser, settings):
    first, second = score_matrix([winner, loser])
    assert ranking(**settings).beats(first, second, smaller=False)
    assert not ranking(**settings).beats(second, first, smaller=True)


def test_the_fairest_of_the_shortlist_needs_a_rank_better_by_more_than_the_margin():
    accurate, middle, fairest = level(0.81, 0.5), level(0.805, 0.6), level(0.80, 0.7)
    assert best([accurate, middle, fairest]) == 2  # ranks 3, 2, 1
    assert best([accurate, middle, fairest], fair_rank_epsilon=2) == 0
    assert best([accurate, fairest]) == 0  # ranks 2, 1
    assert best([accurate, fairest], fair_rank_epsilon=0.5) == 1


def test_those_off_the_shortlist_neither_win_nor_count_in_ranks():
    assert best([level(0.81, 0.5), level(0.805, 0.7), level(0.799, 0.6), level(0.799, 0.9)]) == 0


def test_ties_go_to_accuracy_or_rank_then_to_the_smaller_subset():
    assert best([level(0.81, 0.5), level(0.80, 0.9), level(0.805, 0.9)]) == 2
    assert best([level(0.8, 0.5), level(0.8, 0.9)]) == 1
    assert best([level(0.8, 0.5)] * 3, [(0, 1), (5,), (3,)]) == 2


def test_the_best_does_not_depend_on_the_order_of_the_population():
    rng = np.random.default_rng(0)
    subsets = [tuple(range(i % 3, 3 + i)) for i in range(10)]
    for _ in range(100):
        values = rng.choice([0.8, 0.806, 0.812, 0.818], (10, 5))
        order = rng.permutation(10)
        assert order[best(values[order], [subsets[i] for i in order])] == best(values, subsets)
