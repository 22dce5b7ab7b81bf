"""The share of new rows that a model approves at each cut-off, as a table that a run can store."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._metrics.decisions import DecisionRule

# The number of quantiles: the largest of these that leaves five rows between two of them, or else
# the smallest. Each of them includes every whole percentage.
_QUANTILES, _ROWS_BETWEEN = (400, 200, 100), 5
# The shares are exact at these round probabilities, which are the cut-offs that people choose.
_ROUND_PROBABILITIES = np.arange(1, 200) / 200
# A score that so many rows share, and at least this share of them, is recorded as a tie.
_TIED_ROWS, _TIED_SHARE = 20, 0.005


@dataclass(frozen=True)
class ApprovalCurve:
    """The survival function of a model's own scores, which is the share of rows above each score.

    `quantiles` pairs a cut-off with the share that it approves. Each lies midway between two
    scores, so it is no person's own. If the scores are probabilities, `shares` has more such pairs,
    at round probabilities and on both sides of each large tie. `signed` is the run's own cut-off.
    """

    quantiles: tuple[tuple[float, float], ...]
    shares: tuple[tuple[float, float], ...] = ()
    signed: float | None = None

    @classmethod
    def of(
        cls, scores: Floats, weights: Floats, are_probabilities: bool, signed: float | None
    ) -> Self:
        values, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
        tied = np.bincount(level, weights) / weights.sum()
        above = (1 - np.append(0, np.cumsum(tied))).clip(0, 1)

        def paired(cutoffs: Floats) -> tuple[tuple[float, float], ...]:
            shares = above[np.searchsorted(values, cutoffs, side="right")].round(6)
            return tuple(zip(cutoffs.tolist(), shares.tolist(), strict=True))

        if len(values) < 2:
            return cls((), (), signed)
        count = next((n for n in _QUANTILES if n * _ROWS_BETWEEN <= len(scores)), _QUANTILES[-1])
        places = [np.abs(above[1:-1] - step / count).argmin() for step in range(1, count)]
        cutoffs = ((values[:-1] + values[1:]) / 2)[np.unique(places)]
        if not are_probabilities:
            return cls(paired(cutoffs), (), signed)
        ties = values[(counts >= _TIED_ROWS) & (tied >= _TIED_SHARE)]
        more = np.unique([*_ROUND_PROBABILITIES, *ties, *np.nextafter(ties, -np.inf)])
        return cls(paired(cutoffs), paired(more), signed)

    def share_above(self, probability: float) -> float:
        """Return the share of rows that this cut-off approves, by linear interpolation."""
        cutoffs, shares = zip(*sorted({*self.quantiles, *self.shares}), strict=True)
        return float(np.interp(probability, cutoffs, shares))

    def rule(self, rate: float) -> DecisionRule:
        """Return the cut-off that approves the share nearest to `rate`."""
        cutoff, reached = min(self.quantiles, key=lambda pair: abs(pair[1] - rate))
        return DecisionRule(cutoff, rate, reached)
