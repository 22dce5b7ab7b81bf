"""Detecting selective labels: outcomes known only for approved rows, as in a lender's file."""

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem

# Below these values of `relative_coverage`, outcomes count as known mostly, or only, for approved
# rows. Both are judgements. The second is above zero because a few refusals are always overridden,
# and those rows do not represent the refused.
MOSTLY_APPROVED, ONLY_APPROVED = 0.5, 0.1


def relative_coverage(problem: Problem, decisions: Floats) -> float:
    """Return P(outcome known | refused) / P(outcome known | approved), capped at 1.

    The last axis of `decisions` is the rows. With several models, the lowest value is returned.
    """
    if problem.labelled is None:
        return 1.0
    approved, refused = (
        ratio(np.asarray(each @ problem.outcome_weights), np.asarray(each @ problem.row_weights))
        for each in (1.0 * decisions, 1.0 - decisions)
    )
    return float(np.fmin.reduce(ratio(refused, approved), axis=None, initial=1.0))


def lacks_refused_outcomes(problem: Problem, decisions: Floats) -> bool:
    """Return whether too few refused rows have an outcome to measure G-mean or error rates."""
    return relative_coverage(problem, decisions) < ONLY_APPROVED
