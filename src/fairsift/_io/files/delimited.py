"""Read delimited text such as CSV: choose the separator, split the lines and keep their numbers."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from fairsift._arrays import Ints
from fairsift._config.options import ReadOptions
from fairsift._errors import InputError, Notice
from fairsift._io.files.cells import FileCells, lines_text, tidy_cells
from fairsift._io.files.layout import SAMPLE_ROWS, Layout, Line, commonest, find_layout, is_blank
from fairsift._io.files.source import BLOCK, check_text, detect_encoding, lines_of
from fairsift._io.files.write import unescaped
from fairsift._io.table.infer import nameless
from fairsift._io.table.limits import (
    MAX_CELLS,
    MAX_FIELD_LENGTH,
    MAX_LINE_LENGTH,
    MAX_ROWS,
    check_shape,
)
from fairsift._io.table.names import distinct_names

# In a tie the earlier separator wins. The comma is last because it often occurs inside values.
_SEPARATORS = ("\t", ";", "|", ",")
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
# A file of one column is split at this control character, which no table contains.
_NO_SEPARATOR = "\x1f"
# This sentinel is appended as a last line. It comes back as a row unless a quote was left open.
_END = "\uffffend"
# These round numbers bound the memory of the slow splitter, and change no result for a sound file.
_CELLS_A_BATCH = 200_000
_MOST_SHORT_ROWS = 1000
# This matches lines in which each field is unquoted or wholly quoted, and has no line break.
_PLAIN_LINES = r'\A(?:(?:"(?:[^"\r\n]|"")*"|[^"\r\n{0}]*)(?:{0}|\r?\n))*\z'


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool

    @classmethod
    def of(cls, separator: str, sample: list[str]) -> "_Dialect":
        """Choose the dialect for a separator.

        Spaces after the separator are skipped only if they precede a quote, or are the separator.
        """
        quote_after_space = re.compile(re.escape(separator) + ' +"')
        return cls(separator, separator == " " or any(map(quote_after_space.search, sample)))

    def rows(self, lines: Iterable[str], skipped: int, whole: bool = True) -> Iterator[Line]:
        """Yield each row with its line number. `whole` is False if the lines are only a sample."""
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        reader = csv.reader(
            chain(lines, [_END]), delimiter=self.separator, skipinitialspace=self.padded
        )
        line = skipped + 1
        try:
            for fields in reader:
                if fields and fields[-1].endswith(_END):
                    if whole and fields != [_END]:
                        raise InputError(
                            f"A quote opens in line {line} and is never closed. Close it, or "
                            'write a quote that is part of the text as "".'
                        )
                    return
                yield Line(line, fields)
                line = skipped + reader.line_num + 1
        except csv.Error:
            if whole:
                raise _too_long(line) from None


class _PassedOver(NamedTuple):
    """The numbers of the blank lines and the comment lines that stand among the rows."""

    blanks: list[int]
    notes: list[int]


def read_delimited(data: bytes, options: ReadOptions, known: Sequence[str] = ()) -> FileCells:
    """Split a text file into cells. `known` holds the names that its columns may have."""
    n_lines = _n_lines(data)
    # This early check allows four lines in five to be no row, such as blanks or breaks inside
    # quotes.
    check_shape(n_lines // 5, 1)
    if len(data) > MAX_CELLS or n_lines > MAX_ROWS:
        _check_shape_of(data, options, known)
    encoding = options.encoding or detect_encoding(data)
    check_text(data, encoding)
    notices: list[Notice] = []
    dialect, skip, layout, width = _survey(data, encoding, options, known, notices)
    short: list[Line] = []
    passed_over = _PassedOver([], [])
    if columns := split_regular(data, encoding, layout.first_line - 1, dialect.separator, width):
        lines: Ints = np.arange(len(columns[0])) + layout.first_line
    else:
        rows = dialect.rows(islice(lines_of(data, encoding), skip, None), skip)
        columns, lines, short = _split(rows, layout, width, dialect.separator, notices, passed_over)

    inferred = {
        "format": "text",
        "encoding": encoding,
        "separator": None if dialect.separator == _NO_SEPARATOR else dialect.separator,
    }
    if encoding == "cp1252" and options.encoding is None:
        message = "The file is not UTF-8, so it is read as cp1252. If not, pass --encoding."
        notices.append(Notice("encoding", None, message))
    cells = tidy_cells(columns, lines, layout, inferred, known)
    for row in short:
        if row.line in cells.lines:
            raise _ragged(row, width)
    names = distinct_names(unescaped(pl.Series(cells.frame.columns)).to_list())
    texts = (unescaped(nameless(column)) for column in cells.frame)
    frame = pl.DataFrame(dict(zip(names, texts, strict=True)))
    return replace(
        cells,
        frame=frame,
        notices=cells.notices + notices,
        left_out=[*cells.left_out, *passed_over.notes],
        blank_lines=[line for line in passed_over.blanks if line < cells.lines[-1]],
    )


def _n_lines(data: bytes) -> int:
    return data.count(b"\n") or data.count(b"\r")


def _check_shape_of(data: bytes, options: ReadOptions, known: Sequence[str]) -> None:
    """Check a large file against the limits by counting its rows, without keeping any in memory."""
    encoding = options.encoding or detect_encoding(data[:BLOCK])
    check_text(b"", encoding)
    dialect, skip, layout, width = _survey(data, encoding, options, known, [])
    if _n_lines(data) > min(MAX_ROWS, MAX_CELLS // width):
        rows = dialect.rows(islice(lines_of(data, encoding), skip, None), skip)
        body = (row for row in rows if row.line >= layout.first_line and len(row.fields) == width)
        check_shape(sum(1 for _ in islice(body, min(MAX_ROWS, MAX_CELLS // width) + 1)), width)


def _survey(
    data: bytes, encoding: str, options: ReadOptions, known: Sequence[str], notices: list[Notice]
) -> tuple[_Dialect, int, Layout, int]:
    """Infer the dialect, the lines to skip, the layout and the row width from the first lines."""
    separator, skip = options.separator, options.skip or 0
    if declared := _SEP_LINE.fullmatch(next(lines_of(data, encoding), "")):
        separator, skip = separator or declared[1], max(skip, 1)
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"{separator!r} cannot separate fields. Give --separator one character.")

    head = _head(islice(lines_of(data, encoding), skip, None))
    dialect = _Dialect.of(separator, head) if separator else _choose_dialect(head, skip)
    sample = list(dialect.rows(head, skip, whole=False))
    if all(is_blank(row.fields) for row in sample):
        sample = list(dialect.rows(head, skip))
    check_shape(0, max((len(row.fields) for row in sample), default=0))
    layout = find_layout(sample, options.header, options.skip is not None, known)
    return dialect, skip, *_fit_header(layout, sample, notices)


def _head(lines: Iterator[str]) -> list[str]:
    """Return the first lines, up to `SAMPLE_ROWS` that are not blank."""
    head: list[str] = []
    filled = size = 0
    for line in islice(lines, 100 * SAMPLE_ROWS):
        head.append(line)
        filled += bool(line.strip())
        size += len(line)
        if filled >= SAMPLE_ROWS or (size > MAX_LINE_LENGTH and filled > 2):
            break
    return head


def _choose_dialect(head: list[str], skip: int) -> _Dialect:
    """Choose the separator that gives the most lines the same number of fields.

    Of two that do equally well, the one whose usual width appears in an earlier line wins.
    """

    def fitness(separator: str) -> tuple[float, int]:
        rows = _Dialect.of(separator, head).rows(head, skip, whole=False)
        filled = [row for row in rows if not is_blank(row.fields)]
        widths = [len(row.fields) for row in filled]
        if not widths or max(widths) == 1:
            return 0, 0
        width = commonest([width for width in widths if width > 1])
        if widths[0] == 1 and _is_one_column(filled[1:], separator, width):
            return 0, 0
        # A few rows may be ragged, but a real separator occurs in most of them.
        split = sum(width > 1 for width in widths)
        if widths[0] == 1 and split < len(widths) / 2:
            return 0, 0
        return (widths.count(width) + split) / len(widths) / 2, -widths.index(width)

    fitnesses = {separator: fitness(separator) for separator in _SEPARATORS}
    best = max(_SEPARATORS, key=fitnesses.__getitem__)
    share = fitnesses[best][0]
    # Spaces occur in ordinary text, so they must fit nearly every line and beat the others.
    if share < 1 and fitness(" ")[0] > max(0.9, share + 0.02):
        return _Dialect.of(" ", head)
    return _Dialect.of(best if share else _NO_SEPARATOR, head)


def _is_one_column(rows: list[Line], separator: str, width: int) -> bool:
    """Return whether the lines under a single name are phrases, or numbers with a decimal comma."""
    if separator == " ":
        return width <= 3
    lines = (",".join(row.fields).strip() for row in rows)
    return separator == "," and all(re.fullmatch(r"-?[0-9.]+(,[0-9]+)?", line) for line in lines)


def _fit_header(layout: Layout, sample: list[Line], notices: list[Notice]) -> tuple[Layout, int]:
    """Return the layout and the row width, allowing for trailing separators and R's row names."""
    body = [r.fields for r in sample if r.line >= layout.first_line and not is_blank(r.fields)]
    if layout.header is None:
        return layout, commonest([len(fields) for fields in body])
    names = layout.header.fields
    width = commonest([len(names), *(len(fields) for fields in body for _ in range(2))])
    full = [fields for fields in body if len(fields) == width]
    if width < len(names):
        return layout, width if is_blank(names[width:]) else len(names)
    if all(is_blank(fields[len(names) :]) for fields in full):
        return layout, width
    if width == len(names) + 1 and len({fields[0] for fields in full}) == len(body) > 2:
        message = (
            f"Line {layout.header.line} has one name too few, so the first column is read as row "
            "names, as R writes them. If another name is missing, add it."
        )
        notices.append(Notice("row_names", None, message))
        return replace(layout, header=Line(layout.header.line, ["", *names])), width
    return layout, len(names)


