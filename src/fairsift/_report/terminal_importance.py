"""An importance document as a bar chart in the terminal."""

import io

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._report.importance import (
    GAP_NAMES,
    Document,
    attribute_names,
    caption,
    decimals_for,
    excludes_zero,
    stands_out,
)
from fairsift._report.terminal import new_table, printable, say

_EIGHTHS = " ▏▎▍▌▋▊▉"


def show_importance(console: Console, document: Document) -> None:
    say(console, f"{document['measure']}.", f"{document['method']}: ")
    console.print()
    console.print(_chart(document, console))
    console.print()
    rows = document["rows"]
    held_out = f", {rows['holdout']:,} of them held out" if rows["holdout"] else ""
    say(console, f"{caption(document)} {rows['all']:,} rows{held_out}; seed {document['seed']}.")
    if document["excluded"]:
        say(console, ", ".join(document["excluded"]), "Not used: ")
    attributes = attribute_names(document)
    for position, attribute in enumerate(attributes):
        console.print()
        say(console, "what each column adds to the gaps between the groups.", f"{attribute}: ")
        console.print()
        console.print(_gaps(document, position))
    if attributes:
        console.print()
        say(
            console,
            "A plus means that the gap is wider with the column than with it shuffled, and * that "
            "the 95% interval excludes zero. Reveals is the AUC with which the column alone picks "
            "out a group: 0.5 is a coin toss.",
        )


def importance_text(document: Document) -> str:
    text = io.StringIO()
    show_importance(Console(file=text, width=100, markup=False, force_jupyter=False), document)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _chart(document: Document, console: Console) -> Table:
    entries, decimals = document["importances"], decimals_for(document)
    has_p = "p_value" in entries[0]
    table = new_table(["column"], ["importance", "low", "high", *["p"] * has_p])
    table.add_column("", overflow="crop")
    for column in table.columns[1:]:
        column.no_wrap = True
    values = [0.0, *(entry["value"] for entry in entries)]
    width = min(30, max(8, console.width - 60))
    scale = width / ((max(values) - min(values)) or 1)
    for entry in entries:
        numbers = [f"{entry[key]:z.{decimals}f}" for key in ("value", "low", "high")]
        if has_p:
            numbers.append(f"{entry['p_value']:.3f}")
        bar = _bar(entry["value"] * scale, round(-min(values) * scale), console.options.ascii_only)
        style = "blue" if stands_out(entry) else "dim"
        table.add_row(Text(printable(entry["column"])), *numbers, Text(bar, style))
    return table


def _bar(length: float, zero: int, ascii_only: bool) -> str:
    """To the left of `zero` if it is negative."""
    full, axis = "#|" if ascii_only else "█│"
    if length < 0:
        return (full * round(-length)).rjust(zero) + axis
    whole, eighths = divmod(round(8 * length), 8)
    return " " * zero + axis + full * whole + ("" if ascii_only else _EIGHTHS[eighths].strip())


def _gaps(document: Document, position: int) -> Table:
    gap_names = [f"{name} gap" for name in GAP_NAMES.values()]
    table = new_table(["column"], ["importance", *gap_names, "reveals"])
    decimals = decimals_for(document)
    for entry in document["importances"]:
        disparity = entry["sensitive"][position]
        gaps = [
            "n/a " if gap["value"] is None else f"{gap['value']:+z.3f}{' *'[excludes_zero(gap)]}"
            for gap in disparity["gaps"].values()
        ]
        reveals = "n/a" if disparity["reveals"] is None else f"{disparity['reveals']:.2f}"
        name = Text(printable(entry["column"]))
        table.add_row(name, f"{entry['value']:z.{decimals}f}", *gaps, reveals)
    return table
