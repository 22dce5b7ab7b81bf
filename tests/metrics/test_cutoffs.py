import numpy as np
import pytest

from fairsift import InputError
from tests.support.internals import at_rate, smoothed


def test_rows_tied_at_the_cut_share_what_is_left():
    shares = at_rate(np.array([0.5, 0.9, 0.5, 0.1, 0.5, 0.5]), 1 / 3)
    np.testing.assert_allclose(shares, [0.25, 1, 0.25, 0, 0.25, 0.25])


@pytest.mark.parametrize("rate", [0, 0.01, 0.37, 0.5, 0.999, 1])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_rate_is_met_exactly_and_likelier_rows_come_first(rate, weighted):
    rng = np.random.default_rng(0)
    for n_rows in range(1, 40):
        probabilities = rng.integers(6, size=n_rows) / 5
        weights = np.append(rng.choice([0, 0.3, 2], n_rows - 1), 1) if weighted else None
        shares = at_rate(probabilities, rate, weights)
        assert np.average(shares, weights=weights) == pytest.approx(rate, abs=1e-12)
        assert ((shares >= 0) & (shares <= 1)).all()
        assert (shares[probabilities > probabilities[shares > 0].min(initial=2)] == 1).all()
        assert len(set(zip(probabilities, shares, strict=True))) == len(set(probabilities))


@pytest.mark.parametrize(
    ("probability", "rate", "cause"),
    [(0.5, 70, "approval rate"), (0.5, np.nan, "approval rate"), (np.nan, 0.5, "missing")],
)
def test_bad_input_is_refused(probability, rate, cause):
    with pytest.raises(InputError, match=cause):
        at_rate(np.array([probability]), rate)


@pytest.mark.parametrize(("rate", "doubt"), [(0.5, 0.25), (0.1, 0.05), (0.8, 0.001)])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_smoothed_decision_is_the_mean_over_nearby_rates(rate, doubt, weighted):
    rng = np.random.default_rng(0)
    scores, weights = rng.integers(30, size=80) / 30, rng.random(80) if weighted else None
    rates = rate + doubt * np.linspace(-1, 1, 801)[1::2]
    expected = np.mean([at_rate(scores, each, weights) for each in rates], axis=0)
    np.testing.assert_allclose(smoothed(scores, rate, doubt, weights), expected, atol=2e-3)
