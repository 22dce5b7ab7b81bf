"""Result documents as terminal text. Users' text is never read as markup or control codes."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_MEANINGS = {
    "gmean": "accuracy: the geometric mean of sensitivity and specificity",
    "discrimination_score": "1 - the gap between groups in the share approved",
    "consistency": "how often similar rows get the same decision",
    "fpr_balance": "1 - the gap between groups in false positive rate",
    "fnr_balance": "1 - the gap between groups in false negative rate",
}
_STOPS = {
    "interrupt": "The run was interrupted, and this is the best so far.",
    "time_limit": "The search reached its time limit, and this is the best so far.",
}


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


def show_selection(console: Console, document: Mapping[str, Any]) -> None:
    if document["stopped"]:
        say(console, label=_STOPS[document["stopped"]], style="bold yellow")
    for key, label in ("selected", "Kept"), ("dropped", "Dropped"), ("excluded", "Not candidates"):
        if document[key] or key == "dropped":
            say(console, ", ".join(document[key]) or "none", f"{label} ({len(document[key])}): ")
    rows = document["rows"]
    table = _table(
        ["1 is best"],
        ["Held-out\nall", "\nkept", "\nchange", "Search\nall", "\nkept", "\nchange"],
    )
    for measure in _MEANINGS:
        held_out, search = (_compared(document[side], measure) for side in ("holdout", "search"))
        table.add_row(measure, *held_out, *search)
    console.print()
    console.print(table)
    console.print()
    say(console, f"{rows['holdout']:,} rows that the search never saw.", "Held-out: ")
    say(
        console,
        f"{document['evaluations']:,} subsets cross-validated on {rows['search']:,} rows, with "
        f"seed {document['seed']}. These scores flatter the winner.",
        "Search: ",
    )
    for measure, meaning in _MEANINGS.items():
        console.print(Text(f"  {measure:<22}{meaning}", "dim"), soft_wrap=True)


def show_audit(console: Console, document: Mapping[str, Any]) -> None:
    scores = _table(["1 is best"], ["score"])
    scores.add_column("", style="dim")
    for measure, meaning in _MEANINGS.items():
        scores.add_row(measure, _number(document["scores"][measure]), meaning)
    groups = _table(["attribute", "group"], ["rows", "approved", "FPR", "FNR", "impact ratio"])
    for group in document["groups"]:
        groups.add_row(
            Text(printable(group["attribute"])),
            Text(printable(group["group"])),
            f"{group['rows']:,}",
            *(_number(group[key]) for key in ("selection_rate", "fpr", "fnr", "impact_ratio")),
        )
    console.print(scores)
    console.print()
    console.print(groups)


def _table(names: list[str], numbers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(heading, overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", overflow="fold")
    return table


def _compared(comparison: Mapping[str, Any], measure: str) -> list[str]:
    before, after = comparison["all_features"][measure], comparison["selected"][measure]
    change = "" if before is None or after is None else f"{round(after, 3) - round(before, 3):+.3f}"
    return [_number(before), _number(after), change]


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"
