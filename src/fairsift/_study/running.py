"""Running the requested part of a study with progress, and summarising all stored results."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from fairsift._documents.study import StudyDocument
from fairsift._errors import InputError, Notice
from fairsift._parallel.cluster import Cluster
from fairsift._report.labels import duration
from fairsift._report.terminal import say
from fairsift._report.terminal_progress import ProgressDisplay
from fairsift._search.result import Progress
from fairsift._search.score_log import FolderInUse
from fairsift._study.files import data_files
from fairsift._study.folder import Results, holds_a_study, locked
from fairsift._study.folds import run_fold
from fairsift._study.part import Part
from fairsift._study.records import FoldRecord, Store
from fairsift._study.spec import Study
from fairsift._study.summary import summarise
from fairsift._study.work import (
    Work,
    carry_out_on,
    checked_pairs,
    data_notices,
    lacks_pooling,
    plan,
    pool,
    store,
)

_ADVICE = "A stopped study carries on where it was."


class StudyDisplay:
    """Shows a line for each result, and on a terminal a bar for each search."""

    def __init__(self, console: Console, warn: Callable[[Iterable[Notice]], None]) -> None:
        self._console, self._warn = console, warn
        self._done = self._total = 0

    def announce(self, planned: Sequence[Work]) -> None:
        """Show the data's warnings, and count the results that are to come."""
        self._warn(notice for work in planned for notice in work.notices)
        self._total = sum(len(task.units) for work in planned for task in work.tasks)
        if not self._total:
            say(self._console, "Every result that was asked for is stored already.")

    def carry_out(self, planned: Sequence[Work]) -> None:
        """Run the planned folds on this machine, storing and showing each result."""
        for work in planned:
            for task in work.tasks:
                records = run_fold(task, self._draw)
                for _ in task.units:
                    with ProgressDisplay(self._console, "Step", _ADVICE) as self._bar:
                        record = next(records)
                    store(work, record)
                    self.finished(work.results.dataset, record)
            pool(work.results, work.pairs)

    def finished(self, dataset: str, record: FoldRecord) -> None:
        self._done += 1
        line, found = f"{dataset}, {record.attribute}, fold {record.fold}, {record.method}", ""
        if (selection := record.selection).columns:
            found = (
                f": {len(selection.columns)} of {selection.candidates} columns, "
                f"{duration(selection.seconds)}"
            )
        say(self._console, line + found, f"[{self._done}/{self._total}] ", "dim")

    def _draw(self, progress: Progress) -> None:
        self._bar(progress)


def run_study(
    study: Study,
    part: Part,
    out: Path,
    data_dir: Path | None,
    jobs: int,
    cluster: Cluster | None,
    display: StudyDisplay,
) -> StudyDocument:
    """Run the missing results of this part of the study, and summarise all that are stored.

    After Ctrl-C it returns the document of what is done, marked as interrupted.
    """
    # A new folder is created only after planning has found no mistake in the study or its data.
    planned = None if out.exists() else plan(study, part, out, data_dir, jobs)
    with locked(out):
        if planned is None or any(out.glob("results/*")):
            planned = plan(study, part, out, data_dir, jobs)
        display.announce(planned)
        try:
            if cluster:
                carry_out_on(cluster, planned, display.finished)
            else:
                display.carry_out(planned)
            interrupted = False
        except KeyboardInterrupt:
            interrupted = True
        stored, notices = _gather(study, out, data_dir, may_read=not interrupted, save=True)
    notices += [notice for work in planned for notice in work.notices]
    return summarise(study, stored, dict.fromkeys(notices), interrupted=interrupted)


def read_study(study: Study, out: Path, data_dir: Path | None = None) -> StudyDocument:
    """Summarise a study's stored results, without searching or downloading.

    It also works while another process is running the study.
    """
    if not holds_a_study(out):
        raise InputError(f"{out} holds no results of a study. Name its folder with --out.")
    with ExitStack() as resources:
        try:
            resources.enter_context(locked(out))
            save = True
        except FolderInUse:
            save = False
        return summarise(study, *_gather(study, out, data_dir, may_read=True, save=save))


def _gather(
    study: Study, out: Path, data_dir: Path | None, *, may_read: bool, save: bool
) -> tuple[dict[str, Results], list[Notice]]:
    """Load each data set's stored results, and return them with any notices.

    With `may_read`, the data files that are at hand are read, to compute missing pooled records.
    With `save`, those are stored.
    """
    stored, notices = {}, []
    for dataset in study.datasets:
        if not Store(out, dataset).records:
            continue
        files = data_files(study, dataset, data_dir)
        absent = [file for file in files if file.local() is None]
        if any(file.source.sha256 is None for file in absent):
            message = (
                f"{dataset}: its stored results are not shown, since there is neither a data file "
                "nor a sha256 to recognise them by. Name the file's folder with --data-dir."
            )
            notices.append(Notice("missing_data", None, message))
            continue
        results = stored[dataset] = Results(study, dataset, out, data_dir)
        if may_read and not absent:
            pairs = checked_pairs(results, data_dir)
            pool(results, pairs, save=save)
            notices += data_notices(pairs)
        elif lacks_pooling(results):
            message = (
                f"{dataset}: pooled consistency has not been worked out for these folds. "
                "Run the study again, with its data at hand."
            )
            notices.append(Notice("not_pooled", None, message))
    return stored, notices
