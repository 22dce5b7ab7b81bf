"""Finding the table in a file or sheet: its header, its names, and the lines that are not data."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairsift._arrays import Ints
from fairsift._data.table.names import distinct_names, fold
from fairsift._data.table.text import ALWAYS_MISSING, PLACEHOLDERS
from fairsift._errors import InputError, Notice

SAMPLE_ROWS = 300
NO_ROWS = "The table has no rows of data. Check that it was saved in full."
# Of spaces, a ruled line, or the fence round a table copied from Markdown.
_BLANK = re.compile(r"^\s*(?:[-=_`]{3,})?\s*$")
_VALUE = re.compile(r"[^\w<>]{0,3}\d[-+\d.,:/'\sTZe]*[^\w+]{0,3}")
_NO_VALUE = {*PLACEHOLDERS, *map(str.lower, ALWAYS_MISSING)}
_MOST_TITLE_ROWS = 50
_TOTAL = r"(?i)^\s*(?:grand |overall )?(?:totals?|sum|summe|gesamt):?\s*$"


class Row(NamedTuple):
    line: int
    fields: list[str]


@dataclass(frozen=True)
class Layout:
    """`skipped` holds the lines before `first_line` that have text but are not the header."""

    header: Row | None
    first_line: int
    skipped: list[int]


@dataclass(frozen=True, eq=False)
class Cells:
    """`lines` holds each row's line in the file, and `inferred` how the file was understood.

    `spelt_by_us` names text columns whose numbers the file held as numbers, and not as text.
    """

    frame: pl.DataFrame
    lines: Ints
    inferred: dict[str, Any]
    notices: list[Notice]
    spelt_by_us: frozenset[str] = frozenset()


def is_blank(fields: Sequence[str]) -> bool:
    return all(map(_BLANK.match, fields))


def commonest(numbers: Sequence[int]) -> int:
    """The earliest, in a tie."""
    return Counter(numbers).most_common(1)[0][0]


def find_layout(
    sample: Sequence[Row], has_header: bool | None, starts_at_top: bool, known: Sequence[str] = ()
) -> Layout:
    """`known` holds names that the columns are expected to have, if there are any."""
    rows = [row for row in sample if not is_blank(row.fields)]
    if not rows:
        raise InputError("The table is empty. Check that it was saved in full.")
    start = 0 if starts_at_top else _table_start(rows)
    body = rows[start:]
    typed = _typed_positions(body[1:])
    if has_header is None:
        has_header = _names_any(body[0], known) or not _is_data(body[0], body[1:], typed)
    skipped = [row.line for row in rows[:start]]
    if not has_header:
        return Layout(None, body[0].line, skipped)
    if len(body) > 3 and _holds_units(body[1], body[2:]):
        return Layout(body[0], body[1].line + 1, [*skipped, body[1].line])
    return Layout(body[0], body[0].line + 1, skipped)


def tidy_cells(
    columns: Sequence[pl.Series],
    lines: Ints,
    layout: Layout,
    inferred: dict[str, Any],
    known: Sequence[str] = (),
    spelt_by_us: Container[int] = (),
) -> Cells:
    """Name the columns, and drop empty rows and columns, repeated headers and a row of totals.

    A table without a header takes the `known` names, if it has as many columns.
    """
    fields = layout.header.fields if layout.header else []
    titles = [*fields, *[""] * len(columns)][: len(columns)]
    blanks = [_blank(column) for column in columns]
    kept = [i for i, title in enumerate(titles) if title.strip() or not blanks[i].all()]
    notices = []
    if layout.skipped:
        message = (
            f"Left out as a title, a note or units: {lines_text(layout.skipped)}. "
            "If that is wrong, say how many lines stand above the table with --skip."
        )
        notices.append(Notice("skipped_lines", None, message))

    # In a table of one column, an empty cell is a missing value and not an empty row.
    dropped = np.logical_and.reduce(blanks) if len(kept) > 1 else np.zeros(len(lines), dtype=bool)
    if layout.header and len(kept) > 1:
        repeats = _header_repeats([(columns[i], titles[i]) for i in kept], len(lines))
        if repeats.any():
            message = f"Left out as a repeat of the header: {lines_text(lines[repeats].tolist())}."
            notices.append(Notice("skipped_lines", None, message))
            dropped |= repeats
    rows = np.flatnonzero(~dropped)
    if not kept or not len(rows):
        raise InputError(NO_ROWS)
    if len(kept) > 1 and _is_total([columns[i] for i in kept], int(rows[-1])):
        message = f"Left out as a row of totals: line {lines[rows[-1]]}."
        notices.append(Notice("skipped_lines", None, message))
        dropped[rows[-1]] = True

    names = _names([titles[i] for i in kept], layout, known, notices)
    frame = pl.DataFrame([columns[i].alias(name) for i, name in zip(kept, names, strict=True)])
    inferred = {**inferred, "header_line": layout.header.line if layout.header else None}
    if dropped.any():
        frame = frame.filter(pl.Series(~dropped))
    ours = frozenset(name for i, name in zip(kept, names, strict=True) if i in spelt_by_us)
    return Cells(frame, lines[~dropped], inferred, notices, ours)


def tidy_titles(titles: Sequence[str]) -> list[str]:
    return [" ".join(title.split()) or f"unnamed_{i + 1}" for i, title in enumerate(titles)]


def lines_text(lines: Sequence[int], most: int = 5) -> str:
    rest = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:most]))}{rest}"


def _blank(column: pl.Series) -> np.ndarray:
    if column.dtype != pl.String:
        return column.is_null().to_numpy()
    return column.str.contains(_BLANK.pattern).fill_null(True).to_numpy()


def _header_repeats(titled: list[tuple[pl.Series, str]], n_rows: int) -> np.ndarray:
    repeats = np.ones(n_rows, dtype=bool)
    for column, title in titled:
        if column.dtype != pl.String or not repeats.any():
            return np.zeros(n_rows, dtype=bool)
        repeats &= (column.fill_null("") == title).to_numpy()
    return repeats


def _is_total(columns: list[pl.Series], row: int) -> bool:
    """Whether the row's only word is "Total", which no other row has in that column."""
    texts = [column for column in columns if column.dtype == pl.String]
    words = [column for column in texts if column.slice(row, 1).str.contains(r"\p{L}").any()]
    if row == 0 or len(words) != 1:
        return False
    totals = words[0].str.contains(_TOTAL)
    return bool(totals[row]) and totals.sum() == 1


