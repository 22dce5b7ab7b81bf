"""Train some subsets under several seeds, and predict rows that they have not seen."""

from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats, Subset
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._evaluation.comparison import Predictions
from fairsift._evaluation.workers import Workers
from fairsift._models.learner import Learner
from fairsift._search.scorer import probabilities_of


def predict(
    learner: Learner,
    train: Problem,
    test: Table,
    subsets: Sequence[Subset],
    seeds: Sequence[int],
    workers: Workers,
) -> Predictions:
    """One model for each subset, in their order."""

    def with_seed(seed: int) -> tuple[Floats, float]:
        fold = learner.prepare(train, test, seed)
        found = {}
        for subset in dict.fromkeys(subsets):
            workers.check()
            found[subset] = probabilities_of(fold, subset, train)
        return np.array([found[subset] for subset in subsets]), fold.cutoff

    by_seed, cutoffs = zip(*workers.map(with_seed, seeds), strict=True)
    probabilities = np.stack(by_seed, axis=1)
    decisions = probabilities > np.array(cutoffs)[:, None]
    return Predictions(probabilities, decisions.astype(np.float64))
