"""The five scores of one set of predictions."""

import math
from collections.abc import Sequence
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


class Details(NamedTuple):
    """What a strategy may need beyond the five scores. All but the first two are by attribute.

    `gaps` are in the order of GROUP_MEASURES. `groups`, where it is filled in, has for each group
    its rows, its approval rate, and its weight with the unfavourable and the favourable outcome.
    """

    auc: float
    approval_rate: float
    gaps: Sequence[Sequence[float]]
    impact_ratios: Sequence[float]
    groups: Sequence[Sequence[Sequence[float]]] = ()


# A rate on fewer rows than this is mostly noise, so it sets no headline gap and is not tested.
TINY_GROUP = 30
FAIRNESS_MEASURES = Scores._fields[1:]
GROUP_MEASURES = ("discrimination_score", "fpr_balance", "fnr_balance")
# The rate whose gap each group measure is about.
RATE_OF = dict(zip(GROUP_MEASURES, ("selection_rate", "fpr", "fnr"), strict=True))
# The measure of tests and findings about the lowest adverse impact ratio.
IMPACT_RATIO = "impact_ratio"
# Past this many pairs, only a sample of rows looks for its neighbours, among all rows.
MOST_PAIRS = 100_000_000
UNSCORED = Scores(*[math.nan] * len(Scores._fields))
