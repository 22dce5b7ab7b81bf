"""The test of whether one model's gap is smaller than another's."""

import math

import numpy as np

from fairsift._arrays import Floats
from fairsift._documents.figures import Narrowing
from fairsift._stats.gaps import extremes

# The chance of a false claim, shared between measures, attributes and alternatives.
ERROR_RATE = 0.05
# The share of draws in which the whole gap must be smaller, and not merely moved to other groups.
SMALLER_IN = 0.8


def narrowing(before: Floats, after: Floats, shift: Floats | float = 0.0) -> Narrowing:
    """From two models' rates as (draw, group), where every rate is defined.

    How far the groups moved is measured finely, since both models decide on the same rows. Whether
    they passed each other depends on where they stood, which is far noisier. `shift` corrects that.
    """
    top, bottom = extremes(before[0])
    stood, stands = before + shift, after + shift
    apart, left = (rates[:, top] - rates[:, bottom] for rates in (stood, stands))
    n_pairs = before.shape[1] * (before.shape[1] - 1)
    moved = after - before
    closer = min(1.0, _p_value(moved[:, bottom] - moved[:, top]) * n_pairs)
    share = float(np.mean((np.ptp(stands, axis=1) < apart)[1:]))
    return Narrowing(top, bottom, closer, share, _p_value(apart + left))


def towards(rates: Floats, others: Floats) -> Floats | float:
    """The shift that pools a model's rates with its rates on other rows, by their precision."""
    if np.isnan(others).any():
        return 0.0
    own, other = (float(each[1:].var(axis=0).sum()) for each in (rates, others))
    return (others - rates) * (own / (own + other) if own else 0.0)


def _p_value(draws: Floats) -> float:
    """Of the test that a quantity is above zero."""
    error = float(draws[1:].std())
    return math.erfc(draws[0] / error / math.sqrt(2)) / 2 if error > 0 else float(draws[0] <= 0)
