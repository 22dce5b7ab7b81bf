"""Growing one two-class tree depth first, from its root down to the blocks (see `layout`).

A node is a range in a list of training patterns and a range in a list of test patterns, which a
split partitions in place. A node also has a histogram. Only the smaller child's patterns are
counted, and the larger child's histogram is the parent's minus those (histogram subtraction).
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.block_grower import grow_block
from fairsift._forest.block_splitting import Block, BlockSpace, make_block_space
from fairsift._forest.compiling import kernel, set_up, stage
from fairsift._forest.criterion import CONSTANT, NO_KEY, key_gain, key_place, make_key, split_gain
from fairsift._forest.growth import Growth, is_kept, split_on, store_root, store_split
from fairsift._forest.histogram import (
    Counted,
    HistogramSpace,
    clear,
    count_into,
    histogram_size,
    make_histogram_space,
)
from fairsift._forest.lanes import LANES, bit_length
from fairsift._forest.layout import (
    FIELD_BITS,
    LEAF,
    ONE_ROW,
    ORDERED,
    Array,
    NodeSplit,
    Rows,
    Rules,
    SubsetDesign,
    may_split,
    n_draws,
    positive_share,
    positives,
    signed,
)
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import make_rows, partition, put_row, rows_from
from fairsift._forest.sampling import child_state, draw_another, draw_features, feature_of
from fairsift._forest.splitting import (
    CutSpace,
    best_cut,
    best_of_bins,
    codes_around,
    count_column,
    make_cut_space,
)


class TreeSpace(NamedTuple):
    """Scratch arrays for growing one two-class tree."""

    tallies: Array  # [pattern]
    train: Rows
    test: Rows
    stack: Array
    states: Array
    counting: HistogramSpace
    histograms: Array  # [height on the stack, bin]
    cuts: CutSpace
    block: BlockSpace


class _Node(NamedTuple):
    """A node on the stack: its ranges of patterns, its tally and depth, and its stored index."""

    start: int
    stop: int
    test_start: int
    test_stop: int
    tally: int
    depth: int
    stored_at: int


@set_up
def make_tree_space(memory: Array, design: SubsetDesign, n_train_rows: int) -> TreeSpace:
    # Patterns are numbered in order of appearance, so those of training rows come first.
    n_train = min(design.n_patterns, n_train_rows)
    n_test = min(design.n_patterns, len(design.pattern_of_row) - n_train_rows)
    # The smaller child is grown first, so each step up the stack at least halves a node.
    height = bit_length(n_train) + 2
    return TreeSpace(
        zeros(memory, n_train, np.int64),
        make_rows(memory, design, n_train),
        make_rows(memory, design, n_test),
        zeros(memory, (height, 7), np.int64),
        zeros(memory, height, np.uint64),
        make_histogram_space(memory, design),
        zeros(memory, (height, histogram_size(design)), np.int64),
        make_cut_space(memory, design),
        make_block_space(memory, design),
    )


@kernel
def _push(space: TreeSpace, height: int, node: _Node, state: np.uint64) -> None:
    saved = space.stack[height]
    saved[0], saved[1], saved[2], saved[3], saved[4], saved[5], saved[6] = node
    space.states[height] = state


@kernel
def _pop(space: TreeSpace, height: int) -> _Node:
    saved = space.stack[height]
    return _Node(saved[0], saved[1], saved[2], saved[3], saved[4], saved[5], saved[6])


@kernel
def _grows(node: _Node, rules: Rules, growth: Growth) -> bool:
    """Return whether to try to split a node. Unless trees are stored, a test row must reach it."""
    wanted = (node.test_stop > node.test_start) | is_kept(growth)
    return wanted & may_split(node.tally, node.stop - node.start, node.depth, rules)


@kernel
def _fits_block(node: _Node) -> bool:
    return max(node.stop - node.start, node.test_stop - node.test_start) <= LANES


@kernel
def _best_ordered(
    design: SubsetDesign,
    min_leaf_rows: int,
    space: TreeSpace,
    node: _Node,
    histogram: Array,
    places: Array,
    best: int,
) -> tuple[int, int, int, int]:
    """Search the drawn ordered features for a split whose key beats `best`.

    Returns the best key so far and, if it is a new one, the codes on either side of its cut and the
    tally of its left side. `places` is overwritten.
    """
    rows, size, cuts = rows_from(space.train, node.start), node.stop - node.start, space.cuts
    below = above = left = n_wide = 0
    # Columns with few codes are cheap and go first, so that the branch-and-bound search of the
    # others starts from a higher gain.
    for drawn in range(len(places)):
        place = places[drawn]
        column = design.feature_column[feature_of(place)]
        n_codes = design.n_codes[column]
        if design.bin_start[column] >= 0:
            bins = histogram[design.bin_start[column] :][:n_codes]
        elif n_codes <= size + LANES:
            bins = cuts.range_sums[:n_codes]
            count_column(rows, size, column, bins)
        else:
            places[n_wide] = place
            n_wide += 1
            continue
        cut, next_code = best_of_bins(bins, node.tally, min_leaf_rows, cuts)
        if make_key(cut.gain, place) > best:
            best, below, above, left = make_key(cut.gain, place), cut.code, next_code, cut.left
    for drawn in range(n_wide):
        place = places[drawn]
        column = design.feature_column[feature_of(place)]
        cut = best_cut(rows, size, column, node.tally, min_leaf_rows, key_gain(best), cuts)
        if make_key(cut.gain, place) > best:
            best, left = make_key(cut.gain, place), cut.left
            below, above = codes_around(cuts.codes[:size], cut.code)
    return best, below, above, left


@kernel
def _best_split(
    design: SubsetDesign, rules: Rules, growth: Growth, space: TreeSpace, node: _Node, height: int
) -> NodeSplit:
    """Draw a node's features and return its best split, whose column is LEAF if none is allowed."""
    histogram, draws, state = space.histograms[height], growth.draws, space.states[height]
    state, n_dummies, n_ordered = draw_features(
        draws, state, design.feature_level, histogram, -1, node.tally
    )
    best = NO_KEY
    while True:
        for drawn in range(n_dummies):
            place = draws.dummies[drawn]
            gain = split_gain(histogram[feature_of(place)], node.tally, rules.min_leaf_rows)
            best = max(best, make_key(gain, place))
        places = draws.ordered[:n_ordered]
        best, below, above, left = _best_ordered(
            design, rules.min_leaf_rows, space, node, histogram, places, best
        )
        if key_gain(best) != CONSTANT:
            break
        state, n_dummies, n_ordered = draw_another(
            draws, state, design.feature_level, histogram, -1, node.tally
        )
    if key_gain(best) < 0:
        return NodeSplit(LEAF, 0, 0, np.nan, 0)
    feature = feature_of(key_place(best))
    left = left if design.feature_level[feature] == ORDERED else histogram[feature]
    return split_on(design, feature, below, above, left)


