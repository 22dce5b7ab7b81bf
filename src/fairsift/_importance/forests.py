"""Fast permutation importance for our own forest.

Each row descends each tree once. A permuted value matters only from the first node at which it
would send the row the other way, so only there does a separate descent, a *walker*, begin. A row's
*versions* are its own codes, followed by those of the row that replaces them in each shuffle.
Indices are unsigned, which avoids Numba's check for negative ones.
"""

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._forest.binning import rank_columns
from fairsift._forest.compiling import entry, kernel
from fairsift._forest.layout import LEAF, Array
from fairsift._importance.permutation import Predictor, as_outputs
from fairsift._importance.subject import ImportanceSettings, Subject, forest_seed
from fairsift._io.table.limits import check_shape

_U = np.uint64
_ONE = _U(1)

# A row goes to `child` if its code minus `low` is at most `span`, and otherwise to `child + 1`. A
# leaf is its own child, so a walker can take several steps without checking for a leaf.
_CODED_NODE = np.dtype(
    [("low", "u4"), ("span", "u4"), ("child", "u4"), ("column", "u2"), ("unit", "u2")], align=True
)
# The steps that a walker takes between checks. It is a judgement, and affects only speed.
_UNCHECKED_STEPS = 6

# A walker is one uint64. From the low bits up it holds its node (32 bits), its row in the batch (5
# bits), its shuffle counted from 1 (5 bits), and its unit. Hence the two limits below.
_NODE, _ROW_AT, _SHUFFLE_AT, _UNIT_AT, _FIELD = _U(2**32 - 1), _U(32), _U(37), _U(42), _U(31)
_MOST_SHUFFLES = 31
_BATCH = 32


class ForestShuffler:
    """The `Shuffler` that grows our own forest on each fold."""

    # Enough rows to repay loading each tree into the processor's cache. A judgement.
    most_rows = 1_024

    def __init__(self, subject: Subject, settings: ImportanceSettings) -> None:
        # A coded node stores its column in 16 bits, so the limit on a file's columns applies here.
        check_shape(0, len(subject.unit_of))
        self._subject, self._settings = subject, settings
        self._ranks = rank_columns(subject.features.columns, one_hot=False)
        self._codes = np.ascontiguousarray(self._ranks.codes.T, np.uint32)

    def fitted(self, rows: Ints, fold: int) -> Predictor:
        subject, settings, unit_of = self._subject, self._settings, self._subject.unit_of
        table, seed = subject.ranked(settings, rows), forest_seed(settings.seed, fold)
        weights = None if subject.weights is None else subject.weights[rows]
        trees = subject.grow(table, subject.labels[rows], settings, seed, weights)
        nodes, roots = np.empty(len(trees.nodes), _CODED_NODE), trees.roots
        code_nodes(trees.nodes, self._ranks.values, self._ranks.value_start, unit_of, nodes)
        shares = as_outputs(trees.node_draws) / np.einsum("nc->n", trees.node_draws)[:, None]

        def predict(permutation_indices: Ints) -> tuple[Floats, Floats]:
            parts = []
            for start in range(1, permutation_indices.shape[1], _MOST_SHUFFLES):
                some = np.hstack(
                    [
                        permutation_indices[:, :1],
                        permutation_indices[:, start : start + _MOST_SHUFFLES],
                    ]
                )
                sums, changes = sum_shuffled_shares(
                    nodes, shares, roots, unit_of, len(subject.units), self._codes[some]
                )
                parts.append(sums[:, None, None] + changes)
            return sums / len(roots), np.concatenate(parts, axis=2) / len(roots)

        return predict


@kernel
def _count_below(values: Array, limit: float, or_equal: bool) -> int:
    """Count the sorted values below the limit, or also equal to it, by binary search."""
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        below = (values[middle] < limit) | (or_equal & (values[middle] == limit))
        low, high = (middle + 1, high) if below else (low, middle)
    return low


@entry
def code_nodes(nodes: Array, values: Array, starts: Array, unit_of: Array, coded: Array) -> None:
    """Fill `coded` with the nodes, with each threshold converted from a value to a rank.

    `values` holds each column's sorted distinct values, which begin at `starts[column]`.
    """
    for at in range(len(nodes)):
        node, new, column = nodes[at], coded[at], nodes[at]["column"]
        new["low"], new["span"], new["column"], new["unit"], new["child"] = 0, 2**32 - 1, 0, 0, at
        if column != LEAF:
            own = values[starts[column] : starts[column + 1]]
            low = _count_below(own, node["low"], False)
            new["low"], new["span"] = low, _count_below(own, node["high"], True) - 1 - low
            new["column"], new["unit"], new["child"] = column, unit_of[column], node["child"]


@kernel
def _goes_right(node: Array, code: int) -> _U:
    return _U(np.uint32(np.int64(code) - np.int64(node["low"]) & 2**32 - 1) > node["span"])


@kernel
def _find_duplicates(versions: Array, unit_of: Array, duplicates: Array, novel: Array) -> None:
    """Find the shuffles that give a unit the same values as an earlier version of the row.

    `duplicates[unit, shuffle]` gets a bit for each such earlier version. `novel[unit]` gets a bit
    for each shuffle that has none, since only those need to be walked.
    """
    for unit in range(len(novel)):
        novel[unit] = 0
        for shuffle in range(1, len(versions)):
            duplicates[unit, shuffle] = (1 << shuffle) - 1
    for shuffle in range(1, len(versions)):
        for earlier in range(shuffle):
            for column in range(len(unit_of)):
                differs = versions[shuffle, column] != versions[earlier, column]
                duplicates[unit_of[column], shuffle] &= ~(np.int64(differs) << earlier)
        for unit in range(len(novel)):
            novel[unit] |= _U(duplicates[unit, shuffle] == 0) << _U(shuffle)


