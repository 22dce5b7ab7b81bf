"""Out-of-fold predictions that searches on the same rows share.

Without training weights, no prediction depends on the sensitive attribute, so the pairs of a data
set need each forest once.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fairsift._arrays import Bools
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._io.table.columns import Table
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._models.fitted_model import FittedModel, Prediction
from fairsift._models.learner import Fold, Learner
from fairsift._models.levers import Training

MOST_BYTES = 256 * 2**20

# Python's own cost of an entry, and of each column in its key.
_ENTRY_BYTES, _COLUMN_BYTES = 250, 8
_Key: TypeAlias = tuple[str, str, Candidate]


class SharedPredictions:
    """When full it takes no more, since every search starts again from the earliest subsets.

    `fitted` counts the models that were really trained.
    """

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.fitted = 0
        self._room = most_bytes
        self._known: dict[_Key, bytes] = {}
        self._lock = threading.Lock()

    def count_a_fit(self) -> None:
        with self._lock:
            self.fitted += 1

    def get(self, key: _Key, fit: Callable[[], bytes]) -> bytes:
        if (found := self._known.get(key)) is not None:
            return found
        found = fit()
        size = len(found) + _ENTRY_BYTES + _COLUMN_BYTES * len(key[2].columns)
        with self._lock:
            self.fitted += 1
            if size <= self._room and not key[2].weights:
                self._room -= size
                self._known[key] = found
        return found


@dataclass(frozen=True)
class SharingLearner(Learner):
    learner: Learner
    shared: SharedPredictions

    @property
    def identity(self) -> str:
        return self.learner.identity

    @property
    def fewest_draws(self) -> int | None:
        return self.learner.fewest_draws

    def check(self, settings: Mapping[str, Any]) -> None:
        self.learner.check(settings)

    def train(self, training: Training, seed: int) -> FittedModel:
        return self.learner.train(training, seed)

    def prepare(
        self,
        train: Problem,
        test: Table,
        seed: int,
        budget: Budget = FULL,
        seen: Table | None = None,
    ) -> Fold:
        tables = table_digest(train.features), table_digest(test)
        size = budget.trees, budget.draws
        name = digest([self.identity, seed, *size, *tables, train.outcome, train.weights])
        return _SharingFold(
            self.learner.prepare(train, test, seed, budget, seen), self.shared, name
        )


class _SharingFold(Fold):
    def __init__(self, fold: Fold, shared: SharedPredictions, name: str) -> None:
        super().__init__(fold.learner, fold.train, fold.test, fold.seed, fold.seen)
        self._fold, self._shared, self._name = fold, shared, name

    def predict(self, candidate: Candidate) -> Prediction:
        if self.seen is not None:  # Its search keeps the models themselves.
            self._shared.count_a_fit()
            return self._fold.predict(candidate)

        def fit() -> bytes:
            found = self._fold.predict(candidate)
            return np.array([found.scores, found.decisions], np.float64).tobytes()

        shared = self._shared.get((self._name, "scores", candidate), fit)
        scores, decisions = np.frombuffer(shared).reshape(2, -1)
        return Prediction(scores, decisions > 0)

    def decisions(self, candidate: Candidate) -> Bools:
        def fit() -> bytes:
            return np.packbits(self._fold.decisions(candidate)).tobytes()

        packed = self._shared.get((self._name, "decisions", candidate), fit)
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=self.test.n_rows).view(bool)
