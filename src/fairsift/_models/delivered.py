"""`SelectedModel`, the fitted model that a user gets."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import RegressorTags
from sklearn.utils.metaestimators import available_if

from fairsift._arrays import Bools, Floats
from fairsift._data.raw import as_frame, frame_library
from fairsift._errors import InputError, Notice, quoted, warn
from fairsift._forest.predictor import Trees
from fairsift._models import classifier
from fairsift._models.adapters.base import users_own
from fairsift._models.contributions import (
    Explainer,
    SampledExplainer,
    for_other_class,
    restored_explainer,
    signed_contributions,
)
from fairsift._models.delivery import ModelState, explanation_of
from fairsift._models.fitted_model import FittedModel
from fairsift._models.influence import look_inside
from fairsift._models.score_bands import reference_at
from fairsift._pickles import Saved
from fairsift._scoring import ModelSpec, Reading, Scorer, ScoringError, calibrated


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Re-raise a `ScoringError` as an `InputError`, which `_scoring` itself cannot import."""
    try:
        yield
    except ScoringError as error:
        raise InputError(str(error)) from None


class SelectedModel(Saved, ClassifierMixin, BaseEstimator):
    """A fitted classifier for raw rows, with one cut-off for everyone.

    It takes a pandas or Polars frame that has the kept columns, in any order and among any others.
    A row gets the same score alone and in any batch, and from text and from typed cells. A cell
    that cannot be read is an error. A column that arrives empty, or with many new values, gets a
    warning. For amounts it is a regressor, which has no classes and no cut-off.

    Attributes
    ----------
    classes_ : array
        The two labels, sorted.
    feature_names_in_ : array of str
        The kept columns, in the order in which `estimator_` takes them.
    favourable_ : label
        The label that a row gets when its score is above the cut-off.
    cutoff_ : float or None
        The decision threshold, on the scale of the score. None if the estimator decides by a
        threshold of its own.
    estimator_ : estimator or None
        The fitted copy of your own estimator. It is None for fairsift's forest.
    influence_ : dict
        The factor of each column that was made to count for less after fitting.
    calibration_ : pair of floats, or None
        The slope and intercept of the sigmoid (Platt scaling) that gives its probabilities.
        `cutoff_` is then a calibrated probability too.
    """

    _unexplained: FittedModel | None
    _restored: Explainer | None

    @classmethod
    def of(cls, state: ModelState, unexplained: FittedModel | None = None) -> Self:
        """Build a model from its state.

        Preparing the explainer takes time, so it is made from `unexplained` when it is first
        needed, or when the model is pickled.
        """
        model = cls()
        model.__setstate__(dict(state))
        model._unexplained = unexplained
        return model

    def __getstate__(self) -> dict[str, Any]:
        self._explain()
        return {**self._state, "spec": asdict(self._spec)}

    def __setstate__(self, stored: Any) -> None:
        if "spec" not in stored:
            from fairsift._migrations.models import upgraded_model

            stored = upgraded_model(stored)
        self._state: ModelState = stored
        self._stored_spec = spec = ModelSpec.of(stored["spec"])
        self._unexplained = self._restored = None
        if spec.score_kind != "amount":
            self.classes_, self.favourable_ = np.unique(np.array(spec.labels)), spec.labels[1]
        self.feature_names_in_ = np.array([each.name for each in spec.columns], dtype=object)
        self.n_features_in_, self.cutoff_ = len(spec.columns), spec.cutoff
        self.estimator_ = (
            None if isinstance(stored["estimator"], Trees) else users_own(stored["estimator"])
        )
        self.influence_ = dict(stored["influence"])
        sigmoid = spec.calibration
        self.calibration_ = sigmoid and (sigmoid["slope"], sigmoid["intercept"])

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Raise an error, since the report describes this model as it was fitted."""
        raise InputError(
            'This model is fitted already. To fit another, follow "model" in the result, or use '
            "fairsift.AlternativeSearchCV."
        )

    def predict(self, X: Any) -> Any:
        """Give each row's label, at the chosen cut-off, or its amount."""
        scores, is_approved = self._decide(X)
        if self._score_kind == "amount":
            return scores
        return np.array(self._spec.labels)[is_approved.astype(np.intp)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy or, for amounts, the coefficient of determination."""
        measure = r2_score if self._score_kind == "amount" else accuracy_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))

    @available_if(lambda self: self._score_kind == "probability")
    def predict_proba(self, X: Any) -> Floats:
        """Give each row's probability of each of `classes_`."""
        favourable = self._decide(X)[0][:, None]
        return np.where(self.classes_ == self.favourable_, favourable, 1 - favourable)

    @available_if(lambda self: self._score_kind == "margin")
    def decision_function(self, X: Any) -> Floats:
        """Give each row's distance from the cut-off, which is positive for `classes_[1]`."""
        margins = self._decide(X)[0] - (self.cutoff_ or 0)
        return margins if self.classes_[1] == self.favourable_ else -margins

    def contributions(self, X: Any) -> Any:
        """Give each kept column's part in each row's score, as a frame. Higher is more favourable.

        They are Shapley values on the model's own scale, before any calibration: log-odds for a
        booster or a logistic regression, and probability for a forest. With a constant, they add up
        to the score. A pandas frame has that `base`, the `scale` and `is_exact` in its `attrs`.

        They are exact for linear models and for trees (TreeSHAP). For other models and very large
        forests they are estimated by permutation sampling, with a warning.
        """
        explainer, scorer = self._explainer, self._scorer(explains=True)
        assert scorer.own_contributions is not None
        values = scorer.apply(scorer.own_contributions, self._read(scorer, X))
        warn(self._estimate_notices())
        frame = _framed_like(X, pl.DataFrame(values, list(explainer.source_columns), orient="row"))
        if hasattr(frame, "attrs"):
            with classifier.configured(self._state["config"]):
                base, scale = explainer.base, explainer.scale
            frame.attrs = {
                "base": base if self._sign > 0 else for_other_class(base, scale),
                "scale": scale,
                "is_exact": not isinstance(explainer, SampledExplainer),
            }
        return frame

    def reasons(self, X: Any, n: int = 4, reason_names: Mapping[str, str] | None = None) -> Any:
        """Give the principal reasons for each refusal, as a frame of `reason_1` to `reason_n`.

        They are the columns whose contributions fall furthest below their means among the training
        rows that just pass. A row that is approved has none. For amounts, every row
        has reasons, against the means among all the training rows. `reason_names` maps columns to
        your own wording, and columns that share a wording are added up.
        """
        scorer = self._scorer(explains=True)
        readings = self._read(scorer, X)
        with as_input_errors():
            found = scorer.reasons(readings, ~scorer.decide(readings)[1], n, reason_names)
        warn(self._estimate_notices())
        return _framed_like(X, reason_columns(*found))

    def with_influence(self, estimator: Any, X: Any, sample_weight: Any = None) -> Any:
        """Give a copy of a refitted `estimator_`, with the factors of `influence_` applied again.

        The factors edit the fitted trees or coefficients, so a clone or a refit loses them. X holds
        the rows that `estimator` was fitted on, in the form in which it took them.
        """
        if self.estimator_ is None:
            raise InputError("This model is fairsift's forest, which has no estimator_ to refit.")
        if not self.influence_:
            return deepcopy(estimator)
        source_columns = {name: spec.name for spec in self._spec.columns for name in spec.inputs}
        names = [*map(str, X.columns)] if hasattr(X, "columns") else [*source_columns]
        if X.shape[1] != len(source_columns):
            raise InputError(
                f"Give X with the estimator's own columns: {quoted([*source_columns], 30)}."
            )
        behind = (
            [source_columns[name] for name in names]
            if {*names} == {*source_columns}
            else [*source_columns.values()]
        )
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        return look_inside(estimator, X, behind, weights).scaled(self.influence_)

    def __sklearn_clone__(self) -> "SelectedModel":
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        if hasattr(self, "_stored_spec") and self._score_kind == "amount":
            tags.estimator_type, tags.classifier_tags = "regressor", None
            tags.regressor_tags = RegressorTags()
        return tags

    @property
    def _spec(self) -> ModelSpec:
        return replace(self._stored_spec, cutoff=self.cutoff_)

    @property
    def _score_kind(self) -> str:
        return "probability" if self._spec.calibration else self._spec.score_kind

    @property
    def _sign(self) -> int:
        """1 if the favourable label is the estimator's second class, and otherwise -1."""
        state = self._state
        return 1 if classifier.favourable_class(state["estimator"], state["labels"]) else -1

    @property
    def _explanation(self) -> dict[str, Any]:
        self._explain()
        if isinstance(found := self._state["explanation"], str):
            raise InputError(f"This model cannot give reasons, since {found}.")
        if (cutoff := self._state.get("unsigned_cutoff")) is None:
            return found
        means = reference_at(found["bands"], cutoff)
        return found | {"reference": dict(zip(found["reference"], means, strict=True))}

    @property
    def _explainer(self) -> Explainer:
        if self._restored is None:
            stored = self._explanation["explainer"]
            self._restored = restored_explainer(self._state["estimator"], stored)
        return self._restored

    def _at_cutoff(self, own: float) -> Self:
        """Return a copy with this cut-off, which is on the scale of the uncalibrated scores."""
        spec, cutoff = self._spec, own
        if spec.calibration:
            cutoff = float(calibrated(own, spec.score_kind, **spec.calibration))
        state = self._state.copy()
        state["spec"], state["unsigned_cutoff"] = asdict(replace(spec, cutoff=cutoff)), own
        return self.of(state, self._unexplained)

    def _explain(self) -> None:
        """Compute the stored explanation, if that has been put off."""
        if self._unexplained is not None:
            self._state["explanation"], self._unexplained = explanation_of(self._unexplained), None

    def _scorer(self, *, explains: bool = False) -> Scorer:
        """Build the `Scorer`. With `explains`, it can also give contributions and reasons."""
        spec, config = self._spec, self._state["config"]
        fitted = self._state["estimator"], self._state["labels"]
        scorer = Scorer(
            spec,
            partial(classifier.own_scores, *fitted, spec.score_kind, config),
            partial(classifier.own_decisions, *fitted, config),
        )
        if not explains:
            return scorer
        explainer, sign = self._explainer, self._sign

        def contributions(X: Any) -> Floats:
            with classifier.configured(config):
                return signed_contributions(explainer, sign, X).values

        return replace(
            scorer, own_contributions=contributions, reference=self._explanation["reference"]
        )

    def _read(self, scorer: Scorer, X: Any) -> list[Reading]:
        """Parse raw rows, and warn of columns that are unlike the training data."""
        with as_input_errors():
            readings = scorer.read(as_frame(X, [*self.feature_names_in_]))
        warn(unlike_training(scorer, readings))
        return readings

    def _decide(self, X: Any) -> tuple[Floats, Bools]:
        """Return each row's score for the favourable label, and whether the row is approved."""
        scorer = self._scorer()
        readings = self._read(scorer, X)
        with as_input_errors():
            return scorer.decide(readings)

    def _estimate_notices(self) -> list[Notice]:
        if not isinstance(self._explainer, SampledExplainer):
            return []
        message = (
            "This model's contributions, and so its reasons, are estimates from a fixed sample of "
            "made-up rows. Two reasons that are close may come in the wrong order."
        )
        return [Notice("estimated_reasons", None, message)]


def unlike_training(scorer: Scorer, readings: Sequence[Reading]) -> list[Notice]:
    """Return a notice for each column of these rows that is unlike the training data."""
    return [Notice("unlike_training", *finding) for finding in scorer.shift_warnings(readings)]


def reason_columns(texts: Sequence[str | None], codes: Any) -> pl.DataFrame:
    """Build the frame of `reason_1` to `reason_N` from the result of `Scorer.reasons`."""
    choices = pl.Series(texts, dtype=pl.String)
    return pl.DataFrame({f"reason_{k + 1}": choices.gather(each) for k, each in enumerate(codes.T)})


def _framed_like(X: Any, frame: pl.DataFrame) -> Any:
    """Return the frame in Polars if X is Polars or pandas is absent, or else in pandas.

    A pandas frame keeps the index of X.
    """
    library = frame_library()
    if library is pl or isinstance(X, pl.DataFrame | pl.LazyFrame):
        return frame
    index = X.index if hasattr(X, "iloc") else None
    return library.DataFrame({column.name: column.to_numpy() for column in frame}, index=index)
