"""What sets each strategy apart."""

from collections import Counter
from itertools import pairwise
from math import nan

import numpy as np
import pytest

from tests.core import paper_settings, space_of
from tests.support.internals import Ranking, Scores, pareto_front, score_matrix

PAPER = Ranking.lexicographic(paper_settings())


def with_a_proxy(subset):
    """Columns 0 and 1 carry the signal. Column 2 adds a little accuracy and opens every gap."""
    gmean = 0.6 + 0.1 * len({0, 1} & set(subset)) + 0.005 * (2 in subset)
    return Scores(gmean, *[0.7 if 2 in subset else 0.95] * 4)


@pytest.mark.parametrize(
    ("name", "keeps_proxy"),
    [
        ("lgaffs", False),
        ("fair-forward", False),
        ("random", False),
        ("nsga2", False),
        ("forward", True),
        ("accuracy-ga", True),
    ],
)
def test_only_strategies_blind_to_fairness_keep_a_proxy(run, name, keeps_proxy):
    for seed in range(3):
        result = run(name, space_of(9), with_a_proxy, seed, population_size=40, generations=12)
        assert {0, 1} <= set(result.steps[-1].best)
        assert (2 in result.steps[-1].best) == keeps_proxy


@pytest.mark.parametrize("name", ["lgaffs", "fair-forward", "random", "nsga2"])
def test_no_accuracy_is_given_up_at_a_tolerance_of_zero(run, name):
    settings = {"population_size": 40, "accuracy_tolerance": 0}
    assert run(name, space_of(5), with_a_proxy, **settings).steps[-1].best == (0, 1, 2)


@pytest.mark.parametrize("size", [7, 8])
def test_each_generation_answers_with_its_best_and_passes_it_on(run, size):
    result = run("lgaffs", space_of(30), population_size=size)
    assert [len(batch) for batch in result.batches] == [size] * 6
    for step, batch in zip(result.steps, result.batches, strict=True):
        values = score_matrix(result.scored[subset, 0] for subset in batch)
        assert step.best == batch[PAPER.best(values, batch)]
    assert [batch[0] for batch in result.batches[1:]] == [s.best for s in result.steps[:-1]]


def test_selection_makes_the_genetic_search_beat_blind_draws(run):
    def score(subset):
        return Scores(1 - len(set(range(0, 40, 2)) ^ set(subset)) / 40, 1, 1, 1, 1)

    genetic, blind = (
        run(name, space_of(40), score, population_size=40, generations=30).steps[-1].scores.gmean
        for name in ("lgaffs", "random")
    )
    assert genetic > blind + 0.1


def test_forward_adds_the_column_that_raises_gmean_most_until_none_does(run):
    gains = [0.1, 0.0, 0.3, -0.1, 0.2]
    result = run(
        "forward", space_of(5), lambda s: Scores(0.2 + sum(gains[c] for c in s), 1, 1, 1, 1)
    )
    assert [step.best for step in result.steps] == [(2,), (2, 4), (0, 2, 4)]
    assert [len(batch) for batch in result.batches] == [5, 4, 3, 2]


def test_fair_forward_trades_accuracy_for_fairness_only_up_to_the_tolerance_in_all(run):
    result = run(
        "fair-forward", space_of(8), lambda s: Scores(0.8 - 0.004 * len(s), *[len(s) / 8] * 4)
    )
    assert len(result.steps[-1].best) == 3


@pytest.mark.parametrize("budget", [1, 25, 255, 1000])
def test_random_spends_its_budget_on_different_subsets(run, budget):
    result = run("random", space_of(8), max_evaluations=budget)
    assert len(result.scored) == sum(map(len, result.batches)) == min(budget, 255)


def test_random_draws_every_size_as_often(run):
    result = run("random", space_of(1000, max_features=4), with_a_proxy, max_evaluations=600)
    sizes = Counter(len(subset) for subset, _ in result.scored)
    np.testing.assert_allclose([sizes[size] for size in (1, 2, 3, 4)], 150, rtol=0.25)


@pytest.mark.parametrize("preferences", [{}, {"measures": ["fpr_balance"]}])
def test_nsga2_picks_from_the_front_of_all_that_it_scored(run, preferences):
    result = run("nsga2", space_of(12), **preferences)
    scored = [(subset, scores) for (subset, _), scores in result.scored.items()]
    front = pareto_front(
        [scores for _, scores in scored], ["gmean", *paper_settings(**preferences).goal.measures]
    )
    last = result.steps[-1]
    assert last.pareto_front == tuple(sorted(scored[i] for i in front))
    subsets, scores = zip(*last.pareto_front, strict=True)
    ranking = Ranking.lexicographic(paper_settings(**preferences))
    assert last.best == subsets[ranking.best(score_matrix(scores), subsets)]


def test_the_pareto_front_equals_a_comparison_of_all_pairs():
    rng = np.random.default_rng(0)
    for n_rows in range(0, 60, 3):
        rows = rng.choice([nan, 0, 0.5, 1], (n_rows, 5))
        rows = np.vstack([rows, rows[:3]])
        values = np.nan_to_num(rows, nan=-1)
        expected = [
            i
            for i, row in enumerate(values)
            if not any((other >= row).all() and (other > row).any() for other in values)
        ]
        assert pareto_front([Scores(*row) for row in rows]) == expected


def test_accuracy_ga_never_loses_accuracy(run):
    steps = run("accuracy-ga", space_of(20), generations=20).steps
    assert all(later.scores.gmean >= earlier.scores.gmean for earlier, later in pairwise(steps))
