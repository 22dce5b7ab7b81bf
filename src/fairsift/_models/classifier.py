"""Calling a fitted estimator of any library for its scores and its own decisions."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._forest.predictor import Trees
from fairsift._models.adapters import adapter_of
from fairsift._models.adapters.forest import forest_values
from fairsift._models.internals import is_regressor
from fairsift._models.pipelines import final_step
from fairsift._scoring import class_scores, is_label


def configured(config: Mapping[str, Any]) -> AbstractContextManager[Any]:
    """Return a context that applies scikit-learn's configuration, which is per thread.

    An empty configuration, as our forest has, avoids importing scikit-learn.
    """
    if not config:
        return nullcontext()
    import sklearn

    return sklearn.config_context(**config)


def favourable_class(estimator: Any, labels: tuple[Any, Any]) -> int:
    """Return the position of the favourable label, `labels[1]`, among the estimator's classes.

    A regressor's labels are (0, 1) if a higher amount is favourable, and otherwise (1, 0).
    """
    if is_regressor(estimator):
        return int(labels[1])
    classes = getattr(estimator, "classes_", sorted(labels))
    return int(is_label(classes, labels[1]).tolist().index(True))


def own_scores(
    estimator: Any, labels: tuple[Any, Any], score_kind: str, config: Mapping[str, Any], X: Any
) -> Floats:
    """Return the estimator's score for the favourable label, `labels[1]`, uncalibrated."""
    if isinstance(estimator, Trees):
        return estimator.probabilities(forest_values(X))[:, 1]
    if score_kind == "decision":
        return own_decisions(estimator, labels, config, X).astype(np.float64)
    keywords, context = _call_settings(estimator, config)
    with context:
        by_class = class_scores(estimator, X, score_kind, **keywords)
    return by_class[:, favourable_class(estimator, labels)]


def own_decisions(
    estimator: Any, labels: tuple[Any, Any], config: Mapping[str, Any], X: Any
) -> Bools:
    """Return, for each row, whether the estimator's own `predict` gives the favourable label."""
    keywords, context = _call_settings(estimator, config)
    with context:
        return is_label(estimator.predict(X, **keywords), labels[1])


def score_kind_of(estimator: Any, X: Any | None, config: Mapping[str, Any]) -> str:
    """Return whether the estimator gives a "probability", "margin", "decision" or "amount".

    Given rows X, it also checks that `predict_proba` really returns probabilities.
    """
    if is_regressor(estimator):
        return "amount"
    if not hasattr(estimator, "predict_proba"):
        return "margin" if hasattr(estimator, "decision_function") else "decision"
    if gives_margins(estimator):
        return "margin"
    if X is None:
        return "probability"
    keywords, context = _call_settings(estimator, config)
    with context:
        found = np.asarray(estimator.predict_proba(X, **keywords))
    is_probability = found.ndim == 2 and not (np.abs(found - 0.5) > 0.5 + 1e-6).any()
    return "probability" if is_probability else "margin"


def gives_margins(estimator: Any) -> bool:
    """Return whether the final model's objective makes its `predict_proba` give margins."""
    final = final_step(getattr(estimator, "best_estimator_", estimator))
    return adapter_of(final).gives_margins(final)


def _call_settings(
    estimator: Any, config: Mapping[str, Any]
) -> tuple[dict[str, Any], AbstractContextManager[Any]]:
    """Return the keywords for the estimator's prediction methods, and the context for the call."""
    final = final_step(estimator)
    keywords = adapter_of(final).scoring_keywords(final)
    # Metadata routing would refuse the keywords.
    return keywords, configured(
        {**config, "enable_metadata_routing": False} if keywords else config
    )
