"""The page and the terminal view of `audit --amount`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from fairsift._documents.amounts import AmountAuditDocument, AuditedAmount, AuditedAmountAttribute
from fairsift._report import adjusted, labels
from fairsift._report.charts import MOST_ROWS, box_chart
from fairsift._report.labels import Heading, counted, listed, number
from fairsift._report.pages import render
from fairsift._report.sheet import alerts, amount_facts, first_findings
from fairsift._report.terminal import new_table, printable, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What fits on the first printed sheet: charts, and groups in each chart.
_MOST_CHARTS, _MOST_BOXES = 2, 6
_KEY = (
    "Below each figure is its 95% interval. The standardised difference is from the reference's "
    "mean, in standard deviations of all the amounts."
)


def caveat(document: AmountAuditDocument) -> str:
    """Return the statement of what an audit of amounts cannot show."""
    text = "The figures show differences between groups, and not their causes."
    if document.origin.target:
        text += " Where groups' outcomes differ, equal amounts and equal outcome ratios conflict."
    return f"{text} {adjusted.CAVEAT}" if document.controls else text


def _headings(document: AmountAuditDocument, attribute: AuditedAmountAttribute) -> list[Heading]:
    has_outcome = document.estimate(labels.OUTCOME_RATIO.key).defined
    return labels.amount_headings(document.decimals, attribute.estimated, has_outcome)


def distribution_chart(
    name: str, groups: Sequence[AuditedAmount], decimals: int, most: int = MOST_ROWS
) -> "Figure | None":
    """Draw a box plot of the largest groups, from the lowest mean to the highest."""
    groups = [group for group in groups if group.percentiles]
    large = [group for group in groups if not group.small]
    shown = sorted(large if len(large) > 1 else groups, key=lambda group: -group.rows)[:most]
    boxes = [
        (each.group, each.percentiles, each.mean, f"mean {number(each.mean, decimals)}")
        for each in sorted(shown, key=lambda group: group.mean)
    ]
    some = f": largest {len(shown)} of {len(groups)}" if len(shown) < len(groups) else ""
    return box_chart(f"{name}{some}", boxes, f"The distribution of the amounts by {name}")


def amount_audit_page(document: AmountAuditDocument) -> str:
    own = [each for each in document.attributes if not each.intersection]
    widest = sorted(own, key=lambda each: -each.standardised_gap.value)
    warned = alerts(document.warnings)
    findings, later = first_findings(document.findings, warned)
    return render(
        "amount_audit.html",
        run=document,
        title=f"Amounts in the column {listed([document.prediction], 60)}",
        facts=amount_facts(document.origin, document.rows, [each.name for each in own]),
        alerts=warned,
        caveat=caveat(document),
        findings=findings,
        later_findings=later,
        drawn=widest[:_MOST_CHARTS],
        most_boxes=_MOST_BOXES,
        distribution_chart=distribution_chart,
        headings_of=lambda attribute: _headings(document, attribute),
        adjusted_headings=adjusted.adjusted_headings(document.decimals),
    )


def show_amount_audit(console: Console, document: AmountAuditDocument) -> None:
    for text in (*document.findings, f"{document.origin.decisions} {caveat(document)}"):
        say(console, text)
        console.print()
    for attribute in document.attributes:
        say(console, f"the reference is {attribute.reference}.", f"{attribute.name}: ")
        headings = _headings(document, attribute)
        table = new_table(["group"], [each.short for each in headings])
        for group in sorted(document.groups_of(attribute), key=lambda group: group.small):
            name = f"{printable(group.group)}{' (small)' * group.small}"
            cells = [adjusted.stacked_cell(group.estimate(h.key), h.decimals) for h in headings]
            table.add_row(Text(f"{name}\n{counted(group.rows, 'row')}"), *cells)
        console.print(table)
        console.print()
        adjusted.show_adjusted(console, document, attribute, document.decimals)
    ratio = " The outcome ratio is the total outcome over the total amount."
    console.print(Text(_KEY + ratio * bool(document.origin.target), "dim"))
