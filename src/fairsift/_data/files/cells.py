"""A file's cells as they were saved, under their names and without what is not data."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairsift._arrays import Ints
from fairsift._data.files.layout import BLANK, Layout
from fairsift._data.table.names import distinct_names
from fairsift._errors import InputError, Notice

_TOTAL = r"(?i)^\s*(?:grand |overall )?(?:totals?|sum|summe|gesamt):?\s*$"


@dataclass(frozen=True, eq=False)
class Cells:
    """`lines` holds each row's line in the file, and `inferred` how the file was understood.

    `spelt_by_us` names text columns whose numbers the file held as numbers, and not as text.
    """

    frame: pl.DataFrame
    lines: Ints
    inferred: dict[str, Any]
    notices: list[Notice] = field(default_factory=list)
    spelt_by_us: frozenset[str] = frozenset()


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
        raise InputError("The table has no rows of data. Check that it was saved in full.")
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


def unnamed(position: int) -> str:
    return f"unnamed_{position + 1}"


def lines_text(lines: Sequence[int], most: int = 5) -> str:
    rest = f" and {len(lines) - most:,} more" if len(lines) > most else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:most]))}{rest}"


def _blank(column: pl.Series) -> np.ndarray:
    if column.dtype != pl.String:
        return column.is_null().to_numpy()
    return column.str.contains(BLANK).fill_null(True).to_numpy()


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
    wanted = [" ".join(title.split()) or unnamed(i) for i, title in enumerate(titles)]
    names = distinct_names(wanted)
    for before, after in zip(wanted, names, strict=True):
        if before != after:
            message = f"The name {before!r} is repeated, so a later column is called {after!r}."
            notices.append(Notice("repeated_name", after, message))
    return names
