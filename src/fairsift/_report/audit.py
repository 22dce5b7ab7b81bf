"""The page and the terminal view of `audit`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.amounts import AmountAuditDocument
from fairsift._documents.audit import (
    AuditDocument,
    AuditedAttribute,
    AuditedGroup,
    Stratum,
    StratumGroup,
    is_below_the_line,
)
from fairsift._documents.figures import Estimate
from fairsift._report import adjusted, labels
from fairsift._report.amount_audit import amount_audit_page, show_amount_audit
from fairsift._report.charts import ChartRow, interval_chart
from fairsift._report.labels import Heading, listed, number, p_figure
from fairsift._report.pages import render
from fairsift._report.pair_charts import CONVENTIONS
from fairsift._report.sheet import alerts, data_facts, first_findings
from fairsift._report.terminal import cell, interval_cell, new_table, printable, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What fits on the first printed sheet: charts, and rows in each chart.
_MOST_CHARTS, _MOST_BARS = 2, 8
# The most strata that the terminal prints, that a page shows expanded, and that a page lists.
_MOST_PRINTED, _MOST_OPEN, _MOST_LISTED = 8, 12, 1_000
_TESTS = {
    "fisher": "Each p is from Fisher's exact test, two-sided, against the reference group.",
    "fisher_effective_rows": (
        "Each p is from Fisher's test, two-sided, against the reference group. Since rows are "
        "weighted, repeated or shared between groups, it uses the number of independent rows that "
        "each group is worth, and is approximate."
    ),
}
_SCORES = labels.DECISION_ACCURACY, labels.LIKE_TREATMENT
_KEY = (
    "Below each figure is its 95% interval. Impact ratio: the share approved, over the highest "
    "group's. Shortfall: how many more would be approved at the reference's rate."
)


def _ratio_of(attribute: AuditedAttribute) -> Heading:
    return labels.RATIO_TO_REFERENCE if attribute.reference_chosen else labels.RATIO_TO_HIGHEST


def rates_of(attribute: AuditedAttribute) -> list[Heading]:
    """Return the headings of the approval figures to show for an attribute."""
    headings = [labels.APPROVAL_RATE]
    if attribute.linear_gap is not None:
        headings.append(labels.LINEAR_RATE)
    headings.append(labels.RATIO_TO_HIGHEST)
    if attribute.reference_chosen:
        headings.append(labels.RATIO_TO_REFERENCE)
    return [*headings, labels.SHORTFALL]


def caveat(document: AuditDocument) -> str:
    """Return the statement of what an audit cannot show."""
    text = "The figures show differences between groups, and not their causes."
    if document.controls:
        text += f" {adjusted.CAVEAT}"
    if document.origin.target:
        return text if document.has_error_rates else f"These rows give no error rates. {text}"
    return f"No outcome was given, so accuracy and error rates are unknown. {text}"


def count_text(group: AuditedGroup | StratumGroup) -> str:
    """Format a group's approvals as "12 of 40".

    Rows that tie at a cut-off are approved in part, so the count may not be a whole number.
    """
    text = f"{group.approved:,.1f}".removesuffix(".0") + f" of {group.rows:,}"
    share = group.share_without_outcome if isinstance(group, AuditedGroup) else 0
    return f"{text}, {share:.0%} with no outcome" if share else text


def _largest(strata: Sequence[Stratum], start: int, stop: int) -> list[Stratum]:
    """Return the strata whose rank by size is in [start, stop), in their original order."""
    places = sorted(range(len(strata)), key=lambda place: -strata[place].rows)[start:stop]
    return [strata[place] for place in sorted(places)]


def ratio_chart(
    attribute: AuditedAttribute, groups: Sequence[AuditedGroup], most: int | None = None
) -> "Figure | None":
    """Chart each group's ratio with its interval, the lowest first.

    Tiny groups are drawn only if fewer than two groups are larger.
    """
    measure = _ratio_of(attribute)
    large = [group for group in groups if not group.small]
    shown = [g for g in (large if len(large) > 1 else groups) if g.estimate(measure.key).defined]
    shown.sort(key=lambda group: group.estimate(measure.key).value)
    estimates = {group.group: group.estimate(measure.key) for group in shown[:most]}
    rows = [ChartRow(name, [("selected", e)], number(e.value)) for name, e in estimates.items()]
    some = f": lowest {len(rows)} of {len(shown)}" if len(rows) < len(shown) else ""
    about = f"{measure.name} by {attribute.name}"
    return interval_chart(f"{attribute.name}{some}", rows, CONVENTIONS, about)


def audit_page(document: AuditDocument | AmountAuditDocument) -> str:
    """Render an audit as HTML, with as many findings on the first sheet as fit there."""
    if isinstance(document, AmountAuditDocument):
        return amount_audit_page(document)
    own = [each for each in document.attributes if not each.intersection]
    warned = alerts(document.warnings)
    findings, later = first_findings(document.findings, warned)
    return render(
        "audit.html",
        run=document,
        title=f"Decisions in the column {listed([document.prediction], 60)}",
        facts=data_facts(document.origin, document.rows, [each.name for each in own]),
        alerts=warned,
        caveat=caveat(document),
        findings=findings,
        later_findings=later,
        drawn=sorted(own, key=lambda each: each.concern(document.groups_of(each)))[:_MOST_CHARTS],
        most_bars=_MOST_BARS,
        ratio_chart=ratio_chart,
        rates_of=rates_of,
        count_text=count_text,
        test_note=_TESTS[document.test],
        SCORES=_SCORES,
        open_strata=_largest(document.strata, 0, _MOST_OPEN),
        folded_strata=_largest(document.strata, _MOST_OPEN, _MOST_LISTED),
        is_below_the_line=is_below_the_line,
        adjusted_headings=adjusted.adjusted_headings(None),
    )


def show_audit(console: Console, document: AuditDocument | AmountAuditDocument) -> None:
    if isinstance(document, AmountAuditDocument):
        show_amount_audit(console, document)
        return
    for text in (*document.findings, caveat(document)):
        say(console, text)
        console.print()
    for attribute in document.attributes:
        say(console, f"the reference is {attribute.reference}.", f"{attribute.name}: ")
        measures = [*rates_of(attribute), *(labels.ERROR_RATES if document.has_error_rates else ())]
        console.print(_group_table(document.groups_of(attribute), measures))
        console.print()
        if document.strata and not attribute.intersection:
            _show_strata(console, document, attribute)
        adjusted.show_adjusted(console, document, attribute)
    for each in _SCORES:
        if (score := document.estimate(each.key)).defined:
            text = f"{score.value:.3f} ({interval_cell(score, '.3f')}). {each.meaning}."
            say(console, text, f"{each.name}: ")
    console.print(Text(f"{_KEY} {_TESTS[document.test]}", "dim"))


def _group_table(groups: Sequence[AuditedGroup], measures: Sequence[Heading]) -> Table:
    """Build a table with each figure above its interval, and with small groups last."""
    table = new_table(["group"], [*(each.short for each in measures), "p"])
    for small in False, True:
        for group in (group for group in groups if group.small is small):
            cells = [_cell(group.estimate(each.key), each.decimals) for each in measures]
            remark = " (small)" if small else ""
            name = f"{printable(group.group)}{remark}\n{count_text(group)}"
            table.add_row(Text(name), *cells, p_figure(group.p_value))
        table.add_section()
    return table


def _show_strata(console: Console, document: AuditDocument, attribute: AuditedAttribute) -> None:
    """Print the crude and adjusted ratios, and then the rates in the largest strata."""
    say(console, label=f"{attribute.name}, within {listed(document.within)}:")
    table = new_table(["group"], ["crude\nratio", "adjusted\nratio", "95%\ninterval", "p"])
    for group in document.groups_of(attribute):
        if group.group != attribute.reference:
            found = group.stratified
            ratios = map(cell, (group.ratio_to_reference, found.ratio))
            interval = interval_cell(Estimate(found.ratio, found.low, found.high), ".2f")
            table.add_row(Text(printable(group.group)), *ratios, interval, p_figure(found.p_value))
    console.print(table)
    console.print()
    shown = _largest(document.strata, 0, _MOST_PRINTED)
    headings = [labels.APPROVAL_RATE.short, labels.RATIO_TO_HIGHEST.short]
    table = new_table(["stratum", "group"], ["approved", *headings])
    for stratum in shown:
        for place, each in enumerate(stratum.groups_of(attribute)):
            names = (Text(printable(n)) for n in ("" if place else stratum.stratum, each.group))
            rates = map(cell, (each.selection_rate, each.impact_ratio))
            table.add_row(*names, count_text(each), *rates)
    console.print(table)
    if len(shown) < len(document.strata):
        say(console, f"These are the largest of {len(document.strata):,}. --json has them all.")
    console.print()


def _cell(estimate: Estimate, decimals: int) -> str:
    interval = interval_cell(estimate, f".{min(decimals, 2)}f")
    return f"{cell(estimate.value, f'z,.{decimals}f')}\n{interval}"
