"""Any scikit-learn classifier as a learner."""

from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
import sklearn
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from fairsift._arrays import Bools, Floats, Subset
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Column, Table
from fairsift._errors import InputError
from fairsift._models.cutoff import cutoff_value
from fairsift._models.settings import Coding, Cutoff

# Trees in scikit-learn are several times faster on dense input, so only large ones stay sparse.
_MOST_DENSE_CELLS = 50_000_000


def _dummies(train: Column, test: Column) -> Any:
    codes = np.concatenate([train.values, test.values])
    seen = np.unique(train.values)
    rows = np.flatnonzero(np.isin(codes, seen)).astype(np.int32)
    levels = np.searchsorted(seen, codes[rows]).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels)), shape=(len(codes), len(seen)))


def _numbers(train: Column, test: Column, keep_missing: bool) -> Floats:
    """The values; for a learner that takes no NaN, with the median filled in and a marker."""
    known = train.values[np.isfinite(train.values)] if not train.is_categorical else train.values
    low, middle, high = np.percentile(known, [0, 50, 100]) if len(known) else (0, 0, 0)
    values = np.concatenate([train.values, test.values]).astype(np.float64)
    values = np.nan_to_num(values, nan=np.nan if keep_missing else middle, neginf=low, posinf=high)
    if keep_missing or train.is_categorical or not train.missing.any():
        return values[:, None]
    return np.column_stack([values, np.concatenate([train.missing, test.missing])])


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


class EstimatorFold:
    """Each column coded once, as a block of a matrix."""

    def __init__(self, learner: "EstimatorLearner", train: Problem, test: Table, seed: int) -> None:
        self.cutoff = cutoff_value(learner.cutoff, train)
        self._estimator = _seeded(learner.estimator, seed)
        self._accepts = get_tags(self._estimator).input_tags
        self._outcome = train.outcome.astype(np.int64)
        self._weights = train.weights
        self._weight_name = None if train.weights is None else _weight_parameter(self._estimator)
        self._blocks: list[Any] = [
            _dummies(column, other)
            if column.is_categorical and learner.coding == "one-hot"
            else _numbers(column, other, self._accepts.allow_nan)
            for column, other in zip(train.features.columns, test.columns, strict=True)
        ]

    def matrices(self, subset: Subset) -> tuple[Any, Any]:
        """The training and test matrices of these columns."""
        blocks = [self._blocks[position] for position in subset]
        cells = blocks[0].shape[0] * sum(block.shape[1] for block in blocks)
        complete = not any(np.isnan(b).any() for b in blocks if not sparse.issparse(b))
        if cells > _MOST_DENSE_CELLS and self._accepts.sparse and complete:
            matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        else:
            matrix = np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks])
        return matrix[: len(self._outcome)], matrix[len(self._outcome) :]

    def probabilities(self, subset: Subset) -> Floats:
        train, test = self.matrices(subset)
        model = clone(self._estimator)
        # The routing switch is per thread, so it is pinned to mean the same on every worker.
        with sklearn.config_context(enable_metadata_routing=False):
            weights = {self._weight_name: self._weights} if self._weight_name else {}
            model.fit(train, self._outcome, **weights)
            if hasattr(model, "predict_proba"):
                return model.predict_proba(test) @ (np.asarray(model.classes_) == 1).astype(float)
            if hasattr(model, "decision_function"):
                return expit(model.decision_function(test))
            return np.asarray(model.predict(test), np.float64)

    def decisions(self, subset: Subset) -> Bools:
        return self.probabilities(subset) > self.cutoff


@dataclass(frozen=True)
class EstimatorLearner:
    estimator: Any
    cutoff: Cutoff = "half"
    coding: Coding = "one-hot"

    @property
    def identity(self) -> str:
        return (
            f"{type(self.estimator).__name__} {joblib.hash(clone(self.estimator))[:12]} "
            f"on scikit-learn {sklearn.__version__}: cut-off {self.cutoff}, {self.coding} coding"
        )

    def prepare(self, train: Problem, test: Table, seed: int) -> EstimatorFold:
        return EstimatorFold(self, train, test, seed)
