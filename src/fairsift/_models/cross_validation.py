"""Fits that are made once, and serve every candidate that differs only in its influence."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._io.table.columns import Table
from fairsift._models.candidate import Candidate
from fairsift._models.fitted_model import Prediction
from fairsift._models.influence import Steps
from fairsift._models.learner import Fold, Learner, blaming_the_learner
from fairsift._models.levers import Training

_MOST_SEEN_ROWS = 2_000
# A forest's size grows with its rows, so the fewer rows a fold has, the more models it keeps.
_KEPT_MODELS_TIMES_ROWS, _FEWEST_KEPT = 250_000, 2
_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Memo(Generic[_Key, _Value]):
    """Values that the first thread to need each works out. Only the latest `most` are kept."""

    def __init__(self, most: int | None = None) -> None:
        self._most, self._lock = most, threading.Lock()
        self._entries: dict[_Key, tuple[threading.Lock, list[_Value]]] = {}

    def get(self, key: _Key, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            lock, made = self._entries.pop(key, (threading.Lock(), []))
            self._entries[key] = lock, made
            if self._most is not None and len(self._entries) > self._most:
                del self._entries[next(iter(self._entries))]
        with lock:
            if not made:
                made.append(make())
            return made[0]


class KeepingFold:
    def __init__(self, fold: Fold, train: Problem) -> None:
        self._fold, self._train = fold, train
        most = max(_FEWEST_KEPT, _KEPT_MODELS_TIMES_ROWS // train.n_rows)
        self._fits = Memo[Candidate, Prediction](most)
        self._steps = Memo[tuple[Candidate, Table], Steps](most)

    def predict(self, candidate: Candidate, *, with_model: bool = True) -> Prediction:
        """Without the model, the decisions are those of the candidate at its full influence."""
        plain = replace(candidate, influence=())
        found = self._fits.get(plain, lambda: self._fold.predict(plain))
        factors = Training.of(replace(candidate, weights=()), self._train).factors
        if not factors:
            return found
        model, test, seen = found.model, self._fold.test, self._fold.seen
        assert model is not None
        is_foreseen = model.inside.scale == "log-odds" and model.inside.is_exact_for(factors)
        if with_model or not is_foreseen or seen is None:
            return self._fold.predict_with(replace(model.scaled(factors), candidate=candidate))
        scores, seen_scores = (
            self.steps(plain, rows).probabilities(factors) for rows in (test, seen)
        )
        return Prediction(scores, found.decisions, None, seen_scores)

    def steps(self, plain: Candidate, rows: Table | None = None) -> Steps:
        """By default, of the test rows."""
        table = self._fold.test if rows is None else rows
        model = self.predict(plain).model
        assert model is not None
        return self._steps.get((plain, table), lambda: model.steps(table))


class CrossScores(NamedTuple):
    """Fold after fold: the scores and own decisions of the test rows, and some training scores."""

    unseen: Floats
    decisions: Bools
    seen: Floats


class CrossFitter:
    """Scores a problem's rows by models that were fitted on others. Any thread may call it.

    `tested` holds the folds' test rows, one fold after another. Each fold's model also scores
    those of the `seen` rows that it was fitted on, whose places among them are in `seen_places`.
    """

    def __init__(
        self, problem: Problem, learner: Learner, seed: int, splits: Sequence[Split]
    ) -> None:
        self.problem, self.splits, self._learner, self.seed = problem, splits, learner, seed
        self.tested: Ints = np.concatenate([split.test for split in splits])
        self.seen = np.sort(np.random.default_rng(0).permutation(problem.n_rows)[:_MOST_SEEN_ROWS])
        self._folds, self._scores = Memo[int, KeepingFold](), Memo[Candidate, CrossScores]()

    @cached_property
    def seen_places(self) -> Ints:
        return np.concatenate([self._seen_in(split) for split in self.splits])

    def fold(self, number: int) -> KeepingFold:
        def prepared() -> KeepingFold:
            split, features = self.splits[number], self.problem.features
            train, seen = self.problem.with_outcome(split.train), self.seen[self._seen_in(split)]
            test = features.take(split.test)
            fold = self._learner.prepare(train, test, self.seed, seen=features.take(seen))
            return KeepingFold(fold, train)

        return self._folds.get(number, prepared)

    def scores(self, candidate: Candidate) -> CrossScores:
        def scored() -> CrossScores:
            folds = [self.fold(number) for number in range(len(self.splits))]
            with blaming_the_learner(candidate):
                found = [fold.predict(candidate, with_model=False) for fold in folds]
            return CrossScores(
                np.concatenate([each.scores for each in found]),
                np.concatenate([each.decisions for each in found]),
                np.concatenate([np.asarray(each.seen_scores) for each in found]),
            )

        return self._scores.get(candidate, scored)

    def _seen_in(self, split: Split) -> Ints:
        return np.flatnonzero(np.isin(self.seen, split.train))
