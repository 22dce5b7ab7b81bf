"""Reducing a column's influence while keeping monotone constraints, which scaled leaves can break.

A monotone model stays monotone when some columns are fixed at another row's values, and so does any
mean of such models. So a column is marginalised, that is, averaged over a background sample of
training rows, and the result is blended with the model. For one column with the factor a:

    new f(x) = a * f(x) + (1 - a) * E[f(x with that column from a background row)]

With several columns the marginalised sets are nested, so the blend has one part for each distinct
factor, and not one for each combination of columns.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._trees.ensemble import NONE, Ensemble
from fairsift._trees.kernels import mark_left_turns

# The size of the background sample, and how many copies of each tree `Averager.as_forest` makes.
# Both are judgements that trade the accuracy of the average against time and model size.
BACKGROUND_ROWS = 256
_FOREST_COPIES = 4
# Leaf values are rounded to multiples of this, so that they add up exactly. A rounding error could
# otherwise break monotonicity where the model is flat.
_GRID = 2.0**-32


def left_turns(ensemble: Ensemble, background: Floats) -> Bools:
    """Return [node, background row]: whether the row would go left at that split."""
    turns = np.zeros((len(ensemble.nodes), len(background)), bool)
    mark_left_turns(ensemble.nodes, ensemble.levels_left, background, turns)
    return turns


def background_shares(ensemble: Ensemble, turns: Bools, source_columns: Ints) -> Floats:
    """Return, for each node, the probability that a background row takes the branch to it.

    It is conditional on the row having followed the path at every earlier split on the same source
    column.
    """
    earlier = ensemble.same_kind_ancestors(source_columns)
    passes, shares = np.ones_like(turns), np.ones(len(turns))
    for splits, left, right in ensemble.tiers:
        came = passes[earlier[left]] | (earlier[left] == NONE)[:, None]
        passes[left], passes[right] = came & turns[splits], came & ~turns[splits]
        shares[left] = passes[left].sum(axis=1) / np.maximum(came.sum(axis=1), 1)
        shares[right] = 1 - shares[left]
    return shares


def blend(factors: Floats) -> Iterator[tuple[float, float]]:
    """Yield the (weight, level) of each part of the blend. The weights add up to 1.

    A part marginalises the columns whose factors are below its level.
    """
    for low, high in pairwise(sorted({0.0, 1.0, *factors.tolist()})):
        yield high - low, high


class _Branch(NamedTuple):
    """A node of a new tree, which copies the node `origin`. `value` is added to each leaf below."""

    origin: int
    value: float = 0.0
    children: tuple["_Branch", ...] = ()


class Averager:
    """Builds new trees that compute the blend of an ensemble with its marginalised versions.

    A set of background rows is held as the bits of a Python integer.
    """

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
        """Return the exact blend for a booster. Each tree becomes a sum of several trees."""
        self._values = [round(value / _GRID) * _GRID for value in self._values]
        everyone, trees = (1 << BACKGROUND_ROWS) - 1, []
        for root, factors in zip(self._ensemble.roots.tolist(), self._factors_by_tree, strict=True):
            parts = (self._pieces(root, level, everyone, share) for share, level in blend(factors))
            trees += _without_constants([piece for part in parts for piece in part])
        return self._flattened(trees)

    def as_forest(self) -> Ensemble:
        """Return an approximate blend for a forest, whose every tree must give probabilities.

        Each tree is copied several times, and each copy uses one background row and one level.
        """
        roots, trees = self._ensemble.roots.tolist(), []
        count = _FOREST_COPIES * len(roots)
        for place in range(count):
            row, level = 1 << place % BACKGROUND_ROWS, (place + 0.5) / count
            share = BACKGROUND_ROWS / _FOREST_COPIES
            trees += self._pieces(roots[place % len(roots)], level, row, share)
        return self._flattened(trees)

    def _pieces(self, node: int, level: float, rows: int, share: float) -> list[_Branch]:
        """Return trees that add up to `share` times this subtree, marginalised over `rows`.

        At splits whose factor is below `level`, the background `rows` choose the branch. Each of
        them counts for 1 / BACKGROUND_ROWS.
        """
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
        """Convert the new trees to an `Ensemble`.

        Siblings are adjacent, as XGBoost requires, and divide their parent's weight in the same
        proportion as in the original tree.
        """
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
    """Fold the pieces that are single leaves into another piece, so that they need no tree."""
    if len(pieces) == 1:
        return pieces
    constant = sum(piece.value for piece in pieces if not piece.children)
    first, *rest = [piece for piece in pieces if piece.children] or [_Branch(pieces[0].origin)]
    return [_Branch(first.origin, first.value + constant, first.children), *rest]


def ordered_leaves(tree: Ensemble, values: Floats, signs: Ints) -> Floats:
    """Clip a single tree's leaf probabilities until they meet its monotone constraints.

    This serves a decision tree, which cannot be replaced by several trees. `signs` has each input's
    constraint. At a split on a constrained input, no leaf on the side that should score lower may
    exceed a leaf on the other side.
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
