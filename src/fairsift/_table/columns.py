"""Typed columns, and the table that holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairsift._arrays import Bools, Ints
from fairsift._errors import InputError, suggestion

Kind: TypeAlias = Literal["numeric", "categorical", "date"]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table.

    Numbers and dates (days since 1970) are float64, with NaN where missing. Categories are int32
    positions in the sorted `levels`, with -1 where missing.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()

    @property
    def is_categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def missing(self) -> Bools:
        return self.values < 0 if self.is_categorical else np.isnan(self.values)

    @property
    def distinct(self) -> int:
        """How many different values occur, missing ones apart."""
        return len(np.unique(self.values[~self.missing]))

    def take(self, rows: Ints) -> Self:
        """These rows, with the levels unchanged, so that codes agree between parts of a table."""
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length with different names."""

    columns: tuple[Column, ...]

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values) if self.columns else 0

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, name: str) -> Column:
        """The column of this name; letter case and outer spaces matter only to tell two apart."""
        exact = [column for column in self.columns if column.name == name]
        folded = name.strip().casefold()
        matches = exact or [c for c in self.columns if c.name.strip().casefold() == folded]
        if len(matches) != 1:
            raise InputError(f"There is no column {name!r}. {suggestion(name, self.names)}")
        return matches[0]

    def select(self, names: Iterable[str]) -> "Table":
        return Table(tuple(self.column(name) for name in names))

    def take(self, rows: Ints) -> "Table":
        return Table(tuple(column.take(rows) for column in self.columns))