@kernel
def _split_node(
    design: SubsetDesign, growth: Growth, space: TreeSpace, node: _Node, split: NodeSplit
) -> tuple[_Node, _Node, bool]:
    """Partition a node's patterns in place, moving the side with fewer draws to the front.

    Returns the front child, the back child, and whether the front one is the right child.
    """
    start, stop, test_start, test_stop, tally, depth, index = node
    if is_kept(growth):
        index = store_split(design, growth, index, split)
    is_right = 2 * n_draws(split.left) > n_draws(tally)
    train, test = rows_from(space.train, start), rows_from(space.test, test_start)
    n_tests = test_stop - test_start
    middle = start + partition(train, stop - start, split, is_right, space.cuts.codes)
    test_middle = test_start + partition(test, n_tests, split, is_right, space.cuts.codes)
    front = tally - split.left if is_right else split.left
    return (
        _Node(start, middle, test_start, test_middle, front, depth + 1, index + is_right),
        _Node(middle, stop, test_middle, test_stop, tally - front, depth + 1, index + 1 - is_right),
        is_right,
    )


@kernel
def _push_children(
    design: SubsetDesign,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    height: int,
    front: _Node,
    back: _Node,
    front_is_right: bool,
) -> None:
    """Put both children on the stack, and compute the histograms that they will need.

    The larger child takes its parent's slot and histogram, and the smaller goes on top.
    """
    front_is_smaller = front.stop - front.start < back.stop - back.start
    small, large = (front, back) if front_is_smaller else (back, front)
    right_is_smaller = front_is_right == front_is_smaller
    state = space.states[height]
    _push(space, height, large, child_state(state, not right_is_smaller))
    _push(space, height + 1, small, child_state(state, right_is_smaller))
    of_large, of_small = space.histograms[height], space.histograms[height + 1]
    rows, count = rows_from(space.train, small.start), small.stop - small.start
    parent = Counted(of_large, small.tally + large.tally)
    if _grows(small, rules, growth) and not _fits_block(small):
        clear(of_small, design.n_bins)
        count_into(design, rows, count, 1, Counted(of_small, small.tally), parent, space.counting)
        for position in range(design.n_bins):
            of_large[position] -= of_small[position]
    elif _grows(large, rules, growth) and not _fits_block(large):
        count_into(design, rows, count, -1, Counted(of_large, small.tally), parent, space.counting)


