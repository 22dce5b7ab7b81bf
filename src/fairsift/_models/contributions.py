"""Each column's Shapley value in a row's score.

Trees get exact values by path-dependent TreeSHAP, and linear models from their centred terms. Other
models get estimates by permutation sampling. All inputs of one source column, such as its dummies,
share one value.
"""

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
from fairsift._models.internals import Internals, base_score, is_regressor, opened
from fairsift._models.pipelines import OpaqueModelError

_Scores = TypeVar("_Scores", float, Floats)
# The number of sampled permutations, each with its own background row. It is a judgement: a row
# costs this many predictions per column.
_ORDERS = 32
# The rows on which exact values are checked to add up to the model's own scores.
_ROWS_TO_CHECK = 8
# Rough costs, for estimating the time from a model's size alone. A measured time would make the
# sizes of samples, and so the results, depend on the machine.
_SECONDS_A_NODE, _SECONDS_A_PREDICTION, _USUAL_NODES = 5e-8, 1e-5, 20_000


class Contributions(NamedTuple):
    """Shapley values [row, source column]. With `base`, a row's add up to its score on `scale`."""

    base: float
    values: Floats
    scale: str
    is_exact: bool


@dataclass(frozen=True)
class ExactExplainer:
    """Computes exact Shapley values from a model's trees or coefficients."""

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
        """Return the scores to which the base and the contributions add up, at far less cost."""
        return self.model.reader.scores(self.model.inputs(X))

    @property
    def seconds_a_row(self) -> float:
        """A rough estimate of the time that it takes to explain one row."""
        if isinstance(reader := self.model.reader, LinearModel):
            return _SECONDS_A_PREDICTION
        try:
            return len(reader.ensemble.nodes) * _SECONDS_A_NODE
        except OpaqueModelError:  # A library may explain trees that we cannot read.
            return _USUAL_NODES * _SECONDS_A_NODE

    def stored(self) -> dict[str, Any]:
        """Return the plain data from which `restored_explainer` rebuilds this explainer."""
        return self.model.stored() | {"base": self.base}


@dataclass(frozen=True)
class SampledExplainer:
    """Estimates Shapley values of any model by permutation sampling.

    Each synthetic `background` row is changed into the explained row, one source column at a time,
    in a permutation of its own. A column's value is the mean change in the score at its step.
    `places[background row, source column]` is the column's position in that permutation.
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
        """A rough estimate of the time that it takes to explain one row."""
        return self.places.size * _SECONDS_A_PREDICTION

    def stored(self) -> dict[str, Any]:
        """Return the data from which `restored_explainer` rebuilds this explainer."""
        return {name: value for name, value in vars(self).items() if name != "score"}

    def _mean_gains(self, X: Any, starts: Floats) -> Floats:
        """Return each column's marginal contribution, averaged over the permutations.

        `starts` has the scores of the background rows.
        """
        n_rows, (n_orders, n_sources) = X.shape[0], self.places.shape
        # `sources[row, permutation, step, source column]` is the row of the stack that supplies
        # that column's inputs.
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
    """Return an exact explainer if the model can be read, and otherwise a sampling one.

    `estimator` is any fitted classifier or bare `Trees`, X its training rows, and `source_columns`
    the source of each column of X. Scores are higher for the second class. A sampling explainer
    draws its background from X, or from `background()` if that is given.
    """
    try:
        model, sample = opened(estimator, X, source_columns, weights)
        if isinstance(model.reader, BareForest):  # Our own forest needs no check of additivity.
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
    """Return a sampling explainer of the estimator's probabilities, margins or decisions.

    It takes the first of those that a classifier offers, and a regressor's amounts.
    """
    methods = _SCORES.items()
    scale = next((s for s, (method, _) in methods if hasattr(estimator, method)), "probability")
    scale = "amount" if is_regressor(estimator) else scale
    return sampled_explainer(
        partial(_SCORES[scale][1], estimator), scale, X, source_columns, weights, seed
    )


def restored_explainer(estimator: Any, stored: dict[str, Any]) -> Explainer:
    """Rebuild an explainer of this estimator from what its `stored` method returned."""
    if "background" in stored:
        return SampledExplainer(partial(_SCORES[stored["scale"]][1], estimator), **stored)
    return ExactExplainer(Internals.restored(estimator, stored), stored["base"])


def signed_contributions(explainer: Explainer, sign: int, X: Any) -> Contributions:
    """Return the contributions to the favourable class, which is the first if `sign` is -1."""
    found = explainer.contributions(X)
    if sign > 0:
        return found
    return found._replace(base=for_other_class(found.base, found.scale), values=-found.values)


def for_other_class(scores: _Scores, scale: str) -> _Scores:
    """Convert scores for one of two classes to those for the other."""
    return 1 - scores if scale in ("probability", "decision") else -scores


def sampled_explainer(
    score: Callable[[Any], Floats],
    scale: str,
    X: Any,
    source_columns: Sequence[str],
    weights: Floats | None = None,
    seed: int = 0,
) -> SampledExplainer:
    """Return a sampling explainer of any function from rows like X to scores.

    The permutations come in antithetic pairs, each with its reverse, to reduce the variance.
    """
    names, source_of = rows.numbered(source_columns, X)
    # Each source column is drawn independently, so that no background row is a real person's.
    sources = rows.drawn_rows(X.shape[0], weights, (_ORDERS, len(names)), seed)
    background = rows.recombined(X, source_of, sources)
    forward = np.random.default_rng([seed, 1]).random((_ORDERS // 2, len(names))).argsort(axis=1)
    places = np.vstack([forward, len(names) - 1 - forward])
    return SampledExplainer(score, scale, names, source_of, background, places)


def _shapley(model: Internals, inputs: Any) -> Floats:
    """Return the exact Shapley values [row, source column], summed over each column's inputs."""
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


def _amounts(estimator: Any, X: Any) -> Floats:
    return np.ravel(estimator.predict(X))


# For each scale, the method that an estimator needs, and the function that calls it.
_SCORES = {
    "probability": ("predict_proba", _probabilities),
    "margin": ("decision_function", _margins),
    "decision": ("predict", _decisions),
    "amount": ("predict", _amounts),
}
