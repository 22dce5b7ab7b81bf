"""Cheap scores for the rounds of a search: how much to spend, and on which rows."""

from dataclasses import replace

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.problem import Problem
from fairsift._models.candidate import FULL, Budget

# Our forest screens a table with fewer training rows on all of them, with light forests. Samples
# of such a table are too noisy to show a small gain.
FEWEST_TO_SAMPLE_FOR_FOREST = 20_000
# Any other learner scores a table with fewer training rows in full.
FEWEST_TO_SAMPLE = 8_000
# With this many, a third of the rows tells finalists apart well enough.
FEWEST_FOR_ONE_FOLD = 60_000
_FEWEST_ROWS, _MOST_ROWS, _TREES = 4_000, 10_000, 24
# A light tree draws a sixth of the rows, up to a limit, and enough to expect some of each outcome.
_MOST_DRAWS, _DRAWS_OF_THE_RARER = 5_000, 80


def budgets(problem: Problem, fewest_draws: int | None) -> tuple[Budget | None, Budget]:
    """For the rounds, if they can be screened, and for the finalists.

    `fewest_draws` is None for a learner that has no light form.
    """
    n_rows, draws = problem.n_rows, None
    if fewest_draws:
        for_the_rarer = _DRAWS_OF_THE_RARER * n_rows // np.bincount(problem.kinds)[:2].min()
        draws = max(fewest_draws, int(for_the_rarer), min(n_rows // 6, _MOST_DRAWS))
    if draws and n_rows < FEWEST_TO_SAMPLE_FOR_FOREST:
        return Budget(trees=_TREES, draws=draws), Budget(kept=True)
    if n_rows < FEWEST_TO_SAMPLE:
        return None, FULL
    rows = min(max(n_rows // 6, _FEWEST_ROWS), _MOST_ROWS)
    folds = 1 if n_rows >= FEWEST_FOR_ONE_FOLD else None
    return Budget(rows=rows, trees=_TREES, folds=1, draws=draws), Budget(kept=True, folds=folds)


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
