"""The user's own estimator as a learner."""

import pickle
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Literal, Self

import joblib
import numpy as np
import sklearn
from sklearn.utils import _safe_indexing

from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.splits import holdout_split
from fairsift._documents.selection import Recipe
from fairsift._errors import Notice, quoted
from fairsift._metrics.decisions import DecisionRule
from fairsift._models import classifier, introspection
from fairsift._models.adapters import adapter_of
from fairsift._models.candidate import Candidate
from fairsift._models.column_settings import (
    Inputs,
    ParameterRemapper,
    follow_listed_columns,
    tolerate_new_categories,
    wants_categories_first,
)
from fairsift._models.encoder import Encoder
from fairsift._models.fitted_model import FittedModel
from fairsift._models.input_forms import NATIVE_FORMS, Coding
from fairsift._models.introspection import described, own_code
from fairsift._models.learner import Learner, cutoff_value, labels_of_amounts, unsavable
from fairsift._models.levers import Training
from fairsift._models.pipelines import final_step
from fairsift._models.scorecards import is_scorecard, keep_fit_metrics

# The share of a fit's training rows by which a booster stops early.
WATCHED_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class EstimatorLearner(Learner):
    """`source` is an estimator or a factory. Trial fits settle the fields from `coder` on.

    An estimator that does not get the user's `labels` sees 0 and 1: in their sorted order, or
    with 1 for the favourable one. `order` holds the columns that it was written for.
    `config` is scikit-learn's, and `cells` a digest of what it sees beyond our typed columns.
    """

    source: Any
    cutoff: str | float = "half"
    asked_coding: str = "auto"
    params: Mapping[str, Any] = field(default_factory=dict)
    of_amounts: bool = False
    is_ours: bool = False
    code: str = ""
    is_named: bool = False
    config: Mapping[str, Any] = field(default_factory=dict)
    coder: Coding = field(default_factory=Coding)
    labels: Literal["own", "sorted", "favourable"] = "favourable"
    routes_weights: bool = False
    weight_unit: float = 1.0
    has_own_rule: bool = False
    is_balanced: bool = False
    gives_margins: bool = False
    thresholds: Mapping[str, float] = field(default_factory=dict)
    cells: str = ""
    can_drop: bool = True
    remapper: ParameterRemapper | None = None
    order: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    delivers: bool = False

    @property
    def coding(self) -> str:  # type: ignore[override]
        return self.coder.name

    @property
    def is_factory(self) -> bool:
        return not introspection.is_estimator(self.source)

    @property
    def identity(self) -> str:
        estimator = self.new(self.order)
        introspection.forget_draws(estimator)
        try:
            state = joblib.hash(estimator)
        except pickle.PicklingError:
            state = digest([described(estimator)])
        text = (
            f"{type(estimator).__name__} {state[:12]} "
            f"on scikit-learn {sklearn.__version__}: cut-off {self.cutoff}, {self.coding} coding"
        )
        for library in (a.library for a in introspection.adapters_in(estimator) if a.is_booster):
            text += f", {library} {__import__(library).__version__}"
        code: list[Any] = [*filter(None, [self.code]), *own_code(self.source, estimator)]
        if self.is_factory and self.remapper:
            code.append(described(self.new(list(self.remapper.candidates))))
        if self.remapper and self.order != tuple(self.remapper.candidates):
            code.append(self.order)
        parts = [text]
        if code:
            parts.append(f"code {digest(code)[:8]}")
        if self.is_balanced:
            parts.append("balanced")
        if self.labels != "favourable":
            parts.append(f"{self.labels} labels")
        if self.gives_margins:
            parts.append("margins")
        if (output := self.config.get("transform_output", "default")) != "default":
            parts.append(f"{output} output")
        parts += [f"{name} {value}" for name, value in self.thresholds.items()]
        if self.weight_unit != 1:
            parts.append("weights of mean 1")
        if introspection.stops_early(estimator):
            parts.append("stopped early")
        if self.cells:
            parts.append(f"cells {self.cells[:12]}")
        return ", ".join(parts)

    @property
    def fitted_source(self) -> Any:
        return self.source if not self.is_factory and introspection.is_fitted(self.source) else None

    def check(self, settings: Mapping[str, Any]) -> None:
        self.new(self.order, settings)

    def check_savable(self) -> None:
        with unsavable():
            pickle.dumps(self.new(self.order))

    def for_delivery(self) -> Self:
        return replace(self, delivers=True)

    def notices_about(self, candidate: Candidate) -> Iterator[Notice]:
        found = introspection.setting_notices(self.new(self.order, dict(candidate.settings)))
        yield from (notice for notice in found if notice not in self.notices)
        if self.remapper is None or self.is_factory:
            return
        added = [name for name in candidate.columns if name not in self.order]
        free = [name for name in added if name not in self.remapper.constrained]
        if free and self.remapper.constrained:
            message = (
                f"The search added {quoted(free, 30)}, on which the model has no monotone or "
                "interaction constraint. To give one, name the column in a dict of constraints, "
                "or give a function from a list of columns to a model."
            )
            yield Notice("unconstrained_column", free[0], message)
        if encoded := [name for name in added if name in self.remapper.encoded]:
            ways = {
                True: "one-hot",
                False: "with the median filled in, a marker where it was missing, and standardised",
            }
            listed = (f"{n!r} {ways[self.remapper.encoded[n]]}" for n in encoded)
            message = (
                "The search added columns that the model's ColumnTransformer does not name. The "
                f"model gets {'; '.join(listed)}."
            )
            yield Notice("added_encoding", encoded[0], message)

    def train(self, training: Training, seed: int) -> FittedModel:
        train = training.rows
        # The configuration belongs to a thread, so it is set again on whichever one runs this.
        with sklearn.config_context(**self.config):
            estimator, encoder, inputs = self.adapted(training, seed)
            X, y = inputs.rows()
            weights_as = self._fit(estimator, X, y, train, seed)
        introspection.set_thresholds(estimator, self.thresholds)
        kind = (
            "margin"
            if self.gives_margins
            else classifier.score_kind_of(estimator, None, self.config)
        )
        describe, labels = partial(recipe_of, weights_as), self.labels_for(train)
        model = FittedModel(
            lambda: estimator, encoder, train, describe, labels, kind, config=self.config
        )
        if self.of_amounts:
            return model
        if isinstance(self.cutoff, str) and (self.has_own_rule or self.thresholds):
            return model
        return replace(model, rule=DecisionRule(self._cutoff(model, X)))

    def labels_for(self, problem: Problem) -> tuple[Any, Any]:
        if self.of_amounts:
            return labels_of_amounts(problem)
        if self.labels == "own":
            return problem.labels
        is_reversed = self.labels == "sorted" and problem.labels[0] > problem.labels[1]
        return (1, 0) if is_reversed else (0, 1)

    def new(self, columns: Sequence[str], settings: Mapping[str, Any] | None = None) -> Any:
        made = self.source(list(columns)) if self.is_factory else self.source
        introspection.check_learner(made, self.of_amounts)
        estimator = introspection.unfitted_copy(made)
        if is_scorecard(card := final_step(made)):
            keep_fit_metrics(card, final_step(estimator))
        introspection.set_params(estimator, {**self.params, **(settings or {})})
        return estimator

    def adapted(self, training: Training, seed: int) -> tuple[Any, Encoder, Inputs]:
        """Return a new estimator for these columns, with its encoder. Added columns come last."""
        train, kept = training.rows, set(training.columns)
        columns = [name for name in dict.fromkeys(self.order + training.columns) if name in kept]
        estimator, remapper = self.new(columns, training.settings), self.remapper
        if remapper is None:
            remapper = ParameterRemapper(columns)
        elif self.is_factory:  # What it makes is for these very columns.
            remapper = replace(remapper, written_for={})
        tolerate_new_categories(estimator)
        if not self.is_factory:
            follow_listed_columns(estimator, self.order, columns)
        introspection.set_seeds(estimator, seed % 2**31)
        introspection.keep_to_one_thread(estimator)
        added = self.added_among(columns)
        y = np.array(self.labels_for(train))[train.outcome.astype(np.intp)]
        y = train.amounts.rates if train.amounts else y

        def coded(codes: set[str]) -> tuple[Encoder, Inputs]:
            encoder = Encoder.fitted(self.coder, columns, train, added, codes, self.delivers)
            rows = cache(lambda: (encoder(train.features), y))
            return encoder, Inputs.of(encoder.inputs, self.coder.form in NATIVE_FORMS, rows)

        encoder, inputs = coded(set())
        is_changed = training.columns != train.baseline_columns and not self.is_factory
        if is_changed and wants_categories_first(estimator):
            columns.sort(key=lambda name: name not in inputs.categorical)
            encoder, inputs = coded(set())
        remapper.remap(estimator, inputs)
        return estimator, *(coded(inputs.codes) if inputs.codes else (encoder, inputs))

    def added_among(self, columns: Sequence[str]) -> set[str]:
        """Return the columns that it was not written for. A factory's encoders suit them all."""
        if self.is_factory and self.coder.form == "values":
            return set()
        return set(columns).difference(self.order)

    def _fit(self, estimator: Any, X: Any, y: Any, train: Problem, seed: int) -> str | None:
        """Fit the estimator, and return the way in which the weights were passed."""
        weights = None if train.weights is None else train.weights / self.weight_unit
        keywords, weights_as = {}, None
        for each in introspection.nested(estimator):
            adapter_of(each).settle(each)
        if introspection.stops_early(estimator):
            split = holdout_split(train, WATCHED_SHARE, seed)
            (X, y), watched = ((_safe_indexing(X, rows), y[rows]) for rows in split)
            weights, watched_weights = (None if weights is None else weights[r] for r in split)
            keywords = introspection.stopping_keywords(estimator, (X, y), watched, watched_weights)
        routes = self.routes_weights and weights is not None
        if weights is not None and not routes:
            weights_as = introspection.weight_keyword(estimator)
            keywords[weights_as] = weights
        config = {"enable_metadata_routing": routes} if routes or keywords else {}
        with sklearn.config_context(**config):
            if routes:
                introspection.route_weights(estimator)
                keywords["sample_weight"], weights_as = weights, "metadata routing"
            estimator.fit(X, y, **keywords)
        return weights_as

    def _cutoff(self, model: FittedModel, X: Any) -> float:
        if not isinstance(self.cutoff, str):
            return self.cutoff
        if self.cutoff == "half" or model.score_kind == "decision":
            return usual_cutoff(model.score_kind)
        is_balanced = self.is_balanced or introspection.balances_classes(model.estimator)
        if model.score_kind == "margin" or is_balanced:
            return _neutral_cutoff(model, X)
        return cutoff_value(self.cutoff, model.train)


def usual_cutoff(score_kind: str) -> float:
    return 0.0 if score_kind == "margin" else 0.5


def _neutral_cutoff(model: FittedModel, X: Any) -> float:
    """Return the score of an uninformative row, however the model has weighted the classes."""
    scores, weights, outcome = model.own_scores(X), model.train.row_weights, model.train.outcome
    low, high = (np.average(scores, weights=weights * (outcome == each)) for each in (0, 1))
    if model.score_kind == "margin":
        return float(low + high) / 2
    # The share of favourable outcomes for which these scores would be calibrated.
    return float(low / (low + 1 - high)) if high - low < 0.99 else 0.5


def recipe_of(weights_as: str | None, model: FittedModel) -> Recipe:
    whole, inputs = described(model.estimator), model.encoder.inputs
    takes_categories = any(each.coding in ("text", "category") for each in inputs)
    labels = {"unfavourable": model.labels[0], "favourable": model.labels[1]}
    return Recipe(
        learner=whole["class"],
        columns=tuple(each.column for each in inputs),
        settings=whole["settings"],
        coding="native" if takes_categories else model.encoder.coding.name,
        labels={} if model.score_kind == "amount" else labels,
        score=model.score_kind,
        inputs=inputs,
        weights_as=weights_as,
    )
