"""Learning how each column is coded for an estimator, and applying that to our typed tables.

The coding itself is done by `_scoring`, which also codes new rows.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from fairsift._arrays import Ints
from fairsift._data.problem import Problem
from fairsift._documents.selection import Input
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.names import distinct_names
from fairsift._models.column_codings import Learnt, coding_of, forest_coding
from fairsift._models.input_forms import NATIVE_FORMS, Coding
from fairsift._models.personal import known_levels
from fairsift._scoring import ColumnSpec, Reading, coded, in_batches, model_inputs, read_column

# scikit-learn's trees are several times faster on dense input, so only a larger matrix than this is
# made sparse. The limit, 400 MB of float64, is a judgement.
_MOST_DENSE_CELLS = 50_000_000


class Encoder:
    """Converts a typed table to an estimator's inputs.

    `specs` has each column's `ColumnSpec`, and `inputs` describes the same codings for the result.
    `source_columns` maps each input's name to the column that it comes from.
    """

    def __init__(self, coding: Coding, learnt: Sequence[Learnt]) -> None:
        self.coding, self._levels = coding, [each.levels for each in learnt]
        spelt = str.maketrans(dict.fromkeys(coding.refused, "_"))
        wanted = [name.translate(spelt) for each in learnt for name in each.spec.inputs]
        names = iter(distinct_names(wanted))
        self.specs = tuple(
            replace(each.spec, inputs=tuple(next(names) for _ in each.spec.inputs))
            for each in learnt
        )
        self.inputs = tuple(
            Input(spec.name, tuple(spec.inputs), **each.record)
            for spec, each in zip(self.specs, learnt, strict=True)
        )
        self.source_columns = {name: spec.name for spec in self.specs for name in spec.inputs}

    @classmethod
    def fitted(
        cls,
        coding: Coding,
        columns: Sequence[str],
        train: Problem,
        added: Collection[str] = (),
        codes: Collection[str] = (),
        delivers: bool = False,
    ) -> Self:
        """Learn the coding of these columns from the training rows.

        `added` names the columns that are not the estimator's own, and `codes` the numeric columns
        that it treats as categories. With `delivers`, the model is one that the user gets, so it
        knows only the levels that occur in training and are not personal.
        """
        by_name = dict(zip(train.features.names, train.features.columns, strict=True))
        learnt = []
        for name in columns:
            known = known_levels(by_name[name], train.clusters) if delivers else None
            learnt.append(coding_of(coding, by_name[name], known, name in added, name in codes))
        return cls(coding, learnt)

    @classmethod
    def for_forest(cls, columns: Sequence[str], train: Problem, delivers: bool) -> Self:
        """Learn the coding of these columns for our own forest. `delivers` is as in `fitted`."""
        learnt = [
            forest_coding(column, known_levels(column, train.clusters) if delivers else None)
            for column in train.features.select(columns).columns
        ]
        return cls(Coding(is_bare=True), learnt)

    def __call__(self, rows: Table) -> Any:
        """Return the estimator's inputs for all of these rows at once."""
        readings = self.readings(rows)
        if self._is_sparse(readings):
            return self._sparse(readings)
        return model_inputs(self.specs, readings, self.coding.container)

    def apply(self, function: Callable[[Any], Any], rows: Table) -> Any:
        """Apply a function to the estimator's inputs, batched as new rows would be."""
        readings, coding = self.readings(rows), self.coding
        if self._is_sparse(readings):
            return function(self._sparse(readings))
        return in_batches(self.specs, readings, coding.container, function, not coding.is_bare)

    def readings(self, rows: Table) -> list[Reading]:
        """Read each column of a table whose kinds and levels are those of the training rows."""
        by_name = dict(zip(rows.names, rows.columns, strict=True))
        pairs = zip(self.specs, self._levels, strict=True)
        return [_reading(spec, levels, by_name[spec.name]) for spec, levels in pairs]

    def _is_sparse(self, readings: Sequence[Reading]) -> bool:
        """Return whether the inputs are large enough to make sparse, and can be."""
        coding, n_cells = self.coding, len(readings[0].values) * len(self.source_columns)
        if coding.form in NATIVE_FORMS or not coding.allows_sparse or n_cells <= _MOST_DENSE_CELLS:
            return False
        pairs = zip(self.specs, readings, strict=True)
        has_missing = any(spec.fill is None and np.isnan(each.values).any() for spec, each in pairs)
        return not has_missing and any(spec.holds is None for spec in self.specs)

    def _sparse(self, readings: Sequence[Reading]) -> Any:
        blocks = []
        for spec, reading in zip(self.specs, readings, strict=True):
            n_rows = len(reading.values)
            if spec.coding == "one-hot":
                rows = np.flatnonzero(np.isin(reading.values, spec.values)).astype(np.int32)
                dummies = np.searchsorted(spec.values, reading.values[rows]).astype(np.int32)
                shape = n_rows, len(spec.values)
                blocks.append(sparse.csr_array((np.ones(len(rows)), (rows, dummies)), shape))
            else:
                block = np.asarray(coded(spec, reading, self.coding.container), np.float64)
                blocks.append(sparse.csr_array(block.reshape(n_rows, -1)))
        return sparse.hstack(blocks, format="csr")


def _reading(spec: ColumnSpec, levels: Ints | None, column: Column) -> Reading:
    """Convert a typed column to the `Reading` that `_scoring` would get from its cells.

    `levels` has the column's own code for each of the spec's levels. If it is None, a categorical
    column's cells are read again.
    """
    original = column.original
    if levels is not None:
        recode = np.full(len(column.levels) + 2, len(levels), np.int32)
        recode[levels], recode[-1] = np.arange(len(levels)), -1
        return Reading(recode[column.values])
    if not column.is_categorical:
        if spec.coding != "given" or original is None:
            return Reading(column.values)
        # A typed column stores an infinity as missing, but the estimator must get it unchanged.
        has_infinities = original.dtype_name.startswith("float") and column.missing.any()
        if has_infinities:
            return read_column(spec, original.cells)[0]
        return Reading(column.values, original.cells)
    if original is None:
        codes = column.values % (len(column.levels) + 1)
        return read_column(spec, pl.Series([*column.levels, None], dtype=pl.String).gather(codes))[
            0
        ]
    reading = read_column(spec, original.cells)[0]
    if original.is_from_file:
        # A file's cells still hold the user's codes for missing values.
        reading.values[column.missing] = -1
    return reading
