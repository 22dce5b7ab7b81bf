"""The five scores of one set of predictions."""

import math
from typing import NamedTuple


class Scores(NamedTuple):
    """Each lies in [0, 1], and 1 is best. NaN stands for undefined."""

    gmean: float
    discrimination_score: float
    consistency: float
    fpr_balance: float
    fnr_balance: float

    @property
    def mean_gap(self) -> float:
        """The mean of the three group gaps, or of those that are defined."""
        gaps = [1 - getattr(self, name) for name in GROUP_MEASURES]
        defined = [gap for gap in gaps if not math.isnan(gap)]
        return sum(defined) / len(defined) if defined else math.nan


FAIRNESS_MEASURES = Scores._fields[1:]
GROUP_MEASURES = ("discrimination_score", "fpr_balance", "fnr_balance")
# The rate whose gap each group measure is about.
RATE_OF = dict(zip(GROUP_MEASURES, ("selection_rate", "fpr", "fnr"), strict=True))
# Past this many pairs, only a sample of rows looks for its neighbours, among all rows.
MOST_PAIRS = 100_000_000
UNSCORED = Scores(*[math.nan] * len(Scores._fields))
