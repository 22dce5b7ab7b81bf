"""One run, from tables to its folder: the path that the command line and Python share."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from fairsift._api.result import Result, save
from fairsift._checks import check_count
from fairsift._config.settings import DEFAULT_HOLDOUT, RunSettings
from fairsift._data.files.options import ReadOptions
from fairsift._data.files.read import LoadedTable, read_table
from fairsift._data.files.write import refuse_overwriting_input
from fairsift._data.fingerprint import table_digest
from fairsift._data.holdout import Parts, hold_out, with_test_table
from fairsift._data.roles import Roles, build_problem, without_columns
from fairsift._data.table.columns import Table
from fairsift._data.table.frames import table_from
from fairsift._documents.plain import OUTPUT_NAMES
from fairsift._errors import InputError, Notice
from fairsift._evaluation.checks import Detectable, detectable_gaps, screened
from fairsift._evaluation.repeats import outer_splits
from fairsift._evaluation.selection import Repeats, select
from fairsift._parallel.cluster import connected
from fairsift._parallel.threads import interruptibly
from fairsift._report.report import Origin
from fairsift._search.driver import Controls
from fairsift._search.progress import Progress
from fairsift._search.result import SearchResult
from fairsift._search.score_log import LOG_NAME, ScoreLog, seed_for


@dataclass(frozen=True)
class Job:
    """`seed` is the user's own, if they gave one. `command` says, for a seed, how to replay it."""

    roles: Roles
    settings: RunSettings
    command: Callable[[int], str]
    seed: int | None = None
    holdout: float = DEFAULT_HOLDOUT
    out: Path | None = None
    jobs: int | None = None
    client: Any = None
    time_limit: float | None = None
    outer_folds: int | None = None
    placebos: int = 0

    def __post_init__(self) -> None:
        check_count("The number of placebos", self.placebos, least=0)
        if self.outer_folds is not None:
            check_count("The number of outer folds", self.outer_folds, least=2)


@dataclass(frozen=True, eq=False)
class Data:
    """`digests` has a hash of each source. `remark` goes at the head of the report."""

    table: Table
    test_table: Table | None = None
    notices: tuple[Notice, ...] = ()
    digests: Mapping[str, str] = field(default_factory=dict)
    remark: str = ""


class View(Protocol):
    """How a run keeps its user informed."""

    def warn(self, notices: Sequence[Notice]) -> None: ...

    def checked(self, detectable: Sequence[Detectable]) -> None: ...

    def watching(
        self, settings: RunSettings, controls: Controls
    ) -> AbstractContextManager[Callable[[Progress], None] | None]: ...

    def starting(self, stage: str) -> None: ...

    def show(self, result: Result) -> None: ...

    def saved(self, folder: Path, found: SearchResult) -> None: ...


def load(data: Any, test: Any, out: Path | None, reading: ReadOptions | None = None) -> Data:
    """From paths, frames or arrays."""
    if _is_path(data) and _is_path(test) and data == test == "-":
        raise InputError("Standard input can be read only once. Give --test a file.")
    if out is not None:
        for name in (*OUTPUT_NAMES, LOG_NAME):
            refuse_overwriting_input(out / name, filter(_is_path, [data, test]))
    sources: list[LoadedTable | Table] = []
    tables, notices, digests = [], list[Notice](), {}
    for role, source in ("data", data), ("test", test):
        if source is None and sources:
            break
        if _is_path(source):
            like = sources[0] if sources else None
            loaded = interruptibly(partial(read_table, source, reading or ReadOptions(), like))
            sources.append(loaded)
            tables.append(loaded.table)
            notices += loaded.notices
            digests[f"SHA-256 of the {role} file"] = loaded.digest
        else:
            tables.append(table_from(source, like=tables[0] if tables else None))
            sources.append(tables[-1])
            digests[f"Digest of the {role} table"] = table_digest(tables[-1])
    return Data(tables[0], tables[1] if test is not None else None, tuple(notices), digests)


def run_job(job: Job, data: Data, view: View) -> Result:
    """Ctrl-C shows and saves the best so far, and then raises KeyboardInterrupt."""
    with ExitStack() as resources:
        # An existing folder may hold the seed. A new one is made once the roles have proved sound.
        log = None
        if job.out is not None and os.path.exists(job.out):
            log = _open_log(job.out, resources)
        settings = replace(job.settings, seed=seed_for(log) if job.seed is None else job.seed)
        controls = Controls(job.jobs, time_limit=job.time_limit)
        parts = _parts(job, data, settings.seed)
        repeats = _repeats(job, data.table, parts, settings.seed)
        controls = replace(controls, cluster=resources.enter_context(connected(job.client)))
        if job.out is not None:
            held_out = table_digest(data.test_table) if data.test_table else str(job.holdout)
            claim = {"data": table_digest(data.table), "held-out rows": held_out}
            controls = replace(controls, log=log or _open_log(job.out, resources), claim=claim)
        view.warn((*data.notices, *parts.notices))
        view.checked(detectable_gaps(parts.test))
        with view.watching(settings, controls) as on_progress:
            controls = replace(controls, on_progress=on_progress)
            selection = select(parts, settings, controls, repeats, view.starting)
        origin = Origin(job.command(settings.seed), data.digests, data.remark)
        result = Result(selection, job.roles, origin, data.notices)
        try:
            if job.out is not None:
                save(result, job.out)
        finally:
            # Neither a full disk nor a closed pipe may cost the user the other copy.
            view.warn(selection.notices)
            view.show(result)
        if job.out is not None:
            view.saved(job.out, selection.search)
    if selection.search.stopped == "interrupt":
        raise KeyboardInterrupt
    return result


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _parts(job: Job, data: Data, seed: int) -> Parts:
    if data.test_table is None:
        return screened(hold_out(data.table, job.roles, job.holdout, seed))
    return screened(with_test_table(data.table, data.test_table, job.roles))


def _repeats(job: Job, table: Table, parts: Parts, seed: int) -> Repeats:
    if job.outer_folds is None:
        return Repeats(None, job.placebos)
    problem = without_columns(build_problem(table, job.roles).problem, parts.excluded)
    # Too many folds are refused now, and not after the first search.
    splits = outer_splits(problem, job.outer_folds, seed)
    return Repeats((problem, splits), job.placebos)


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
