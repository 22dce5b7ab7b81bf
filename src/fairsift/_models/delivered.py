"""The model that a user takes away."""

import warnings
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from fairsift._arrays import Bools, Floats
from fairsift._data.raw import (
    coded_like,
    frame_library,
    named_columns,
    with_originals,
    without_codes,
)
from fairsift._errors import FairsiftWarning, InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.frames import table_from
from fairsift._io.table.names import match_name
from fairsift._models.explaining import ColumnContributions, ColumnExplainer
from fairsift._models.learner import Prediction
from fairsift._models.model_state import ModelState
from fairsift._models.pass_mark import PassMark
from fairsift._models.reasons import principal_reasons

# A larger share of a column's values than this, if training never saw them, is worth a warning.
_MOST_NEW = 0.2
# What a frame may hold for a kind of column that was read from a file.
_FROM_A_FILE = {"numeric": ("numbers", "text"), "date": ("dates", "text")}


class SelectedModel(ModelState, ClassifierMixin, BaseEstimator):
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
    influence_ : dict
        The factor of each column that was made to count for less after fitting.
    calibration_ : pair of floats, or None
        The slope and intercept of the sigmoid that gives its probabilities. `cutoff_` is then a
        calibrated probability too.
    """

    @classmethod
    def _holding(cls, state: ModelState) -> Self:
        model = cls()
        model.__dict__.update(vars(state))
        return model

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Refuse, since the report is about this model as it was fitted."""
        raise InputError(
            'This model is fitted already. To fit another, follow "model" in the result, or use '
            "fairsift.AlternativeSearchCV."
        )

    def predict(self, X: Any) -> Any:
        """Give each row's label, at the chosen cut-off."""
        return np.array(self._labels)[self._predict(X).decisions.astype(np.intp)]

    @available_if(lambda self: self._score_kind == "probability")
    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probability of each of `classes_`."""
        favourable = self._predict(X).scores[:, None]
        return np.where(self.classes_ == self.favourable_, favourable, 1 - favourable)

    @available_if(lambda self: self._score_kind == "margin")
    def decision_function(self, X: Any) -> Floats:
        """Give each row's distance from the cut-off, which is positive for `classes_[1]`."""
        margins = self._predict(X).scores - (self.cutoff_ or 0)
        return margins if self.classes_[1] == self.favourable_ else -margins

    def contributions(self, X: Any) -> Any:
        """Give each kept column's part in each row's score, as a frame. Higher is more favourable.

        They are Shapley values on the model's own scale, before any calibration: log-odds for a
        booster or a logistic regression, and probability for a forest. With a constant, they add
        up to the score. A pandas frame has that `base`, the `scale` and `is_exact` in its `attrs`.
        It warns if they are estimates.
        """
        found = self._contributions(self._typed(X))
        self._warn_of_estimates()
        frame = _framed_like(X, pl.DataFrame(found.values, list(found.columns), orient="row"))
        if hasattr(frame, "attrs"):
            frame.attrs = {"base": found.base, "scale": found.scale, "is_exact": found.is_exact}
        return frame

    def reasons(self, X: Any, n: int = 4, reason_names: Mapping[str, str] | None = None) -> Any:
        """Give the principal reasons for each refusal, as a frame of `reason_1` to `reason_n`.

        They are the columns on which the row falls furthest below the training rows that just
        pass. A row that is approved has none. `reason_names` maps columns to your own wording,
        and columns that share a wording are added up.
        """
        if not (isinstance(n, int | np.integer) and n >= 1):
            raise InputError(f"n must be a whole number of at least 1, but it is {n!r}.")
        wording = {
            match_name(str(name), self._columns.names) or name: text
            for name, text in (reason_names or {}).items()
        }
        rows = self._typed(X)
        found = self._reasons(rows, ~self._scored(rows).decisions, n, wording)
        self._warn_of_estimates()
        return _framed_like(X, found)

    def with_influence(self, estimator: Any, X: Any, sample_weight: Any = None) -> Any:
        """Give a copy of a refitted `estimator_` in which the factors of `influence_` act again.

        A clone or a refit has lost them. X holds the rows that it was fitted on, as it took them.
        """
        from fairsift._inside.influence import look_inside

        if self.estimator_ is None:
            raise InputError("This model is fairsift's forest, which has no estimator_ to refit.")
        if not self.influence_:
            return deepcopy(estimator)
        owners = self._model.encoder.owners
        names = [*map(str, X.columns)] if hasattr(X, "columns") else [*owners]
        if X.shape[1] != len(owners):
            raise InputError(f"Give X with the estimator's own columns: {quoted([*owners], 30)}.")
        behind = [owners[name] for name in names] if {*names} == {*owners} else [*owners.values()]
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        return look_inside(estimator, X, behind, weights).scaled(self.influence_)

    def __sklearn_clone__(self) -> "SelectedModel":
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags

    def _predict(self, X: Any) -> Prediction:
        return self._scored(self._typed(X))

    @property
    def _score_kind(self) -> str:
        return "probability" if self.calibration_ else self._model.score_kind

    @property
    def _pass_mark(self) -> PassMark:
        self._explain()
        if isinstance(self._explained, str):
            raise InputError(f"This model cannot give reasons, since {self._explained}.")
        return self._explained

    def _contributions(self, rows: Table) -> ColumnContributions:
        return ColumnExplainer(self._model, self._pass_mark.explainer).contributions(rows)

    def _reasons(
        self, rows: Table, is_refused: Bools, count: int, wording: Mapping[str, str]
    ) -> pl.DataFrame:
        reference = self._pass_mark.reference
        shortfalls = np.zeros((0, len(reference)))
        if is_refused.any():
            found = self._contributions(rows.take(np.flatnonzero(is_refused)))
            shortfalls = np.array([*reference.values()]) - found.values
        return principal_reasons(shortfalls, [*reference], is_refused, count, wording)

    def _estimate_notices(self) -> list[Notice]:
        from fairsift._inside.contributions import SampledExplainer

        if not isinstance(self._pass_mark.explainer, SampledExplainer):
            return []
        message = (
            "This model's contributions, and so its reasons, are estimates from a fixed sample of "
            "made-up rows. Two reasons that are close may come in the wrong order."
        )
        return [Notice("estimated_reasons", None, message)]

    def _warn_of_estimates(self) -> None:
        for notice in self._estimate_notices():
            warnings.warn(notice.message, FairsiftWarning, stacklevel=3)

    def _typed(self, X: Any) -> Table:
        """Raw rows, read as the training rows were."""
        X = named_columns(X, self._columns.names)
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        like = self._columns
        if not hasattr(X, "columns"):  # An array's columns go by their positions.
            like = Table(tuple(replace(c, name=f"x{i}") for i, c in enumerate(like.columns)))
        table = with_originals(table_from(X, like=like, missing=self._missing), X)
        named = zip(table.columns, self._columns.names, strict=True)
        table = without_codes(Table(tuple(replace(c, name=n) for c, n in named)), self._missing)
        coded = Table(coded_like(table, self._columns))
        for notice in self._notices_about(coded):
            warnings.warn(notice.message, FairsiftWarning, stacklevel=4)
        return coded

    def _notices_about(self, rows: Table) -> Iterator[Notice]:
        for column, trained in zip(rows.columns, self._columns.columns, strict=True):
            if message := next(self._doubts(column, trained), None):
                yield Notice("unlike_training", trained.name, message)

    def _doubts(self, column: Column, trained: Column) -> Iterator[str]:
        name, original = trained.name, column.original
        if column.missing.all():
            return
        expected = (self._held[name],) if name in self._held else _FROM_A_FILE.get(trained.kind)
        # A file's cells are all text, whatever they stand for.
        if original and original.suits == "any" and expected and original.holds not in expected:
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


def _framed_like(X: Any, frame: pl.DataFrame) -> Any:
    """Of Polars for Polars rows, and otherwise of pandas with the rows' own index."""
    library = frame_library()
    if library is pl or isinstance(X, pl.DataFrame | pl.LazyFrame):
        return frame
    index = X.index if hasattr(X, "iloc") else None
    return library.DataFrame({column.name: column.to_numpy() for column in frame}, index=index)
