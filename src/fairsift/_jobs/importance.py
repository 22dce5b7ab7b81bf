"""The `importance` job, which measures each column's importance and its part in a disparity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from fairsift._arrays import Floats
from fairsift._checks.columns import small_group_notices
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import ImportanceOptions
from fairsift._config.request import Request
from fairsift._config.running import Execution
from fairsift._data.problem import Problem
from fairsift._data.roles import BuiltProblem, build_problem, without_columns
from fairsift._data.seeds import draw_seed, generator
from fairsift._data.splits import Split
from fairsift._data.uninformative import useless_columns
from fairsift._documents.importance import IMPORTANCE_FORMAT, Disparity, ImportanceDocument
from fairsift._documents.storage import plain
from fairsift._errors import InputError, Notice
from fairsift._importance import methods, permutation
from fairsift._importance.disparity import disparities
from fairsift._importance.forests import ForestShuffler
from fairsift._importance.related import related_notices, related_sets, units_of
from fairsift._importance.subject import (
    FEWEST_ROWS,
    Draw,
    Importances,
    ImportanceSettings,
    Outcome,
    Subject,
    any_split,
    outcome_from,
    rows_with_outcome,
)
from fairsift._io.files.write import refuse_overwriting_input
from fairsift._io.table.columns import Table
from fairsift._io.table.limits import check_levels
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.loading import load
from fairsift._jobs.workspace import Workspace
from fairsift._parallel.threads import interruptibly
from fairsift._report.importance import plot_format, save_plot

# A one-hot column with more levels than this round number gets a warning.
MANY_LEVELS = 1_000

# Columns are grouped by a list or a dict of sets of names, or by "related" to have them found.
Grouping: TypeAlias = Literal["related"] | Mapping[str, Sequence[str]] | Sequence[Sequence[str]]
Units: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class OwnModel:
    """The user's estimator. `numbers` holds the outcome if the estimator is a regressor."""

    make: Callable[[Units, Floats | None], permutation.Shuffler]
    is_fitted: bool
    numbers: Floats | None = None


@dataclass(frozen=True, eq=False)
class ImportanceProblem:
    """The columns and the outcome to measure, with the settings.

    `how_to_group` is the advice on measuring related columns together, which differs between the
    command and Python.
    """

    built: BuiltProblem
    outcome: Outcome
    settings: ImportanceSettings
    grouping: Grouping
    how_to_group: str
    own: OwnModel | None = None


@dataclass(frozen=True)
class ImportanceFile:
    """The file of the `importance` command, how to measure its columns, and where to plot them."""

    path: str
    options: ImportanceOptions
    forest: LearnerSettings
    grouping: Grouping
    plot: Path | None


def importance(
    source: ImportanceFile | ImportanceProblem,
    request: Request,
    workspace: Workspace,
    observer: Observer,
) -> Answer:
    """Measure the columns of a file, or of a problem that `feature_importance` has prepared."""
    if isinstance(source, ImportanceProblem):
        document, plot = _document(source), None
    else:
        document, plot = _document_of_file(source, request, observer), source.plot
    notices = [Notice(**each) for each in document["warnings"]]
    if plot is None:
        return Answer(document, notices=notices)
    write = partial(save_plot, document, plot)
    return Answer(document, notices=notices, write=write, message=f"Saved the plot as {plot}.")


def _document_of_file(
    file: ImportanceFile, request: Request, observer: Observer
) -> ImportanceDocument:
    roles, seed = request.roles, request.design.seed
    settings = importance_settings(file.options, file.forest, seed, request.execution)
    if file.plot is not None:
        plot_format(file.plot)  # This refuses an unknown suffix before any work is done.
        refuse_overwriting_input(file.plot, [file.path])
    data = load(file.path, request.reading)
    target = data.table.column(roles.target)
    rows = rows_with_outcome(target, data.table.column(roles.weight) if roles.weight else None)
    outcome = outcome_from(target.take(rows), roles.favourable or None)
    roles = replace(roles, favourable=any_split(target), count_unlabelled=False)
    built = build_problem(data.table, roles, takes_found_person=False)
    advice = "To measure each set as one, add --group-related."
    job = ImportanceProblem(built, outcome, settings, file.grouping, advice)
    with observer.refitting(file.options.outcome_shuffles) as on_refit:
        return interruptibly(partial(_document, job, data.notices, on_refit))


