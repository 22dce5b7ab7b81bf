"""The state that all nodes of a growing tree share."""

from typing import NamedTuple

import numpy as np

from fairsift._forest.compiling import allocating, kernel
from fairsift._forest.gini import midpoint
from fairsift._forest.layout import LEAF, STORED_NODE, Array, Design, Split


class Growth(NamedTuple):
    tallies: Array  # [pattern]
    votes: Array  # [pattern]; the sum of the leaves that each test pattern has reached
    last_drawn_by: Array  # [feature]
    # Empty unless the tree is kept.
    nodes: Array
    node_tallies: Array
    n_nodes: Array  # One number, in an array so that kernels can change it.


@allocating
def make_growth(design: Design, most_nodes: int) -> Growth:
    n_patterns = design.codes.shape[1]
    growth = Growth(
        np.empty(n_patterns, np.int64),
        np.empty(n_patterns, np.float64),
        np.empty(len(design.feature_column), np.uint64),
        np.empty(most_nodes, STORED_NODE),
        np.empty(most_nodes, np.int64),
        np.empty(1, np.int64),
    )
    growth.votes[:] = 0
    growth.last_drawn_by[:] = 0
    growth.n_nodes[0] = 0
    return growth


@kernel
def is_kept(growth: Growth) -> bool:
    return len(growth.nodes) > 0


@kernel
def store_leaf(growth: Growth, tally: int) -> int:
    index = growth.n_nodes[0]
    growth.n_nodes[0] += 1
    node = growth.nodes[index]
    node["low"], node["high"], node["column"], node["child"] = -np.inf, np.inf, LEAF, index
    growth.node_tallies[index] = tally
    return index


@kernel
def store_split(design: Design, growth: Growth, index: int, split: Split) -> int:
    """Give a stored leaf two children, and return the left one's index."""
    node = growth.nodes[index]
    node["column"] = split.column
    if np.isnan(split.threshold):
        node["low"] = node["high"] = design.values[design.value_start[split.column] + split.low]
    else:
        node["high"] = split.threshold
    node["child"] = left = store_leaf(growth, split.left)
    store_leaf(growth, growth.node_tallies[index] - split.left)
    return left


@kernel
def ordered_split(design: Design, column: int, below: int, above: int, left: int) -> Split:
    """Cut midway between two codes of the node, which other rows' codes may lie between."""
    values = design.values[design.value_start[column] :]
    threshold = midpoint(values[below], values[above])
    last_left, n_between = below, above - below
    while n_between > 1:
        half = n_between >> 1
        last_left += half * (values[last_left + half] <= threshold)
        n_between -= half
    return Split(column, 0, last_left, threshold, left)
