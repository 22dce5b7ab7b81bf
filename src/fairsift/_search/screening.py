"""How much a search spends on a score: cheaply in its rounds, and in full on its finalists."""

from dataclasses import replace

import numpy as np

from fairsift._data.problem import Problem
from fairsift._models.candidate import KEPT, Budget

# These sizes were tuned on the public problems. Light forests screen on all the training rows
# below the first, because samples of such a table are too noisy to show a small gain. Any other
# learner screens on samples from the second. From the third, one fold tells finalists apart.
FEWEST_TO_SAMPLE_FOR_FOREST, FEWEST_TO_SAMPLE, FEWEST_FOR_ONE_FOLD = 20_000, 8_000, 60_000
# A sample has a sixth of the rows, within these limits.
_FEWEST_ROWS, _MOST_ROWS = 4_000, 10_000
# A light forest has this many trees. Each draws a sixth of the rows, up to the second figure, and
# enough that it can expect the third figure of the rarer outcome.
_TREES, _MOST_DRAWS, _DRAWS_OF_THE_RARER = 12, 5_000, 80
# A table with fewer training rows than this gets twice the trees. On the problems of
# `benchmarks.fits`, more trees gained nothing above that size, and narrowed the gaps below it.
_SMALL_TABLE = 4_000


def final_budget(problem: Problem) -> Budget:
    return replace(KEPT, folds=1 if problem.n_rows >= FEWEST_FOR_ONE_FOLD else None)


def screening_budget(problem: Problem, fewest_draws: int | None) -> Budget | None:
    """Return the budget for the rounds, or None if they are to score in full.

    `fewest_draws` is None for a learner that has no light form.
    """
    n_rows, draws = problem.n_rows, None
    if fewest_draws:
        for_the_rarer = _DRAWS_OF_THE_RARER * n_rows // np.bincount(problem.kinds)[:2].min()
        draws = max(fewest_draws, int(for_the_rarer), min(n_rows // 6, _MOST_DRAWS))
    if draws and n_rows < FEWEST_TO_SAMPLE_FOR_FOREST:
        return Budget(trees=2 * _TREES if n_rows < _SMALL_TABLE else _TREES, draws=draws)
    if n_rows < FEWEST_TO_SAMPLE:
        return None
    rows = min(max(n_rows // 6, _FEWEST_ROWS), _MOST_ROWS)
    return Budget(rows=rows, trees=_TREES, folds=1, draws=draws)
