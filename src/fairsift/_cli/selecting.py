"""The work of `select` and `demo`: from tables to the terminal and the run's folder."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import typer
from rich.console import Console

from fairsift._errors import InputError, Notice
from fairsift._forest.compiling import needs_compiling
from fairsift._io.options import ReadOptions
from fairsift._io.read import read_table
from fairsift._io.write import refuse_overwriting_input, write_atomically
from fairsift._problem.build import Roles
from fairsift._report.terminal import plain_console, say, show_selection, show_warnings
from fairsift._report.terminal_progress import ProgressDisplay
from fairsift._run.documents import json_text, selection_document
from fairsift._run.driver import Controls
from fairsift._run.executors import interruptibly
from fairsift._run.parts import Parts, hold_out, with_test_table
from fairsift._run.score_log import LOG_NAME, ScoreLog, seed_for
from fairsift._run.selection import Selection, select
from fairsift._run.settings import DEFAULT_HOLDOUT, RunSettings
from fairsift._scoring.fingerprint import table_digest
from fairsift._table.columns import Table

RESULT_NAME = "result.json"
# Every file that a run replaces in its folder.
OUTPUT_NAMES = (RESULT_NAME,)

_GENETIC = ("lgaffs", "nsga2", "accuracy-ga")


@dataclass(frozen=True)
class Job:
    """`seed` is the user's own, if they gave one. It replaces that of the settings."""

    roles: Roles
    settings: RunSettings
    seed: int | None = None
    holdout: float = DEFAULT_HOLDOUT
    out: Path | None = None
    jobs: int | None = None
    time_limit: float | None = None
    json: bool = False


def read_and_run(job: Job, data: str, test: str | None, reading: ReadOptions) -> None:
    if job.out is not None:
        for name in (*OUTPUT_NAMES, LOG_NAME):
            refuse_overwriting_input(job.out / name, [data, test])
    loaded = interruptibly(lambda: read_table(data, reading))
    if test is None:
        run_job(job, loaded.table, notices=loaded.notices)
        return
    held_out = interruptibly(lambda: read_table(test, reading, like=loaded))
    run_job(job, loaded.table, held_out.table, (*loaded.notices, *held_out.notices))


def run_job(
    job: Job, table: Table, test_table: Table | None = None, notices: Sequence[Notice] = ()
) -> Selection:
    messages = plain_console(stderr=True)
    with ExitStack() as resources:
        # An existing folder may hold the seed. A new one is made once the roles have proved sound.
        log = None
        if job.out is not None and os.path.exists(job.out):
            log = _open_log(job.out, resources)
        settings = replace(job.settings, seed=seed_for(log) if job.seed is None else job.seed)
        controls = Controls(job.jobs, time_limit=job.time_limit)
        if test_table is None:
            parts = hold_out(table, job.roles, job.holdout, settings.seed)
        else:
            parts = with_test_table(table, test_table, job.roles)
        if job.out is not None:
            claim = {
                "data": table_digest(table),
                "held-out rows": table_digest(test_table) if test_table else str(job.holdout),
            }
            controls = replace(controls, log=log or _open_log(job.out, resources), claim=claim)
        show_warnings(messages, (notice.message for notice in (*notices, *parts.notices)))
        selection = _select_in_view(parts, settings, controls, messages)
        _deliver(job, selection, notices, messages)
    if selection.search.stopped == "interrupt":
        raise typer.Exit(130)
    return selection


def _open_log(folder: Path, resources: ExitStack) -> ScoreLog:
    """A result without its log may be of any problem, so it is never replaced."""
    found = [name for name in OUTPUT_NAMES if os.path.exists(folder / name)]
    if not found or os.path.exists(folder / LOG_NAME):
        log = resources.enter_context(ScoreLog(folder))
        if not found or log.seed is not None:
            return log
    raise InputError(
        f"{folder} holds a {found[0]}, but its score log is missing or damaged. Nothing was "
        "overwritten. Use another folder."
    )


def _select_in_view(
    parts: Parts, settings: RunSettings, controls: Controls, messages: Console
) -> Selection:
    if settings.learner == "forest" and needs_compiling():
        say(messages, "Compiling the forest. This is done once, and later runs start at once.")
    step_name = "Generation" if settings.strategy in _GENETIC else "Step"
    with ProgressDisplay(messages, step_name, _how_to_shorten(settings, controls)) as display:
        return select(parts, settings, replace(controls, on_progress=display))


def _how_to_shorten(settings: RunSettings, controls: Controls) -> str:
    sizes = (
        "--max-features"
        if settings.strategy.endswith("forward")
        else "--generations or --population"
    )
    if settings.strategy == "random":
        sizes = "--max-evaluations"
    advice = f"To shorten it, lower {sizes}, or set --time-limit."
    if settings.learner == "forest":
        advice += " Fewer --trees or a larger --leaf-size make each subset quicker."
    else:
        advice += " The default learner is usually much quicker."
    if controls.log is None:
        advice += " With --out DIR, a stopped run can carry on."
    return advice


def _deliver(job: Job, selection: Selection, notices: Sequence[Notice], messages: Console) -> None:
    document = selection_document(selection, notices)
    show_warnings(messages, (notice.message for notice in selection.notices))
    try:
        if job.out is not None:
            write_atomically(job.out / RESULT_NAME, json_text(document))
    finally:
        # Neither a full disk nor a closed pipe may cost the user the other copy.
        if job.json:
            sys.stdout.write(json_text(document))
        else:
            show_selection(plain_console(), document)
    if job.out is not None:
        found = selection.search
        reused = f" {found.reused:,} scores came from its log." if found.reused else ""
        carry_on = " Run the same command to carry on." if found.interrupted else ""
        say(messages, f"Saved in {job.out}.{reused}{carry_on}")