def split_regular(
    data: bytes, encoding: str, above: int, separator: str, width: int
) -> list[pl.Series] | None:
    """Split the lines after the first `above` with Polars, or return None if any is irregular.

    Polars is fast, but it pads a short row with blanks and names no line when it fails. So it gets
    only files in which every line is a plain row of `width` fields.
    """
    if not encoding.startswith("utf-8") or separator == " " or not separator.isascii() or width < 2:
        return None
    body = b"".join(data.split(b"\n", above)[above:])
    # Without a final line break, Polars overlooks a last field that is empty.
    body += b"" if body.endswith(b"\n") else b"\n"
    n_rows = body.count(b"\n")
    if (
        (b"\r" in data and data.count(b"\r") != data.count(b"\r\n"))
        or (not body.isascii() and codecs.BOM_UTF8 in body)
        or b"\x1a" in body
        or n_rows > min(MAX_ROWS, MAX_CELLS // width)
    ):
        return None
    # Any separators beyond those between the fields must be inside quotes.
    n_spare = body.count(separator.encode()) - n_rows * (width - 1)
    if b'"' in body:
        pattern = _PLAIN_LINES.format(rf"\x{ord(separator):02x}")
        if n_spare < 0 or not pl.Series([body]).cast(pl.String).str.contains(pattern).item():
            return None
    elif n_spare:
        return None
    try:
        frame = pl.read_csv(body, has_header=False, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    columns = [column.fill_null("") for column in frame]
    if b'"' in body:
        n_spare -= sum(int(c.str.count_matches(separator, literal=True).sum()) for c in columns)
    if n_spare or frame.shape != (n_rows, width):
        return None
    lengths = sum(column.str.len_bytes().to_numpy() for column in columns)
    return columns if np.max(lengths) <= MAX_FIELD_LENGTH else None


def _split(
    rows: Iterator[Line],
    layout: Layout,
    width: int,
    separator: str,
    notices: list[Notice],
    passed_over: _PassedOver,
) -> tuple[list[pl.Series], Ints, list[Line]]:
    """Split rows from the csv module into columns, and return each row's line and the short rows.

    A short row is padded for now, because it may prove to be a title or a note.
    """
    columns = [pl.Series(dtype=pl.String) for _ in range(width)]
    lines: list[int] = []
    batch: list[str] = []
    notes = passed_over.notes
    suspects: list[int] = []
    short: list[Line] = []

    def flush() -> None:
        check_shape(len(lines), width)
        cells = pl.Series(batch, dtype=pl.String)
        batch.clear()
        first_row = len(lines) - len(cells) // width
        if len(long := (cells.str.len_chars() > MAX_FIELD_LENGTH).arg_true()):
            position = long[0]
            raise _too_long(lines[first_row + position // width])
        broken = cells.str.contains("\n", literal=True).arg_true()
        crowded = cells[broken].str.count_matches(separator, literal=True) >= max(width - 1, 2) * 2
        suspects.extend(lines[first_row + i // width] for i in broken.filter(crowded))
        for position, column in enumerate(columns):
            column.append(cells.gather_every(width, position))

    def pad(waiting: list[Line]) -> None:
        for row in waiting:
            short.append(row)
            batch.extend(row.fields + [""] * (width - len(row.fields)))
            lines.append(row.line)
        waiting.clear()
        if len(short) > _MOST_SHORT_ROWS:
            raise _ragged(short[0], width)

    first_line = layout.first_line
    after_gap = False
    footer: list[Line] = []
    for row in rows:
        line, fields = row
        if line < first_line:
            continue
        if len(fields) == width:
            if footer and not is_blank(fields):
                pad(footer)
            batch += fields
            lines.append(line)
            after_gap = False
            if len(batch) >= _CELLS_A_BATCH + 200 * width:
                flush()
        elif is_blank(fields):
            after_gap = True
            passed_over.blanks.append(line)
            check_shape(line // 5 if line > MAX_ROWS else 0, 1)
        elif fields[0].startswith("#") and len(fields) <= width / 2:
            notes.append(line)
        elif after_gap and len(fields) == 1 and len(footer) < SAMPLE_ROWS:
            footer.append(row)
        elif len(fields) < width:
            footer.append(row)
            pad(footer)
        else:
            raise _ragged(row, width)
    flush()

    notes[:] = sorted(notes + [row.line for row in footer])
    if notes:
        notices.append(Notice("skipped_lines", None, f"Left out as a note: {lines_text(notes)}."))
    if suspects:
        message = (
            f"A quoted field in {lines_text(suspects)} spans lines that look like rows. "
            "Check for a stray quote."
        )
        notices.append(Notice("stray_quote", None, message))
    return columns, np.array(lines, dtype=np.int64), short


def _ragged(row: Line, width: int) -> InputError:
    n_fields = len(row.fields)
    advice = (
        "Put quotes round any value that holds the separator"
        if n_fields > width
        else "Complete or remove that line"
    )
    return InputError(
        f"Line {row.line} has {n_fields:,} field{'s' * (n_fields != 1)} where {width:,} "
        f"{'is' if width == 1 else 'are'} expected. {advice}; or, if the file is misread, "
        "pass --separator or --skip."
    )


def _too_long(line: int) -> InputError:
    return InputError(
        f"A field that starts in line {line} is longer than the limit of {MAX_FIELD_LENGTH:,} "
        "characters. Look for a quote that is never closed, or shorten the field."
    )
