"""A subset's scores, by cross-validation on the training rows."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Bools, Floats, Ints, Subset
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, child_seed
from fairsift._data.splits import Split, inner_folds
from fairsift._errors import FairsiftError, Notice
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.measures import Measures
from fairsift._metrics.scores import Scores
from fairsift._models.learner import Fold, Learner

# Raise this with any change to the folds, the seeds or the measures that changes a score.
SCORING_VERSION = 1


class LearnerError(FairsiftError):
    """The learner failed on a subset."""


@dataclass(frozen=True, eq=False)
class ScorerRecipe:
    """All that decides a score. It can be pickled, and a `Scorer` built from it anywhere.

    `folds` is how many to draw, or the user's own, which every repeat then shares.
    """

    problem: Problem
    learner: Learner
    seed: int
    folds: int | tuple[Split, ...] = 3
    scale_neighbours: bool = True
    approval_rate: float | None = None

    def splits(self, repeat: int) -> tuple[Split, ...]:
        if isinstance(self.folds, tuple):
            return self.folds
        return inner_folds(self.problem, self.folds, self.seed, repeat)

    def description(self) -> dict[str, str]:
        """Text for each part, under the name that a user would know it by."""
        problem = self.problem
        groups = [attribute.codes for attribute in problem.attributes]
        return {
            "seed": str(self.seed),
            "training rows or candidate columns": table_digest(problem.features),
            "outcome": digest([problem.outcome]),
            "groups": digest(groups),
            "weights or person ids": digest([problem.weights, problem.clusters]),
            "learner or its version": self.learner.identity,
            "folds": digest(rows for split in self.splits(0) for rows in split),
            "neighbour scaling": "scaled" if self.scale_neighbours else "unscaled",
            "approval rate": str(self.approval_rate),
            "version of the measures": str(SCORING_VERSION),
        }


class Scorer:
    """Safe to call from many threads. Slow work is done once, by the first call to need it."""

    def __init__(self, recipe: ScorerRecipe) -> None:
        self._recipe = recipe
        tested = np.concatenate([split.test for split in recipe.splits(0)])
        # A user's own folds may test a row twice, or never.
        self._each_row_once = np.array_equal(np.sort(tested), np.arange(recipe.problem.n_rows))
        self._pooled = recipe.problem if self._each_row_once else recipe.problem.take(tested)
        self._measures: Measures | None = None
        self._measuring = threading.Lock()
        self._prepared: dict[int, tuple[list[Fold], list[Ints]]] = {}
        self._preparing = threading.Lock()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self._settled_measures().notices

    def score(self, subset: Subset, repeat: int = 0) -> Scores:
        folds, places = self._prepared.get(repeat) or self._prepare(repeat)
        decisions = np.empty(self._pooled.n_rows)
        rate, weights = self._recipe.approval_rate, self._pooled.weights
        for fold, rows in zip(folds, places, strict=True):
            fold_weights = None if weights is None or rate is None else weights[rows]
            decisions[rows] = decide(fold, subset, self._pooled, rate, fold_weights)
        return (self._measures or self._settled_measures()).scores(decisions, places)

    def _settled_measures(self) -> Measures:
        """Under a lock of their own, so that neighbours are found while the learner starts up."""
        recipe = self._recipe
        with self._measuring:
            self._measures = self._measures or Measures(
                self._pooled, scale_neighbours=recipe.scale_neighbours, seed=recipe.seed
            )
            return self._measures

    def _prepare(self, repeat: int) -> tuple[list[Fold], list[Ints]]:
        """The folds, and where each one's test rows lie among the pooled rows."""
        with self._preparing:
            if repeat not in self._prepared:
                recipe, problem = self._recipe, self._recipe.problem
                splits = recipe.splits(repeat)
                folds = [
                    recipe.learner.prepare(
                        problem.take(split.train),
                        problem.features.take(split.test),
                        child_seed(recipe.seed, Stream.LEARNER, repeat, number),
                    )
                    for number, split in enumerate(splits)
                ]
                places = [split.test for split in splits]
                if not self._each_row_once:
                    ends = np.cumsum([len(rows) for rows in places])
                    places = np.split(np.arange(ends[-1]), ends[:-1])
                # Strategies come back to the first folds, but not to those of other repeats.
                kept = {0: self._prepared[0]} if 0 in self._prepared else {}
                self._prepared = kept | {repeat: (folds, places)}
            return self._prepared[repeat]


def decide(
    fold: Fold, subset: Subset, problem: Problem, rate: float | None, weights: Floats | None
) -> Bools | Floats:
    """Decisions for the fold's test rows: at the learner's cut-off, or at an approval rate."""
    with _blaming_the_learner(subset, problem):
        if rate is None:
            return fold.decisions(subset)
        return approve_top(fold.probabilities(subset), rate, weights)


def probabilities_of(fold: Fold, subset: Subset, problem: Problem) -> Floats:
    with _blaming_the_learner(subset, problem):
        return fold.probabilities(subset)


@contextmanager
def _blaming_the_learner(subset: Subset, problem: Problem) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        names = ", ".join(repr(problem.features.columns[i].name) for i in subset)
        raise LearnerError(
            f"The learner failed on the columns {names}: {type(error).__name__}: {error}"
        ) from error
