"""`predict`: a score and a decision for each row of a file, and the reasons for each refusal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fairsift._config.options import ReadOptions
from fairsift._documents.production import PredictionDocument
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.files.read import read_cells
from fairsift._io.files.subset import check_suffix, write_columns
from fairsift._io.files.write import refuse_overwriting_input
from fairsift._io.table.columns import Table
from fairsift._io.table.names import match_name
from fairsift._jobs.job import Observer
from fairsift._jobs.new_rows import coded, read_new_file, reading_for
from fairsift._jobs.select import SelectionAnswer
from fairsift._models.candidate import Candidate
from fairsift._models.learner import blaming_the_learner
from fairsift._parallel.threads import worker_threads

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Scoring:
    """What `predict` is asked for. `reason_names` is the file of the user's wording."""

    out: Path
    carry: Sequence[str]
    n_reasons: int
    reason_names: Path | None
    alternative: int | None
    reading: ReadOptions
    n_threads: int

    @property
    def own_columns(self) -> list[str]:
        return ["score", "decision", *(f"reason_{n + 1}" for n in range(self.n_reasons))]


def predict(
    run: SelectionAnswer, source: str, asked: Scoring, observer: Observer
) -> PredictionDocument:
    check_suffix(asked.out)
    refuse_overwriting_input(asked.out, [source, asked.reason_names])
    if taken := [name for name in asked.carry if name in asked.own_columns]:
        raise InputError(f"predict writes its own column {taken[0]!r}. Rename yours to carry it.")
    model, notices = run.model(asked.alternative), run.notices_for_use()
    wording = _wording(asked.reason_names, model._columns.names) if asked.reason_names else {}
    if asked.n_reasons:
        notices += [*model._estimate_notices(), *_unworded(asked, wording, model._columns.names)]

    reading = reading_for(source, run.document, run.models.setup.reading, asked.reading)
    loaded = read_new_file(source, reading, model._columns, run.document, only_like=True)
    for name in asked.carry:
        if match_name(name, loaded.cells.columns) is None:
            raise InputError(f"{source} has no column {name!r} to carry. Check its spelling.")
    rows = coded(loaded.table, model._columns)
    notices += [*loaded.notices, *model._notices_about(rows)]
    observer.warn(notices)

    scored = pl.concat(_in_batches(model, rows, asked, wording, observer))
    is_approved = scored["decision"]
    labels = pl.Series("decision", model._labels).gather(is_approved.cast(pl.UInt32))
    written = write_columns(
        loaded.cells, loaded.inferred, asked.carry, source, asked.out, scored.with_columns(labels)
    )
    return PredictionDocument(
        format_version=PredictionDocument.FORMAT,
        job="predict",
        rows=rows.n_rows,
        approved=int(is_approved.sum()),
        out=str(asked.out),
        columns=written.names,
        warnings=(*notices, *written.notices),
    )


def _in_batches(
    model: "SelectedModel",
    rows: Table,
    asked: Scoring,
    wording: Mapping[str, str],
    observer: Observer,
) -> list[pl.DataFrame]:
    work = partial(_scored_batch, model, rows, asked.n_reasons, wording)
    batches, done = [], 0
    with observer.scoring(rows.n_rows) as on_rows, worker_threads(asked.n_threads) as threads:
        for batch in threads.map(work, range(0, rows.n_rows, _ROWS_AT_ONCE)):
            batches.append(batch)
            done += batch.height
            on_rows(done)
    return batches


def _scored_batch(
    model: "SelectedModel", rows: Table, n_reasons: int, wording: Mapping[str, str], start: int
) -> pl.DataFrame:
    batch = rows.take(np.arange(start, min(start + _ROWS_AT_ONCE, rows.n_rows)))
    with blaming_the_learner(Candidate(rows.names)):
        found = model._scored(batch)
        scored = pl.DataFrame({"score": found.scores, "decision": found.decisions})
        if not n_reasons:
            return scored
        return scored.hstack(model._reasons(batch, ~found.decisions, n_reasons, wording))


def _wording(path: Path, kept: Sequence[str]) -> dict[str, str]:
    """For the kept columns. The file may serve other models too, so it may name any others."""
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


def _unworded(asked: Scoring, wording: Mapping[str, str], kept: Sequence[str]) -> Iterator[Notice]:
    if asked.reason_names and (bare := [name for name in kept if name not in wording]):
        message = (
            f"{asked.reason_names} has no wording for {quoted(bare)}, so the column's own name "
            "stands as the reason."
        )
        yield Notice("no_wording", bare[0], message)
