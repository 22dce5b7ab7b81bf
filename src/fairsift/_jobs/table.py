"""The table of jobs that have a report, and the one way to run, store and reopen them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fairsift._config.request import (
    AUDIT_SETTINGS,
    CHECK_SETTINGS,
    COMPARE_SETTINGS,
    SELECT_SETTINGS,
    Request,
)
from fairsift._documents.audit import AuditDocument, ComparisonDocument
from fairsift._documents.production import CheckDocument
from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import (
    ENTRY_PAGE,
    HOLDOUT_NAME,
    MODELS_NAME,
    REPORT_NAME,
    RESULT_NAME,
    SUBSETS_NAME,
    check_version,
    job_of,
    json_text,
    read_json,
    result_digest,
)
from fairsift._errors import InputError
from fairsift._io.files.write import keep_earlier, write_atomically
from fairsift._jobs.archive import StoredModels
from fairsift._jobs.audit import audit
from fairsift._jobs.check import check
from fairsift._jobs.compare import compare
from fairsift._jobs.job import Answer, Observer, deliver
from fairsift._jobs.run_models import key_of
from fairsift._jobs.select import SelectionAnswer, select
from fairsift._jobs.workspace import Workspace
from fairsift._migrations.documents import upgraded_check, upgraded_comparison, upgraded_selection
from fairsift._report.audit import audit_page, show_audit
from fairsift._report.check import check_page, show_check
from fairsift._report.comparison import comparison_page, show_comparison
from fairsift._report.entry import entry_page, show_entry
from fairsift._report.selection import selection_page, show_selection
from fairsift._report.terminal import View


@dataclass(frozen=True)
class Job:
    """`takes` names the settings of its request, and `files` all else that it keeps in its folder.

    `migrated` brings what an earlier release stored up to today's `document`.
    """

    takes: Collection[str]
    work: Callable[[Any, Request, Workspace, Observer], Answer]
    document: Any
    page: Callable[[Any], str]
    view: View
    files: tuple[str, ...] = ()
    migrated: Callable[[Any], Any] = dict

    def run(self, source: Any, request: Request, observer: Observer) -> Answer:
        """Ctrl-C in a search saves and shows the best so far, and is then raised."""
        outputs = RESULT_NAME, REPORT_NAME, *self.files
        formats = {name: job.document.FORMAT for name, job in JOBS.items()}
        with Workspace(request.execution, outputs, formats) as workspace:
            answer = self.work(source, request, workspace, observer)
            document, save = answer.document, partial(self._save, answer, workspace)
            folder = deliver(document, save, self.view, document.warnings, observer)
            answer.hand_over(folder, request, observer)
        if folder:
            observer.tell(str(folder / REPORT_NAME), "Report: ")
        if answer.stopped == "interrupt":
            raise KeyboardInterrupt
        return answer

    def _save(self, answer: Answer, workspace: Workspace) -> Path | None:
        if workspace.folder is None:
            return None
        files = {RESULT_NAME: json_text(answer.document), REPORT_NAME: self.page(answer.document)}
        return workspace.save(files | answer.files(), is_finished=answer.stopped is None)


JOBS = {
    "select": Job(
        SELECT_SETTINGS,
        select,
        SelectionDocument,
        selection_page,
        show_selection,
        files=(SUBSETS_NAME, HOLDOUT_NAME, MODELS_NAME),
        migrated=upgraded_selection,
    ),
    "audit": Job(AUDIT_SETTINGS, audit, AuditDocument, audit_page, show_audit),
    "compare": Job(
        COMPARE_SETTINGS,
        compare,
        ComparisonDocument,
        comparison_page,
        show_comparison,
        migrated=upgraded_comparison,
    ),
    "check": Job(
        CHECK_SETTINGS, check, CheckDocument, check_page, show_check, migrated=upgraded_check
    ),
}


def job_for(document: Any) -> Job:
    return JOBS[job_of(vars(document))]


def folder_of(place: Path) -> Path:
    """A stored run is named by its folder, or by its result."""
    return place.parent if place.is_file() else place


def read_document(place: Path) -> Any:
    path = _result_path(place)
    return _validated(read_json(path), path)


def read_run(place: Path) -> SelectionAnswer:
    """A stored run of `select`. Its models are loaded only when they are asked for."""
    path, folder = _result_path(place), folder_of(place)
    stored = read_json(path)
    if not isinstance(document := _validated(stored, path), SelectionDocument):
        raise InputError(
            f"{place} holds the result of {document.job}, which chooses no columns. Name the "
            "folder of a select."
        )
    return SelectionAnswer(document, StoredModels(folder, result_digest(stored)), folder=folder)


def read_selection(place: Path) -> SelectionDocument:
    return read_run(place).document


def _result_path(place: Path) -> Path:
    return place if place.is_file() else place / RESULT_NAME


def _validated(stored: dict[str, Any], path: Path) -> Any:
    from pydantic import TypeAdapter, ValidationError

    job = JOBS.get(job_of(stored), JOBS["select"])
    check_version(path, stored.get("format_version"), job.document.FORMAT)
    try:
        return TypeAdapter(job.document).validate_python(job.migrated(stored))
    except (ValidationError, RecursionError, KeyError, TypeError):
        *others, last = JOBS
        raise InputError(
            f"{path} is damaged, or is no result of {', '.join(others)} or {last}. Run it again."
        ) from None


def redraw(place: Path, observer: Observer) -> None:
    """Show a stored result, and draw its page again."""
    document, page = read_document(place), folder_of(place) / REPORT_NAME
    job = job_for(document)

    def save() -> None:
        if document.origin is None and page.is_file():
            keep_earlier(page.parent, [REPORT_NAME])  # It says more than its result.json does.
        write_atomically(page, job.page(document))

    deliver(document, save, job.view, document.warnings, observer)
    observer.tell(str(page), "Report: ")


def draw_entry(place: Path, position: int, observer: Observer) -> None:
    """Show an entry of a stored frontier, and draw a page of its own for it."""
    run, page = read_selection(place), folder_of(place) / ENTRY_PAGE.format(position)
    key_of(run, position)

    def save() -> None:
        write_atomically(page, entry_page(run, position))

    def view(console: Any, entry: Any) -> None:
        show_entry(console, run, position)

    deliver(run.evidence.frontier[position], save, view, (), observer)
    observer.tell(str(page), "Report: ")
