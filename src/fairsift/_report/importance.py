"""An importance document in words, and as a bar chart in the terminal."""

import io
import math
from typing import Literal

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.importance import Disparity, Gap, Importance, ImportanceDocument
from fairsift._report.terminal import cell, new_table, printable, say

GAP_NAMES = {"selection_rate": "approval", "fpr": "FPR", "fnr": "FNR"}
_EIGHTHS = " ▏▎▍▌▋▊▉"


def attribute_names(document: ImportanceDocument) -> list[str]:
    return [each["attribute"] for each in document["importances"][0].get("sensitive", ())]


def decimals_for(document: ImportanceDocument) -> int:
    """Enough for three digits of the largest value."""
    largest = max(max(-entry["low"], entry["high"]) for entry in document["importances"])
    return min(8, max(0, 2 - math.floor(math.log10(largest)))) if largest else 3


def excludes_zero(gap: Gap) -> bool:
    return (gap["low"] or 0) > 0 or (gap["high"] or 0) < 0


def stands_out(entry: Importance) -> bool:
    """Whether a column's importance is clearly above zero."""
    return bool(entry["p_value"] <= 0.05 if "p_value" in entry else entry["low"] > 0)


def mean_gap(disparity: Disparity, key: Literal["value", "low", "high"] = "value") -> float:
    """Over the gaps that are defined. The means of their ends make a cautious interval."""
    values = [value for gap in disparity["gaps"].values() if (value := gap[key]) is not None]
    return sum(values) / len(values) if values else math.nan


def caption(document: ImportanceDocument) -> str:
    if document["method"] == "impurity":
        return "95% intervals cover the randomness of the trees only. Noise scores above zero."
    if document["method"] == "null":
        return "95% intervals. The p-values are corrected for the number of columns."
    return "95% intervals. A column of pure noise scores about zero."


def show_importance(console: Console, document: ImportanceDocument) -> None:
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


def importance_text(document: ImportanceDocument) -> str:
    text = io.StringIO()
    show_importance(Console(file=text, width=100, markup=False, force_jupyter=False), document)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _chart(document: ImportanceDocument, console: Console) -> Table:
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
        numbers = [f"{n:z.{decimals}f}" for n in (entry["value"], entry["low"], entry["high"])]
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


def _gaps(document: ImportanceDocument, position: int) -> Table:
    gap_names = [f"{name} gap" for name in GAP_NAMES.values()]
    table = new_table(["column"], ["importance", *gap_names, "reveals"])
    decimals = decimals_for(document)
    for entry in document["importances"]:
        disparity = entry["sensitive"][position]
        gaps = [
            "n/a " if gap["value"] is None else f"{gap['value']:+z.3f}{' *'[excludes_zero(gap)]}"
            for gap in disparity["gaps"].values()
        ]
        name = Text(printable(entry["column"]))
        table.add_row(
            name, f"{entry['value']:z.{decimals}f}", *gaps, cell(disparity["reveals"], ".2f")
        )
    return table
