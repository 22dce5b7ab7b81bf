"""Growing one two-class tree, from its root down to the blocks.

A node is a stretch of a list of training patterns and a stretch of a list of test patterns. Each
list exists twice, and a split copies a stretch from one copy to the other. A node also has a
histogram of the tabled columns. Only the smaller child's is counted: the larger child's is what
is left of the parent's.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.blocks import BlockSpace, grow_block, make_block_space
from fairsift._forest.compiling import allocating, kernel, stage
from fairsift._forest.cuts import (
    CutSpace,
    accumulate,
    best_boundary,
    best_cut,
    codes_around,
    make_cut_space,
)
from fairsift._forest.draws import child_state, draw_feature, feature_of, tie_place
from fairsift._forest.gini import CONSTANT, NO_KEY, key_gain, key_place, make_key, split_gain
from fairsift._forest.growth import Growth, is_kept, ordered_split, store_leaf, store_split
from fairsift._forest.lanes import LANES, bit_length
from fairsift._forest.layout import (
    FIELD_BITS,
    LEAF,
    ONE_ROW,
    ORDERED,
    Array,
    Design,
    Rules,
    Split,
    may_split,
    positive_share,
    positives,
    signed,
)


class TreeSpace(NamedTuple):
    """Scratch arrays."""

    patterns: Array  # [copy, position]; a node's copy is its depth modulo 2
    test_patterns: Array
    node_tallies: Array  # The tallies of the node at hand, side by side.
    stack: Array
    states: Array
    histograms: Array  # [place on the stack, bin]
    cuts: CutSpace
    block: BlockSpace


class _Node(NamedTuple):
    start: int
    stop: int
    test_start: int
    test_stop: int
    tally: int
    depth: int
    stored_at: int


@allocating
def make_tree_space(design: Design) -> TreeSpace:
    n_patterns = design.codes.shape[1]
    # The smaller child is grown first, so each place on the stack at least halves a node.
    height = bit_length(n_patterns) + 2
    return TreeSpace(
        np.empty((2, n_patterns), np.uint32),
        np.empty((2, n_patterns), np.uint32),
        np.empty(n_patterns, np.int64),
        np.empty((height, 7), np.int64),
        np.empty(height, np.uint64),
        np.empty((height, design.n_bins), np.int64),
        make_cut_space(design),
        make_block_space(design),
    )


@kernel
def _push(space: TreeSpace, place: int, node: _Node, state: np.uint64) -> None:
    saved = space.stack[place]
    saved[0], saved[1], saved[2], saved[3], saved[4], saved[5], saved[6] = node
    space.states[place] = state


@kernel
def _pop(space: TreeSpace, place: int) -> _Node:
    saved = space.stack[place]
    return _Node(saved[0], saved[1], saved[2], saved[3], saved[4], saved[5], saved[6])


@kernel
def _stretches(space: TreeSpace, node: _Node) -> tuple[Array, Array]:
    """The node's training patterns and its test patterns."""
    patterns, tests = space.patterns[node.depth & 1], space.test_patterns[node.depth & 1]
    return patterns[node.start : node.stop], tests[node.test_start : node.test_stop]


@kernel
def _grows(node: _Node, rules: Rules, growth: Growth) -> bool:
    wanted = (node.test_stop > node.test_start) | is_kept(growth)
    return wanted & may_split(node.tally, node.stop - node.start, node.depth, rules)


@kernel
def _fits_block(node: _Node) -> bool:
    return max(node.stop - node.start, node.test_stop - node.test_start) <= LANES


@kernel
def _count(design: Design, patterns: Array, tallies: Array, sign: int, histogram: Array) -> None:
    if len(design.tabled_start) == 0:
        return
    for position in range(len(patterns)):
        pattern = patterns[position]
        tally, codes = sign * tallies[pattern], design.tabled_codes[pattern]
        for tabled in range(len(codes)):
            histogram[design.tabled_start[tabled] + codes[tabled]] += tally


@kernel
def _count_afresh(design: Design, patterns: Array, tallies: Array, histogram: Array) -> None:
    for position in range(len(histogram)):
        histogram[position] = 0
    _count(design, patterns, tallies, 1, histogram)


@kernel
def _best_split(
    design: Design, rules: Rules, growth: Growth, space: TreeSpace, node: _Node, place: int
) -> Split:
    patterns, histogram = _stretches(space, node)[0], space.histograms[place]
    has_tallies = False
    best, below, above, left = NO_KEY, 0, 0, 0
    state = node_state = space.states[place]
    n_left = design.features_tried
    while n_left > 0 or key_gain(best) == CONSTANT:
        state, feature = draw_feature(state, node_state, n_left, growth.last_drawn_by)
        n_left -= 1
        column, level = design.feature_column[feature], design.feature_level[feature]
        first_bin, tie = design.bin_start[column], tie_place(state, feature)
        if level != ORDERED:
            gain = split_gain(histogram[first_bin + level], node.tally, rules.min_leaf_rows)
            best = max(best, make_key(gain, tie))
            continue
        if first_bin >= 0:
            bins = histogram[first_bin : first_bin + design.n_codes[column]]
            accumulate(bins, space.cuts.sums)
            cut = best_boundary(space.cuts.sums[: len(bins)], node.tally, rules.min_leaf_rows)
        else:
            if not has_tallies:
                has_tallies = True
                for position in range(len(patterns)):
                    space.node_tallies[position] = growth.tallies[patterns[position]]
            cut = best_cut(
                design.codes[column],
                patterns,
                space.node_tallies,
                node.tally,
                rules.min_leaf_rows,
                key_gain(best),
                space.cuts,
            )
        if make_key(cut.gain, tie) > best:
            best, left = make_key(cut.gain, tie), cut.left
            if cut.gain >= 0 and first_bin >= 0:
                below, above = cut.code, cut.code + 1
                while histogram[first_bin + above] == 0:
                    above += 1
            elif cut.gain >= 0:
                below, above = codes_around(space.cuts.codes[: len(patterns)], cut.code)
    if key_gain(best) < 0:
        return Split(LEAF, 0, 0, np.nan, 0)
    feature = feature_of(key_place(best))
    winner, level = signed(design.feature_column[feature]), design.feature_level[feature]
    if level == ORDERED:
        return ordered_split(design, winner, below, above, left)
    return Split(winner, level, level, np.nan, histogram[design.bin_start[winner] + level])


