"""The measures of predictions that already exist."""

from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._data.problem import Problem
from fairsift._data.roles import Roles, build_problem
from fairsift._data.rules import approving_rows, predicted_favourable
from fairsift._data.table.columns import Column, Table
from fairsift._errors import InputError, Notice
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.measures import Measures
from fairsift._metrics.scores import Scores


@dataclass(frozen=True, eq=False)
class Audit:
    """`ranking` holds the scores from which an approval rate made the decisions."""

    problem: Problem
    decisions: Bools | Floats
    measures: Measures
    scores: Scores
    ranking: Floats | None
    notices: tuple[Notice, ...]


def audit(
    table: Table,
    roles: Roles,
    prediction: str,
    *,
    approved: str | None = None,
    approval_rate: float | None = None,
    scale_neighbours: bool = True,
) -> Audit:
    """Predictions are in the outcome's own terms, unless `approved` or a rate says otherwise."""
    column = table.column(prediction)
    built = build_problem(table, replace(roles, exclude=(*roles.exclude, column.name)))
    column = column.take(built.rows)
    known = np.flatnonzero(~column.missing)
    if not len(known):
        raise InputError(f"Every prediction in {column.name!r} is missing. Check the column.")
    notices = built.notices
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
    ranking = None if approval_rate is None else column.values
    scores = measures.scores(decisions)
    return Audit(problem, decisions, measures, scores, ranking, notices + measures.notices)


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
