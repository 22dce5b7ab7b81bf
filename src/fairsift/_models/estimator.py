"""Any scikit-learn classifier as a learner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fairsift._arrays import Floats
from fairsift._config.declaration import SettingError
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Column, Table
from fairsift._errors import InputError
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Learner, Prediction, cutoff_value

# Trees in scikit-learn are several times faster on dense input, so only large ones stay sparse.
_MOST_DENSE_CELLS = 50_000_000


@dataclass(frozen=True)
class EstimatorLearner(Learner):
    estimator: Any
    cutoff: str = "half"
    coding: str = "one-hot"

    @property
    def identity(self) -> str:
        return (
            f"{type(self.estimator).__name__} {joblib.hash(clone(self.estimator))[:12]} "
            f"on scikit-learn {sklearn.__version__}: cut-off {self.cutoff}, {self.coding} coding"
        )

    def fit(self, candidate: Candidate, train: Problem, seed: int) -> "EstimatorModel":
        estimator = _seeded(self.estimator, seed)
        accepts = get_tags(estimator).input_tags
        coders = {
            column.name: partial(_dummies, np.unique(column.values))
            if column.is_categorical and self.coding == "one-hot"
            else _number_coder(column, accepts.allow_nan)
            for column in train.features.select(candidate.columns).columns
        }
        model = EstimatorModel(estimator, coders, cutoff_value(self.cutoff, train))
        weights = {} if train.weights is None else {_weight_parameter(estimator): train.weights}
        # The routing switch is per thread, so it is pinned to mean the same on every worker.
        with sklearn.config_context(enable_metadata_routing=False):
            estimator.fit(model.matrix(train.features), train.outcome.astype(np.int64), **weights)
        return model


@dataclass(frozen=True, eq=False)
class EstimatorModel:
    estimator: Any
    coders: dict[str, Callable[[Column], Any]]
    cutoff: float

    def matrix(self, rows: Table) -> Any:
        blocks = [code(rows.column(name)) for name, code in self.coders.items()]
        cells = rows.n_rows * sum(block.shape[1] for block in blocks)
        complete = not any(np.isnan(b).any() for b in blocks if not sparse.issparse(b))
        if cells > _MOST_DENSE_CELLS and get_tags(self.estimator).input_tags.sparse and complete:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks])

    def predict(self, rows: Table) -> Prediction:
        model, matrix = self.estimator, self.matrix(rows)
        if hasattr(model, "predict_proba"):
            scores = model.predict_proba(matrix) @ (np.asarray(model.classes_) == 1).astype(float)
        elif hasattr(model, "decision_function"):
            scores = expit(model.decision_function(matrix))
        else:
            scores = np.asarray(model.predict(matrix), np.float64)
        return Prediction(scores, self.cutoff)


def estimator_learner(settings: Settings) -> EstimatorLearner:
    estimator = _named(settings) if isinstance(settings.learner, str) else settings.learner
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise SettingError(
            "The estimator must be a scikit-learn classifier, such as LogisticRegression(), "
            f"or None for the built-in forest, not {estimator!r}.",
            "learner",
        )
    return EstimatorLearner(estimator, settings.cutoff, settings.coding)


def _named(settings: Settings) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    if settings.learner == "sklearn-forest":
        return RandomForestClassifier(settings.n_trees, min_samples_leaf=settings.min_samples_leaf)
    if settings.learner == "logistic":
        return make_pipeline(StandardScaler(with_mean=False), LogisticRegression(max_iter=1000))
    return HistGradientBoostingClassifier()


def _dummies(seen: Any, column: Column) -> Any:
    rows = np.flatnonzero(np.isin(column.values, seen)).astype(np.int32)
    levels = np.searchsorted(seen, column.values[rows]).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels)), (len(column.values), len(seen)))


def _number_coder(train: Column, keep_missing: bool) -> Callable[[Column], Floats]:
    """The values; for a learner that takes no NaN, with the median filled in and a marker."""
    known = train.values[np.isfinite(train.values)]
    low, middle, high = np.percentile(known, [0, 50, 100]) if len(known) else (0, 0, 0)
    marked = not (keep_missing or train.is_categorical) and bool(train.missing.any())
    return partial(_numbers, (np.nan if keep_missing else middle, high, low), marked)


def _numbers(stand_ins: Sequence[float], marked: bool, column: Column) -> Floats:
    values = np.nan_to_num(column.values.astype(np.float64), True, *stand_ins)
    return np.column_stack([values, column.missing] if marked else [values])


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every seed that the user left open is ours."""
    open_seeds = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(open_seeds, seed % 2**32))


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f"{type(estimator).__name__} takes no sample weights. "
            "Choose another learner, or leave the weights out."
        )
    return "sample_weight"
