"""Recognising a run's own rows in a later file, from a short hash of each row."""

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

# When coincidental matches are more likely than this, `chance_of_a_match` underestimates them for
# correlated columns. The run's own share of duplicates is then used if it is higher. The threshold
# is a judgement.
_COMMON_MATCH = 0.1
# This many matches are put down to coincidence in a table of any size. It is a judgement too.
_FEWEST_MATCHES = 4


@dataclass(frozen=True, eq=False)
class RowHashes:
    """The sorted 32-bit hashes of a run's rows, computed from these `columns`."""

    columns: tuple[str, ...]
    hashes: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Self:
        hashes = [_short(row_hashes([*map(_comparable, each.columns)])) for each in tables]
        return cls(tables[0].names, np.sort(np.concatenate(hashes)))

    @property
    def twin_share(self) -> float:
        """The share of the rows that have a duplicate."""
        counts = np.unique(self.hashes, return_counts=True)[1]
        return float(counts[counts > 1].sum() / counts.sum())

    def found_in(self, table: Table) -> Bools | None:
        """Return a mask of the table's rows that the run has already seen.

        Returns None if the table lacks a column, or unless far more rows match than would by
        coincidence. Of several equal rows, only as many are marked as the run had, starting with
        the first.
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
    """Recode a column so that equal cells hash alike in any file.

    A label becomes the CRC-32 of its normalised text, and a number is rounded to single precision.
    """
    if not column.is_categorical:
        with np.errstate(over="ignore"):
            return replace(column, values=column.values.astype(np.float32).astype(np.float64))
    checksums = [zlib.crc32(label_key(level).encode()) for level in column.levels]
    return replace(column, values=np.array([*checksums, np.nan])[column.values])
