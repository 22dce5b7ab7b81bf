"""What a refused row is measured against: the training rows that just pass."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.predictor import Trees
from fairsift._models.explaining import ColumnExplainer, explainer_of
from fairsift._models.learner import FinalModel

if TYPE_CHECKING:
    from fairsift._inside.contributions import Explainer

_MOST_SCORED_ROWS = 5_000
_JUST_PASSING, _FEWEST_ROWS, _MOST_ROWS, _SECONDS = 0.1, 20, 300, 0.2
# Exact values visit each of a forest's nodes for each row, so a larger one gets estimates.
_MOST_NODES = 1_000_000


@dataclass(frozen=True)
class PassMark:
    """`reference` has each column's mean contribution among the rows that just pass."""

    explainer: "Explainer"
    reference: dict[str, float]

    @classmethod
    def of(cls, final: FinalModel) -> Self:
        parts, train = final.model.parts(), final.train.with_outcome()
        sample = train.take(np.random.default_rng(0).permutation(train.n_rows)[:_MOST_SCORED_ROWS])
        if isinstance(parts.estimator, Trees) and len(parts.estimator.nodes) > _MOST_NODES:
            explaining = _estimating(replace(final, train=sample))
        else:
            explaining = explainer_of(final)
        most = int(np.clip(_SECONDS / explaining.seconds_a_row, _FEWEST_ROWS, _MOST_ROWS))
        rows = _just_passing(replace(final, train=sample), most)
        found = explaining.contributions(sample.features.take(rows))
        means = np.average(found.values, axis=0, weights=sample.row_weights[rows])
        return cls(explaining.explainer, dict(zip(found.columns, means.tolist(), strict=True)))


def _just_passing(final: FinalModel, most: int) -> Ints:
    """Rows spread over the lowest tenth of those that pass or, if none does, the highest rows."""
    found = final.model.predict(final.train.features)
    passing = np.flatnonzero(final.rule.decide(found.scores, own=found.decisions))
    if len(passing) == 0:
        return np.argsort(-found.scores, kind="stable")[:_FEWEST_ROWS]
    count = max(_FEWEST_ROWS, int(_JUST_PASSING * len(passing)))
    lowest = passing[np.argsort(found.scores[passing], kind="stable")[:count]]
    return lowest[np.linspace(0, len(lowest) - 1, min(most, len(lowest))).round().astype(np.intp)]


def _estimating(final: FinalModel) -> ColumnExplainer:
    from fairsift._inside.contributions import sampled_explainer

    parts, train = final.model.parts(), final.train
    score, X = partial(_forest_scores, parts.estimator), parts.inputs(train.features)
    explainer = sampled_explainer(score, "probability", X, parts.owners, train.weights)
    return ColumnExplainer(final.model, explainer)


def _forest_scores(trees: Trees, values: Floats) -> Floats:
    return trees.probabilities(values)[:, 1]
