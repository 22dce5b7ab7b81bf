"""Subtrees of at most 64 training and 64 test patterns, in which nothing moves.

Each pattern is a lane and each node a mask. One vector comparison gives the left side of a split,
and population counts against the bit planes of the lanes' tallies give that side's tally.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import allocating, kernel, stage
from fairsift._forest.draws import child_state, draw_another, draw_features, feature_of
from fairsift._forest.gini import (
    CONSTANT,
    NO_KEY,
    key_gain,
    key_place,
    make_key,
    midpoint,
    split_gain,
)
from fairsift._forest.growth import Growth, is_kept, store_split
from fairsift._forest.lanes import (
    FIRST_LANE,
    LANES,
    NO_LANES,
    count_lanes,
    first_lane,
    first_lanes,
    highest_code,
    lanes_above,
    lanes_below,
    lanes_equal,
    lanes_with_bit,
    lowest_code,
)
from fairsift._forest.layout import (
    FIELD_BITS,
    ORDERED,
    Array,
    Design,
    Rows,
    Rules,
    Split,
    may_split,
    negatives,
    positive_share,
    positives,
    signed,
)
from fairsift._forest.rows import read_column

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
# A bootstrap seldom draws a row eight times, so three planes of each class are held in registers.
_USUAL_BITS = 7 | 7 << FIELD_BITS


class BlockSpace(NamedTuple):
    """Scratch arrays. A column's codes are fetched when a node first needs them."""

    codes: Array  # [column * LANES + lane]
    test_codes: Array
    fetched: Array  # [column]; the state of the block that the codes are from
    test_fetched: Array
    rare_planes: Array  # [bit]
    dummy_lanes: Array  # [feature]; the lanes that have it, and none for an ordered column
    left_lanes: Array  # [feature]; the left side of its best split
    stack: Array
    leaves: Array


class Block(NamedTuple):
    train: Rows  # The block's patterns come first.
    n_train: int
    test: Rows
    n_test: int
    state: np.uint64


class _Planes(NamedTuple):
    """For each bit of a tally, the lanes that have it."""

    negatives: tuple[Mask, Mask, Mask]
    positives: tuple[Mask, Mask, Mask]
    rare_bits: int
    any_negative: Mask
    any_positive: Mask


@allocating
def make_block_space(design: Design) -> BlockSpace:
    n_columns, dtype = len(design.n_codes), design.codes.dtype
    space = BlockSpace(
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns, np.uint64),
        np.empty(n_columns, np.uint64),
        np.empty(64, np.uint64),
        np.empty(len(design.feature_column), np.uint64),
        np.empty(len(design.feature_column), np.uint64),
        np.empty(LANES + 1, _NODE),
        np.empty(LANES + 1, _NODE),
    )
    space.dummy_lanes[:] = 0
    space.fetched[:] = 0
    space.test_fetched[:] = 0
    return space


@kernel
def _fetch(
    rows: Rows, count: int, column: int, state: np.uint64, codes: Array, fetched: Array
) -> int:
    """Make sure that a column's codes are in their lanes, and say where those start."""
    start = signed(column) * LANES
    if fetched[column] != state:
        fetched[column] = state
        read_column(rows, count, column, codes[start:])
    return start


@kernel
def _fetch_train(block: Block, column: int, space: BlockSpace) -> int:
    return _fetch(block.train, block.n_train, column, block.state, space.codes, space.fetched)


@kernel
def _fetch_test(block: Block, column: int, space: BlockSpace) -> int:
    codes, fetched = space.test_codes, space.test_fetched
    return _fetch(block.test, block.n_test, column, block.state, codes, fetched)


@kernel
def _find_dummies(design: Design, block: Block, space: BlockSpace) -> None:
    for column in range(len(design.n_codes)):
        if not design.has_dummies[column]:
            continue
        start = _fetch_train(block, column, space)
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
def _make_planes(block: Block, space: BlockSpace) -> _Planes:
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
    return _Planes(negative, positive, bits_used & ~_USUAL_BITS, any_negative, any_positive)


