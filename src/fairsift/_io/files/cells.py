"""Name a file's columns, and drop the rows and columns that hold no data."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairsift._arrays import Bools, Ints
from fairsift._errors import InputError, Notice
from fairsift._io.files.layout import BLANK, Layout, is_name, is_value
from fairsift._io.files.totals import find_totals
from fairsift._io.table.names import distinct_names
from fairsift._scoring import label_text

_NO_ROWS = "The table has no rows of data. Check that it was saved in full."
_NOTE = re.compile(r"(?i)[*\u2020\u00a9]|(?:sources?|notes?|quelle|fuente)\s?:")
_MOST_NOTES = 50


@dataclass(frozen=True, eq=False)
class FileCells:
    """A file's cells as they were saved, before their types are inferred.

    `lines` holds each row's line in the file, and `inferred` says how the file was understood.
    `spelt_by_us` names the text columns whose numbers the file held as numbers, so that they have
    decimal points. `value_labels` maps each column's values to the file's labels for them.
    `repeated` holds the names that the file gave to several columns, and `missing_ranges` the
    values that it declares missing. Of the lines under the header, `left_out` lists those that are
    not data, and `blank_lines` those that are blank and stand before the last row.
    """

    frame: pl.DataFrame
    lines: Ints
    inferred: dict[str, Any]
    notices: list[Notice]
    spelt_by_us: frozenset[str] = frozenset()
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    repeated: frozenset[str] = frozenset()
    left_out: Sequence[int] = ()
    blank_lines: Sequence[int] = ()
    missing_ranges: dict[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Return the line or row number under which a user finds the row at this position."""
        return f"{'line' if self.inferred['format'] == 'text' else 'row'} {self.lines[row]}"


def typed_cells(columns: Sequence[pl.Series], format_name: str) -> FileCells:
    """Collect the cells of a format that stores names and types, and nothing but the table."""
    if not columns or columns[0].is_empty():
        raise InputError(_NO_ROWS)
    titles = [column.name for column in columns]
    names = distinct_names(_tidy_titles(titles))
    frame = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    lines = np.arange(frame.height) + 1
    return FileCells(frame, lines, {"format": format_name}, [], repeated=_repeated(titles))


def tidy_cells(
    columns: Sequence[pl.Series],
    lines: Ints,
    layout: Layout,
    inferred: dict[str, Any],
    known: Sequence[str] = (),
    spelt_by_us: Container[int] = (),
) -> FileCells:
    """Name the columns, and drop the rows and columns that are empty or are not data.

    A table without a header takes the `known` names, if it has as many columns.
    """
    fields = layout.header.fields if layout.header else []
    titles = [*fields, *[""] * len(columns)][: len(columns)]
    blanks = [_blank(column) for column in columns]
    kept = [i for i, title in enumerate(titles) if title.strip() or not blanks[i].all()]
    notices = _layout_notices(layout)
    dropped = np.zeros(len(lines), dtype=bool)

    def leave_out(rows: list[int], what: str) -> None:
        if rows:
            message = f"Left out as {what}: {lines_text(lines[rows].tolist())}."
            notices.append(Notice("skipped_lines", None, message))
            dropped[rows] = True

    # In a table of one column, an empty cell is a missing value and not an empty row.
    if len(kept) > 1:
        n_filled: Ints = len(blanks) - np.array(blanks).sum(axis=0, dtype=np.int16)
        dropped |= n_filled == 0
        headers = _copies(fields, columns) if layout.header else []
        leave_out(headers, "a repeat of the header")
        copies = {row for top in layout.skipped for row in _copies(top.fields, columns)}
        leave_out(sorted(copies - set(headers)), "a repeat of a title or of units")
        leave_out(_titles(columns, blanks, n_filled, dropped, headers, layout), "a title")
        lone = np.flatnonzero((n_filled == 1) & ~dropped)
        leave_out(_notes(columns, lone, dropped, headers, lines, layout), "a title or a note")
    if not kept or dropped.all():
        raise InputError(_NO_ROWS)
    if len(kept) > 1:
        totals, unconfirmed = find_totals([columns[i] for i in kept], np.flatnonzero(~dropped))
        leave_out(totals, "totals or averages of other rows")
        if unconfirmed:
            message = (
                "Kept as data, since its numbers are not the total or average that its label "
                f"suggests: {lines_text(lines[unconfirmed].tolist())}. If it is no data, remove it."
            )
            notices.append(Notice("doubtful_row", None, message))

    names = _names([titles[i] for i in kept], layout, known, notices)
    frame = pl.DataFrame([columns[i].alias(name) for i, name in zip(kept, names, strict=True)])
    inferred = {**inferred, "header_line": layout.header.line if layout.header else None}
    if dropped.any():
        frame = frame.filter(pl.Series(~dropped))
    ours = frozenset(name for i, name in zip(kept, names, strict=True) if i in spelt_by_us)
    below_header = [
        row.line for row in layout.skipped if layout.header and row.line > layout.header.line
    ]
    repeated, left_out = _repeated(titles), below_header + lines[dropped].tolist()
    return FileCells(frame, lines[~dropped], inferred, notices, ours, {}, repeated, left_out)


