"""Copy some of a file's columns to another file, so that they are read back unchanged."""

import datetime as dt
import gzip
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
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

Columns: TypeAlias = dict[str, pl.Series]

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")

# These are Excel's limits on the rows under a header, the characters in a cell and a number's
# digits.
_EXCEL_ROWS, _EXCEL_CHARACTERS, _EXCEL_DIGITS = 1_048_575, 32_767, 15
# Excel's calendar is wrong before this day, because it takes 1900 for a leap year.
_EXCEL_FIRST_DAY = dt.date(1900, 3, 1)
_EXCEL_FORMATS: dict[type, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}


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
    """Return the named columns. A column that is named twice is returned once."""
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
    """Restore integers and dates that a workbook or statistical file held as floats and times."""
    values = column.drop_nulls()
    if column.dtype == pl.Float64 and (values % 1 == 0).all():
        if (values.abs() < 2**53).all():
            return column.cast(pl.Int64)
        # Beyond 2**53, write the digits that were typed and not those of the nearest float.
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
    """Format a duration as a spreadsheet does, in hours that may exceed 24."""
    hours, rest = divmod(abs(duration), dt.timedelta(hours=1))
    return f"{'-' * (duration.days < 0)}{hours}{str(rest)[1:]}"


def _as_numbers_if_exact(column: pl.Series) -> pl.Series:
    """Convert text to numbers if that loses nothing, as for 7 and 2.5 but not for 007."""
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
    # Semicolons are kept, because they tell a reader that 1,250 may have a decimal comma.
    separator = "\t" if ".tsv" in suffix else ";" if inferred.get("separator") == ";" else ","
    frame, buffer = pl.DataFrame(columns), io.BytesIO()
    for n, (start, stop) in enumerate(pairwise([0, *blanks, frame.height])):
        buffer.write(b"\n" if n else b"")
        frame[start:stop].write_csv(
            buffer,
            include_header=not n,
            separator=separator,
            # In a file of one column, an empty line would not be read as a row.
            null_value='""' if len(columns) == 1 else "",
            # A source that was not plain UTF-8 suggests Excel, which needs a byte-order mark.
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
    """Convert a column to text, unless Excel can hold all of its values exactly."""
    if column.dtype.is_float():
        column = column.cast(pl.String).cast(pl.Float64).fill_nan(None)
    if not _fits_excel(column):
        column = as_text(column)
    too_long = column.dtype == pl.String and (column.str.len_chars() > _EXCEL_CHARACTERS).any()
    if too_long or len(column) > _EXCEL_ROWS:
        raise InputError(
            f"A sheet holds at most {_EXCEL_ROWS:,} rows, and {_EXCEL_CHARACTERS:,} characters in "
            "a cell. Write .csv or .parquet instead."
        )
    return column


def _fits_excel(column: pl.Series) -> bool:
    dtype = column.dtype
    if dtype.is_integer():
        return (column.cast(pl.Float64).abs() < 10**_EXCEL_DIGITS).all()
    if dtype.is_float():
        return column.is_finite().all()
    if dtype in (pl.Date, pl.Datetime):
        is_naive = getattr(dtype, "time_zone", None) is None
        return is_naive and (column.cast(pl.Date) >= _EXCEL_FIRST_DAY).all()
    if dtype == pl.Duration:
        return (column.to_physical() >= 0).all()
    return dtype in (pl.Boolean, pl.Time)


def _workbook(columns: Columns) -> bytes:
    """Write one sheet with XlsxWriter.

    Polars' `write_excel` is not used: it writes an Excel table, and leaves the sheet empty if two
    names differ only in letter case, as a carried `Score` and our `score` do.
    """
    import xlsxwriter  # type: ignore[import-untyped]

    frame, buffer = pl.DataFrame(columns), io.BytesIO()
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(buffer, options) as book:
        sheet = book.add_worksheet()
        for position, dtype in enumerate(frame.dtypes):
            shown = "0" if dtype.is_integer() else _EXCEL_FORMATS.get(dtype.base_type(), "General")
            sheet.set_column(position, position, 18, book.add_format({"num_format": shown}))
        for row, values in enumerate(chain([frame.columns], frame.iter_rows())):
            sheet.write_row(row, 0, values)
    return buffer.getvalue()
