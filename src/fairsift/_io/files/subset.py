"""Copying some of a file's columns to another file, so that they are read back unchanged."""

import datetime as dt
import gzip
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from fairsift._config.options import ReadOptions
from fairsift._errors import InputError, Notice, suggestion
from fairsift._io.files.read import read_cells
from fairsift._io.files.write import escaped, refuse_overwriting_input, write_atomically
from fairsift._io.table.infer import as_text, nameless
from fairsift._io.table.names import match_name
from fairsift._scoring import label_text

Columns: TypeAlias = dict[str, pl.Series]

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")

_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 32_767, 15
# Excel's calendar is wrong before this.
_EXCEL_FIRST_DAY = dt.date(1900, 3, 1)
# From here on, Excel shows a number with an exponent unless it is told not to.
_EXCEL_LONG = 10**11


@dataclass(frozen=True)
class Written:
    n_rows: int
    names: tuple[str, ...]
    notices: tuple[Notice, ...] = ()


def write_subset(
    source: str | Path,
    names: Sequence[str],
    out: str | Path,
    options: ReadOptions | None = None,
    known: Sequence[str] = (),
) -> Written:
    """Write these columns of `source`, in this order, in the format that `out`'s suffix names.

    No column is typed, so none can be ambiguous. `known` names the columns of a file that has no
    header but as many columns.
    """
    check_suffix(out)
    refuse_overwriting_input(out, [source])
    cells = read_cells(source, options or ReadOptions(), known)
    written = write_columns(cells.frame, cells.inferred, names, source, out)
    return replace(written, notices=tuple(cells.notices))


def check_suffix(out: str | Path) -> str:
    suffix = next((s for s in SUFFIXES if str(out).lower().endswith(s)), None)
    if suffix is None:
        raise InputError(f"The name {out} should end in one of {', '.join(SUFFIXES)}.")
    return suffix


def write_columns(
    cells: pl.DataFrame,
    inferred: dict[str, Any],
    names: Sequence[str],
    source: str | Path,
    out: str | Path,
    added: pl.DataFrame | None = None,
    blanks: Sequence[int] = (),
) -> Written:
    """Write these columns of a file's cells, and then the `added` ones.

    A text file gets a blank line before each row whose position is among the `blanks`.
    """
    suffix, columns = check_suffix(out), _chosen(cells, names, source)
    if inferred["format"] not in ("text", "parquet", "feather"):
        columns = _each(_as_shown, columns)
    elif inferred["format"] == "text" and suffix in (".parquet", ".xlsx"):
        columns = _each(_as_numbers_if_exact, columns)
    if added is not None:
        columns |= _each(nameless, added.to_dict())
    written = tuple(columns)

    if suffix == ".parquet":
        content = _parquet(columns)
    elif suffix == ".xlsx":
        content = _workbook(_each(_for_workbook, columns))
    else:
        texts = (escaped(_for_text(column)) for column in columns.values())
        columns = dict(zip(escaped(pl.Series(written, dtype=pl.String)), texts, strict=True))
        content = _delimited(columns, suffix, inferred, blanks)
    write_atomically(out, content)
    return Written(cells.height, written)


def _chosen(frame: pl.DataFrame, names: Sequence[str], source: str | Path) -> Columns:
    """A column that is asked for twice is written once."""
    available = frame.to_dict()
    found = {name: match_name(name, frame.columns) for name in names}
    if absent := [name for name, match in found.items() if match is None]:
        others = [name for name in available if name not in found.values()]
        raise InputError(
            f"{source} lacks the column{'s' * (len(absent) > 1)} {', '.join(map(repr, absent))}. "
            + (suggestion(absent[0], others) if others else "Add what is missing.")
        )
    return {
        name: nameless(available.pop(match)) for name, match in found.items() if match in available
    }


def _each(change: Callable[[pl.Series], pl.Series], columns: Columns) -> Columns:
    return {name: change(column) for name, column in columns.items()}


def _as_shown(column: pl.Series) -> pl.Series:
    """Workbooks and statistical packages hold whole numbers as floats, and dates as times."""
    values = column.drop_nulls()
    if column.dtype == pl.Float64 and (values % 1 == 0).all():
        if (values.abs() < 2**53).all():
            return column.cast(pl.Int64)
        # The digits that were typed, and not those of the nearest float.
        digits = _spelt(column, _in_full)
        whole = digits.cast(pl.Int64, strict=False)
        return whole if whole.null_count() == digits.null_count() else digits
    if column.dtype == pl.Datetime and (values.dt.truncate("1d") == values).all():
        return column.cast(pl.Date)
    return column


def _spelt(column: pl.Series, spell: Callable[[Any], str]) -> pl.Series:
    return pl.Series([None if value is None else spell(value) for value in column], dtype=pl.String)


