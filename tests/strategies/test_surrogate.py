"""The surrogate strategy and its regression, on made-up scores whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core import made_up_trial, paper_settings, space_of
from tests.support.internals import (
    FULL,
    GROUP_MEASURES,
    Budget,
    GaussianProcess,
    Noise,
    Scores,
    make_strategy,
)

WIDTH = 16
EVERYTHING = tuple(range(WIDTH))


def dropped_by_search(truth, noise, seed=0, screened=None, **preferences):
    """`truth` gives the five scores from which columns are out. Each repeat adds its own noise.

    With `screened`, the rounds are screened, and see that in place of the truth.
    """
    errors = Noise(2 * noise, [dict.fromkeys(GROUP_MEASURES, 2 * noise)])
    space = replace(space_of(WIDTH), screening=screened and Budget(trees=24), noise=errors)

    def score(subset, budget):
        errors = np.random.default_rng([seed, budget.repeat, *subset]).normal(0, noise, 5)
        seen = screened if budget.is_screening else truth
        return Scores(*seen(~np.isin(EVERYTHING, subset)) + errors)

    def evaluate(candidates, budget=FULL):
        return [made_up_trial(c, budget, score(space.subset(c), budget)) for c in candidates]

    settings = paper_settings(
        strategy="surrogate", population_size=32, generations=8, **preferences
    )
    *_, last = make_strategy(settings).search(space, evaluate, np.random.default_rng(seed))
    return set(EVERYTHING) - set(space.subset(last.best))


def with_a_proxy(cost, gain):
    """Column 0 opens every gap. Each of the others adds a little accuracy."""

    def truth(out):
        return np.array([0.75 - cost * out[0] - 0.002 * out[1:].sum(), *[0.8 + gain * out[0]] * 4])

    return truth


@pytest.mark.parametrize("seed", range(3))
def test_a_proxy_is_dropped_through_noise_and_nothing_else_is(seed):
    assert dropped_by_search(with_a_proxy(0.003, 0.06), 0.005, seed) == {0}


@pytest.mark.parametrize("seed", range(3))
def test_all_columns_stay_when_scores_are_noise_alone(seed):
    assert not dropped_by_search(lambda out: np.full(5, 0.8), 0.01, seed)


@pytest.mark.parametrize(("noise", "is_believed"), [(0.02, False), (0.001, True)])
def test_small_gains_that_every_repeat_shows_count_only_where_scores_are_precise(
    noise, is_believed
):
    def truth(out):
        return 0.8 + np.full(5, 0.002 * (out[:8].sum() - out[8:].sum()))

    assert dropped_by_search(truth, noise) == (set(range(8)) if is_believed else set())


@pytest.mark.parametrize(
    ("cost", "gain", "tolerance", "dropped"),
    [
        (0.005, 0.15, None, {0}),
        (0.005, 0.15, 0, set()),
        (0.03, 0.15, None, set()),
        (0.03, 0.15, 0.05, {0}),
        (0.008, 0.006, None, set()),
        (0.008, 0.006, 0.05, {0}),
    ],
)
def test_the_tolerance_limits_a_loss_of_accuracy_and_sets_its_price(cost, gain, tolerance, dropped):
    truth = with_a_proxy(cost, gain)
    assert dropped_by_search(truth, 0.0005, accuracy_tolerance=tolerance) == dropped


@pytest.mark.parametrize(
    ("preferences", "dropped"),
    [
        ({}, set()),
        ({"measures": ["fnr_balance"]}, {0}),
        ({"priority": ["fnr_balance"]}, {0}),
        ({"priority": ["fpr_balance"]}, set()),
    ],
)
def test_preferences_settle_a_trade_between_two_gaps(preferences, dropped):
    def truth(out):
        gmean = 0.75 - 0.002 * out.sum()
        return np.array([gmean, 0.8, 0.8, 0.8 - 0.07 * out[0], 0.8 + 0.05 * out[0]])

    assert dropped_by_search(truth, 0.001, **preferences) == dropped


@pytest.mark.parametrize("seed", range(3))
def test_a_gain_is_kept_though_screening_understates_every_loss_of_accuracy(seed):
    def costing(each):
        def scores(out):
            gaps = 0.7 + 0.03 * out[:8].sum()
            return np.array([0.75 - each * out[:8].sum() - 0.02 * out[8:].sum(), *[gaps] * 4])

        return scores

    # Screening would drop six columns, or three at half the tolerance. Only two can be afforded.
    dropped = dropped_by_search(costing(0.004), 0.0005, seed, screened=costing(0.0015))
    assert len(dropped) in (1, 2)
    assert dropped < set(range(8))


@pytest.mark.parametrize("noise", [0.003, 0.02])
def test_the_regression_measures_the_noise_and_sees_through_it(noise):
    rng = np.random.default_rng(0)
    subsets, effects = rng.random((400, WIDTH)) < 0.6, rng.normal(0, 0.01, WIDTH)
    repeats, truth = np.arange(300) // 30, 0.7 + subsets @ effects
    features, even = 2.0 * subsets - 1, np.full(WIDTH, 1 / WIDTH)
    model = GaussianProcess(features[:300], repeats, truth[:300] + rng.normal(0, noise, 300), even)
    errors = model.mean(features[300:]) - truth[300:]
    assert model.noise == pytest.approx(noise, rel=0.3)
    assert errors.std() < 0.6 * noise
    assert (
        np.mean(np.abs(errors - errors[0])[1:] < 2 * model.std(features[301:], features[300])) > 0.9
    )
