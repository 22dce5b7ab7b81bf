"""Read one sheet of a workbook with fastexcel."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace

import fastexcel
import numpy as np
import polars as pl

from fairsift._arrays import Ints
from fairsift._config.options import ReadOptions
from fairsift._errors import InputError, Notice, suggestion
from fairsift._io.files.cells import FileCells, tidy_cells
from fairsift._io.files.layout import SAMPLE_ROWS, Layout, Line, find_layout
from fairsift._io.files.source import BLOCK, DAMAGED_ARCHIVE
from fairsift._io.table.limits import MAX_LINE_LENGTH, check_shape, check_size
from fairsift._io.table.names import match_name

_MIDNIGHT = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$"
# Excel stores a time of day as a moment on the first day of its calendar.
_DAY_ZERO = r"^(?:1899-12-3[01]|1904-01-01) ([0-9:.]{8,})$"
# This matches a comma between digits that cannot be a thousands separator.
_DECIMAL_COMMA = r"[0-9],(?:[0-9]{1,2}|[0-9]{4,})(?:[^0-9,]|$)"
_FILLED_CELL = re.compile(rb'[<:]c [^<>]{0,80}?\br="([A-Z]{1,4})([0-9]{1,9})"[^<>/]{0,200}>')
_NEW_ERROR = re.compile(
    rb'( t="e"[^<>]{0,200}>\s*(?:<(?:\w+:)?f\b[^<>]*>(?:[^<]*</(?:\w+:)?f>)?\s*)?<(?:\w+:)?v>)'
    rb"#(?!N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)[^<]*<"
)
_SHARED_CELL = re.compile(rb' t="s"[^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]{1,9})')
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si>")

# fastexcel would otherwise print a warning for each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_excel(data: bytes, options: ReadOptions, known: Sequence[str] = ()) -> FileCells:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if _measure(archive):
                data = _with_plain_errors(archive)
        return _read(fastexcel.read_excel(data), options, known)
    except InputError:
        raise
    except (fastexcel.FastExcelError, *DAMAGED_ARCHIVE) as error:
        raise InputError(
            f"The workbook cannot be read ({str(error).partition(chr(10))[0]}). It may be damaged, "
            "be protected by a password, or be another kind of document. Save the table again as "
            "CSV, or as a workbook without a password."
        ) from None


def _read(book: fastexcel.ExcelReader, options: ReadOptions, known: Sequence[str]) -> FileCells:
    sheet, notices = _choose_sheet(book, options.sheet)
    texts = _load(book, sheet, 0, "string")
    check_shape(*texts.shape)
    skip = options.skip or 0
    filled = np.logical_or.reduce([column.is_not_null().to_numpy() for column in texts])
    positions = [i for i in np.flatnonzero(filled).tolist() if i >= skip][:SAMPLE_ROWS]
    sample = [Line(i + 1, [cell or "" for cell in texts.row(i)]) for i in positions]
    layout = find_layout(sample, options.header, options.skip is not None, known)

    above = layout.first_line - 1
    columns = texts.slice(above).get_columns()
    spelt_by_us = []
    if above < texts.height:
        typed = _load(book, sheet, above, None)
        # Only a cell that holds a number or a truth value can be loaded as a boolean.
        numbers, truths = (_load(book, sheet, above, dtype) for dtype in ("float", "boolean"))
        for position, text in enumerate(columns):
            is_number = truths[text.name].is_not_null()
            columns[position] = _best_of(text, typed[text.name], numbers[text.name])
            if is_number.any() and not text.filter(~is_number).str.contains(r"\d[.,]\d").any():
                spelt_by_us.append(position)
            elif text.filter(~is_number).str.contains(_DECIMAL_COMMA).any():
                columns[position] = _without_points(columns[position], is_number)
    lines = np.arange(above, texts.height) + 1
    inferred = {"format": "excel", "sheet": sheet}
    cells = tidy_cells(columns, lines, _without_midnight(layout), inferred, known, spelt_by_us)
    return replace(cells, notices=notices + cells.notices)


def _load(
    book: fastexcel.ExcelReader, sheet: str, skip: int, dtype: fastexcel.DType | None
) -> pl.DataFrame:
    loaded = book.load_sheet(
        sheet, header_row=None, skip_rows=skip, schema_sample_rows=None, dtypes=dtype
    )
    return pl.DataFrame(loaded) if loaded.width else pl.DataFrame()


def _best_of(text: pl.Series, own: pl.Series, exact: pl.Series) -> pl.Series:
    """Return a column in its own type if all its cells share one, and otherwise as text."""
    if own.dtype != pl.String and own.null_count() == text.null_count():
        is_time = own.dtype == pl.Datetime and text.str.contains(_DAY_ZERO).all()
        return own.dt.time() if is_time else own
    # fastexcel cuts a number to nine decimals when it loads it as text.
    cut = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    text = exact.cast(pl.String).zip_with(cut, text)
    return text.str.replace(_DAY_ZERO, "${1}").str.replace(_MIDNIGHT, "${1}")


def _without_points(column: pl.Series, is_number: pl.Series) -> pl.Series:
    """Write 5.125 as 5125e-3, so that decimal commas in other cells cannot make it 5125."""
    parts = column.cast(pl.String).str.extract_groups(r"^(-?[0-9]+)\.([0-9]+)$").struct.unnest()
    whole, decimals = parts.get_columns()
    spelt = whole + decimals + "e-" + decimals.str.len_chars().cast(pl.String)
    return spelt.zip_with(is_number & spelt.is_not_null(), column).alias(column.name)


def _without_midnight(layout: Layout) -> Layout:
    if layout.header is None:
        return layout
    names = [re.sub(_MIDNIGHT, r"\1", name) for name in layout.header.fields]
    return replace(layout, header=Line(layout.header.line, names))


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> tuple[str, list[Notice]]:
    """Return the wanted sheet or else the largest visible one, since the first is often a cover."""
    names = book.sheet_names
    if wanted is not None:
        name = match_name(wanted, names)
        by_position = {str(position): name for position, name in enumerate(names, start=1)}
        if name is None and wanted not in by_position:
            raise InputError(f"There is no sheet {wanted!r}. {suggestion(wanted, names)}")
        return name or by_position[wanted], []
    if len(names) == 1:
        return names[0], []
    sizes = {}
    for name in names:
        try:
            sheet = book.load_sheet(name, header_row=None, dtypes="string")
        except fastexcel.FastExcelError:
            continue  # A chart has a sheet but no cells.
        if sheet.width:
            sizes[name] = (sheet.visible == "visible", sheet.total_height * sheet.width)
    if not sizes:
        raise InputError("The workbook is empty. Check that it was saved in full.")
    chosen = max(sizes, key=sizes.__getitem__)
    others = ", ".join(repr(name) for name in sizes if name != chosen)
    message = f"The largest sheet, {chosen!r}, is read, and not {others}. Choose with --sheet."
    return chosen, [Notice("several_sheets", None, message)] if others else []


def _with_plain_errors(archive: zipfile.ZipFile) -> bytes:
    """Replace newer errors such as #SPILL! by #N/A, since fastexcel refuses a sheet with one."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for part in archive.namelist():
            with copy.open(part, "w") as stream:
                for block in _blocks(archive, part):
                    stream.write(_NEW_ERROR.sub(rb"\1#N/A<", block) if "sheets/" in part else block)
    return buffer.getvalue()


