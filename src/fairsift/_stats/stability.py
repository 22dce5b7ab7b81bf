"""The population stability index (PSI), from bins that reveal no individual's value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._io.table.columns import Column
from fairsift._scoring import level_finder

# Numbers are binned by decile, as is conventional for the PSI.
_N_BINS = 10
# A category gets its own bin only if it has this share of the rows and this many rows. Both are
# judgements.
_RAREST_LEVEL, _FEWEST_ROWS = 0.01, 10
# The floor on a bin's share, since the logarithm of zero is undefined.
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Bins:
    """A column's distribution in the run's rows, as bins against which new rows are compared.

    Numbers are cut at `edges`. Each of the `levels` has a bin, and all other categories share the
    next. The last bin is for missing values. `shares` has each bin's share of the run's rows, and
    `ends` are round numbers just outside a numeric column's range.
    """

    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    ends: tuple[float, ...] = ()

    @classmethod
    def of(cls, column: Column, is_personal: Bools | bool = False) -> Self:
        """Bin a column. A level that `is_personal` gets no bin of its own, however common."""
        known = column.values[~column.missing]
        if column.is_categorical:
            counts = np.bincount(known, minlength=len(column.levels))
            common = np.flatnonzero(
                np.where(is_personal, 0, counts) >= max(_RAREST_LEVEL * len(known), _FEWEST_ROWS)
            )
            bins = cls(levels=tuple(column.levels[code] for code in common))
        else:
            bins = cls(edges=_edges(known), ends=_ends(known) if column.kind == "numeric" else ())
        return replace(bins, shares=tuple(bins._shares_in(column).tolist()))

    @staticmethod
    def rarest_share(n_rows: int) -> float:
        """Return the share of `n_rows` rows that a level needs for a bin of its own."""
        return max(_RAREST_LEVEL, _FEWEST_ROWS / n_rows)

    def psi(self, column: Column, least_share: float = _LEAST_SHARE) -> float:
        """Return the PSI of new values: the sum over bins of (now - then) * ln(now / then)."""
        then, now = np.maximum(np.array([self.shares, self._shares_in(column)]), least_share)
        return float((now - then) @ np.log(now / then))

    def count_outside(self, column: Column) -> int:
        """Count the values that lie beyond the `ends`."""
        if not self.ends:
            return 0
        return int(((column.values < self.ends[0]) | (column.values > self.ends[1])).sum())

    def other_levels(self, column: Column) -> dict[str, int]:
        """Count the rows of each level that has no bin of its own."""
        if not column.is_categorical:
            return {}
        counts, find = np.bincount(column.values + 1)[1:], level_finder(self.levels)
        found = {column.levels[code]: int(counts[code]) for code in np.flatnonzero(counts)}
        return {level: count for level, count in found.items() if find(level) is None}

    def _shares_in(self, column: Column) -> Floats:
        n_bins = len(self.edges) + len(self.levels) + 2
        places = np.where(column.missing, n_bins - 1, self._places(column))
        return np.bincount(places, minlength=n_bins) / len(places)

    def _places(self, column: Column) -> Ints:
        if not column.is_categorical:
            return np.searchsorted(self.edges, column.values)
        others, found = len(self.levels), map(level_finder(self.levels), column.levels)
        return np.array([*(others if place is None else place for place in found), 0])[
            column.values
        ]


def scores_as_column(scores: Floats) -> Column:
    return Column("score", "numeric", scores)


def _edges(values: Floats) -> tuple[float, ...]:
    """Return bin edges near the deciles, each midway between two distinct values."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 2:
        return ()
    below = np.cumsum(counts)[:-1] / counts.sum()
    cuts = np.unique([np.abs(below - step / _N_BINS).argmin() for step in range(1, _N_BINS)])
    return tuple((distinct[cuts] / 2 + distinct[cuts + 1] / 2).tolist())


def _ends(values: Floats) -> tuple[float, ...]:
    """Return round numbers just below the minimum and just above the maximum.

    The exact extremes are not stored, since each is one person's value. The step of the rounding is
    the largest power of ten that is at most a tenth of the range.
    """
    if not len(values := values[np.isfinite(values)]) or not 0 < np.ptp(values) < np.inf:
        return ()
    step = 10 ** np.floor(np.log10(np.ptp(values)) - 1)
    return float((np.ceil(values.min() / step) - 1) * step), float(
        (np.floor(values.max() / step) + 1) * step
    )