@kernel
def _walk_row(
    nodes: Array, at: _U, versions: Array, following: Array, row: _U, walkers: Array
) -> tuple[_U, _U]:
    """Send a row to its leaf, and start a walker wherever a shuffle would turn the other way.

    `following[unit]` has a bit for each shuffle that is still on the row's own path. Returns the
    leaf and the number of walkers.
    """
    count = _U(0)
    while nodes[at]["child"] != at:
        node = nodes[at]
        column, unit, child = node["column"], node["unit"], _U(node["child"])
        side = _goes_right(node, versions[0, column])
        at, still, gone = child + side, following[unit], _U(0)
        walker = child + _ONE - side | row << _ROW_AT | _U(unit) << _UNIT_AT
        for shuffle in range(_ONE, _U(len(versions))):
            turns = (_goes_right(node, versions[shuffle, column]) ^ side) & (still >> _U(shuffle))
            walkers[count] = walker | _U(shuffle) << _SHUFFLE_AT
            count += turns
            gone |= turns << _U(shuffle)
        following[unit] = still ^ gone
    return at, count


@kernel
def _step(nodes: Array, codes: Array, shape: tuple[_U, _U], walker: _U, at: _U) -> _U:
    """Move a walker one node down. A split on the walker's own unit reads the permuted value."""
    node, (n_versions, width) = nodes[at], shape
    own = (walker >> _ROW_AT & _FIELD) * n_versions * width
    permuted = own + (walker >> _SHUFFLE_AT & _FIELD) * width
    start = permuted if node["unit"] == walker >> _UNIT_AT else own
    return _U(node["child"]) + _goes_right(node, codes[start + _U(node["column"])])


@kernel
def _finish_walks(
    nodes: Array, codes: Array, shape: tuple[_U, _U], walkers: Array, count: _U, arrived: Array
) -> None:
    """Move every walker down to its leaf, and write them to `arrived`.

    Four walkers are interleaved, so that the processor can overlap their steps. Up to three entries
    past `count` are therefore walked too, and must hold a valid walker or zero.
    """
    n_arrived = _U(0)
    while count:
        for first in range(_U(0), count, _U(4)):
            four = walkers[first:]
            w, x, y, z = four[0], four[1], four[2], four[3]
            a, b, c, d = w & _NODE, x & _NODE, y & _NODE, z & _NODE
            for _ in range(_UNCHECKED_STEPS):
                a, b = _step(nodes, codes, shape, w, a), _step(nodes, codes, shape, x, b)
                c, d = _step(nodes, codes, shape, y, c), _step(nodes, codes, shape, z, d)
            four[0], four[1] = w & ~_NODE | a, x & ~_NODE | b
            four[2], four[3] = y & ~_NODE | c, z & ~_NODE | d
        n_moving = _U(0)
        for position in range(count):
            walker = walkers[n_moving] = arrived[n_arrived] = walkers[position]
            moves = _U(nodes[walker & _NODE]["child"] != walker & _NODE)
            n_moving += moves
            n_arrived += _ONE - moves
        count = n_moving


@entry
def sum_shuffled_shares(
    nodes: Array, shares: Array, roots: Array, unit_of: Array, n_units: int, rows: Array
) -> tuple[Array, Array]:
    """Sum the leaves' class shares over all trees, and the change from each shuffle of each unit.

    `rows[row, 0]` holds a row's own codes, and `rows[row, shuffle]` those that replace them in that
    shuffle. The results are [row, output] and [row, unit, shuffle - 1, output].
    """
    (n_rows, n_versions, width), n_outputs = rows.shape, shares.shape[1]
    sums = np.zeros((n_rows, n_outputs))
    changes = np.zeros((n_rows, n_units, n_versions - 1, n_outputs))
    duplicates = np.empty((n_rows, n_units, n_versions), np.int64)
    novel, following = np.empty((n_rows, n_units), _U), np.empty(n_units, _U)
    room, shape = _BATCH * n_units * n_versions, (_U(n_versions), _U(width))
    walkers, arrived, leaves = np.empty(room, _U), np.empty(room, _U), np.empty(_BATCH, _U)
    for row in range(n_rows):
        _find_duplicates(rows[row], unit_of, duplicates[row], novel[row])

    for root in roots:
        for start in range(0, n_rows, _BATCH):
            batch, batch_changes, count = rows[start : start + _BATCH], changes[start:], _U(0)
            for row in range(len(batch)):
                for unit in range(n_units):
                    following[unit] = novel[start + row, unit]
                leaves[row], started = _walk_row(
                    nodes, _U(root), batch[row], following, _U(row), walkers[count:]
                )
                count += started
                for output in range(n_outputs):
                    sums[start + row, output] += shares[leaves[row], output]
            for spare in range(3):
                walkers[count + _U(spare)] = 0
            _finish_walks(nodes, batch.ravel(), shape, walkers, count, arrived)
            for output in range(_U(n_outputs)):
                for position in range(count):
                    walker = arrived[position]
                    batch_row, version = walker >> _ROW_AT & _FIELD, walker >> _SHUFFLE_AT & _FIELD
                    change = shares[walker & _NODE, output] - shares[leaves[batch_row], output]
                    batch_changes[batch_row, walker >> _UNIT_AT, version - _ONE, output] += change

    for row in range(n_rows):
        for unit in range(n_units):
            for shuffle in range(2, n_versions):
                for earlier in range(1, shuffle):
                    if duplicates[row, unit, shuffle] >> earlier & 1:
                        for output in range(n_outputs):
                            same = changes[row, unit, earlier - 1, output]
                            changes[row, unit, shuffle - 1, output] = same
    return sums, changes
