"""Where a learner's probabilities turn into decisions."""

import numpy as np

from fairsift._data.problem import Problem
from fairsift._models.settings import Cutoff


def cutoff_value(cutoff: Cutoff, train: Problem) -> float:
    """One half, or the share of the training rows that are favourable."""
    return 0.5 if cutoff == "half" else float(np.average(train.outcome, weights=train.weights))
