"""Finding the best split of a node in a block: list all candidates, then score them as vectors."""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel
from fairsift._forest.criterion import VECTOR, best_gain, padded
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
    lanes_with_bit,
)
from fairsift._forest.layout import (
    CODE,
    FIELD_BITS,
    ORDERED,
    Array,
    Rows,
    Rules,
    SubsetDesign,
    signed,
)
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import read_column
from fairsift._forest.sampling import Draws, draw_another, draw_features, feature_of

# `best_listed` packs a split's index in the list below this, under its tie-breaking order.
_MOST_SPLITS = 1 << 24
_NO_SPLIT = 2**63 - 1
Mask = np.uint64

_NODE = np.dtype(
    [
        ("lanes", "u8"),
        ("tests", "u8"),
        ("state", "u8"),
        ("tally", "i8"),
        ("depth", "i8"),
        ("index", "i8"),
    ]
)
# The lowest three bits of each class's count. A bootstrap seldom draws a row eight times, so only
# these bit planes are held in registers. All other bits of a tally are called *rare*.
_USUAL_BITS = 7 | 7 << FIELD_BITS


class BlockSpace(NamedTuple):
    """Scratch arrays for a block. A column's codes are unpacked when a node first needs them."""

    codes: Array  # [column * LANES + lane]
    test_codes: Array
    fetched: Array  # [column]; the random state of the block whose codes are in `codes`
    test_fetched: Array
    rare_planes: Array  # [bit]
    dummy_lanes: Array  # [feature]; the lanes that have it, or the left side of its only cut
    levels: Array  # [feature]; as `feature_level`, but 0 for a column that acts as a dummy here
    # The candidate splits of a node: each one's left lanes, feature's place, left tally and gain.
    lefts: Array
    places: Array
    tallies: Array
    gains: Array
    stack: Array
    leaves: Array


class Block(NamedTuple):
    """The training and test patterns of a block, and the random state of its root."""

    train: Rows  # The block's patterns come first.
    n_train: int
    test: Rows
    n_test: int
    state: np.uint64


class Planes(NamedTuple):
    """The bit planes of a block's tallies: for each bit, the mask of the lanes where it is set."""

    negatives: tuple[Mask, Mask, Mask]
    positives: tuple[Mask, Mask, Mask]
    rare_bits: int
    any_negative: Mask
    any_positive: Mask


@kernel
def make_block_space(memory: Array, design: SubsetDesign) -> BlockSpace:
    n_columns = len(design.n_codes)
    most_splits = 2 * LANES * (design.features_tried + 1)
    levels = zeros(memory, len(design.feature_level), np.int64)
    for feature in range(len(levels)):
        levels[feature] = design.feature_level[feature]
    return BlockSpace(
        zeros(memory, n_columns * LANES, CODE),
        zeros(memory, n_columns * LANES, CODE),
        zeros(memory, n_columns, np.uint64),
        zeros(memory, n_columns, np.uint64),
        zeros(memory, 64, np.uint64),
        zeros(memory, len(design.feature_column) + 1, np.uint64),
        levels,
        zeros(memory, most_splits, np.uint64),
        zeros(memory, most_splits, np.int64),
        zeros(memory, most_splits, np.int64),
        zeros(memory, most_splits, np.int32),
        zeros(memory, LANES + 1, _NODE),
        zeros(memory, LANES + 1, _NODE),
    )


@kernel
def _fetch(
    rows: Rows, count: int, column: int, state: np.uint64, codes: Array, fetched: Array
) -> int:
    """Unpack a column's codes for this block unless that is done, and return where they start."""
    start = signed(column) * LANES
    if fetched[column] != state:
        fetched[column] = state
        read_column(rows, count, column, codes[start:])
    return start


@kernel
def fetch_train(block: Block, column: int, space: BlockSpace) -> int:
    return _fetch(block.train, block.n_train, column, block.state, space.codes, space.fetched)


