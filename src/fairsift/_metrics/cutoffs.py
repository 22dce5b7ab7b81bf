"""What follows from the order of scores: decisions at an approval rate, and the AUC."""

from collections.abc import Iterable, Iterator

import numpy as np

from fairsift._arrays import Bools, Floats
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
    return next(approvals_at(probabilities, [rate], weights))


def approvals_at(
    scores: Floats, rates: Iterable[float], weights: Floats | None
) -> Iterator[Floats]:
    """As `approve_top`, for several rates between 0 and 1, with one sort."""
    _, level = np.unique(-np.asarray(scores, dtype=np.float64), return_inverse=True)
    tied = np.bincount(level, weights)
    reached = np.cumsum(tied)
    for rate in rates:
        wanted = rate * reached[-1]
        cut = int(np.searchsorted(reached, wanted))
        shares = (level < cut).astype(np.float64)
        if tied[cut] > 0:
            shares[level == cut] = max(0.0, 1.0 - (reached[cut] - wanted) / tied[cut])
        yield shares


def cutoff_for_rate(scores: Floats, rate: float, weights: Floats | None = None) -> float:
    """The score above which the share of the weight is nearest to `rate`, midway between two."""
    values, level = np.unique(scores, return_inverse=True)
    tied = np.bincount(level, weights)
    above = 1 - np.append(0, np.cumsum(tied)) / tied.sum()
    cutoffs = np.concatenate(
        [[np.nextafter(values[0], -np.inf)], (values[:-1] + values[1:]) / 2, values[-1:]]
    )
    return float(cutoffs[np.abs(above - rate).argmin()])


def auc(outcome: Bools, scores: Floats, weights: Floats | None = None) -> float:
    """The chance that a favourable row outscores an unfavourable one; ties count half."""
    weights = np.ones(len(outcome)) if weights is None else weights
    if weights[outcome].sum() <= 0:
        return np.nan
    placed = placements(outcome, scores, weights)
    return float(np.average(placed[outcome], weights=weights[outcome]))


def placements(outcome: Bools, scores: Floats, weights: Floats) -> Floats:
    """For each row, the share of the other outcome's weight against which it is ranked rightly."""
    level = np.unique(scores, return_inverse=True)[1]

    def below(rows: Bools) -> Floats:
        tied = np.bincount(level, weights * rows)
        return (np.cumsum(tied) - tied / 2)[level] / (tied.sum() or np.nan)

    return np.where(outcome, below(~outcome), 1 - below(outcome))
