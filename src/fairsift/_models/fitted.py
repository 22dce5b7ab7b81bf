"""The user's own classifier, fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sklearn

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._documents.selection import Recipe
from fairsift._io.table.columns import Table
from fairsift._models import estimators
from fairsift._models.coding import Encoder
from fairsift._models.estimators import described
from fairsift._models.influence import ModelParts
from fairsift._models.learner import Prediction


@dataclass(frozen=True, eq=False)
class EstimatorModel:
    """`labels` are what the estimator calls the unfavourable and the favourable outcome.

    Without a `cutoff`, its own `predict` decides. `weights_as` says how it was given weights,
    and `config` how scikit-learn was configured. If it `gives_margins`, its `predict_proba` does.
    """

    estimator: Any
    encoder: Encoder
    labels: tuple[Any, Any]
    weights_as: str | None
    cutoff: float | None = None
    config: Mapping[str, Any] | None = None
    gives_margins: bool = False

    @property
    def score_kind(self) -> str:
        if hasattr(self.estimator, "predict_proba"):
            return "margin" if self.gives_margins else "probability"
        return "margin" if hasattr(self.estimator, "decision_function") else "decision"

    @property
    def usual_cutoff(self) -> float:
        return 0.0 if self.score_kind == "margin" else 0.5

    def predict(self, rows: Table) -> Prediction:
        X = self.encoder(rows)
        scores = self.scores(X)
        if not np.isfinite(scores).all():
            raise ValueError("Some of its scores are not numbers.")
        decisions = self._own_decisions(X) if self.cutoff is None else scores > self.cutoff
        return Prediction(scores, decisions, self)

    def scores(self, X: Any) -> Floats:
        estimator, kind = self.estimator, self.score_kind
        if kind == "decision":
            return self._own_decisions(X).astype(np.float64)
        classes = getattr(estimator, "classes_", sorted(self.labels))
        place = self._is_favourable(classes).tolist().index(True)
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
        found = np.asarray(self._call(method, X), np.float64)
        if kind == "probability":
            return found[:, place]
        margins = found.reshape(len(found), -1)[:, -1]
        return margins if place else -margins

    def has_probabilities(self, rows: Table) -> bool:
        """Whether its `predict_proba` gives what the name promises."""
        found = np.asarray(self._call("predict_proba", self.encoder(rows)))
        return found.ndim == 2 and not (np.abs(found - 0.5) > 0.5 + 1e-6).any()

    def neutral_cutoff(self, X: Any, train: Problem) -> float:
        """The score of a row that says nothing, whatever the model has made of the classes."""
        scores, weights = self.scores(X), train.row_weights
        low, high = (np.average(scores, weights=weights * (train.outcome == o)) for o in (0, 1))
        if self.score_kind == "margin":
            return float(low + high) / 2
        # The share of favourable outcomes for which these scores would be calibrated.
        return float(low / (low + 1 - high)) if high - low < 0.99 else 0.5

    def has_own_rule(self, rows: Table) -> bool:
        """Whether its `predict` does anything but apply the usual cut-off to its scores."""
        if estimators.has_threshold(self.estimator):
            return True
        if estimators.has_raw_objective(self.estimator):
            return False
        if getattr(estimators.final_step(self.estimator), "probability", None) is True:
            return False  # An SVM's probabilities are fitted apart from its decisions.
        X = self.encoder(rows)
        margins = self.scores(X) - self.usual_cutoff
        return bool((((margins > 0) != self._own_decisions(X)) & (np.abs(margins) > 1e-6)).any())

    def parts(self) -> ModelParts:
        return ModelParts(
            estimator=self.estimator,
            inputs=self.encoder,
            owners=list(self.encoder.owners.values()),
            sign=1 if self._is_favourable(self.estimator.classes_)[1] else -1,
            rebuilt=lambda estimator: replace(self, estimator=estimator),
            configured=lambda: sklearn.config_context(**self.config or {}),
        )

    def recipe(self) -> Recipe:
        whole = described(self.estimator)
        takes_categories = any(each.coding in ("text", "category") for each in self.encoder.inputs)
        return Recipe(
            learner=whole["class"],
            columns=tuple(each.column for each in self.encoder.inputs),
            settings=whole["settings"],
            coding="native" if takes_categories else self.encoder.coding.name,
            labels={"unfavourable": self.labels[0], "favourable": self.labels[1]},
            score=self.score_kind,
            inputs=self.encoder.inputs,
            weights_as=self.weights_as,
        )

    def _call(self, method: str, X: Any) -> Any:
        config, keywords = dict(self.config or {}), dict[str, Any]()
        final = estimators.final_step(self.estimator)
        if type(final).__name__ == "CatBoostClassifier":
            # It predicts on every core otherwise, and routing would refuse the keyword.
            config["enable_metadata_routing"], keywords = False, {"thread_count": 1}
        elif estimators.library_of(final) == "lightgbm" and estimators.has_raw_objective(final):
            # It gives margins anyway, but with a warning each time.
            config["enable_metadata_routing"], keywords = False, {"raw_score": True}
        with sklearn.config_context(**config):
            return getattr(self.estimator, method)(X, **keywords)

    def _is_favourable(self, labels: Any) -> Bools:
        """CatBoost turns some labels into text."""
        labels, wanted = np.ravel(labels), self.labels[1]
        return (labels.astype(object) == wanted) | (labels.astype(str) == str(wanted))

    def _own_decisions(self, X: Any) -> Bools:
        return self._is_favourable(self._call("predict", X))
