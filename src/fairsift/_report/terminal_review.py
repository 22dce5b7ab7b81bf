"""The results of `audit` and `compare` as terminal text."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.audit import AuditDocument, AuditedGroup
from fairsift._documents.comparison import ComparisonDocument
from fairsift._documents.figures import Estimate
from fairsift._documents.storage import ReviewDocument
from fairsift._report import audit, comparison
from fairsift._report.terminal import cell, new_table, printable, say
from fairsift._report.terminal_pair import show_pair, show_verdict

_HEADINGS = {
    "selection_rate": "approved",
    "selection_rate_linear": "linear\nestimate",
    "impact_ratio": "impact\nratio",
    "ratio_to_reference": "ratio to\nreference",
    "shortfall": "shortfall",
    "fnr": "FNR",
    "fpr": "FPR",
}
_KEY = (
    "Below each figure is its 95% interval. Impact ratio: the share approved, over the highest "
    "group's. Shortfall: how many more would be approved at the reference's rate."
)


def show_review(console: Console, document: ReviewDocument) -> None:
    if isinstance(document, AuditDocument):
        _show_audit(console, document)
    else:
        _show_comparison(console, document)


def _show_comparison(console: Console, document: ComparisonDocument) -> None:
    pairs = comparison.pairs_of(document)
    say(console, f"{document.current_score}, on {document.rows:,} rows.", "In use: ")
    say(console, document.origin.decisions)
    say(console, comparison.CAVEAT, "Note: ")
    for pair in pairs:
        console.print()
        show_pair(console, pair)
        console.print()
        show_verdict(console, pair.verdict, f"{pair.selected}: ")
    if len(pairs) > 1:
        console.print()
        verdicts = "; ".join(f"{p.selected}, {p.verdict.headline.lower()}" for p in pairs)
        say(console, f"{verdicts}.", f"Allowing for {len(pairs)} alternatives: ")


def _show_audit(console: Console, document: AuditDocument) -> None:
    for text in (*document.findings, audit.caveat(document)):
        say(console, text)
        console.print()
    for attribute in document.attributes:
        say(console, f"the reference is {attribute.reference}.", f"{attribute.name}: ")
        measures = [*audit.rates_of(attribute), *(audit.ERRORS if document.origin.target else ())]
        console.print(_group_table(document.groups_of(attribute), measures))
        console.print()
    for key, name, meaning, _ in audit.SCORES:
        if (score := document.estimate(key)).defined:
            say(console, f"{score.value:.3f} ({_interval(score, 3)}). {meaning}.", f"{name}: ")
    console.print(Text(f"{_KEY} {audit.test_note(document)}", "dim"))


def _group_table(groups: Sequence[AuditedGroup], measures: Sequence[audit.Measure]) -> Table:
    """Each figure above its interval. Small groups come last, below a line."""
    table = new_table(["group"], [*(_HEADINGS[each.key] for each in measures), "p"])
    for small in False, True:
        for group in (group for group in groups if group.small is small):
            cells = [
                f"{cell(each.value, f'z,.{decimals}f')}\n{_interval(each, min(decimals, 2))}"
                for key, _, _, decimals in measures
                for each in [group.estimate(key)]
            ]
            name = f"{printable(group.group)}{' (small)' * small}\n{audit.count_text(group)}"
            table.add_row(Text(name), *cells, audit.p_figure(group.p_value))
        table.add_section()
    return table


def _interval(estimate: Estimate, decimals: int) -> str:
    return f"{estimate.low:.{decimals}f},{estimate.high:.{decimals}f}" if estimate.defined else ""
