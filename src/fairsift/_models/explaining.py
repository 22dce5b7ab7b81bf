"""Each original column's part in the scores of a model that may be handed over."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from fairsift._arrays import Floats
from fairsift._io.table.columns import Table
from fairsift._models.learner import FinalModel, Model

if TYPE_CHECKING:
    from fairsift._inside.contributions import Explainer

_SECONDS_A_NODE, _SECONDS_A_PREDICTION, _USUAL_NODES = 5e-8, 1e-5, 20_000
_Scores = TypeVar("_Scores", float, Floats)


class ColumnContributions(NamedTuple):
    """`base` and a row of `values[row, column]` add up to its score. Higher is more favourable.

    `scale` is "log-odds", "probability", "margin" or "decision". The values are Shapley values,
    or a seeded estimate of them.
    """

    columns: tuple[str, ...]
    base: float
    values: Floats
    scale: str
    is_exact: bool


@dataclass(frozen=True, eq=False)
class ColumnExplainer:
    """It can be pickled, and holds no one's row."""

    model: Model
    explainer: "Explainer"

    def contributions(self, rows: Table) -> ColumnContributions:
        """For rows whose columns have the kinds and levels of the training rows."""
        parts = self.model.parts()
        with parts.configured():
            base, values, scale, is_exact = self.explainer.contributions(parts.inputs(rows))
        if parts.sign < 0:
            base, values = _turned(base, scale), -values
        return ColumnContributions(self.explainer.owners, base, values, scale, is_exact)

    def scores(self, rows: Table) -> Floats:
        """What the base and the contributions add up to, for far less work."""
        from fairsift._inside.contributions import ExactExplainer

        parts, explainer = self.model.parts(), self.explainer
        with parts.configured():
            X = parts.inputs(rows)
            if isinstance(explainer, ExactExplainer):
                opened = explainer.model
                scores, scale = opened.reader.scores(opened.parts.inputs(X)), opened.scale
            else:
                scores, scale = explainer.score(X), explainer.scale
        scores = np.asarray(scores, np.float64)
        return scores if parts.sign > 0 else _turned(scores, scale)

    @property
    def seconds_a_row(self) -> float:
        """A guess from the model's size alone, so that a sample is the same on every machine."""
        from fairsift._inside.contributions import SampledExplainer
        from fairsift._inside.linear import LinearModel
        from fairsift._inside.pipelines import OpaqueModelError

        if isinstance(self.explainer, SampledExplainer):
            return self.explainer.places.size * _SECONDS_A_PREDICTION
        reader = self.explainer.model.reader
        if isinstance(reader, LinearModel):
            return _SECONDS_A_PREDICTION
        try:
            return len(reader.ensemble.nodes) * _SECONDS_A_NODE
        except OpaqueModelError:  # CatBoost explains trees that we cannot read.
            return _USUAL_NODES * _SECONDS_A_NODE


def explainer_of(final: FinalModel, seed: int = 0) -> ColumnExplainer:
    from fairsift._inside.contributions import explainer_for  # It needs Numba, which loads slowly.

    parts, train = final.model.parts(), final.train.with_outcome()
    with parts.configured():
        X = parts.inputs(train.features)
        explainer = explainer_for(parts.estimator, X, parts.owners, train.weights, seed)
    return ColumnExplainer(final.model, explainer)


def _turned(scores: _Scores, scale: str) -> _Scores:
    """From the scores of one class to those of the other."""
    return 1 - scores if scale in ("probability", "decision") else -scores
