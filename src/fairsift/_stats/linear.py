"""Approval rates by regression on the groups' probabilities, beside the weighted ones."""

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.probabilities import rounding
from fairsift._data.problem import Attribute, Problem
from fairsift._metrics.cells import Cells
from fairsift._stats.resampling import Resampler

# The work grows with the square of the groups, and with many the estimate is only noise.
MOST_GROUPS = 24
_SINGULAR = 1e-10


def linear_rates(
    problem: Problem, attribute: Attribute, decisions: Floats, resampler: Resampler
) -> Floats:
    """As (draw, model, group), from least squares with no intercept. It can leave [0, 1].

    NaN unless the attribute has probabilities, and they vary enough to tell its groups apart.
    """
    cells, n_groups = Cells(problem, attribute, by_outcome=False), len(attribute.groups)
    rates = np.full((resampler.n_draws, len(decisions), n_groups), np.nan)
    if attribute.chances is None or n_groups > MOST_GROUPS:
        return rates
    shares = np.array([[attribute.share_in(group)] for group in range(-1, n_groups)])
    products, approved = (resampler.totals(each, cells)[..., 0] for each in (shares, decisions))
    known = np.flatnonzero(np.diagonal(products[0])[1:] > 0) + 1
    # The unknown part is a group like any other, unless it is mere rounding or is never apart.
    has_unknown = shares[0].max() > rounding(n_groups)
    for groups in [np.append(known, 0)] * int(has_unknown) + [known]:
        gram = products[:, groups[:, None], groups]
        if len(known) and _is_regular(gram[0]):
            solved = np.linalg.solve(gram, approved[:, :, groups].swapaxes(1, 2))
            rates[:, :, known - 1] = solved.swapaxes(1, 2)[:, :, : len(known)]
            break
    return rates


def _is_regular(gram: Floats) -> bool:
    scale = np.sqrt(np.diagonal(gram))
    return bool(scale.all() and np.linalg.eigvalsh(gram / np.outer(scale, scale))[0] > _SINGULAR)
