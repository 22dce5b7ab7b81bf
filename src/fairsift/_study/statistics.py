"""Wins, signed-rank tests and correlations over pairs. Undefined scores take no part."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from fairsift._arrays import Floats

ALPHA = 0.05
FEWEST_TO_CORRELATE = 3

# Stored scores are rounded, so differences finer than this are ties.
_DECIMALS = 7


class Tally(NamedTuple):
    """`significant` says on which side the method lies, if `p` is below ALPHA."""

    pairs: int
    wins: int
    ties: int
    losses: int
    mean_difference: float
    p: float
    significant: Literal["better", "worse"] | None


class Correlation(NamedTuple):
    pairs: int
    r: float


def tally(scores: Sequence[float], against: Sequence[float]) -> Tally:
    """With Wilcoxon's two-sided test, which leaves out the ties."""
    from scipy.stats import rankdata, wilcoxon

    ours, theirs = _both_defined(scores, against)
    differences = np.round(ours - theirs, _DECIMALS)
    if not len(differences):
        return Tally(0, 0, 0, 0, math.nan, math.nan, None)
    untied = differences[differences != 0]
    p = float(wilcoxon(untied).pvalue) if len(untied) else 1.0
    is_ahead = (np.sign(untied) * rankdata(np.abs(untied))).sum() > 0
    return Tally(
        pairs=len(differences),
        wins=int((untied > 0).sum()),
        ties=len(differences) - len(untied),
        losses=int((untied < 0).sum()),
        mean_difference=float(differences.mean()),
        p=p,
        significant=None if p >= ALPHA else "better" if is_ahead else "worse",
    )


def correlation(first: Sequence[float], second: Sequence[float]) -> Correlation:
    """Pearson's r, which is undefined if either score never varies."""
    x, y = _both_defined(first, second)
    if len(x) < FEWEST_TO_CORRELATE or not round(min(np.ptp(x), np.ptp(y)), _DECIMALS):
        return Correlation(len(x), math.nan)
    return Correlation(len(x), float(np.corrcoef(x, y)[0, 1]))


def _both_defined(first: Sequence[float], second: Sequence[float]) -> Floats:
    both = np.array([first, second], dtype=np.float64)
    return both[:, ~np.isnan(both).any(axis=0)]
