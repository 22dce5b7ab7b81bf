"""Our forest as a learner."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Bools, Floats, Subset
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._forest.binning import rank_columns
from fairsift._forest.ensemble import vote
from fairsift._forest.layout import ENGINE_VERSION, make_rules
from fairsift._forest.sampling import draw_trees
from fairsift._models.cutoff import cutoff_value
from fairsift._models.settings import LearnerSettings


class ForestFold:
    """Ranks and bootstraps, which every subset shares."""

    def __init__(self, settings: LearnerSettings, train: Problem, test: Table, seed: int) -> None:
        one_hot = settings.coding == "one-hot"
        self.cutoff = cutoff_value(settings.cutoff, train)
        self._table = rank_columns(train.features.columns, test.columns, one_hot=one_hot)
        self._outcome = train.outcome.astype(np.uint8)
        self._trees = draw_trees(seed, range(settings.n_trees), train.n_rows, train.weights)
        self._rules = make_rules(min_samples_leaf=settings.min_samples_leaf)
        self._n_test = test.n_rows

    def probabilities(self, subset: Subset) -> Floats:
        return self._vote(subset, np.nan)

    def decisions(self, subset: Subset) -> Bools:
        return self._vote(subset, self.cutoff) > self.cutoff

    def _vote(self, subset: Subset, cutoff: float) -> Floats:
        shares = np.empty(self._n_test)
        columns = np.array(subset, np.int64)
        vote(self._table, columns, self._outcome, *self._trees, self._rules, cutoff, shares)
        return shares


@dataclass(frozen=True)
class ForestLearner(LearnerSettings):
    @property
    def identity(self) -> str:
        return (
            f"forest {ENGINE_VERSION}: {self.n_trees} trees, leaves of {self.min_samples_leaf}, "
            f"cut-off {self.cutoff}, {self.coding} coding"
        )

    def prepare(self, train: Problem, test: Table, seed: int) -> ForestFold:
        return ForestFold(self, train, test, seed)
