"""What `inspect` prints."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.text import Text

from fairsift._evaluation.inspection import Inspection
from fairsift._report.terminal import new_table, printable, say


def show_inspection(console: Console, inspection: Inspection, inferred: Mapping[str, Any]) -> None:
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
