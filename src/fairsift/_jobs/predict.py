"""The `predict` job, which writes each row's score and decision, and the reasons for a refusal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from fairsift._config.options import ReadOptions
from fairsift._config.request import Policy, Request
from fairsift._documents.production import PredictionDocument
from fairsift._documents.storage import HOLDOUT_NAME, SUBSETS_NAME
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.files.cells import FileCells
from fairsift._io.files.read import read_cells
from fairsift._io.files.subset import check_suffix, write_columns
from fairsift._io.files.write import refuse_overwriting_input
from fairsift._io.table.names import match_name
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.new_rows import read_for, reading_for
from fairsift._jobs.policy import model_under
from fairsift._jobs.stored import folder_of, read_run
from fairsift._jobs.workspace import Workspace
from fairsift._models.candidate import Candidate
from fairsift._models.delivered import as_input_errors, reason_columns, unlike_training
from fairsift._models.learner import blaming_the_learner
from fairsift._parallel.threads import interruptibly, worker_threads
from fairsift._scoring import Reading, Scorer

# Rows are scored in batches of this size, which sets the unit of threading and of progress.
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class PredictSource:
    """A stored run, the file of rows to score, and what to write to `out`.

    `reason_names` is the file that holds the user's wording of the reasons.
    """

    run: Path
    alternative: int | None
    rows: str
    out: Path
    carry: Sequence[str]
    n_reasons: int
    reason_names: Path | None
    policy: Policy

    @property
    def own_columns(self) -> list[str]:
        return ["score", "decision", *(f"reason_{n + 1}" for n in range(self.n_reasons))]


def predict(
    asked: PredictSource, request: Request, workspace: Workspace, observer: Observer
) -> Answer:
    stored = [folder_of(asked.run) / name for name in (SUBSETS_NAME, HOLDOUT_NAME)]
    refuse_overwriting_input(asked.out, stored)
    run, source = read_run(asked.run), asked.rows
    check_suffix(asked.out)
    refuse_overwriting_input(asked.out, [source, asked.reason_names])
    if taken := [name for name in asked.carry if name in asked.own_columns]:
        raise InputError(f"predict writes its own column {taken[0]!r}. Rename yours to carry it.")
    in_force = model_under(asked.policy, run, asked.alternative)
    model, notices = in_force.model, [*run.notices_for_use(), *in_force.notices]
    kept = [*model.feature_names_in_]
    wording = _wording(asked.reason_names, kept) if asked.reason_names else {}
    if asked.n_reasons:
        notices += [*model._estimate_notices(), *_unworded(asked, wording, kept)]

    reading = reading_for(source, run.document, run.models.setup.reading, request.reading)
    cells = interruptibly(partial(read_cells, source, reading, run.document.columns))
    for name in asked.carry:
        if match_name(name, cells.frame.columns) is None:
            raise InputError(f"{source} has no column {name!r} to carry. Check its spelling.")
    scorer = model._scorer(explains=asked.n_reasons > 0)
    with as_input_errors():
        readings = read_for(scorer, cells, reading)
    notices += [*cells.notices, *unlike_training(scorer, readings)]
    observer.warn(notices)

    n_threads = request.execution.n_threads
    scored = pl.concat(_in_batches(scorer, readings, asked.n_reasons, wording, n_threads, observer))
    is_approved = scored["decision"]
    labels = pl.Series("decision", scorer.spec.labels).gather(is_approved.cast(pl.UInt32))
    is_amount = scorer.spec.score_kind == "amount"
    scored = scored.drop("decision") if is_amount else scored.with_columns(labels)
    carried, scored = (_line_by_line(frame, cells) for frame in (cells.frame, scored))
    blanks = np.searchsorted(np.sort(np.append(cells.lines, cells.left_out)), cells.blank_lines)
    written = write_columns(
        carried, cells.inferred, asked.carry, source, asked.out, scored, blanks.tolist()
    )
    document = PredictionDocument(
        format_version=PredictionDocument.FORMAT,
        job="predict",
        rows=len(is_approved),
        approved=None if is_amount else int(is_approved.sum()),
        out=str(asked.out),
        columns=written.names,
        warnings=tuple(notices),
        unsigned_cutoff=in_force.unsigned,
    )
    return Answer(document)


def _in_batches(
    scorer: Scorer,
    readings: Sequence[Reading],
    n_reasons: int,
    wording: Mapping[str, str],
    n_threads: int,
    observer: Observer,
) -> list[pl.DataFrame]:
    n_rows = len(readings[0].values)

    def scored(start: int) -> pl.DataFrame:
        batch = [
            each.take(np.arange(start, min(start + _ROWS_AT_ONCE, n_rows))) for each in readings
        ]
        with blaming_the_learner(Candidate(tuple(each.name for each in scorer.spec.columns))):
            scores, is_approved = scorer.decide(batch)
            found = pl.DataFrame({"score": scores, "decision": is_approved})
            if not n_reasons:
                return found
            reasons = scorer.reasons(batch, ~is_approved, n_reasons, wording)
        return found.hstack(reason_columns(*reasons))

    batches, done = [], 0
    with observer.scoring(n_rows) as on_rows, worker_threads(n_threads) as threads:
        for batch in threads.map(scored, range(0, n_rows, _ROWS_AT_ONCE)):
            batches.append(batch)
            done += batch.height
            on_rows(done)
    return batches


def _line_by_line(frame: pl.DataFrame, cells: FileCells) -> pl.DataFrame:
    """Insert an empty row for each line that was left out, so that output and input rows align."""
    if not cells.left_out:
        return frame
    places = pl.Series(np.argsort(np.append(cells.lines, cells.left_out)))
    return frame[places.set(places >= frame.height, None)]


def _wording(path: Path, kept: Sequence[str]) -> dict[str, str]:
    """Read the wording of the reason for each kept column. The file may name other columns too."""
    cells = read_cells(path, ReadOptions(header=True)).frame.to_dict()
    headings = [match_name(each, [*cells]) for each in ("column", "reason")]
    if None in headings:
        raise InputError(
            f"{path} needs the columns 'column' and 'reason', and has {quoted([*cells])}."
        )
    wording: dict[str, str] = {}
    for column, reason in zip(
        *(cells[str(each)].cast(pl.String) for each in headings), strict=True
    ):
        name = match_name(column or "", kept)
        if name and reason and wording.setdefault(name, reason) != reason:
            raise InputError(f"{path} gives {name!r} two reasons. Keep one of them.")
    return wording


def _unworded(
    asked: PredictSource, wording: Mapping[str, str], kept: Sequence[str]
) -> Iterator[Notice]:
    if asked.reason_names and (bare := [name for name in kept if name not in wording]):
        message = (
            f"{asked.reason_names} has no wording for {quoted(bare)}, so the column's own name "
            "stands as the reason."
        )
        yield Notice("no_wording", bare[0], message)
