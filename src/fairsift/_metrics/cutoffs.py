"""Decisions at a given approval rate."""

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import InputError


def approve_top(probabilities: Floats, rate: float, weights: Floats | None = None) -> Floats:
    """Each row's share of an approval, when the likeliest `rate` of all weight is approved.

    Rows tied at the cut get equal shares of what is left, so the rate is met exactly and the order
    of the rows plays no part.
    """
    if not 0 <= rate <= 1:
        raise InputError(f"The approval rate must lie between 0 and 1, but it is {rate}.")
    if np.isnan(probabilities).any():
        raise InputError("Some probabilities are missing. Fill them in, or leave those rows out.")
    if len(probabilities) == 0 or rate in (0, 1):
        return np.full(len(probabilities), float(rate))
    _, level = np.unique(-np.asarray(probabilities, dtype=np.float64), return_inverse=True)
    tied = np.bincount(level, weights)
    reached = np.cumsum(tied)
    wanted = rate * reached[-1]
    cut = int(np.searchsorted(reached, wanted))
    shares = (level < cut).astype(np.float64)
    if tied[cut] > 0:
        shares[level == cut] = max(0.0, 1.0 - (reached[cut] - wanted) / tied[cut])
    return shares