def _in_full(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def _as_clock(duration: dt.timedelta) -> str:
    """As a spreadsheet shows it, with as many hours as it takes."""
    hours, rest = divmod(abs(duration), dt.timedelta(hours=1))
    return f"{'-' * (duration.days < 0)}{hours}{str(rest)[1:]}"


def _as_numbers_if_exact(column: pl.Series) -> pl.Series:
    """Numbers where they would be written again just as they were: 7 and 2.5, but not 007."""
    column = column.replace("", None)
    whole = column.cast(pl.Int64, strict=False)
    if whole.cast(pl.String).equals(column):
        return whole
    real = column.cast(pl.Float64, strict=False)
    spelt = real.cast(pl.String).str.strip_suffix(".0")
    exact = real.is_finite().all() and spelt.equals(column.str.strip_suffix(".0"))
    return real if exact else column


def _parquet(columns: Columns) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer)
    return buffer.getvalue()


def _delimited(
    columns: Columns, suffix: str, inferred: dict[str, Any], blanks: Sequence[int]
) -> bytes:
    # Semicolons stay, since they are what tells a reader that 1,250 may be a decimal.
    separator = "\t" if ".tsv" in suffix else ";" if inferred.get("separator") == ";" else ","
    frame, buffer = pl.DataFrame(columns), io.BytesIO()
    for n, (start, stop) in enumerate(pairwise([0, *blanks, frame.height])):
        buffer.write(b"\n" if n else b"")
        frame[start:stop].write_csv(
            buffer,
            include_header=not n,
            separator=separator,
            # An empty line would be no row at all.
            null_value='""' if len(columns) == 1 else "",
            # Whoever saved in another encoding uses Excel, which needs the mark to see UTF-8.
            include_bom=not n and inferred.get("encoding", "utf-8") != "utf-8",
        )
    data = buffer.getvalue()
    return gzip.compress(data, compresslevel=6, mtime=0) if suffix.endswith(".gz") else data


def _for_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.replace("", None)
    if column.dtype == pl.Duration:
        return _spelt(column, _as_clock)
    if column.dtype == pl.Float64 and column.abs().is_between(1e15, 1e30).any():
        return _spelt(column, _in_full)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Time):
        return as_text(column)
    return column


def _for_workbook(column: pl.Series) -> pl.Series:
    too_long = column.dtype == pl.String and (column.str.len_chars() > _EXCEL_CHARACTERS).any()
    if too_long or len(column) > _EXCEL_ROWS:
        raise InputError(
            f"A sheet holds at most {_EXCEL_ROWS:,} rows, and {_EXCEL_CHARACTERS:,} characters in "
            "a cell. Write .csv or .parquet instead."
        )
    return column.cast(pl.String).cast(pl.Float64) if column.dtype == pl.Float32 else column


def _workbook(columns: Columns) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped]

    frame = pl.DataFrame(columns)
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        write = _cell_writer(book, sheet)
        for position, name in enumerate(frame.columns):
            write(0, position, name)
        sheet.set_column(0, frame.width - 1, 18)
        for row, values in enumerate(frame.iter_rows(), start=1):
            for position, value in enumerate(values):
                if value is not None:
                    write(row, position, value)
    return buffer.getvalue()


def _cell_writer(book: Any, sheet: Any) -> Callable[[int, int, object], None]:
    """Each cell by its own type. Whatever Excel would alter goes in as text, never a formula."""
    day = book.add_format({"num_format": "yyyy-mm-dd"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    clock = book.add_format({"num_format": "hh:mm:ss"})
    hours = book.add_format({"num_format": "[h]:mm:ss"})
    digits = book.add_format({"num_format": "0"})

    def write(row: int, position: int, value: object) -> None:
        match value:
            case bool():
                sheet.write_boolean(row, position, value)
            case int() if abs(value) < 10**_EXCEL_DIGITS:
                is_long = abs(value) >= _EXCEL_LONG
                sheet.write_number(row, position, value, digits if is_long else None)
            case float() if math.isfinite(value):
                sheet.write_number(row, position, value)
            case dt.datetime() if value.tzinfo is None and value.date() >= _EXCEL_FIRST_DAY:
                sheet.write_datetime(row, position, value, moment)
            case dt.date() if type(value) is dt.date and value >= _EXCEL_FIRST_DAY:
                sheet.write_datetime(row, position, value, day)
            case dt.time():
                sheet.write_datetime(row, position, value, clock)
            case dt.timedelta() if value.days >= 0:
                sheet.write_number(row, position, value / dt.timedelta(days=1), hours)
            case str() if value.startswith("<r>") and value.endswith("</r>"):
                # XlsxWriter would take this for its own markup, but escapes each of several parts.
                sheet.write_rich_string(row, position, value[:1], value[1:2], value[2:])
            case _:
                sheet.write_string(row, position, label_text(value))

    return write
