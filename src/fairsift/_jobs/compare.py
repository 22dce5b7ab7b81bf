"""The `compare` job, which judges other models against the one in use from their scores alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._checks.association import other_scores
from fairsift._checks.columns import (
    detectable_gaps,
    direction_notices,
    small_group_notices,
    tie_notices,
)
from fairsift._config.options import AMOUNT_HINT
from fairsift._config.request import Request
from fairsift._data.problem import Incumbent, Problem
from fairsift._data.roles import build_problem, scored_model, without_columns
from fairsift._data.uninformative import useless_columns
from fairsift._documents.amounts import AmountComparisonDocument, ComparedAmounts
from fairsift._documents.audit import ComparedAlternative, ComparisonDocument
from fairsift._errors import InputError, quoted
from fairsift._io.table.columns import Table
from fairsift._jobs.amounts import amounts_meaning, check_amount_settings, compared_amounts
from fairsift._jobs.job import Answer, Observer, review_origin, top_share
from fairsift._jobs.loading import load
from fairsift._jobs.workspace import Workspace
from fairsift._measures import CONSISTENCY
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import undefined_measures
from fairsift._metrics.neighbours import Neighbours, find_neighbours
from fairsift._metrics.rates import check_references
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.judge import ScoredModel, judge


def compare(source: Any, request: Request, workspace: Workspace, observer: Observer) -> Answer:
    roles, goal = request.roles, request.settings.goal
    _check(request)
    workspace.protect(source)
    workspace.refuse_a_search()
    data = load(source, request.reading)
    names = _score_columns(data.table, request)
    built = build_problem(data.table, replace(roles, current_score=None), scores=names)
    current, *others = (scored_model(data.table.column(n).take(built.rows), roles) for n in names)
    if roles.amount:
        problem = built.problem
        judged = tuple(compared_amounts(problem, m, current, request, len(others)) for m in others)
        notices = (
            *direction_notices(problem, [current, *others]),
            *small_group_notices(problem.attributes),
        )
        return Answer(
            AmountComparisonDocument(
                format_version=AmountComparisonDocument.FORMAT,
                job="compare",
                task="amount",
                text=_text(judged),
                rows=problem.n_rows,
                current_score=current.name,
                comparisons=judged,
                warnings=(*data.notices, *built.notices, *notices),
                origin=review_origin(
                    "compare", data, request, workspace.day, amounts_meaning(roles)
                ),
            )
        )
    useless = [str(notice.column) for notice in useless_columns(built.problem.features)]
    problem = without_columns(built.problem, useless)
    problem = without_columns(problem, other_scores(problem.features, [current, *others]))
    if goal.objective == "reference-ratio":
        check_references(problem.attributes)

    neighbours = find_neighbours(problem.features, scale=goal.scale_neighbours, seed=0)
    comparisons = tuple(
        _judged(problem, [other, current], neighbours, request, len(others)) for other in others
    )

    how = f"that its score is {roles.approved}" if roles.approved else top_share(request)
    document = ComparisonDocument(
        format_version=ComparisonDocument.FORMAT,
        job="compare",
        text=_text(comparisons),
        rows=problem.n_rows,
        current_score=current.name,
        similarity_columns=problem.features.names,
        comparisons=comparisons,
        detectable=tuple(
            each.measurable_in(comparisons[0].evidence) for each in detectable_gaps(problem)
        ),
        warnings=(
            *data.notices,
            *built.notices,
            *direction_notices(problem, [current, *others]),
            *tie_notices(problem, [current, *others], goal.approval_rate),
            *undefined_measures(problem),
            *small_group_notices(problem.attributes),
        ),
        origin=review_origin(
            "compare", data, request, workspace.day, f"For each model, “approved” means {how}."
        ),
    )
    return Answer(document)


def _check(request: Request) -> None:
    roles = request.roles
    roles.check_task()
    if not roles.target:
        raise InputError("A comparison needs target and favourable. Without outcomes, use audit.")
    if not (roles.favourable or roles.amount):
        raise InputError(f"A comparison needs target and favourable (--favourable). {AMOUNT_HINT}")
    if roles.current_score is None or not request.scored.alternative_score:
        raise InputError("A comparison needs current_score, and at least one alternative_score.")
    if roles.amount:
        check_amount_settings(request)
    elif (roles.approved is None) == (request.settings.goal.approval_rate is None):
        raise InputError("The scores need one cut-off: either --approval-rate or --approved.")
    roles.check_groups()


def _score_columns(table: Table, request: Request) -> list[str]:
    """Return the names of the score columns, with that of the model in use first."""
    given = str(request.roles.current_score), *request.scored.alternative_score
    current, *others = (table.column(name).name for name in given)
    if current in others:
        raise InputError(f"{current!r} is the model in use, so it cannot be an alternative too.")
    return [current, *dict.fromkeys(others)]


def _judged(
    problem: Problem,
    models: Sequence[Incumbent],
    neighbours: Neighbours,
    request: Request,
    n_alternatives: int,
) -> ComparedAlternative:
    """Judge one alternative. `models` holds that alternative and then the model in use."""
    goal, rate = request.settings.goal, request.settings.goal.approval_rate
    rule = DecisionRule(rate=rate)
    scored = [
        ScoredModel(
            each.scores,
            np.asarray(rule.decide(each.scores, problem.weights, each.decisions), np.float64),
            each.probabilities if all(m.probabilities is not None for m in models) else None,
        )
        for each in models
    ]
    # Every alternative gets the same bootstrap draws, so their order does not matter.
    rng = np.random.default_rng(request.design.seed or 0)
    known = Circumstances(tied=bool(tie_notices(problem, models, rate)))
    found, verdict = judge(
        problem, scored, goal, neighbours, rng, known, alternatives=n_alternatives
    )
    if found.headline.scores[CONSISTENCY.key].change.high < 0:
        note = (
            f"Rows count as similar by {quoted(problem.features.names)}. Leave out with --exclude "
            "any column that does not describe the person, such as another model's score."
        )
        verdict = replace(verdict, notes=(*verdict.notes, note))
    by_side = {side: found.headline.scores_of(side)._asdict() for side in ("selected", "baseline")}
    return ComparedAlternative(models[0].name, verdict, by_side, found)


def _text(comparisons: Sequence[ComparedAlternative | ComparedAmounts]) -> str:
    if len(comparisons) == 1:
        return comparisons[0].verdict.text
    return "\n".join(f"{each.alternative}: {each.verdict.text}" for each in comparisons)
