"""Exact Shapley values of trees, with an unknown column following the training rows at each split.

If each column is known with chance t, a leaf is reached with a chance that is a product over the
columns on its path. A column's Shapley value is the integral over t of what knowing it adds. That
is a polynomial, which a few Gauss-Legendre points integrate exactly, in two passes over a tree.
"""

import numpy as np

from fairsift._arrays import Floats
from fairsift._trees.ensemble import NONE, Ensemble
from fairsift._trees.kernels import add_shapley_values


def shapley_values(ensemble: Ensemble, values: Floats, n_inputs: int) -> Floats:
    """[row, input], which add up to the row's leaves less the roots' means."""
    nodes, parents, weights = ensemble.nodes, ensemble.parents, ensemble.weights
    earlier = ensemble.earlier_steps(nodes["input"])
    # The share of the training rows that takes all of the turns on one input, down to each node.
    shares, shares_before = np.ones(len(nodes)), np.ones(len(nodes))
    n_inputs_above = np.zeros(len(nodes), np.int64)
    for splits, children in ensemble.edges():
        is_first = earlier[children] == NONE
        shares_before[children] = np.where(is_first, 1, shares[earlier[children]])
        shares[children] = shares_before[children] * weights[children] / weights[splits]
        n_inputs_above[children] = n_inputs_above[splits] + is_first
    points = np.polynomial.legendre.leggauss(n_inputs_above.max() // 2 + 1)
    shapley, levels = np.zeros((len(values), n_inputs)), ensemble.levels_left
    for root, end in zip(ensemble.roots, [*ensemble.roots[1:], len(nodes)], strict=True):
        tables = _tables(shares_before[root:end, None], shares[root:end, None], *points)
        add_shapley_values(nodes, root, levels, values, parents, earlier, *tables, shapley)
    return shapley


def _tables(before: Floats, after: Floats, points: Floats, widths: Floats) -> tuple[Floats, Floats]:
    """[node, case, point]: what a turn multiplies the chance by, and its input's part of the gain.

    In case 0 the row left the path at an earlier split on this input, in case 1 it leaves it here,
    and in case 2 it follows.
    """
    known = (points + 1) / 2
    followed, follows = before + (1 - before) * known, after + (1 - after) * known
    growth, credit = np.zeros((2, len(before), 3, len(points)))
    growth[:, 0] = after / before
    growth[:, 1] = after * (1 - known) / followed
    growth[:, 2] = follows / followed
    credited = (1 - before) / followed
    credit[:, 1] = -1 / (1 - known) - credited
    credit[:, 2] = (1 - after) / follows - credited
    return growth, credit * widths / 2