@kernel
def _tally_bootstrap(
    design: SubsetDesign, rules: Rules, outcome: Array, drawn: Array, tallies: Array, train: Rows
) -> tuple[int, int]:
    """Tally each pattern's bootstrap draws, and list the drawn patterns in `train`.

    Returns the number of those patterns and their total tally.
    """
    for pattern in range(len(tallies)):
        tallies[pattern] = 0
    one_row = ONE_ROW if rules.min_leaf_rows else 0
    for row in range(len(drawn)):
        count = signed(drawn[row])
        tally = (count << FIELD_BITS * signed(outcome[row])) + one_row * (count > 0)
        tallies[design.pattern_of_row[row]] += tally
    n_drawn = total = 0
    for pattern in range(len(tallies)):
        put_row(design, pattern, tallies[pattern], train, n_drawn)
        n_drawn += tallies[pattern] != 0
        total += tallies[pattern]
    return n_drawn, total


@stage
def grow_tree(
    design: SubsetDesign,
    rules: Rules,
    growth: Growth,
    space: TreeSpace,
    outcome: Array,
    drawn: Array,
    root_state: np.uint64,
    test_patterns: Array,
) -> None:
    """Grow a tree on one bootstrap sample, and add its vote to each of `test_patterns`."""
    n_drawn, total = _tally_bootstrap(design, rules, outcome, drawn, space.tallies, space.train)
    for position in range(len(test_patterns)):
        put_row(design, test_patterns[position], test_patterns[position], space.test, position)
    index = store_root(growth, total) if is_kept(growth) else 0
    root = _Node(0, n_drawn, 0, len(test_patterns), total, 0, index)
    _push(space, 0, root, root_state)
    counted = Counted(space.histograms[0], total)
    clear(counted.bins, design.n_bins)
    count_into(design, space.train, n_drawn, 1, counted, counted, space.counting)
    height = 0
    while height >= 0:
        node = _pop(space, height)
        tests, n_tests = rows_from(space.test, node.test_start), node.test_stop - node.test_start
        if _grows(node, rules, growth):
            if _fits_block(node):
                train = rows_from(space.train, node.start)
                block = Block(train, node.stop - node.start, tests, n_tests, space.states[height])
                grow_block(
                    design,
                    rules,
                    growth,
                    space.block,
                    block,
                    node.tally,
                    node.depth,
                    node.stored_at,
                )
                height -= 1
                continue
            split = _best_split(design, rules, growth, space, node, height)
            if split.column != LEAF:
                front, back, is_right = _split_node(design, growth, space, node, split)
                _push_children(design, rules, growth, space, height, front, back, is_right)
                height += 1
                continue
        if positives(node.tally):
            share = positive_share(node.tally)
            for position in range(n_tests):
                growth.votes[tests.tags[position]] += share
        height -= 1