@kernel
def partition(column: Array, split: Split, source: Array, target: Array) -> int:
    """Copy the left side to the front of `target` and the right to its back; count the left."""
    n_left, last = np.uint64(0), np.uint64(len(source))
    for position in range(len(source)):
        pattern = source[position]
        offset = (signed(column[pattern]) - split.low) & 0xFFFFFFFF
        # Written to both ends, of which one is overwritten later, to save a branch.
        last -= np.uint64(1)
        target[n_left] = target[last + n_left] = pattern
        n_left += np.uint64(offset <= split.high - split.low)
    return signed(n_left)


@kernel
def _split_node(
    design: Design, growth: Growth, space: TreeSpace, node: _Node, split: Split
) -> tuple[_Node, _Node]:
    start, stop, test_start, test_stop, tally, depth, index = node
    if is_kept(growth):
        index = store_split(design, growth, index, split)
    below = _Node(start, stop, test_start, test_stop, tally, depth + 1, index)
    column = design.codes[split.column]
    source, target = _stretches(space, node), _stretches(space, below)
    middle = start + partition(column, split, source[0], target[0])
    test_middle = test_start + partition(column, split, source[1], target[1])
    return (
        _Node(start, middle, test_start, test_middle, split.left, depth + 1, index),
        _Node(middle, stop, test_middle, test_stop, tally - split.left, depth + 1, index + 1),
    )


@kernel
def _push_children(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    place: int,
    left: _Node,
    right: _Node,
) -> None:
    """The larger child takes its parent's place and histogram, and the smaller goes on top."""
    right_is_smaller = right.stop - right.start < left.stop - left.start
    small, large = (right, left) if right_is_smaller else (left, right)
    state = space.states[place]
    _push(space, place, large, child_state(state, not right_is_smaller))
    _push(space, place + 1, small, child_state(state, right_is_smaller))
    of_large, of_small = space.histograms[place], space.histograms[place + 1]
    if _grows(small, rules, growth) and not _fits_block(small):
        _count_afresh(design, _stretches(space, small)[0], growth.tallies, of_small)
        for position in range(len(of_large)):
            of_large[position] -= of_small[position]
    elif _grows(large, rules, growth) and not _fits_block(large):
        _count(design, _stretches(space, small)[0], growth.tallies, -1, of_large)


@kernel
def _tally_bootstrap(
    design: Design, rules: Rules, outcome: Array, drawn: Array, tallies: Array, patterns: Array
) -> tuple[int, int]:
    """Tally each pattern and list those that were drawn; give their number and their total."""
    for pattern in range(len(tallies)):
        tallies[pattern] = 0
    one_row = ONE_ROW if rules.min_leaf_rows else 0
    for row in range(len(drawn)):
        count = signed(drawn[row])
        tally = (count << FIELD_BITS * signed(outcome[row])) + one_row * (count > 0)
        tallies[design.pattern_of_row[row]] += tally
    n_drawn, total = np.uint64(0), 0
    for pattern in range(min(len(tallies), len(drawn))):
        patterns[n_drawn] = pattern
        n_drawn += np.uint64(tallies[pattern] != 0)
        total += tallies[pattern]
    return signed(n_drawn), total


@stage
def grow_tree(
    design: Design,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    outcome: Array,
    drawn: Array,
    root_state: np.uint64,
    test_patterns: Array,
) -> None:
    """Grow a tree on one bootstrap, and add its vote to each of `test_patterns`."""
    n_drawn, total = _tally_bootstrap(
        design, rules, outcome, drawn, growth.tallies, space.patterns[0]
    )
    for position in range(len(test_patterns)):
        space.test_patterns[0, position] = test_patterns[position]
    index = store_leaf(growth, total) if is_kept(growth) else 0
    root = _Node(0, n_drawn, 0, len(test_patterns), total, 0, index)
    _push(space, 0, root, root_state)
    _count_afresh(design, _stretches(space, root)[0], growth.tallies, space.histograms[0])
    place = 0
    while place >= 0:
        node = _pop(space, place)
        patterns, tests = _stretches(space, node)
        if _grows(node, rules, growth):
            if _fits_block(node):
                grow_block(
                    design,
                    rules,
                    growth,
                    space.block,
                    patterns,
                    tests,
                    space.states[place],
                    node.tally,
                    node.depth,
                    node.stored_at,
                )
                place -= 1
                continue
            split = _best_split(design, rules, growth, space, node, place)
            if split.column != LEAF:
                left, right = _split_node(design, growth, space, node, split)
                _push_children(design, rules, growth, space, place, left, right)
                place += 1
                continue
        if positives(node.tally):
            share = positive_share(node.tally)
            for position in range(len(tests)):
                growth.votes[tests[position]] += share
        place -= 1
