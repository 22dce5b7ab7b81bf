"""What every strategy promises."""

import pickle
import random
from math import nan

import numpy as np
import pytest

from tests.core import space_of
from tests.support.internals import STRATEGIES, Scores

pytestmark = [
    pytest.mark.parametrize("name", STRATEGIES),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

SPACES = {
    "plain": space_of(12),
    "one candidate": space_of(1),
    "two candidates": space_of(2),
    "required": space_of(12, required=(7, 3)),
    "all required": space_of(3, required=(0, 1, 2)),
    "one column at most": space_of(12, max_features=1),
    "required and limited": space_of(12, required=(11,), max_features=3),
    "required fill the limit": space_of(12, required=(2, 5), max_features=2),
    "limit above the width": space_of(4, max_features=9),
    "wide": space_of(300, max_features=3),
}
SETTINGS = {
    "smallest": {"population_size": 2, "generations": 1},
    "odd": {"population_size": 5, "tournament_size": 5},
    "starts empty": {"min_p": 0, "max_p": 0, "mutation_probability": 0},
    "starts full": {"min_p": 1, "max_p": 1, "mutation_probability": 1},
    "own priority": {"priority": ["fnr_balance"], "accuracy_tolerance": 0},
    "one measure": {"measures": ["consistency"], "accuracy_tolerance": 1},
}


def assert_keeps_the_contract(result, space):
    assert 1 <= len(result.steps) <= result.most_steps
    assert len(result.scored) <= result.most_evaluations
    assert all(result.batches)
    # The baseline may be scored as the yardstick, even where a limit rules it out as the answer.
    proposed = {subset for subset, _ in result.scored} - {space.baseline}
    for subset in proposed | {step.best for step in result.steps}:
        assert subset == tuple(sorted(set(subset)))
        assert all(type(column) is int for column in subset)
        assert 1 <= len(subset) <= (space.max_features or space.n_features)
        assert set(space.required) <= set(subset) <= set(range(space.n_features))
    for step in result.steps:
        np.testing.assert_equal(step.scores, result.scored[step.best, 0])


@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_stays_within_the_space_and_the_budget(run, name, space):
    for seed in range(3):
        assert_keeps_the_contract(run(name, space, seed=seed), space)


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_works_at_the_edges_of_its_settings(run, name, settings):
    assert_keeps_the_contract(run(name, space_of(8), **settings), space_of(8))


def test_one_seed_gives_one_search(run, name):
    assert run(name, space_of(12), seed=0) == run(name, space_of(12), seed=0)


def test_leaves_global_random_state_and_stdout_alone(run, name, capsys):
    def global_state():
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    random.random()  # An earlier test may have left the very state that reseeding would give.
    before = global_state()
    run(name, space_of(12))
    assert global_state() == before
    assert capsys.readouterr().out == ""


def test_a_longer_search_begins_as_the_shorter_one(run, name):
    short, long = (run(name, space_of(12, max_features=5), generations=n) for n in (3, 7))
    assert long.batches[: len(short.batches)] == short.batches
    assert long.steps[: len(short.steps)] == short.steps


def test_copes_when_no_measure_is_defined(run, name):
    result = run(name, space_of(6), lambda subset: Scores(nan, nan, nan, nan, nan))
    assert_keeps_the_contract(result, space_of(6))


def test_an_undefined_score_never_wins(run, name):
    def score(subset):
        return Scores(*[nan] * 5) if 0 in subset else Scores(0.1, 0.1, 0.1, nan, 0.1)

    assert 0 not in run(name, space_of(6), score).steps[-1].best


def test_finds_the_columns_that_help_on_every_measure(run, name):
    def score(subset):
        return Scores(*[0.9 - 0.1 * len({1, 4} ^ set(subset))] * 5)

    assert run(name, space_of(6), score, population_size=30, generations=15).steps[-1].best == (
        1,
        4,
    )
