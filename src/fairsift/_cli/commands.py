"""The commands, each of which collects its flags and runs a row of the table of jobs.

A command's docstring is its help. Heavy modules are imported only when a command runs.
"""

import os
import shlex
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fairsift._cli.flags import DataArgument, Json, Only, RunArgument, option
from fairsift._config.entries import names_in
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import ImportanceOptions, ReadOptions, Roles
from fairsift._config.request import (
    AUDIT_SETTINGS,
    CHECK_SETTINGS,
    COMPARE_SETTINGS,
    SELECT_SETTINGS,
    Policy,
    Request,
)
from fairsift._config.running import Design, Execution
from fairsift._config.settings import settings_from
from fairsift._errors import InputError

TABLE_NAME = "loans.csv"
# For a command with many flags, --help shows only these.
MAIN_FLAGS = {
    "select": (
        *("--target", "--favourable", "--sensitive", "--exclude", "--weight", "--person"),
        *("--learner", "--vary", "--current", "--current-score", "--approval-rate", "--objective"),
        *("--accuracy-tolerance", "--test", "--split-by", "--seed", "--time-limit", "--out"),
        *("--save-model", "--json", "--help-all"),
    ),
}
_REVIEW_HELPS = (
    ("target", "The column of outcomes."),
    ("exclude", "Leave this column out when looking for similar rows."),
    ("keep_sensitive", "Count the sensitive columns too when looking for similar rows."),
    ("weight", "Each row's weight in the measures."),
    ("person", "An id: one person's rows count once in the intervals and tests."),
    ("current_score", "The scores of the model in use."),
    ("approval_rate", "In place of --approved: approve this share of the rows, best score first."),
    ("objective", "Judge by the gaps, or by the lowest ratio of approval rates."),
    ("priority", "The measure whose gap the verdict tests; by default, demographic parity."),
    (
        "accuracy_tolerance",
        "The accuracy that may be given up for smaller gaps; by default, 0.02. For amounts it is a "
        "share of the explained deviance; by default, 0.1.",
    ),
    ("seed", "Of the resampling behind the intervals; by default, 0."),
    ("out", "Write report.html and result.json here. An earlier result is kept beside them."),
)
_CHECK_HELPS = (
    *_REVIEW_HELPS,
    ("where", "Use only the rows that meet this rule, in place of the run's own."),
)
_Alternative = Annotated[
    int | None, option("N", "This entry of the frontier, counted from 0, in place of the answer.")
]
_NewData = Annotated[
    str, typer.Argument(metavar="NEWDATA", help="A file with at least the kept columns.")
]
_Carry = Annotated[
    list[str] | None,
    option("COL", "Write this column too, such as an id. Repeatable.", "--carry", "--id"),
]
_OutFile = Annotated[Path, option("FILE", "The file to write: .csv, .tsv, .parquet or .xlsx.")]
_columns = partial(option, panel="Columns")
_part = partial(option, panel="Run a part (the tables still show all that is stored)")


def _run(job: str, source: Any, request: Request, json: bool = False) -> Any:
    """Run a row of the table of jobs in the terminal, and return its document."""
    from fairsift._cli.view import TerminalView
    from fairsift._jobs.table import JOBS

    view = TerminalView(json)
    # A user's model may print, and standard output is reserved for the result.
    with redirect_stdout(sys.stderr):
        return JOBS[job].run(source, request, view).document


def select(
    data: DataArgument,
    *,
    request: Annotated[Request, Only(SELECT_SETTINGS, "target")],
    json: Json = False,
) -> None:
    """Search for a model with smaller gaps, and check it on rows that the search never saw."""
    _run("select", data, request, json)


def demo(
    *,
    execution: Annotated[Execution, Only("out jobs")],
    rows: Annotated[int, option("N", "Rows to make up.", min=100, max=1_000_000)] = 20_000,
) -> None:
    """Watch a search on a made-up lending table. Needs no file and no network."""
    import numpy as np

    from fairsift._data.synthetic import LENDING_ROLES, PROXY, lending_table
    from fairsift._io.files.write import write_csv
    from fairsift._jobs.loading import Data
    from fairsift._report.terminal import plain_console, say

    console, out, table = plain_console(), execution.out, lending_table(rows)
    say(console, f"The table is synthetic: {rows:,} loans, in which {PROXY} marks group B down.")
    settings = settings_from(vary="columns,influence")
    request = Request(LENDING_ROLES, settings=settings, design=Design(seed=0), execution=execution)
    remark = "This table is synthetic: every loan is made up."
    data = Data(None, table, remark=remark, command=f"fairsift demo --rows {rows}")
    _run("select", data, request)
    path = (out or Path("DIR")) / TABLE_NAME
    if out and not os.path.lexists(path):
        cells = (np.array(c.levels)[c.values] if c.levels else c.values for c in table.columns)
        write_csv(path, table.names, zip(*(c.tolist() for c in cells), strict=True))
    roles = "--target repaid --favourable yes --sensitive group"
    label = "Try: " if out else "Add --out DIR for the report and the table. Then try: "
    say(console, f"fairsift select {shlex.quote(str(path))} {roles}", label)


def report(run: RunArgument, *, alternative: _Alternative = None, json: Json = False) -> None:
    """Show a stored result, and draw its report.html again from result.json alone."""
    from fairsift._jobs.report import ReportSource

    _run("report", ReportSource(run, alternative), Request(), json)


def apply(
    run: RunArgument,
    data: _NewData,
    *,
    out: _OutFile,
    carry: _Carry = None,
    reading: ReadOptions,
) -> None:
    """Write new data with the kept columns only."""
    from fairsift._jobs.apply import ApplySource

    _run("apply", ApplySource(run, data, out, carry or ()), Request(reading=reading))


