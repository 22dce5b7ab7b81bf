"""`check`: a run's alternative against its baseline on new rows, with no fit and no search."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsift._arrays import Ints
from fairsift._checks.columns import detectable_gaps, small_group_notices
from fairsift._config.options import ReadOptions, Roles
from fairsift._config.request import Request, replay_text
from fairsift._data.problem import Problem
from fairsift._data.roles import build_problem, filtered
from fairsift._documents.audit import ComparedAlternative
from fairsift._documents.figures import NO_FIGURE, Comparison, Summary
from fairsift._documents.production import (
    LARGE_SHIFT,
    CheckDocument,
    Drift,
    EarlierRun,
    GroupApprovals,
)
from fairsift._documents.selection import ModelRecord, SelectionDocument
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Table
from fairsift._io.table.names import match_name
from fairsift._jobs.job import Answer, Observer, review_origin
from fairsift._jobs.loading import Data
from fairsift._jobs.new_rows import columns_of, load_new, read_for, reading_for
from fairsift._jobs.run_models import BASELINE, RunSetup, key_of
from fairsift._jobs.select import SelectionAnswer
from fairsift._jobs.workspace import Workspace
from fairsift._measures import APPROVALS
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import undefined_measures
from fairsift._metrics.neighbours import find_neighbours
from fairsift._models.candidate import Candidate
from fairsift._models.fitted_model import Prediction
from fairsift._models.learner import blaming_the_learner
from fairsift._report.account import Account
from fairsift._report.check import ALTERNATIVE, approvals_text
from fairsift._report.sheet import ROOM_FOR_NAMES
from fairsift._stats.comparison import Predictions, compare, summarise
from fairsift._stats.resampling import Resampler
from fairsift._stats.stability import scores_as_column
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.frozen import judge_frozen

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

_DECISIONS = "Each model decides at the cut-off that it was given when it was chosen."


@dataclass(frozen=True, eq=False)
class Recheck:
    """What `check` is about: a run, the entry of its frontier if any, and the new rows."""

    run: SelectionAnswer
    alternative: int | None
    rows: Any


def check(source: Recheck, request: Request, workspace: Workspace, observer: Observer) -> Answer:
    run, earlier = source.run, source.run.document
    workspace.protect(source.rows)
    workspace.refuse_a_search()
    key = key_of(earlier, source.alternative)
    models, setup = [run.models.model(key)], run.models.setup
    if setup.roles.current_score is None:
        models.append(run.models.model(BASELINE))
    like = columns_of(models)
    reading = reading_for(source.rows, earlier, setup.reading, request.reading)
    data, cells = load_new(source.rows, reading, like, earlier)
    roles = _roles(setup.roles, request.roles, data.table)
    # Drift is of everyone who came, whether or not their outcome is known.
    everyone, came = filtered(data.table, roles.where)
    scored, doubts = _scored(models, cells, reading, everyone)
    built = build_problem(data.table, roles)
    problem = replace(built.problem, features=data.table.select(like.names).take(built.rows))
    predictions = _predictions(scored, np.searchsorted(everyone, built.rows), problem, setup)

    seed = request.design.seed or 0
    if roles.target:
        known = Circumstances(rows="new rows", sensitive=_record(source).sensitive)
        n_chances = len([*takewhile(lambda model: model._score_kind == "probability", models)])
        compared, verdict = judge_frozen(
            problem, predictions, setup.goal, earlier.verdict.tested, seed, known, n_chances
        )
        headline, summary = compared.headline, compared.summary
        scores = {side: headline.scores_of(side)._asdict() for side in ("selected", "baseline")}
        comparisons = [ComparedAlternative(ALTERNATIVE, verdict, scores, compared)]
    else:
        (headline, summary), comparisons = _without_outcomes(problem, predictions, seed), []
    assert summary is not None

    score_psi = run.models.score_bins(key).psi(scores_as_column(scored[0].scores))
    psis = (Drift(name, setup.bins[name].psi(came.column(name))) for name in like.names)
    drift = sorted(psis, key=lambda each: -each.psi)
    data = replace(data, command=_command(source, data, request))
    document = CheckDocument(
        format_version=CheckDocument.FORMAT,
        job="check",
        text=comparisons[0].verdict.text if comparisons else approvals_text(summary),
        rows=problem.n_rows,
        current_score=roles.current_score or Account(earlier).baseline_name,
        similarity_columns=problem.features.names,
        comparisons=tuple(comparisons),
        detectable=detectable_gaps(problem) if comparisons else (),
        warnings=(
            *run.notices_for_use(),
            *_repeated_rows(data, earlier),
            *data.notices,
            *built.notices,
            *doubts,
            *(undefined_measures(problem) if comparisons else [_no_outcomes(setup.roles)]),
            *small_group_notices(problem.attributes),
            *_drift_notices(score_psi, drift),
        ),
        origin=review_origin(
            "check", data, replace(request, roles=roles), workspace.day, _DECISIONS
        ),
        alternative=source.alternative,
        summary=summary,
        groups=tuple(_approvals(headline)),
        earlier=_earlier(source),
        score_psi=score_psi,
        drift=tuple(drift),
    )
    return Answer(document)


def _roles(stored: Roles, given: Roles, table: Table) -> Roles:
    """Those of the run, less what served only its search. Without outcomes there is no target."""

    def has(name: str) -> bool:
        return match_name(name, table.names) is not None

    if stored.current_score and not has(stored.current_score):
        raise InputError(
            f"That run knew the model in use by its scores, so the new rows need the column "
            f"{stored.current_score!r} too. Add that model's scores for them."
        )
    roles = replace(
        stored,
        exclude=tuple(filter(has, stored.exclude)),
        require=(),
        max_features=None,
        together=(),
        current=(),
        split_by=None,
        where=given.where or stored.where,
        count_unlabelled=given.count_unlabelled or stored.count_unlabelled,
    )
    if has(roles.target) and not filtered(table, roles.where)[1].column(roles.target).missing.all():
        return roles
    return replace(roles, target="", favourable="", count_unlabelled=False)


def _scored(
    models: Sequence["SelectedModel"], cells: Any, reading: ReadOptions, rows: Ints
) -> tuple[list[Prediction], list[Notice]]:
    """Give each model's scores of these rows, and the warnings about their columns."""
    from fairsift._models.delivered import as_input_errors, unlike_training

    scored, doubts = [], []
    for model in models:
        scorer = model._scorer()
        with as_input_errors():
            readings = read_for(scorer, cells, reading, rows)
        doubts += unlike_training(scorer, readings)
        with blaming_the_learner(Candidate(tuple(model.feature_names_in_))):
            scored.append(Prediction(*scorer.decide(readings)))
    return scored, list(dict.fromkeys(doubts))


