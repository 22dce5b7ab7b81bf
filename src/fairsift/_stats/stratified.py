"""Comparing groups within strata: each stratum's rates, and the Mantel-Haenszel risk ratio."""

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
# The floating-point error that is allowed in sums that should be zero.
_ROUNDING = 1e-12


def stratum_tables(
    problem: Problem, references: Sequence[str], decisions: Floats, strata: Strata
) -> tuple[Stratum, ...]:
    """Return each stratum's approval rates and ratios, for the groups that occur in it.

    `references` names the reference group of each attribute.
    """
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
    """Return each group's Mantel-Haenszel ratio of approval rates to the reference group's."""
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
    """Return the Mantel-Haenszel risk ratio of two groups, with its interval and p-value.

    `own` and `other` are each row's weight in the two groups. If a stratum has a of n1 approved in
    the first group and b of n0 in the second, the ratio is

        sum(a * n0 / (n1 + n0)) / sum(b * n1 / (n1 + n0))

    On plain counts, the interval is that of Greenland and Robins (1985), and the test is the
    Cochran-Mantel-Haenszel test without a continuity correction. With weights or clusters, both
    variances are multiplied by a design effect.
    """

    def totals(values: Floats) -> Floats:
        return np.bincount(strata, values).astype(np.float64, copy=False)

    n_own, n_other = totals(own), totals(other)
    yes_own, yes_other = totals(own * decisions), totals(other * decisions)
    size, yes = n_own + n_other, yes_own + yes_other
    above, below = (yes_own * n_other / size).sum(), (yes_other * n_own / size).sum()

    # The variance of the decisions in each stratum, with Bessel's correction for its effective
    # size.
    both = own + other
    squares = totals(both * (decisions - (yes / size)[strata]) ** 2) / size
    spread = np.nan_to_num(ratio(squares, 1 - totals(both**2) / size**2 - _ROUNDING))
    # `above - below` is the sum of these coefficients times the decisions. The decisions within one
    # cluster are taken to be perfectly correlated.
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
    estimate, error_factor = float(above / below), math.exp(min(_Z * error, 700))
    return AdjustedRatio(estimate, estimate / error_factor, estimate * error_factor, p_value)
