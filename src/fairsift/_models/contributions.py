"""Each column's Shapley value in a row's score: exact where the model allows, or an estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.predictor import Trees
from fairsift._models import rows
from fairsift._models.adapters.forest import BareForest, forest_values
from fairsift._models.adapters.linear import LinearModel
from fairsift._models.internals import Internals, base_score, opened
from fairsift._models.pipelines import OpaqueModelError

_Scores = TypeVar("_Scores", float, Floats)
_ORDERS = 32
_ROWS_TO_CHECK = 8
# For guessing a cost from a model's size alone, so that a sample is the same on every machine.
_SECONDS_A_NODE, _SECONDS_A_PREDICTION, _USUAL_NODES = 5e-8, 1e-5, 20_000


class Contributions(NamedTuple):
    """`base` and a row of `values[row, owner]` add up to its score, on the named `scale`."""

    base: float
    values: Floats
    scale: str
    is_exact: bool


@dataclass(frozen=True)
class ExactExplainer:
    model: Internals
    base: float

    @property
    def source_columns(self) -> tuple[str, ...]:
        return self.model.source_columns

    def contributions(self, X: Any) -> Contributions:
        values = _shapley(self.model, self.model.inputs(X))
        return Contributions(self.base, values, self.scale, True)

    @property
    def scale(self) -> str:
        return self.model.scale

    def score(self, X: Any) -> Floats:
        """What the base and the contributions add up to, for far less work."""
        return self.model.reader.scores(self.model.inputs(X))

    @property
    def seconds_a_row(self) -> float:
        if isinstance(reader := self.model.reader, LinearModel):
            return _SECONDS_A_PREDICTION
        try:
            return len(reader.ensemble.nodes) * _SECONDS_A_NODE
        except OpaqueModelError:  # A library may explain trees that we cannot read.
            return _USUAL_NODES * _SECONDS_A_NODE

    def stored(self) -> dict[str, Any]:
        return self.model.stored() | {"base": self.base}


@dataclass(frozen=True)
class SampledExplainer:
    """Turns each made-up `background` row into the row, owner by owner in an order of its own.

    `places[background row, owner]` is the owner's place in that order.
    """

    score: Callable[[Any], Floats]
    scale: str
    source_columns: tuple[str, ...]
    source_of: Ints
    background: Any
    places: Ints

    def contributions(self, X: Any) -> Contributions:
        starts = np.asarray(self.score(self.background), np.float64)
        batches = rows.batches(X, self.places.size * X.shape[1])
        values = np.vstack([self._mean_gains(batch, starts) for batch in batches])
        return Contributions(float(starts.mean()), values, self.scale, False)

    @property
    def base(self) -> float:
        return float(np.mean(self.score(self.background), dtype=np.float64))

    @property
    def seconds_a_row(self) -> float:
        return self.places.size * _SECONDS_A_PREDICTION

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "score"}

    def _mean_gains(self, X: Any, starts: Floats) -> Floats:
        n_rows, (n_orders, n_sources) = X.shape[0], self.places.shape
        # [row, order, step, owner]: the row of the stack from which the owner's columns come.
        is_turned = self.places[:, None, :] <= np.arange(n_sources)[:, None]
        own = np.arange(n_rows)[:, None, None, None]
        sources = np.where(is_turned, own, n_rows + np.arange(n_orders)[:, None, None])
        stack = rows.stacked(X, self.background)
        mixed = rows.recombined(stack, self.source_of, sources.reshape(-1, n_sources))
        scores = np.asarray(self.score(mixed), np.float64).reshape(n_rows, n_orders, n_sources)
        before = np.broadcast_to(starts[:, None], (n_rows, n_orders, 1))
        gains = np.diff(scores, prepend=before)
        return np.take_along_axis(gains, self.places[None], axis=2).mean(axis=1)


Explainer = ExactExplainer | SampledExplainer


def explainer_for(
    estimator: Any,
    X: Any,
    source_columns: Sequence[str],
    weights: Floats | None = None,
    seed: int = 0,
    background: Callable[[], Any] | None = None,
) -> Explainer:
    """For any fitted classifier or bare `Trees`, its training rows, and the owner of each column.

    Scores are higher for the second class. An estimate mixes the values of the rows X, or else of
    those that `background` gives.
    """
    try:
        model, sample = opened(estimator, X, source_columns, weights)
        if isinstance(model.reader, BareForest):  # Ours need no check that they add up.
            trees = model.reader.ensemble
            return ExactExplainer(model, float(trees.means[trees.roots].sum()))
        few = rows.take(sample, slice(_ROWS_TO_CHECK))
        return ExactExplainer(model, base_score(model.reader, few, _shapley(model, few)))
    except OpaqueModelError:
        return estimating_explainer(
            estimator, background() if background else X, source_columns, weights, seed
        )


def estimating_explainer(
    estimator: Any,
    X: Any,
    source_columns: Sequence[str],
    weights: Floats | None = None,
    seed: int = 0,
) -> SampledExplainer:
    methods = _SCORES.items()
    scale = next((s for s, (method, _) in methods if hasattr(estimator, method)), "probability")
    return sampled_explainer(
        partial(_SCORES[scale][1], estimator), scale, X, source_columns, weights, seed
    )


def restored_explainer(estimator: Any, stored: dict[str, Any]) -> Explainer:
    """From what an explainer of this estimator `stored`."""
    if "background" in stored:
        return SampledExplainer(partial(_SCORES[stored["scale"]][1], estimator), **stored)
    return ExactExplainer(Internals.restored(estimator, stored), stored["base"])


def signed_contributions(explainer: Explainer, sign: int, X: Any) -> Contributions:
    """For the favourable class, which is the first if the `sign` is -1."""
    found = explainer.contributions(X)
    if sign > 0:
        return found
    return found._replace(base=for_other_class(found.base, found.scale), values=-found.values)


def for_other_class(scores: _Scores, scale: str) -> _Scores:
    return 1 - scores if scale in ("probability", "decision") else -scores


def sampled_explainer(
    score: Callable[[Any], Floats],
    scale: str,
    X: Any,
    source_columns: Sequence[str],
    weights: Floats | None = None,
    seed: int = 0,
) -> SampledExplainer:
    """For a model that is only a function from rows like X to scores."""
    names, source_of = rows.numbered(source_columns, X)
    # Each owner's values are drawn on their own, so that the background is nobody's rows.
    sources = rows.drawn_rows(X.shape[0], weights, (_ORDERS, len(names)), seed)
    background = rows.recombined(X, source_of, sources)
    forward = np.random.default_rng([seed, 1]).random((_ORDERS // 2, len(names))).argsort(axis=1)
    places = np.vstack([forward, len(names) - 1 - forward])
    return SampledExplainer(score, scale, names, source_of, background, places)


def _shapley(model: Internals, inputs: Any) -> Floats:
    if isinstance(model.reader, LinearModel):
        return model.reader.terms(inputs, model.source_of, len(model.source_columns))
    return rows.summed_by_source(
        model.reader.shapley(inputs), model.source_of, len(model.source_columns)
    )


def _probabilities(estimator: Any, X: Any) -> Floats:
    if isinstance(estimator, Trees):
        return estimator.probabilities(forest_values(X))[:, 1]
    return estimator.predict_proba(X)[:, 1]


def _margins(estimator: Any, X: Any) -> Floats:
    return np.ravel(estimator.decision_function(X))


def _decisions(estimator: Any, X: Any) -> Floats:
    return (np.ravel(estimator.predict(X)) == estimator.classes_[1]).astype(np.float64)


_SCORES = {
    "probability": ("predict_proba", _probabilities),
    "margin": ("decision_function", _margins),
    "decision": ("predict", _decisions),
}
