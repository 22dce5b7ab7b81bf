"""Each group's figures for one set of decisions, as an audit gives them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.audit import AuditedAttribute, AuditedGroup, Interval
from fairsift._documents.figures import UNDEFINED, Estimate, Figure, GroupTable
from fairsift._metrics.cells import Cells
from fairsift._scores import RATE_OF
from fairsift._stats.significance import approval_rates, significance

NEEDS_OUTCOME = frozenset(
    {"gmean", "fpr_balance", "fnr_balance", "fpr", "fnr", "fpr_gap", "fnr_gap"}
)


def known_estimates(figures: dict[str, Figure], has_outcome: bool) -> dict[str, Estimate]:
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
) -> tuple[AuditedAttribute, list[AuditedGroup]]:
    """Scores that were negated, so that higher is better, get their own sign back."""
    approved = Cells(problem, attribute, by_outcome=False).sums(decisions)[1:, 0].tolist()
    tests, n_comparisons = significance(
        problem, attribute, decisions, attribute.groups.index(table.reference)
    )

    def groups() -> Iterator[AuditedGroup]:
        for group, count, test in zip(table.groups, approved, tests, strict=True):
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
                **test._asdict(),
            )

    gaps = {rate: table.judged_gap(measure) for measure, rate in RATE_OF.items()}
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
