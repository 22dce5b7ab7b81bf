"""Result documents as terminal text. Users' text is never read as markup or control codes."""

import math
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.audit import AuditDocument, AuditedGroup, Inspection, Interval
from fairsift._documents.figures import Estimate
from fairsift._documents.storage import json_text
from fairsift._errors import Notice

_Document = TypeVar("_Document")
_MEANINGS = {
    "gmean": "accuracy: the geometric mean of sensitivity and specificity",
    "discrimination_score": "1 - the gap between groups in the share approved",
    "consistency": "how often similar rows get the same decision",
    "fpr_balance": "1 - the gap between groups in false positive rate",
    "fnr_balance": "1 - the gap between groups in false negative rate",
}
# For each heading: its key, and the formats of its value and of its interval.
_GROUP_COLUMNS = {
    "approved": ("selection_rate", ".3f", ".2f"),
    "FPR": ("fpr", ".3f", ".2f"),
    "FNR": ("fnr", ".3f", ".2f"),
    "impact\nratio": ("impact_ratio", ".3f", ".2f"),
    "shortfall": ("shortfall", ".0f", ".0f"),
    "SMD": ("standardised_mean_difference", ".2f", ".2f"),
}
_GROUP_KEY = (
    "Below each figure is its 95% interval. The reference is the group approved most; small "
    "groups, under 2% of the rows, do not count for that. Impact ratio: the share approved, over "
    "the reference's. Shortfall: how many more would be approved at the reference's rate. SMD: "
    "the mean prediction less the reference's, in standard deviations."
)


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """With escape codes, line breaks and other invisible characters spelt out."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(console: Console, text: str = "", label: str = "", style: str = "bold") -> None:
    """One line, left for the terminal to wrap so that it can be copied whole."""
    console.print(Text.assemble((printable(label), style), printable(text)), soft_wrap=True)


def show_warnings(console: Console, messages: Iterable[str]) -> None:
    for message in messages:
        say(console, message, "Warning: ", "bold yellow")


def show_notices(console: Console, notices: Iterable[Notice]) -> None:
    for notice in notices:
        if notice.code == "leak":
            say(console, notice.message, "WARNING, LIKELY LEAK: ", "bold red")
        else:
            show_warnings(console, [notice.message])


def present(
    document: _Document,
    show: Callable[[Console, _Document], None],
    json: bool,
    notices: Iterable[Notice] = (),
) -> None:
    """The document goes to standard output, and warnings to standard error."""
    if json:
        sys.stdout.write(json_text(document))
    else:
        show(plain_console(), document)
    show_notices(plain_console(stderr=True), notices)


def show_audit(console: Console, document: AuditDocument) -> None:
    scores = new_table(["1 is best"], ["score", "95% interval"])
    scores.add_column("", style="dim")
    for measure, meaning in _MEANINGS.items():
        interval = _interval(document.intervals[measure], ".3f")
        scores.add_row(measure, cell(document.scores[measure]), interval, meaning)
    console.print(scores)
    groups = [*document.groups, *document.intersections]
    for attribute in document.attributes:
        own = [group for group in groups if group.attribute == attribute.name]
        console.print()
        unknown = attribute.unknown_rows
        remark = f", and {unknown:,} rows have no known group" if unknown else ""
        say(console, f"the reference is {attribute.reference}{remark}.", f"{attribute.name}: ")
        console.print(_group_table(own))
    console.print()
    console.print(Text(_GROUP_KEY, "dim"))


def _group_table(groups: list[AuditedGroup]) -> Table:
    """Each figure above its interval. Small groups come last, below a line."""
    table = new_table(["group"], list(_GROUP_COLUMNS))
    for small in False, True:
        for group in (group for group in groups if group.small is small):
            cells = [
                f"{cell(getattr(group, key), 'z' + form)}\n{_interval(group.intervals[key], short)}"
                for key, form, short in _GROUP_COLUMNS.values()
            ]
            name = f"{printable(group.group)}\n{group.rows:,} rows{', small' * small}"
            table.add_row(Text(name), *cells)
        table.add_section()
    return table


def new_table(names: list[str], numbers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def cell(value: float | None, form: str = "z.3f") -> str:
    return "n/a" if value is None or math.isnan(value) else format(value, form)


def _interval(estimate: Estimate | Interval, form: str) -> str:
    low, high = estimate.low, estimate.high
    return "" if math.isnan(low) else f"{low:{form}},{high:{form}}"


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
