"""The best split of a node in a block. All candidates are listed, then weighed as vectors."""

import numpy as np

from fairsift._forest.block_lanes import Block, BlockSpace, Mask, Planes, fetch_train, tally_lefts
from fairsift._forest.compiling import kernel
from fairsift._forest.draws import Draws, draw_another, draw_features, feature_of
from fairsift._forest.gini import (
    VECTOR,
    best_gain,
    padded,
)
from fairsift._forest.lanes import (
    FIRST_LANE,
    LANES,
    NO_LANES,
    count_lanes,
    first_lane,
    first_lanes,
    lanes_above,
    lanes_below,
    lanes_equal,
)
from fairsift._forest.layout import (
    Design,
    Rules,
    signed,
)

_MOST_SPLITS = 1 << 24
_NO_SPLIT = 2**63 - 1


@kernel
def _list_split(left: Mask, lanes: Mask, place: int, count: int, space: BlockSpace) -> int:
    space.lefts[np.uint64(count)], space.places[np.uint64(count)] = left, place
    return count + ((left != NO_LANES) & (left != lanes))


@kernel
def _list_cuts_beside(
    start: int, chosen: Mask, lanes: Mask, place: int, count: int, space: BlockSpace
) -> int:
    """The cuts just before and just after the code of each chosen lane."""
    while chosen:
        code = space.codes[np.uint64(start + first_lane(chosen))]
        before = lanes & lanes_below(space.codes, start, code)
        through = lanes & ~lanes_above(space.codes, start, code)
        chosen &= ~(before ^ through)
        count = _list_split(before, lanes, place, count, space)
        count = _list_split(through, lanes, place, count, space)
    return count


@kernel
def _list_all_cuts(start: int, lanes: Mask, place: int, count: int, space: BlockSpace) -> int:
    waiting = lanes
    while waiting:
        code = space.codes[np.uint64(start + first_lane(waiting))]
        waiting &= ~lanes_equal(space.codes, start, code)
        through = lanes & ~lanes_above(space.codes, start, code)
        count = _list_split(through, lanes, place, count, space)
    return count


@kernel
def list_splits(
    design: Design,
    rules: Rules,
    draws: Draws,
    space: BlockSpace,
    block: Block,
    planes: Planes,
    lanes: Mask,
    state: np.uint64,
) -> int:
    """Draw a node's features, list the splits on them that could be best, and count those."""
    # The best cut never lies inside a run of one class, so it is beside a lane of the rarer class.
    # A least leaf size can force it into a run.
    with_negative, with_positive = lanes & planes.any_negative, lanes & planes.any_positive
    fewer_negative = count_lanes(with_negative) < count_lanes(with_positive)
    rarer = with_negative if fewer_negative else with_positive
    sides = space.dummy_lanes
    state, n_dummies, n_ordered = draw_features(design, draws, state, sides, lanes, lanes)
    while True:
        count = drawn = 0
        while count < n_dummies:
            place = draws.dummies[np.uint64(count)]
            count = _list_split(lanes & sides[feature_of(place)], lanes, place, count, space)
        while drawn < n_ordered:
            place = draws.ordered[np.uint64(drawn)]
            start = fetch_train(block, design.feature_column[feature_of(place)], space)
            if rules.min_leaf_rows:
                count = _list_all_cuts(start, lanes, place, count, space)
            else:
                count = _list_cuts_beside(start, rarer, lanes, place, count, space)
            drawn += 1
        if count:
            return count
        state, n_dummies, n_ordered = draw_another(design, draws, state, sides, lanes, lanes)


@kernel
def best_listed(
    count: int, node: int, min_leaf_rows: int, planes: Planes, space: BlockSpace
) -> int:
    """Which of the listed splits is best, or -1 if none is allowed."""
    padding = space.lefts[count:]
    for spare in range(VECTOR):
        padding[spare] = NO_LANES
    tally_lefts(padded(count), planes, space)
    gain = best_gain(space.tallies, count, node, min_leaf_rows, space.gains)
    # Ties go to the feature of the lowest place, and then to its lowest cut.
    best, start = _NO_SPLIT, 0
    while start < count and gain >= 0:
        tied = lanes_equal(space.gains, start, gain) & first_lanes(count - start)
        while tied:
            split = np.uint64(start + first_lane(tied))
            order = space.places[split] * 2 * LANES + count_lanes(space.lefts[split])
            best = min(best, order * _MOST_SPLITS + signed(split))
            tied &= tied - FIRST_LANE
        start += LANES
    return best % _MOST_SPLITS if gain >= 0 else -1
