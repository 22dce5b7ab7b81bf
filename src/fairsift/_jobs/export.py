"""The `export` job, which writes a run's model as a folder that runs without fairsift."""

from dataclasses import asdict, dataclass
from pathlib import Path

from fairsift._config.request import Policy, Request
from fairsift._documents.production import ExportDocument
from fairsift._export.folder import export_model
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.policy import model_under
from fairsift._jobs.select import SelectionAnswer
from fairsift._jobs.workspace import Workspace


@dataclass(frozen=True, eq=False)
class ExportSource:
    """A run, the entry of its frontier to export in place of its answer, and the folder."""

    run: SelectionAnswer
    alternative: int | None
    out: Path
    policy: Policy


def export(
    source: ExportSource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    run, folder = source.run, source.out
    in_force = model_under(source.policy, run, source.alternative)
    origin = {
        "run": run.document.run,
        "alternative": source.alternative,
        "unsigned_cutoff": in_force.unsigned and asdict(in_force.unsigned),
    }
    notices = export_model(in_force.model, folder, origin)
    document = ExportDocument(
        format_version=ExportDocument.FORMAT,
        job="export",
        out=str(folder),
        files=tuple(sorted(path.name for path in folder.iterdir() if path.is_file())),
        warnings=(*run.notices_for_use(), *in_force.notices, *notices),
        unsigned_cutoff=in_force.unsigned,
    )
    return Answer(document)