def _measure(archive: zipfile.ZipFile) -> bool:
    """Refuse a workbook that is too large to load, and return whether it has a newer error.

    fastexcel allocates a sheet's whole rectangle and copies a shared string into each cell that
    uses it, before it reports any size. One stray cell far from the table would therefore exhaust
    the memory and end the process, so both are measured in the XML first.
    """
    check_size(sum(part.file_size for part in archive.infolist()))
    lengths, has_new_error = _shared_lengths(archive), False
    for part in (name for name in archive.namelist() if "sheets/" in name):
        n_rows = n_columns = n_bytes = 0
        for block in _blocks(archive, part):
            has_new_error |= b"v>#" in block and _NEW_ERROR.search(block) is not None
            if found := _FILLED_CELL.findall(block):
                letters, rows = zip(*found, strict=True)
                n_rows = max(n_rows, *map(int, set(rows)))
                n_columns = max(n_columns, *map(_column_number, set(letters)))
                check_shape(n_rows, n_columns)
                used = np.array([int(index) for index in _SHARED_CELL.findall(block)], dtype=int)
                n_bytes += int(lengths.take(used, mode="clip").sum())
                check_size(n_bytes)
    return has_new_error


def _shared_lengths(archive: zipfile.ZipFile) -> Ints:
    """Return the approximate length in bytes of each of the workbook's shared strings."""
    starts = [0]
    offset = 0
    for part in archive.namelist():
        if part.lower().endswith("sharedstrings.xml"):
            for block in _blocks(archive, part):
                starts += [offset + found.start() for found in _SHARED_TEXT.finditer(block)]
                offset += len(block)
                check_shape(len(starts) // 10, 1)
    return np.diff([*(starts[1:] or starts), offset])


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Yield a part's XML in blocks that end after a cell.

    The part is read to its end, so that `zipfile` reports a false declared size as damage.
    """
    rest = b""
    with archive.open(part) as stream:
        while block := stream.read(BLOCK):
            block = rest + block
            cut = block.rfind(b"c>", max(0, len(block) - MAX_LINE_LENGTH)) + 1 or len(block)
            rest = block[cut:]
            yield block[:cut]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
