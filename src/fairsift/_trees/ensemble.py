"""The one form in which every library's trees are read and written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._forest.layout import Array

NONE = -1

NODE = np.dtype(
    [
        # A row goes left if its value of `feature` is within [low, high].
        ("low", "f8"),
        ("high", "f8"),
        ("feature", "i4"),
        ("left", "i4"),  # NONE in a leaf.
        ("right", "i4"),
        # A split on categories looks each code up in its stretch of `Ensemble.levels_left`.
        ("first_level", "i4"),
        ("n_levels", "i4"),
        ("others_left", "?"),
        ("missing_left", "?"),
        ("input", "i4"),  # The column of the model's X behind `feature`.
        ("origin", "i4"),  # The node of the library's own model that this one copies.
        ("value", "f8"),  # What a leaf adds to the score.
        ("weight", "f8"),  # The library's record of the training rows in a leaf.
    ],
    align=True,
)
_DEFAULTS = {"low": -np.inf}
_LEAST_WEIGHT = 1e-12  # CatBoost has leaves that no training row reached.


def make_nodes(left: Any, **fields: Any) -> Array:
    nodes = np.zeros(len(left), NODE)
    for name, values in {"left": left, "input": fields["feature"], **_DEFAULTS, **fields}.items():
        nodes[name] = values
    return nodes


class LevelTable:
    """Collects which levels go left at the splits on categories."""

    def __init__(self) -> None:
        self.parts: list[Any] = [np.zeros(0, bool)]
        self._size = 0

    def add(self, nodes: Array, places: Any, goes_left: Any) -> None:
        nodes["first_level"][places], nodes["n_levels"][places] = self._size, len(goes_left)
        self.parts.append(np.asarray(goes_left, bool))
        self._size += len(goes_left)

    def add_bits(self, nodes: Array, place: int, words: Any) -> None:
        as_bytes = np.array(words, "<u4").view(np.uint8)
        self.add(nodes, place, np.unpackbits(as_bytes, bitorder="little"))


@dataclass(frozen=True)
class Ensemble:
    """Trees whose leaves add up to the score, but for a constant. A root is its tree's first."""

    nodes: Array
    roots: Ints
    levels_left: Bools

    @classmethod
    def of(cls, trees: Sequence[Array], table: LevelTable | None = None) -> Self:
        """From trees that each count their nodes from 0."""
        sizes = [len(tree) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
        # As bytes, since NumPy copies records a field at a time.
        nodes = np.concatenate([tree.view(np.uint8) for tree in trees]).view(NODE)
        offsets, is_leaf = np.repeat(roots, sizes), nodes["left"] == NONE
        for side in "left", "right":
            nodes[side] = np.where(is_leaf, NONE, nodes[side] + offsets)
        nodes["input"][is_leaf] = 0
        nodes["origin"] = np.arange(len(nodes))
        return cls(nodes, roots, np.concatenate((table or LevelTable()).parts))

    @cached_property
    def tiers(self) -> list[tuple[Ints, Ints, Ints]]:
        """The splits at each depth from the top, with their left and their right children."""
        tiers, here = [], self.roots
        left, right = self.nodes["left"], self.nodes["right"]
        while len(splits := here[left[here] != NONE]):
            tiers.append((splits, left[splits], right[splits]))
            here = np.concatenate([left[splits], right[splits]])
        return tiers

    def edges(self) -> Iterator[tuple[Ints, Ints]]:
        """Parents and their children, from the top down."""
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
        totals = of_leaves.copy()
        for splits, left, right in reversed(self.tiers):
            totals[splits] = totals[left] + totals[right]
        return totals

    @cached_property
    def weights(self) -> Floats:
        return self.totals(np.maximum(self.nodes["weight"], _LEAST_WEIGHT))

    @cached_property
    def means(self) -> Floats:
        """Of the leaves below each node."""
        means = self.totals(self.nodes["value"] * self.weights) / self.weights
        return np.where(self.nodes["left"] == NONE, self.nodes["value"], means)

    def scaled_values(self, factor_of_input: Floats) -> Floats:
        """Each step from a node's mean to its child's counts for the factor of the split."""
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
        """With each split on a dropped input replaced by its branch of more training rows.

        That branch takes the split's whole weight. Siblings lie side by side, after their parent.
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

    def earlier_steps(self, kinds: Ints) -> Ints:
        """For each node, the nearest above it that a split of the same kind led to, or NONE."""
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
        """Each tree for writing, after the number of the `original` tree that it stems from.

        Children and origins count from their tree's root, and splits have values and weights too.
        """
        nodes = self.with_values(self.means).nodes
        nodes["weight"] = self.weights
        stems = np.searchsorted(original.roots, nodes["origin"], side="right") - 1
        nodes["origin"] -= original.roots[stems]
        offsets = np.repeat(self.roots, np.diff(self.roots, append=len(nodes)))
        for side in "left", "right":
            nodes[side] -= np.where(nodes[side] == NONE, 0, offsets)
        return zip(stems[self.roots].tolist(), np.split(nodes, self.roots[1:]), strict=True)
