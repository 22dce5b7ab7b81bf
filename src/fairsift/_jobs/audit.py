"""The `audit` job, which measures existing decisions or amounts by group, and needs no outcome."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._checks.columns import direction_notices, small_group_notices, tie_notices
from fairsift._config.options import AMOUNT_HINT, Roles
from fairsift._config.request import Request
from fairsift._data.controls import read_controls
from fairsift._data.problem import Incumbent, Problem
from fairsift._data.roles import build_problem, check_direction, ranked_scores, scored_model
from fairsift._data.rule_warnings import idle_rule_notices
from fairsift._data.rules import approving_rows, labels_of, median_cutoff, predicted_favourable
from fairsift._data.strata import blank_notices, strata_of
from fairsift._documents.audit import AuditDocument
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._jobs.amounts import amounts_meaning, audit_of_amounts, check_amount_settings
from fairsift._jobs.job import Answer, Observer, review_origin, top_share
from fairsift._jobs.loading import load
from fairsift._jobs.workspace import Workspace
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures, undefined_measures
from fairsift._metrics.outcomes import lacks_refused_outcomes
from fairsift._report.adjusted import adjusted_findings
from fairsift._report.audit_wording import findings
from fairsift._scoring import label_text
from fairsift._stats.adjusted import with_adjustments
from fairsift._stats.audited import audited, counts_rows, intervals_of, known_estimates
from fairsift._stats.comparison import Predictions, compare
from fairsift._stats.intersections import intersections
from fairsift._stats.resampling import Resampler
from fairsift._stats.stratified import stratum_tables
from fairsift._verdict.notes import ONLY_APPROVED_AUDITED, basis_notes


def audit(source: Any, request: Request, workspace: Workspace, observer: Observer) -> Answer:
    """Audit the predictions, which are read as outcomes unless a rule or a rate gives a cut-off."""
    roles, rate = request.roles, request.settings.goal.approval_rate
    has_outcome = bool(roles.target)
    _check(request)
    workspace.protect(source)
    workspace.refuse_a_search()
    data = load(source, request.reading)
    name = data.table.column(str(request.scored.prediction)).name
    built = build_problem(data.table, roles, scores=[name])
    problem, column = built.problem, data.table.column(name).take(built.rows)
    within = _stratum_columns(data.table, request, built.rows)
    strata = strata_of(within) if within else None
    controls, blanks = read_controls(data.table, request.scored.control, built.rows, name)
    notices = [*data.notices, *built.notices, *blank_notices(within), *blanks]
    if roles.amount:
        origin = review_origin("audit", data, request, workspace.day, amounts_meaning(roles))
        model = scored_model(column, roles)
        return Answer(audit_of_amounts(problem, model, controls, notices, origin))

    if rate is None:
        approved = _approved(column, data.table, built.rows, roles)
        model = Incumbent(approved.astype(np.float64), approved, name)
        rule = roles.approved or roles.favourable
        decisions, how = model.scores, f"{name!r} is {rule}"
        if (median := median_cutoff(column, rule)) is not None:
            how += f", which is {label_text(median)} over all the rows used"
        notices += idle_rule_notices(column, rule, approved)
    else:
        model = Incumbent(ranked_scores(column, roles.lower_is_better), None, name)
        decisions = DecisionRule(rate=rate).decide(model.scores, problem.weights).astype(np.float64)
        how = f"a row is among {top_share(request)} in {name!r}"

    measures = Measures(problem, scale_neighbours=request.settings.goal.scale_neighbours)
    predictions = Predictions(model.scores[None, None], decisions[None, None])
    resampler = Resampler(problem, 1, np.random.default_rng(0))
    found = compare(problem, predictions, measures.neighbours, resampler)
    is_negated = rate is not None and roles.lower_is_better
    tables = [
        audited(
            problem,
            each,
            table,
            decisions,
            has_outcome=has_outcome,
            is_negated=is_negated,
            strata=strata,
        )
        for each, table in zip(
            (*problem.attributes, *intersections(problem.attributes)), found.tables, strict=True
        )
    ]
    tables, unadjusted = with_adjustments(problem, tables, decisions, controls)
    control_names = tuple(each.name for each in controls)
    references = [each.reference for each, _ in tables if not each.intersection]
    by_stratum = stratum_tables(problem, references, decisions, strata) if strata else ()
    stratum_names = tuple(each.name for each in within)

    scores = known_estimates(found.scores, has_outcome)
    only_approved = lacks_refused_outcomes(problem, decisions)
    share = found.approval_rate.selected.value
    weighted = f", weighted by {roles.weight!r}" if roles.weight else ""
    said = (
        f"Of {problem.n_rows:,} rows{weighted}, {share:.1%} were approved.",
        *findings(
            tables,
            problem.n_rows,
            stratum_names,
            by_stratum,
            adjusted_findings(tables, control_names),
        ),
        *basis_notes(found, problem.n_rows, problem.n_unlabelled, "rows"),
        *[ONLY_APPROVED_AUDITED] * only_approved,
    )
    document = AuditDocument(
        format_version=AuditDocument.FORMAT,
        job="audit",
        text=" ".join(said),
        findings=said,
        rows=problem.n_rows,
        prediction=name,
        has_scores=rate is not None,
        selection_rate=share,
        test="fisher" if counts_rows(problem) else "fisher_effective_rows",
        scores={
            key: value if scores[key].defined else np.nan
            for key, value in measures.scores(decisions)._asdict().items()
        },
        intervals=intervals_of(scores),
        groups=tuple(g for each, groups in tables if not each.intersection for g in groups),
        intersections=tuple(g for each, groups in tables if each.intersection for g in groups),
        attributes=tuple(each for each, _ in tables),
        warnings=(
            *notices,
            *unadjusted,
            *_notices(problem, model, has_outcome and not only_approved),
            *tie_notices(problem, [model], rate),
        ),
        origin=review_origin(
            "audit", data, request, workspace.day, f"“Approved” means that {how}."
        ),
        within=stratum_names,
        strata=by_stratum,
        controls=control_names,
    )
    return Answer(document)


def _check(request: Request) -> None:
    roles, rate = request.roles, request.settings.goal.approval_rate
    if request.scored.prediction is None:
        raise InputError("prediction must name the column of decisions or scores to audit.")
    roles.check_task()
    if roles.amount:
        check_amount_settings(request)
        return
    if roles.target and not roles.favourable:
        raise InputError(
            f"--target needs --favourable: the outcome that a person would want. {AMOUNT_HINT}"
        )
    if roles.favourable and not roles.target:
        raise InputError(
            "--favourable is a value of the outcome. Name that with --target or, if there is none, "
            "name the favourable decision with --approved."
        )
    if rate is not None and roles.approved is not None:
        raise InputError("--approval-rate and --approved both set the cut-off. Give only one.")
    if roles.lower_is_better and rate is None and roles.approved is None:
        raise InputError(
            f"--lower-is-better describes scores. Add --approval-rate or --approved. {AMOUNT_HINT}"
        )
    roles.check_groups()


def _stratum_columns(table: Table, request: Request, rows: Ints) -> list[Column]:
    columns = {column.name: column for column in map(table.column, request.scored.within)}
    if (name := table.column(str(request.scored.prediction)).name) in columns:
        raise InputError(
            f"{name!r} holds the decisions, so no group can differ within it. Give --within a "
            "column such as the job."
        )
    return [column.take(rows) for column in columns.values()]


def _approved(prediction: Column, table: Table, rows: Ints, roles: Roles) -> Bools:
    if roles.approved is not None:
        decisions = approving_rows(table.column(prediction.name), roles.approved, rows)
        check_direction(prediction, decisions, roles)
        return decisions
    if roles.target:
        found = predicted_favourable(prediction, table.column(roles.target), roles.favourable)
        if found is not None:
            return found
    fault = f"are not values of {roles.target!r}" if roles.target else "need their cut-off"
    if prediction.is_categorical and not roles.target:
        fault = f"are {quoted(labels_of(prediction), 6)}"
    raise InputError(
        f"The predictions in {prediction.name!r} {fault}. Say which of them are favourable, with a "
        'label or a rule: --approved 1, or --approved ">=0.5". For scores, --approval-rate will do.'
        + f" {AMOUNT_HINT}"
        * (prediction.kind == "numeric" and prediction.distinct > 2)
    )


def _notices(problem: Problem, model: Incumbent, has_outcome: bool) -> Iterator[Notice]:
    if has_outcome:
        yield from direction_notices(problem, [model])
        yield from undefined_measures(problem)
    yield from small_group_notices(problem.attributes, fate="their ratios have wide intervals")
