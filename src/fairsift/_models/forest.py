"""Our forest as a learner."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import grow_trees, vote
from fairsift._forest.layout import ENGINE_VERSION, make_rules
from fairsift._forest.predictor import Trees, value_matrix
from fairsift._forest.sampling import draw_trees
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.learner import Fold, Learner, Prediction, cutoff_value


@dataclass(frozen=True)
class ForestLearner(Learner):
    n_trees: int = 100
    min_samples_leaf: int = 1
    cutoff: str = "half"
    coding: str = "one-hot"

    @property
    def identity(self) -> str:
        return (
            f"forest {ENGINE_VERSION}: {self.n_trees} trees, leaves of {self.min_samples_leaf}, "
            f"cut-off {self.cutoff}, {self.coding} coding"
        )

    def fit(self, candidate: Candidate, train: Problem, seed: int) -> "ForestModel":
        columns = train.features.select(candidate.columns).columns
        trees = grow_trees(
            rank_columns(columns, one_hot=self.coding == "one-hot"),
            train.outcome.astype(np.uint8),
            2,
            make_rules(min_samples_leaf=self.min_samples_leaf),
            n_trees=self.n_trees,
            seed=seed,
            weights=train.weights,
        )
        return ForestModel(candidate.columns, trees, cutoff_value(self.cutoff, train))

    def prepare(self, train: Problem, test: Table, seed: int, budget: Budget = FULL) -> Fold:
        return _VotingFold(self, train, test, seed, min(self.n_trees, budget.trees or self.n_trees))


@dataclass(frozen=True, eq=False)
class ForestModel:
    columns: tuple[str, ...]
    trees: Trees
    cutoff: float

    def predict(self, rows: Table) -> Prediction:
        values = value_matrix(rows.select(self.columns).columns)
        return Prediction(self.trees.probabilities(values)[:, 1], self.cutoff)


class _VotingFold(Fold):
    """Keeps no tree, and shares the ranks and the bootstraps among all candidates."""

    def __init__(
        self, learner: ForestLearner, train: Problem, test: Table, seed: int, n_trees: int
    ) -> None:
        one_hot = learner.coding == "one-hot"
        self._cutoff = cutoff_value(learner.cutoff, train)
        self._positions = {name: place for place, name in enumerate(train.features.names)}
        self._table = rank_columns(train.features.columns, test.columns, one_hot=one_hot)
        self._outcome = train.outcome.astype(np.uint8)
        self._trees = draw_trees(seed, range(n_trees), train.n_rows, train.weights)
        self._rules = make_rules(min_samples_leaf=learner.min_samples_leaf)
        self._n_test = test.n_rows

    def predict(self, candidate: Candidate) -> Prediction:
        return Prediction(self._vote(candidate, np.nan), self._cutoff)

    def decisions(self, candidate: Candidate) -> Bools:
        return self._vote(candidate, self._cutoff) > self._cutoff

    def _vote(self, candidate: Candidate, cutoff: float) -> Floats:
        shares = np.empty(self._n_test)
        columns = np.array([self._positions[name] for name in candidate.columns], np.int64)
        vote(self._table, columns, self._outcome, *self._trees, self._rules, cutoff, shares)
        return shares
