"""What a search needs from a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pickle import PicklingError
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._errors import FairsiftError, InputError, Notice, quoted
from fairsift._io.table.columns import Table
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.levers import Training


class LearnerError(FairsiftError):
    """The learner failed on a candidate."""


class UnusableLearner(LearnerError, InputError):
    """The learner cannot work at all."""


class Learner(ABC):
    """Fits candidates. It can be pickled. `notices` say how it was adapted to a problem."""

    coding: str
    notices: tuple[Notice, ...] = ()

    @property
    @abstractmethod
    def identity(self) -> str:
        """Text that changes whenever a prediction could: settings and the engine's version."""

    @property
    def fewest_draws(self) -> int | None:
        """With which a tree still has many leaves. None if it heeds no budget's trees or draws."""
        return None

    @abstractmethod
    def train(self, training: Training, seed: int) -> FittedModel: ...

    def fit(self, candidate: Candidate, train: Problem, seed: int) -> FittedModel:
        training = Training.of(candidate, train)
        model = replace(self.train(training, seed), candidate=candidate)
        return model.scaled(training.factors) if training.factors else model

    def suited_to(self, problem: Problem, seed: int, *, weighted: bool = False) -> Self:
        """Refuse a problem that cannot work, and settle whatever depends on it."""
        return self

    def check(self, settings: Mapping[str, Any]) -> None:  # noqa: B027
        """Refuse settings that the learner does not have."""

    def check_savable(self) -> None:  # noqa: B027
        """Refuse now if its models could not be saved."""

    def notices_about(self, candidate: Candidate) -> Iterator[Notice]:
        """How it took the columns that this candidate adds."""
        return iter(())

    def for_delivery(self) -> Self:
        """For fits that may leave the run, which know no personal level and no held-out one."""
        return self

    def reseeded(self) -> Self:
        """With the seed of each fit in place of any that the user fixed."""
        return self

    def unconstrained(self) -> Self:
        """Without the monotone signs, which hold for the user's own outcome alone."""
        return self

    def prepare(
        self,
        train: Problem,
        test: Table,
        seed: int,
        budget: Budget = FULL,
        seen: Table | None = None,
    ) -> "Fold":
        """A learner that has a quicker way than fitting a model gives a fold of its own."""
        return Fold(self, train, test, seed, seen)


@dataclass(eq=False)
class Fold:
    """Training and test rows, ready for any candidate. Safe to call from many threads.

    `seen` holds training rows that are to be scored too.
    """

    learner: Learner
    train: Problem
    test: Table
    seed: int
    seen: Table | None = None

    def predict(self, candidate: Candidate) -> Prediction:
        return self.predict_with(self.learner.fit(candidate, self.train, self.seed))

    def predict_with(self, model: FittedModel) -> Prediction:
        seen_scores = None if self.seen is None else model.predict(self.seen).scores
        return model.predict(self.test)._replace(seen_scores=seen_scores)

    def decisions(self, candidate: Candidate) -> Bools:
        """At the learner's own cut-off, for which a fold may have a quicker way."""
        return self.predict(candidate).decisions

    def decide(
        self, candidate: Candidate, rule: DecisionRule, weights: Floats | None
    ) -> Bools | Floats:
        """`weights` are those of the test rows."""
        with blaming_the_learner(candidate):
            if rule == DecisionRule():
                return self.decisions(candidate)
            scores = self.predict(candidate).scores
        return rule.decide(scores, weights)


def cutoff_value(cutoff: str | float, train: Problem) -> float:
    """The user's own number, one half, or the share of the training rows that are favourable."""
    if not isinstance(cutoff, str):
        return cutoff
    return 0.5 if cutoff == "half" else float(np.average(train.outcome, weights=train.weights))


@contextmanager
def unsavable() -> Iterator[None]:
    """Explains a model that cannot be pickled."""
    try:
        yield
    except (PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"The model cannot be saved: {error}. Define its classes and functions at the top "
            "level of a module, and use no lambda."
        ) from None


@contextmanager
def blaming_the_learner(candidate: Candidate) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise LearnerError(
            f"The learner failed on the columns {quoted(candidate.columns, 30)}: "
            f"{type(error).__name__}: {error}"
        ) from error
