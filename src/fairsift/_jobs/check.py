"""The `check` job, which judges a run's model against its baseline on new rows, with no fit."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._checks.columns import detectable_gaps, small_group_notices
from fairsift._config.options import ReadOptions, Roles
from fairsift._config.request import (
    Policy,
    Request,
    changed_settings,
    replay_arguments,
    replay_words,
)
from fairsift._data.frozen import frozen_problem, rows_meeting, with_names
from fairsift._data.problem import Problem
from fairsift._data.roles import filtered
from fairsift._documents.amount_runs import AmountSelectionDocument, EarlierAmounts
from fairsift._documents.audit import ComparedAlternative
from fairsift._documents.figures import NO_FIGURE, Comparison, Summary
from fairsift._documents.production import (
    CheckDocument,
    Drift,
    EarlierRun,
    GroupApprovals,
    UnsignedCutoff,
)
from fairsift._documents.selection import ModelRecord, SelectionDocument
from fairsift._errors import InputError, Notice
from fairsift._io.table.columns import Table
from fairsift._io.table.names import match_name
from fairsift._jobs.amount_check import NewAmounts, checked_amounts
from fairsift._jobs.amounts import amounts_meaning
from fairsift._jobs.job import Answer, Observer, review_origin
from fairsift._jobs.loading import Data
from fairsift._jobs.new_rows import columns_of, load_new, read_for, reading_for
from fairsift._jobs.policy import model_under, rule_under
from fairsift._jobs.run_models import BASELINE, HeldOutFacts, RunSetup, key_of
from fairsift._jobs.select import SelectionAnswer
from fairsift._jobs.workspace import Workspace
from fairsift._measures import APPROVALS
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import undefined_measures
from fairsift._metrics.neighbours import Neighbours, find_neighbours
from fairsift._metrics.outcomes import MOSTLY_APPROVED, relative_coverage
from fairsift._models.candidate import Candidate
from fairsift._models.fitted_model import Prediction
from fairsift._models.learner import blaming_the_learner
from fairsift._report.account import Account
from fairsift._report.check import ALTERNATIVE, approvals_text
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._stats.comparison import Predictions, compare, summarise
from fairsift._stats.drift import drift_notices, drift_of
from fairsift._stats.resampling import Resampler
from fairsift._stats.stability import scores_as_column
from fairsift._verdict.circumstances import Circumstances, Fall
from fairsift._verdict.fall import auc_of_approved, fall_of
from fairsift._verdict.judge import ScoredModel, judge

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

_DECISIONS = "Each model decides at the cut-off that it was given when it was chosen."
_UNSIGNED_DECISIONS = "Each model decides at a fixed cut-off, which is not the one that was signed."


@dataclass(frozen=True, eq=False)
class CheckSource:
    """A run, the entry of its frontier to check in place of its answer, and the new rows."""

    run: SelectionAnswer
    alternative: int | None
    rows: Any
    policy: Policy


def check(
    source: CheckSource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    run, earlier = source.run, source.run.document
    workspace.protect(source.rows)
    workspace.refuse_a_search()
    key = key_of(earlier, source.alternative)
    in_force = model_under(source.policy, run, source.alternative)
    models, setup, unsigned = [in_force.model], run.models.setup, in_force.unsigned
    rule = rule_under(source.policy, run.models, BASELINE) if unsigned else DecisionRule()
    if setup.roles.current_score is None:
        baseline = run.models.model(BASELINE)
        models.append(baseline if rule.cutoff is None else baseline._at_cutoff(rule.cutoff))
    like = columns_of(models)
    reading = reading_for(source.rows, earlier, setup.reading, request.reading)
    data, cells = load_new(source.rows, reading, like, earlier)
    table = with_names(data.table, earlier.columns)
    roles = _roles(setup, request.roles, table)
    rows = (
        filtered(table, roles.where)[0] if request.roles.where else rows_meeting(table, roles.where)
    )
    is_seen = _seen_rows(run, data, table)[rows]
    if is_seen.all():
        raise InputError(
            "These are all rows of the run itself, on which the models were trained or judged, so "
            "they confirm nothing. Give rows that came later."
        )
    # Drift is measured on all new rows, whether or not their outcome is known.
    rows = rows[~is_seen]
    new_table = table.take(rows)
    scored, column_notices = _scored(models, cells, reading, rows)
    built = frozen_problem(new_table, roles, setup.outcomes, _groups(earlier), setup.current_cutoff)
    problem = replace(built.problem, features=new_table.select(like.names).take(built.rows))
    data = replace(data, command=_command(source, data, request))
    shown = roles if problem.outcome_weights.any() else replace(roles, target="", favourable="")
    facts = run.models.facts(key)
    score, drift = _drift(source, facts, scored[0], new_table.select(like.names))
    notices = (*_seen_notices(is_seen), *data.notices, *built.notices, *column_notices)
    if isinstance(earlier, AmountSelectionDocument):
        origin = review_origin(
            "check", data, replace(request, roles=shown), workspace.day, amounts_meaning(roles)
        )
        rows_now = NewAmounts(
            problem, [each.scores[built.rows] for each in scored], score, drift, int(is_seen.sum())
        )
        notices = (*run.notices_for_use(), *notices)
        goal, seed = setup.goal, request.design.seed or 0
        record, then = _record(source), EarlierAmounts(**vars(_earlier(source)))
        return Answer(
            checked_amounts(
                earlier, source.alternative, record, then, rows_now, goal, seed, notices, origin
            )
        )
    if (in_use := problem.incumbent) and rule.cutoff is not None:
        problem = replace(problem, incumbent=replace(in_use, decisions=in_use.scores > rule.cutoff))
    pair = _pair(models, scored, built.rows, problem)
    has_outcomes = len(np.unique(problem.outcome[problem.outcome_weights > 0])) == 2
    seed, before = request.design.seed or 0, _earlier(source)
    neighbours = find_neighbours(problem.features, scale=setup.goal.scale_neighbours, seed=seed)
    headline, summary = _figures(problem, pair, neighbours, seed)
    comparisons = []
    if has_outcomes:
        known = Circumstances(
            rows="new rows",
            sensitive=_record(source).sensitive,
            is_check=True,
            fall=_fall(source, problem, pair, summary, facts, unsigned),
        )
        # The models keep their stored cut-offs, whatever approval rate the run asked for.
        goal, rng = replace(setup.goal, approval_rate=None), np.random.default_rng(seed)
        compared, verdict = judge(
            problem, pair, goal, neighbours, rng, known, gap=earlier.verdict.tested
        )
        assert compared.summary is not None
        headline, summary = compared.headline, compared.summary
        scores = {side: headline.scores_of(side)._asdict() for side in ("selected", "baseline")}
        comparisons.append(ComparedAlternative(ALTERNATIVE, verdict, scores, compared))
    else:
        summary = _without_accuracy(summary)

    document = CheckDocument(
        format_version=CheckDocument.FORMAT,
        job="check",
        text=comparisons[0].verdict.text
        if comparisons
        else approvals_text(headline, summary, bool(problem.outcome_weights.any())),
        rows=problem.n_rows,
        current_score=roles.current_score or Account(earlier).baseline_name,
        similarity_columns=problem.features.names,
        comparisons=tuple(comparisons),
        detectable=tuple(
            d.measurable_in(c.evidence) for c in comparisons for d in detectable_gaps(problem)
        ),
        warnings=(
            *run.notices_for_use(),
            *in_force.notices,
            *rule.tie_notices("the baseline", "That is the share that it approves."),
            *notices,
            *(undefined_measures(problem) if comparisons else [_no_outcomes(problem, roles)]),
            *small_group_notices(problem.attributes),
            *drift_notices(score, drift),
        ),
        origin=review_origin(
            "check",
            data,
            replace(request, roles=shown),
            workspace.day,
            _UNSIGNED_DECISIONS if unsigned else _DECISIONS,
        ),
        alternative=source.alternative,
        summary=summary,
        groups=tuple(_approvals(headline)),
        earlier=before,
        score_psi=score.psi,
        drift=tuple(drift),
        score_shift=score.shift,
        seen_rows=int(is_seen.sum()),
        unsigned_cutoff=unsigned,
    )
    return Answer(document)


def _drift(
    source: CheckSource, facts: HeldOutFacts, scored: Prediction, columns: Table
) -> tuple[Drift, list[Drift]]:
    """Return the drift of the scores, and that of each column, the largest first."""
    counts, bins = source.run.document.rows, source.run.models.setup.bins
    n_checked = len(columns.names) + 1
    score = drift_of(scores_as_column(scored.scores), facts.score_bins, counts.holdout, n_checked)
    drift = [drift_of(each, bins[each.name], counts.search, n_checked) for each in columns.columns]
    return score, sorted(drift, key=lambda each: -each.psi)


def _roles(setup: RunSetup, given: Roles, table: Table) -> Roles:
    """Return the run's roles, overridden by those that the user gave.

    A column of person ids that the run detected by itself may be absent from the new rows.
    """
    stored = setup.roles
    if stored.current_score and not match_name(stored.current_score, table.names):
        raise InputError(
            f"That run knew the model in use by its scores, so the new rows need the column "
            f"{stored.current_score!r} too. Add that model's scores for them."
        )
    if stored.person is None and setup.person:
        stored = replace(stored, person=match_name(setup.person, table.names))
    return replace(stored, **{each.name: value for each, value in changed_settings(given)})


def _groups(run: SelectionDocument) -> dict[str, list[str]]:
    assert run.evidence.holdout is not None
    compared: Any = run.evidence.holdout
    tables = (
        compared if isinstance(run, AmountSelectionDocument) else compared.headline
    ).attributes
    return {table.attribute: [each.group for each in table.groups] for table in tables}


def _seen_rows(run: SelectionAnswer, data: Data, table: Table) -> Bools:
    """Return which rows the run itself used, by the file's digest or else by the rows' hashes."""
    origin = run.document.origin
    if origin and {*data.digests.values()} & {*origin.digests.values()} and not origin.where:
        return np.ones(table.n_rows, dtype=bool)
    found = (each.found_in(table) for each in run.models.row_hashes())
    return next((each for each in found if each is not None), np.zeros(table.n_rows, dtype=bool))


def _scored(
    models: Sequence["SelectedModel"], cells: Any, reading: ReadOptions, rows: Ints
) -> tuple[list[Prediction], list[Notice]]:
    """Return each model's scores for these rows, and the warnings about their columns."""
    from fairsift._models.delivered import as_input_errors, unlike_training

    scored, column_notices = [], []
    for model in models:
        scorer = model._scorer()
        with as_input_errors():
            readings = read_for(scorer, cells, reading, rows)
        column_notices += unlike_training(scorer, readings)
        with blaming_the_learner(Candidate(tuple(model.feature_names_in_))):
            scored.append(Prediction(*scorer.decide(readings)))
    return scored, list(dict.fromkeys(column_notices))