@kernel
def fetch_test(block: Block, column: int, space: BlockSpace) -> int:
    codes, fetched = space.test_codes, space.test_fetched
    return _fetch(block.test, block.n_test, column, block.state, codes, fetched)


@kernel
def _try_as_dummy(feature: int, start: int, lanes: Mask, space: BlockSpace) -> None:
    """Treat an ordered column as a dummy if it has at most two codes, and so one cut, here."""
    first = space.codes[start]
    others = lanes & ~lanes_equal(space.codes, start, first)
    second = space.codes[start + first_lane(others | np.uint64(others == NO_LANES))]
    has_more = others & ~lanes_equal(space.codes, start, second) != NO_LANES
    left = lanes ^ others if first < second else others
    space.dummy_lanes[feature] = NO_LANES if has_more else left
    space.levels[feature] = ORDERED if has_more else 0


@kernel
def find_dummies(design: SubsetDesign, block: Block, space: BlockSpace) -> None:
    """Find the lanes of each dummy, and of each histogram column that acts as one in this block."""
    for listed in range(len(design.histogram_columns)):
        column = design.histogram_columns[listed]
        start = fetch_train(block, column, space)
        if not design.has_dummies[column]:
            _try_as_dummy(design.first_feature[column], start, first_lanes(block.n_train), space)
            continue
        n_levels = design.n_codes[column] - 1
        lanes_of = space.dummy_lanes[design.bin_start[column] :]
        if n_levels <= block.n_train:
            for level in range(n_levels):
                lanes_of[level] = lanes_equal(space.codes, start, level)
        else:
            for level in range(n_levels):
                lanes_of[level] = NO_LANES
            codes = space.codes[start:]
            for lane in range(block.n_train):
                lanes_of[codes[lane]] = lanes_equal(space.codes, start, codes[lane])


@kernel
def _three_planes(tallies: Array, bit: int) -> tuple[Mask, Mask, Mask]:
    return (
        lanes_with_bit(tallies, 0, bit),
        lanes_with_bit(tallies, 0, bit + 1),
        lanes_with_bit(tallies, 0, bit + 2),
    )


@kernel
def make_planes(block: Block, space: BlockSpace) -> Planes:
    """Transpose the block's tallies into bit planes."""
    tallies, bits_used = block.train.tags, 0
    for lane in range(block.n_train):
        bits_used |= tallies[lane]
    negative, positive = _three_planes(tallies, 0), _three_planes(tallies, FIELD_BITS)
    any_negative = negative[0] | negative[1] | negative[2]
    any_positive = positive[0] | positive[1] | positive[2]
    rare = bits_used & ~_USUAL_BITS
    while rare:
        bit = first_lane(np.uint64(rare))
        plane = space.rare_planes[bit] = lanes_with_bit(tallies, 0, bit)
        any_negative |= plane if bit < FIELD_BITS else NO_LANES
        any_positive |= plane if FIELD_BITS <= bit < 2 * FIELD_BITS else NO_LANES
        rare &= rare - 1
    return Planes(negative, positive, bits_used & ~_USUAL_BITS, any_negative, any_positive)


@kernel
def _count_draws(lanes: Mask, planes: tuple[Mask, Mask, Mask]) -> int:
    """Sum the lowest three bits of one class's count over these lanes, by population counts."""
    ones, twos, fours = planes
    return (
        count_lanes(lanes & ones) + 2 * count_lanes(lanes & twos) + 4 * count_lanes(lanes & fours)
    )


@kernel
def tally_lefts(count: int, planes: Planes, space: BlockSpace) -> None:
    """Compute the tally of each listed split's left side."""
    lefts, tallies = space.lefts, space.tallies
    for split in range(count):
        with_positives = _count_draws(lefts[split], planes.positives) << FIELD_BITS
        tallies[split] = _count_draws(lefts[split], planes.negatives) + with_positives
    rare = planes.rare_bits
    while rare:
        bit = first_lane(np.uint64(rare))
        plane = space.rare_planes[bit]
        for split in range(count):
            tallies[split] += count_lanes(lefts[split] & plane) << bit
        rare &= rare - 1


