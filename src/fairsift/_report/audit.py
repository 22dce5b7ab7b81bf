"""The page and the terminal view of `audit`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairsift._documents.audit import (
    AuditDocument,
    AuditedAttribute,
    AuditedGroup,
)
from fairsift._documents.figures import Estimate
from fairsift._report.account import listed
from fairsift._report.charts import Row, interval_chart, text_width
from fairsift._report.numbers import number
from fairsift._report.pages import render
from fairsift._report.pair_charts import CONVENTIONS
from fairsift._report.provenance import alerts, data_facts
from fairsift._report.terminal import cell, new_table, printable, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What the first printed sheet has room for.
_MOST_CHARTS, _MOST_BARS, _MOST_EMS = 2, 8, 1_150
_TESTS = {
    "fisher": "Each p is from Fisher's exact test, two-sided, against the reference group.",
    "fisher_effective_rows": (
        "Each p is from Fisher's test, two-sided, against the reference group. Since rows are "
        "weighted, repeated or shared between groups, it uses the number of independent rows that "
        "each group is worth, and is approximate."
    ),
}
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


class Measure(NamedTuple):
    key: str
    name: str
    meaning: str
    decimals: int = 3


ERRORS = (
    Measure("fnr", "False negative rate", "Refused, of favourable outcomes"),
    Measure("fpr", "False positive rate", "Approved, of unfavourable ones"),
)
SCORES = (
    Measure("gmean", "G-mean", "Accuracy of decisions"),
    Measure(
        "consistency",
        "Consistency",
        "Like decisions for rows with like values in the other columns",
    ),
)


def rates_of(attribute: AuditedAttribute) -> list[Measure]:
    chosen = Measure("ratio_to_reference", "Ratio to the reference", "Of approval rates")
    linear = Measure("selection_rate_linear", "Linear estimate", "Of the approval rate")
    return [
        Measure("selection_rate", "Approval rate", "The selection rate"),
        *[linear] * (attribute.linear_gap is not None),
        Measure("impact_ratio", "Adverse impact ratio", "Over the highest rate"),
        *[chosen] * attribute.reference_chosen,
        Measure("shortfall", "Shortfall", "Approvals short of the reference's rate", 0),
    ]


def caveat(document: AuditDocument) -> str:
    if document.origin.target:
        return "The figures show differences between groups, and not their causes."
    return (
        "No outcome was given, so accuracy and error rates are unknown. The figures show "
        "differences between groups, and not their causes."
    )


def test_note(document: AuditDocument) -> str:
    return _TESTS[document.test]


def p_figure(p_value: float) -> str:
    if math.isnan(p_value):
        return ""
    return "<0.001" if p_value < 0.001 else ">0.999" if p_value > 0.999 else f"{p_value:.3f}"


def count_text(group: AuditedGroup) -> str:
    """Rows that tie at a cut-off share an approval, so a count may not be whole."""
    text = f"{group.approved:,.1f}".removesuffix(".0") + f" of {group.rows:,}"
    share = group.share_without_outcome
    return f"{text}, {share:.0%} with no outcome" if share else text


def ratio_chart(
    attribute: AuditedAttribute, groups: Sequence[AuditedGroup], most: int | None = None
) -> "Figure | None":
    """The lowest first. Tiny groups are drawn only if they are all that there is to compare."""
    measure = rates_of(attribute)[-2]
    large = [group for group in groups if not group.small]
    shown = [g for g in (large if len(large) > 1 else groups) if g.estimate(measure.key).defined]
    shown.sort(key=lambda group: group.estimate(measure.key).value)
    rows = [
        Row(group.group, [("selected", estimate)], number(estimate.value))
        for group in shown[:most]
        for estimate in [group.estimate(measure.key)]
    ]
    some = f": lowest {len(rows)} of {len(shown)}" if len(rows) < len(shown) else ""
    about = f"{measure.name} by {attribute.name}"
    return interval_chart(f"{attribute.name}{some}", rows, CONVENTIONS, about)


def audit_page(document: AuditDocument) -> str:
    own = [each for each in document.attributes if not each.intersection]
    warned, n_first = alerts(document.warnings), 0
    used = sum(map(text_width, warned))
    for text in document.findings:
        used += text_width(text)
        n_first += used <= _MOST_EMS or n_first < 2
    return render(
        "audit.html",
        run=document,
        title=f"Decisions in the column {listed([document.prediction], 60)}",
        facts=data_facts(document.origin, document.rows, [each.name for each in own]),
        alerts=warned,
        caveat=caveat(document),
        findings=document.findings[:n_first],
        later_findings=document.findings[n_first:],
        drawn=sorted(own, key=lambda each: each.concern(document.groups_of(each)))[:_MOST_CHARTS],
        most_bars=_MOST_BARS,
        ratio_chart=ratio_chart,
        rates_of=rates_of,
        p_figure=p_figure,
        count_text=count_text,
        test_note=test_note(document),
        ERRORS=ERRORS,
        SCORES=SCORES,
        SMD=Measure(
            "standardised_mean_difference",
            "Standardised mean difference",
            "Of scores, from the reference",
            2,
        ),
    )


def show_audit(console: Console, document: AuditDocument) -> None:
    for text in (*document.findings, caveat(document)):
        say(console, text)
        console.print()
    for attribute in document.attributes:
        say(console, f"the reference is {attribute.reference}.", f"{attribute.name}: ")
        measures = [*rates_of(attribute), *(ERRORS if document.origin.target else ())]
        console.print(_group_table(document.groups_of(attribute), measures))
        console.print()
    for key, name, meaning, _ in SCORES:
        if (score := document.estimate(key)).defined:
            say(console, f"{score.value:.3f} ({_interval(score, 3)}). {meaning}.", f"{name}: ")
    console.print(Text(f"{_KEY} {test_note(document)}", "dim"))


def _group_table(groups: Sequence[AuditedGroup], measures: Sequence[Measure]) -> Table:
    """Each figure above its interval. Small groups come last, below a line."""
    table = new_table(["group"], [*(_HEADINGS[each.key] for each in measures), "p"])
    for small in False, True:
        for group in (group for group in groups if group.small is small):
            cells = [
                f"{cell(each.value, f'z,.{decimals}f')}\n{_interval(each, min(decimals, 2))}"
                for key, _, _, decimals in measures
                for each in [group.estimate(key)]
            ]
            name = f"{printable(group.group)}{' (small)' * small}\n{count_text(group)}"
            table.add_row(Text(name), *cells, p_figure(group.p_value))
        table.add_section()
    return table


def _interval(estimate: Estimate, decimals: int) -> str:
    return f"{estimate.low:.{decimals}f},{estimate.high:.{decimals}f}" if estimate.defined else ""
