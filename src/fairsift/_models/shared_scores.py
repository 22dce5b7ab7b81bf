"""Out-of-fold scores that several searches of the same rows share.

Without training weights, no score depends on the sensitive attribute. So a study that searches one
data set for several attributes needs each model only once.
"""

import threading
from collections.abc import Callable
from typing import TypeAlias

from fairsift._models.candidate import Candidate

MOST_BYTES = 256 * 2**20

# Roughly what Python itself needs for an entry, and for each column in its key.
_ENTRY_BYTES, _COLUMN_BYTES = 250, 8
# A digest of the folds and the learner, the kind of value, and the candidate.
_Key: TypeAlias = tuple[str, str, Candidate]


class SharedScores:
    """A cache that takes no more once it is full, since every search begins with the same subsets.

    `fitted` counts the models that were really trained.
    """

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.fitted = 0
        self._room = most_bytes
        self._known: dict[_Key, bytes] = {}
        self._lock = threading.Lock()

    def count_fits(self, count: int) -> None:
        with self._lock:
            self.fitted += count

    def get(self, key: _Key, fit: Callable[[], bytes], n_fits: int) -> bytes:
        if (found := self._known.get(key)) is not None:
            return found
        found = fit()
        size = len(found) + _ENTRY_BYTES + _COLUMN_BYTES * len(key[2].columns)
        with self._lock:
            self.fitted += n_fits
            if size <= self._room and not key[2].weights:
                self._room -= size
                self._known[key] = found
        return found
