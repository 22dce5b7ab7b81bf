"""From typed columns to codes."""

from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import InputError
from fairsift._forest.layout import MAX_FEATURES, MAX_TRAINING_ROWS, Array, RankedTable
from fairsift._table.columns import Column

_LARGEST = np.finfo(np.float64).max


def comparable_values(column: Column) -> Floats:
    """The numbers that trees compare. A missing number sorts below all others."""
    return np.nan_to_num(
        column.values.astype(np.float64), nan=-np.inf, posinf=_LARGEST, neginf=-_LARGEST
    )


def _level_codes(levels: Array, n_train: int) -> tuple[Array, Array]:
    # Shifted by one, since a missing category, -1, is a level of its own.
    seen = np.flatnonzero(np.bincount(levels[:n_train] + 1))
    code_of = np.full(levels.max() + 2, len(seen))
    code_of[seen] = np.arange(len(seen))
    return np.append(seen - 1.0, np.nan), code_of[levels + 1]


def rank_columns(
    train: Sequence[Column], test: Sequence[Column] | None = None, *, one_hot: bool = True
) -> RankedTable:
    """Code the training rows, followed by the test rows. Without `one_hot`, levels are ordered."""
    n_train = len(train[0].values)
    if n_train > MAX_TRAINING_ROWS:
        raise InputError(
            f"The forest trains on at most {MAX_TRAINING_ROWS:,} rows, and here are {n_train:,}. "
            "Use a random sample of them."
        )
    n_rows = n_train + (len(test[0].values) if test else 0)
    codes = np.empty((len(train), n_rows), np.uint16)
    has_dummies = np.array([one_hot and column.is_categorical for column in train])
    values = []
    for position, column in enumerate(train):
        parts = [column, test[position]] if test else [column]
        if has_dummies[position]:
            distinct, coded = _level_codes(np.concatenate([p.values for p in parts]), n_train)
        else:
            numbers = np.concatenate([comparable_values(part) for part in parts])
            distinct, coded = np.unique(numbers, return_inverse=True)
        if len(distinct) >= 2**15:
            codes = codes.astype(np.uint32, copy=False)
        codes[position] = coded
        values.append(distinct)
    value_start = np.cumsum([0, *map(len, values)], dtype=np.int64)
    table = RankedTable(codes, np.concatenate(values), value_start, has_dummies)
    if count_features(table).sum() > MAX_FEATURES:
        raise InputError(
            f"The columns have more than {MAX_FEATURES:,} levels between them. "
            "Leave out those with the most levels, or use integer coding."
        )
    return table


def count_features(table: RankedTable) -> Array:
    """How many features each column stands for."""
    return np.where(table.one_hot, np.diff(table.value_start) - 1, 1)
