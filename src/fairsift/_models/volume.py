"""The share of new rows that a final model would approve, and the cut-off that gives a share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import auc
from fairsift._models.cross_validation import CrossValidator, OutOfFold
from fairsift._models.fitted_model import Prediction

# A model whose AUC is this much higher on its training rows scores those unlike new rows.
_OVERFITTING = 0.04
# So many rows give a share to within about a third of a point.
_MOST_ROWS = 20_000


@dataclass(frozen=True)
class Volume:
    """Scores, with weights that add up to 1. Some weights may be negative."""

    scores: Floats
    weights: Floats

    @classmethod
    def of(
        cls, final: Prediction, crossed: OutOfFold, validator: CrossValidator, train: Problem
    ) -> Self:
        """From the final model's scores of its training rows, which have the right ties.

        A model that overfits flatters those rows. They are then corrected by how differently the
        folds' models score the rows that they saw and did not see.
        """
        assert final.model is not None
        assert final.seen_scores is not None
        tested, seen = validator.tested, validator.seen[validator.seen_places]
        on_unseen, on_seen = (
            auc(train.outcome[rows], scores, train.outcome_weights[rows])
            for rows, scores in ((tested, crossed.scores), (seen, crossed.seen))
        )
        weights = train.row_weights
        if on_seen - on_unseen < _OVERFITTING:
            rows = np.random.default_rng(0).permutation(train.n_rows)[:_MOST_ROWS]
            scores = final.model.predict(train.features.take(rows)).scores
            return cls(scores, _shares(weights[rows]))
        own, of_seen = final.seen_scores[validator.seen_places], _shares(weights[seen])
        return cls(
            np.concatenate([crossed.scores, own, crossed.seen]),
            np.concatenate([_shares(weights[tested]), of_seen, -of_seen]),
        )

    def moved(self, old: float, new: float, slope: float | None) -> Self:
        """Move the score `old` to `new`, along a line of this slope or else in log-odds."""
        if slope is not None:
            return replace(self, scores=new + slope * (self.scores - old))
        return replace(self, scores=expit(logit(self.scores) + logit(new) - logit(old)))

    def share_above(self, cutoff: float) -> float:
        return float(self.weights[self.scores > cutoff].sum().clip(0, 1))

    def rule(self, rate: float) -> DecisionRule:
        return DecisionRule.nearest(rate, self.scores, self.weights)


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)
