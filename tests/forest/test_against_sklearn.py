"""Our forest differs from scikit-learn's no more than two of its own seeds differ."""

from itertools import combinations, product

import numpy as np
import pytest

from tests.core import candidate, learner_of
from tests.forest.tables import KINDS, random_fold
from tests.support.internals import GroupRates, Roles, build_problem, gmean, read_table

# Our seeds cost little, so it is they that measure the spread.
N_SEEDS = {"forest": 25, "sklearn-forest": 5}


def probabilities(name, train, test, **settings):
    learner = learner_of(name, **settings)
    everything = candidate(*test.names)
    folds = (learner.prepare(train, test, seed) for seed in range(N_SEEDS[name]))
    return np.array([fold.predict(everything).scores for fold in folds])


def assert_alike(ours, theirs):
    across = list(product(ours, theirs))
    within = list(combinations(theirs, 2))

    def squared_distance(pairs):
        return np.mean([(first - second) ** 2 for first, second in pairs])

    def agreement(pairs):
        return np.mean([(first > 0.5) == (second > 0.5) for first, second in pairs])

    assert squared_distance(across) == pytest.approx(squared_distance(within), rel=0.12)
    assert agreement(across) > agreement(within) - 0.012


@pytest.mark.parametrize(
    "settings",
    [{}, {"min_samples_leaf": 5}, {"coding": "integer"}],
    ids=["paper", "leaf", "integer"],
)
def test_on_a_generated_table(settings):
    train, test = random_fold(0, 400, 600, [kind for kind in KINDS if kind != "with missing"])
    assert_alike(*(probabilities(n, train, test, **settings) for n in ("forest", "sklearn-forest")))


def test_the_comparison_can_tell_forests_apart():
    train, test = random_fold(0, 400, 600, [kind for kind in KINDS if kind != "with missing"])
    theirs = probabilities("sklearn-forest", train, test)
    with pytest.raises(AssertionError):
        assert_alike(probabilities("forest", train, test, min_samples_leaf=2), theirs)


@pytest.mark.parametrize(
    ("file", "roles"),
    [
        ("german.csv", Roles("CreditStatus", "1", ("Age<=25",))),
        ("compas.csv", Roles("two_year_recid", "0", ("race!=Caucasian",), exclude=("sex-race",))),
    ],
    ids=["german", "compas"],
)
def test_held_out_scores_on_real_data(data_dir, file, roles):
    problem = build_problem(read_table(data_dir / file).table, roles).problem
    order = np.random.default_rng(0).permutation(problem.n_rows)[:2400]
    train, test = (problem.take(rows) for rows in np.array_split(order, 2))
    ours, theirs = (probabilities(n, train, test.features) for n in ("forest", "sklearn-forest"))
    assert_alike(ours, theirs)

    def figures(votes):
        rates = GroupRates(test, test.attributes[0]).of(votes > 0.5)
        return [gmean(test.outcome, votes > 0.5), *np.concatenate([*rates.values()])]

    our_figures, their_figures = (np.array(list(map(figures, runs))) for runs in (ours, theirs))
    error = our_figures.std(axis=0, ddof=1) * np.sqrt(1 / len(ours) + 1 / len(theirs))
    assert (abs(our_figures.mean(axis=0) - their_figures.mean(axis=0)) <= 3.5 * error).all()
