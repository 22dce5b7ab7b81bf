"""Groups compared within strata: each stratum's rates, and one ratio that is adjusted for them."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._data.strata import Strata
from fairsift._documents.audit import ALPHA, AdjustedRatio, Stratum, StratumGroup
from fairsift._metrics.cells import Cells
from fairsift._metrics.rates import counted, is_large

_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# Sums that should cancel leave about this much.
_ROUNDING = 1e-12


def stratum_tables(
    problem: Problem, references: Sequence[str], decisions: Floats, strata: Strata
) -> tuple[Stratum, ...]:
    """`references` has a group for each attribute. A stratum lists only the groups that it has."""
    n_strata, weights = len(strata.names), problem.row_weights
    groups: list[list[StratumGroup]] = [[] for _ in strata.names]
    for attribute, reference in zip(problem.attributes, references, strict=True):
        cells = Cells(problem, attribute, by_outcome=False)
        rows, approved, weight, approved_weight = (
            cells.by_block(values, strata.codes, n_strata)[:, 1:, 0]
            for values in (np.ones(problem.n_rows), decisions, weights, weights * decisions)
        )
        rates, large = ratio(approved_weight, weight), is_large(rows, weight)
        leading = np.array([*map(counted, rows, weight)])
        to_highest = ratio(rates, np.where(leading, rates, 0).max(axis=1, keepdims=True))
        to_reference = ratio(rates, rates[:, [attribute.groups.index(reference)]])
        for stratum, group in np.argwhere(rows > 0):
            cell = stratum, group
            found = StratumGroup(
                attribute=attribute.name,
                group=attribute.groups[group],
                rows=round(rows[cell]),
                approved=float(approved[cell]),
                small=not large[cell],
                selection_rate=float(rates[cell]),
                impact_ratio=float(to_highest[cell]),
                ratio_to_reference=float(to_reference[cell]),
            )
            groups[stratum].append(found)
    sizes = np.bincount(strata.codes).tolist()
    return tuple(map(Stratum, strata.names, sizes, map(tuple, groups)))


def adjusted_ratios(
    problem: Problem, attribute: Attribute, reference: str, decisions: Floats, strata: Strata
) -> list[AdjustedRatio]:
    """Each group against the reference, from the rows of those two alone."""
    weights, people = problem.row_weights / problem.row_weights.mean(), problem.people
    other = weights * attribute.share_in(attribute.groups.index(reference))
    found = []
    for place, group in enumerate(attribute.groups):
        if group == reference:
            found.append(AdjustedRatio(1.0, 1.0, 1.0))
            continue
        own = weights * attribute.share_in(place)
        rows = np.flatnonzero(own + other > 0)
        codes = np.unique(strata.codes[rows], return_inverse=True)[1]
        found.append(_mantel_haenszel(own[rows], other[rows], decisions[rows], codes, people[rows]))
    return found


def _mantel_haenszel(
    own: Floats, other: Floats, decisions: Floats, strata: np.ndarray, people: np.ndarray
) -> AdjustedRatio:
    """`own` and `other` are the weight with which each row counts towards the two groups.

    On plain counts this is the textbook's ratio, its interval by Greenland and Robins (1985), and
    the Cochran-Mantel-Haenszel test without a continuity correction.
    """

    def totals(values: Floats) -> Floats:
        return np.bincount(strata, values).astype(np.float64, copy=False)

    n_own, n_other = totals(own), totals(other)
    yes_own, yes_other = totals(own * decisions), totals(other * decisions)
    size, yes = n_own + n_other, yes_own + yes_other
    above, below = (yes_own * n_other / size).sum(), (yes_other * n_own / size).sum()

    # The variance of decisions in each stratum, with Bessel's correction for its effective rows.
    both = own + other
    squares = totals(both * (decisions - (yes / size)[strata]) ** 2) / size
    spread = np.nan_to_num(ratio(squares, 1 - totals(both**2) / size**2 - _ROUNDING))
    # `above - below` is the sum of these times the decisions. One person's rows move as one.
    loads = (own * n_other[strata] - other * n_own[strata]) / size[strata]
    variance = (np.bincount(people, loads * np.sqrt(spread[strata])) ** 2).sum()
    variance_of_counts = (n_own * n_other / size * spread).sum()

    p_value, design_effect = math.nan, 1.0
    if variance > _ROUNDING:
        p_value = math.erfc(abs(above - below) / math.sqrt(2 * variance))
        design_effect = variance / variance_of_counts
    if not (above and below):
        return AdjustedRatio(0.0 if below else math.nan, p_value=p_value)
    terms = (n_own * n_other * yes - yes_own * yes_other * size) / size**2
    error = math.sqrt(design_effect * max(terms.sum(), 0) / (above * below))
    estimate, reach = float(above / below), math.exp(min(_Z * error, 700))
    return AdjustedRatio(estimate, estimate / reach, estimate * reach, p_value)
