import math
from itertools import product

import numpy as np
import pytest
from scipy.stats import pearsonr

from tests.support.internals import correlation, tally


@pytest.mark.parametrize("seed", range(5))
def test_p_is_the_share_of_sign_patterns_that_are_as_extreme(seed):
    differences = np.random.default_rng(seed).normal(0.03, 0.05, 9)
    ranks = np.abs(differences).argsort().argsort() + 1
    sums = np.abs(np.array(list(product((-1, 1), repeat=9))) @ ranks)
    found = tally([*(0.5 + differences), 0.7, math.nan], [0.5] * 9 + [0.7, 0.1])
    assert found.p == pytest.approx((sums >= abs(np.sign(differences) @ ranks)).mean())
    assert found[:4] == (10, (differences > 0).sum(), 1, (differences < 0).sum())
    assert found.mean_difference == pytest.approx(differences.sum() / 10, abs=1e-7)


def test_six_wins_are_significant_and_five_are_not():
    ahead, behind = np.arange(1, 7) / 10, np.zeros(6)
    assert tally(ahead, behind)[-2:] == (pytest.approx(2 / 64), "better")
    assert tally(behind, ahead).significant == "worse"
    assert tally(ahead[:5], behind[:5]).significant is None


def test_differences_that_are_all_zero_or_rounding_are_ties():
    assert tally([0.1 + 0.2, 0.5], [0.3, 0.5]) == (2, 0, 2, 0, 0, 1, None)


def test_without_pairs_there_is_no_test():
    assert math.isnan(tally([], []).p)
    assert math.isnan(tally([math.nan], [1]).p)


def test_correlation():
    x, y = np.random.default_rng(0).random((2, 8))
    assert correlation([*x, math.nan], [*y, 1]) == (8, pytest.approx(pearsonr(x, y).statistic))
    assert math.isnan(correlation(x, [0.1] * 8).r)
    assert math.isnan(correlation(x[:2], y[:2]).r)
