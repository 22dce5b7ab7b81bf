"""Read rows that came after a run in the way that the run read its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairsift._arrays import Ints
from fairsift._config.options import ReadOptions
from fairsift._config.request import changed_settings
from fairsift._data.fingerprint import table_digest
from fairsift._data.raw import as_frame, with_originals, without_codes
from fairsift._documents.selection import SelectionDocument
from fairsift._errors import InputError, Notice
from fairsift._io.files.cells import FileCells
from fairsift._io.files.marks import for_this_file
from fairsift._io.files.read import read_table
from fairsift._io.table.codes import codes_for
from fairsift._io.table.columns import Table
from fairsift._io.table.frames import table_from
from fairsift._io.table.names import match_name
from fairsift._jobs.loading import Data, is_path
from fairsift._models.column_specs import empty_column, with_missing_codes
from fairsift._parallel.threads import interruptibly
from fairsift._scoring import ColumnSpec, Reading, Scorer, UnreadableCellError, position_of

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel


def reading_for(
    source: Any, run: SelectionDocument, stored: ReadOptions, given: ReadOptions
) -> ReadOptions:
    """Return the run's options for reading, overridden by those that are `given`.

    The run's separator, encoding, sheet and header apply only to a file with the same suffix.
    """
    first = run.origin.data if run.origin else None
    if not (first and is_path(source) and Path(source).suffix == Path(first).suffix):
        stored = replace(stored, separator=None, encoding=None, sheet=None, header=None, skip=None)
    changed = {each.name: value for each, value in changed_settings(given)}
    changed["kinds"] = {**stored.kinds, **given.kinds}
    changed["missing"] = tuple(dict.fromkeys((*stored.missing, *given.missing)))
    return replace(stored, **changed)


def read_for(
    scorer: Scorer, source: Any, reading: ReadOptions, rows: Ints | None = None
) -> list[Reading]:
    """Read a file's cells or a frame for a model, or only these rows of it.

    `reading` adds the user's codes for missing values and, for a file, their flags.
    """
    is_file = isinstance(source, FileCells)
    frame = (
        source.frame if is_file else as_frame(source, [each.name for each in scorer.spec.columns])
    )
    names = [*map(str, frame.columns)]
    # The reader has renamed a repeated column, so its name is added again for the scorer to refuse.
    repeated = source.repeated if is_file else ()
    specs: dict[str, ColumnSpec] = {}
    for spec in scorer.spec.columns:
        name = names[position_of(spec, [*names, *repeated])]
        labels = source.value_labels.get(name, {}) if is_file else {}
        specs[name] = with_missing_codes(spec, codes_for(name, reading.missing, names, labels))
    if is_file:
        specs = for_this_file(specs, source, reading)
    scorer = replace(scorer, spec=replace(scorer.spec, columns=tuple(specs.values())))
    place = source.place if is_file else lambda row: f"row {row + 1:,}"
    if rows is not None:
        frame = frame.iloc[rows] if hasattr(frame, "iloc") else frame[rows]
    try:
        return scorer.read(frame, lambda row: place(row if rows is None else int(rows[row])))
    except UnreadableCellError as error:
        flags = "--decimal, --day-first and --month-first say how a file is written, and " * is_file
        raise InputError(f"{error} {flags}--missing names a code for a missing value.") from None


def columns_of(models: Sequence["SelectedModel"]) -> Table:
    """Return an empty table with each column that any of the models takes."""
    by_name = {spec.name: spec for model in models for spec in model._spec.columns}
    return Table(tuple(map(empty_column, by_name.values())))


def load_new(
    source: Any, reading: ReadOptions, like: Table, run: SelectionDocument
) -> tuple[Data, Any]:
    """Return the rows both as a typed table, and as the cells or the frame that a model reads."""
    if is_path(source):
        loaded = interruptibly(partial(read_table, source, reading, like, known=run.columns))
        digests = {"SHA-256 of the data file": loaded.digest}
        return Data(source, loaded.table, None, loaded.notices, digests), loaded.cells
    frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    names, notices = [*map(str, getattr(frame, "columns", ()))], list[Notice]()
    kinds = {name: kind for name, kind in reading.kinds.items() if match_name(name, names)}
    table = table_from(frame, kinds, like, notices, reading.missing)
    table = without_codes(with_originals(table, frame, kinds), reading.missing)
    digests = {"Digest of the data table": table_digest(table)}
    return Data(source, table, None, tuple(notices), digests), frame