def _names(
    titles: list[str], layout: Layout, known: Sequence[str], notices: list[Notice]
) -> list[str]:
    if layout.header is None:
        borrowed = len(known) == len(titles)
        names = list(known) if borrowed else [f"column_{i + 1}" for i in range(len(titles))]
        message = (
            f"Line {layout.first_line} is read as data, not as a header, so the columns are "
            f"named {names[0]!r} to {names[-1]!r}. If it is the header, pass --header."
        )
        notices.append(Notice("no_header", None, message))
        return names
    wanted = tidy_titles(titles)
    names = distinct_names(wanted)
    for before, after in zip(wanted, names, strict=True):
        if before != after:
            message = f"The name {before!r} is repeated, so a later column is called {after!r}."
            notices.append(Notice("repeated_name", after, message))
    return names


def _filled(row: Row) -> int:
    return sum(1 for field in row.fields if field.strip())


def _is_value(field: str) -> bool:
    """Roughly, whether a cell is a number or a date: enough to tell it from a name."""
    return len(field) < 60 and _VALUE.fullmatch(field.strip()) is not None


def _is_name(field: str) -> bool:
    return field.strip().lower() not in _NO_VALUE and not _is_value(field)


def _cells(rows: Sequence[Row], position: int) -> list[str]:
    return [row.fields[position] for row in rows if position < len(row.fields)]