def predict(
    run: RunArgument,
    data: _NewData,
    *,
    out: _OutFile,
    reasons: Annotated[
        int, option("N", "The most reasons to give for a refusal.", min=0, max=100)
    ] = 4,
    reason_names: Annotated[
        Path | None, option("FILE", "Your wording: a table with the columns column and reason.")
    ] = None,
    carry: _Carry = None,
    alternative: _Alternative = None,
    policy: Policy,
    json: Json = False,
    execution: Annotated[Execution, Only("jobs")],
    reading: ReadOptions,
) -> None:
    """Score new rows with a run's model, and give the principal reasons for each refusal."""
    from fairsift._jobs.predict import PredictSource

    source = PredictSource(run, alternative, data, out, carry or (), reasons, reason_names, policy)
    _run("predict", source, Request(execution=execution, reading=reading), json)


def export(
    run: RunArgument,
    *,
    out: Annotated[Path, option("FOLDER", "The folder to write.")],
    alternative: _Alternative = None,
    policy: Policy,
    json: Json = False,
) -> None:
    """Write a run's model as a folder that scores raw rows where fairsift is not installed."""
    from fairsift._jobs.export import ExportSource
    from fairsift._jobs.stored import read_run

    _run("export", ExportSource(read_run(run), alternative, out, policy), Request(), json)


def check(
    run: RunArgument,
    data: DataArgument,
    *,
    alternative: _Alternative = None,
    policy: Policy,
    request: Annotated[Request, Only(CHECK_SETTINGS, helps=_CHECK_HELPS)],
    json: Json = False,
) -> None:
    """Judge a run's model against its baseline on new rows, with no fit and no search."""
    from fairsift._jobs.check import CheckSource
    from fairsift._jobs.stored import read_run

    _run("check", CheckSource(read_run(run), alternative, data, policy), request, json)


def inspect(
    data: DataArgument,
    *,
    roles: Annotated[Roles, Only("target favourable sensitive person")],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Describe a file's columns, and warn of leaks, proxies and small groups."""
    _run("inspect", data, Request(roles, reading=reading), json)


def audit(
    data: DataArgument,
    *,
    request: Annotated[Request, Only(AUDIT_SETTINGS, "prediction", _REVIEW_HELPS)],
    json: Json = False,
) -> None:
    """Measure how your decisions or amounts fall on each group. Needs no outcome."""
    _run("audit", data, request, json)


def compare(
    data: DataArgument,
    *,
    request: Annotated[
        Request,
        Only(COMPARE_SETTINGS, "target current_score alternative_score", _REVIEW_HELPS),
    ],
    json: Json = False,
) -> None:
    """Judge other models against the one in use, from their scores alone."""
    _run("compare", data, request, json)


def importance(
    data: DataArgument,
    *,
    roles: Annotated[
        Roles, Only("target favourable sensitive exclude keep_sensitive weight person", "target")
    ],
    group: Annotated[
        list[str] | None, _columns("A,B", "Measure these columns as one. Repeatable.")
    ] = None,
    group_related: Annotated[
        bool, _columns(None, "Measure strongly related columns as one.", "--group-related")
    ] = False,
    options: ImportanceOptions,
    plot: Annotated[Path | None, option("FILE", "Save a plot: .png, .svg, .pdf or .html.")] = None,
    json: Json = False,
    design: Annotated[Design, Only("seed")],
    execution: Annotated[Execution, Only("jobs")],
    forest: Annotated[LearnerSettings, Only("n_trees min_samples_leaf coding")],
    reading: ReadOptions,
) -> None:
    """Rank the columns by how much they matter, and see which of them carry a disparity."""
    if group and group_related:
        raise InputError("--group and --group-related both choose the groups. Give only one.")

    from fairsift._jobs.importance import Grouping, ImportanceFile

    grouping: Grouping = "related" if group_related else [names_in(text) for text in group or ()]
    request = Request(roles, design=design, execution=execution, reading=reading)
    _run("importance", ImportanceFile(data, options, forest, grouping, plot), request, json)


def study(
    file: Annotated[
        str,
        typer.Argument(metavar="STUDY.toml", help="A study file, or 'paper' for the shipped one."),
    ],
    *,
    data_dir: Annotated[
        Path | None, option("DIR", "Take the data files from here, and download nothing.")
    ] = None,
    out: Annotated[
        Path | None,
        option("DIR", "Store the results here, and carry on; by default, STUDY-study."),
    ] = None,
    execution: Annotated[Execution, Only("jobs client")],
    json: Json = False,
    pooled: Annotated[
        bool,
        option(None, "Show scores of pooled predictions, not means over folds.", "--pooled"),
    ] = False,
    dataset: Annotated[
        list[str] | None, _part("NAME", "Only this data set. Repeat for several.")
    ] = None,
    attribute: Annotated[
        list[str] | None, _part("SPEC", "Only this sensitive attribute. Repeat for several.")
    ] = None,
    method: Annotated[
        list[str] | None, _part("NAME", "Only this method. Repeat for several.")
    ] = None,
    first_folds: Annotated[int | None, _part("N", "Only the first N outer folds.")] = None,
    report_only: Annotated[
        bool, _part(None, "Search nothing, and show what is stored.", "--report-only")
    ] = False,
) -> None:
    """Compare methods on several data sets, with the whole search inside each outer fold."""
    from fairsift._jobs.study import StudySource
    from fairsift._study.part import Part

    part = None if report_only else Part(dataset or (), attribute or (), method or (), first_folds)
    source = StudySource(file, data_dir, out, part, "pooled" if pooled else "mean")
    _run("study", source, Request(execution=execution), json)
