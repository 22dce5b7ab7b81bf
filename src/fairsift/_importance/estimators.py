"""Permutation importance for any scikit-learn estimator, which gets rows in the user's own form."""

from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from fairsift._arrays import Floats, Ints
from fairsift._errors import InputError
from fairsift._importance.permutation import Predictor, as_outputs
from fairsift._models.introspection import unfitted_copy, weight_keyword
from fairsift._models.rows import is_frame, take
from fairsift._scoring import label_key, label_text


def is_fitted(estimator: Any) -> bool:
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise InputError(
            f"estimator must be a scikit-learn estimator or pipeline, not {estimator!r}."
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class EstimatorShuffler:
    """Predicts with a user's estimator on rows in which one unit of columns is permuted.

    `classes` are the outcome's labels, and `y` is read only if the estimator has to be fitted.
    scikit-learn's `configuration` belongs to a thread, so the user's is applied in our threads.
    """

    estimator: Any
    X: Any
    y: Any
    classes: tuple[str, ...]
    configuration: dict[str, Any]
    units: tuple[tuple[int, ...], ...]
    weights: Floats | None = None
    most_rows: int = 20_000

    def fitted(self, rows: Ints, fold: int) -> Predictor:
        """Fit a copy on these rows and return its predictor. With no rows, fit nothing."""
        if len(rows) == 0:
            return self._predict
        estimator = unfitted_copy(self.estimator)
        keywords = {} if self.weights is None else {weight_keyword(estimator): self.weights[rows]}
        routing = {"enable_metadata_routing": False} if keywords else {}
        with config_context(**self.configuration | routing):
            estimator.fit(take_rows(self.X, rows), self.y[rows], **keywords)
        return replace(self, estimator=estimator)._predict

    def _predict(self, permutations: Ints) -> tuple[Floats, Floats]:
        # All permutations of a unit are predicted in one call. The unpermuted rows are repeated in
        # the same shape, so that rounding which depends on a row's position cannot look like an
        # effect.
        shape = len(permutations), permutations.shape[1] - 1, -1
        own = take_rows(self.X, np.repeat(permutations[:, 0], shape[1]))
        permuted = take_rows(self.X, permutations[:, 1:].ravel())
        with config_context(**self.configuration):
            repeated = self._outputs(own).reshape(shape)
            changes = [
                self._outputs(_with_columns(own, permuted, unit)).reshape(shape) - repeated
                for unit in self.units
            ]
        return repeated[:, 0], repeated[:, None, :1] + np.stack(changes, axis=1)

    def _outputs(self, X: Any) -> Floats:
        if is_regressor(self.estimator):
            return np.asarray(self.estimator.predict(X), np.float64).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba") and hasattr(self.estimator, "classes_"):
            known, shares = self.estimator.classes_, self.estimator.predict_proba(X)
        else:
            known, decided = np.unique(self.estimator.predict(X), return_inverse=True)
            shares = np.eye(len(known))[decided]
        same = np.equal.outer(*(np.array([*map(label_key, c)]) for c in (known, self.classes)))
        if not same.any():
            raise InputError(
                f"The estimator predicts labels such as {label_text(known[0])!r}, and y has labels "
                f"such as {self.classes[0]!r}. Give y as it was given for fitting."
            )
        return as_outputs(shares @ same)


def take_rows(X: Any, rows: Ints) -> Any:
    """Select rows. An Arrow table first becomes a Polars frame, and a list becomes an array."""
    if hasattr(X, "column_names"):
        X = pl.DataFrame(X)
    elif not is_frame(X):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    return take(X, rows)


def _with_columns(own: Any, permuted: Any, columns: tuple[int, ...]) -> Any:
    """Return a copy of `own` with these columns from `permuted`, each of which keeps its type."""
    if is_frame(own):
        frame, donor = (nw.from_native(each, eager_only=True) for each in (own, permuted))
        return frame.with_columns(donor[:, column] for column in columns).to_native()
    changed = own.copy()
    place = [own.dtype.names[c] for c in columns] if own.dtype.names else (..., list(columns))
    changed[place] = permuted[place]
    return changed
