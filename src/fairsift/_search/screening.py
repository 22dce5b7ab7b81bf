"""Cheap scores for a large table: how much to spend, and on which rows."""

from dataclasses import replace

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.problem import Problem
from fairsift._models.candidate import FULL, Budget

# A table with fewer training rows is always scored in full.
FEWEST_TO_SCREEN = 8_000
# With this many, a third of the rows tells finalists apart well enough.
FEWEST_FOR_ONE_FOLD = 120_000
_FEWEST_ROWS, _MOST_ROWS, _TREES = 4_000, 10_000, 24


def budgets(n_rows: int, may_screen: bool) -> tuple[Budget | None, Budget]:
    """That of screening, if it is worth it, and that of the finalists."""
    if not may_screen or n_rows < FEWEST_TO_SCREEN:
        return None, FULL
    rows = min(max(n_rows // 6, _FEWEST_ROWS), _MOST_ROWS)
    return Budget(0, rows, _TREES, 1), Budget(folds=1) if n_rows >= FEWEST_FOR_ONE_FOLD else FULL


def sample_by_cell(problem: Problem, rows: Ints, size: int, rng: np.random.Generator) -> Problem:
    """About `size` of these rows, weighted to stand for them all.

    Each combination of groups and outcome gets rows in proportion to the root of its size, so a
    small group is measured nearly as well as in the whole table.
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
    sample = problem.take(rows[taken])
    return replace(sample, weights=sample.row_weights * sizes[cells[taken]] / quotas[cells[taken]])


def sample_by_outcome(problem: Problem, rows: Ints, size: int, rng: np.random.Generator) -> Problem:
    """For training, which needs no weights if the outcomes keep their shares."""
    parts = [rows[problem.kinds[rows] == kind] for kind in (0, 1)]
    n_rows = sum(map(len, parts))
    taken = [rng.permutation(part)[: -(-size * len(part) // n_rows)] for part in parts]
    return problem.with_outcome(np.sort(np.concatenate(taken)))
