"""Read a file of any format into a typed table, and record what was inferred."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fairsift._config.options import STANDARD_INPUT, ReadOptions
from fairsift._errors import InputError, Notice
from fairsift._io.files.cells import FileCells
from fairsift._io.files.delimited import read_delimited
from fairsift._io.files.source import fetch, format_of, unpack
from fairsift._io.files.typed import read_columnar, read_statistical
from fairsift._io.table.codes import code_notices
from fairsift._io.table.columns import Table
from fairsift._io.table.infer import infer_columns, nameless
from fairsift._io.table.limits import MAX_FIELD_LENGTH, check_size
from fairsift._io.table.text import AmbiguousError, Hints

__all__ = ["LoadedTable", "ReadOptions", "read_cells", "read_table"]

_DEFAULTS = ReadOptions()
# These categories may have been meant as missing values, so they get a warning.
_PLACEHOLDER_LEVELS = ("?", "NA")


@dataclass(frozen=True, eq=False)
class LoadedTable:
    """A typed table, with the raw `cells` that it was inferred from.

    `inferred` holds the `format`, the `encoding` and `separator` of text, the `sheet` of a
    workbook, the `header_line` of either, and `columns`, which maps names to remarks on how they
    were read. `digest` is the SHA-256 of the file's bytes.
    """

    table: Table
    notices: tuple[Notice, ...]
    inferred: dict[str, Any]
    digest: str
    cells: FileCells


def read_table(
    source: str | Path,
    options: ReadOptions = _DEFAULTS,
    like: "LoadedTable | Table | None" = None,
    *,
    known: Sequence[str] = (),
) -> LoadedTable:
    """Read a file, or standard input for `-`.

    A column that `like` has too takes its name, kind and spelling of labels from there, and its
    conventions where this file leaves them open. A file without a header takes all its names, or
    those that are `known`.
    """
    template = like.table if isinstance(like, LoadedTable) else like
    with _about(source):
        cells, digest = _load(source, options, known or (template.names if template else ()))
        notices = list(cells.notices)
        inferred = infer_columns(
            cells.frame.to_dict(),
            _hints(cells, options),
            partial(_by_convention, cells.inferred, notices),
            options.kinds,
            template,
            options.missing,
        )
    table = Table(tuple(one.column for one in inferred))
    notices += [notice for one in inferred for notice in one.notices]
    if template is None:
        notices += [*_placeholder_notices(table), *code_notices(options.missing, inferred)]
    remarks = {one.column.name: one.remarks for one in inferred if one.remarks}
    return LoadedTable(table, tuple(notices), {**cells.inferred, "columns": remarks}, digest, cells)


def read_cells(
    source: str | Path, options: ReadOptions = _DEFAULTS, known: Sequence[str] = ()
) -> FileCells:
    """Read a file's cells without typing them. `known` holds the names that it may have."""
    with _about(source):
        return _load(source, options, known)[0]


@contextmanager
def _about(source: str | Path) -> Iterator[None]:
    """Put the file's name before each error, since a command may read two files."""
    try:
        yield
    except InputError as error:
        name = "Standard input" if str(source) == STANDARD_INPUT else source
        raise InputError(f"{name}: {error}") from None


def _load(source: str | Path, options: ReadOptions, known: Sequence[str]) -> tuple[FileCells, str]:
    data = fetch(source)
    digest = hashlib.sha256(data).hexdigest()
    data = unpack(data)
    match format_of(data):
        case "text":
            return read_delimited(data, options, known), digest
        case "parquet" | "feather" as name:
            cells = read_columnar(data, name)
        case "excel":
            from fairsift._io.files.excel import read_excel

            cells = read_excel(data, options, known)
        case name:
            numeric = [str(each) for each, kind in options.kinds.items() if kind == "numeric"]
            cells = read_statistical(data, name, options.encoding, numeric)
    _check_field_lengths(cells)
    return cells, digest


def _check_field_lengths(cells: FileCells) -> None:
    size = 0
    for name, series in cells.frame.to_dict().items():
        if series.dtype not in (pl.String, pl.Binary):
            continue
        column = nameless(series)
        lengths = column.cast(pl.Binary).bin.size()
        # A string that the file stores once may be repeated in every row.
        size += int(lengths.cast(pl.Int64).sum())
        check_size(size)
        if column.dtype == pl.String:
            lengths = column.str.len_chars()
        if len(long := (lengths > MAX_FIELD_LENGTH).arg_true()):
            raise InputError(
                f"Column {name!r} has a field in row {cells.lines[long[0]]} that is longer "
                f"than the limit of {MAX_FIELD_LENGTH:,} characters. Shorten or remove the column."
            )


def _hints(cells: FileCells, options: ReadOptions) -> Hints:
    stated = {name for name in ("decimal", "day_first") if getattr(options, name) is not None}
    return Hints(
        decimal=options.decimal,
        day_first=options.day_first,
        stated=frozenset(stated),
        spelt_by_us=cells.spelt_by_us,
        value_labels=cells.value_labels,
        missing_ranges=cells.missing_ranges,
        place=cells.place,
    )


def _by_convention(
    inferred: dict[str, Any], notices: list[Notice], name: str, error: AmbiguousError
) -> str:
    """Choose the decimal mark of 1.234 or 1,234 from the file's separator, or refuse to guess."""
    if error.about == "day_first":
        raise InputError(f"{error} Say which with --day-first or --month-first.")
    separator = inferred.get("separator")
    if error.plain and separator != ";":
        return "."
    # A file that separates its fields with commas is unlikely to use a decimal comma.
    if separator != ",":
        raise InputError(f"{error} Name the decimal mark with --decimal point or --decimal comma.")
    message = f"{error} The decimal mark is taken to be a point; if not, pass --decimal comma."
    notices.append(Notice("assumed_decimal", name, message))
    return "."


def _placeholder_notices(table: Table) -> list[Notice]:
    notices = []
    for level in _PLACEHOLDER_LEVELS:
        found = [
            f"{column.name!r} ({(column.values == column.levels.index(level)).sum():,} of its rows)"
            for column in table.columns
            if level in column.levels
        ]
        if found:
            rest = f" and {len(found) - 5} more columns" if len(found) > 5 else ""
            message = (
                f"{level!r} is read as a category of its own in {', '.join(found[:5])}{rest}. "
                f"If it stands for a missing value, pass --missing '{level}'."
            )
            notices.append(Notice("placeholder", None, message))
    return notices
