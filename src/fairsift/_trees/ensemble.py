"""The common form into which every library's trees are read, and from which they are written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._forest.layout import Array

# The index that stands for no node.
NONE = -1

NODE = np.dtype(
    [
        # A row goes left if its value of `feature` is within [low, high].
        ("low", "f8"),
        ("high", "f8"),
        ("feature", "i4"),
        ("left", "i4"),  # NONE in a leaf.
        ("right", "i4"),
        # A categorical split looks a row's code up in `Ensemble.levels_left`, in the `n_levels`
        # entries from `first_level`. Codes outside those go left if `others_left`.
        ("first_level", "i4"),
        ("n_levels", "i4"),
        ("others_left", "?"),
        ("missing_left", "?"),
        ("input", "i4"),  # The column of the model's X behind `feature`.
        ("origin", "i4"),  # The node of the library's own model that this one copies.
        ("value", "f8"),  # What a leaf adds to the score.
        ("weight", "f8"),  # The library's measure of the training rows in a leaf (its cover).
    ],
    align=True,
)
_DEFAULTS = {"low": -np.inf}
_LEAST_WEIGHT = 1e-12  # Avoids dividing by 0 for CatBoost's leaves that no training row reached.


def make_nodes(left: Any, **fields: Any) -> Array:
    """Build a `NODE` array from fields. By default `input` is `feature`, and `low` is -inf."""
    nodes = np.zeros(len(left), NODE)
    for name, values in {"left": left, "input": fields["feature"], **_DEFAULTS, **fields}.items():
        nodes[name] = values
    return nodes


class LevelTable:
    """Collects which levels go left at each categorical split, for `Ensemble.levels_left`."""

    def __init__(self) -> None:
        self.parts: list[Any] = [np.zeros(0, bool)]
        self._size = 0

    def add(self, nodes: Array, places: Any, goes_left: Any) -> None:
        """Record that the nodes at `places` send left the levels that `goes_left` marks."""
        nodes["first_level"][places], nodes["n_levels"][places] = self._size, len(goes_left)
        self.parts.append(np.asarray(goes_left, bool))
        self._size += len(goes_left)

    def add_bits(self, nodes: Array, place: int, words: Any) -> None:
        """Record a split whose left levels are given as a bitset of 32-bit words."""
        as_bytes = np.array(words, "<u4").view(np.uint8)
        self.add(nodes, place, np.unpackbits(as_bytes, bitorder="little"))


@dataclass(frozen=True)
class Ensemble:
    """An additive tree ensemble: a row's score is a constant plus the sum of its leaves' values.

    The trees lie one after another in `nodes`, and each begins with its root.
    """

    nodes: Array
    roots: Ints
    levels_left: Bools

    @classmethod
    def of(cls, trees: Sequence[Array], table: LevelTable | None = None) -> Self:
        """Join trees, each of which numbers its own nodes from 0."""
        sizes = [len(tree) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        # Copied as bytes, since NumPy copies records slowly, a field at a time.
        nodes = np.concatenate([tree.view(np.uint8) for tree in trees]).view(NODE)
        offsets, is_leaf = np.repeat(roots, sizes), nodes["left"] == NONE
        for side in "left", "right":
            nodes[side] = np.where(is_leaf, NONE, nodes[side] + offsets)
        nodes["input"][is_leaf] = 0
        nodes["origin"] = np.arange(len(nodes))
        return cls(nodes, roots, np.concatenate((table or LevelTable()).parts))

    @cached_property
    def tiers(self) -> list[tuple[Ints, Ints, Ints]]:
        """For each depth from the top: the splits, their left children and their right children."""
        tiers, here = [], self.roots
        left, right = self.nodes["left"], self.nodes["right"]
        while len(splits := here[left[here] != NONE]):
            tiers.append((splits, left[splits], right[splits]))
            here = np.concatenate([left[splits], right[splits]])
        return tiers

    def edges(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield arrays of parents and of their children, from the top down."""
        for splits, left, right in self.tiers:
            yield splits, left
            yield splits, right

    @cached_property
    def parents(self) -> Ints:
        parents = np.full(len(self.nodes), NONE)
        for splits, children in self.edges():
            parents[children] = splits
        return parents

    def totals(self, of_leaves: Array) -> Array:
        """Sum a per-node array over the leaves below each node."""
        totals = of_leaves.copy()
        for splits, left, right in reversed(self.tiers):
            totals[splits] = totals[left] + totals[right]
        return totals

    @cached_property
    def weights(self) -> Floats:
        """The total training weight of the leaves below each node."""
        return self.totals(np.maximum(self.nodes["weight"], _LEAST_WEIGHT))

    @cached_property
    def means(self) -> Floats:
        """The mean value of the leaves below each node, weighted by their training weight."""
        means = self.totals(self.nodes["value"] * self.weights) / self.weights
        return np.where(self.nodes["left"] == NONE, self.nodes["value"], means)

    def scaled_values(self, factor_of_input: Floats) -> Floats:
        """Return each node's value after multiplying each input's path contributions by its factor.

        The value is mean(root) + sum of factor * (mean(child) - mean(parent)) along the node's
        path, with the factor of the input on which the parent splits.
        """
        means, lost = self.means, np.zeros(len(self.nodes))
        cut = 1 - factor_of_input[self.nodes["input"]]
        for splits, children in self.edges():
            lost[children] = lost[splits] + cut[splits] * (means[children] - means[splits])
        return means - lost

    def with_values(self, values: Floats) -> Self:
        nodes = self.nodes.view(np.uint8).copy().view(NODE)
        nodes["value"] = values
        return replace(self, nodes=nodes)

    def pruned(self, is_dropped: Bools) -> Self:
        """Return the trees with each split on a dropped input replaced by its heavier branch.

        That branch takes the split's whole training weight. In the result, siblings are adjacent
        and come after their parent.
        """
        nodes, weights = self.nodes, self.weights
        stand_in = np.arange(len(nodes))
        for splits, left, right in reversed(self.tiers):
            gone = is_dropped[nodes["input"][splits]]
            heavier = np.where(weights[left] >= weights[right], left, right)
            stand_in[splits[gone]] = stand_in[heavier[gone]]

        tiers = [(stand_in[self.roots], weights[self.roots], np.arange(len(self.roots)))]
        while (is_split := nodes["left"][tiers[-1][0]] != NONE).any():
            splits, totals, trees = (each[is_split] for each in tiers[-1])
            children = np.column_stack([nodes["left"][splits], nodes["right"][splits]])
            shared = weights[children] * (totals / weights[splits])[:, None]
            tiers.append((stand_in[children].ravel(), shared.ravel(), trees.repeat(2)))
        kept, totals, trees = map(np.concatenate, zip(*tiers, strict=True))

        order = np.argsort(trees, kind="stable")
        made, places = nodes[kept[order]], np.empty(len(nodes), np.int64)
        places[kept[order]], made["weight"] = np.arange(len(made)), totals[order]
        is_split = made["left"] != NONE
        for side in "left", "right":
            made[side][is_split] = places[stand_in[made[side][is_split]]]
        return replace(self, nodes=made, roots=places[stand_in[self.roots]])

    def same_kind_ancestors(self, kinds: Ints) -> Ints:
        """Return each node's nearest ancestor that a split of the same kind led to, or NONE.

        `kinds` labels each split, for example by its input. A node is compared by the split of its
        parent, so this finds where its path last branched on the same input.
        """
        parents, earlier = self.parents, np.full(len(self.nodes), NONE)
        waiting = np.flatnonzero(parents != NONE)
        above = parents[waiting]
        while len(waiting):
            has_parent = parents[above] != NONE
            waiting, above = waiting[has_parent], above[has_parent]
            same = kinds[parents[above]] == kinds[parents[waiting]]
            earlier[waiting[same]] = above[same]
            waiting, above = waiting[~same], parents[above[~same]]
        return earlier

    def trees(self, original: "Ensemble") -> Iterator[tuple[int, Array]]:
        """Iterate over the trees for writing, as (index of its tree in `original`, its nodes).

        Children and origins are numbered from their tree's root. Splits carry the mean value and
        the total weight of the leaves below them.
        """
        nodes = self.with_values(self.means).nodes
        nodes["weight"] = self.weights
        stems = np.searchsorted(original.roots, nodes["origin"], side="right") - 1
        nodes["origin"] -= original.roots[stems]
        offsets = np.repeat(self.roots, np.diff(self.roots, append=len(nodes)))
        for side in "left", "right":
            nodes[side] -= np.where(nodes[side] == NONE, 0, offsets)
        return zip(stems[self.roots].tolist(), np.split(nodes, self.roots[1:]), strict=True)
