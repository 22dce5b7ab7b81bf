"""The kernel that sends out-of-bag rows down a stored tree."""

import numpy as np

from fairsift._forest.compiling import entry, kernel
from fairsift._forest.descent import next_node
from fairsift._forest.layout import LEAF, Array

_U = np.uint64


@kernel
def _step_down(nodes: Array, values: Array, rows: Array, places: Array, count: _U) -> _U:
    """Move the rows to their next nodes, and drop those that have reached a leaf."""
    n_moving = _U(0)
    for position in range(count):
        row, node = rows[position], nodes[places[position]]
        rows[n_moving] = row
        places[n_moving] = next_node(node, values[row, np.uint32(max(node["column"], 0))])
        n_moving += _U(node["column"] != LEAF)
    return n_moving


@entry
def add_oob_credits(
    nodes: Array,
    node_draws: Array,
    root: int,
    end: int,
    values: Array,
    labels: Array,
    out_of_bag: Array,
    unit_of: Array,
    credits: Array,
) -> None:
    """Add to `credits[row, unit]` the row's part in one tree's fall in out-of-bag impurity.

    A node's purity is the sum, over the classes, of its in-bag count times its out-of-bag share.
    Each row adds its class's count over the number of out-of-bag rows. Taking off what a row of
    that node adds on average leaves every total as it is, and makes the parts fit for a variance.
    """
    reached = np.zeros(end - root, np.int64)
    rows, places = np.empty(len(out_of_bag), np.uint32), np.empty(len(out_of_bag), np.uint32)
    row_credits = np.zeros((end - root, node_draws.shape[1]))
    split_unit = np.zeros(end - root, np.uint32)
    for crediting in (False, True):
        count = _U(len(rows))
        for position in range(len(rows)):
            rows[position], places[position] = out_of_bag[position], root
        while count:
            for position in range(count):
                row, at = rows[position], places[position] - root
                if crediting:
                    credits[row, split_unit[at]] += row_credits[at, labels[row]]
                else:
                    reached[at] += 1
            count = _step_down(nodes, values, rows, places, count)
        for at in range(0 if crediting else end - root):
            left = nodes[root + at]["child"] - root
            if nodes[root + at]["column"] == LEAF or not (reached[left] and reached[left + 1]):
                continue
            for child in range(left, left + 2):
                split_unit[child] = unit_of[nodes[root + at]["column"]]
                size, usual = 0.0, 0.0
                for label in range(node_draws.shape[1]):
                    before, after = node_draws[root + at, label], node_draws[root + child, label]
                    row_credits[child, label] = after / reached[child] - before / reached[at]
                    usual += before * row_credits[child, label]
                    size += before
                for label in range(node_draws.shape[1]):
                    row_credits[child, label] -= usual / size
