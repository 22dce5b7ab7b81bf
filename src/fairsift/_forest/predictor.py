"""Stored trees, and sending rows down them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.binning import comparable_values
from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import LEAF, Array, signed
from fairsift._io.table.columns import Column

_FEW_ROWS = 2  # So few walk down alone; more are parted at each node, with no branch for each row.
_FEWEST_ROWS_PER_THREAD = 512
_VOTES_OF_A_LEAF = 2**30


@kernel
def next_node(node: Array, value: float) -> int:
    """The child of a stored node that a row with this value goes to."""
    return node["child"] + signed((value < node["low"]) | (value > node["high"]))


@kernel
def _add_leaf_shares(
    nodes: Array, node_draws: Array, start: int, values: Array, row: int, sums: Array
) -> None:
    leaf, size = start, 0
    while nodes[leaf]["column"] != LEAF:
        leaf = next_node(nodes[leaf], values[nodes[leaf]["column"], row])
    for label in range(sums.shape[1]):
        size += node_draws[leaf, label]
    for label in range(sums.shape[1]):
        sums[row, label] += node_draws[leaf, label] / size


@kernel
def _part(column: Array, low: float, high: float, source: Array, target: Array) -> int:
    """Copy the rows that go left to the front of `target`, and the others to its back."""
    n_left, last = np.uint64(0), np.uint64(len(source))
    for position in range(len(source)):
        row = source[position]
        last -= np.uint64(1)
        target[n_left] = target[last + n_left] = row  # One of the two is overwritten later.
        n_left += np.uint64((column[row] >= low) & (column[row] <= high))
    return signed(n_left)


@kernel
def _push(stack: Array, height: int, index: int, start: int, stop: int, copy: int) -> int:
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
            middle = start + _part(column, node["low"], node["high"], here, target)
            height = _push(stack, height, node["child"] + 1, middle, stop, 1 - copy)
            height = _push(stack, height, node["child"], start, middle, 1 - copy)


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, one tree after another."""

    nodes: Array  # Of `STORED_NODE`.
    node_draws: Array  # [node, class]
    roots: Array
    edited_votes: Array | None = None  # [node, class]; leaves then vote so, and not as they drew

    @property
    def votes(self) -> Array:
        return self.node_draws if self.edited_votes is None else self.edited_votes

    def with_shares(self, shares: Floats) -> "Trees":
        """The same trees of two classes, with these shares of the second in their nodes."""
        second = np.round(shares * _VOTES_OF_A_LEAF).astype(self.node_draws.dtype)
        return replace(self, edited_votes=np.column_stack([_VOTES_OF_A_LEAF - second, second]))

    def first(self, count: int) -> "Trees":
        """A forest of fewer trees than this one has."""
        kept = slice(self.roots[count])
        votes = None if self.edited_votes is None else self.edited_votes[kept]
        return Trees(self.nodes[kept], self.node_draws[kept], self.roots[:count], votes)

    def probabilities(self, values: Floats, n_threads: int = 1) -> Floats:
        """The mean of the leaves' class shares, for rows of a `value_matrix`."""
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
        """[tree, column]: the fall in Gini impurity from splits on the column, times the draws."""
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
    """[row, column]: what stored nodes compare."""
    return np.ascontiguousarray(np.column_stack([comparable_values(c) for c in columns]))
