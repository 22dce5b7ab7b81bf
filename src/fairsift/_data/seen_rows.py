"""Knowing a run's own rows again in a later file, from a short hash of each."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairsift._arrays import Bools
from fairsift._data.people import chance_of_a_match, is_among, row_hashes
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.names import match_name
from fairsift._scoring import label_key

# Above this chance of a match, the estimate from changing one cell is too low where columns are
# correlated, and the share of the run's rows that have a twin is used if it is higher.
_COMMON_MATCH = 0.1
# This many matches may be chance in any table.
_FEWEST_MATCHES = 4


@dataclass(frozen=True, eq=False)
class RowHashes:
    """A sorted 32-bit hash of each row's values in these `columns`."""

    columns: tuple[str, ...]
    hashes: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        hashes = [_short(row_hashes([*map(_comparable, each.columns)])) for each in tables]
        return cls(tables[0].names, np.sort(np.concatenate(hashes)))

    @property
    def twin_share(self) -> float:
        """The share of the rows that equal another."""
        counts = np.unique(self.hashes, return_counts=True)[1]
        return float(counts[counts > 1].sum() / counts.sum())

    def found_in(self, table: Table) -> Bools | None:
        """Which rows are among these. None unless far more match than would by chance.

        Of several equal rows, only as many as the run had are its own, and they are the first.
        """
        if not all(match_name(name, table.names) for name in self.columns):
            return None
        columns = [_comparable(table.column(name)) for name in self.columns]
        whole = row_hashes(columns)
        own, n_rows = _short(whole), table.n_rows
        chance = chance_of_a_match(columns, whole, np.arange(n_rows), self._holds)
        chance = max(chance, self.twin_share) if chance > _COMMON_MATCH else chance
        expected = n_rows * min(2 * chance, (1 + chance) / 2)
        noise = np.sqrt(n_rows * chance * (1 - chance))
        counts = np.searchsorted(self.hashes, own, "right") - np.searchsorted(self.hashes, own)
        if np.count_nonzero(counts) <= expected + 4 * noise + _FEWEST_MATCHES:
            return None
        order, earlier = np.argsort(own, kind="stable"), np.empty(n_rows, np.intp)
        earlier[order] = np.arange(n_rows) - np.searchsorted(own[order], own[order])
        return earlier < counts

    def _holds(self, whole: np.ndarray) -> Bools:
        return is_among(self.hashes, _short(whole))


def _short(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(32)).astype("<u4")


def _comparable(column: Column) -> Column:
    """Values that stay the same in any file: a label's checksum, or a single-precision number."""
    if not column.is_categorical:
        with np.errstate(over="ignore"):
            return replace(column, values=column.values.astype(np.float32).astype(np.float64))
    checksums = [zlib.crc32(label_key(level).encode()) for level in column.levels]
    return replace(column, values=np.array([*checksums, np.nan])[column.values])
