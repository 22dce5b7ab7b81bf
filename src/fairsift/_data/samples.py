"""Stratified samples of a problem's rows, for work that all of them would make too slow."""

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Problem
from fairsift._measures import UNKNOWN


def sample_by_cell(
    problem: Problem, rows: Ints, size: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Draw about `size` of these rows to measure on, with weights that let them stand for all.

    This is square-root allocation: each combination of groups and outcome gets rows in proportion
    to the root of its size. So a small group is measured nearly as well as in the whole table.
    """
    cells = problem.kinds[rows].astype(np.int64)
    for attribute in problem.attributes:
        cells = np.unique(
            cells * (len(attribute.groups) + 1) + attribute.codes[rows] + 1, return_inverse=True
        )[1]
    sizes = np.bincount(cells)
    quotas = np.minimum(sizes, np.ceil(size * np.sqrt(sizes) / np.sqrt(sizes).sum()))
    order = np.lexsort((rng.random(len(rows)), cells))
    places = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    taken = np.sort(order[places < quotas[cells[order]]])
    factors = sizes[cells[taken]] / quotas[cells[taken]]
    return rows[taken], problem.row_weights[rows[taken]] * factors


def sample_by_outcome(problem: Problem, rows: Ints, size: int, rng: np.random.Generator) -> Ints:
    """Draw about `size` of these rows to train on. The outcomes keep their shares."""
    rows = rows[problem.kinds[rows] != UNKNOWN]
    strata = problem.strata[rows]
    parts = [rows[strata == each] for each in np.unique(strata)]
    n_rows = sum(map(len, parts))
    taken = [rng.permutation(part)[: -(-size * len(part) // n_rows)] for part in parts]
    return np.sort(np.concatenate(taken))