@kernel
def _count_draws(lanes: Mask, planes: tuple[Mask, Mask, Mask]) -> int:
    ones, twos, fours = planes
    return (
        count_lanes(lanes & ones) + 2 * count_lanes(lanes & twos) + 4 * count_lanes(lanes & fours)
    )


@kernel
def _tally(lanes: Mask, planes: _Planes, space: BlockSpace) -> int:
    tally = _count_draws(lanes, planes.negatives)
    tally += _count_draws(lanes, planes.positives) << FIELD_BITS
    rare = planes.rare_bits
    while rare:
        bit = first_lane(np.uint64(rare))
        tally += count_lanes(lanes & space.rare_planes[np.uint64(bit)]) << bit
        rare &= rare - 1
    return tally


@kernel
def _best_cut_beside_minority(
    start: int, lanes: Mask, node: int, planes: _Planes, space: BlockSpace
) -> tuple[int, Mask]:
    """The best cut never parts two runs of one class, so it lies beside a lane of the rarer."""
    with_negative, with_positive = lanes & planes.any_negative, lanes & planes.any_positive
    fewer_negative = count_lanes(with_negative) < count_lanes(with_positive)
    waiting = with_negative if fewer_negative else with_positive
    best, best_left = NO_KEY, NO_LANES
    while waiting:
        code = space.codes[start + first_lane(waiting)]
        before = lanes & lanes_below(space.codes, start, code)
        through = lanes & ~lanes_above(space.codes, start, code)
        waiting &= ~(before ^ through)
        for left in (before, through):
            key = make_key(split_gain(_tally(left, planes, space), node, 0), count_lanes(left))
            best_left = left if key > best else best_left
            best = max(best, key)
    return key_gain(best), best_left


@kernel
def _best_cut_anywhere(
    start: int, lanes: Mask, node: int, min_leaf_rows: int, planes: _Planes, space: BlockSpace
) -> tuple[int, Mask]:
    """With a least leaf size, the best cut that is allowed may lie inside a run."""
    waiting = lanes
    best, best_left = NO_KEY, NO_LANES
    while waiting:
        code = space.codes[start + first_lane(waiting)]
        left = lanes & ~lanes_above(space.codes, start, code)
        waiting &= ~lanes_equal(space.codes, start, code)
        gain = split_gain(_tally(left, planes, space), node, min_leaf_rows)
        key = make_key(gain, count_lanes(left))
        best_left = left if key > best else best_left
        best = max(best, key)
    return key_gain(best), best_left


@kernel
def _best_feature(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: BlockSpace,
    block: Block,
    planes: _Planes,
    lanes: Mask,
    node: int,
    node_state: np.uint64,
) -> int:
    """The key of the best feature that the node draws. Its left side is in `left_lanes`."""
    draws, sides, min_rows = growth.draws, space.dummy_lanes, rules.min_leaf_rows
    state, n_dummies, n_ordered = draw_features(design, draws, node_state, sides, lanes, lanes)
    best = NO_KEY
    while True:
        for drawn in range(n_dummies):
            place = draws.dummies[drawn]
            left = space.left_lanes[feature_of(place)] = lanes & sides[feature_of(place)]
            best = max(
                best, make_key(split_gain(_tally(left, planes, space), node, min_rows), place)
            )
        for drawn in range(n_ordered):
            place = draws.ordered[drawn]
            column = design.feature_column[feature_of(place)]
            start = _fetch_train(block, column, space)
            if min_rows:
                gain, left = _best_cut_anywhere(start, lanes, node, min_rows, planes, space)
            else:
                gain, left = _best_cut_beside_minority(start, lanes, node, planes, space)
            space.left_lanes[feature_of(place)] = left
            best = max(best, make_key(gain, place))
        if key_gain(best) != CONSTANT:
            return best
        state, n_dummies, n_ordered = draw_another(design, draws, state, sides, lanes, lanes)


