"""Out-of-fold predictions that searches on the same rows share.

No prediction depends on the sensitive attribute, so the pairs of a data set need each forest once.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fairsift._arrays import Bools, Floats, Subset
from fairsift._data.fingerprint import digest, table_digest
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table
from fairsift._models.learner import Fold, Learner

MOST_BYTES = 256 * 2**20

# Python's own cost of an entry, and of each column in its key.
_ENTRY_BYTES, _COLUMN_BYTES = 250, 8
_Key: TypeAlias = tuple[str, str, Subset]


class SharedPredictions:
    """When full it takes no more, since every search starts again from the earliest subsets.

    `fitted` counts the models that were really trained.
    """

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.fitted = 0
        self._room = most_bytes
        self._known: dict[_Key, bytes] = {}
        self._lock = threading.Lock()

    def get(self, key: _Key, fit: Callable[[], bytes]) -> bytes:
        if (found := self._known.get(key)) is not None:
            return found
        found = fit()
        size = len(found) + _ENTRY_BYTES + _COLUMN_BYTES * len(key[2])
        with self._lock:
            self.fitted += 1
            if size <= self._room:
                self._room -= size
                self._known[key] = found
        return found


@dataclass(frozen=True)
class SharingLearner:
    learner: Learner
    shared: SharedPredictions

    @property
    def identity(self) -> str:
        return self.learner.identity

    def prepare(self, train: Problem, test: Table, seed: int) -> Fold:
        tables = table_digest(train.features), table_digest(test)
        name = digest([self.identity, seed, *tables, train.outcome, train.weights])
        return _SharingFold(self.learner.prepare(train, test, seed), self.shared, name, test.n_rows)


@dataclass(frozen=True)
class _SharingFold:
    fold: Fold
    shared: SharedPredictions
    name: str
    n_rows: int

    @property
    def cutoff(self) -> float:
        return self.fold.cutoff

    def probabilities(self, subset: Subset) -> Floats:
        def fit() -> bytes:
            return np.asarray(self.fold.probabilities(subset), np.float64).tobytes()

        return np.frombuffer(self.shared.get((self.name, "probabilities", subset), fit)).copy()

    def decisions(self, subset: Subset) -> Bools:
        def fit() -> bytes:
            return np.packbits(self.fold.decisions(subset)).tobytes()

        packed = np.frombuffer(self.shared.get((self.name, "decisions", subset), fit), np.uint8)
        return np.unpackbits(packed, count=self.n_rows).view(bool)