def _pair(
    models: Sequence["SelectedModel"], scored: Sequence[Prediction], rows: Ints, problem: Problem
) -> list[ScoredModel]:
    pair = [
        ScoredModel(
            each.scores[rows],
            each.decisions[rows].astype(np.float64),
            each.scores[rows] if model._score_kind == "probability" else None,
        )
        for model, each in zip(models, scored, strict=True)
    ]
    if in_use := problem.incumbent:
        decisions = np.asarray(in_use.decisions, np.float64)
        pair.append(ScoredModel(in_use.scores, decisions, in_use.probabilities))
    return pair


def _figures(
    problem: Problem, pair: Sequence[ScoredModel], neighbours: Neighbours, seed: int
) -> tuple[Comparison, Summary]:
    scores, decisions = np.array([[[each.scores], [each.decisions]] for each in pair]).swapaxes(
        0, 1
    )
    predictions, resampler = (
        Predictions(scores, decisions),
        Resampler(problem, 1, np.random.default_rng(seed)),
    )
    return compare(problem, predictions, neighbours, resampler), summarise(
        problem, predictions, resampler
    )


def _without_accuracy(summary: Summary) -> Summary:
    gaps = dict.fromkeys(summary.gaps, NO_FIGURE) | {APPROVALS.key: summary.gaps[APPROVALS.key]}
    return replace(
        summary, gaps=gaps, gmean=NO_FIGURE, auc=NO_FIGURE, mean_gap=NO_FIGURE, bad_rate=NO_FIGURE
    )


