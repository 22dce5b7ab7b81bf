"""Subtrees of at most 64 training and 64 test patterns, in which nothing moves.

Each pattern is a lane and each node a mask. One vector comparison gives the left side of a split,
and population counts against the bit planes of the lanes' tallies give that side's tally.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import allocating, kernel, stage
from fairsift._forest.draws import child_state, draw_feature, feature_of, tie_place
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
    ALL_LANES,
    FIRST_LANE,
    LANES,
    NO_LANES,
    count_lanes,
    first_lane,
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
    Rules,
    Split,
    may_split,
    negatives,
    positive_share,
    positives,
    signed,
)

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
    tallies: Array
    rare_planes: Array
    rare_bits: Array
    left_lanes: Array  # [feature]; the left side of its best split
    stack: Array
    leaves: Array


class _Planes(NamedTuple):
    """For each bit of a tally, the lanes that have it."""

    negatives: tuple[Mask, Mask, Mask]
    positives: tuple[Mask, Mask, Mask]
    n_rare: int
    any_negative: Mask
    any_positive: Mask


@allocating
def make_block_space(design: Design) -> BlockSpace:
    n_columns, dtype = design.codes.shape[0], design.codes.dtype
    space = BlockSpace(
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns * LANES, dtype),
        np.empty(n_columns, np.uint64),
        np.empty(n_columns, np.uint64),
        np.empty(LANES, np.int64),
        np.empty(64, np.uint64),
        np.empty(64, np.int64),
        np.empty(len(design.feature_column), np.uint64),
        np.empty(LANES + 1, _NODE),
        np.empty(LANES + 1, _NODE),
    )
    space.fetched[:] = 0
    space.test_fetched[:] = 0
    return space


@kernel
def _first_lanes(count: int) -> Mask:
    return ALL_LANES >> np.uint64(LANES - count) if count else NO_LANES


@kernel
def _fetch(
    design: Design, column: int, patterns: Array, block: np.uint64, codes: Array, fetched: Array
) -> int:
    """Make sure that a column's codes are in their lanes, and say where those start."""
    start = signed(column) * LANES
    if fetched[column] != block:
        fetched[column] = block
        source, lanes = design.codes[column], codes[start:]
        for lane in range(len(patterns)):
            lanes[lane] = source[patterns[lane]]
    return start


@kernel
def _three_planes(tallies: Array, bit: int) -> tuple[Mask, Mask, Mask]:
    return (
        lanes_with_bit(tallies, 0, bit),
        lanes_with_bit(tallies, 0, bit + 1),
        lanes_with_bit(tallies, 0, bit + 2),
    )


@kernel
def _make_planes(patterns: Array, tallies: Array, space: BlockSpace) -> _Planes:
    bits_used = 0
    for lane in range(len(patterns)):
        tally = space.tallies[lane] = tallies[patterns[lane]]
        bits_used |= tally
    negative, positive = _three_planes(space.tallies, 0), _three_planes(space.tallies, FIELD_BITS)
    any_negative = negative[0] | negative[1] | negative[2]
    any_positive = positive[0] | positive[1] | positive[2]
    rare, n_rare = bits_used & ~_USUAL_BITS, 0
    while rare:
        bit = space.rare_bits[n_rare] = first_lane(np.uint64(rare))
        plane = space.rare_planes[n_rare] = lanes_with_bit(space.tallies, 0, bit)
        any_negative |= plane if bit < FIELD_BITS else NO_LANES
        any_positive |= plane if FIELD_BITS <= bit < 2 * FIELD_BITS else NO_LANES
        rare &= rare - 1
        n_rare += 1
    return _Planes(negative, positive, n_rare, any_negative, any_positive)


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
    for rare in range(planes.n_rare):
        tally += count_lanes(lanes & space.rare_planes[rare]) << space.rare_bits[rare]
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
    patterns: Array,
    block: np.uint64,
    planes: _Planes,
    lanes: Mask,
    node: int,
    node_state: np.uint64,
) -> int:
    """The key of the best feature that the node draws. Its left side is in `left_lanes`."""
    best, state, n_left = NO_KEY, node_state, design.features_tried
    while n_left > 0 or key_gain(best) == CONSTANT:
        state, feature = draw_feature(state, node_state, n_left, growth.last_drawn_by)
        n_left -= 1
        column, level = design.feature_column[feature], design.feature_level[feature]
        start = _fetch(design, column, patterns, block, space.codes, space.fetched)
        if level != ORDERED:
            left = lanes & lanes_equal(space.codes, start, level)
            if (left == NO_LANES) | (left == lanes):
                continue
            gain = split_gain(_tally(left, planes, space), node, rules.min_leaf_rows)
        elif rules.min_leaf_rows:
            gain, left = _best_cut_anywhere(start, lanes, node, rules.min_leaf_rows, planes, space)
        else:
            gain, left = _best_cut_beside_minority(start, lanes, node, planes, space)
        space.left_lanes[feature] = left
        best = max(best, make_key(gain, tie_place(state, feature)))
    return best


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
    patterns: Array,
    test_patterns: Array,
    block: np.uint64,
    tally: int,
    depth: int,
    index: int,
) -> None:
    """Grow the whole subtree of a node that may split, whose random state is `block`."""
    planes = _make_planes(patterns, growth.tallies, space)
    lanes, tests = _first_lanes(len(patterns)), _first_lanes(len(test_patterns))
    _put(space.stack, 0, lanes, tests, block, tally, depth, index)
    n_waiting, n_mixed_leaves, in_positive_leaves = 1, 0, NO_LANES
    while n_waiting:
        n_waiting -= 1
        node = space.stack[np.uint64(n_waiting)]
        lanes, tests, state = node["lanes"], node["tests"], node["state"]
        tally, depth, index = node["tally"], node["depth"] + 1, node["index"]
        best = _best_feature(
            design, rules, growth, space, patterns, block, planes, lanes, tally, state
        )
        if key_gain(best) < 0:
            _note_leaf(space.leaves, n_mixed_leaves, tests, tally)
            n_mixed_leaves += 1
            continue
        feature = feature_of(key_place(best))
        column, level = signed(design.feature_column[feature]), design.feature_level[feature]
        left = space.left_lanes[feature]
        left_tally = _tally(left, planes, space)
        start = _fetch(design, column, test_patterns, block, space.test_codes, space.test_fetched)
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
    _cast_votes(in_positive_leaves, 1.0, test_patterns, growth.votes)
    for position in range(n_mixed_leaves):
        leaf = space.leaves[position]
        _cast_votes(leaf["tests"], positive_share(leaf["tally"]), test_patterns, growth.votes)
