"""`export`: a run's model, as a folder that runs without fairsift."""

from pathlib import Path

from fairsift._documents.production import ExportDocument
from fairsift._jobs.select import SelectionAnswer


def export(run: SelectionAnswer, folder: Path, alternative: int | None) -> ExportDocument:
    from fairsift._export.folder import export_model

    origin = {"run": run.document.run, "alternative": alternative}
    notices = export_model(run.model(alternative), folder, origin)
    return ExportDocument(
        format_version=ExportDocument.FORMAT,
        job="export",
        out=str(folder),
        files=tuple(sorted(path.name for path in folder.iterdir() if path.is_file())),
        warnings=(*run.notices_for_use(), *notices),
    )
