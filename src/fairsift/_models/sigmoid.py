"""One strictly increasing map from a model's own scores to probabilities."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.selection import ModelRecord
from fairsift._models.learner import FinalModel

# Probabilities are drawn in by this much from each end, so that 0 and 1 have log-odds.
INSET = 1e-4


class Sigmoid(NamedTuple):
    """The probability is expit(slope * z + intercept), where z is a margin or the log-odds."""

    slope: float
    intercept: float

    @classmethod
    def fitted(cls, scores: Floats, score_kind: str, rows: Problem) -> Self | None:
        """From the rows' out-of-fold scores. None if those do not rise with the outcome."""
        from sklearn.linear_model import LogisticRegression

        z, weights = _unbounded(scores, score_kind), rows.outcome_weights
        if score_kind == "decision" or np.ptp(z) == 0:
            return None
        spread = z.std()
        # The slight penalty keeps the slope finite where the scores part the outcomes.
        line = LogisticRegression(C=100, tol=1e-8, max_iter=1000)
        line.fit(z[:, None] / spread, rows.outcome, sample_weight=weights / weights.mean())
        slope = float(line.coef_.item() / spread)
        return cls(slope, float(line.intercept_.item())) if slope > 0 else None

    def probabilities(self, scores: Floats | float, score_kind: str) -> Floats:
        return expit(self.slope * _unbounded(scores, score_kind) + self.intercept)


@dataclass(frozen=True, eq=False)
class CalibratedModel(FinalModel):
    """Its `model` and `rule` stay on the model's own scale, so that no decision changes."""

    sigmoid: Sigmoid

    @property
    def cutoff(self) -> float | None:
        """As a calibrated probability."""
        own = self.rule.cutoff
        return own if own is None else float(self.sigmoid.probabilities(own, self.model.score_kind))

    def record(self, seed: int) -> ModelRecord:
        facts = {**self.sigmoid._asdict(), "own_cutoff": self.rule.cutoff}
        own = super().record(seed)
        return replace(own, score="probability", cutoff=self.cutoff, calibration=facts)


def delivered_chances(final: FinalModel | None, scores: Floats) -> Floats | None:
    """The probabilities that a user gets for the model's own scores, if it gives any."""
    if isinstance(final, CalibratedModel):
        return final.sigmoid.probabilities(scores, final.model.score_kind)
    return scores if final and final.model.score_kind == "probability" else None


def _unbounded(scores: Floats | float, score_kind: str) -> Floats:
    scores = np.asarray(scores, np.float64)
    return logit(INSET + (1 - 2 * INSET) * scores) if score_kind == "probability" else scores
