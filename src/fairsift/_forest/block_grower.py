"""Growing a *block*: a subtree with at most 64 training and 64 test patterns.

Each pattern is a SIMD lane and each node is a bit mask, so a split moves no data. One vector
comparison gives the left side of a split. Population counts of that mask against the bit planes of
the lanes' tallies give that side's tally.
"""

import numpy as np

from fairsift._forest.block_splitting import (
    Block,
    BlockSpace,
    Mask,
    best_listed,
    fetch_test,
    find_dummies,
    list_splits,
    make_planes,
)
from fairsift._forest.compiling import kernel, stage
from fairsift._forest.criterion import midpoint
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
    lowest_code,
)
from fairsift._forest.layout import (
    ORDERED,
    Array,
    NodeSplit,
    Rules,
    SubsetDesign,
    may_split,
    negatives,
    positive_share,
    positives,
    signed,
)
from fairsift._forest.sampling import child_state, feature_of


@kernel
def _cut_tests(
    design: SubsetDesign, column: int, left: Mask, right: Mask, tests: Mask, space: BlockSpace
) -> tuple[float, Mask]:
    """Return the threshold midway between a split's two sides, and the test lanes that go left."""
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
    """Write a node into a slot of the stack."""
    node = nodes[place]
    node["lanes"], node["tests"], node["state"] = lanes, tests, state
    node["tally"], node["depth"], node["index"] = tally, depth, index


@kernel
def _note_leaf(leaves: Array, place: int, tests: Mask, tally: int) -> None:
    leaf = leaves[place]
    leaf["tests"], leaf["tally"] = tests, tally


@kernel
def _cast_votes(tests: Mask, share: float, test_patterns: Array, votes: Array) -> None:
    """Add `share` to the votes of each test pattern in the mask."""
    while tests:
        votes[test_patterns[first_lane(tests)]] += share
        tests &= tests - FIRST_LANE


@stage
def grow_block(
    design: SubsetDesign,
    rules: Rules,
    growth: Growth,
    space: BlockSpace,
    block: Block,
    tally: int,
    depth: int,
    index: int,
) -> None:
    """Grow the whole subtree of a node that may split, and add its votes to the test patterns."""
    planes = make_planes(block, space)
    find_dummies(design, block, space)
    lanes, tests = first_lanes(block.n_train), first_lanes(block.n_test)
    _put(space.stack, 0, lanes, tests, block.state, tally, depth, index)
    n_waiting, n_mixed_leaves, in_positive_leaves = 1, 0, NO_LANES
    while n_waiting:
        n_waiting -= 1
        node = space.stack[n_waiting]
        lanes, tests, state = node["lanes"], node["tests"], node["state"]
        tally, depth, index = node["tally"], node["depth"] + 1, node["index"]
        count = list_splits(design, rules, growth.draws, space, block, planes, lanes, state)
        best = best_listed(count, tally, rules.min_leaf_rows, planes, space)
        if best < 0:
            _note_leaf(space.leaves, n_mixed_leaves, tests, tally)
            n_mixed_leaves += 1
            continue
        feature = feature_of(space.places[best])
        column, level = signed(design.feature_column[feature]), design.feature_level[feature]
        left, left_tally = space.lefts[best], space.tallies[best]
        start = fetch_test(block, column, space)
        if level == ORDERED:
            threshold, tests_left = _cut_tests(design, column, left, lanes ^ left, tests, space)
        else:
            threshold, tests_left = np.nan, tests & lanes_equal(space.test_codes, start, level)
        if is_kept(growth):
            split = NodeSplit(column, level, level, threshold, left_tally)
            index = store_split(design, growth, index, split)
        for is_right in (False, True):
            side = lanes ^ left if is_right else left
            side_tests = tests ^ tests_left if is_right else tests_left
            side_tally = tally - left_tally if is_right else left_tally
            # Each side is written both to the stack and to the leaves, and at most one of the two
            # counters advances. A branch here would often be mispredicted, which costs more.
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
