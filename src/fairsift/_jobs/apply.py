"""The `apply` job, which copies a run's kept columns from one file to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fairsift._config.request import Request
from fairsift._documents.storage import SUBSETS_NAME
from fairsift._errors import Notice
from fairsift._io.files.subset import write_subset
from fairsift._io.files.write import refuse_overwriting_input
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.stored import read_selection
from fairsift._jobs.workspace import Workspace


@dataclass(frozen=True)
class ApplySource:
    """A stored run, the file to read, the file to write, and further columns to copy."""

    run: Path
    rows: str
    out: Path
    carry: Sequence[str]


def apply(
    source: ApplySource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    refuse_overwriting_input(source.out, [source.run / SUBSETS_NAME])
    run = read_selection(source.run)
    names = [*source.carry, *run.selected]
    written = write_subset(source.rows, names, source.out, request.reading, run.columns)
    notices = [*written.notices]
    if run.interrupted:
        message = "That run was stopped early, so these columns are only its best so far."
        notices.insert(0, Notice("interrupted", None, message))
    message = f"Wrote {written.n_rows:,} rows of {', '.join(written.names)} to {source.out}."
    return Answer(written, notices=notices, message=message)
