from collections import Counter

import numpy as np
import pytest

from tests.core import paper_settings, space_of
from tests.support.internals import (
    Ranking,
    breed,
    draw_entrants,
    ramped_start,
    repair,
    score_matrix,
    tournament_winners,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_start_ramps_from_min_p_to_just_below_max_p(rng):
    population = ramped_start(space_of(20_000), paper_settings(population_size=4), rng)
    np.testing.assert_allclose(population.mean(axis=1), [0.1, 0.2, 0.3, 0.4], atol=0.015)


def test_entrants_differ_and_every_draw_is_as_likely(rng):
    draws = Counter(map(tuple, draw_entrants(4, 24_000, 3, rng).tolist()))
    assert all(len(set(draw)) == 3 for draw in draws)
    np.testing.assert_allclose(list(draws.values()), [1000] * 24, rtol=0.15)


def test_a_larger_tournament_is_a_knock_out_whose_ties_go_to_the_smaller():
    values = score_matrix([[gmean] * 5 for gmean in (0.5, 0.9, 0.7, 0.9)])
    entrants = np.array([[0, 2, 1], [1, 0, 2], [1, 3, 0], [3, 1, 0]])
    winners = tournament_winners(entrants, values, np.array([1, 3, 1, 2]), Ranking())
    assert winners.tolist() == [1, 1, 3, 3]


def test_crossover_shares_out_each_bit_evenly_in_the_stated_share_of_pairs(rng):
    parents = np.tile([np.arange(100) < 50, np.arange(100) >= 50], (2000, 1))
    children = breed(parents, space_of(100), paper_settings(mutation_probability=0), rng)
    assert (children[0::2] != children[1::2]).all()
    swapped = children[0::2] != parents[0::2]
    crossed = swapped.any(axis=1)
    assert crossed.mean() == pytest.approx(0.9, abs=0.03)
    np.testing.assert_allclose(swapped[crossed].mean(axis=0), 0.5, atol=0.06)
    assert (swapped[crossed, 1:] == swapped[crossed, :-1]).mean() == pytest.approx(0.5, abs=0.02)


def test_mutation_flips_bits_both_ways_at_the_stated_rate(rng):
    parents = np.tile(np.arange(100) < 50, (1000, 1))
    children = breed(parents, space_of(100), paper_settings(crossover_probability=0), rng)
    assert children[parents].mean() == pytest.approx(0.95, abs=0.005)
    assert children[~parents].mean() == pytest.approx(0.05, abs=0.005)


def test_repair_changes_only_what_breaks_a_rule(rng):
    population = np.array([[1, 0, 0, 1], [0, 1, 0, 0], [1, 1, 1, 0]], dtype=bool)
    repaired = repair(population, space_of(4, required=(3,), max_features=3), rng)
    assert repaired[:2].tolist() == [[1, 0, 0, 1], [0, 1, 0, 1]]
    assert repaired[2, 3]
    assert repaired[2].sum() == 3


@pytest.mark.parametrize("bits", [False, True], ids=["empty", "full"])
def test_repair_favours_no_column(rng, bits):
    repaired = repair(np.full((4000, 4), bits), space_of(4, max_features=1), rng)
    assert (repaired.sum(axis=1) == 1).all()
    np.testing.assert_allclose(repaired.mean(axis=0), 0.25, atol=0.03)


def test_children_of_a_wide_table_still_take_after_their_parents_under_a_limit(rng):
    parents = np.tile(np.arange(1000) < 5, (200, 1))
    children = breed(parents, space_of(1000, max_features=5), paper_settings(), rng)
    assert children[parents].mean() == pytest.approx(0.95, abs=0.03)
