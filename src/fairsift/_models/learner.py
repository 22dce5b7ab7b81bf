"""What a search needs from a classifier."""

from typing import Protocol

from fairsift._arrays import Bools, Floats, Subset
from fairsift._data.problem import Problem
from fairsift._data.table.columns import Table


class Fold(Protocol):
    """Training and test rows, ready for any subset of columns. Safe to call from many threads."""

    @property
    def cutoff(self) -> float:
        """A test row is approved when its probability is above this."""

    def probabilities(self, subset: Subset) -> Floats:
        """Train on these columns, and give each test row's probability of being favourable."""

    def decisions(self, subset: Subset) -> Bools:
        """Exactly `probabilities(subset) > cutoff`, which a learner may find with less work."""


class Learner(Protocol):
    """A picklable recipe for a classifier."""

    @property
    def identity(self) -> str:
        """Text that changes whenever a prediction could: settings and the engine's version."""

    def prepare(self, train: Problem, test: Table, seed: int) -> Fold:
        """Do once all that no subset changes. Both parts come from one table's columns."""
