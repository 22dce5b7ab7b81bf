"""Platt scaling: one strictly increasing map from a model's own scores to probabilities."""

from typing import NamedTuple, Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._scoring import calibrated, log_odds


class Sigmoid(NamedTuple):
    """A Platt calibration: probability = expit(slope * z + intercept).

    z is the model's margin, or the log-odds of its probability.
    """

    slope: float
    intercept: float

    @classmethod
    def fitted(cls, scores: Floats, score_kind: str, rows: Problem) -> Self | None:
        """Fit the sigmoid by logistic regression on the rows' out-of-fold scores.

        Returns None if the model gives only decisions, or if its scores do not rise with the
        outcome.
        """
        from sklearn.linear_model import LogisticRegression

        z, weights = log_odds(scores, score_kind), rows.outcome_weights
        if score_kind == "decision" or np.ptp(z) == 0:
            return None
        spread = z.std()
        # The weak L2 penalty keeps the slope finite if the scores separate the outcomes perfectly.
        line = LogisticRegression(C=100, tol=1e-8, max_iter=1000)
        line.fit(z[:, None] / spread, rows.outcome, sample_weight=weights / weights.mean())
        slope = float(line.coef_.item() / spread)
        return cls(slope, float(line.intercept_.item())) if slope > 0 else None

    def probabilities(self, scores: Floats | float, score_kind: str) -> Floats:
        return calibrated(scores, score_kind, self.slope, self.intercept)
