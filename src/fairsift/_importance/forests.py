"""Shuffling for our own forest.

A row walks a tree once. A shuffled value matters only from the first node at which it turns the
other way, so only there does a *walker* set out for it. Indices are unsigned, which spares Numba's
check for negative ones.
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

# A row goes to `child` if its code less `low` is at most `span`, or else to `child + 1`. A leaf is
# its own child, so that a walker can take a few steps without looking where it is.
_CODED_NODE = np.dtype(
    [("low", "u4"), ("span", "u4"), ("child", "u4"), ("column", "u2"), ("unit", "u2")], align=True
)
_STEPS_UNSEEN = 6

# From the low bits up, a walker holds its node, its row in the batch, its shuffle counted from 1,
# and its unit.
_NODE, _ROW_AT, _SHUFFLE_AT, _UNIT_AT, _FIELD = _U(2**32 - 1), _U(32), _U(37), _U(42), _U(31)
_MOST_SHUFFLES = 31
_BATCH = 32


class ForestShuffler:
    # Enough to be worth bringing each tree into the processor's cache.
    most_rows = 1_024

    def __init__(self, subject: Subject, settings: ImportanceSettings) -> None:
        # Coded nodes have room for no more columns than a file may have.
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

        def predict(lenders: Ints) -> tuple[Floats, Floats]:
            parts = []
            for start in range(1, lenders.shape[1], _MOST_SHUFFLES):
                some = np.hstack([lenders[:, :1], lenders[:, start : start + _MOST_SHUFFLES]])
                sums, changes = sum_shuffled_shares(
                    nodes, shares, roots, unit_of, len(subject.units), self._codes[some]
                )
                parts.append(sums[:, None, None] + changes)
            return sums / len(roots), np.concatenate(parts, axis=2) / len(roots)

        return predict


@kernel
def _count_below(values: Array, limit: float, or_equal: bool) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        below = (values[middle] < limit) | (or_equal & (values[middle] == limit))
        low, high = (middle + 1, high) if below else (low, middle)
    return low


@entry
def code_nodes(nodes: Array, values: Array, starts: Array, unit_of: Array, coded: Array) -> None:
    """Restate each test in ranks. `values` holds each column's different values, from `starts`."""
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
def _find_twins(versions: Array, unit_of: Array, twins: Array, novel: Array) -> None:
    """`twins[unit, shuffle]` has a bit for each earlier version with the same values there.

    Only a shuffle that has no twin is `novel`, and needs to be walked.
    """
    for unit in range(len(novel)):
        novel[unit] = 0
        for shuffle in range(1, len(versions)):
            twins[unit, shuffle] = (1 << shuffle) - 1
    for shuffle in range(1, len(versions)):
        for earlier in range(shuffle):
            for column in range(len(unit_of)):
                differs = versions[shuffle, column] != versions[earlier, column]
                twins[unit_of[column], shuffle] &= ~(np.int64(differs) << earlier)
        for unit in range(len(novel)):
            novel[unit] |= _U(twins[unit, shuffle] == 0) << _U(shuffle)


@kernel
def _walk_row(
    nodes: Array, at: _U, versions: Array, following: Array, row: _U, walkers: Array
) -> tuple[_U, _U]:
    """Find a row's own leaf, and start its walkers. Bits of `following` are shuffles still here."""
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
    node, (n_versions, width) = nodes[at], shape
    own = (walker >> _ROW_AT & _FIELD) * n_versions * width
    lent = own + (walker >> _SHUFFLE_AT & _FIELD) * width
    start = lent if node["unit"] == walker >> _UNIT_AT else own
    return _U(node["child"]) + _goes_right(node, codes[start + _U(node["column"])])


@kernel
def _finish_walks(
    nodes: Array, codes: Array, shape: tuple[_U, _U], walkers: Array, count: _U, arrived: Array
) -> None:
    """Four walkers go abreast, since the processor can overlap their steps.

    Up to three places past `count` are walked too, so those must hold some walker or zero.
    """
    n_arrived = _U(0)
    while count:
        for first in range(_U(0), count, _U(4)):
            four = walkers[first:]
            w, x, y, z = four[0], four[1], four[2], four[3]
            a, b, c, d = w & _NODE, x & _NODE, y & _NODE, z & _NODE
            for _ in range(_STEPS_UNSEEN):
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
    """Over all trees, the sums of leaf shares, and how each shuffle of each unit changes them.

    `rows[row, 0]` holds a row's codes, and `rows[row, shuffle]` those of the row that lends to it.
    The results are [row, output] and [row, unit, shuffle - 1, output].
    """
    (n_rows, n_versions, width), n_outputs = rows.shape, shares.shape[1]
    sums = np.zeros((n_rows, n_outputs))
    changes = np.zeros((n_rows, n_units, n_versions - 1, n_outputs))
    twins = np.empty((n_rows, n_units, n_versions), np.int64)
    novel, following = np.empty((n_rows, n_units), _U), np.empty(n_units, _U)
    room, shape = _BATCH * n_units * n_versions, (_U(n_versions), _U(width))
    walkers, arrived, leaves = np.empty(room, _U), np.empty(room, _U), np.empty(_BATCH, _U)
    for row in range(n_rows):
        _find_twins(rows[row], unit_of, twins[row], novel[row])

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
                    owner, version = walker >> _ROW_AT & _FIELD, walker >> _SHUFFLE_AT & _FIELD
                    change = shares[walker & _NODE, output] - shares[leaves[owner], output]
                    batch_changes[owner, walker >> _UNIT_AT, version - _ONE, output] += change

    for row in range(n_rows):
        for unit in range(n_units):
            for shuffle in range(2, n_versions):
                for earlier in range(1, shuffle):
                    if twins[row, unit, shuffle] >> earlier & 1:
                        for output in range(n_outputs):
                            twin = changes[row, unit, earlier - 1, output]
                            changes[row, unit, shuffle - 1, output] = twin
    return sums, changes
