"""The table of jobs, and the one way in which a job is run, stored and shown.

The commands and the Python functions both call `JOBS[name].run`. A row names its functions as
"module:function", so that running one job does not import the libraries of all the others.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fairsift._config.request import (
    AUDIT_SETTINGS,
    CHECK_SETTINGS,
    COMPARE_SETTINGS,
    SELECT_SETTINGS,
    Request,
)
from fairsift._documents.amount_runs import AmountCheckDocument, AmountSelectionDocument
from fairsift._documents.amounts import AmountAuditDocument, AmountComparisonDocument
from fairsift._documents.audit import AuditDocument, ComparisonDocument
from fairsift._documents.production import CheckDocument
from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import (
    HOLDOUT_NAME,
    MODELS_NAME,
    REPORT_NAME,
    RESULT_NAME,
    SUBSETS_NAME,
    job_of,
    json_text,
)
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.workspace import Workspace
from fairsift._migrations.documents import upgraded_check, upgraded_comparison, upgraded_selection
from fairsift._report.terminal import View


def _late(place: str) -> Callable[..., Any]:
    """Return a function that imports "module:function" from fairsift when it is called."""
    return lambda *arguments: resolve_name(f"fairsift.{place}")(*arguments)


@dataclass(frozen=True)
class Report:
    """What a job stores in its `--out` folder: result.json, report.html and any other `files`.

    `document` is the class of result.json, and `page` renders it as HTML. `migrated` converts the
    JSON of an earlier release to the current format. `of_amounts` is the class for amounts, if
    they have their own.
    """

    document: Any
    page: Callable[[Any], str]
    migrated: Callable[[Any], Any] = dict
    files: tuple[str, ...] = ()
    of_amounts: Any = None

    @property
    def latest_format(self) -> int:
        return max(each.FORMAT for each in (self.document, self.of_amounts) if each)

    def class_of(self, stored: dict[str, Any]) -> Any:
        return (stored.get("task") == "amount" and self.of_amounts) or self.document


@dataclass(frozen=True)
class Job:
    """A row of the table.

    `work` computes the answer from the job's source and its request, and `view` prints the
    answer's document. `takes` names the settings that the job's Python function accepts as
    keywords.
    """

    work: Callable[[Any, Request, Workspace, Observer], Answer]
    view: View | None = None
    report: Report | None = None
    takes: Collection[str] = ()

    def run(self, source: Any, request: Request, observer: Observer) -> Answer:
        """Do the work, then store the answer, show it and give its warnings.

        After Ctrl-C in a search, the best so far is stored and shown before the interrupt is
        raised again.
        """
        outputs = (RESULT_NAME, REPORT_NAME, *self.report.files) if self.report else ()
        formats = {name: report.latest_format for name, report in REPORTS.items()}
        with Workspace(request.execution, outputs, formats) as workspace:
            answer = self.work(source, request, workspace, observer)
            try:
                folder = self._store(answer, workspace)
            finally:
                # The answer is stored first in case the pipe is closed, and is shown even if the
                # disk is full, so that one failure never loses both copies.
                if view := answer.view or self.view:
                    observer.show(answer.document, view)
                observer.warn(answer.warnings)
            answer.hand_over(folder, request, observer)
        if answer.message:
            observer.tell(answer.message)
        if page := folder / REPORT_NAME if folder else answer.page:
            observer.tell(str(page), "Report: ")
        if answer.stopped == "interrupt":
            raise KeyboardInterrupt
        return answer

    def _store(self, answer: Answer, workspace: Workspace) -> Path | None:
        """Write the answer's files, and return the folder of its report if it has one."""
        if answer.write:
            answer.write()
        if self.report is None or workspace.folder is None:
            return None
        document = answer.document
        files = {RESULT_NAME: json_text(document), REPORT_NAME: self.report.page(document)}
        return workspace.save(files | answer.files(), is_finished=answer.stopped is None)


JOBS = {
    "select": Job(
        _late("_jobs.select:select"),
        _late("_report.selection:show_selection"),
        Report(
            SelectionDocument,
            _late("_report.selection:selection_page"),
            upgraded_selection,
            files=(SUBSETS_NAME, HOLDOUT_NAME, MODELS_NAME),
            of_amounts=AmountSelectionDocument,
        ),
        SELECT_SETTINGS,
    ),
    "audit": Job(
        _late("_jobs.audit:audit"),
        _late("_report.audit:show_audit"),
        Report(AuditDocument, _late("_report.audit:audit_page"), of_amounts=AmountAuditDocument),
        AUDIT_SETTINGS,
    ),
    "compare": Job(
        _late("_jobs.compare:compare"),
        _late("_report.comparison:show_comparison"),
        Report(
            ComparisonDocument,
            _late("_report.comparison:comparison_page"),
            upgraded_comparison,
            of_amounts=AmountComparisonDocument,
        ),
        COMPARE_SETTINGS,
    ),
    "check": Job(
        _late("_jobs.check:check"),
        _late("_report.check:show_check"),
        Report(
            CheckDocument,
            _late("_report.check:check_page"),
            upgraded_check,
            of_amounts=AmountCheckDocument,
        ),
        CHECK_SETTINGS,
    ),
    "inspect": Job(_late("_jobs.inspect:inspect"), _late("_report.terminal:show_inspection")),
    "predict": Job(_late("_jobs.predict:predict"), _late("_report.production:show_prediction")),
    "export": Job(_late("_jobs.export:export"), _late("_report.production:show_export")),
    "importance": Job(
        _late("_jobs.importance:importance"), _late("_report.importance:show_importance")
    ),
    "apply": Job(_late("_jobs.apply:apply")),
    # The answers of these two bring their own views.
    "report": Job(_late("_jobs.report:report")),
    "study": Job(_late("_jobs.study:study")),
}
REPORTS = {name: job.report for name, job in JOBS.items() if job.report}


def page_of(document: Any) -> str:
    """Render the document of any job that has a report as an HTML page."""
    return REPORTS[job_of(vars(document))].page(document)
