"""What is to be predicted, from which columns, and for which groups."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.table.columns import Table


@dataclass(frozen=True, eq=False)
class Attribute:
    """A sensitive attribute: each row's position in `groups`, or -1 where it is unknown.

    A rule has two groups, the one that it picks first. `column` is the column that it was read
    from, if it came from the table.
    """

    name: str
    groups: tuple[str, ...]
    codes: Ints
    column: str | None = None

    def take(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows with their candidate columns, their outcome (true where favourable) and their groups.

    `required` holds positions in `features`. Rows that share a value of `clusters`, such as one
    person's, stay on one side of every split.
    """

    features: Table
    outcome: Bools
    attributes: tuple[Attribute, ...]
    required: tuple[int, ...] = ()
    max_features: int | None = None
    weights: Floats | None = None
    clusters: Ints | None = None

    @property
    def n_rows(self) -> int:
        return len(self.outcome)

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def people(self) -> Ints:
        """A number for each row's person, counted from 0."""
        if self.clusters is None:
            return np.arange(self.n_rows)
        return np.unique(self.clusters, return_inverse=True)[1]

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            features=self.features.take(rows),
            outcome=self.outcome[rows],
            attributes=tuple(attribute.take(rows) for attribute in self.attributes),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )
