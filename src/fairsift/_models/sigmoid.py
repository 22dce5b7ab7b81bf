"""One strictly increasing map from a model's own scores to probabilities."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._errors import FairsiftError

# Probabilities are drawn in by this much from each end, so that 0 and 1 have log-odds.
INSET = 1e-4


class NoCalibration(FairsiftError):
    """No increasing map fits the scores."""


class Sigmoid(NamedTuple):
    """The probability is expit(slope * z + intercept), where z is a margin or the log-odds."""

    slope: float
    intercept: float

    @classmethod
    def fitted(cls, scores: Floats, score_kind: str, rows: Problem) -> Self:
        """`scores` are of these rows, by models that were not fitted on them."""
        from sklearn.linear_model import LogisticRegression

        z, weights = _unbounded(scores, score_kind), rows.row_weights
        spread = z.std() or 1.0
        # The slight penalty keeps the slope finite where the scores part the outcomes.
        line = LogisticRegression(C=100, tol=1e-8, max_iter=1000)
        line.fit(z[:, None] / spread, rows.outcome, sample_weight=weights / weights.mean())
        slope = float(line.coef_.item() / spread)
        if np.ptp(z) == 0 or slope <= 0:
            raise NoCalibration("its out-of-fold scores do not rise with the favourable outcome")
        return cls(slope, float(line.intercept_.item()))

    def probabilities(self, scores: Floats | float, score_kind: str) -> Floats:
        return expit(self.slope * _unbounded(scores, score_kind) + self.intercept)


def _unbounded(scores: Floats | float, score_kind: str) -> Floats:
    scores = np.asarray(scores, np.float64)
    return logit(INSET + (1 - 2 * INSET) * scores) if score_kind == "probability" else scores
