"""The `study` job, which compares methods on several data sets by nested cross-validation."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairsift._config.request import Request
from fairsift._documents.selection import StopReason
from fairsift._documents.study import Basis
from fairsift._errors import Notice
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.workspace import Workspace
from fairsift._parallel.cluster import connected
from fairsift._report.study import show_study
from fairsift._study.folder import PAGE_NAME, refuse_overwriting, write_outputs
from fairsift._study.part import Part
from fairsift._study.running import StudyDisplay, read_study, run_study
from fairsift._study.spec import load_study


@dataclass(frozen=True)
class StudySource:
    """A study file, its folders, and the `part` of it to run, which is None to run nothing.

    `basis` says whether the terminal shows means over folds, or scores of pooled predictions.
    """

    file: str
    data_dir: Path | None
    out: Path | None
    part: Part | None
    basis: Basis


class _StudyAnswer(Answer):
    @property
    def stopped(self) -> StopReason | None:
        return "interrupt" if self.document["interrupted"] else None


def study(
    source: StudySource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    loaded, data_dir, execution = load_study(source.file), source.data_dir, request.execution
    out = source.out or Path(f"{Path(source.file).stem}-study")
    refuse_overwriting(out, loaded, data_dir)
    if source.part is None:
        document = read_study(loaded, out, data_dir)
    else:
        with connected(execution.client) as cluster, observer.progress_console() as console:
            display = StudyDisplay(console, observer.warn)
            document = run_study(
                loaded, source.part, out, data_dir, execution.n_threads, cluster, display
            )
    carry_on = " Run the same command to carry on." if document["interrupted"] else ""
    return _StudyAnswer(
        document,
        write=partial(write_outputs, document, out),
        view=partial(show_study, basis=source.basis),
        notices=[Notice(**each) for each in document["warnings"]],
        message=f"Saved {out / PAGE_NAME}, with the tables as CSV beside it.{carry_on}",
    )
