"""What `audit` and `compare` do for amounts, once they have built their problem."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fairsift._checks.columns import direction_notices, small_group_notices
from fairsift._config.options import Roles
from fairsift._config.request import Request
from fairsift._config.settings import Goal
from fairsift._data.controls import Control
from fairsift._data.problem import Incumbent, Problem
from fairsift._documents.amounts import (
    AmountAuditDocument,
    AmountTable,
    AuditedAmount,
    AuditedAmountAttribute,
    ComparedAmounts,
)
from fairsift._documents.audit import ReviewOrigin
from fairsift._documents.figures import Figure
from fairsift._errors import InputError, Notice
from fairsift._report.adjusted import adjusted_findings
from fairsift._report.amount_wording import amount_findings, amounts_text
from fairsift._stats.adjusted import with_adjustments
from fairsift._stats.amounts import compare_amounts
from fairsift._stats.audited import intervals_of
from fairsift._verdict.judge import judge


def check_amount_settings(request: Request) -> None:
    """Raise if a setting that only decisions have is given with `--amount`."""
    goal = request.settings.goal
    given = {
        "--approval-rate": goal.approval_rate is not None,
        "--objective": goal.objective != Goal.objective,
        "--accuracy": goal.accuracy != Goal.accuracy,
        "--priority": bool(goal.priority),
    }
    if flags := [flag for flag, is_given in given.items() if is_given]:
        raise InputError(
            f"{flags[0]} is for decisions. Amounts are judged by their standardised gap and their "
            "explained deviance, so leave it out."
        )
    if request.scored.within:
        raise InputError("--within is for decisions. For amounts, name the column with --control.")
    request.roles.check_groups()


def amounts_meaning(roles: Roles) -> str:
    """Say what the amounts are, for a report's facts."""
    return amounts_text(roles.lower_is_better, roles.exposure)


def audit_of_amounts(
    problem: Problem,
    model: Incumbent,
    controls: Sequence[Control],
    notices: Iterable[Notice],
    origin: ReviewOrigin,
) -> AmountAuditDocument:
    found = compare_amounts(problem, [model.scores], np.random.default_rng(0))
    tables, said = with_adjustments(problem, [*map(_audited, found.tables)], model.scores, controls)
    names = tuple(each.name for each in controls)
    findings = amount_findings(found, model.name, adjusted_findings(tables, names, found.decimals))
    scores = {key: each.selected for key, each in vars(found.summary).items()}
    return AmountAuditDocument(
        format_version=AmountAuditDocument.FORMAT,
        job="audit",
        task="amount",
        text=" ".join(findings),
        findings=findings,
        rows=problem.n_rows,
        prediction=model.name,
        loss=found.loss,
        lower_is_better=found.lower_is_better,
        exposure=found.exposure,
        scores={key: each.value for key, each in scores.items()},
        intervals=intervals_of(scores),
        groups=tuple(g for each, groups in tables if not each.intersection for g in groups),
        intersections=tuple(g for each, groups in tables if each.intersection for g in groups),
        attributes=tuple(each for each, _ in tables),
        warnings=(
            *notices,
            *said,
            *direction_notices(problem, [model]),
            *small_group_notices(problem.attributes, fate="their means have wide intervals"),
        ),
        origin=origin,
        controls=names,
    )


def _audited(table: AmountTable) -> tuple[AuditedAmountAttribute, list[AuditedAmount]]:
    """Convert a table of one model's figures into the records of an audit."""
    groups = []
    for group in table.groups:
        estimates = {
            k: each.selected for k, each in vars(group).items() if isinstance(each, Figure)
        }
        values: Mapping[str, Any] = {key: each.value for key, each in estimates.items()}
        groups.append(
            AuditedAmount(
                table.attribute,
                group.group,
                group.rows,
                group.small,
                **values,
                percentiles=group.percentiles,
                intervals=intervals_of(estimates),
            )
        )
    attribute = AuditedAmountAttribute(
        name=table.attribute,
        reference=table.reference,
        reference_chosen=table.reference_chosen,
        unknown_rows=table.unknown_rows,
        intersection=table.intersection,
        estimated=table.estimated,
        standardised_gap=table.standardised_gap.selected,
    )
    return attribute, groups


def compared_amounts(
    problem: Problem, model: Incumbent, current: Incumbent, request: Request, n_alternatives: int
) -> ComparedAmounts:
    """Judge one alternative against the model in use."""
    # Every alternative gets the same bootstrap draws, so their order does not matter.
    rng, goal = np.random.default_rng(request.design.seed or 0), request.settings.goal
    rates = [model.scores, current.scores]
    found, verdict = judge(problem, rates, goal, None, rng, alternatives=n_alternatives)
    return ComparedAmounts(model.name, verdict, found.summary.by_side(), found)
