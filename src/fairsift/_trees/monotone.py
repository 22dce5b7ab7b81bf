"""Less influence that keeps monotone constraints, which scaled leaves would break.

A model stays monotone when some columns are fixed at another row's values, and so does any mean of
such models. A column with a factor of 0.75 is therefore averaged over a background of training rows
in a quarter of the blend. The averaged sets of columns are nested, so that there is one for each
different factor, and not one for each combination.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._trees.ensemble import NONE, Ensemble
from fairsift._trees.kernels import mark_left_turns

BACKGROUND_ROWS = 256
_FOREST_COPIES = 4
# Leaves on this grid add up without rounding, which could put a dip in a level stretch.
_GRID = 2.0**-32


def left_turns(ensemble: Ensemble, background: Floats) -> Bools:
    """[split, background row]"""
    turns = np.zeros((len(ensemble.nodes), len(background)), bool)
    mark_left_turns(ensemble.nodes, ensemble.levels_left, background, turns)
    return turns


def background_shares(ensemble: Ensemble, turns: Bools, source_columns: Ints) -> Floats:
    """Of the rows that took a path's earlier turns on an owner, the share that takes the next."""
    earlier = ensemble.earlier_steps(source_columns)
    passes, shares = np.ones_like(turns), np.ones(len(turns))
    for splits, left, right in ensemble.tiers:
        came = passes[earlier[left]] | (earlier[left] == NONE)[:, None]
        passes[left], passes[right] = came & turns[splits], came & ~turns[splits]
        shares[left] = passes[left].sum(axis=1) / np.maximum(came.sum(axis=1), 1)
        shares[right] = 1 - shares[left]
    return shares


def blend(factors: Floats) -> Iterator[tuple[float, float]]:
    """Each part's share, and the level below which a factor's column is averaged in that part."""
    for low, high in pairwise(sorted({0.0, 1.0, *factors.tolist()})):
        yield high - low, high


class _Branch(NamedTuple):
    """A new node. Its `value` is added to every leaf below it."""

    origin: int
    value: float = 0.0
    children: tuple["_Branch", ...] = ()


class Averager:
    """Makes new trees from an ensemble. A set of background rows is the bits of an integer."""

    def __init__(self, ensemble: Ensemble, turns: Bools, factor_of_input: Floats) -> None:
        nodes = ensemble.nodes
        factors = np.where(nodes["left"] == NONE, 1, factor_of_input[nodes["input"]])
        self._ensemble = ensemble
        self._factors_by_tree = np.split(factors, ensemble.roots[1:])
        self._factors = factors.tolist()
        self._left, self._right = nodes["left"].tolist(), nodes["right"].tolist()
        self._values, self._weights = nodes["value"].tolist(), ensemble.weights.tolist()
        self._turns = np.packbits(turns, axis=1, bitorder="little")

    def as_sum(self) -> Ensemble:
        """For a booster: every tree becomes several, which add up to its exact average."""
        self._values = [round(value / _GRID) * _GRID for value in self._values]
        everyone, trees = (1 << BACKGROUND_ROWS) - 1, []
        for root, factors in zip(self._ensemble.roots.tolist(), self._factors_by_tree, strict=True):
            parts = (self._pieces(root, level, everyone, share) for share, level in blend(factors))
            trees += _without_constants([piece for part in parts for piece in part])
        return self._flattened(trees)

    def as_forest(self) -> Ensemble:
        """Every tree must give probabilities, so each of its copies takes one background row."""
        roots, trees = self._ensemble.roots.tolist(), []
        count = _FOREST_COPIES * len(roots)
        for place in range(count):
            row, level = 1 << place % BACKGROUND_ROWS, (place + 0.5) / count
            share = BACKGROUND_ROWS / _FOREST_COPIES
            trees += self._pieces(roots[place % len(roots)], level, row, share)
        return self._flattened(trees)

    def _pieces(self, node: int, level: float, rows: int, share: float) -> list[_Branch]:
        """Trees that add up to this subtree, with `rows` deciding at splits below the level."""
        left, right = self._left[node], self._right[node]
        if left == NONE:
            return [_Branch(node, self._values[node] * share * rows.bit_count() / BACKGROUND_ROWS)]
        if self._factors[node] >= level:
            sides = (self._pieces(child, level, rows, share) for child in (left, right))
            return [_Branch(node, 0, pair) for pair in zip_longest(*sides, fillvalue=_Branch(node))]
        to_left, pieces = int.from_bytes(self._turns[node].tobytes(), "little"), []
        for child, its_rows in (left, rows & to_left), (right, rows & ~to_left):
            if its_rows:
                pieces += self._pieces(child, level, its_rows, share)
        return _without_constants(pieces)

    def _flattened(self, trees: list[_Branch]) -> Ensemble:
        """Siblings lie side by side, as XGBoost needs, and part the weight as their origins did."""
        records: list[tuple[int, int, float, float]] = []
        roots = []
        for tree in trees:
            roots.append(len(records))
            queue = [(tree, tree.value, self._weights[tree.origin])]
            for (origin, _, children), value, weight in queue:
                records.append(
                    (origin, roots[-1] + len(queue) if children else NONE, value, weight)
                )
                for child, was in zip(children, (self._left, self._right), strict=False):
                    share = self._weights[was[origin]] / self._weights[origin]
                    queue.append((child, value + child.value, weight * share))
        origins, left, values, weights = map(np.array, zip(*records, strict=True))
        nodes = self._ensemble.nodes[origins]
        nodes["left"], nodes["right"] = left, np.where(left == NONE, NONE, left + 1)
        nodes["value"], nodes["weight"] = values, weights
        return replace(self._ensemble, nodes=nodes, roots=np.array(roots))


def _without_constants(pieces: list[_Branch]) -> list[_Branch]:
    """A piece that is a bare leaf needs no tree of its own."""
    if len(pieces) == 1:
        return pieces
    constant = sum(piece.value for piece in pieces if not piece.children)
    first, *rest = [piece for piece in pieces if piece.children] or [_Branch(pieces[0].origin)]
    return [_Branch(first.origin, first.value + constant, first.children), *rest]


def ordered_leaves(tree: Ensemble, values: Floats, signs: Ints) -> Floats:
    """For a lone tree, which cannot become several: the values, clipped until they are monotone.

    At a split on a constrained input, no leaf on the low side may exceed one on the high side.
    """
    means, least, most = tree.with_values(values).means, values.copy(), values.copy()
    for splits, left, right in reversed(tree.tiers):
        least[splits] = np.minimum(least[left], least[right])
        most[splits] = np.maximum(most[left], most[right])
    floor, ceiling = np.zeros(len(values)), np.ones(len(values))
    for splits, left, right in tree.tiers:
        for children in left, right:
            floor[children], ceiling[children] = floor[splits], ceiling[splits]
        sign = signs[tree.nodes["input"][splits]]
        low, high = np.where(sign > 0, [left, right], [right, left])
        overlap = (sign != 0) & (most[low] > least[high])
        low, high = low[overlap], high[overlap]
        border = np.clip((means[low] + means[high]) / 2, least[high], most[low])
        ceiling[low] = floor[high] = np.clip(border, floor[low], ceiling[low])
    return np.clip(values, floor, ceiling)
