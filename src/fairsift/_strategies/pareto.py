"""The scores that no other improves upon."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairsift._metrics.scores import Scores
from fairsift._strategies.ranking import score_matrix


def pareto_front(scores: Iterable[Scores], measures: Sequence[str] = Scores._fields) -> list[int]:
    """The ascending positions of those that no other matches on all measures and beats on one."""
    values = score_matrix(scores)[:, [Scores._fields.index(name) for name in measures]]
    # In descending order, the first of those left is never dominated.
    left = np.lexsort(-values.T)
    columns = values[left].T
    front: list[int] = []
    while len(left):
        first = columns[:, :1]
        front += left[(columns == first).all(axis=0)].tolist()
        survives = (columns > first).any(axis=0)
        left, columns = left[survives], columns.compress(survives, axis=1)
    return sorted(front)
