"""Whether a row's outcome is known only if it was approved, as in a lender's file."""

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem

# Below these values of `relative_coverage`, outcomes are mostly those of the approved, or only
# theirs. A few refusals are always overridden, and those rows are no sample of the refused.
MOSTLY_APPROVED, ONLY_APPROVED = 0.5, 0.1


def relative_coverage(problem: Problem, decisions: Floats) -> float:
    """The share of the refused who have an outcome, over that share of the approved.

    `decisions` end in an axis of rows. The model for which this is lowest counts, and it is at
    most 1.
    """
    if problem.labelled is None:
        return 1.0
    approved, refused = (
        ratio(np.asarray(each @ problem.outcome_weights), np.asarray(each @ problem.row_weights))
        for each in (1.0 * decisions, 1.0 - decisions)
    )
    return float(np.fmin.reduce(ratio(refused, approved), axis=None, initial=1.0))


def lacks_refused_outcomes(problem: Problem, decisions: Floats) -> bool:
    """Whether these rows cannot measure G-mean or an error rate, which need the refused too."""
    return relative_coverage(problem, decisions) < ONLY_APPROVED
