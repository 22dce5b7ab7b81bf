"""The verdict on two models that were fitted, and given their cut-offs, at an earlier time."""

from dataclasses import replace

import numpy as np

from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._documents.figures import Comparisons, FixedGap, Verdict
from fairsift._metrics.neighbours import find_neighbours
from fairsift._stats.calibration import calibration
from fairsift._stats.comparison import Predictions, compare_all
from fairsift._stats.resampling import Resampler
from fairsift._verdict.circumstances import NO_SEARCH, Circumstances
from fairsift._verdict.rule import JudgedRows
from fairsift._verdict.verdict import judge


def judge_frozen(
    problem: Problem,
    predictions: Predictions,
    goal: Goal,
    gap: FixedGap | None,
    seed: int,
    circumstances: Circumstances = NO_SEARCH,
    n_with_chances: int = 0,
) -> tuple[Comparisons, Verdict]:
    """The decisions stand, whatever rate the goal asks for. Without a `gap`, these rows fix one.

    The scores of the first `n_with_chances` models are probabilities.
    """
    neighbours = find_neighbours(problem.features, scale=goal.scale_neighbours, seed=seed)
    rng = np.random.default_rng(seed)
    compared = compare_all(problem, predictions, neighbours, rng)
    rows = JudgedRows(problem, predictions.scores[:2, 0], rng, gap)
    if n_with_chances:
        chances, resampler = predictions.scores[:n_with_chances], Resampler(problem, 1, rng)
        compared = replace(compared, calibration=calibration(problem, chances, resampler))
    return compared, judge(compared, rows, goal, circumstances)