def _fall(
    source: CheckSource,
    problem: Problem,
    pair: Sequence[ScoredModel],
    now: Summary,
    facts: HeldOutFacts,
    unsigned: UnsignedCutoff | None,
) -> Fall | None:
    """Return any fall in accuracy since the run. At another cut-off, only an AUC can show one."""
    if (then := _earlier(source).summary) is None:
        return None
    of_approved = None
    if relative_coverage(problem, np.array([each.decisions for each in pair])) < MOSTLY_APPROVED:
        scores, approved = pair[0].scores, pair[0].decisions
        if unsigned:
            if unsigned.signed_cutoff is None:
                return None
            approved = (scores > unsigned.signed_cutoff).astype(np.float64)
        of_approved = facts.auc_of_approved, auc_of_approved(problem, scores, approved)
    if unsigned:
        then = replace(then, gmean=now.gmean, bad_rate=now.bad_rate)
    return fall_of(then, now, source.run.models.setup.goal, of_approved)


def _approvals(compared: Comparison) -> Iterator[GroupApprovals]:
    for table in compared.attributes:
        for each in table.groups:
            figures = each.selection_rate, each.impact_ratio, each.ratio_to_reference
            yield GroupApprovals(table.attribute, each.group, each.rows, each.small, *figures)


def _record(source: CheckSource) -> ModelRecord:
    run, entry = source.run.document, source.alternative
    record = run.model if entry is None else run.evidence.frontier[entry].model
    assert record is not None
    return record


