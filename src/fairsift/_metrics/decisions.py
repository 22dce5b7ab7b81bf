"""How scores become decisions. A higher score is always the more favourable one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints, ratio
from fairsift._errors import InputError, Notice

# Ties that keep a model further than this from its rate are worth a warning.
MOST_MISS = 0.02
# An alternative is to approve the baseline's share of the rows, to within this.
MOST_VOLUME_CHANGE = 0.01
# Decisions are smoothed over the approval rates within the first figure over the root of the number
# of rows, and at least the second. Both were tuned on the public problems.
_BANDWIDTH_TIMES_ROOT, _LEAST_BANDWIDTH = 5.0, 0.1


@dataclass(frozen=True)
class DecisionRule:
    """A `cutoff` approves the scores above it. With neither that nor a rate, the model decides.

    A `rate` alone approves exactly that share of the rows at hand, by giving each row that is tied
    at the cut a part of an approval. That is how models are compared, but no applicant can be
    told it. So a model for use gets the cut-off that comes nearest, and `reached` is the share
    that this approves.
    """

    cutoff: float | None = None
    rate: float | None = None
    reached: float | None = None

    @classmethod
    def nearest(cls, rate: float, scores: Floats, weights: Floats | None = None) -> Self:
        """The cut-off, midway between two scores, that approves nearest to `rate` of these rows."""
        values, level = np.unique(scores, return_inverse=True)
        tied = np.bincount(level, weights)
        above = 1 - np.append(0, np.cumsum(tied)) / tied.sum()
        below_all = np.nextafter(values[0], -np.inf)
        cutoffs = np.concatenate([[below_all], (values[:-1] + values[1:]) / 2, values[-1:]])
        best = np.abs(above - rate).argmin()
        return cls(float(cutoffs[best]), rate, float(above[best].clip(0, 1)))

    def decide(
        self, scores: Floats, weights: Floats | None = None, own: Bools | None = None
    ) -> Bools | Floats:
        """`own` holds the model's own decisions."""
        if self.cutoff is not None:
            return scores > self.cutoff
        if self.rate is not None:
            return next(approvals_at(scores, [self.rate], weights))
        assert own is not None
        return own

    @property
    def is_held_off_by_ties(self) -> bool:
        if self.rate is None or self.reached is None:
            return False
        return abs(self.reached - self.rate) > MOST_MISS + 1e-9

    def tie_notices(self, model: str, consequence: str, column: str | None = None) -> list[Notice]:
        """`model` names it, and `consequence` is a sentence on what was done instead."""
        if not self.is_held_off_by_ties:
            return []
        message = (
            f"So many rows share a score that no cut-off lets {model} approve {self.rate:.1%} of "
            f"them. The nearest share is {self.reached:.1%}. {consequence}"
        )
        return [Notice("tied_scores", column, message)]


def approvals_at(
    scores: Floats, rates: Iterable[float], weights: Floats | None
) -> Iterator[Floats]:
    """Return each row's share of an approval at each rate. Tied rows get equal shares."""
    if np.isnan(scores).any():
        raise InputError("Some probabilities are missing. Fill them in, or leave those rows out.")
    level, tied = _levels(scores, weights)
    reached = np.cumsum(tied)
    for rate in rates:
        if not 0 <= rate <= 1:
            raise InputError(f"The approval rate must lie between 0 and 1, but it is {rate}.")
        if len(scores) == 0 or rate in (0, 1):
            yield np.full(len(scores), float(rate))
            continue
        wanted = rate * reached[-1]
        cut = int(np.searchsorted(reached, wanted))
        shares = (level < cut).astype(np.float64)
        if tied[cut] > 0:
            shares[level == cut] = max(0.0, 1.0 - (reached[cut] - wanted) / tied[cut])
        yield shares


def at_rate(scores: Floats, rate: float, weights: Floats | None = None) -> Floats:
    """Approve this share of the rows, highest score first."""
    return np.asarray(DecisionRule(rate=rate).decide(scores, weights), np.float64)


def smoothing_bandwidth(rate: float, n_rows: int) -> float:
    """Return the share of the rows on each side of a cut-off that smoothing approves in part."""
    usual = max(_LEAST_BANDWIDTH, _BANDWIDTH_TIMES_ROOT / n_rows**0.5)
    return round(min(usual, 0.9 * rate, 0.9 * (1 - rate)), 6)


def smoothed(scores: Floats, rate: float, bandwidth: float, weights: Floats | None) -> Floats:
    """Return each row's mean decision over all approval rates within `bandwidth` of `rate`.

    This is smoothing with a uniform kernel, after which a few rows at the cut-off matter less.
    """
    level, tied = _levels(scores, weights)
    ends = np.append(0, np.cumsum(tied))
    ends = ends / (ends[-1] or 1)
    # The share of those rates that lie beyond a place falls in a line, and this is its integral.
    within = (ends - rate + bandwidth).clip(0, 2 * bandwidth)
    areas = np.minimum(ends, rate - bandwidth) + within - within**2 / (4 * bandwidth)
    return np.nan_to_num(ratio(np.diff(areas), np.diff(ends))).clip(0, 1)[level]


def _levels(scores: Floats, weights: Floats | None) -> tuple[Ints, Floats | Ints]:
    """Return each row's rank among the distinct scores, highest first, and each rank's weight."""
    _, level = np.unique(-np.asarray(scores, dtype=np.float64), return_inverse=True)
    return level, np.bincount(level, weights)
