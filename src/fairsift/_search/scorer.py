"""A candidate's scores, by cross-validation on the training rows."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, child_seed
from fairsift._data.splits import Split, inner_folds
from fairsift._errors import Notice
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.learner import Fold, Learner, decide
from fairsift._strategies.strategy import Trial

# Raise this with any change to the folds, the seeds or the measures that changes a score.
SCORING_VERSION = 1


@dataclass(eq=False)
class Scorer:
    """Holds all that decides a score. It can be pickled, and called from many threads.

    `folds` is how many to draw, or the user's own, which every repeat then shares.
    """

    problem: Problem
    learner: Learner
    seed: int
    folds: int | tuple[Split, ...] = 3
    scale_neighbours: bool = True
    approval_rate: float | None = None

    def __post_init__(self) -> None:
        tested = np.concatenate([split.test for split in self.splits(0)])
        # A user's own folds may test a row twice, or never.
        self._each_row_once = np.array_equal(np.sort(tested), np.arange(self.problem.n_rows))
        self._pooled = self.problem if self._each_row_once else self.problem.take(tested)
        self._measures: Measures | None = None
        self._prepared: dict[Budget, tuple[list[Fold], list[Ints]]] = {}
        self._measuring, self._preparing = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def __call__(self, task: tuple[Candidate, Budget]) -> Trial:
        candidate, budget = task
        if not self._measuring.locked():
            self._settled_measures()  # One thread finds neighbours while another prepares folds.
        folds, places = self._prepared.get(budget) or self._prepare(budget)
        decisions, weights = np.empty(self._pooled.n_rows), self._pooled.weights
        for fold, rows in zip(folds, places, strict=True):
            own_weights = None if weights is None else weights[rows]
            decisions[rows] = decide(fold, candidate, self.approval_rate, own_weights)
        return Trial(candidate, budget, self._settled_measures().scores(decisions, places))

    @property
    def notices(self) -> tuple[Notice, ...]:
        return undefined_measures(self._pooled)

    def splits(self, repeat: int) -> tuple[Split, ...]:
        if isinstance(self.folds, tuple):
            return self.folds
        return inner_folds(self.problem, self.folds, self.seed, repeat)

    def description(self) -> dict[str, str]:
        """Text for each part, under the name that a user would know it by."""
        problem = self.problem
        return {
            "seed": str(self.seed),
            "training rows or candidate columns": table_digest(problem.features),
            "outcome": digest([problem.outcome]),
            "groups": digest(attribute.codes for attribute in problem.attributes),
            "weights or person ids": digest([problem.weights, problem.clusters]),
            "learner or its version": self.learner.identity,
            "folds": digest(rows for split in self.splits(0) for rows in split),
            "neighbour scaling": "scaled" if self.scale_neighbours else "unscaled",
            "approval rate": str(self.approval_rate),
            "version of the measures": str(SCORING_VERSION),
        }

    def _settled_measures(self) -> Measures:
        with self._measuring:
            self._measures = self._measures or Measures(
                self._pooled, scale_neighbours=self.scale_neighbours, seed=self.seed
            )
            return self._measures

    def _prepare(self, budget: Budget) -> tuple[list[Fold], list[Ints]]:
        """The folds, and where each one's test rows lie among the pooled rows."""
        with self._preparing:
            if budget not in self._prepared:
                splits = self.splits(budget.repeat)
                folds = [
                    self.learner.prepare(
                        self.problem.take(split.train),
                        self.problem.features.take(split.test),
                        child_seed(self.seed, Stream.LEARNER, budget.repeat, number),
                        budget,
                    )
                    for number, split in enumerate(splits)
                ]
                places = [split.test for split in splits]
                if not self._each_row_once:
                    ends = np.cumsum([len(rows) for rows in places])
                    places = np.split(np.arange(ends[-1]), ends[:-1])
                # Strategies come back to the first folds, but not to those of other repeats.
                kept = {FULL: self._prepared[FULL]} if FULL in self._prepared else {}
                self._prepared = kept | {budget: (folds, places)}
            return self._prepared[budget]
