"""The `report` job, which shows a stored result and draws its page again."""

from dataclasses import dataclass
from pathlib import Path

from fairsift._config.request import Request
from fairsift._documents.storage import ENTRY_PAGE, REPORT_NAME, job_of
from fairsift._io.files.write import keep_earlier, write_atomically
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.run_models import key_of
from fairsift._jobs.stored import folder_of, read_document, read_selection
from fairsift._jobs.table import JOBS, page_of
from fairsift._jobs.workspace import Workspace
from fairsift._report.entry import entry_page, show_entry


@dataclass(frozen=True)
class ReportSource:
    """A stored run and, if the report is about one, the position of an entry of its frontier."""

    run: Path
    alternative: int | None


def report(
    source: ReportSource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    if source.alternative is not None:
        return _frontier_entry(source.run, source.alternative)
    document, page = read_document(source.run), folder_of(source.run) / REPORT_NAME

    def write() -> None:
        # A result without an origin lacks facts that only its original page has.
        if document.origin is None and page.is_file():
            keep_earlier(page.parent, [REPORT_NAME])
        write_atomically(page, page_of(document))

    return Answer(document, write=write, view=JOBS[job_of(vars(document))].view, page=page)


def _frontier_entry(place: Path, position: int) -> Answer:
    run, page = read_selection(place), folder_of(place) / ENTRY_PAGE.format(position)
    key_of(run, position)  # This refuses a position that the frontier lacks.
    return Answer(
        run.evidence.frontier[position],
        write=lambda: write_atomically(page, entry_page(run, position)),
        view=lambda console, entry: show_entry(console, run, position),
        notices=(),
        page=page,
    )
