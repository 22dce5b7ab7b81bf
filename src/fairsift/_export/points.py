"""A scorecard's points, and its cut-off in points, for an export."""

from typing import Any

from scipy.special import expit, logit

from fairsift._io.files.write import csv_text
from fairsift._models.pipelines import is_sklearns
from fairsift._models.scorecards import points_rows, points_scale
from fairsift._scoring import INSET, ModelSpec


def points_text(card: Any) -> str:
    return csv_text(("column", "bin", "points"), [*points_rows(card)])


def points_facts(card: Any, spec: ModelSpec, sign: int) -> dict[str, Any]:
    """Say how points become a decision. `sign` is -1 if the first class is the favourable one.

    The `cutoff` in points is None unless the model's probabilities are a logistic regression's.
    """
    offset, slope = points_scale(card)
    cutoff, probability = None, spec.cutoff
    if probability is not None and is_sklearns(card.estimator_, "LogisticRegression"):
        if sigmoid := spec.calibration:
            inside = expit((logit(probability) - sigmoid["intercept"]) / sigmoid["slope"])
            probability = (inside - INSET) / (1 - 2 * INSET)
        cutoff = offset + slope * sign * float(logit(probability)) if 0 < probability < 1 else None
    return {"cutoff": cutoff, "higher_is_better": slope * sign > 0, "rounded": card.rounding}
