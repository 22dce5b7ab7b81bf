"""Each column's Shapley value in a row's score: exact where the model allows, or an estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._inside import rows
from fairsift._inside.libraries.own_trees import BareForest
from fairsift._inside.linear import LinearModel
from fairsift._inside.opening import Opened, base_score, opened
from fairsift._inside.pipelines import OpaqueModelError

_ORDERS = 32
_ROWS_TO_CHECK = 8


class Contributions(NamedTuple):
    """`base` and a row of `values[row, owner]` add up to its score, on the named `scale`."""

    base: float
    values: Floats
    scale: str
    is_exact: bool


@dataclass(frozen=True)
class ExactExplainer:
    model: Opened
    base: float

    @property
    def owners(self) -> tuple[str, ...]:
        return self.model.owners

    def contributions(self, X: Any) -> Contributions:
        values = _shapley(self.model, self.model.parts.inputs(X))
        return Contributions(self.base, values, self.model.scale, True)


@dataclass(frozen=True)
class SampledExplainer:
    """Turns each made-up `background` row into the row, owner by owner in an order of its own.

    `places[background row, owner]` is the owner's place in that order.
    """

    score: Callable[[Any], Floats]
    scale: str
    owners: tuple[str, ...]
    owner_of: Ints
    background: Any
    places: Ints

    def contributions(self, X: Any) -> Contributions:
        starts = np.asarray(self.score(self.background), np.float64)
        batches = rows.batches(X, self.places.size * X.shape[1])
        values = np.vstack([self._mean_gains(batch, starts) for batch in batches])
        return Contributions(float(starts.mean()), values, self.scale, False)

    def _mean_gains(self, X: Any, starts: Floats) -> Floats:
        n_rows, (n_orders, n_owners) = X.shape[0], self.places.shape
        # [row, order, step, owner]: the row of the stack from which the owner's columns come.
        is_turned = self.places[:, None, :] <= np.arange(n_owners)[:, None]
        own = np.arange(n_rows)[:, None, None, None]
        sources = np.where(is_turned, own, n_rows + np.arange(n_orders)[:, None, None])
        stack = rows.stacked(X, self.background)
        mixed = rows.recombined(stack, self.owner_of, sources.reshape(-1, n_owners))
        scores = np.asarray(self.score(mixed), np.float64).reshape(n_rows, n_orders, n_owners)
        before = np.broadcast_to(starts[:, None], (n_rows, n_orders, 1))
        gains = np.diff(scores, prepend=before)
        return np.take_along_axis(gains, self.places[None], axis=2).mean(axis=1)


Explainer = ExactExplainer | SampledExplainer


def explainer_for(
    estimator: Any, X: Any, owners: Sequence[str], weights: Floats | None = None, seed: int = 0
) -> Explainer:
    """For any fitted classifier or bare `Trees`, its training rows, and the owner of each column.

    Scores are higher for the second class. The explainer can be pickled, and holds no one's row.
    """
    try:
        model, sample = opened(estimator, X, owners, weights)
        if isinstance(model.reader, BareForest):  # Ours need no check that they add up.
            trees = model.reader.ensemble
            return ExactExplainer(model, float(trees.means[trees.roots].sum()))
        few = rows.take(sample, slice(_ROWS_TO_CHECK))
        return ExactExplainer(model, base_score(model.reader, few, _shapley(model, few)))
    except OpaqueModelError:
        scale = next(scale for scale, (method, _) in _SCORES.items() if hasattr(estimator, method))
        score = partial(_SCORES[scale][1], estimator)
        return sampled_explainer(score, scale, X, owners, weights, seed)


def sampled_explainer(
    score: Callable[[Any], Floats],
    scale: str,
    X: Any,
    owners: Sequence[str],
    weights: Floats | None = None,
    seed: int = 0,
) -> SampledExplainer:
    """For a model that is only a function from rows like X to scores."""
    names, owner_of = rows.numbered(owners, X)
    # Each owner's values are drawn on their own, so that the background is nobody's rows.
    sources = rows.drawn_rows(X.shape[0], weights, (_ORDERS, len(names)), seed)
    background = rows.recombined(X, owner_of, sources)
    forward = np.random.default_rng([seed, 1]).random((_ORDERS // 2, len(names))).argsort(axis=1)
    places = np.vstack([forward, len(names) - 1 - forward])
    return SampledExplainer(score, scale, names, owner_of, background, places)


def _shapley(model: Opened, inputs: Any) -> Floats:
    if isinstance(model.reader, LinearModel):
        return model.reader.terms(inputs, model.owner_of, len(model.owners))
    return rows.summed_by_owner(model.reader.shapley(inputs), model.owner_of, len(model.owners))


def _probabilities(estimator: Any, X: Any) -> Floats:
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
