"""An ensemble as a linear model of its leaves, and the order that keeps those leaves monotone."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._trees import kernels
from fairsift._trees.ensemble import Ensemble


@dataclass(frozen=True, eq=False)
class LeafMatrix:
    """The sparse matrix Z that marks each row's leaf in each tree, with a column for every node.

    Changing the leaves by d changes the rows' scores by Z d. `leaves` is [row, tree].
    """

    leaves: Ints
    n_nodes: int

    def times(self, changes: Floats) -> Floats:
        """Return Z d for each row d of `changes`."""
        products = np.zeros((len(changes), len(self.leaves)))
        kernels.sum_leaves(self.leaves, np.ascontiguousarray(changes), products)
        return products

    def transposed_times(self, values: Floats) -> Floats:
        """Return Z' v for each row v of `values`."""
        products = np.zeros((len(values), self.n_nodes))
        kernels.spread_to_leaves(self.leaves, np.ascontiguousarray(values), products)
        return products

    def squares(self, weights: Floats) -> Floats:
        """Return the diagonal of Z' W Z."""
        return self.transposed_times(weights[None])[0]


def leaves_of(ensemble: Ensemble, values: Floats) -> Ints:
    """Return each row's leaf in each tree, as [row, tree]."""
    leaves = np.empty((len(values), len(ensemble.roots)), np.int32)
    kernels.find_leaves(ensemble.nodes, ensemble.roots, ensemble.levels_left, values, leaves)
    return leaves


def ordered_pairs(ensemble: Ensemble, signs: Ints) -> Ints:
    """Return [pair, (lower, higher)]: the leaves whose order monotone constraints fix.

    Two leaves of a tree are ordered if a split on a constrained input parts them, and their boxes
    overlap in every other numeric input. `signs` has each input's constraint.
    """
    nodes, n_features = ensemble.nodes, int(ensemble.nodes["feature"].max()) + 1
    box, stack = np.empty((n_features, 3)), np.empty(len(ensemble.splits_by_depth) + 2, np.int64)
    given = nodes, ensemble.parents, signs[nodes["input"]].astype(np.int64), box, stack
    pairs = np.empty((kernels.list_ordered_leaves(*given, np.empty((0, 2), np.int64)), 2), np.int64)
    kernels.list_ordered_leaves(*given, pairs)
    return pairs


def in_order(values: Floats, pairs: Ints) -> Floats:
    """Return the mean of the least monotone values above these, and the greatest below them."""
    (lower, higher), above, below = pairs.T, values.copy(), values.copy()
    while (wrong := above[lower] > above[higher]).any():
        np.maximum.at(above, higher[wrong], above[lower[wrong]])
    while (wrong := below[lower] > below[higher]).any():
        np.minimum.at(below, lower[wrong], below[higher[wrong]])
    return (above + below) / 2
