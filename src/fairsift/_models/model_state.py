"""What a delivered model holds. A run stores it without loading scikit-learn, which is slow."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from fairsift._io.table.columns import Column, Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.kept_rows import keeps_rows, with_unfitted_samplers
from fairsift._models.learner import FinalModel, Prediction
from fairsift._models.pass_mark import PassMark
from fairsift._models.sigmoid import CalibratedModel, Sigmoid
from fairsift._pickles import Saved, saved_as


class ModelState(Saved):
    """`SelectedModel` adds the methods, and is what a pickle of this loads as."""

    _model: Any
    _labels: tuple[Any, Any]
    _missing: tuple[str, ...]
    _columns: Table
    classes_: Any
    feature_names_in_: Any
    n_features_in_: int
    favourable_: Any
    cutoff_: float | None
    estimator_: Any

    # The defaults are those of a model that an earlier release saved.
    influence_: Mapping[str, float] = MappingProxyType({})
    calibration_: tuple[float, float] | None = None
    _keeps_rows = False
    # Of each column of numbers or dates, between which rows can be made up.
    _quantiles: Mapping[str, tuple[float, ...]] = MappingProxyType({})
    # The cut-off before calibration, by which a calibrated model still decides.
    _own_cutoff: float | None = None
    # Explaining takes time, so the training rows are kept until it is needed or the model is saved.
    _unexplained: FinalModel | None = None
    _explained: PassMark | str = "an earlier release saved it. Run select again"

    # What each column of the training frame held, and the values of those that pass as written.
    _held: Mapping[str, str] = MappingProxyType({})
    _spellings: Mapping[str, frozenset[Any]] = MappingProxyType({})

    @classmethod
    def of(cls, final: FinalModel, missing: tuple[str, ...] = (), *, explains: bool = True) -> Self:
        """`missing` holds the values that the training file had for missing ones."""
        fitted: Any = final.model
        if hasattr(fitted, "estimator"):
            estimator = with_unfitted_samplers(fitted.estimator)
            final = replace(final, model=replace(fitted, estimator=estimator))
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
        # With the table's own strings, a model that came from the log pickles to the same bytes.
        factors = dict(final.candidate.influence)
        model.influence_ = {name: factors[name] for name in kept.names if name in factors}
        model._unexplained = final if explains else None
        model._explained = "it serves only as the baseline"
        model._quantiles = {
            column.name: _quantiles(column)
            for column in kept.columns
            if not column.is_categorical and np.isfinite(column.values).any()
        }
        model._keeps_rows = keeps_rows(model.estimator_, train.n_rows - train.n_unlabelled)
        model._own_cutoff = final.rule.cutoff
        if isinstance(final, CalibratedModel):
            model.calibration_ = final.sigmoid.slope, final.sigmoid.intercept
            model.cutoff_ = final.cutoff
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return saved_as("SelectedModel", self) if type(self) is ModelState else super().__reduce__()

    def __getstate__(self) -> dict[str, Any]:
        self._explain()
        return dict(vars(self))

    def _scored(self, rows: Table) -> Prediction:
        """The delivered scores and decisions of typed rows."""
        scores, own, *_ = self._model.predict(rows)
        cutoff = self._own_cutoff if self.calibration_ else self.cutoff_
        decisions = DecisionRule(cutoff).decide(scores, own=own).astype(bool)
        if self.calibration_:
            scores = Sigmoid(*self.calibration_).probabilities(scores, self._model.score_kind)
        return Prediction(scores, decisions)

    def _explain(self) -> None:
        if (final := self._unexplained) is None:
            return
        try:
            self._explained = PassMark.of(final)
        except Exception as error:  # The user's estimator may raise anything, and still decides.
            self._explained = f"it failed on made-up rows ({type(error).__name__}: {error})"
        self._unexplained = None


def _quantiles(column: Column) -> tuple[float, ...]:
    """Rounded, since a quantile may be one person's own value."""
    found = np.quantile(column.values[np.isfinite(column.values)], np.linspace(0.05, 0.95, 10))
    return tuple(float(f"{value:.5g}") for value in found)
