"""Helpers for terminal output, and the view of `inspect`.

Users' text is never interpreted as markup or as control codes.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.audit import Inspection
from fairsift._documents.figures import Estimate

# A function that prints a document to the terminal.
View: TypeAlias = Callable[[Console, Any], None]


def plain_console(*, stderr: bool = False) -> Console:
    """Create a console that interprets no markup or emoji codes, and highlights nothing."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Replace control codes, line breaks and other invisible characters with escape sequences."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(console: Console, text: str = "", label: str = "", style: str = "bold") -> None:
    """Print a styled `label` and the `text` as one line.

    Wrapping is left to the terminal, so that the line can be copied whole.
    """
    console.print(Text.assemble((printable(label), style), printable(text)), soft_wrap=True)


def new_table(names: list[str], numbers: list[str]) -> Table:
    """Create a table with left-aligned columns of `names`, then right-aligned `numbers`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def cell(value: float | None, form: str = "z.3f") -> str:
    """Format a number for a table, or as "n/a" if it is undefined."""
    return "n/a" if value is None or math.isnan(value) else format(value, form)


def interval_cell(estimate: Estimate, form: str) -> str:
    return f"{cell(estimate.low, form)},{cell(estimate.high, form)}" if estimate.defined else ""


def show_inspection(console: Console, inspection: Inspection) -> None:
    inferred = inspection.inferred
    how = ", ".join(
        f"{key.replace('_', ' ')} {value!r}"
        for key, value in inferred.items()
        if key != "columns" and value is not None
    )
    say(console, f" ({how})", f"{inspection.rows:,} rows and {len(inspection.columns):,} columns")
    notes = {name: list(remarks) for name, remarks in inferred["columns"].items()}
    for notice in inspection.warnings:
        notes.setdefault(notice.column, []).insert(0, notice.code.replace("_", " "))
    table = new_table(["column", "kind"], ["missing", "distinct"])
    table.add_column("notes", overflow="fold")
    for column in inspection.columns:
        table.add_row(
            Text(printable(column.name)),
            column.kind,
            f"{column.missing:,}",
            f"{column.distinct:,}",
            Text(printable("; ".join(dict.fromkeys(notes.get(column.name, ()))))),
        )
    console.print()
    console.print(table)
    console.print()
    for each in inspection.detectable:
        say(console, each.text)
