"""What is to be predicted, from which columns, and for which groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.table.columns import Table

# [attribute][group][outcome]
CellWeights: TypeAlias = tuple[tuple[tuple[float, float], ...], ...]


@dataclass(frozen=True, eq=False)
class Attribute:
    """A sensitive attribute: each row's position in `groups`, or -1 where it is unknown.

    A rule has two groups, the one that it picks first. `column` is the column that it was read
    from, if it came from the table. `reference` names the group that the others are set against,
    if the user chose one.
    """

    name: str
    groups: tuple[str, ...]
    codes: Ints
    column: str | None = None
    reference: str | None = None

    def take(self, rows: Ints) -> Self:
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True, eq=False)
class Original:
    """How the user's own frame held a column: its type, and the value behind each level."""

    dtype: str = ""
    values: Mapping[str, Any] = field(default_factory=dict)
    order: tuple[Any, ...] = ()
    ordered: bool = False

    def values_of(self, levels: Sequence[str]) -> list[Any]:
        if not self.values and [level.lower() for level in levels] == ["false", "true"]:
            return [False, True]
        return [self.values.get(level, level) for level in levels]


@dataclass(frozen=True, eq=False)
class Incumbent:
    """The model in use, known by its scores. Without `decisions`, an approval rate makes them."""

    scores: Floats
    decisions: Bools | None = None
    name: str = ""

    def take(self, rows: Ints) -> "Incumbent":
        decisions = None if self.decisions is None else self.decisions[rows]
        return Incumbent(self.scores[rows], decisions, self.name)


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows with their candidate columns, their outcome (true where favourable) and their groups.

    `required` holds positions in `features`. Rows that share a value of `clusters`, such as one
    person's, stay on one side of every split. `current` names the columns of the model in use, in
    its own order, and each set in `together` is kept or dropped as one. `labels` are the user's
    own for the unfavourable and the favourable outcome, and `rows` each row's place in its table.
    With `times`, every split trains on earlier rows than it tests. `has_copies` says that the
    clusters also hold each row's copies.
    """

    features: Table
    outcome: Bools
    attributes: tuple[Attribute, ...]
    required: tuple[int, ...] = ()
    max_features: int | None = None
    weights: Floats | None = None
    clusters: Ints | None = None
    current: tuple[str, ...] = ()
    together: tuple[tuple[str, ...], ...] = ()
    incumbent: Incumbent | None = None
    labels: tuple[Any, Any] = (0, 1)
    originals: Mapping[str, Original] = field(default_factory=dict)
    rows: Ints | None = None
    times: Floats | None = None
    has_copies: bool = False
    weight_column: str | None = None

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

    @property
    def baseline_columns(self) -> tuple[str, ...]:
        """In the table's order."""
        return tuple(name for name in self.features.names if name in (self.current or [name]))

    def training_weights(self, cells: CellWeights) -> Floats | None:
        """The rows' own weights times those of their cells. A row of no group is left alone."""
        weights = self.weights
        for attribute, table in zip(self.attributes, cells, strict=False):
            factors = np.array([*table, (1.0, 1.0)])[attribute.codes, self.outcome.astype(np.intp)]
            weights = factors if weights is None else weights * factors
        return weights

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            features=self.features.take(rows),
            outcome=self.outcome[rows],
            attributes=tuple(attribute.take(rows) for attribute in self.attributes),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            incumbent=self.incumbent and self.incumbent.take(rows),
            rows=None if self.rows is None else self.rows[rows],
            times=None if self.times is None else self.times[rows],
        )
