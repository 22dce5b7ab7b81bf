"""The verdict on two models that were fitted, and given their cut-offs, at an earlier time."""

import numpy as np

from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._documents.figures import Comparisons, FixedGap, Verdict
from fairsift._metrics.neighbours import find_neighbours
from fairsift._stats.comparison import Predictions, compare_all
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
) -> tuple[Comparisons, Verdict]:
    """The decisions stand, whatever rate the goal asks for. Without a `gap`, these rows fix one."""
    neighbours = find_neighbours(problem.features, scale=goal.scale_neighbours, seed=seed)
    rng = np.random.default_rng(seed)
    compared = compare_all(problem, predictions, neighbours, rng)
    rows = JudgedRows(problem, predictions.scores[:2, 0], rng, gap)
    return compared, judge(compared, rows, goal, circumstances)