def importance_settings(
    options: ImportanceOptions, forest: LearnerSettings, seed: int | None, execution: Execution
) -> ImportanceSettings:
    if options.method == "impurity" and forest.n_trees < 2:
        raise InputError("For an interval, the number of trees must be at least 2, but it is 1.")
    seed = draw_seed() if seed is None else seed
    return ImportanceSettings(options.method, options.repeats, seed, forest, execution.n_threads)


def _document(
    job: ImportanceProblem,
    earlier: Sequence[Notice] = (),
    on_refit: Callable[[int], None] | None = None,
) -> ImportanceDocument:
    settings, outcome = job.settings, job.outcome
    problem, notices = _filtered(job)
    table = problem.features
    related = related_sets(table)
    units, names = _units(table, job.built.problem.features, job.grouping, related)
    apart = [each for each in related if not any({*each} <= {*unit} for unit in units)]
    notices += related_notices(table, apart, job.how_to_group)
    if settings.method == "impurity":
        notices += methods.level_bias_notices(table)

    subject = _subject(problem, outcome, units)
    shuffled, gaps = None, None
    if settings.method == "permutation" or problem.attributes:
        shuffled, targets = _shuffled(job, subject, with_gaps=bool(problem.attributes))
        if problem.attributes:
            rng = generator(settings.seed, Draw.RESAMPLING)
            gaps = disparities(problem, units, shuffled, targets, rng)
            notices += _group_notices(problem.take(shuffled.rows), outcome)
    if shuffled and settings.method == "permutation":
        found = shuffled.importances
    else:
        found = methods.forest_importances(subject, settings, on_refit)

    entries = [
        {"column": names[position], "columns": [table.names[column] for column in unit]}
        | _figures(found, position, gaps[position] if gaps else None)
        for position, unit in enumerate(units)
    ]
    is_regression = job.own is not None and job.own.numbers is not None
    left_out = [name for name in job.built.problem.features.names if name not in table.names]
    return plain(
        {
            "format_version": IMPORTANCE_FORMAT,
            "method": settings.method,
            "measure": methods.REGRESSION_MEASURE
            if is_regression
            else methods.MEASURES[settings.method],
            "seed": settings.seed,
            "importances": sorted(entries, key=lambda entry: -entry["value"]),
            "related": [[table.names[column] for column in each] for each in related],
            "excluded": [*job.built.excluded, *left_out],
            "classes": outcome.classes,
            "rows": {"all": problem.n_rows, "holdout": len(shuffled.rows) if shuffled else None},
            "settings": _settings_document(job),
            "warnings": [asdict(notice) for notice in (*earlier, *job.built.notices, *notices)],
        }
    )


def _subject(problem: Problem, outcome: Outcome, units: Units) -> Subject:
    people = None if problem.clusters is None else problem.people
    if people is not None and people.max() + 1 < FEWEST_ROWS:
        raise InputError(
            f"Importances need at least {FEWEST_ROWS} people, and here are {people.max() + 1}. "
            "Check the ids, or bring more rows."
        )
    weights = problem.weights
    weights = None if weights is None or np.ptp(weights) == 0 else weights / weights.mean()
    return Subject(problem.features, outcome.labels, len(outcome.classes), units, weights, people)


