"""Dummies that came as columns of 0 and 1, packed back into one column while trees are grown.

Each stays a feature of its own, so the forest is the same, and far quicker to grow.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairsift._data.table.columns import Column
from fairsift._forest.layout import LEAF, Array, RankedTable
from fairsift._forest.ranks import Coded, code_column, table_of

_ABOVE_HALF = np.nextafter(0.5, 1)


def _runs(columns: Sequence[Column]) -> Iterator[tuple[list[int], bool]]:
    """Positions, and whether they are neighbouring dummies of which no row has two."""
    run: list[int] = []
    taken = np.zeros(len(columns[0].values), bool)
    for position, column in enumerate(columns):
        ones = column.values == 1
        is_dummy = not column.is_categorical and np.array_equal(ones, column.values)
        if run and (not is_dummy or (taken & ones).any()):
            yield run, True
            run, taken = [], np.zeros_like(taken)
        if is_dummy:
            run.append(position)
            taken |= ones
        else:
            yield [position], False
    if run:
        yield run, True


def _bundle(columns: Sequence[Column], run: list[int]) -> Coded:
    codes = np.full(len(columns[0].values), len(run))
    for level, position in enumerate(run):
        codes[columns[position].values == 1] = level
    return Coded(np.array([*run, np.nan]), codes, True)


class Bundles:
    """`table` has a column for each run of dummies, whose values are the dummies' positions."""

    def __init__(self, columns: Sequence[Column]) -> None:
        runs = list(_runs(columns))
        coded = (
            _bundle(columns, run) if bundled else code_column(columns[run[0]])
            for run, bundled in runs
        )
        self.table: RankedTable = table_of(coded, len(runs), len(columns[0].values))
        self._first = np.array([run[0] for run, _ in runs])
        self._bundled = np.array([bundled for _, bundled in runs])

    def unpack(self, nodes: Array) -> None:
        """Make stored nodes split on the original columns."""
        splits = np.flatnonzero(nodes["column"] != LEAF)
        on_dummies = splits[self._bundled[nodes["column"][splits]]]
        nodes["column"][splits] = self._first[nodes["column"][splits]]
        nodes["column"][on_dummies] = nodes["low"][on_dummies]
        nodes["low"][on_dummies], nodes["high"][on_dummies] = _ABOVE_HALF, np.inf
