"""From a fitted estimator to the model inside it, and the owners of that model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from fairsift._arrays import Floats, Ints
from fairsift._forest.predictor import Trees
from fairsift._inside.libraries.base import TreeModel
from fairsift._inside.libraries.catboost_trees import CatBoostTrees
from fairsift._inside.libraries.lightgbm_trees import LightGBMTrees
from fairsift._inside.libraries.own_trees import BareForest, WrappedForest
from fairsift._inside.libraries.sklearn_trees import (
    AveragedTrees,
    BoostedTrees,
    HistogramTrees,
    LoneTree,
)
from fairsift._inside.libraries.xgboost_trees import XGBoostTrees
from fairsift._inside.linear import LinearModel
from fairsift._inside.monotone import BACKGROUND_ROWS
from fairsift._inside.pipelines import OpaqueModelError, Unwrapped, class_names, unwrapped
from fairsift._inside.rows import drawn_rows, numbered, take

_READERS: dict[tuple[str, str], type[TreeModel]] = {
    ("lightgbm", "LGBMClassifier"): LightGBMTrees,
    ("xgboost", "XGBClassifier"): XGBoostTrees,
    ("catboost", "CatBoostClassifier"): CatBoostTrees,
    ("sklearn", "DecisionTreeClassifier"): LoneTree,
    ("sklearn", "RandomForestClassifier"): AveragedTrees,
    ("sklearn", "ExtraTreesClassifier"): AveragedTrees,
    ("sklearn", "GradientBoostingClassifier"): BoostedTrees,
    ("sklearn", "HistGradientBoostingClassifier"): HistogramTrees,
    ("fairsift", "Trees"): BareForest,
    ("fairsift", "ForestClassifier"): WrappedForest,
}
_SINGLE_PRECISION = 1e-4


@dataclass(frozen=True)
class Opened:
    """`owner_of` has the place in `owners` for each of the model's inputs. It holds no row."""

    parts: Unwrapped
    reader: TreeModel | LinearModel
    owners: tuple[str, ...]
    owner_of: Ints
    scale: str


def opened(
    estimator: Any, X: Any, owners: Sequence[str], weights: Floats | None
) -> tuple[Opened, Any]:
    """With the model's inputs for a sample of the training rows X."""
    parts, (names, owner_of) = unwrapped(estimator), numbered(owners, X)
    model, kind = parts.model, _reader_for(parts.model)
    n_classes = model.node_draws.shape[1] if isinstance(model, Trees) else len(model.classes_)
    if n_classes != 2:
        raise OpaqueModelError(f"The model has {n_classes} classes, and must have two.")
    inputs = parts.inputs(X)
    owner_of = parts.trace(X, inputs, owner_of)
    sample = take(inputs, drawn_rows(X.shape[0], weights, BACKGROUND_ROWS, seed=0))
    reader = LinearModel(model, inputs, weights) if kind is None else kind(model, inputs)
    if reader.scores(sample).ndim != 1:
        raise OpaqueModelError("The model has a score for each class. Use a binary objective.")
    return Opened(parts, reader, names, owner_of, _scale(reader, sample)), sample


def base_score(reader: TreeModel | LinearModel, sample: Any, parts: Floats) -> float:
    """What the model's own scores have beyond these parts, which must be the same for every row."""
    scores = reader.scores(sample)
    rests = scores - parts.sum(axis=1)
    if not np.ptp(rests) <= _SINGLE_PRECISION * max(1, np.abs(scores).max()):
        raise OpaqueModelError(
            f"The scores of this {type(reader.model).__name__} are not the sum of its trees or "
            "terms. Use the library's own class."
        )
    return float(np.median(rests))


def _reader_for(model: Any) -> type[TreeModel] | None:
    """None for a linear model."""
    for name in class_names(model):
        if name in _READERS:
            return _READERS[name]
    if {"coef_", "intercept_"} <= vars(model).keys():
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
        f"{type(model).__name__} {reason}: LightGBM, XGBoost, CatBoost, our forest, "
        "scikit-learn's trees, forests and boosters, and linear models can be looked into."
    )


def _scale(reader: TreeModel | LinearModel, sample: Any) -> str:
    if isinstance(reader, AveragedTrees | BareForest):
        return "probability"
    if not hasattr(reader.model, "predict_proba"):
        return "margin"
    # With an objective of the user's own, a booster gives one column of margins.
    given = np.reshape(reader.model.predict_proba(sample), (sample.shape[0], -1))[:, -1]
    is_logistic = np.allclose(given, expit(reader.scores(sample)), atol=_SINGLE_PRECISION)
    return "log-odds" if is_logistic else "margin"
