"""Models that are known only by their scores and decisions, each against the one in use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._documents.figures import Accuracy, Comparisons, Objective, Verdict
from fairsift._evaluation.comparison import Predictions, compare_all
from fairsift._evaluation.verdict import judge
from fairsift._metrics.neighbours import Neighbours


class Decided(NamedTuple):
    """One for each row. A higher score is more favourable, and a decision may be a share."""

    scores: Floats
    decisions: Bools | Floats


def judge_rivals(
    problem: Problem,
    current: Decided,
    rivals: Sequence[Decided],
    neighbours: Neighbours,
    *,
    tolerance: float | None = None,
    accuracy: Accuracy = "gmean",
    objective: Objective = "gaps",
    seed: int = 0,
) -> list[tuple[Comparisons, Verdict]]:
    """Each rival takes the selected model's place. Intervals and tests hold for all at once.

    The given decisions are the headline, and a gain must hold at equal approval rates too.
    """
    judged = []
    for rival in rivals:
        both = Predictions(*np.array([rival, current], np.float64).swapaxes(0, 1)[:, :, None])
        rng = np.random.default_rng(seed)
        compared = compare_all(problem, both, neighbours, rng, alternatives=len(rivals))
        verdict = judge(compared, tolerance, accuracy=accuracy, objective=objective)
        judged.append((compared, verdict))
    return judged
