"""Train some subsets under several seeds, and predict rows that they have not seen."""

from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats, Subset
from fairsift._evidence.comparison import Predictions
from fairsift._evidence.workers import Workers
from fairsift._learners.seam import Learner
from fairsift._problem.problem import Problem
from fairsift._scoring.scorer import probabilities_of
from fairsift._table.columns import Table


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
