"""Growing a tree on more than two classes.

Packed tallies and the upper bound in `splitting` work only for two classes, so this grower uses the
classic scan: it visits a column's codes in order, and moves one row at a time from the right side
to the left. It draws features and stores trees as the two-class grower does.
"""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel, set_up, stage
from fairsift._forest.criterion import CONSTANT, NO_KEY, TOO_SMALL, key_gain, key_place, make_key
from fairsift._forest.growth import Growth, add_children, add_leaf, split_on
from fairsift._forest.lanes import FIRST_LANE, LANES, NO_LANES, bit_length, first_lane
from fairsift._forest.layout import (
    CODE,
    LEAF,
    ORDERED,
    Array,
    NodeSplit,
    Rows,
    Rules,
    SubsetDesign,
    signed,
)
from fairsift._forest.memory import zeros
from fairsift._forest.partitioning import code_at, make_rows, partition, put_row, rows_from
from fairsift._forest.sampling import child_state, draw_another, draw_features, feature_of

_LABEL_SHIFT = 32  # A row's tag has its class in the high bits, and its number of draws in the low.
_DRAWS_MASK = (1 << _LABEL_SHIFT) - 1


class MulticlassSpace(NamedTuple):
    """Scratch arrays for growing one tree on more than two classes."""

    rows: Rows
    codes: Array
    next_row: Array  # [position]; with `first_row`, a linked list of the rows of each code
    first_row: Array  # [code]; -1 between uses
    occupied: Array  # One bit for each code that occurs; all clear between uses.
    occupied_words: Array  # One bit for each word of `occupied`.
    left: Array  # [class]
    dummy_rows: Array  # [feature]; how many of the node's rows have it
    stack: Array
    states: Array


