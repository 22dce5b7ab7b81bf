"""How good a split is, as integers that compare without a branch."""

import numpy as np

from fairsift._forest.compiling import kernel
from fairsift._forest.layout import Array, distinct_rows, negatives, positives, signed

# A gain is the bit pattern of a float32, which orders as the number does, or one of these.
CONSTANT = -2  # One side is empty.
TOO_SMALL = -1  # One side has too few rows.

VECTOR = 8  # Loops over a multiple of this need no scalar remainder.

_LOW_WORD = (1 << 32) - 1
NO_KEY = CONSTANT << 32


@kernel
def as_float(count: int) -> np.float32:
    # Through int32, which vector units convert and int64 they can't.
    return np.float32(np.int32(count))


@kernel
def split_gain(left: int, node: int, min_leaf_rows: int) -> int:
    """The fall in Gini impurity, up to a factor that all splits of one node share."""
    left_negatives, left_positives = as_float(negatives(left)), as_float(positives(left))
    right_negatives = as_float(negatives(node)) - left_negatives
    right_positives = as_float(positives(node)) - left_positives
    contrast = left_positives * right_negatives - left_negatives * right_positives
    sizes = (left_negatives + left_positives) * (right_negatives + right_positives)
    gain = signed(np.float32(contrast * contrast / sizes).view(np.int32))
    if min_leaf_rows:
        rows, most = as_float(distinct_rows(left)), as_float(distinct_rows(node) - min_leaf_rows)
        gain = gain if (rows >= as_float(min_leaf_rows)) & (rows <= most) else TOO_SMALL
    return gain if sizes > np.float32(0) else CONSTANT


@kernel
def padded(count: int) -> int:
    return (count + VECTOR - 1) & -VECTOR


@kernel
def best_gain(lefts: Array, count: int, node: int, min_leaf_rows: int, gains: Array) -> int:
    """Fill in each left side's gain, and give the highest. `lefts` must be padded."""
    best = np.int32(CONSTANT)
    for position in range(padded(count)):
        gain = gains[position] = np.int32(split_gain(lefts[position], node, min_leaf_rows))
        best = max(best, gain)
    return signed(best)


@kernel
def gain_value(gain: int) -> np.float32:
    return np.int32(gain).view(np.float32)


@kernel
def make_key(gain: int, place: int) -> int:
    """The highest key has the highest gain, and among equal gains the lowest place."""
    return (gain << 32) | (_LOW_WORD - place)


@kernel
def key_gain(key: int) -> int:
    return key >> 32


@kernel
def key_place(key: int) -> int:
    return _LOW_WORD - (key & _LOW_WORD)


@kernel
def midpoint(below: float, above: float) -> float:
    middle = below / 2 + above / 2
    return middle if middle < above else below
