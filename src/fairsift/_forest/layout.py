"""The forest's data layout, explained once.

**Codes.** Every cell is a small integer. In an ordered column it is the exact rank of the value,
and in a one-hot column the number of the level. Dummies are never stored: a *feature* is an
ordered column, or a (column, level) pair.

**Patterns.** Rows that agree on every column of the subset can never be told apart, so they are
merged into one pattern, and trees are grown on patterns.

**Words.** A pattern's codes are packed into int64 words, each in as few bits as its column needs,
so that a split moves little memory.

**Tallies.** What a tree's bootstrap drew of a pattern, or of any set of patterns, is one int64
with three fields: the draws of each class, and the number of different rows. Tallies add and
subtract as plain integers.

**Two sizes of node.** A tree copies its patterns into a list of `Rows`, in which a large node is
one stretch, so that a subtree's data lie together in memory (`grower`). Once a node has at
most 64 patterns it becomes a *block*, in which each pattern is a lane and each node below is a
64-bit mask of lanes (`block_grower`).

**Test rows** travel down the tree while it grows, so that no tree need be stored, and a branch
that no test row reaches is never grown. A node's random draws depend on its path alone, so that
this changes no prediction.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairsift._forest.compiling import kernel

# Numba types an array by what it holds at run time, so that one alias serves every kernel.
Array: TypeAlias = NDArray[Any]
# Numba's `int()` leaves an unsigned number unsigned, and a sum of the two kinds can be a float.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# Raise it with any change that can alter a prediction, so that logged scores are never mixed.
ENGINE_VERSION = 1

FIELD_BITS = 21
FIELD_MASK = (1 << FIELD_BITS) - 1
MAX_TRAINING_ROWS = FIELD_MASK
MAX_FEATURES = 1 << 22
ONE_ROW = 1 << 2 * FIELD_BITS

CODE = np.int32  # One type serves every table, so that the kernels are compiled once.
ORDERED = -1  # The level of a feature that is a whole ordered column.
LEAF = -1  # The column of a stored node that does not split.


# A column's code is `words[word] >> shift & mask`.
FIELD = np.dtype([("word", "i8"), ("shift", "i8"), ("mask", "i8")], align=True)


class RankedTable(NamedTuple):
    """Training rows, then test rows, as codes."""

    codes: Array  # [column, row]
    values: Array  # What each code stands for, one column after another.
    value_start: Array  # [column + 1]
    one_hot: Array  # [column]; such a column's last code is for rows that have none of its dummies


class SubsetDesign(NamedTuple):
    """One subset of columns, with equal rows merged."""

    pattern_of_row: Array
    n_patterns: int
    words: Array  # [word, pattern]
    fields: Array  # [column]; of `FIELD`
    values: Array
    value_start: Array  # [column]
    n_codes: Array  # [column]
    most_codes: int
    feature_column: Array
    feature_level: Array
    features_tried: int
    has_dummies: Array  # [column]
    # Columns of few codes are *tabled*: every large node has a histogram of them all. A dummy's
    # bin is its feature number. Then comes a spare bin, to which the code of a row without a dummy
    # is made to lead, and then the bins of ordered columns.
    bin_start: Array  # [column]; -1 where it is not tabled
    tabled_columns: Array
    first_feature: Array  # [column]
    n_bins: int


class Rows(NamedTuple):
    """A list of patterns that a tree reorders as it grows."""

    words: Array  # [word * stride + position]; `tags` follow as one more word
    stride: int
    n_words: int
    fields: Array
    tags: Array  # [position]; a training pattern's tally, or a test pattern's number


class Rules(NamedTuple):
    """When a node may split."""

    features_tried: int  # 0 stands for the square root of the number of features.
    min_leaf_rows: int  # 0 where there is no limit; rows are then not counted.
    max_depth: int


def make_rules(
    features_tried: int = 0, min_samples_leaf: int = 1, max_depth: int | None = None
) -> Rules:
    min_leaf_rows = int(min_samples_leaf) if min_samples_leaf > 1 else 0
    return Rules(int(features_tried), min_leaf_rows, int(max_depth or MAX_TRAINING_ROWS))


class NodeSplit(NamedTuple):
    """Patterns whose code in `column` is within [low, high] go left."""

    column: int
    low: int
    high: int
    threshold: float  # The same cut in the column's values; NaN for a dummy.
    left: int  # A tally.


# A row goes to `child` if its value in `column` is within [low, high], or else to `child + 1`.
STORED_NODE = np.dtype(
    [("low", "f8"), ("high", "f8"), ("column", "i4"), ("child", "i4")], align=True
)


@kernel
def negatives(tally: int) -> int:
    return tally & FIELD_MASK


@kernel
def positives(tally: int) -> int:
    return (tally >> FIELD_BITS) & FIELD_MASK


@kernel
def distinct_rows(tally: int) -> int:
    return tally >> 2 * FIELD_BITS


@kernel
def n_draws(tally: int) -> int:
    return negatives(tally) + positives(tally)


@kernel
def positive_share(tally: int) -> float:
    return positives(tally) / n_draws(tally)


@kernel
def may_split(tally: int, n_patterns: int, depth: int, rules: Rules) -> bool:
    mixed = (negatives(tally) > 0) & (positives(tally) > 0)
    large = (n_patterns > 1) & (distinct_rows(tally) >= 2 * rules.min_leaf_rows)
    return mixed & large & (depth < rules.max_depth)
