"""Whether a group's approval rate differs from the reference group's by more than chance."""

import math
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._evaluation.resampling import ratio


class Significance(NamedTuple):
    """`z_score` is the difference in standard deviations, which many analysts are asked for."""

    p_value: float = math.nan
    adjusted_p_value: float = math.nan
    z_score: float = math.nan


def significance(
    problem: Problem, attribute: Attribute, decisions: Floats, reference: int
) -> tuple[list[Significance], int]:
    """Fisher's two-sided test for each group, and how many comparisons Bonferroni allows for."""
    from scipy.stats import fisher_exact

    counts = _counts(problem, attribute, decisions)
    present = int(counts.any(axis=1).sum())
    # A reference that was picked for its high rate could have been any group, so every pair counts.
    is_chosen = attribute.groups[reference] == attribute.reference
    n_comparisons = max(1, present - 1 if is_chosen else math.comb(present, 2))
    found = []
    for group in range(len(counts)):
        table = counts[[group, reference]]
        if group == reference or not table.any(axis=1).all():
            found.append(Significance())
            continue
        p_value = float(fisher_exact(table).pvalue)
        found.append(Significance(p_value, min(1.0, p_value * n_comparisons), _z_score(table)))
    return found, n_comparisons


def approval_rates(problem: Problem, attribute: Attribute, decisions: Floats) -> Floats:
    """That of the rows of no known group comes first."""
    size, weights = len(attribute.groups) + 1, problem.row_weights
    sums = [np.bincount(attribute.codes + 1, each, size) for each in (weights * decisions, weights)]
    return ratio(*np.array(sums))


def _counts(problem: Problem, attribute: Attribute, decisions: Floats) -> np.ndarray:
    """[group, approved or not]. Weights and repeated people shrink a group to Kish's count."""
    size, groups, weights = len(attribute.groups) + 1, attribute.codes + 1, problem.row_weights
    totals: np.ndarray = weights
    owners = groups
    if problem.clusters is not None:
        units, unit_of_row = np.unique(problem.people * size + groups, return_inverse=True)
        totals, owners = np.bincount(unit_of_row, weights), units % size
    whole, squares = np.array([np.bincount(owners, totals**power, size) for power in (1, 2)])
    rows = np.nan_to_num(ratio(whole**2, squares)).round()
    approved = (rows * np.nan_to_num(approval_rates(problem, attribute, decisions))).round()
    return np.column_stack([approved, rows - approved])[1:].astype(np.int64)


def _z_score(table: np.ndarray) -> float:
    sizes, pooled = table.sum(axis=1), table[:, 0].sum() / table.sum()
    deviation = math.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    own, other = table[:, 0] / sizes
    return float(own - other) / deviation if deviation else math.nan