@kernel
def _list_split(left: Mask, lanes: Mask, place: int, count: int, space: BlockSpace) -> int:
    """Append a split to the list unless one of its sides is empty, and return the new length."""
    space.lefts[count], space.places[count] = left, place
    return count + ((left != NO_LANES) & (left != lanes))


@kernel
def _list_cuts_beside(
    start: int, chosen: Mask, lanes: Mask, place: int, count: int, space: BlockSpace
) -> int:
    """List the cuts just before and just after the code of each chosen lane."""
    while chosen:
        code = space.codes[start + first_lane(chosen)]
        before = lanes & lanes_below(space.codes, start, code)
        through = lanes & ~lanes_above(space.codes, start, code)
        chosen &= ~(before ^ through)
        count = _list_split(before, lanes, place, count, space)
        count = _list_split(through, lanes, place, count, space)
    return count


@kernel
def _list_all_cuts(start: int, lanes: Mask, place: int, count: int, space: BlockSpace) -> int:
    """List the cut after each distinct code in the node."""
    waiting = lanes
    while waiting:
        code = space.codes[start + first_lane(waiting)]
        waiting &= ~lanes_equal(space.codes, start, code)
        through = lanes & ~lanes_above(space.codes, start, code)
        count = _list_split(through, lanes, place, count, space)
    return count


@kernel
def _list_cut_after_each(start: int, lanes: Mask, place: int, count: int, space: BlockSpace) -> int:
    """List the cut after each lane's code, for a column with few ties.

    Unlike `_list_all_cuts` it lists a tied cut more than once, but no iteration has to wait for the
    comparison of the one before.
    """
    waiting = lanes
    while waiting:
        above = lanes_above(space.codes, start, space.codes[start + first_lane(waiting)])
        count = _list_split(lanes & ~above, lanes, place, count, space)
        waiting &= waiting - FIRST_LANE
    return count


@kernel
def list_splits(
    design: SubsetDesign,
    rules: Rules,
    draws: Draws,
    space: BlockSpace,
    block: Block,
    planes: Planes,
    lanes: Mask,
    state: np.uint64,
) -> int:
    """Draw a node's features, list the splits that could be best, and return their number."""
    # The best Gini cut never lies inside a run of one class, so it is beside a lane of the rarer
    # class. With a minimum leaf size that need not hold, so all cuts are then listed.
    with_negative, with_positive = lanes & planes.any_negative, lanes & planes.any_positive
    fewer_negative = count_lanes(with_negative) < count_lanes(with_positive)
    rarer = with_negative if fewer_negative else with_positive
    sides, whole = space.dummy_lanes, signed(lanes)
    state, n_dummies, n_ordered = draw_features(draws, state, space.levels, sides, whole, whole)
    while True:
        count = drawn = 0
        while count < n_dummies:
            place = draws.dummies[count]
            count = _list_split(lanes & sides[feature_of(place)], lanes, place, count, space)
        while drawn < n_ordered:
            place = draws.ordered[drawn]
            column = design.feature_column[feature_of(place)]
            start = fetch_train(block, column, space)
            if not rules.min_leaf_rows:
                count = _list_cuts_beside(start, rarer, lanes, place, count, space)
            elif design.n_codes[column] > 2 * LANES:
                count = _list_cut_after_each(start, lanes, place, count, space)
            else:
                count = _list_all_cuts(start, lanes, place, count, space)
            drawn += 1
        if count:
            return count
        state, n_dummies, n_ordered = draw_another(draws, state, space.levels, sides, whole, whole)


@kernel
def best_listed(
    count: int, node: int, min_leaf_rows: int, planes: Planes, space: BlockSpace
) -> int:
    """Return the index of the best listed split, or -1 if none is allowed."""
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
