"""Where a learner's probabilities turn into decisions."""

import numpy as np

from fairsift._learners.settings import Cutoff
from fairsift._problem.problem import Problem


def cutoff_value(cutoff: Cutoff, train: Problem) -> float:
    """One half, or the share of the training rows that are favourable."""
    return 0.5 if cutoff == "half" else float(np.average(train.outcome, weights=train.weights))
