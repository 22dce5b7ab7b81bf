"""The five scores of one set of predictions."""

from typing import NamedTuple


class Scores(NamedTuple):
    """Each lies in [0, 1], and 1 is best. NaN stands for undefined."""

    gmean: float
    discrimination_score: float
    consistency: float
    fpr_balance: float
    fnr_balance: float


FAIRNESS_MEASURES = Scores._fields[1:]
GROUP_MEASURES = ("discrimination_score", "fpr_balance", "fnr_balance")
