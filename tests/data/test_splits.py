from dataclasses import replace

import numpy as np
import pytest

from fairsift import InputError
from tests.support.internals import (
    LENDING_ROLES,
    build_problem,
    holdout_split,
    inner_folds,
    lending_table,
)


def problem_of(n_rows, seed=0, **changes):
    return replace(build_problem(lending_table(n_rows, seed), LENDING_ROLES).problem, **changes)


@pytest.mark.parametrize("share", [0.1, 0.25, 0.3, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_held_out_rows_are_in_proportion_for_each_outcome_and_group(share, seed):
    problem = problem_of(503, seed)
    train, test = holdout_split(problem, share, seed)
    assert sorted([*train, *test]) == list(range(503))
    strata = 2 * problem.attributes[0].codes + problem.outcome
    assert np.bincount(strata[test]) == pytest.approx(share * np.bincount(strata), abs=1.5)


@pytest.mark.parametrize("n_folds", [2, 3, 7, 10])
def test_folds_share_out_rare_sorted_positives(n_folds):
    problem = problem_of(500, outcome=np.arange(500) < 10)
    folds = inner_folds(problem, n_folds, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(500))
    assert all(sorted([*train, *test]) == list(range(500)) for train, test in folds)
    assert np.ptp([problem.outcome[fold.test].sum() for fold in folds]) <= 1


def test_folds_follow_the_seed_and_the_repeat_but_not_the_groups():
    problem = problem_of(90)

    def first(problem, seed, repeat):
        return inner_folds(problem, 3, seed, repeat)[0].test.tolist()

    assert first(problem, 0, 0) == first(replace(problem, attributes=()), 0, 0)
    assert first(problem, 0, 0) != first(problem, 1, 0) != first(problem, 0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_a_persons_rows_stay_together(seed):
    people = np.random.default_rng(seed).integers(150, size=600)
    problem = problem_of(600, seed, clusters=people)
    for train, test in holdout_split(problem, 1 / 3, seed), *inner_folds(problem, 3, seed):
        assert not set(people[train]) & set(people[test])
        assert len(test) == pytest.approx(200, abs=20)


def test_too_few_rows_of_one_outcome_are_refused():
    with pytest.raises(InputError, match="too few rows for 3 folds: 2 favourable and 48"):
        inner_folds(problem_of(50, outcome=np.arange(50) < 2), 3, seed=0)
