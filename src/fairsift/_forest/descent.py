"""Sending rows down stored trees."""

import numpy as np

from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import LEAF, Array, signed

_BATCH = 512  # Rows whose values stay in the processor's cache while a tree is walked.


@kernel
def next_node(node: Array, value: float) -> int:
    """The child of a stored node that a row with this value goes to."""
    return node["child"] + signed((value < node["low"]) | (value > node["high"]))


@kernel
def find_leaves(nodes: Array, root: int, values: Array, leaves: Array, moving: Array) -> None:
    """Fill in the leaf of each row of `values`.

    All rows take a step before any takes the next, since the processor can overlap those.
    """
    n_moving = 0 if nodes[root]["column"] == LEAF else len(values)
    for row in range(len(values)):
        leaves[row], moving[row] = root, row
    while n_moving:
        still = np.uint64(0)
        for position in range(n_moving):
            row = moving[still] = moving[position]
            node = nodes[leaves[row]]
            leaves[row] = next_node(node, values[row, np.uint32(node["column"])])
            still += np.uint64(nodes[leaves[row]]["column"] != LEAF)
        n_moving = signed(still)


@entry
def sum_leaf_shares(
    nodes: Array, node_draws: Array, roots: Array, values: Array, sums: Array
) -> None:
    """Add to `sums[row, class]` the class's share of the row's leaf in every tree."""
    leaves, moving = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    for tree in range(len(roots)):
        for start in range(0, len(values), _BATCH):
            batch, batch_sums = values[start : start + _BATCH], sums[start:]
            find_leaves(nodes, roots[tree], batch, leaves, moving)
            for row in range(len(batch)):
                leaf, size = leaves[row], 0
                for label in range(sums.shape[1]):
                    size += node_draws[leaf, label]
                for label in range(sums.shape[1]):
                    batch_sums[row, label] += node_draws[leaf, label] / size
