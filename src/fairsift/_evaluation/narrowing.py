"""The test of whether one model's gap is smaller than another's."""

import math

import numpy as np

from fairsift._arrays import Floats
from fairsift._documents.figures import Narrowing
from fairsift._evaluation.gaps import extremes


def narrowing(before: Floats, after: Floats, also_before: Floats | None = None) -> Narrowing:
    """From two models' rates as (draw, group), where every rate is defined.

    How far the groups moved is measured finely, since both models decide on the same rows. Whether
    they passed each other depends on how far apart they stood, which is far noisier. `also_before`
    sharpens that with the first model's rates on other rows; the second was chosen on those.
    """
    top, bottom = extremes(before[0])
    moved = after - before
    n_groups = before.shape[1]
    closer = min(1.0, _p_value(moved[:, bottom] - moved[:, top]) * n_groups * (n_groups - 1))
    stood = before if also_before is None else _pooled(before, also_before, top, bottom)
    stands = stood + moved
    apart = stood[:, top] - stood[:, bottom]
    share = float(np.mean((np.ptp(stands, axis=1) < apart)[1:]))
    return Narrowing(
        top, bottom, closer, share, _p_value(apart + stands[:, top] - stands[:, bottom])
    )


def _p_value(draws: Floats) -> float:
    """Of the test that a quantity is above zero."""
    error = float(draws[1:].std())
    if error > 0:
        return math.erfc(draws[0] / error / math.sqrt(2)) / 2
    return 1.0


def _pooled(first: Floats, second: Floats, top: int, bottom: int) -> Floats:
    """Two independent estimates, each weighed by its precision."""
    one, other = (float((each[1:, top] - each[1:, bottom]).var()) for each in (first, second))
    if not one + other > 0 or np.isnan(second).any():
        return first
    return (other * first + one * second) / (one + other)
