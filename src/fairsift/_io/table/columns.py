"""Typed columns, and the table that holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairsift._arrays import Bools, Ints
from fairsift._io.table.names import find_name

Kind: TypeAlias = Literal["numeric", "categorical", "date"]
KINDS: tuple[Kind, ...] = ("numeric", "categorical", "date")

# Free text has this many cells that occur once, with this many words on average.
_FEWEST_LEVELS, _FEWEST_WORDS = 20, 3
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table.

    Numbers and dates (days since 1970) are float64, with NaN where missing. Categories are int32
    positions in the sorted `levels`, with -1 where missing. `decimal` and `day_first` record how
    numbers and dates were spelt, where that mattered, so that more rows can be read alike.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None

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
        names = self.names
        return self.columns[names.index(find_name(name, names))]

    def select(self, names: Iterable[str]) -> "Table":
        return Table(tuple(self.column(name) for name in names))

    def take(self, rows: Ints) -> "Table":
        return Table(tuple(column.take(rows) for column in self.columns))


def is_free_text(column: Column) -> bool:
    """Whether most cells are different from all others, and run to several words.

    A list of long descriptions that rows share, such as offences or job titles, is not free text.
    """
    if not column.is_categorical:
        return False
    counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
    once = np.flatnonzero(counts == 1)
    # The commonest level may be a stock answer such as "no comment".
    if len(once) < _FEWEST_LEVELS or len(once) < (counts.sum() - counts.max()) / 2:
        return False
    texts = [column.levels[code] for code in once[:: max(1, len(once) // _SAMPLE)]]
    # Scripts without spaces show by their length.
    words = [len(text.split()) if text.isascii() else len(text) / 6 for text in texts]
    return bool(np.mean(words) >= _FEWEST_WORDS)
