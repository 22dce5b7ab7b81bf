"""Squared Euclidean distances between rows, as if categories were one-hot encoded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._io.table.columns import Table

# Rows of different levels differ in two dummies, which adds 2 to their squared distance.
MISMATCH = 2.0
# Values are clipped to this size, so that sums of their squares cannot overflow.
LARGEST = 1e100
# Exact distances are computed in batches of this many differences, which take 8 MB.
BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A table's rows as points, with numeric and categorical coordinates.

    `numbers` has shape (point, column), and differences in each column are divided by its entry in
    `units`. `codes` has an array for each categorical column.
    """

    numbers: Floats
    units: Floats
    codes: tuple[Ints, ...]

    def take(self, rows: Ints) -> Self:
        return replace(self, numbers=self.numbers[rows], codes=tuple(c[rows] for c in self.codes))

    def duplicate_labels(self) -> Ints:
        """Label the points so that duplicates, and only they, share a label."""
        labels = np.zeros(len(self.numbers), dtype=np.intp)
        for values in (*self.numbers.T, *self.codes):
            levels, codes = np.unique(values, return_inverse=True)
            distinct, labels = np.unique(labels * len(levels) + codes, return_inverse=True)
            if len(distinct) == len(labels):
                break
        return labels

    def exact(self, first: Ints, second: Ints) -> Floats:
        """Return each pair's squared distance, computed the same way on every machine."""
        distances = np.empty(len(first))
        batch = max(1, BATCH_CELLS // max(1, len(self.units)))
        for start in range(0, len(first), batch):
            part = slice(start, start + batch)
            steps = (self.numbers[first[part]] - self.numbers[second[part]]) / self.units
            distances[part] = np.square(steps).sum(axis=1)
        return distances + MISMATCH * sum(c[first] != c[second] for c in self.codes)

    def rough(self, queries: Ints) -> Floats:
        """Return the squared distance from each query to every point, by one matrix product.

        This is fast, but its rounding error depends on the machine's BLAS.
        """
        terms = self._expanded
        asked = terms[:, queries].T
        distances = np.column_stack([-2 * asked[:, :-2], asked[:, -1], asked[:, -2]]) @ terms
        if self.codes:
            mismatches = np.zeros(distances.shape, dtype=np.min_scalar_type(2 * len(self.codes)))
            for codes in self.codes:
                mismatches += (codes[queries, None] != codes).view(np.uint8)
            mismatches += mismatches
            distances += mismatches
        return distances

    def rounding(self, queries: Ints, distances: Floats) -> Floats:
        """Return a bound on twice the difference between `rough` and `exact`.

        It holds for points within these `distances` of the queries.
        """
        relative = 64 * (len(self.units) + 4) * np.finfo(np.float64).eps
        return relative * (self._expanded[-2, queries] + np.abs(distances))

    @cached_property
    def _expanded(self) -> Floats:
        """The centred coordinates, their squared length and 1, as (term, point).

        One matrix product of these gives |a|² - 2ab + |b|².
        """
        terms = np.ones((len(self.units) + 2, len(self.numbers)))
        for coordinate, values, unit in zip(terms, self.numbers.T, self.units, strict=False):
            coordinate[:] = (values - np.median(values)) / unit
        terms[-2] = np.einsum("ij,ij->j", terms[:-2], terms[:-2])
        return terms


def points_from(features: Table, scale: bool, order: Ints) -> Coordinates:
    """Convert a table's rows to points in this `order`, and standardise them if `scale` is true.

    A missing category is a level of its own. A missing number is imputed with the median, and is
    also marked by a categorical indicator.
    """
    n_numeric = sum(not column.is_categorical for column in features.columns)
    numbers, units, categories = np.empty((n_numeric, features.n_rows)), list[float](), []
    for column in features.columns:
        if column.is_categorical:
            categories.append(column.values)
            continue
        known = np.isfinite(column.values)
        categories.append(known)
        values = np.clip(column.values[known], -LARGEST, LARGEST)
        if len(values) and np.ptp(values) > 0:
            filled = np.full(len(known), np.median(values))
            filled[known] = values
            numbers[len(units)] = filled[order]
            units.append((values.std() or 1.0) if scale else 1.0)
    return Coordinates(
        numbers=numbers[: len(units)].T,
        units=np.array(units, dtype=np.float64),
        codes=tuple(codes[order] for codes in map(_telling_codes, categories) if codes is not None),
    )


def _telling_codes(values: Ints) -> Ints | None:
    """Recode the values in the smallest integer type.

    Returns None if they are all equal or all different, since the column then adds the same
    distance to every pair of rows.
    """
    levels, codes = np.unique(values, return_inverse=True)
    if not 1 < len(levels) < len(values):
        return None
    return codes.astype(np.min_scalar_type(len(levels)))
