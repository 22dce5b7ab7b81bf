"""An audit's figures and significance tests for each group, from one set of decisions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._data.strata import Strata
from fairsift._documents.audit import AdjustedRatio, AuditedAttribute, AuditedGroup, Interval
from fairsift._documents.figures import UNDEFINED, Estimate, Figure, GroupTable
from fairsift._measures import GMEAN, GROUP_MEASURES
from fairsift._metrics.cells import Cells
from fairsift._stats.stratified import adjusted_ratios

_ERRORS = [measure for measure in GROUP_MEASURES.values() if measure.is_error]
NEEDS_OUTCOME = {GMEAN.key, *(key for each in _ERRORS for key in (each.key, each.rate, each.gap))}
# The cap on the overlap of two estimated groups in `_sizes`. Without it, nearly constant
# probabilities would give an unbounded sample size.
_MOST_OVERLAP = 0.99


def known_estimates(figures: dict[str, Figure], has_outcome: bool) -> dict[str, Estimate]:
    """Take each figure's estimate. Without an outcome, those that need one are undefined."""
    return {
        key: each.selected if has_outcome or key not in NEEDS_OUTCOME else UNDEFINED
        for key, each in figures.items()
    }


def intervals_of(estimates: dict[str, Estimate]) -> dict[str, Interval]:
    return {key: Interval(each.low, each.high) for key, each in estimates.items()}


def audited(
    problem: Problem,
    attribute: Attribute,
    table: GroupTable,
    decisions: Floats,
    *,
    has_outcome: bool,
    is_negated: bool,
    strata: Strata | None = None,
) -> tuple[AuditedAttribute, list[AuditedGroup]]:
    """Build an attribute's audit records from its table, with tests and any adjusted ratios.

    `is_negated` says that the scores were negated to make higher better. The mean scores are then
    reported with their original sign.
    """
    approved = Cells(problem, attribute, by_outcome=False).sums(decisions)[1:, 0].tolist()
    tests, n_comparisons = significance(
        problem, attribute, decisions, attribute.groups.index(table.reference)
    )
    adjusted: Sequence[AdjustedRatio | None] = [None] * len(tests)
    if strata:
        adjusted = adjusted_ratios(problem, attribute, table.reference, decisions, strata)

    def groups() -> Iterator[AuditedGroup]:
        for group, count, test, within in zip(table.groups, approved, tests, adjusted, strict=True):
            figures = {key: each for key, each in vars(group).items() if isinstance(each, Figure)}
            estimates = known_estimates(figures, has_outcome)
            if is_negated:
                estimates["mean_score"] = estimates["mean_score"].negated()
            known = group if has_outcome else replace(group, outcome_rate=math.nan)
            values: dict[str, Any] = vars(known) | {k: each.value for k, each in estimates.items()}
            yield AuditedGroup(
                table.attribute,
                **values,
                intervals=intervals_of(estimates),
                approved=count,
                within=within,
                **test._asdict(),
            )

    gaps = {measure.rate: table.judged_gap(key) for key, measure in GROUP_MEASURES.items()}
    summary = AuditedAttribute(
        name=table.attribute,
        reference=table.reference,
        unknown_rows=table.unknown_rows,
        unknown_selection_rate=float(approval_rates(problem, attribute, decisions)[0]),
        intersection=table.intersection,
        reference_chosen=table.reference == attribute.reference,
        comparisons=n_comparisons,
        gaps=known_estimates(gaps, has_outcome),
        linear_gap=table.linear.gap.selected if table.linear else None,
    )
    return summary, list(groups())


class Significance(NamedTuple):
    """The test of one group's approval rate against the reference group's.

    `adjusted_p_value` has Bonferroni's correction. `z_score` is the two-proportion z-statistic,
    which analysts often report as "the number of standard deviations".
    """

    p_value: float = math.nan
    adjusted_p_value: float = math.nan
    z_score: float = math.nan


def significance(
    problem: Problem, attribute: Attribute, decisions: Floats, reference: int
) -> tuple[list[Significance], int]:
    """Test each group against the reference with Fisher's exact test, two-sided.

    The counts are based on effective sample sizes. Also returns the number of comparisons in the
    Bonferroni correction.
    """
    from scipy.stats import fisher_exact

    sizes = _sizes(problem, attribute, reference)
    rates = np.nan_to_num(approval_rates(problem, attribute, decisions))[1:]
    present = int(np.count_nonzero(sizes[:, 0]))
    # Unless the user chose it, the reference is the group with the highest rate. Any group could
    # have been that, so the correction is for all pairs.
    is_chosen = attribute.groups[reference] == attribute.reference
    n_comparisons = max(1, present - 1 if is_chosen else math.comb(present, 2))
    found = []
    for group, rows in enumerate(sizes):
        approved = (rows * rates[[group, reference]]).round()
        table = np.column_stack([approved, rows - approved]).astype(np.int64)
        if group == reference or not table.any(axis=1).all():
            found.append(Significance())
            continue
        p_value = float(fisher_exact(table).pvalue)
        found.append(Significance(p_value, min(1.0, p_value * n_comparisons), _z_score(table)))
    return found, n_comparisons


def counts_rows(problem: Problem) -> bool:
    """Return whether Fisher's test is exact: no weights, clusters or estimated groups."""
    is_shared = any(each.probabilities is not None for each in problem.attributes)
    return problem.weights is None and problem.clusters is None and not is_shared


def approval_rates(problem: Problem, attribute: Attribute, decisions: Floats) -> Floats:
    """Return the weighted approval rate of the rows of unknown group, and then of each group."""
    cells, weights = Cells(problem, attribute, by_outcome=False), problem.row_weights
    return ratio(cells.sums(weights * decisions), cells.sums(weights))[:, 0]


def _sizes(problem: Problem, attribute: Attribute, reference: int) -> Floats:
    """Return Kish's effective sample size of each group and of the reference, as (group, 2).

    With estimated groups, a row counts towards both, so the two rates are positively correlated and
    their difference varies less. Both sizes are therefore divided by 1 - overlap, where the overlap
    is twice the covariance over the sum of the variances.
    """
    cells, weights = Cells(problem, attribute, by_outcome=False), problem.row_weights
    whole = cells.sums(weights)[1:, 0]
    squares = cells.squares(weights, problem.people)
    noise = ratio(squares[1:, 0], whole**2)
    shared = cells.sums(weights**2 * attribute.share_in(reference))[1:, 0]
    overlap = ratio(2 * shared, whole * whole[reference] * (noise + noise[reference]))
    pairs = np.column_stack([noise, np.full_like(noise, noise[reference])])
    return np.nan_to_num(1 / pairs / (1 - overlap.clip(max=_MOST_OVERLAP))[:, None]).round()


def _z_score(table: np.ndarray) -> float:
    """Return the pooled two-proportion z-statistic of a table of (group, approved or refused)."""
    sizes, pooled = table.sum(axis=1), table[:, 0].sum() / table.sum()
    deviation = math.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    own, other = table[:, 0] / sizes
    return float(own - other) / deviation if deviation else math.nan
