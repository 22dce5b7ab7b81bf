"""An audit's gaps before and after its controls, in words and in the terminal."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from fairsift._documents.audit import ALPHA, RegressedDecisions
from fairsift._documents.figures import Estimate
from fairsift._errors import quoted
from fairsift._report.labels import Heading, listed, number, p_figure
from fairsift._report.terminal import cell, interval_cell, new_table, printable, say

# The words describe this many groups of an attribute.
_MOST_DESCRIBED = 2
# A gap is said to have changed if the controls leave less than this share of it, or if it is less
# than this share of what they leave. The share is a judgement.
_HALF = 0.5
CAVEAT = "A control that is itself shaped by bias hides part of a gap."


def adjusted_headings(decimals: int | None) -> list[Heading]:
    """Return the headings of a regression's figures. Only amounts have `decimals`."""
    if decimals is not None:
        return [Heading("difference", "Difference", "From the reference", "difference", decimals)]
    return [
        Heading("odds_ratio", "Odds ratio", "Over the reference's odds", "odds ratio", 2),
        Heading("marginal_effect", "Marginal effect", "On the chance of approval", "effect"),
    ]


def adjusted_findings(
    tables: Sequence[tuple[Any, Sequence[Any]]], controls: Sequence[str], decimals: int = 3
) -> dict[str, str]:
    """Write a paragraph on the adjusted gaps of each audited attribute, by its name."""
    return {
        attribute.name: " ".join(_about(attribute, groups, controls, decimals))
        for attribute, groups in tables
        if controls and not attribute.intersection
    }


def _about(
    attribute: Any, groups: Sequence[Any], controls: Sequence[str], decimals: int
) -> Iterator[str]:
    """Describe the surest gaps, starting with those on which the two figures disagree."""
    others = [group for group in groups if group.adjusted]
    found = [g for g in others if g.adjusted.effect.defined]
    found.sort(key=lambda g: min(g.adjusted.p_value, g.crude.p_value))
    surest, rest = found[:1], found[1:]
    notable = [g for g in rest if _disagreement(g) or g.adjusted.p_value < ALPHA]
    notable.sort(key=lambda group: not _disagreement(group))
    described = (surest + notable)[:_MOST_DESCRIBED]
    lead = f"Among rows that are alike in {listed([*map(repr, controls)], 80)},"
    for group in described:
        p_value = group.adjusted.p_value
        sure = f", which {'is unlikely to be' if p_value < ALPHA else 'could be'} chance"
        sure = "" if math.isnan(p_value) else sure
        yield f"{lead} {_gap(group, attribute.reference, decimals)}{sure}."
        yield f"The crude figure is {_size(group.crude, decimals)}{_disagreement(group)}."
        lead = "With the same controls,"
    if more := [g.group for g in notable if g not in described and _disagreement(g)]:
        yield f"The two figures also disagree for {quoted(more, 3)}."
    if lacking := [g.group for g in others if g not in found]:
        yield (
            f"For {attribute.name!r}, there is no adjusted figure for {quoted(lacking, 3)}. The "
            "warnings say why."
        )


def _gap(group: Any, reference: str, decimals: int) -> str:
    found = group.adjusted
    if not isinstance(found, RegressedDecisions):
        return f"the mean for {group.group!r} is {_size(found, decimals)} than for {reference!r}"
    return (
        f"the approval rate for {group.group!r} is {_size(found, decimals)} than for "
        f"{reference!r} (odds ratio {found.odds_ratio.value:.2f})"
    )


def _size(found: Any, decimals: int) -> str:
    value = found.effect.value
    is_chance = isinstance(found, RegressedDecisions)
    size = f"{100 * abs(value):.1f} points" if is_chance else number(abs(value), decimals)
    return f"{size} {'higher' if value > 0 else 'lower'}" if value else "no different"


def _disagreement(group: Any) -> str:
    """Return a clause on how the crude and the adjusted figure disagree, or "" if they do not."""
    crude, adjusted = group.crude.effect, group.adjusted.effect
    how = ""
    if adjusted.excludes_zero and crude.value * adjusted.value < 0:
        how = "the controls reverse the gap"
    elif crude.excludes_zero and adjusted.value / crude.value < _HALF:
        how = "the controls account for most of the gap"
    elif crude.excludes_zero and not adjusted.excludes_zero:
        how = "only the crude gap is unlikely to be chance"
    elif adjusted.excludes_zero and not crude.excludes_zero:
        how = "the gap is clear only with the controls"
    elif adjusted.excludes_zero and crude.value / adjusted.value < _HALF:
        how = "the gap is far wider with the controls"
    return how and f", so the two disagree: {how}"


def show_adjusted(
    console: Console, document: Any, attribute: Any, decimals: int | None = None
) -> None:
    """Print an attribute's crude and adjusted figures, if the audit has controls."""
    if not document.controls or attribute.intersection:
        return
    say(console, label=f"{attribute.name}, adjusted for {listed(document.controls)}:")
    columns = [(s, each) for each in adjusted_headings(decimals) for s in ("crude", "adjusted")]
    table = new_table(["group"], [*(f"{side}\n{each.short}" for side, each in columns), "p"])
    for group in (group for group in document.groups_of(attribute) if group.adjusted):
        cells = [stacked_cell(getattr(getattr(group, s), h.key), h.decimals) for s, h in columns]
        table.add_row(Text(printable(group.group)), *cells, p_figure(group.adjusted.p_value))
    console.print(table)
    console.print()


def stacked_cell(estimate: Estimate, decimals: int) -> str:
    """Format an estimate above its interval."""
    form = f"z.{decimals}f"
    return f"{cell(estimate.value, form)}\n{interval_cell(estimate, form)}"