def _filtered(job: ImportanceProblem) -> tuple[Problem, list[Notice]]:
    """Drop rows of zero weight and columns of text ids, and warn of other uninformative columns.

    No new row shares an id, and its dummies would crowd out every other column.
    """
    problem, notices, unwanted = job.built.problem, [], []
    if problem.weights is not None:
        problem = problem.take(np.flatnonzero(problem.weights))
    for notice in useless_columns(problem.features):
        column = problem.features.column(str(notice.column))
        if notice.code == "constant":
            fate = "Its importance is 0."
        elif column.is_categorical and job.own is None:
            fate = "It is left out."
            unwanted.append(column.name)
        else:
            fate = "If it matters, check that it does not give the outcome away."
        notices.append(replace(notice, message=f"{notice.message} {fate}"))
    problem = without_columns(problem, unwanted)
    if not problem.features.columns:
        reasons = "".join(f"{notice.message} " for notice in notices[:5])
        raise InputError(f"No column is left to measure. {reasons}Bring other columns.")
    if job.own is None and job.settings.learner.coding == "one-hot":
        for column in problem.features.columns:
            if column.is_categorical and (n_levels := column.distinct) > MANY_LEVELS:
                check_levels(column.name, n_levels)
                message = (
                    f"{column.name!r} has {n_levels:,} levels. Its dummies slow the forest and "
                    "crowd out other columns: integer coding avoids both."
                )
                notices.append(Notice("many_levels", column.name, message))
    return problem, notices


def _units(
    table: Table, unfiltered: Table, grouping: Grouping, related: list[tuple[int, ...]]
) -> tuple[Units, list[str]]:
    """Return the sets of column positions that each get an importance, and their names."""
    sets, given = related, {}
    if not isinstance(grouping, str):
        members = grouping.values() if isinstance(grouping, Mapping) else grouping
        wanted = [{unfiltered.column(name).name for name in each} for each in members]
        sets = [tuple(c for c, name in enumerate(table.names) if name in each) for each in wanted]
        if isinstance(grouping, Mapping):
            given = dict(zip(sets, grouping, strict=True))
    units, names = units_of(table, sets), table.names
    return units, [given.get(unit) or " + ".join(names[c] for c in unit) for unit in units]


def _shuffled(
    job: ImportanceProblem, subject: Subject, with_gaps: bool
) -> tuple[permutation.Shuffled, Floats]:
    own, settings = job.own, job.settings
    enough = permutation.ENOUGH_ROWS_FOR_GAPS if with_gaps else permutation.ENOUGH_ROWS
    folds = permutation.held_out_folds(subject.labels, settings.seed, enough, subject.people)
    if own and own.is_fitted:
        folds = [Split(np.arange(0), np.arange(len(subject.labels)))]
    if own and own.numbers is not None:
        targets = own.numbers[:, None]
    else:
        targets = permutation.class_targets(subject.labels, subject.n_classes)
    model = own.make(subject.units, subject.weights) if own else ForestShuffler(subject, settings)
    shuffled = permutation.shuffle_columns(
        model, targets, subject, folds, settings, deciding=with_gaps
    )
    return shuffled, targets


def _group_notices(held_out: Problem, outcome: Outcome) -> list[Notice]:
    notices = small_group_notices(held_out.attributes, "held-out rows")
    if len(outcome.classes) == 2 and not outcome.has_favourable:
        message = (
            f"No favourable outcome was named, so a positive here means {outcome.classes[1]!r}. "
            f"Naming {outcome.classes[0]!r} would only swap the two error gaps."
        )
        notices.append(Notice("no_favourable", None, message))
    return notices


def _figures(found: Importances, position: int, gaps: list[Disparity] | None) -> dict[str, Any]:
    value, half_width = found.values[position], found.reach[position]
    figures = {"value": value, "low": value - half_width, "high": value + half_width}
    if found.p_values is not None:
        figures["p_value"] = found.p_values[position]
    if gaps:
        figures["sensitive"] = gaps
    return figures


def _settings_document(job: ImportanceProblem) -> dict[str, Any]:
    settings, forest = job.settings, job.settings.learner
    repeats = {"permutation": settings.column_shuffles, "null": settings.outcome_shuffles}
    of_forest = {
        "n_trees": forest.n_trees,
        "min_samples_leaf": forest.min_samples_leaf,
        "coding": forest.coding,
    }
    return {"repeats": repeats.get(settings.method), **({} if job.own else of_forest)}
