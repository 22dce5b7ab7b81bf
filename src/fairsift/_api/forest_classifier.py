"""fairsift's random forest as a scikit-learn classifier."""

import math
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fairsift._arrays import Floats
from fairsift._errors import InputError, Notice, warn
from fairsift._forest.binning import Bundles, count_features
from fairsift._forest.ensemble import grow_trees
from fairsift._forest.layout import Rules, make_rules
from fairsift._forest.predictor import value_matrix
from fairsift._io.table.columns import Column
from fairsift._io.table.frames import series_of, table_from
from fairsift._models.adapters.forest import forest_values
from fairsift._models.column_specs import coded_like_training, with_missing_codes
from fairsift._pickles import Saved
from fairsift._scoring import ColumnSpec, model_inputs, read_column


class ForestClassifier(Saved, ClassifierMixin, BaseEstimator):
    """A random forest with the statistics of scikit-learn's, on fairsift's compiled engine.

    `X` may hold text, which is coded one-hot, and missing values: a missing number sorts below
    all others, and a missing text is a level of its own.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int, default=None
        The most splits from the root to a leaf, or None for no limit.
    min_samples_leaf : int or float, default=1
        The fewest different training rows in a leaf, or their share of all rows.
    max_features : {"sqrt", "log2"}, int, float or None, default="sqrt"
        How many features (numeric columns and dummies) a node tries. A float is a share of
        them, and None is all.
    n_jobs : int, default=None
        The number of threads: None is one, and -1 is all cores. The forest does not depend on it.
    random_state : int, RandomState or None, default=None
        The seed of the bootstraps and of the features that each node tries.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the fall in impurity, its dummies summed. This favours columns with
        many levels; `fairsift.feature_importance` does not.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a frame whose names are all text.

    Examples
    --------
    >>> import polars as pl
    >>> from fairsift import ForestClassifier
    >>> X = pl.DataFrame({"income": [20, None, 60, 80] * 10, "home": ["rent", "own"] * 20})
    >>> y = ["no", "no", "yes", "yes"] * 10
    >>> forest = ForestClassifier(random_state=0).fit(X, y)
    >>> forest.predict(pl.DataFrame({"income": [15, 90], "home": ["rent", "own"]})).tolist()
    ['no', 'yes']
    """

    _specs: tuple[ColumnSpec, ...]

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: str | float | None = "sqrt",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : frame or array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Each row's class.
        sample_weight : array-like of shape (n_samples,), default=None
            Bootstraps draw rows in proportion to these weights.

        Returns
        -------
        self : ForestClassifier
            The fitted forest.

        Examples
        --------
        >>> from fairsift import ForestClassifier
        >>> ForestClassifier().fit([[1], [2], [8], [9]], ["no", "no", "yes", "yes"]).classes_.size
        2
        """
        columns = self._training_columns(X)
        if y is None:
            raise InputError("ForestClassifier requires y to be passed, but the target y is None.")
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(columns[0].values, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        bundles = Bundles(columns)
        self._trees = grow_trees(
            bundles.table,
            labels,
            len(self.classes_),
            self._rules(len(y), int(count_features(bundles.table).sum())),
            n_trees=_count("n_estimators", self.n_estimators),
            seed=int(check_random_state(self.random_state).randint(2**31)),
            weights=_weights(sample_weight, len(y)),
            n_threads=effective_n_jobs(self.n_jobs),
        )
        bundles.unpack(self._trees.nodes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each row's probability of each class.

        Parameters
        ----------
        X : frame or array-like of shape (n_samples, n_features)
            Rows with the columns that `fit` had.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The mean over the trees of the classes' shares in the row's leaf, in the order of
            `classes_`.

        Examples
        --------
        >>> from fairsift import ForestClassifier
        >>> forest = ForestClassifier(random_state=0).fit([[1], [9]] * 20, ["no", "yes"] * 20)
        >>> forest.predict_proba([[2], [8]]).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        check_is_fitted(self, "_trees")
        return self._trees.probabilities(self._values(X), effective_n_jobs(self.n_jobs))

    def predict(self, X: Any) -> Any:
        """Give each row's most probable class.

        Parameters
        ----------
        X : frame or array-like of shape (n_samples, n_features)
            Rows with the columns that `fit` had.

        Returns
        -------
        y : ndarray of shape (n_samples,)
            One of `classes_` for each row.

        Examples
        --------
        >>> from fairsift import ForestClassifier
        >>> forest = ForestClassifier(random_state=0).fit([[1], [9]] * 20, ["no", "yes"] * 20)
        >>> forest.predict([[2], [8]]).tolist()
        ['no', 'yes']
        """
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in Gini impurity on the training rows.

        Returns
        -------
        importances : ndarray of shape (n_features_in_,)
            Shares that sum to 1, or zeros if no tree made a split.

        Examples
        --------
        >>> from fairsift import ForestClassifier
        >>> forest = ForestClassifier(random_state=0).fit([[1, 5], [9, 5]] * 20, [0, 1] * 20)
        >>> forest.feature_importances_.tolist()
        [1.0, 0.0]
        """
        check_is_fitted(self, "_trees")
        decreases = self._trees.impurity_decreases(self.n_features_in_)
        totals = decreases.sum(axis=1, keepdims=True)
        shares = (decreases / np.where(totals > 0, totals, 1)).sum(axis=0)
        return shares / shares.sum() if shares.any() else shares

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_columns" in state:
            from fairsift._migrations.models import upgraded_forest

            state = upgraded_forest(state)
        super().__setstate__(state)

    def _training_columns(self, X: Any) -> tuple[Column, ...]:
        if _holds_numbers(X):
            X = check_array(X, dtype=np.float64, order="F", ensure_all_finite=False, estimator=self)
            columns = tuple(Column(f"x{i}", "numeric", c) for i, c in enumerate(X.T))
        else:
            columns = table_from(X).columns
        self._check_columns(X, len(columns), reset=True)
        self._specs = tuple(
            with_missing_codes(coded_like_training(c), c.shared_strays) for c in columns
        )
        return columns

    def _values(self, X: Any) -> Floats:
        """Encode X for the trees. As in `fit`, text among numbers is missing, with a warning."""
        if _holds_numbers(X) and all(spec.kind == "numeric" for spec in self._specs):
            X = check_array(X, dtype=np.float64, ensure_all_finite=False, estimator=self)
            self._check_columns(X, X.shape[1], reset=False)
            return value_matrix([Column("", "numeric", values) for values in X.T])
        series, readings = series_of(X), []
        self._check_columns(X, len(series), reset=False)
        for spec, cells in zip(self._specs, series.values(), strict=True):
            reading, unread = read_column(spec, cells)
            readings.append(reading)
            if len(unread):
                message = (
                    f"{len(unread):,} of the cells in {spec.name!r} cannot be read and count as "
                    f"missing, starting with {cells[int(unread[0])]!r} in row {unread[0] + 1:,}."
                )
                warn([Notice("unreadable_value", spec.name, message)])
        return forest_values(model_inputs(self._specs, readings, "array"))

    def _check_columns(self, X: Any, count: int, *, reset: bool) -> None:
        shape_only = X if hasattr(X, "shape") else np.empty((0, count))
        validate_data(self, shape_only, reset=reset, skip_check_array=True)

    def _rules(self, n_rows: int, n_features: int) -> Rules:
        named = {"sqrt": math.sqrt(n_features), "log2": math.log2(n_features), None: n_features}
        if self.max_features is None or isinstance(self.max_features, str):
            if self.max_features not in named:
                raise InputError(
                    'max_features must be "sqrt", "log2", a number, a share or None, '
                    f"not {self.max_features!r}."
                )
            tried = named[self.max_features]
        else:
            tried = _count_or_share("max_features", self.max_features, n_features)
        leaf = _count_or_share("min_samples_leaf", self.min_samples_leaf, n_rows)
        depth = None if self.max_depth is None else _count("max_depth", self.max_depth)
        return make_rules(max(1, int(tried)), math.ceil(leaf), depth)


def _holds_numbers(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and not np.ma.is_masked(X)


def _count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, but it is {value!r}.")
    return int(value)


def _count_or_share(name: str, value: Any, whole: int) -> float:
    if isinstance(value, Integral) or not isinstance(value, Real):
        return _count(name, value)
    if not 0 < float(value) <= 1:
        raise InputError(f"{name} must be a whole number, or a share up to 1.0, not {value!r}.")
    return float(value) * whole


def _weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs {n_rows} numbers, but has shape {weights.shape}.")
    if not np.isfinite(weights).all() or weights.min() < 0:
        raise InputError("Each sample_weight must be a finite number, and not negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least one row a positive weight.")
    return weights
