"""Stored trees, and prediction with them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.binning import comparable_values
from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import LEAF, Array, signed
from fairsift._io.table.columns import Column

# Up to this many rows descend a subtree one by one. More are partitioned at each node, which needs
# no branch per row. This and the next value are judgements, and affect only speed.
_FEW_ROWS = 2
_FEWEST_ROWS_PER_THREAD = 512
# Edited probabilities are stored as integer votes out of this total, which fits in an int32.
_VOTES_OF_A_LEAF = 2**30


@kernel
def next_node(node: Array, value: float) -> int:
    """Return the child of a stored node that a row with this value goes to."""
    return node["child"] + signed((value < node["low"]) | (value > node["high"]))


@kernel
def _add_leaf_shares(
    nodes: Array, node_draws: Array, start: int, values: Array, row: int, sums: Array
) -> None:
    """Send one row from the node `start` to its leaf, and add the leaf's class shares to `sums`."""
    leaf, size = start, 0
    while nodes[leaf]["column"] != LEAF:
        leaf = next_node(nodes[leaf], values[nodes[leaf]["column"], row])
    for label in range(sums.shape[1]):
        size += node_draws[leaf, label]
    for label in range(sums.shape[1]):
        sums[row, label] += node_draws[leaf, label] / size


@kernel
def _partition_rows(column: Array, low: float, high: float, source: Array, target: Array) -> int:
    """Copy the rows that go left to the front of `target`, and the others to its back.

    Returns the number that go left.
    """
    n_left, last = np.uint64(0), np.uint64(len(source))
    for position in range(len(source)):
        row = source[position]
        last -= np.uint64(1)
        target[n_left] = target[last + n_left] = row  # One of the two is overwritten later.
        n_left += np.uint64((column[row] >= low) & (column[row] <= high))
    return signed(n_left)


@kernel
def _push(stack: Array, height: int, index: int, start: int, stop: int, copy: int) -> int:
    """Push a node and its range of rows unless that is empty, and return the stack's new height."""
    stack[height, 0], stack[height, 1], stack[height, 2], stack[height, 3] = (
        index,
        start,
        stop,
        copy,
    )
    return height + (start < stop)


@entry
def sum_leaf_shares(
    nodes: Array, node_draws: Array, roots: Array, values: Array, sums: Array
) -> None:
    """Add to `sums[row, class]` the class's share of the row's leaf in every tree.

    `values` is [column, row].
    """
    n_rows = len(sums)
    rows, stack = np.empty((2, n_rows), np.uint32), np.empty((n_rows + 1, 4), np.int64)
    for tree in range(len(roots)):
        for row in range(n_rows):
            rows[0, row] = row
        height = _push(stack, 0, roots[tree], 0, n_rows, 0)
        while height:
            height -= 1
            index, start, stop, copy = stack[height]
            node, here = nodes[index], rows[copy, start:stop]
            if node["column"] == LEAF or len(here) <= _FEW_ROWS:
                for position in range(len(here)):
                    _add_leaf_shares(nodes, node_draws, index, values, here[position], sums)
                continue
            column, target = values[node["column"]], rows[1 - copy, start:stop]
            middle = start + _partition_rows(column, node["low"], node["high"], here, target)
            height = _push(stack, height, node["child"] + 1, middle, stop, 1 - copy)
            height = _push(stack, height, node["child"], start, middle, 1 - copy)


@dataclass(frozen=True)
class Trees:
    """A fitted forest: the nodes of all its trees, one tree after another."""

    nodes: Array  # Of `STORED_NODE`.
    node_draws: Array  # [node, class]
    roots: Array
    # [node, class]; if set, predictions use it in place of `node_draws`
    edited_votes: Array | None = None

    @property
    def votes(self) -> Array:
        """The class counts [node, class] from which probabilities are computed."""
        return self.node_draws if self.edited_votes is None else self.edited_votes

    def with_shares(self, shares: Floats) -> "Trees":
        """Return a copy of a two-class forest with these probabilities of the second class."""
        second = np.round(shares * _VOTES_OF_A_LEAF).astype(self.node_draws.dtype)
        return replace(self, edited_votes=np.column_stack([_VOTES_OF_A_LEAF - second, second]))

    def first(self, count: int) -> "Trees":
        """Return the forest of the first `count` trees, which must be fewer than all."""
        kept = slice(self.roots[count])
        votes = None if self.edited_votes is None else self.edited_votes[kept]
        return Trees(self.nodes[kept], self.node_draws[kept], self.roots[:count], votes)

    def probabilities(self, values: Floats, n_threads: int = 1) -> Floats:
        """Return [row, class]: the mean over the trees of the class shares in each row's leaf.

        `values` is a `value_matrix`.
        """
        sums = np.zeros((len(values), self.node_draws.shape[1]))
        # Unpickled arrays can be read-only, for which Numba would compile again.
        nodes, draws, roots = (
            np.require(part, None, ["C", "W"]) for part in (self.nodes, self.votes, self.roots)
        )
        step = max(-(-len(values) // n_threads), _FEWEST_ROWS_PER_THREAD)
        parts = [slice(start, start + step) for start in range(0, len(values), step)]

        def descend(rows: slice) -> None:
            sum_leaf_shares(nodes, draws, roots, np.ascontiguousarray(values[rows].T), sums[rows])

        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(descend, parts))
        return sums / len(self.roots)

    def impurity_decreases(self, n_columns: int) -> Floats:
        """Return [tree, column]: the total decrease in Gini impurity from splits on the column.

        A split adds n * G - n_L * G_L - n_R * G_R, where n counts a node's draws and G is its
        impurity.
        """
        draws = self.node_draws.astype(np.float64)
        purity = (draws**2).sum(axis=1) / draws.sum(axis=1)
        splits = np.flatnonzero(self.nodes["column"] != LEAF)
        left = self.nodes["child"][splits]
        tree = np.searchsorted(self.roots, splits, side="right") - 1
        totals = np.bincount(
            tree * n_columns + self.nodes["column"][splits],
            weights=purity[left] + purity[left + 1] - purity[splits],
            minlength=len(self.roots) * n_columns,
        )
        return totals.astype(np.float64).reshape(-1, n_columns)


def value_matrix(columns: Sequence[Column]) -> Floats:
    """Return [row, column]: the floats that stored nodes compare."""
    return np.ascontiguousarray(np.column_stack([comparable_values(c) for c in columns]))
