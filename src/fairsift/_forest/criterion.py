"""The Gini split criterion, encoded as integers that can be compared without a branch."""

import numpy as np

from fairsift._forest.compiling import kernel
from fairsift._forest.layout import Array, distinct_rows, negatives, positives, signed

# A *gain* is the bit pattern of a non-negative float32, which as an integer sorts as the float
# does. These two negative values mark splits that are not allowed.
CONSTANT = -2  # One side is empty.
TOO_SMALL = -1  # One side has too few rows.

# Loops are padded to a multiple of this, so that they vectorise without a scalar remainder.
VECTOR = 8

_LOW_WORD = (1 << 32) - 1
# A *key* packs a gain with the place of its feature (see `make_key`). This one means no split yet.
NO_KEY = CONSTANT << 32


@kernel
def as_float(count: int) -> np.float32:
    # Most vector units can convert int32 to float, but not int64.
    return np.float32(np.int32(count))


@kernel
def split_gain(left: int, node: int, min_leaf_rows: int) -> int:
    """Return a split's decrease in Gini impurity, up to a factor that is constant in the node.

    `left` and `node` are tallies. With n_L and n_R draws on the two sides, of which the shares p_L
    and p_R are positive, the gain is n_L * n_R * (p_L - p_R)^2.
    """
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
    """Round up to a multiple of `VECTOR`."""
    return (count + VECTOR - 1) & -VECTOR


@kernel
def best_gain(lefts: Array, count: int, node: int, min_leaf_rows: int, gains: Array) -> int:
    """Write the gain of each left tally into `gains`, and return the highest.

    `lefts` must be filled up to `padded(count)`.
    """
    best = np.int32(CONSTANT)
    for position in range(padded(count)):
        gain = gains[position] = np.int32(split_gain(lefts[position], node, min_leaf_rows))
        best = max(best, gain)
    return signed(best)


@kernel
def gain_value(gain: int) -> np.float32:
    """Reinterpret a gain's bits as the float that they encode."""
    return np.int32(gain).view(np.float32)


@kernel
def make_key(gain: int, place: int) -> int:
    """Pack a gain and a place, so that the highest gain and then the lowest place sorts highest."""
    return (gain << 32) | (_LOW_WORD - place)


@kernel
def key_gain(key: int) -> int:
    return key >> 32


@kernel
def key_place(key: int) -> int:
    return _LOW_WORD - (key & _LOW_WORD)


@kernel
def midpoint(below: float, above: float) -> float:
    """Return a threshold halfway between two values, which is always less than `above`."""
    middle = below / 2 + above / 2
    return middle if middle < above else below
