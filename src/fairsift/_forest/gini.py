"""How good a split is, as integers that compare without a branch."""

import numpy as np

from fairsift._forest.compiling import kernel
from fairsift._forest.layout import distinct_rows, negatives, positives, signed

# A gain is the bit pattern of a float32, which orders as the number does, or one of these.
CONSTANT = -2  # One side is empty.
TOO_SMALL = -1  # One side has too few rows.

_LOW_WORD = (1 << 32) - 1
NO_KEY = CONSTANT << 32


@kernel
def as_float(count: int) -> np.float64:
    # Through int32, which vector units convert and int64 they can't.
    return np.float64(np.int32(count))


@kernel
def split_gain(left: int, node: int, min_leaf_rows: int) -> int:
    """The fall in Gini impurity, up to a factor that all splits of one node share."""
    right = node - left
    left_negatives, left_positives = as_float(negatives(left)), as_float(positives(left))
    right_negatives, right_positives = as_float(negatives(right)), as_float(positives(right))
    contrast = left_positives * right_negatives - left_negatives * right_positives
    sizes = (left_negatives + left_positives) * (right_negatives + right_positives)
    gain = np.float32(np.float32(contrast * contrast) / np.float32(sizes))
    enough_rows = min(distinct_rows(left), distinct_rows(right)) >= min_leaf_rows
    allowed = signed(gain.view(np.int32)) if enough_rows else TOO_SMALL
    return allowed if sizes > 0 else CONSTANT


@kernel
def gain_value(gain: int) -> float:
    return float(np.int32(gain).view(np.float32))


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