def _typed_positions(rows: Sequence[Row]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    rows = rows[:_MOST_TITLE_ROWS]
    typed = []
    for position in range(max((len(row.fields) for row in rows), default=0)):
        cells = _cells(rows, position)
        if sum(map(_is_value, cells)) > 2 * sum(map(_is_name, cells)):
            typed.append(position)
    return typed


def _table_start(rows: list[Row]) -> int:
    """The position of the first row that is neither a title nor a note.

    Such rows fill fewer cells than a header does, even where a spreadsheet has padded them.
    """
    width = commonest([len(row.fields) for row in reversed(rows)])
    usual = commonest([_filled(row) for row in reversed(rows) if len(row.fields) == width])
    typed = _typed_positions([row for row in rows if len(row.fields) == width])
    best = None
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = _filled(row)
        unnamed_index = len(row.fields) == 2 and not row.fields[0].strip()
        if filled <= usual / 2 and not unnamed_index:
            continue
        if row.fields[0].startswith("#") and len(row.fields) != width:
            continue
        if best is None or _outranks(row, rows[best], rows[position:], typed):
            best = position
        elif filled >= usual and len(row.fields) == width:
            break
    return best or 0


def _outranks(row: Row, earlier: Row, below: list[Row], typed: list[int]) -> bool:
    """Whether a fuller row is the header, and not the first data under a header with gaps."""
    if _filled(row) <= _filled(earlier):
        return False
    if typed:
        cells = [field for i in typed for field in row.fields[i : i + 1] if field.strip()]
        return bool(cells) and all(map(_is_name, cells))
    return _filled(row) > _filled(earlier) + 1 and not _recurs(row, below, range(len(row.fields)))


def _names_any(row: Row, known: Sequence[str]) -> bool:
    names = {fold(name) for name in known if _is_name(name)}
    return any(fold(field) in names for field in row.fields)


def _recurs(row: Row, below: Sequence[Row], positions: Sequence[int]) -> bool | None:
    """Whether a row's text turns up again in its columns of categories; None without any."""
    # A few exact copies are a header that was repeated where files were joined.
    others = [other for other in below if other.fields != row.fields]
    if len(below) - len(others) <= 1 + len(below) / 10:
        below = others
    votes = []
    for position in positions:
        cells = [cell.strip().lower() for cell in _cells(below, position) if cell.strip()]
        own = row.fields[position].strip().lower()
        if own and cells and (own in cells or len(set(cells)) <= len(cells) / 3):
            votes.append(own in cells)
    return sum(votes) > len(votes) / 2 if votes else None


def _is_data(row: Row, below: list[Row], typed: list[int]) -> bool:
    cells = [field.strip() for i in typed for field in row.fields[i : i + 1]]
    if not below:
        return sum(map(_is_value, row.fields)) > len(row.fields) / 2
    values, n_names = list(filter(_is_value, cells)), sum(map(_is_name, cells))
    if n_names and n_names >= len(values) / 4:
        return False
    recurs = _recurs(row, below, [i for i in range(len(row.fields)) if i not in typed])
    if recurs or not values:
        return bool(recurs)
    if _numbers_columns(values) or [field.strip() for field in row.fields[:3]] == ["", "0", "1"]:
        return False
    if recurs is None or any(re.fullmatch(r"-?[0-9]*[.,][0-9]+", value) for value in values):
        return True
    return not n_names and _fits(row, below, typed)


def _numbers_columns(cells: list[str]) -> bool:
    """Whether cells count up as the names 0, 1, 2 or 2021, 2022 do."""
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if all(1900 <= number <= 2100 for number in numbers):
        return numbers == sorted(set(numbers))
    counts_up = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counts_up and numbers[0] <= 1 and len(numbers) > 2


def _fits(row: Row, below: list[Row], typed: list[int]) -> bool:
    """Whether some number in a row is met again in its column, as a name would not be."""
    return any(row.fields[i] in _cells(below, i) for i in typed if i < len(row.fields))


def _holds_units(row: Row, below: list[Row]) -> bool:
    """Whether the row under the header holds units or a second line of names."""
    if len(row.fields) > 1 and {field.strip() for field in row.fields} <= {"", "-"}:
        return True
    typed = [i for i in _typed_positions(below) if i < len(row.fields)]
    if any(map(_is_value, row.fields)) or _recurs(row, below, range(len(row.fields))):
        return False
    names = [i for i in typed if _is_name(row.fields[i])]
    only_typed = _filled(row) == len(names) < len(row.fields)
    return len(names) > 1 or (len(names) == 1 and only_typed)
