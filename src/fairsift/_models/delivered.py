"""The model that a user takes away."""

from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fairsift._arrays import Floats
from fairsift._data.raw import coded_like, named_columns, without_codes
from fairsift._errors import InputError
from fairsift._io.table.columns import Table
from fairsift._io.table.frames import table_from
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.learner import FinalModel, Prediction


class SelectedModel(ClassifierMixin, BaseEstimator):
    """A fitted classifier for raw rows, with one cut-off for everyone.

    It takes a pandas or Polars frame that has the kept columns, in any order and among any others.

    Attributes
    ----------
    classes_ : array
        The two labels, sorted.
    feature_names_in_ : array of str
        The kept columns.
    favourable_ : label
        The label that a row gets when its score is above the cut-off.
    cutoff_ : float or None
        None if the estimator decides by a threshold of its own.
    estimator_ : estimator or None
        The fitted copy of your own estimator. It is None for fairsift's forest.
    """

    @classmethod
    def of(cls, final: FinalModel, missing: tuple[str, ...] = ()) -> "SelectedModel":
        """`missing` holds the values that the training file had for missing ones."""
        model, train = cls(), final.train
        model._model, model._labels, model._missing = final.model, train.labels, missing
        model._columns = train.features.select(final.candidate.columns).take(np.arange(0))
        model.classes_ = np.unique(np.array(train.labels))
        model.feature_names_in_ = np.array(final.candidate.columns, dtype=object)
        model.n_features_in_ = len(final.candidate.columns)
        model.favourable_, model.cutoff_ = train.labels[1], final.rule.cutoff
        model.estimator_ = getattr(final.model, "estimator", None)
        return model

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Refuse, since the report is about this model as it was fitted."""
        raise InputError(
            'This model is fitted already. To fit another, follow "model" in the result, or use '
            "fairsift.AlternativeSearchCV."
        )

    def predict(self, X: Any) -> Any:
        """Give each row's label, at the chosen cut-off."""
        found = self._predict(X)
        decisions = DecisionRule(self.cutoff_).decide(found.scores, own=found.decisions)
        return np.array(self._labels)[decisions.astype(np.intp)]

    @available_if(lambda self: self._model.score_kind == "probability")
    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probability of each of `classes_`."""
        favourable = self._predict(X).scores[:, None]
        return np.where(self.classes_ == self.favourable_, favourable, 1 - favourable)

    @available_if(lambda self: self._model.score_kind == "margin")
    def decision_function(self, X: Any) -> Floats:
        """Give each row's distance from the cut-off, which is positive for `classes_[1]`."""
        margins = self._predict(X).scores - (self.cutoff_ or 0)
        return margins if self.classes_[1] == self.favourable_ else -margins

    def __sklearn_clone__(self) -> "SelectedModel":
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags

    def _predict(self, X: Any) -> Prediction:
        table = table_from(named_columns(X, self._columns.names), like=self._columns)
        table = without_codes(table, self._missing)
        return self._model.predict(Table(coded_like(table, self._columns)))
