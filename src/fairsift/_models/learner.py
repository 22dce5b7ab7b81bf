"""The learner, which fits candidates, and the fold, on whose rows it fits and scores them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pickle import PicklingError
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools
from fairsift._data.problem import Problem
from fairsift._errors import FairsiftError, InputError, Notice, quoted
from fairsift._io.table.columns import Table
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.influence import PathContributions
from fairsift._models.levers import LEVERS, Training, as_fitted, training_for
from fairsift._models.memo import Memo

# A forest's size grows with its rows, so a fold keeps as many models as have this many training
# rows between them, and at least two.
_ROWS_OF_KEPT_MODELS, _FEWEST_KEPT = 250_000, 2


class LearnerError(FairsiftError):
    """The learner failed on a candidate."""


class UnusableLearner(LearnerError, InputError):
    """The learner cannot work at all."""


class Learner(ABC):
    """Fits candidates. It can be pickled. `notices` say how it was adapted to a problem."""

    coding: str
    # Whether a factor of 0 can take a column out of its fitted models.
    can_drop: bool = True
    # Whether it is a model that was fitted already, and is never fitted again.
    is_frozen = False
    notices: tuple[Notice, ...] = ()

    @property
    @abstractmethod
    def identity(self) -> str:
        """Text that changes whenever a prediction could: settings and the engine's version."""

    @property
    def fewest_draws(self) -> int | None:
        """The fewest rows that a light tree may draw, or None if the learner has no light form."""
        return None

    @property
    def fitted_source(self) -> Any:
        """The user's estimator if it came fitted, although it is fitted afresh. Otherwise None."""
        return None

    @abstractmethod
    def train(self, training: Training, seed: int) -> FittedModel: ...

    def fit(self, candidate: Candidate, train: Problem, seed: int) -> FittedModel:
        """Fit a candidate, with every lever acting before or after the fit."""
        model = self.train(training_for(candidate, train), seed)
        return after_fit(candidate, model)

    def suited_to(self, problem: Problem, seed: int, levers: Collection[str] = ()) -> Self:
        """Settle whatever depends on the problem. Refuse one on which these levers cannot work."""
        return self

    def check(self, settings: Mapping[str, Any]) -> None:  # noqa: B027
        """Refuse settings that the learner does not have."""

    def check_savable(self) -> None:  # noqa: B027
        """Refuse now if its models could not be saved."""

    def notices_about(self, candidate: Candidate) -> Iterator[Notice]:
        """Say how the learner took this candidate's settings and added columns."""
        return iter(())

    def for_delivery(self) -> Self:
        """Return a learner whose models know no personal level, and none of a held-out row."""
        return self

    def prepare(
        self,
        train: Problem,
        test: Table,
        seed: int,
        budget: Budget = FULL,
        seen: Table | None = None,
    ) -> "Fold":
        """Return a fold of these rows. A learner with a quicker way has its own kind of fold."""
        return Fold(self, train, test, seed, seen, budget.kept)


@dataclass(eq=False)
class Fold:
    """Training and test rows, ready for any candidate. It is safe to call from many threads.

    `seen` holds training rows that are to be scored too. A fold that `keeps` its fits makes one for
    all the candidates that differ only in what is done after the fit.
    """

    learner: Learner
    train: Problem
    test: Table
    seed: int
    seen: Table | None = None
    keeps: bool = False

    def __post_init__(self) -> None:
        # Rows with no outcome cannot be fitted, but a lever that acts after the fit counts them.
        self._all_rows, self.train = self.train, self.train.with_outcome()
        most = max(_FEWEST_KEPT, _ROWS_OF_KEPT_MODELS // max(1, self.train.n_rows))
        self._fits = Memo[Candidate, Prediction](most)
        self._contributions = Memo[tuple[Candidate, Table], PathContributions](most)

    def predict(self, candidate: Candidate, *, with_model: bool = True) -> Prediction:
        """Score the test rows.

        Without the model, a lever that acts after the fit may give the scores in a quicker way.
        The decisions are then those of the model as it was fitted.
        """
        plain = as_fitted(candidate)
        found = self._fits.get(plain, lambda: self._fit(plain)) if self.keeps else self._fit(plain)
        if candidate == plain:
            return found
        assert found.model is not None
        used = [each for each in LEVERS.values() if each.undone(candidate, plain) != candidate]
        if len(used) == 1 and not with_model and found.model.inside.scale == "log-odds":
            quicker = partial(used[0].probabilities, candidate, found.model, self)
            if self.seen is not None and (scores := quicker(self.test)) is not None:
                return Prediction(scores, found.decisions, None, quicker(self.seen))
        return self._predict_with(after_fit(candidate, found.model))

    def decisions(self, candidate: Candidate) -> Bools:
        """Decide the test rows at the learner's own cut-off."""
        return self.predict(candidate).decisions

    def path_contributions(
        self, candidate: Candidate, rows: Table | None = None
    ) -> PathContributions:
        """Split the scores of these rows, or of the test rows, among the candidate's columns."""
        table = self.test if rows is None else rows

        def split() -> PathContributions:
            model = self.predict(candidate).model
            assert model is not None
            return model.column_parts(table)

        return self._contributions.get((candidate, table), split)

    def release(self) -> None:
        """Free what can be worked out again without a fit."""

    def _fit(self, candidate: Candidate) -> Prediction:
        return self._predict_with(self._model(candidate))

    def _model(self, candidate: Candidate) -> FittedModel:
        return replace(self.learner.fit(candidate, self.train, self.seed), train=self._all_rows)

    def _predict_with(self, model: FittedModel) -> Prediction:
        seen_scores = None if self.seen is None else model.predict(self.seen).scores
        return model.predict(self.test)._replace(seen_scores=seen_scores)


def after_fit(candidate: Candidate, model: FittedModel) -> FittedModel:
    """Let every lever act on a fitted model, which then is this candidate's."""
    for lever in LEVERS.values():
        model = lever.after_fit(candidate, model)
    return replace(model, candidate=candidate)


def labels_of_amounts(problem: Problem) -> tuple[int, int]:
    """Return the labels that say which way is favourable, for a model that has no classes."""
    assert problem.amounts is not None
    return (1, 0) if problem.amounts.lower_is_better else (0, 1)


def cutoff_value(cutoff: str | float, train: Problem) -> float:
    """Return the user's own number, one half, or the training rows' favourable share."""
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
    """Turn any error into a `LearnerError` that names the candidate's columns."""
    try:
        yield
    except Exception as error:
        raise LearnerError(failure_text(candidate, cause_of(error))) from error


def cause_of(error: BaseException) -> str:
    """Return the learner's own error as text, without what fairsift has wrapped around it."""
    while isinstance(error, LearnerError) and error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def failure_text(candidate: Candidate, cause: str | None) -> str:
    return f"The learner failed on the columns {quoted(candidate.columns, 30)}: {cause}"
