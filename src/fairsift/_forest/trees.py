"""A forest that keeps its trees."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.table.columns import Column
from fairsift._forest.descent import sum_leaf_shares
from fairsift._forest.draws import draw_trees
from fairsift._forest.keeping import keep_multiclass_trees, keep_two_class_trees
from fairsift._forest.layout import LEAF, STORED_NODE, Array, RankedTable, Rules
from fairsift._forest.ranks import comparable_values

# A batch of trees shares one design, and reserves room for as many nodes as it could have.
_MOST_ROWS_TIMES_TREES = 2_000_000
_FEWEST_ROWS_PER_THREAD = 512


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, one tree after another."""

    nodes: Array  # Of `STORED_NODE`.
    node_draws: Array  # [node, class]
    roots: Array

    def probabilities(self, values: Floats, n_threads: int = 1) -> Floats:
        """The mean of the leaves' class shares, for rows of a `value_matrix`."""
        sums = np.zeros((len(values), self.node_draws.shape[1]))
        # Unpickled arrays can be read-only, for which Numba would compile again.
        nodes, draws, roots = (
            np.require(part, None, ["C", "W"]) for part in (self.nodes, self.node_draws, self.roots)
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


def _copied(parts: Sequence[Array]) -> Array:
    """Nodes end to end. As bytes, since NumPy copies records a field at a time."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(STORED_NODE)


def _join(batches: Sequence[Trees]) -> Trees:
    if len(batches) == 1:
        return batches[0]
    offsets = np.cumsum([0, *(len(batch.nodes) for batch in batches[:-1])])
    for batch, offset in zip(batches, offsets, strict=True):
        batch.nodes["child"] += offset
        batch.roots[:] += offset
    return Trees(
        _copied([batch.nodes for batch in batches]),
        np.concatenate([batch.node_draws for batch in batches]),
        np.concatenate([batch.roots for batch in batches]),
    )


def grow_trees(
    table: RankedTable,
    labels: Ints,
    n_classes: int,
    rules: Rules,
    *,
    n_trees: int,
    seed: int,
    weights: Floats | None = None,
    n_threads: int = 1,
) -> Trees:
    """Grow a forest on a table of training rows. `draw_trees` gives its bootstraps again."""
    columns = np.arange(len(table.codes), dtype=np.int64)
    classes = labels.astype(np.uint8 if n_classes <= 2 else np.uint32)

    def grow(trees: range) -> Trees:
        arguments = (table, columns, classes, *draw_trees(seed, trees, len(labels), weights), rules)
        if n_classes <= 2:
            nodes, draws, ends = keep_two_class_trees(*arguments)
        else:
            nodes, draws, ends = keep_multiclass_trees(*arguments, n_classes)
        used, roots = ends[-1], np.append(0, ends[:-1])
        return Trees(_copied([nodes[:used]]), draws[:used, :n_classes].copy(), roots)

    size = max(1, min(-(-n_trees // n_threads), _MOST_ROWS_TIMES_TREES // len(labels)))
    batches = [range(start, min(start + size, n_trees)) for start in range(0, n_trees, size)]
    with ThreadPoolExecutor(n_threads) as pool:
        return _join(list(pool.map(grow, batches)))
