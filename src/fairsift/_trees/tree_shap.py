"""Path-dependent TreeSHAP: exact Shapley values of a tree ensemble, computed by quadrature.

At a split on an input that is not in the coalition, a row follows both branches in proportion to
their training weight. If each input is in the coalition with probability t, the probability of
reaching a leaf is a product over the inputs on its path. An input's Shapley value is the integral,
over t from 0 to 1, of its expected marginal contribution (Owen's multilinear extension). The
integrand is a polynomial, so a few Gauss-Legendre points integrate it exactly, in two passes over
each tree.
"""

import numpy as np

from fairsift._arrays import Floats
from fairsift._trees.ensemble import NONE, Ensemble
from fairsift._trees.kernels import add_shapley_values


def shapley_values(ensemble: Ensemble, values: Floats, n_inputs: int) -> Floats:
    """Return the Shapley values [row, input].

    A row's values add up to the sum of its leaves minus the sum of the roots' means.
    """
    nodes, parents, weights = ensemble.nodes, ensemble.parents, ensemble.weights
    earlier = ensemble.same_kind_ancestors(nodes["input"])
    # For each node, the product of the branch shares of the training weight, over the splits of its
    # path that are on the same input as its parent's. `shares_before` leaves out the parent's.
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
    """Return the two tables [node, case, quadrature point] that `add_shapley_values` needs.

    `growth` is the factor by which the branch to a node multiplies the probability of reaching it.
    `credit` turns the expected value below the node into a term of the Shapley value of the
    branch's input, and includes the quadrature weight.

    In case 0 the row left the node's path at an earlier split on this input, in case 1 it leaves
    the path at this split, and in case 2 it follows the path.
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