def _predictions(
    scored: Sequence[Prediction], rows: Ints, problem: Problem, setup: RunSetup
) -> Predictions:
    scores, decisions = [each.scores[rows] for each in scored], [d.decisions[rows] for d in scored]
    if (in_use := problem.incumbent) is not None:
        rule = DecisionRule(setup.current_cutoff)
        scores.append(in_use.scores)
        decisions.append(rule.decide(in_use.scores, own=in_use.decisions).astype(bool))
    return Predictions(np.array(scores)[:, None], np.array(decisions, np.float64)[:, None])


def _without_outcomes(
    problem: Problem, predictions: Predictions, seed: int
) -> tuple[Comparison, Summary]:
    resampler = Resampler(problem, 1, np.random.default_rng(seed))
    neighbours = find_neighbours(problem.features, scale=True, seed=seed)
    found = summarise(problem, predictions, resampler)
    gaps = dict.fromkeys(found.gaps, NO_FIGURE) | {APPROVALS.key: found.gaps[APPROVALS.key]}
    summary = replace(
        found, gaps=gaps, gmean=NO_FIGURE, auc=NO_FIGURE, mean_gap=NO_FIGURE, bad_rate=NO_FIGURE
    )
    return compare(problem, predictions, neighbours, resampler), summary


def _approvals(compared: Comparison) -> Iterator[GroupApprovals]:
    for table in compared.attributes:
        for each in table.groups:
            figures = each.selection_rate, each.impact_ratio, each.ratio_to_reference
            yield GroupApprovals(table.attribute, each.group, each.rows, each.small, *figures)


def _record(source: Recheck) -> ModelRecord:
    run, entry = source.run.document, source.alternative
    record = run.model if entry is None else run.evidence.frontier[entry].model
    assert record is not None
    return record


def _earlier(source: Recheck) -> EarlierRun:
    run, entry = source.run.document, source.alternative
    assert run.origin is not None
    assert run.evidence.holdout is not None
    change = Account(run).change(_record(source), ROOM_FOR_NAMES)
    facts = run.origin.date, run.origin.data, run.rows.holdout, change
    if entry is None:
        return EarlierRun(*facts, run.verdict.outcome, run.evidence.holdout.summary)
    return EarlierRun(*facts, None, run.evidence.frontier[entry].figures)


def _command(source: Recheck, data: Data, request: Request) -> str:
    """The usual one, with the run and the entry that it is about."""
    text = replay_text("check", data.source, request.roles, request.design, request.reading)
    folder, entry = source.run.folder, source.alternative
    if folder and text.startswith("fairsift check "):
        words = ["fairsift", "check", str(folder)]
        words += [] if entry is None else ["--alternative", str(entry)]
        return shlex.join(words) + text.removeprefix("fairsift check")
    text = replay_text("check", None, request.roles, request.design, request.reading)
    keyword = "" if entry is None else f", alternative={entry}"
    return f"result{text.removeprefix('fairsift').removesuffix(')')}{keyword})"


def _repeated_rows(data: Data, run: SelectionDocument) -> Iterator[Notice]:
    if run.origin and {*data.digests.values()} & {*run.origin.digests.values()}:
        message = (
            "These are rows of the run itself, on which the models were trained or judged, so "
            "they confirm nothing. Give rows that came later."
        )
        yield Notice("seen_rows", None, message)


def _no_outcomes(roles: Roles) -> Notice:
    message = (
        f"No row has a value of {roles.target!r}, so there is no verdict, and nothing on accuracy "
        "or error rates. Check these rows again once their outcomes are known."
    )
    return Notice("no_outcomes", roles.target, message)


def _drift_notices(score_psi: float, drift: Sequence[Drift]) -> Iterator[Notice]:
    columns = [each.column for each in drift if each.psi > LARGE_SHIFT]
    shifted = ["the score"] if score_psi > LARGE_SHIFT else []
    shifted += [quoted(columns)] if columns else []
    if shifted:
        message = (
            f"The population stability index is above {LARGE_SHIFT} for {' and for '.join(shifted)}"
            ". These rows differ from those on which the model was chosen."
        )
        yield Notice("drift", next(iter(columns), None), message)
