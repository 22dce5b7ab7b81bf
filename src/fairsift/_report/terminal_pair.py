"""A verdict, and two models side by side, as terminal text."""

from rich.console import Console
from rich.text import Text

from fairsift._documents.figures import Estimate, Verdict
from fairsift._report.pair import Cell, Pair, verdict_texts
from fairsift._report.terminal import cell, new_table, printable, say

_STYLES = {"improved": "bold green", "trade_off": "bold yellow", "worse": "bold red"}
_KEY = (
    "Demographic parity, equal opportunity and predictive equality are the gaps between groups in "
    "approval rate, false negative rate and false positive rate: smaller is better."
)


def show_verdict(console: Console, verdict: Verdict, prefix: str = "") -> None:
    first, rest = verdict_texts(verdict)
    say(console, first, f"{prefix}{verdict.headline}: ", _STYLES.get(verdict.outcome, "bold"))
    for note in filter(None, (rest, *verdict.notes)):
        say(console, f"  {note}")


def show_pair(console: Console, pair: Pair) -> None:
    names = [pair.selected] if pair.same else [pair.baseline, pair.selected, "change"]
    table = new_table([pair.rows.capitalize()], [*map(printable, names), "95% interval"])
    for attribute in pair.attributes:
        table.add_row(Text(printable(attribute.attribute), "bold"))
        for each in pair.gaps(attribute):
            table.add_row(f"  {each.name}", *_cells(each, pair.same))
        if attribute.linear:
            linear = Cell("Linear estimate", "", attribute.linear.gap)
            table.add_row("  Parity, linear estimate", *_cells(linear, pair.same))
    for each in pair.overall:
        table.add_row(each.name, *_cells(each, pair.same))
    console.print(table)
    for attribute in pair.attributes if pair.compared.rows_without_outcome else ():
        shares = (f"{g.group} {g.share_without_outcome:.0%}" for g in attribute.groups if g.rows)
        say(console, f"Rows with no outcome, by {attribute.attribute}: {', '.join(shares)}.")
    console.print(Text(_KEY, "dim"), soft_wrap=True)


def _cells(shown: Cell, single: bool) -> list[str]:
    figure = shown.figure
    if single:
        return [cell(figure.selected.value), _interval(figure.selected, "z.3f")]
    before, after, change = figure.baseline.value, figure.selected.value, figure.change
    return [cell(before), cell(after), cell(change.value, "+z.3f"), _interval(change, "+z.3f")]


def _interval(estimate: Estimate, form: str) -> str:
    return f"{cell(estimate.low, form)},{cell(estimate.high, form)}" if estimate.defined else ""
