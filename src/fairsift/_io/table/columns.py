"""Typed columns, and the table that holds them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairsift._arrays import Bools, Ints
from fairsift._io.table.names import find_name
from fairsift._scoring import FIRST_YEAR

Kind: TypeAlias = Literal["numeric", "categorical", "date"]
KINDS: tuple[Kind, ...] = ("numeric", "categorical", "date")

# Free text has at least this many values that occur once, with at least this many words on average.
# Both are heuristics, with no recorded measurement behind them.
_FEWEST_LEVELS, _FEWEST_WORDS = 20, 3
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class Original:
    """A column as the user had it, which is what their own estimator gets.

    `source` is a pandas or Polars series. It `holds` "numbers", "booleans", "dates" or "text", and
    `values` has the user's value for each level. It `suits` any estimator, or only an encoder, as a
    file's text does, or none, if the user stated another kind. The row selections in `picks` are
    applied only when the cells are needed.
    """

    source: Any
    holds: str
    values: Mapping[str, Any]
    suits: Literal["any", "encoder", "none"] = "any"
    is_from_file: bool = False
    picks: tuple[Ints, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Original, (self.cells, self.holds, self.values, self.suits, self.is_from_file)

    @property
    def is_polars(self) -> bool:
        return not hasattr(self.source, "iloc")

    @property
    def dtype_name(self) -> str:
        return str(self.source.dtype).lower()

    @property
    def is_category(self) -> bool:
        return self.dtype_name.startswith(("categor", "enum"))

    @cached_property
    def cells(self) -> Any:
        rows = np.arange(len(self.source))
        for pick in self.picks:
            rows = rows[pick]
        if self.is_polars:
            return self.source.gather(rows)
        return self.source.iloc[rows].reset_index(drop=True)

    @cached_property
    def objects(self) -> NDArray[Any]:
        """Return the cells as Python objects, with None where one is missing."""
        cells = self.cells
        objects = np.fromiter(cells.to_list(), object, len(cells))
        objects[(cells.is_null() if self.is_polars else cells.isna()).to_numpy()] = None
        return objects

    def take(self, rows: Ints) -> "Original":
        return replace(self, picks=(*self.picks, rows))


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table.

    Numbers and dates (days since 1970) are float64, with NaN where missing. Categories are int32
    positions in the sorted `levels`, with -1 where missing. `decimal`, `units`, `day_first` and
    `first_year` record how numbers and dates were spelt, so that more rows can be read alike.
    `missing_codes` and `missing_ranges` are what their file or its reader took for missing values.
    `strays` has, for each row, any other text that counts as missing and that several rows share.
    `original` has the same rows, so whatever changes `values` must change or drop it too.
    """

    name: str
    kind: Kind
    values: NDArray[Any]
    levels: tuple[str, ...] = ()
    decimal: str | None = None
    day_first: bool | None = None
    original: Original | None = None
    units: tuple[str, ...] | None = ()
    first_year: int = FIRST_YEAR
    missing_codes: tuple[str, ...] = ()
    missing_ranges: tuple[tuple[float, float], ...] = ()
    strays: NDArray[Any] | None = None

    @property
    def is_categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def missing(self) -> Bools:
        return self.values < 0 if self.is_categorical else np.isnan(self.values)

    @property
    def shared_strays(self) -> list[str]:
        return [] if self.strays is None else sorted({*self.strays} - {None})

    @property
    def distinct(self) -> int:
        """Count the distinct values, apart from missing ones."""
        return len(np.unique(self.values[~self.missing]))

    def take(self, rows: Ints) -> Self:
        """Select rows and keep all levels, so that the codes agree between parts of a table."""
        original = self.original and self.original.take(rows)
        strays = None if self.strays is None else self.strays[rows]
        return replace(self, values=self.values[rows], original=original, strays=strays)

    def level_values(self) -> list[Any]:
        """Return the user's own value for each level."""
        if self.original and self.original.values:
            return [self.original.values.get(level, level) for level in self.levels]
        is_boolean = [level.lower() for level in self.levels] == ["false", "true"]
        return [False, True] if is_boolean else list(self.levels)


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
        """Find a column by name. Letter case and outer spaces matter only to tell two apart."""
        names = self.names
        return self.columns[names.index(find_name(name, names))]

    def select(self, names: Iterable[str]) -> "Table":
        return Table(tuple(self.column(name) for name in names))

    def take(self, rows: Ints) -> "Table":
        return Table(tuple(column.take(rows) for column in self.columns))

    def without_originals(self) -> "Table":
        return Table(tuple(replace(column, original=None) for column in self.columns))


def is_free_text(column: Column) -> bool:
    """Return whether most cells are unique and run to several words.

    Long descriptions that many rows share, such as offences or job titles, are not free text.
    """
    if not column.is_categorical:
        return False
    counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
    once = np.flatnonzero(counts == 1)
    # The commonest level may be a stock answer such as "no comment".
    if len(once) < _FEWEST_LEVELS or len(once) < (counts.sum() - counts.max()) / 2:
        return False
    texts = [column.levels[code] for code in once[:: max(1, len(once) // _SAMPLE)]]
    # Some scripts have no spaces, so six characters of non-ASCII text count as a word.
    words = [len(text.split()) if text.isascii() else len(text) / 6 for text in texts]
    return bool(np.mean(words) >= _FEWEST_WORDS)