def _tidy_titles(titles: Sequence[str]) -> list[str]:
    return [" ".join(title.split()) or f"unnamed_{i + 1}" for i, title in enumerate(titles)]


def _repeated(titles: Sequence[str]) -> frozenset[str]:
    return frozenset(name for name, count in Counter(_tidy_titles(titles)).items() if count > 1)


def lines_text(lines: Sequence[int], most: int = 5) -> str:
    rest = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:most]))}{rest}"


def _layout_notices(layout: Layout) -> list[Notice]:
    notices = []
    if layout.skipped:
        message = (
            "Left out as a title, a note, units or questions: "
            f"{lines_text([row.line for row in layout.skipped])}. "
            "If that is wrong, say how many lines stand above the table with --skip."
        )
        notices.append(Notice("skipped_lines", None, message))
    if layout.may_describe_columns:
        message = (
            f"Line {layout.first_line} is kept as data, though no row near it has its categories. "
            "If it describes the columns, remove it, or take it as the header with "
            f"--skip {layout.first_line - 1}."
        )
        notices.append(Notice("doubtful_row", None, message))
    return notices


def _blank(column: pl.Series) -> Bools:
    if column.dtype != pl.String:
        return column.is_null().to_numpy()
    return column.str.contains(BLANK.pattern).fill_null(True).to_numpy()


def _copies(fields: Sequence[str], columns: Sequence[pl.Series]) -> list[int]:
    """Return the rows that repeat these fields exactly, as in concatenated files."""
    texts = [*(field.strip() for field in fields), *[""] * len(columns)]
    if not any(map(is_name, texts)):
        return []
    first = next(i for i, text in enumerate(texts) if is_name(text))
    if first >= len(columns) or columns[first].dtype != pl.String:
        return []
    rows = columns[first].str.contains(texts[first], literal=True).arg_true()
    for column, text in zip(columns, texts, strict=False):
        if rows.is_empty():
            break
        cells = column.gather(rows).cast(pl.String).fill_null("").str.strip_chars()
        rows = rows.filter(cells == text)
    return rows.to_list()


def _titles(
    columns: Sequence[pl.Series],
    blanks: list[Bools],
    n_filled: Ints,
    dropped: Bools,
    headers: list[int],
    layout: Layout,
) -> list[int]:
    """Find the rows above a repeated header that fill the same cells as the file's first titles."""
    titles = [row for row in layout.skipped if layout.header and row.line < layout.header.line]
    found = []
    for header in headers if titles else []:
        above = (row for row in range(header - 1, -1, -1) if n_filled[row])
        for title, row in zip(reversed(titles), above, strict=False):
            if dropped[row]:
                continue
            filled = [i for i, blank in enumerate(blanks) if not blank[row]]
            is_alike = filled == [i for i, field in enumerate(title.fields) if field.strip()]
            if not is_alike or len(filled) > len(columns) / 2:
                break
            column = columns[filled[0]]
            if not is_name(label_text(column[row])) or (column == column[row]).sum() > len(headers):
                break
            found.append(row)
    return sorted(found)


def _notes(
    columns: Sequence[pl.Series],
    lone: Ints,
    dropped: Bools,
    headers: list[int],
    lines: Ints,
    layout: Layout,
) -> list[int]:
    """Find the titles and footnotes among the `lone` rows, which have one filled cell.

    A row with only a name or an id is data. So a note needs text that no full row has in that
    column, and also a position or a wording that marks it as a note.
    """
    if not len(lone):
        return []
    is_full = ~dropped
    is_full[lone] = False
    full = np.flatnonzero(is_full)
    if not len(full):
        return []
    titles = ["".join(row.fields).split() for row in layout.skipped]
    openings = {words[0] for words in titles if len(words) > 1}
    notes = []
    for row in map(int, lone[-100 * _MOST_NOTES :]):
        cells = ((column, label_text(column[row]).strip()) for column in columns)
        column, text = next(cell for cell in cells if not BLANK.match(cell[1]))
        if column.dtype != pl.String or not is_name(text):
            continue
        after = int(np.searchsorted(full, row))
        before = int(full[after - 1]) if after else -1
        others = [cell or "0" for cell in column[full[:_MOST_NOTES]]]
        is_phrase = len(text.split()) > np.median([len(cell.split()) for cell in others])
        among_numbers = all(map(is_value, others))
        if after == len(full):
            # A footnote is set off if blank or dropped lines stand between it and the table.
            set_off = lines[row] - lines[before] > np.count_nonzero(~dropped[before:row])
            marked = bool(_NOTE.match(text)) or (is_phrase and (set_off or among_numbers))
        elif any(dropped[row + 1 : h].all() for h in headers if 0 < h - row < 4) and not titles:
            marked = among_numbers or (is_phrase and len(text.split()) > 2)
        else:
            marked = is_phrase and text.split()[0] in openings
        if marked and not ((column == column[row]).fill_null(False).to_numpy() & is_full).any():
            notes.append(row)
    return notes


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
    wanted = _tidy_titles(titles)
    names = distinct_names(wanted)
    for before, after in zip(wanted, names, strict=True):
        if before != after:
            message = f"The name {before!r} is repeated, so a later column is called {after!r}."
            notices.append(Notice("repeated_name", after, message))
    return names
