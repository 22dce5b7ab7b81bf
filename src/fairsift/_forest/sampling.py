"""The forest's random choices: each tree's bootstrap sample, and the features that a node tries.

As in scikit-learn, a node draws a fixed number of distinct features, constant ones included, and
draws more only while all so far were constant. This matters where a column has hundreds of levels:
most dummies are constant in most nodes, so skipping them would give a different forest.

A drawn feature is stored as a *place*: one integer with random high bits, which break ties between
equally good splits, and the feature's number in the low bits.
"""

from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.compiling import kernel
from fairsift._forest.layout import MAX_FEATURES, ORDERED, Array, SubsetDesign, signed
from fairsift._forest.memory import zeros

_TIE_BITS = np.uint64(2**32 - MAX_FEATURES)
# The increment and the two multipliers of the SplitMix64 generator.
_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
# The multiplier of the linear congruential generator that draws a node's features.
_MULTIPLIER = np.uint64(0xD1342543DE82EF95)


class Draws(NamedTuple):
    """The features that a node has drawn, as places."""

    dummies: Array  # Only the dummies that are not constant in the node.
    ordered: Array
    last_drawn_by: Array  # [feature]; the random state of the last node that drew it


@kernel
def make_draws(memory: Array, design: SubsetDesign) -> Draws:
    room = design.features_tried
    last_drawn_by = zeros(memory, len(design.feature_column), np.uint64)
    return Draws(zeros(memory, room, np.int64), zeros(memory, room, np.int64), last_drawn_by)


def draw_trees(
    seed: int, trees: range, n_rows: int, weights: Floats | None, most_draws: int | None = None
) -> tuple[Array, Array]:
    """Draw each tree's bootstrap sample, of at most `most_draws` rows.

    Rows are drawn with replacement, in proportion to their weights. Returns the counts [tree, row]
    and the random state of each tree's root.
    """
    size = min(n_rows, most_draws or n_rows)
    counts = np.empty((len(trees), n_rows), np.uint8)
    states = np.empty(len(trees), np.uint64)
    shares = None if weights is None or np.ptp(weights) == 0 else weights / weights.sum()
    for position, tree in enumerate(trees):
        rng = np.random.default_rng([seed, tree])
        states[position] = rng.bit_generator.random_raw()
        if shares is None:
            drawn = np.bincount(rng.integers(n_rows, size=size), minlength=n_rows)
        else:
            drawn = rng.multinomial(size, shares)
        if drawn.max() > np.iinfo(counts.dtype).max:
            counts = counts.astype(np.uint32)
        counts[position] = drawn
    return counts, states


@kernel
def child_state(state: np.uint64, is_right: bool) -> np.uint64:
    """Derive a child's random state from its parent's state and its side, by SplitMix64."""
    mixed = state + _STEP + np.uint64(is_right)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _MIX_1
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_2
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def _random_below(state: np.uint64, limit: int) -> tuple[np.uint64, np.uint64]:
    """Advance the generator, and return its state and a random integer in [0, limit)."""
    state = state * _MULTIPLIER + _STEP
    return state, ((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)


@kernel
def _place(state: np.uint64, feature: np.uint64) -> int:
    """Pack a feature's number with random tie-breaking bits from `state`."""
    return signed((state & _TIE_BITS) | feature)


@kernel
def feature_of(place: int) -> int:
    """Extract the feature's number from a place."""
    return place & (MAX_FEATURES - 1)


@kernel
def draw_features(
    draws: Draws, node_state: np.uint64, levels: Array, sides: Array, mask: int, whole: int
) -> tuple[np.uint64, int, int]:
    """Draw a node's features without replacement, by Floyd's algorithm, into `draws`.

    `levels` marks the ordered columns. `whole` describes the node, and `sides[feature] & mask` the
    part of it that has a dummy, so a dummy is constant if that is 0 or `whole`. Returns the next
    random state, and how many non-constant dummies and ordered columns were listed.
    """
    n_features, state = len(levels), node_state
    n_dummies = n_ordered = np.uint64(0)
    for last in range(n_features - len(draws.ordered), n_features):
        state, feature = _random_below(state, last + 1)
        feature = max(
            feature, np.uint64(last) * np.uint64(draws.last_drawn_by[feature] == node_state)
        )
        draws.last_drawn_by[feature] = node_state
        draws.dummies[n_dummies] = draws.ordered[n_ordered] = _place(state, feature)
        side = signed(sides[feature]) & mask
        n_dummies += np.uint64((side != 0) & (side != whole))
        n_ordered += np.uint64(levels[feature] == ORDERED)
    return state, signed(n_dummies), signed(n_ordered)


@kernel
def draw_another(
    draws: Draws, state: np.uint64, levels: Array, sides: Array, mask: int, whole: int
) -> tuple[np.uint64, int, int]:
    """Draw until a feature is not a constant dummy, and list only that feature in `draws`.

    It takes `levels`, `sides`, `mask` and `whole`, and returns, as `draw_features` does.
    """
    while True:
        state, feature = _random_below(state, len(levels))
        side, is_ordered = signed(sides[feature]) & mask, levels[feature] == ORDERED
        if is_ordered | ((side != 0) & (side != whole)):
            draws.dummies[0] = draws.ordered[0] = _place(state, feature)
            return state, signed(not is_ordered), signed(is_ordered)
