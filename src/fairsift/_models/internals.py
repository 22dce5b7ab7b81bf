"""Finding the trees or coefficients inside a fitted estimator, and each input's source column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from fairsift._arrays import Floats, Ints
from fairsift._forest.predictor import Trees
from fairsift._models.adapters import adapter_of
from fairsift._models.adapters.linear import LinearModel, is_linear
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.pipelines import (
    OpaqueModelError,
    final_step,
    traced_sources,
    transformed,
    unwrapped,
)
from fairsift._models.rows import categories_of, drawn_rows, numbered, take
from fairsift._models.scorecards import is_scorecard
from fairsift._trees.monotone import BACKGROUND_ROWS

# The tolerance for comparing scores, which is loose since some libraries sum trees in float32.
_SINGLE_PRECISION = 1e-4
# The exponential of a larger number would overflow.
_LARGEST_LOG = 700
_STORED = "source_columns", "source_of", "scale"


@dataclass(frozen=True)
class Internals:
    """The model at the end of an estimator's `transformers`, read as trees or as coefficients.

    For each of that model's inputs, `source_of` has its position in `source_columns`. `scale` is
    the scale on which the model's scores are additive. No training row is held.
    """

    transformers: tuple[Any, ...]
    reader: TreeModel | LinearModel
    source_columns: tuple[str, ...]
    source_of: Ints
    scale: str

    def inputs(self, X: Any) -> Any:
        """Pass X through the transformers, to get the final model's inputs."""
        return transformed(self.transformers, X)

    def stored(self) -> dict[str, Any]:
        """Return, as plain data, what cannot be read again from the estimator alone."""
        reader, facts = self.reader, {name: getattr(self, name) for name in _STORED}
        if isinstance(reader, LinearModel):
            return facts | {"mean_terms": reader.mean_terms}
        return facts | {"categories": reader.categories}

    @classmethod
    def restored(cls, estimator: Any, stored: dict[str, Any]) -> Self:
        """Rebuild it from the estimator and what `stored` returned."""
        transformers, model = unwrapped(estimator)
        reader: TreeModel | LinearModel
        if kind := _reader_for(model):
            reader = kind(model, len(stored["source_of"]), stored["categories"])
        else:
            reader = LinearModel(model, stored["mean_terms"])
        return cls(transformers, reader, *(stored[name] for name in _STORED))


def opened(
    estimator: Any, X: Any, source_columns: Sequence[str], weights: Floats | None
) -> tuple[Internals, Any]:
    """Return an estimator's `Internals`, and its final model's inputs for a background sample.

    X holds the training rows, from which the sample is drawn. Raises `OpaqueModelError` unless the
    estimator ends in a tree model or a linear model, of two classes or of one amount.
    """
    (transformers, model), (names, source_of) = unwrapped(estimator), numbered(source_columns, X)
    kind = _reader_for(model)
    if not is_regressor(model):
        n_classes = model.node_draws.shape[1] if isinstance(model, Trees) else len(model.classes_)
        if n_classes != 2:
            raise OpaqueModelError(f"The model has {n_classes} classes, and must have two.")
    inputs = transformed(transformers, X)
    source_of = traced_sources(transformers, X, inputs, source_of)
    sample = take(inputs, drawn_rows(X.shape[0], weights, BACKGROUND_ROWS, seed=0))
    reader: TreeModel | LinearModel
    if kind is None:
        reader = LinearModel.about(model, inputs, weights)
        # A coefficient that changed sign would give a scorecard's worst bin the most points.
        reader.keeps_signs = is_scorecard(final_step(estimator))
    else:
        reader = kind(model, inputs.shape[1], categories_of(inputs))
    if reader.scores(sample).ndim != 1:
        raise OpaqueModelError("The model has a score for each class. Use a binary objective.")
    return Internals(transformers, reader, names, source_of, _scale(reader, sample)), sample


def base_score(reader: TreeModel | LinearModel, sample: Any, parts: Floats) -> float:
    """Return the constant by which the model's scores exceed the sums of `parts[row, :]`.

    Raises `OpaqueModelError` if that difference is not the same for every row.
    """
    scores = reader.scores(sample)
    rests = scores - parts.sum(axis=1)
    if not np.ptp(rests) <= _SINGLE_PRECISION * max(1, np.abs(scores).max()):
        raise OpaqueModelError(
            f"The scores of this {type(reader.model).__name__} are not the sum of its trees or "
            "terms. Use the library's own class."
        )
    return float(np.median(rests))


def is_regressor(model: Any) -> bool:
    """Return whether a fitted model predicts amounts."""
    methods = "predict_proba", "decision_function"
    if isinstance(model, Trees) or any(hasattr(model, name) for name in methods):
        return False
    return not len(np.atleast_1d(getattr(model, "classes_", ())))


def _reader_for(model: Any) -> type[TreeModel] | None:
    """Return the class that reads the model's trees, or None for a linear model.

    Any other model raises `OpaqueModelError`.
    """
    if kind := adapter_of(model).reader(model):
        return kind
    if is_linear(model):
        return None
    if hasattr(model, "calibrated_classifiers_"):
        reason = "averages calibrated copies of a model. Give the model inside it"
    elif hasattr(model, "estimators_"):
        reason = "combines several models. Give one of them"
    elif hasattr(model, "best_estimator_") or hasattr(model, "estimator_"):
        reason = "wraps another model. Give the model inside it"
    elif hasattr(model, "support_vectors_"):
        reason = "scores through a kernel. Use LinearSVC"
    else:
        reason = "has neither trees nor coefficients to change. Use a model that has"
    raise OpaqueModelError(
        f"{type(model).__name__} {reason}. Gradient boosting, our forest, scikit-learn's trees "
        "and forests, and linear models can be looked into."
    )


def _scale(reader: TreeModel | LinearModel, sample: Any) -> str:
    """Return the scale of the additive scores.

    A classifier's is "probability", "log-odds" or "margin", and a regressor's "amount" or "log".
    """
    if is_regressor(reader.model):
        amounts, scores = np.ravel(reader.model.predict(sample)), reader.scores(sample)
        if np.allclose(amounts, scores, atol=_SINGLE_PRECISION * np.abs(amounts).max()):
            return "amount"
        if np.allclose(amounts, np.exp(scores.clip(max=_LARGEST_LOG)), _SINGLE_PRECISION, 0):
            return "log"
        raise OpaqueModelError("Its amounts are neither its scores nor their exponentials.")
    if reader.adds_probabilities:
        return "probability"
    if not hasattr(reader.model, "predict_proba"):
        return "margin"
    # With an objective of the user's own, a booster gives one column of margins.
    given = np.reshape(reader.model.predict_proba(sample), (sample.shape[0], -1))[:, -1]
    is_logistic = np.allclose(given, expit(reader.scores(sample)), atol=_SINGLE_PRECISION)
    return "log-odds" if is_logistic else "margin"
