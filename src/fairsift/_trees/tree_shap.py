"""Path-dependent TreeSHAP: exact Shapley values of a tree ensemble, computed by quadrature.

At a split on an input that is not in the coalition, a row follows both branches in proportion to
their training weight. If each input is in the coalition with probability t, the probability of
reaching a leaf is a product over the inputs on its path. An input's Shapley value is the integral,
over t from 0 to 1, of its expected marginal contribution (Owen's multilinear extension). The
integrand is a polynomial, so a few Gauss-Legendre points integrate it exactly.

A branch's factors are worked out once for a block of rows, and each row only selects among them. So
the loops over rows have no branches, and the processor takes several rows at a time.
"""

from functools import cache

import numpy as np

from fairsift._arrays import Floats
from fairsift._trees.ensemble import Ensemble
from fairsift._trees.kernels import add_shapley_values, count_inputs_on_paths

# With this many rows in a block, the arrays of one path fit in the processor's cache.
_BLOCK_ROWS = 128


def shapley_values(ensemble: Ensemble, values: Floats, n_inputs: int) -> Floats:
    """Return the Shapley values [row, input].

    A row's values add up to the sum of its leaves minus the sum of the roots' means.
    """
    nodes, roots = ensemble.nodes, ensemble.roots
    most_inputs, depth = np.zeros(len(roots), np.int64), len(ensemble.splits_by_depth) + 1
    count_inputs_on_paths(nodes, roots, n_inputs, depth, most_inputs)
    n_points = most_inputs // 2 + 1
    trees = nodes, roots, ensemble.levels_left, ensemble.weights, depth
    rules, shapley = _quadrature(int(n_points.max())), np.empty((len(values), n_inputs))
    for start in range(0, len(values), _BLOCK_ROWS):
        block = np.ascontiguousarray(values[start : start + _BLOCK_ROWS].T)
        found = np.zeros((n_inputs, block.shape[1]))
        add_shapley_values(*trees, n_points, rules, block, found)
        shapley[start : start + _BLOCK_ROWS] = found.T
    return shapley


@cache
def _quadrature(most_points: int) -> Floats:
    """Return [number of points, (position, weight), point]: the Gauss-Legendre rules on [0, 1]."""
    rules = np.zeros((most_points + 1, 2, most_points))
    for count in range(1, most_points + 1):
        points, weights = np.polynomial.legendre.leggauss(count)
        rules[count, :, :count] = (points + 1) / 2, weights / 2
    return rules
