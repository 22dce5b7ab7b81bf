"""The forest's random choices: each tree's bootstrap, and the features that a node tries.

As in scikit-learn, a node draws a fixed number of different features, constant ones included, and
goes on drawing only while all of them were constant.
"""

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.compiling import kernel
from fairsift._forest.layout import Array, signed

FEATURE_BITS = 22
MAX_FEATURES = 1 << FEATURE_BITS

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_MULTIPLIER = np.uint64(0xD1342543DE82EF95)


def draw_trees(seed: int, trees: range, n_rows: int, weights: Floats | None) -> tuple[Array, Array]:
    """How often each tree drew each row (in proportion to its weight), and each root's state."""
    counts = np.empty((len(trees), n_rows), np.uint8)
    states = np.empty(len(trees), np.uint64)
    shares = None if weights is None or np.ptp(weights) == 0 else weights / weights.sum()
    for position, tree in enumerate(trees):
        rng = np.random.default_rng([seed, tree])
        states[position] = rng.bit_generator.random_raw()
        if shares is None:
            drawn = np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows)
        else:
            drawn = rng.multinomial(n_rows, shares)
        if drawn.max() > np.iinfo(counts.dtype).max:
            counts = counts.astype(np.uint32)
        counts[position] = drawn
    return counts, states


@kernel
def child_state(state: np.uint64, is_right: bool) -> np.uint64:
    """The SplitMix64 hash of a node's state and a side."""
    mixed = state + _STEP + np.uint64(is_right)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _MIX_1
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_2
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def draw_feature(
    state: np.uint64, node_state: np.uint64, n_left: int, last_drawn_by: Array
) -> tuple[np.uint64, int]:
    """The next state and feature of a node that has `n_left` different features still to draw.

    This is Floyd's sampling. Past the last one, any feature is as likely as any other.
    """
    state = state * _MULTIPLIER + _STEP
    choices = len(last_drawn_by) - max(n_left - 1, 0)
    feature = signed(((state >> np.uint64(32)) * np.uint64(choices)) >> np.uint64(32))
    repeated = (last_drawn_by[feature] == node_state) & (n_left > 0)
    feature += repeated * (choices - 1 - feature)
    last_drawn_by[feature] = node_state
    return state, feature


@kernel
def tie_place(state: np.uint64, feature: int) -> int:
    """A feature's place among those of equal gain: random, and ending in its number."""
    return (signed((state >> np.uint64(22)) & np.uint64(1023)) << FEATURE_BITS) | feature


@kernel
def feature_of(place: int) -> int:
    return place & (MAX_FEATURES - 1)
