"""Converting typed columns to integer codes. Binning is exact: each distinct value has a bin."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import InputError
from fairsift._forest.layout import CODE, LEAF, MAX_FEATURES, MAX_TRAINING_ROWS, Array, RankedTable
from fairsift._io.table.columns import Column

_LARGEST = np.finfo(np.float64).max
# Integers of smaller magnitude than this may be ranked by counting.
_LARGEST_COUNTED = 2**30
_ABOVE_HALF = np.nextafter(0.5, 1)


class Coded(NamedTuple):
    """One column as integer codes."""

    values: Array  # The value of each code.
    codes: Array
    one_hot: bool


def comparable_values(column: Column) -> Floats:
    """Return a column as the floats that trees compare. A missing number becomes -inf."""
    values = column.values.astype(np.float64)
    if np.isfinite(values).all():
        return values
    return np.nan_to_num(values, copy=False, nan=-np.inf, posinf=_LARGEST, neginf=-_LARGEST)


def _ranks(numbers: Floats) -> tuple[Array, Array]:
    """Return the sorted distinct values, and each number's rank among them.

    Integers in a narrow range are ranked by counting, which is faster than sorting.
    """
    lowest, highest = numbers.min(), numbers.max()
    if max(-lowest, highest) < _LARGEST_COUNTED and highest - lowest < 4 * len(numbers):
        whole = numbers.astype(np.intp)
        if np.array_equal(whole, numbers):
            whole -= int(lowest)
            occurs = np.bincount(whole) > 0
            return np.flatnonzero(occurs) + lowest, (occurs.cumsum() - 1)[whole]
    return np.unique(numbers, return_inverse=True)


def _level_codes(levels: Array, n_train: int) -> tuple[Array, Array]:
    """Return each code's level, and each row's code.

    The levels of the training rows are numbered from 0, and all unseen levels share the last code.
    """
    # Shifted by one, since a missing category, -1, is a level of its own.
    seen = np.flatnonzero(np.bincount(levels[:n_train] + 1))
    code_of = np.full(levels.max() + 2, len(seen))
    code_of[seen] = np.arange(len(seen))
    return np.append(seen - 1.0, np.nan), code_of[levels + 1]


def code_column(train: Column, test: Column | None = None, one_hot: bool = True) -> Coded:
    """Code a column's training rows, followed by its test rows.

    Without `one_hot`, a categorical column is treated as ordered by its level numbers.
    """
    parts = [train, test] if test else [train]
    if one_hot and train.is_categorical:
        levels = np.concatenate([part.values for part in parts])
        return Coded(*_level_codes(levels, len(train.values)), True)
    numbers = np.concatenate([comparable_values(part) for part in parts])
    return Coded(*_ranks(numbers), False)


def table_of(
    columns: Iterable[Coded], n_columns: int, n_train: int, n_test: int = 0
) -> RankedTable:
    """Assemble coded columns into a table, and refuse one that exceeds the forest's limits."""
    if n_train > MAX_TRAINING_ROWS:
        raise InputError(
            f"The forest trains on at most {MAX_TRAINING_ROWS:,} rows, and here are {n_train:,}. "
            "Use a random sample of them."
        )
    codes = np.empty((n_columns, n_train + n_test), CODE)
    one_hot, values, n_features = np.empty(n_columns, bool), [], 0
    for position, column in enumerate(columns):
        n_features += len(column.values) - 1 if column.one_hot else 1
        codes[position], one_hot[position] = column.codes, column.one_hot
        values.append(column.values)
    if n_features > MAX_FEATURES:
        raise InputError(
            f"The columns have more than {MAX_FEATURES:,} levels between them. "
            "Leave out those with the most levels, or use integer coding."
        )
    value_start = np.cumsum([0, *map(len, values)], dtype=np.int64)
    return RankedTable(codes, np.concatenate(values), value_start, one_hot)


def rank_columns(
    train: Sequence[Column], test: Sequence[Column] | None = None, *, one_hot: bool = True
) -> RankedTable:
    """Code all columns of the training rows, and of the test rows if there are any."""
    coded = (code_column(c, test[i] if test else None, one_hot) for i, c in enumerate(train))
    return table_of(coded, len(train), len(train[0].values), len(test[0].values) if test else 0)


def count_features(table: RankedTable) -> Array:
    """Return each column's number of features: its levels if it is one-hot, and otherwise 1."""
    return np.where(table.one_hot, np.diff(table.value_start) - 1, 1)


def _runs(columns: Sequence[Column]) -> Iterator[tuple[list[int], bool]]:
    """Group the columns into runs of adjacent, mutually exclusive 0/1 columns.

    Yields each run's positions with True, and every other column's position alone with False.
    """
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
    """Merge a run of mutually exclusive dummies into one categorical column."""
    codes = np.full(len(columns[0].values), len(run))
    for level, position in enumerate(run):
        codes[columns[position].values == 1] = level
    return Coded(np.array([*run, np.nan]), codes, True)


class Bundles:
    """Exclusive feature bundling: adjacent 0/1 dummies become one column while trees are grown.

    Each dummy remains a feature of its own, so the forest is the same, and much faster to grow.
    `table` has one column for each run of dummies, whose values are the dummies' positions.
    """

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
        """Rewrite stored nodes in place, so that they split on the original columns."""
        splits = np.flatnonzero(nodes["column"] != LEAF)
        on_dummies = splits[self._bundled[nodes["column"][splits]]]
        nodes["column"][splits] = self._first[nodes["column"][splits]]
        nodes["column"][on_dummies] = nodes["low"][on_dummies]
        nodes["low"][on_dummies], nodes["high"][on_dummies] = _ABOVE_HALF, np.inf
