"""The commands that look at a table as it is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fairsift._cli.flags import DataArgument, Json, Only
from fairsift._config.options import (
    AUDIT_SETTINGS,
    COMPARE_SETTINGS,
    Design,
    Execution,
    ReadOptions,
    Roles,
    Scored,
)
from fairsift._config.settings import Goal

if TYPE_CHECKING:
    from fairsift._documents.storage import ReviewDocument

_PANEL = "Measuring"
_HELPS = (
    ("target", "The column of outcomes."),
    ("exclude", "Leave this column out when looking for similar rows."),
    ("keep_sensitive", "Count the sensitive columns too when looking for similar rows."),
    ("weight", "Each row's weight in the measures."),
    ("person", "An id: one person's rows count once in the intervals and tests."),
    ("current_score", "The scores of the model in use."),
    ("approval_rate", "In place of --approved: approve this share of the rows, best score first."),
    ("objective", "Judge by the gaps, or by the lowest adverse impact ratio."),
    ("accuracy_tolerance", "The accuracy that may be given up for smaller gaps; by default, 0.02."),
    ("seed", "Of the resampling behind the intervals; by default, 0."),
    ("out", "Write report.html and result.json here. An earlier result is kept beside them."),
)


def inspect(
    data: DataArgument,
    *,
    roles: Annotated[Roles, Only("target favourable sensitive person")],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Describe a file's columns, and warn of leaks, proxies and small groups."""
    from fairsift._io.files.read import read_table
    from fairsift._jobs.inspect import inspect_table
    from fairsift._report.terminal import present, show_inspection

    document = inspect_table(read_table(data, reading), roles)
    present(document, show_inspection, json, document.warnings)


def audit(
    data: DataArgument,
    *,
    scored: Annotated[Scored, Only(AUDIT_SETTINGS, "prediction")],
    roles: Annotated[Roles, Only(AUDIT_SETTINGS, helps=_HELPS)],
    goal: Annotated[Goal, Only(AUDIT_SETTINGS, helps=_HELPS, panel=_PANEL)],
    execution: Annotated[Execution, Only("out", helps=_HELPS)],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Measure how decisions that you already have fall on each group. Needs no outcome."""
    from fairsift._jobs.audit import audit
    from fairsift._jobs.reviewing import Request

    request = Request(roles, scored, goal, Design(), reading, execution.out)
    _deliver(audit(data, request), execution.out, json)


def compare(
    data: DataArgument,
    *,
    roles: Annotated[
        Roles, Only(COMPARE_SETTINGS, "target favourable current_score", helps=_HELPS)
    ],
    scored: Annotated[Scored, Only(COMPARE_SETTINGS, "alternative_score")],
    goal: Annotated[Goal, Only(COMPARE_SETTINGS, helps=_HELPS, panel=_PANEL)],
    design: Annotated[Design, Only("seed", helps=_HELPS)],
    execution: Annotated[Execution, Only("out", helps=_HELPS)],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Judge other models against the one in use, from their scores alone."""
    from fairsift._jobs.compare import compare
    from fairsift._jobs.reviewing import Request

    request = Request(roles, scored, goal, design, reading, execution.out)
    _deliver(compare(data, request), execution.out, json)


def _deliver(document: "ReviewDocument", out: Path | None, json: bool) -> None:
    from fairsift._documents.storage import REPORT_NAME
    from fairsift._jobs.reviewing import store
    from fairsift._report.terminal import plain_console, present, say
    from fairsift._report.terminal_review import show_review

    try:
        if out is not None:
            store(document, out)
    finally:
        # Neither a full disk nor a closed pipe may cost the user the other copy.
        present(document, show_review, json, document.warnings)
    if out is not None:
        say(plain_console(stderr=True), str(out / REPORT_NAME), "Report: ")
