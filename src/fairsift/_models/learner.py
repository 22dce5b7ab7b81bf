"""What a search needs from a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._errors import FairsiftError, quoted
from fairsift._metrics.cutoffs import approve_top
from fairsift._models.candidate import FULL, Budget, Candidate


class LearnerError(FairsiftError):
    """The learner failed on a candidate."""


class Prediction(NamedTuple):
    """A higher score is more favourable, and a row is approved above the cut-off."""

    scores: Floats
    cutoff: float

    @property
    def decisions(self) -> Bools:
        return self.scores > self.cutoff


class Model(Protocol):
    def predict(self, rows: Table) -> Prediction:
        """For rows whose columns have the kinds and levels of the training rows."""


class Learner(ABC):
    """A picklable recipe for a classifier."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """Text that changes whenever a prediction could: settings and the engine's version."""

    @abstractmethod
    def fit(self, candidate: Candidate, train: Problem, seed: int) -> Model: ...

    def prepare(self, train: Problem, test: Table, seed: int, budget: Budget = FULL) -> "Fold":
        """A learner that has a quicker way than fitting a model gives a fold of its own."""
        return Fold(self, train, test, seed)


@dataclass(eq=False)
class Fold:
    """Training and test rows, ready for any candidate. Safe to call from many threads."""

    learner: Learner
    train: Problem
    test: Table
    seed: int

    def predict(self, candidate: Candidate) -> Prediction:
        return self.learner.fit(candidate, self.train, self.seed).predict(self.test)

    def decisions(self, candidate: Candidate) -> Bools:
        return self.predict(candidate).decisions


def make_learner(settings: Settings) -> Learner:
    """Only a learner that needs scikit-learn imports it."""
    if isinstance(settings.learner, str) and settings.learner == "forest":
        from fairsift._models.forest import ForestLearner

        return ForestLearner(
            settings.n_trees, settings.min_samples_leaf, settings.cutoff, settings.coding
        )
    from fairsift._models.estimator import estimator_learner

    return estimator_learner(settings)


def cutoff_value(cutoff: str, train: Problem) -> float:
    """One half, or the share of the training rows that are favourable."""
    return 0.5 if cutoff == "half" else float(np.average(train.outcome, weights=train.weights))


def decide(
    fold: Fold, candidate: Candidate, rate: float | None, weights: Floats | None
) -> Bools | Floats:
    """Decisions for the fold's test rows: at the learner's cut-off, or at an approval rate."""
    with blaming_the_learner(candidate):
        if rate is None:
            return fold.decisions(candidate)
        return approve_top(fold.predict(candidate).scores, rate, weights)


@contextmanager
def blaming_the_learner(candidate: Candidate) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LearnerError(
            f"The learner failed on the columns {quoted(candidate.columns, 30)}: "
            f"{type(error).__name__}: {error}"
        ) from error