@set_up
def make_multiclass_space(memory: Array, design: SubsetDesign, n_classes: int) -> MulticlassSpace:
    n_rows, most_codes = len(design.pattern_of_row), design.most_codes
    first_row = zeros(memory, most_codes, np.int32)
    for code in range(most_codes):
        first_row[code] = -1
    return MulticlassSpace(
        make_rows(memory, design, n_rows),
        zeros(memory, n_rows + LANES, CODE),
        zeros(memory, n_rows, np.int32),
        first_row,
        zeros(memory, most_codes // LANES + 1, np.uint64),
        zeros(memory, most_codes // LANES**2 + 1, np.uint64),
        zeros(memory, n_classes, np.int64),
        zeros(memory, len(design.feature_level) + 1, np.int64),
        zeros(memory, (bit_length(n_rows) + 2, 4), np.int64),
        zeros(memory, bit_length(n_rows) + 2, np.uint64),
    )


@kernel
def _gain(left: Array, node: Array, size: int, left_size: int, rows_allowed: bool) -> int:
    """Return `criterion.split_gain` generalised to any number of classes.

    With n_c of the node's n draws in class c, and l_c of the left side's l, the gain is sum_c (l_c
    * n - n_c * l)^2 / (2 * l * (n - l)).
    """
    contrasts = 0.0
    for label in range(len(node)):
        contrast = float(left[label] * size - node[label] * left_size)
        contrasts += contrast * contrast
    gain = np.float32(contrasts / (2.0 * left_size * (size - left_size)))
    return signed(gain.view(np.int32)) if rows_allowed else TOO_SMALL


@kernel
def _move_left(tag: int, left: Array) -> int:
    """Add a row's draws to the count of its class in `left`, and return their number."""
    left[tag >> _LABEL_SHIFT] += tag & _DRAWS_MASK
    return tag & _DRAWS_MASK


@kernel
def _link_rows(rows: Rows, count: int, column: int, space: MulticlassSpace) -> None:
    """Bucket the rows by code into linked lists, and mark the codes that occur."""
    for position in range(count):
        code = np.uint64(code_at(rows, position, column))
        space.next_row[position], space.first_row[code] = space.first_row[code], position
        word = code >> np.uint64(6)
        space.occupied[word] |= FIRST_LANE << (code & np.uint64(63))
        space.occupied_words[word >> np.uint64(6)] |= FIRST_LANE << (word & np.uint64(63))


@kernel
def _best_cut(
    rows: Rows, count: int, column: int, node: Array, size: int, least: int, space: MulticlassSpace
) -> tuple[int, int, int]:
    """Return the best gain of an ordered column, and the codes on either side of that cut."""
    _link_rows(rows, count, column, space)
    best, below, above, previous, n_left, left_size = CONSTANT, 0, 0, 0, 0, 0
    for group in range(len(space.occupied_words)):
        words, space.occupied_words[group] = space.occupied_words[group], NO_LANES
        while words:
            word = group * LANES + first_lane(words)
            words &= words - FIRST_LANE
            bits, space.occupied[word] = space.occupied[word], NO_LANES
            while bits:
                code = word * LANES + first_lane(bits)
                bits &= bits - FIRST_LANE
                if n_left:
                    allowed = min(n_left, count - n_left) >= least
                    gain = _gain(space.left, node, size, left_size, allowed)
                    if gain > best:
                        best, below, above = gain, previous, code
                position, space.first_row[code] = space.first_row[code], -1
                while position >= 0:
                    left_size += _move_left(rows.tags[position], space.left)
                    n_left += 1
                    position = space.next_row[position]
                previous = code
    return best, below, above


@kernel
def _count_dummies(design: SubsetDesign, rows: Rows, count: int, step: int, counts: Array) -> None:
    """Add `step` to `counts[dummy]` for each row that has the dummy."""
    for column in range(len(design.n_codes)):
        if design.has_dummies[column]:
            for position in range(count):
                counts[design.bin_start[column] + code_at(rows, position, column)] += step


@kernel
def _all_equal(design: SubsetDesign, rows: Rows, count: int) -> bool:
    for position in range(1, count):
        for column in range(len(design.n_codes)):
            if code_at(rows, position, column) != code_at(rows, 0, column):
                return False
    return True


@stage
def _best_split(
    design: SubsetDesign,
    least: int,
    growth: Growth,
    space: MulticlassSpace,
    rows: Rows,
    count: int,
    node: Array,
    state: np.uint64,
) -> NodeSplit:
    """Draw a node's features and return its best split, whose column is LEAF if none is allowed.

    `node` holds the node's draws of each class, and `least` is the minimum number of rows in a
    leaf.
    """
    size = 0
    for label in range(len(node)):
        size += node[label]
    draws, sides = growth.draws, space.dummy_rows
    _count_dummies(design, rows, count, 1, sides)
    state, n_dummies, n_ordered = draw_features(
        draws, state, design.feature_level, sides, -1, count
    )
    best, below, above = NO_KEY, 0, 0
    while True:
        for drawn in range(n_dummies + n_ordered):
            place = draws.dummies[drawn] if drawn < n_dummies else draws.ordered[drawn - n_dummies]
            feature = feature_of(place)
            column, level = design.feature_column[feature], design.feature_level[feature]
            for label in range(len(node)):
                space.left[label] = 0
            if level == ORDERED:
                gain, low, high = _best_cut(rows, count, column, node, size, least, space)
            else:
                left_size = low = high = 0
                for position in range(count):
                    has_level = code_at(rows, position, column) == level
                    left_size += _move_left(rows.tags[position] * has_level, space.left)
                allowed = min(sides[feature], count - sides[feature]) >= least
                gain = _gain(space.left, node, size, left_size, allowed)
            if make_key(gain, place) > best:
                best, below, above = make_key(gain, place), low, high
        if key_gain(best) != CONSTANT:
            break
        state, n_dummies, n_ordered = draw_another(
            draws, state, design.feature_level, sides, -1, count
        )
    _count_dummies(design, rows, count, -1, sides)
    if key_gain(best) < 0:
        return NodeSplit(LEAF, 0, 0, np.nan, 0)
    return split_on(design, feature_of(key_place(best)), below, above, 0)


@kernel
def _count_classes(rows: Rows, count: int, draws: Array) -> int:
    """Fill in a node's draws of each class, and return how many classes occur in it."""
    for label in range(len(draws)):
        draws[label] = 0
    for position in range(count):
        _move_left(rows.tags[position], draws)
    n_classes = 0
    for label in range(len(draws)):
        n_classes += draws[label] > 0
    return n_classes


@kernel
def _push(stack: Array, height: int, start: int, count: int, depth: int, index: int) -> None:
    stack[height, 0], stack[height, 1] = start, count
    stack[height, 2], stack[height, 3] = depth, index


@stage
def grow_multiclass_tree(
    design: SubsetDesign,
    rules: Rules,
    growth: Growth,
    space: MulticlassSpace,
    labels: Array,
    drawn: Array,
    root_state: np.uint64,
) -> None:
    """Grow and store a tree on one bootstrap sample."""
    count, stack, least = 0, space.stack, rules.min_leaf_rows
    for row in range(len(drawn)):
        tag = (signed(labels[row]) << _LABEL_SHIFT) | signed(drawn[row])
        put_row(design, design.pattern_of_row[row], tag, space.rows, count)
        count += drawn[row] > 0
    _push(stack, 0, 0, count, 0, add_leaf(growth))
    space.states[0], height = root_state, 0
    while height >= 0:
        start, count = stack[height, 0], stack[height, 1]
        depth, index = stack[height, 2], stack[height, 3]
        rows, node, state = (
            rows_from(space.rows, start),
            growth.node_draws[index],
            space.states[height],
        )
        split = NodeSplit(LEAF, 0, 0, np.nan, 0)
        mixed = _count_classes(rows, count, node) > 1
        may_split = mixed and depth < rules.max_depth and count >= 2 * least
        if may_split and not _all_equal(design, rows, count):
            split = _best_split(design, least, growth, space, rows, count, node, state)
        if split.column == LEAF:
            height -= 1
            continue
        left = add_children(design, growth, index, split)
        n_left = partition(rows, count, split, False, space.codes)
        left_on_top = 2 * n_left < count
        for is_right in (False, True):
            at = height + (is_right != left_on_top)
            first, size = (start + n_left, count - n_left) if is_right else (start, n_left)
            _push(stack, at, first, size, depth + 1, left + is_right)
            space.states[at] = child_state(state, is_right)
        height += 1