@kernel
def _cut_tests(
    design: Design, column: int, left: Mask, right: Mask, tests: Mask, space: BlockSpace
) -> tuple[float, Mask]:
    """The threshold midway between two sides, and the test lanes that go left of it."""
    start, values = column * LANES, design.values[design.value_start[column] :]
    below, above = highest_code(space.codes, start, left), lowest_code(space.codes, start, right)
    threshold = midpoint(values[below], values[above])
    tests_left = tests & ~lanes_above(space.test_codes, start, below)
    between = tests & ~tests_left & lanes_below(space.test_codes, start, above)
    while between:
        lane = first_lane(between)
        goes_left = values[space.test_codes[start + lane]] <= threshold
        tests_left |= np.uint64(goes_left) << np.uint64(lane)
        between &= between - FIRST_LANE
    return threshold, tests_left


@kernel
def _put(
    nodes: Array,
    place: int,
    lanes: Mask,
    tests: Mask,
    state: np.uint64,
    tally: int,
    depth: int,
    index: int,
) -> None:
    node = nodes[np.uint64(place)]
    node["lanes"], node["tests"], node["state"] = lanes, tests, state
    node["tally"], node["depth"], node["index"] = tally, depth, index


@kernel
def _note_leaf(leaves: Array, place: int, tests: Mask, tally: int) -> None:
    leaf = leaves[np.uint64(place)]
    leaf["tests"], leaf["tally"] = tests, tally


@kernel
def _cast_votes(tests: Mask, share: float, test_patterns: Array, votes: Array) -> None:
    while tests:
        votes[test_patterns[first_lane(tests)]] += share
        tests &= tests - FIRST_LANE


@stage
def grow_block(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: BlockSpace,
    block: Block,
    tally: int,
    depth: int,
    index: int,
) -> None:
    """Grow the whole subtree of a node that may split."""
    planes = _make_planes(block, space)
    _find_dummies(design, block, space)
    lanes, tests = first_lanes(block.n_train), first_lanes(block.n_test)
    _put(space.stack, 0, lanes, tests, block.state, tally, depth, index)
    n_waiting, n_mixed_leaves, in_positive_leaves = 1, 0, NO_LANES
    while n_waiting:
        n_waiting -= 1
        node = space.stack[np.uint64(n_waiting)]
        lanes, tests, state = node["lanes"], node["tests"], node["state"]
        tally, depth, index = node["tally"], node["depth"] + 1, node["index"]
        best = _best_feature(design, rules, growth, space, block, planes, lanes, tally, state)
        if key_gain(best) < 0:
            _note_leaf(space.leaves, n_mixed_leaves, tests, tally)
            n_mixed_leaves += 1
            continue
        feature = feature_of(key_place(best))
        column, level = signed(design.feature_column[feature]), design.feature_level[feature]
        left = space.left_lanes[feature]
        left_tally = _tally(left, planes, space)
        start = _fetch_test(block, column, space)
        if level == ORDERED:
            threshold, tests_left = _cut_tests(design, column, left, lanes ^ left, tests, space)
        else:
            threshold, tests_left = np.nan, tests & lanes_equal(space.test_codes, start, level)
        if is_kept(growth):
            split = Split(column, level, level, threshold, left_tally)
            index = store_split(design, growth, index, split)
        for is_right in (False, True):
            side = lanes ^ left if is_right else left
            side_tests = tests ^ tests_left if is_right else tests_left
            side_tally = tally - left_tally if is_right else left_tally
            # Each side is written down both as a node and as a leaf, and then counted as one or
            # the other: which it is can't be predicted, and a branch would cost more.
            side_state, side_index = child_state(state, is_right), index + is_right
            _put(
                space.stack, n_waiting, side, side_tests, side_state, side_tally, depth, side_index
            )
            _note_leaf(space.leaves, n_mixed_leaves, side_tests, side_tally)
            grows = may_split(side_tally, count_lanes(side), depth, rules)
            mixed = (negatives(side_tally) > 0) & (positives(side_tally) > 0)
            n_waiting += grows & ((side_tests != NO_LANES) | is_kept(growth))
            n_mixed_leaves += (not grows) & mixed & (side_tests != NO_LANES)
            in_positive_leaves |= side_tests * np.uint64(negatives(side_tally) == 0)
    _cast_votes(in_positive_leaves, 1.0, block.test.tags, growth.votes)
    for position in range(n_mixed_leaves):
        leaf = space.leaves[position]
        _cast_votes(leaf["tests"], positive_share(leaf["tally"]), block.test.tags, growth.votes)
