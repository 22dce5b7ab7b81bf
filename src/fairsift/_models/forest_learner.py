"""Our forest as a learner."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._config.declaration import SettingError
from fairsift._config.learner import LearnerSettings
from fairsift._data.problem import Problem
from fairsift._documents.selection import Recipe
from fairsift._errors import suggestion
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import grow_trees, vote
from fairsift._forest.layout import ENGINE_VERSION, RankedTable, Rules, make_rules
from fairsift._forest.predictor import Trees
from fairsift._forest.sampling import draw_trees
from fairsift._io.table.columns import Column, Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.encoder import Encoder
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.lazy_forest import LazyForest
from fairsift._models.learner import Fold, Learner, cutoff_value
from fairsift._models.levers import Training, as_fitted, training_for
from fairsift._models.memo import Memo
from fairsift._scoring import ColumnSpec, Reading

# scikit-learn's name for each setting, and ours.
_SETTINGS = {"n_estimators": "n_trees"} | {
    n: n for n in ("n_trees", "min_samples_leaf", "max_depth")
}
# A light tree draws this many rows for each row of its smallest leaf, so it still has many leaves.
_DRAWS_FOR_A_LEAF_ROW = 80


@dataclass(frozen=True)
class ForestLearner(Learner):
    n_trees: int = 100
    min_samples_leaf: int = 1
    cutoff: str | float = "half"
    coding: str = "one-hot"
    max_depth: int | None = None
    delivers: bool = False

    @property
    def identity(self) -> str:
        return (
            f"forest {ENGINE_VERSION}: {self.n_trees} trees, leaves of {self.min_samples_leaf}, "
            f"cut-off {self.cutoff}, {self.coding} coding"
        ) + f", depth {self.max_depth}" * bool(self.max_depth)

    @property
    def fewest_draws(self) -> int | None:
        return _DRAWS_FOR_A_LEAF_ROW * max(self.min_samples_leaf, 5)

    @property
    def rules(self) -> Rules:
        return make_rules(min_samples_leaf=self.min_samples_leaf, max_depth=self.max_depth)

    def with_settings(self, settings: Any) -> Self:
        changes = {}
        for name, value in dict(settings).items():
            if name not in _SETTINGS:
                fault = f"Our forest has no setting {name!r}. {suggestion(name, _SETTINGS)}"
                raise SettingError(fault, "params")
            if not (type(value) is int and value > 0) and (name, value) != ("max_depth", None):
                fault = f"{name} must be a whole number of at least 1, but it is {value!r}."
                raise SettingError(fault, "params")
            changes[_SETTINGS[name]] = value
        return replace(self, **changes) if changes else self

    def for_delivery(self) -> Self:
        return replace(self, delivers=True)

    def check(self, settings: Any) -> None:
        self.with_settings(settings)

    def train(self, training: Training, seed: int) -> FittedModel:
        """Return a model whose trees are grown when first needed. They are those that voted."""
        forest, train = self.with_settings(training.settings), training.rows
        return FittedModel(
            LazyForest(partial(forest._grown, training, seed), forest.n_trees),
            Encoder.for_forest(training.columns, train, self.delivers),
            train,
            partial(forest._recipe, seed, train.weights is not None),
            rule=DecisionRule(cutoff_value(forest.cutoff, train)),
        )

    def prepare(
        self,
        train: Problem,
        test: Table,
        seed: int,
        budget: Budget = FULL,
        seen: Table | None = None,
    ) -> Fold:
        if self.delivers:
            # The votes are taken without a model, so the rows are coded as a model would code them.
            coded = Encoder.for_forest(test.names, train.with_outcome(), delivers=True)
            test = Table(tuple(map(_as_coded, test.columns, coded.specs, coded.readings(test))))
        return _VotingFold(self, train, test, seed, budget, seen)

    def _grown(self, training: Training, seed: int, n_trees: int) -> Trees:
        train = training.rows
        columns = train.features.select(training.columns).columns
        return grow_trees(
            rank_columns(columns, one_hot=self.coding == "one-hot"),
            train.outcome.astype(np.uint8),
            2,
            self.rules,
            n_trees=n_trees,
            seed=seed,
            weights=train.weights,
        )

    def _recipe(self, seed: int, is_weighted: bool, model: FittedModel) -> Recipe:
        settings = {"n_estimators": self.n_trees, "min_samples_leaf": self.min_samples_leaf}
        unfavourable, favourable = model.train.labels
        return Recipe(
            learner="forest",
            columns=tuple(spec.name for spec in model.encoder.specs),
            settings=settings
            | {"max_depth": self.max_depth, "max_features": "sqrt", "random_state": seed},
            coding=self.coding,
            labels={"unfavourable": unfavourable, "favourable": favourable},
            score=model.score_kind,
            inputs=(),
            weights_as="sample_weight" if is_weighted else None,
        )


# The forest that does the work where the user's own learner is not the point.
STAND_IN = ForestLearner(min_samples_leaf=5, cutoff="prior")


def forest_learner(settings: LearnerSettings) -> ForestLearner:
    coding = "integer" if settings.coding == "integer" else "one-hot"
    forest = ForestLearner(settings.n_trees, settings.min_samples_leaf, settings.cutoff, coding)
    return forest.with_settings(settings.params)


class _VotingFold(Fold):
    """Keeps no tree, and shares the ranks and the bootstraps among all candidates."""

    learner: ForestLearner

    def __init__(
        self,
        learner: ForestLearner,
        train: Problem,
        test: Table,
        seed: int,
        budget: Budget,
        seen: Table | None,
    ) -> None:
        super().__init__(learner, train, test, seed, seen, budget.kept)
        train = self.train
        self._n_scored = test.n_rows + (0 if seen is None else seen.n_rows)
        self._ranks = Memo[None, RankedTable]()
        self._most_trees = budget.trees
        self._positions = {name: place for place, name in enumerate(train.features.names)}
        self._outcome = train.outcome.astype(np.uint8)
        self._cutoff = cutoff_value(learner.cutoff, train)
        # No bound method is cached, whose cycle would keep the rows alive after their fold.
        self._bootstraps = lru_cache(2)(
            lambda count, weights: draw_trees(
                seed,
                range(count),
                train.n_rows,
                training_for(Candidate((), weights), train).rows.weights,
                budget.draws,
            )
        )

    def _fit(self, candidate: Candidate) -> Prediction:
        model = self._model(candidate)
        scores, seen_scores = np.split(self._vote(candidate, np.nan), [self.test.n_rows])
        return Prediction(scores, scores > self._cutoff, model, seen_scores)

    def decisions(self, candidate: Candidate) -> Bools:
        if candidate.weights or candidate != as_fitted(candidate):
            return super().decisions(candidate)
        return self._vote(candidate, self._cutoff)[: self.test.n_rows] > self._cutoff

    def release(self) -> None:
        self._ranks = Memo()
        self._bootstraps.cache_clear()

    def _ranked(self) -> RankedTable:
        test, seen, one_hot = self.test, self.seen, self.learner.coding == "one-hot"
        scored = test.columns if seen is None else tuple(map(_joined, test.columns, seen.columns))
        return rank_columns(self.train.features.columns, scored, one_hot=one_hot)

    def _vote(self, candidate: Candidate, cutoff: float) -> Floats:
        forest = self.learner.with_settings(candidate.settings)
        count = min(forest.n_trees, self._most_trees or forest.n_trees)
        trees, shares = self._bootstraps(count, candidate.weights), np.empty(self._n_scored)
        columns = np.array([self._positions[name] for name in candidate.columns], np.int64)
        table = self._ranks.get(None, self._ranked)
        vote(table, columns, self._outcome, *trees, forest.rules, cutoff, shares)
        return shares


def _joined(first: Column, second: Column) -> Column:
    return replace(first, values=np.concatenate([first.values, second.values]))


def _as_coded(column: Column, spec: ColumnSpec, reading: Reading) -> Column:
    if not column.is_categorical:
        return column
    return replace(column, values=np.array(spec.values, np.int32)[reading.values])