def _earlier(source: CheckSource) -> EarlierRun:
    run, entry = source.run.document, source.alternative
    assert run.origin is not None
    assert run.evidence.holdout is not None
    change = Account(run).change(_record(source), ROOM_FOR_NAMES)
    name = run.origin.test_data if run.origin.has_test_table else run.origin.data
    facts = run.origin.date, name, run.rows.holdout, change
    if entry is None:
        return EarlierRun(
            *facts, run.verdict.outcome, run.evidence.holdout.summary, run.verdict.title
        )
    return EarlierRun(*facts, None, run.evidence.frontier[entry].figures)


def _command(source: CheckSource, data: Data, request: Request) -> str:
    """Return the command that repeats this check or, if there is none, the Python call."""
    groups = source.policy, request.roles, request.design, request.reading
    folder, entry = source.run.folder, source.alternative
    if folder and (words := replay_words(data.source, *groups)):
        alternative = [] if entry is None else ["--alternative", str(entry)]
        return shlex.join(["fairsift", "check", str(folder), *alternative, *words])
    keyword = [] if entry is None else [f"alternative={entry}"]
    return f"result.check({', '.join([*replay_arguments(None, *groups), *keyword])})"


def _seen_notices(is_seen: Bools) -> Iterator[Notice]:
    if is_seen.any():
        message = (
            f"{is_seen.sum():,} of the {len(is_seen):,} rows are the run's own, on which the "
            "models were trained or judged. They are left out."
        )
        yield Notice("seen_rows", None, message)


def _no_outcomes(problem: Problem, roles: Roles) -> Notice:
    cause = f"No row has a value of {roles.target!r}"
    if problem.outcome_weights.any():
        cause = f"Every known outcome in {roles.target!r} is the same so far"
    message = (
        f"{cause}, so there is no verdict, and nothing on accuracy or error rates. Check these "
        "rows again once their outcomes are known."
    )
    return Notice("no_outcomes", roles.target, message)
