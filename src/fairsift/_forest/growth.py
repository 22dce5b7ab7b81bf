"""The state that all nodes of a growing tree share, and the storing of its nodes."""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import kernel
from fairsift._forest.criterion import midpoint
from fairsift._forest.layout import (
    LEAF,
    ORDERED,
    Array,
    NodeSplit,
    SubsetDesign,
    negatives,
    positives,
    signed,
)
from fairsift._forest.memory import zeros
from fairsift._forest.sampling import Draws, make_draws


class Growth(NamedTuple):
    """The outputs of a batch of growing trees, and the scratch space for drawing features."""

    votes: Array  # [pattern]; the sum of the trees' votes for each test pattern
    draws: Draws
    # The next two are empty unless the trees are stored.
    nodes: Array
    node_draws: Array  # [node, class]
    n_nodes: Array  # One number, in an array so that kernels can change it.


@kernel
def make_growth(memory: Array, design: SubsetDesign, nodes: Array, node_draws: Array) -> Growth:
    votes, n_nodes = zeros(memory, design.n_patterns, np.float64), zeros(memory, 1, np.int64)
    return Growth(votes, make_draws(memory, design), nodes, node_draws, n_nodes)


@kernel
def is_kept(growth: Growth) -> bool:
    """Return whether the trees are stored, and not only used to score test rows."""
    return len(growth.nodes) > 0


@kernel
def add_leaf(growth: Growth) -> int:
    """Append a leaf to the stored nodes, and return its index."""
    index = growth.n_nodes[0]
    growth.n_nodes[0] += 1
    node = growth.nodes[index]
    node["low"], node["high"], node["column"], node["child"] = -np.inf, np.inf, LEAF, index
    return index


@kernel
def add_children(design: SubsetDesign, growth: Growth, index: int, split: NodeSplit) -> int:
    """Turn a stored leaf into a split with two new leaves, and return the left one's index."""
    node = growth.nodes[index]
    node["column"] = split.column
    if np.isnan(split.threshold):
        node["low"] = node["high"] = design.values[design.value_start[split.column] + split.low]
    else:
        node["high"] = split.threshold
    node["child"] = left = add_leaf(growth)
    add_leaf(growth)
    return left


@kernel
def store_root(growth: Growth, tally: int) -> int:
    """Append the root of a two-class tree with its class counts, and return its index."""
    index = add_leaf(growth)
    growth.node_draws[index, 0], growth.node_draws[index, 1] = negatives(tally), positives(tally)
    return index


@kernel
def store_split(design: SubsetDesign, growth: Growth, index: int, split: NodeSplit) -> int:
    """Call `add_children` for a two-class tree, and record the children's class counts."""
    left, draws = add_children(design, growth, index, split), growth.node_draws
    draws[left, 0], draws[left, 1] = negatives(split.left), positives(split.left)
    for label in range(2):
        draws[left + 1, label] = draws[index, label] - draws[left, label]
    return left


@kernel
def split_on(design: SubsetDesign, feature: int, below: int, above: int, left: int) -> NodeSplit:
    """Build the split on a dummy, or on an ordered feature between the codes `below` and `above`.

    The threshold is midway between those codes' values. Rows outside the node may have codes
    between the two, so a binary search finds the last code that goes left.
    """
    column, level = signed(design.feature_column[feature]), design.feature_level[feature]
    if level != ORDERED:
        return NodeSplit(column, level, level, np.nan, left)
    values = design.values[design.value_start[column] :]
    threshold = midpoint(values[below], values[above])
    last_left, n_between = below, above - below
    while n_between > 1:
        half = n_between >> 1
        last_left += half * (values[last_left + half] <= threshold)
        n_between -= half
    return NodeSplit(column, 0, last_left, threshold, left)
