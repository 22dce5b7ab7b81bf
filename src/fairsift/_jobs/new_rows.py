"""Rows that came after a run, read as that run read its own."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairsift._config.options import ReadOptions
from fairsift._config.request import changed_settings
from fairsift._data.fingerprint import table_digest
from fairsift._data.raw import coded_like, with_originals, with_written_text, without_codes
from fairsift._documents.selection import SelectionDocument
from fairsift._errors import InputError, Notice, quoted, suggestion
from fairsift._io.files.read import LoadedTable, read_table
from fairsift._io.table.columns import Table
from fairsift._io.table.frames import table_from
from fairsift._io.table.names import match_name
from fairsift._jobs.loading import Data, is_path
from fairsift._parallel.threads import interruptibly

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel


def reading_for(
    source: Any, run: SelectionDocument, stored: ReadOptions, given: ReadOptions
) -> ReadOptions:
    """What is `given` overrules the run's own. Its layout holds only for a file of its format."""
    first = run.origin.data if run.origin else None
    if not (first and is_path(source) and Path(source).suffix == Path(first).suffix):
        stored = replace(stored, separator=None, encoding=None, sheet=None, header=None, skip=None)
    changed = {each.name: value for each, value in changed_settings(given)}
    changed["kinds"] = {**stored.kinds, **given.kinds}
    changed["missing"] = tuple(dict.fromkeys((*stored.missing, *given.missing)))
    return replace(stored, **changed)


def columns_of(models: Sequence["SelectedModel"]) -> Table:
    """Those that any of the models takes, with no row."""
    by_name = {column.name: column for model in models for column in model._columns.columns}
    return Table(tuple(by_name.values()))


def read_new_file(
    source: Any, reading: ReadOptions, like: Table, run: SelectionDocument, *, only_like: bool
) -> LoadedTable:
    typed = like.names if only_like else None
    loaded = interruptibly(
        partial(read_table, source, reading, like, known=run.columns, typed=typed)
    )
    table = with_written_text(loaded.table, loaded.cells.select(_exact(loaded)), reading.kinds)
    return replace(loaded, table=table)


def load_new(source: Any, reading: ReadOptions, like: Table, run: SelectionDocument) -> Data:
    if is_path(source):
        loaded = read_new_file(source, reading, like, run, only_like=False)
        digests = {"SHA-256 of the data file": loaded.digest}
        return Data(source, loaded.table, None, loaded.notices, digests)
    frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    names, notices = [*map(str, getattr(frame, "columns", ()))], list[Notice]()
    kinds = {name: kind for name, kind in reading.kinds.items() if match_name(name, names)}
    table = table_from(frame, kinds, like, notices, reading.missing)
    table = without_codes(with_originals(table, frame, kinds), reading.missing)
    digests = {"Digest of the data table": table_digest(table)}
    return Data(source, table, None, tuple(notices), digests)


def coded(table: Table, like: Table) -> Table:
    """The columns of `like`, with the kinds and levels that training had."""
    if absent := [name for name in like.names if match_name(name, table.names) is None]:
        others = [name for name in table.names if name not in like.names]
        fix = suggestion(absent[0], others) if others else "Add what is missing."
        raise InputError(f"The new rows lack {quoted(absent)}, which a model needs. {fix}")
    return Table(coded_like(table.select(like.names), like))


def _exact(loaded: LoadedTable) -> list[pl.Expr]:
    """By place, since Polars reads a name such as * or ^a$ as a pattern."""
    return [pl.nth(loaded.cells.columns.index(name)) for name in loaded.table.names]
