"""The forest's data layout, and the terms that the other modules of this package use.

**Codes.** Every cell is stored as a small integer, its *code*. In an ordered column that is the
exact rank of the value, and in a one-hot column the number of the level. Dummies are never stored:
a *feature* is an ordered column, or a (column, level) pair.

**Patterns.** No split can separate rows that agree on every column of the subset, so they are
merged into one *pattern*, and trees are grown on patterns.

**Words.** A pattern's codes are packed into int64 *words*, each code in as few bits as its column
needs, so that a split moves little memory.

**Tallies.** A *tally* counts what a tree's bootstrap sample holds of a pattern, or of a set of
patterns. It is one int64 with three bit fields: the draws of the negative class, the draws of the
positive class, and the number of distinct rows. Tallies add and subtract as plain integers.

**Two sizes of node.** A tree copies its patterns into a list of `Rows`, in which a large node is a
contiguous range, so that a subtree's data lie together in memory (`grower`). A node with at most 64
training and 64 test patterns becomes a *block*. There each pattern is a SIMD *lane*, and each node
below is a 64-bit mask of lanes (`block_grower`).

**Test rows** are sent down the tree while it grows, so that no tree need be stored, and a branch
that no test row reaches is never grown. This changes no prediction, because a node's random draws
depend only on its path from the root.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fairsift._forest.compiling import kernel

# Numba infers an array's type at run time, so one alias serves every kernel.
Array: TypeAlias = NDArray[Any]
# Casts to a signed integer. Numba's `int()` leaves an unsigned number unsigned, and the sum of a
# signed and an unsigned integer can be a float.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# Raise this with any change that can alter a prediction, so that a run never reuses scores that
# another version logged.
ENGINE_VERSION = 1

# The width of each of a tally's three fields, which together fill the 63 bits of a positive int64.
FIELD_BITS = 21
FIELD_MASK = (1 << FIELD_BITS) - 1
MAX_TRAINING_ROWS = FIELD_MASK
# A feature's number must fit in 22 bits, since `sampling` packs it with a random tie-breaker.
MAX_FEATURES = 1 << 22
# The tally of one distinct row and no draws.
ONE_ROW = 1 << 2 * FIELD_BITS

CODE = np.int32  # One type serves every table, so that the kernels are compiled once.
ORDERED = -1  # The level of a feature that is a whole ordered column.
LEAF = -1  # The column of a stored node that does not split.


# A column's code is `words[word] >> shift & mask`.
FIELD = np.dtype([("word", "i8"), ("shift", "i8"), ("mask", "i8")], align=True)


class RankedTable(NamedTuple):
    """A table as integer codes: the training rows, followed by the test rows."""

    codes: Array  # [column, row]
    values: Array  # The value of each code, one column after another.
    value_start: Array  # [column + 1]; where each column starts in `values`
    one_hot: Array  # [column]; a one-hot column's last code means that none of its dummies is set


class SubsetDesign(NamedTuple):
    """The design matrix of one subset of columns, with identical rows merged into patterns."""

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
    # Every large node keeps one histogram for the *histogram columns*: the one-hot columns, and
    # usually the ordered columns with few codes. A dummy's bin is its feature number. One spare bin
    # follows, for rows that have none of a column's dummies, and then come the ordered columns'
    # bins.
    bin_start: Array  # [column]; -1 for a column that is not in the histogram
    histogram_columns: Array
    first_feature: Array  # [column]
    n_bins: int


class Rows(NamedTuple):
    """A list of patterns that a tree reorders in place as it grows."""

    words: Array  # [word * stride + position]; `tags` follow as one more word
    stride: int
    n_words: int
    fields: Array
    tags: Array  # [position]; a training pattern's tally, or a test pattern's number


class Rules(NamedTuple):
    """The settings that control a tree's growth."""

    features_tried: int  # Per node. 0 stands for the square root of the number of features.
    min_leaf_rows: int  # 0 means no limit, and distinct rows are then not counted.
    max_depth: int


def make_rules(
    features_tried: int = 0, min_samples_leaf: int = 1, max_depth: int | None = None
) -> Rules:
    """Convert scikit-learn's style of settings to `Rules`, whose fields are all integers."""
    min_leaf_rows = int(min_samples_leaf) if min_samples_leaf > 1 else 0
    return Rules(int(features_tried), min_leaf_rows, int(max_depth or MAX_TRAINING_ROWS))


class NodeSplit(NamedTuple):
    """A split: the patterns whose code in `column` is within [low, high] go left."""

    column: int
    low: int
    high: int
    threshold: float  # The same cut in the column's values; NaN for a dummy.
    left: int  # The tally of the left side.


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
    """Return whether a node has both classes, and is large and shallow enough to be split."""
    mixed = (negatives(tally) > 0) & (positives(tally) > 0)
    large = (n_patterns > 1) & (distinct_rows(tally) >= 2 * rules.min_leaf_rows)
    return mixed & large & (depth < rules.max_depth)
