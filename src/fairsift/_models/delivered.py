"""The model that a user takes away."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fairsift._arrays import Floats
from fairsift._data.raw import coded_like, named_columns, with_originals, without_codes
from fairsift._errors import FairsiftWarning, InputError, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.frames import table_from
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.learner import FinalModel, Prediction
from fairsift._pickles import Saved

# A larger share of a column's values than this, if training never saw them, is worth a warning.
_MOST_NEW = 0.2
# What a frame may hold for a kind of column that was read from a file.
_FROM_A_FILE = {"numeric": ("numbers", "text"), "date": ("dates", "text")}


class SelectedModel(Saved, ClassifierMixin, BaseEstimator):
    """A fitted classifier for raw rows, with one cut-off for everyone.

    It takes a pandas or Polars frame that has the kept columns, in any order and among any others.
    It warns of a column whose type is not that of training, or in which many values are new.

    Attributes
    ----------
    classes_ : array
        The two labels, sorted.
    feature_names_in_ : array of str
        The kept columns, in the order in which `estimator_` takes them.
    favourable_ : label
        The label that a row gets when its score is above the cut-off.
    cutoff_ : float or None
        None if the estimator decides by a threshold of its own.
    estimator_ : estimator or None
        The fitted copy of your own estimator. It is None for fairsift's forest.
    """

    # What each column of the training frame held, and the values of those that pass as written.
    _held: Mapping[str, str] = MappingProxyType({})
    _spellings: Mapping[str, frozenset[Any]] = MappingProxyType({})

    @classmethod
    def of(cls, final: FinalModel, missing: tuple[str, ...] = ()) -> "SelectedModel":
        """`missing` holds the values that the training file had for missing ones."""
        model, train = cls(), final.train
        model._model, model._labels, model._missing = final.model, train.labels, missing
        encoder = getattr(final.model, "encoder", None)
        names = [each.column for each in encoder.inputs] if encoder else final.candidate.columns
        kept = train.features.select(names)
        model._columns = kept.without_originals().take(np.arange(0))
        model._held, model._spellings = held, spellings = {}, {}
        for column in kept.columns:
            if column.original is None:
                continue
            if column.original.suits == "any" and not column.missing.all():
                held[column.name] = column.original.holds
            if encoder and column.name in encoder.passed and column.is_categorical:
                spellings[column.name] = frozenset(column.original.objects)
        model.classes_ = np.unique(np.array(train.labels))
        model.feature_names_in_ = np.array(names, dtype=object)
        model.n_features_in_ = len(names)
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
        return self._model.predict(self._typed(X))

    def _typed(self, X: Any) -> Table:
        """Raw rows, read as the training rows were."""
        X = named_columns(X, self._columns.names)
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        like = self._columns
        if not hasattr(X, "columns"):  # An array's columns go by their positions.
            like = Table(tuple(replace(c, name=f"x{i}") for i, c in enumerate(like.columns)))
        table = without_codes(with_originals(table_from(X, like=like), X), self._missing)
        coded = coded_like(table, self._columns)
        for column, trained in zip(coded, self._columns.columns, strict=True):
            if message := next(self._doubts(column, trained), None):
                warnings.warn(message, FairsiftWarning, stacklevel=4)
        return Table(coded)

    def _doubts(self, column: Column, trained: Column) -> Iterator[str]:
        name, original = trained.name, column.original
        if column.missing.all():
            return
        expected = (self._held[name],) if name in self._held else _FROM_A_FILE.get(trained.kind)
        if original and expected and original.holds not in expected:
            yield (
                f"{name!r} holds {original.holds}, but the model was trained on {expected[0]} "
                "there, so its scores may be wrong. Give the column the type that it had then."
            )
        if not trained.is_categorical:
            return
        is_new = column.values == len(trained.levels)
        if original and original.holds == "text" and name in self._spellings:
            known = self._spellings[name]
            is_new = ~column.missing & [cell not in known for cell in original.objects]
        if is_new.mean() > _MOST_NEW:
            yield (
                f"{is_new.mean():.0%} of the values in {name!r} are new to the model, so its "
                f"scores may be wrong. It was trained on {quoted(trained.levels, 5)}. Check that "
                "the column is coded as it was then."
            )
