"""The measures of predictions that already exist."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._config.options import Roles
from fairsift._data.roles import build_problem
from fairsift._data.rules import approving_rows, predicted_favourable
from fairsift._data.table.columns import Column
from fairsift._documents.audit import AuditDocument, AuditedAttribute, AuditedGroup, Interval
from fairsift._documents.figures import Figure, GroupTable
from fairsift._errors import InputError, Notice
from fairsift._evaluation.checks import small_group_notices
from fairsift._evaluation.comparison import Predictions, compare
from fairsift._evaluation.resampling import Resampler
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._workflow.loading import Data


def audit(
    data: Data,
    roles: Roles,
    prediction: str,
    *,
    approved: str | None = None,
    approval_rate: float | None = None,
    scale_neighbours: bool = True,
) -> AuditDocument:
    """Predictions are in the outcome's own terms, unless `approved` or a rate says otherwise."""
    table = data.table
    column = table.column(prediction)
    built = build_problem(table, replace(roles, exclude=(*roles.exclude, column.name)))
    column = column.take(built.rows)
    known = np.flatnonzero(~column.missing)
    if not len(known):
        raise InputError(f"Every prediction in {column.name!r} is missing. Check the column.")
    notices = data.notices + built.notices
    if missing := built.problem.n_rows - len(known):
        message = f"Rows with no prediction in {column.name!r} are left out: {missing:,} of them."
        notices += (Notice("missing_prediction", column.name, message),)
    problem, column = built.problem.take(known), column.take(known)
    decisions: Bools | Floats
    if approval_rate is not None:
        if approved is not None or column.kind != "numeric":
            raise InputError("--approval-rate needs a column of numeric scores, and no --approved.")
        decisions = approve_top(column.values, approval_rate, problem.weights)
    else:
        decisions = _decisions(column, table.column(roles.target), roles.favourable, approved)
    measures = Measures(problem, scale_neighbours=scale_neighbours)
    shares = np.asarray(decisions, dtype=np.float64)[None, None]
    predictions = Predictions(
        shares if approval_rate is None else column.values[None, None], shares
    )
    resampler = Resampler(problem, 1, np.random.default_rng(0))
    found = compare(problem, predictions, measures.neighbours, resampler)
    return AuditDocument(
        format_version=AuditDocument.FORMAT,
        scores=measures.scores(decisions)._asdict(),
        intervals=_intervals(found.scores),
        groups=tuple(_groups(each for each in found.tables if not each.intersection)),
        intersections=tuple(_groups(each for each in found.tables if each.intersection)),
        attributes=tuple(
            AuditedAttribute(t.attribute, t.reference, t.unknown_rows) for t in found.tables
        ),
        warnings=(*notices, *undefined_measures(problem), *small_group_notices(problem.attributes)),
    )


def _groups(tables: Iterable[GroupTable]) -> Iterator[AuditedGroup]:
    for table in tables:
        for group in table.groups:
            figures = {key: each for key, each in vars(group).items() if isinstance(each, Figure)}
            values: dict[str, Any] = vars(group) | {
                key: each.selected.value for key, each in figures.items()
            }
            yield AuditedGroup(table.attribute, **values, intervals=_intervals(figures))


def _intervals(figures: dict[str, Figure]) -> dict[str, Interval]:
    return {key: Interval(each.selected.low, each.selected.high) for key, each in figures.items()}


def _decisions(prediction: Column, target: Column, favourable: str, approved: str | None) -> Bools:
    if approved is not None:
        return approving_rows(prediction, approved)
    decisions = predicted_favourable(prediction, target, favourable)
    if decisions is None:
        raise InputError(
            f"The predictions in {prediction.name!r} are not values of {target.name!r}. Say which "
            'of them are favourable, with a label or a rule: --approved 1, or --approved ">=0.5".'
        )
    return decisions
