"""Making a changed model a drop-in replacement, which decides at the cut-off in use."""

from dataclasses import replace

import numpy as np

from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.fitted_model import FittedModel

# The threshold inside a model's own `predict` is found among this many of the training rows.
_MOST_ROWS = 20_000


def as_drop_in(model: FittedModel, baseline: FittedModel) -> FittedModel:
    """Move the model's scores, so that the baseline's own cut-off or rule gives its decisions."""
    if model.candidate == baseline.candidate or model.rule.cutoff is None:
        return model
    if baseline.rule.cutoff is not None:
        return model.with_cutoff_at(baseline.rule.cutoff)
    rows = baseline.train.features.take(np.arange(min(baseline.train.n_rows, _MOST_ROWS)))
    return replace(model.with_cutoff_at(_own_threshold(baseline, rows)), rule=DecisionRule())


def _own_threshold(model: FittedModel, rows: Table) -> float:
    """Return the score midway between the highest that is refused and the lowest that passes."""
    scores, decisions, *_ = model.predict(rows)
    refused = scores[~decisions].max(initial=scores.min())
    return float(refused + scores[decisions].min(initial=scores.max())) / 2
