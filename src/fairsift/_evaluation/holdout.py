"""Candidates trained on the search's rows, and tried on rows that the search never saw."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, generator
from fairsift._documents.figures import Comparisons, Verdict
from fairsift._errors import Notice
from fairsift._evaluation.comparison import Predictions, compare_all
from fairsift._evaluation.verdict import judge
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Fold, Learner, Prediction, blaming_the_learner

SEEDS = 8
# After Ctrl-C, and for column effects, which take a fit for each column.
FEWEST_SEEDS = 2


@dataclass(frozen=True, eq=False)
class Holdout:
    train: Problem
    test: Problem
    learner: Learner
    settings: Settings
    seed: int
    threads: Executor

    def rng(self, purpose: Purpose, *path: int) -> np.random.Generator:
        return generator(self.seed, Stream.FINAL_LEARNER, purpose, *path)

    def seeds(self, count: int, *path: int) -> list[int]:
        """A shorter list is the start of a longer one."""
        return [int(self.rng(Purpose.MODELS, *path, k).integers(2**31)) for k in range(count)]

    def predict(self, candidates: Sequence[Candidate], seeds: Sequence[int]) -> Predictions:
        def prepare(seed: int) -> Fold:
            return self.learner.prepare(self.train, self.test.features, seed)

        def predict(task: tuple[Candidate, Fold]) -> Prediction:
            with blaming_the_learner(task[0]):
                return task[1].predict(task[0])

        folds = list(self.threads.map(prepare, seeds))
        tasks = list(product(dict.fromkeys(candidates), folds))
        found = dict(zip(tasks, self.threads.map(predict, tasks), strict=True))
        grid = [[found[candidate, fold] for fold in folds] for candidate in candidates]
        return Predictions(
            np.array([[each.scores for each in by_seed] for by_seed in grid]),
            np.array([[each.decisions for each in by_seed] for by_seed in grid], np.float64),
        )

    def measures(self) -> Measures:
        return Measures(self.test, scale_neighbours=self.settings.scale_neighbours, seed=self.seed)

    def judge(self, predictions: Predictions, unchanged: bool) -> tuple[Comparisons, Verdict]:
        """From the predictions of the selected candidate and of the baseline."""
        rng, rate = self.rng(Purpose.COMPARISON), self.settings.approval_rate
        compared = compare_all(self.test, predictions, self.measures().neighbours, rng, rate)
        return compared, judge(compared, self.settings.accuracy_tolerance, unchanged)

    def notices(self) -> list[Notice]:
        return [
            replace(notice, message=f"On the held-out rows: {notice.message}")
            for notice in undefined_measures(self.test)
        ]
