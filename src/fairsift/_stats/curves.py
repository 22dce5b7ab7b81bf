"""The lowest adverse impact ratio at each approval rate."""

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.figures import RatioCurve
from fairsift._metrics.balance import Balance
from fairsift._metrics.cutoffs import approvals_at
from fairsift._metrics.rates import lowest_ratio, weighted

APPROVAL_RATES = tuple(step / 20 for step in range(1, 20))


def ratio_curves(problem: Problem, selected: Floats, baseline: Floats) -> tuple[RatioCurve, ...]:
    """From each model's scores. One that gives only decisions has no cut-off to move."""
    if any(np.isin(scores, (scores.min(), scores.max())).all() for scores in (selected, baseline)):
        return ()
    weights = problem.weights
    balances = [Balance(problem, each) for each in problem.attributes]

    def by_attribute(scores: Floats) -> list[tuple[float, ...]]:
        ratios = [
            [lowest_ratio(each.rates(weighted(approved, weights))[0]) for each in balances]
            for approved in approvals_at(scores, APPROVAL_RATES, weights)
        ]
        return list(zip(*ratios, strict=True))

    return tuple(
        RatioCurve(attribute.name, APPROVAL_RATES, *curves)
        for attribute, *curves in zip(
            problem.attributes, by_attribute(selected), by_attribute(baseline), strict=True
        )
    )
