"""A fitted model, from the folds of a search to the answer that is handed over."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._documents.selection import ModelRecord, Recipe
from fairsift._errors import InputError
from fairsift._forest.predictor import Trees
from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models import classifier
from fairsift._models.calibration import Sigmoid
from fairsift._models.candidate import Candidate
from fairsift._models.contributions import (
    Contributions,
    Explainer,
    explainer_for,
    for_other_class,
    signed_contributions,
)
from fairsift._models.encoder import Encoder
from fairsift._models.influence import Inside, PathContributions, look_inside
from fairsift._models.lazy_forest import LazyForest, first_trees
from fairsift._models.levers import LEVERS
from fairsift._models.pipelines import OpaqueModelError
from fairsift._models.retuner import Retuner

if TYPE_CHECKING:
    from fairsift._models.volume import Volume

# A cut-off is kept this far from 0 and 1, where its log-odds would be infinite.
_NEARLY_CERTAIN = 1e-12
# Our forest's trees hold all that explains them, so this many rows only serve to check them.
_ROWS_TO_OPEN = 1_000


class Prediction(NamedTuple):
    """A higher score is more favourable. The decisions are at the model's own cut-off.

    Amounts are as the model gives them, and make no decision. `seen_scores` are of some of its
    training rows, if those were asked for.
    """

    scores: Floats
    decisions: Bools
    model: "FittedModel | None" = None
    seen_scores: Floats | None = None


@dataclass(frozen=True, eq=False)
class FittedModel:
    """An estimator, the coding of its columns, and the rule by which it decides.

    `source` gives the estimator, since our forest's trees are grown only when they are needed.
    `train` holds the rows that it was fitted on, and `labels` what it calls the unfavourable and
    the favourable outcome. `config` is scikit-learn's. The `rule` is on the scale of its own
    scores, which are a "probability", a "margin", a "decision" or an "amount". A final model may
    have a `calibration` of those, which changes no decision. Retuning moved `n_retuned` of its
    leaves or coefficients, and a held-out score by at most `largest_change`. A final model's
    `volume` gives the scores that it is expected to give new rows.
    """

    source: Callable[[], Any]
    encoder: Encoder
    train: Problem
    describe: Callable[["FittedModel"], Recipe]
    labels: tuple[Any, Any] = (0, 1)
    score_kind: str = "probability"
    rule: DecisionRule = field(default_factory=DecisionRule)
    config: Mapping[str, Any] = field(default_factory=dict)
    candidate: Candidate = field(default_factory=lambda: Candidate(()))
    calibration: Sigmoid | None = None
    n_retuned: int = 0
    largest_change: float = 0.0
    volume: "Callable[[], Volume] | None" = None

    @property
    def estimator(self) -> Any:
        return self.source()

    @property
    def sign(self) -> int:
        """-1 if the estimator's second class is the unfavourable one, and otherwise 1."""
        return 1 if classifier.favourable_class(self.estimator, self.labels) else -1

    @property
    def cutoff(self) -> float | None:
        """On the scale of the scores that a user gets. None if the estimator has its own rule."""
        own = self.rule.cutoff
        if own is None or self.calibration is None:
            return own
        return float(self.calibration.probabilities(np.array([own]), self.score_kind)[0])

    def with_estimator(self, estimator: Any) -> Self:
        return replace(self, source=lambda: estimator)

    def thinned(self) -> Self:
        """Return the model itself or, if it is a very large forest of ours, its first trees."""
        if isinstance(self.source, LazyForest):
            few = self.source.first_trees()
        else:
            few = first_trees(self.estimator) if isinstance(self.estimator, Trees) else None
        return self if few is None else self.with_estimator(few)

    def release(self) -> None:
        """Free our forest's trees, which can be grown again."""
        vars(self).pop("inside", None)
        if isinstance(self.source, LazyForest):
            self.source.release()

    def own_scores(self, X: Any) -> Floats:
        return classifier.own_scores(self.estimator, self.labels, self.score_kind, self.config, X)

    def own_decisions(self, X: Any) -> Bools:
        return classifier.own_decisions(self.estimator, self.labels, self.config, X)

    def predict(self, rows: Table) -> Prediction:
        """Score rows whose columns have the kinds and levels of the training rows."""
        scores = self.encoder.apply(self.own_scores, rows)
        if not np.isfinite(scores).all():
            raise ValueError("Some of its scores are not numbers.")
        if self.score_kind == "amount":
            return Prediction(scores, np.zeros(len(scores), bool), self)
        if self.rule.cutoff is None:
            return Prediction(scores, self.encoder.apply(self.own_decisions, rows), self)
        return Prediction(scores, scores > self.rule.cutoff, self)

    def probabilities(self, scores: Floats) -> Floats | None:
        """Return the probabilities that a user gets for these scores, or None if there are none."""
        if self.calibration:
            return self.calibration.probabilities(scores, self.score_kind)
        return scores if self.score_kind == "probability" else None

    def record(self, seed: int) -> ModelRecord:
        facts: dict[str, Any] = vars(self.describe(self)) | {"cutoff": self.cutoff}
        for lever in LEVERS.values():
            facts |= lever.record(self)
        if self.calibration:
            sigmoid = {**self.calibration._asdict(), "own_cutoff": self.rule.cutoff}
            facts |= {"score": "probability", "calibration": sigmoid}
        return ModelRecord(**facts, seed=seed, weight_column=self.train.weight_column)

    @cached_property
    def inside(self) -> Inside:
        """Raises `OpaqueModelError` for a model whose columns cannot count for less."""
        with classifier.configured(self.config):
            return look_inside(self.estimator, *self._training_inputs())

    @cached_property
    def retuner(self) -> Retuner:
        return Retuner(self)

    def check_levers(self, levers: Collection[str], rows: Table) -> bool:
        """Refuse a model that one of these levers cannot change. Return whether it takes a 0."""
        names = [name for name in levers if LEVERS[name].acts_after_fit]
        if not names and self.score_kind != "amount":
            return True
        try:
            return self.path_contributions(rows.take(np.arange(1))).can_drop
        except InputError as error:
            if self.score_kind == "amount":
                fault = f"An alternative must keep the total, which this model cannot. {error}"
            else:
                name = names[0]
                fault = f"--vary {name} cannot change this model. {error} Or leave {name} out."
            raise OpaqueModelError(fault) from None

    def amounts_of(self, scores: Floats) -> Floats:
        """Convert a regressor's additive scores, of which higher is more favourable, to amounts."""
        return np.exp(self.sign * scores) if self.inside.scale == "log" else self.sign * scores

    def with_mean_moved(self, mean: float, wanted: float) -> Self:
        """Return a copy of a regressor whose intercept is moved, so that its mean is `wanted`."""
        is_logged = self.inside.scale == "log"
        shift = np.log(wanted / mean) if is_logged else wanted - mean
        return self.with_estimator(self.inside.rescaled(1, shift))

    def with_cutoff_at(self, cutoff: float) -> Self:
        """Return a copy whose scores are moved, so that it makes the same decisions at `cutoff`.

        A margin is shifted. A forest's probabilities are drawn towards 0 or 1, so they stay valid.
        """
        inside, own = self.inside, self.rule.cutoff
        assert own is not None
        # The model's additive scale is that of its second class.
        old, new = own, cutoff
        slope = None if self.score_kind == "probability" else 1.0
        if self.score_kind == "probability":
            old, new = (each if self.sign > 0 else 1 - each for each in (own, cutoff))
            old, new = np.clip([old, new], _NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN)
        if inside.scale == "probability":
            slope = new / old if new < old else (1 - new) / (1 - old)
            estimator = inside.rescaled(slope, new - slope * old)
        elif self.score_kind == "probability":
            with classifier.configured(self.config):
                estimator = inside.rescaled(1, inside.margin_of(new) - inside.margin_of(old))
        else:
            estimator = inside.rescaled(1, self.sign * (new - old))
        moved = replace(self.with_estimator(estimator), rule=replace(self.rule, cutoff=cutoff))
        if (volume := self.volume) is None:
            return moved
        return replace(moved, volume=lambda: volume().moved(own, cutoff, slope))

    def scaled(self, factors: Mapping[str, float]) -> Self:
        """Return a copy in which these columns count for their factors."""
        return self.with_estimator(self.inside.scaled(factors))

    def path_contributions(self, rows: Table) -> PathContributions:
        """Return each column's path contribution to the rows' scores."""
        inside = self.inside
        with classifier.configured(self.config):
            scores, parts = inside.path_contributions(self.encoder(rows))
        return PathContributions(
            self.sign * scores, self.sign * parts, inside.source_columns, inside.can_drop
        )

    def column_parts(self, rows: Table, columns: Sequence[str] = ()) -> PathContributions:
        """Return the path contributions or, for a model that cannot be opened, an estimate.

        The estimate is what each score loses when a column's values are permuted. It is made for
        these `columns`, or else for all of the model's.
        """
        try:
            return self.path_contributions(rows)
        except OpaqueModelError:
            columns = columns or self.candidate.columns
        rng, scores = np.random.default_rng(0), self.predict(rows).scores

        def permuted(name: str) -> Floats:
            order = rng.permutation(rows.n_rows)
            mixed = (each.take(order) if each.name == name else each for each in rows.columns)
            return self.predict(Table(tuple(mixed))).scores

        parts = [scores - (permuted(name) + permuted(name)) / 2 for name in columns]
        return PathContributions(scores, np.column_stack(parts), columns)

    def explainer(self, seed: int = 0, background: Callable[[], Any] | None = None) -> Explainer:
        with classifier.configured(self.config):
            return explainer_for(self.estimator, *self._training_inputs(), seed, background)

    def contributions(self, explainer: Explainer, rows: Table) -> Contributions:
        """Return each column's Shapley value in the rows' scores. Higher is more favourable."""
        with classifier.configured(self.config):
            return signed_contributions(explainer, self.sign, self.encoder(rows))

    def explained_scores(self, explainer: Explainer, rows: Table) -> Floats:
        """Return the scores to which the base and the contributions add up."""
        with classifier.configured(self.config):
            scores = np.asarray(explainer.score(self.encoder(rows)), np.float64)
        return scores if self.sign > 0 else for_other_class(scores, explainer.scale)

    def _training_inputs(self) -> tuple[Any, list[str], Floats | None]:
        """Return the inputs of some training rows, each input's source column, and the weights."""
        train = self.train.with_outcome()
        if isinstance(self.estimator, Trees):
            train = train.take(np.arange(min(train.n_rows, _ROWS_TO_OPEN)))
        return self.encoder(train.features), [*self.encoder.source_columns.values()], train.weights
