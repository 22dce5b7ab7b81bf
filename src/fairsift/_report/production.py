"""The terminal views of `predict` and `export`."""

from rich.console import Console

from fairsift._documents.production import ExportDocument, PredictionDocument
from fairsift._report.labels import counted, listed
from fairsift._report.terminal import say


def show_prediction(console: Console, run: PredictionDocument) -> None:
    text = f"Scored {counted(run.rows, 'row')}"
    if run.approved is not None:
        text += f", and approved {run.approved:,} ({run.approved / run.rows:.1%}){_at(run)}"
    say(console, f"{text}.")
    say(console, f"Wrote {listed(run.columns)} to {run.out}.")


def show_export(console: Console, run: ExportDocument) -> None:
    say(console, f"{run.out} holds {listed(run.files)}.")
    if run.unsigned_cutoff:
        say(console, f"Its model decides{_at(run)}.")
    say(console, "Where it is to run, install its requirements and run `python score.py --check`.")


def _at(run: PredictionDocument | ExportDocument) -> str:
    if run.unsigned_cutoff is None:
        return ""
    return f" at the cut-off {run.unsigned_cutoff.cutoff:.4g}, which is not the one that was signed"
