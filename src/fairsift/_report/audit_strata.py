"""The sentences that report what an audit found within strata."""

import math
from collections.abc import Iterator, Sequence

from fairsift._documents.audit import (
    ALPHA,
    FOUR_FIFTHS,
    AuditedAttribute,
    AuditedGroup,
    Stratum,
    is_below_the_line,
)
from fairsift._errors import quoted
from fairsift._report.labels import listed, p_figure

# The most groups that a sentence names, and the most characters in a list of names.
_MOST_NAMED, _ROOM = 3, 160
# The reader is told if the adjusted ratio leaves out this share of a group. It is a judgement.
_NOTABLE_SHARE = 0.05


def p_text(p_value: float) -> str:
    """Format a p-value as "p = 0.012" or "p < 0.001", or as "" if it is undefined."""
    figure = p_figure(p_value)
    if figure.startswith(("<", ">")):
        return f"p {figure[0]} {figure[1:]}"
    return figure and f"p = {figure}"


def within_finding(
    attribute: AuditedAttribute,
    groups: Sequence[AuditedGroup],
    within: Sequence[str],
    strata: Sequence[Stratum],
) -> Iterator[str]:
    """Yield the sentences on an attribute's Mantel-Haenszel ratios, starting with the lowest."""
    count = f"{len(strata):,} {'stratum' if len(strata) == 1 else 'strata'}"
    opening = f"Within {quoted(within)} ({count})"
    others = [g for g in groups if g.group != attribute.reference]
    compared = [group for group in others if not math.isnan(group.stratified.ratio)]
    if not compared:
        yield (
            f"{opening}, {attribute.name!r} has no adjusted ratio, since no stratum holds both "
            f"another group and an approved row of {attribute.reference!r}."
        )
        return
    compared.sort(key=lambda group: group.stratified.ratio)
    lowest, *rest = [group for group in compared if not group.small] or compared
    found = lowest.stratified
    interval = "" if math.isnan(found.low) else f"95% interval {found.low:.3f} to {found.high:.3f}"
    details = "; ".join(filter(None, [interval, p_text(found.p_value)]))
    yield (
        f"{opening}, the adjusted ratio of {lowest.group!r} to {attribute.reference!r} is "
        f"{found.ratio:.3f}{f' ({details})' if details else ''}, where the crude ratio, over all "
        f"rows together, is {lowest.ratio_to_reference:.3f}."
    )
    yield from _also_below([group for group in compared if group is not lowest])
    yield from _disagreements(attribute, [lowest, *rest])
    yield from _uncompared(attribute, [g for g in others if not g.small], strata)
    yield from _low_strata(attribute, strata)


def _also_below(groups: Sequence[AuditedGroup]) -> Iterator[str]:
    """Name those of the groups whose adjusted ratio is below four fifths."""
    low = [group for group in groups if is_below_the_line(group.stratified.ratio)]
    if named := [
        f"{g.group!r} ({g.stratified.ratio:.3f}{', small' if g.small else ''})" for g in low
    ]:
        yield f"The adjusted ratio is below {FOUR_FIFTHS} for {listed(named, _ROOM)}."


def _disagreements(attribute: AuditedAttribute, groups: Sequence[AuditedGroup]) -> Iterator[str]:
    reasons = [(group, _disagreement(attribute, group)) for group in groups]
    found = [f"for {group.group!r}, {reason}" for group, reason in reasons if reason]
    if len(found) > _MOST_NAMED:
        found[_MOST_NAMED:] = [f"and so on for {len(found) - _MOST_NAMED} more"]
    if found:
        yield f"The crude and the adjusted answers disagree: {'; '.join(found)}."


def _disagreement(attribute: AuditedAttribute, group: AuditedGroup) -> str:
    """Say how a group's crude and adjusted ratios disagree, as in Simpson's paradox, or ""."""
    crude, adjusted = group.ratio_to_reference, group.stratified.ratio
    is_sure = group.stratified.p_value * attribute.comparisons < ALPHA
    is_reversed = (crude - 1) * (adjusted - 1) < 0
    if is_reversed and is_sure:
        return f"pooling the strata reverses the gap ({crude:.3f}, against {adjusted:.3f})"
    if _is_wide(crude) != _is_wide(adjusted):
        return f"the gap passes the line of {FOUR_FIFTHS} {_only(_is_wide(adjusted))}"
    if group.is_significant != is_sure:
        return f"the gap is more than chance explains {_only(is_sure)}"
    if is_reversed and _is_wide(crude):
        return f"the gap runs the other way within strata ({adjusted:.3f}), perhaps by chance"
    return ""


def _only(is_within: bool) -> str:
    if is_within:
        return "within strata, and pooling them hides that"
    return "when the strata are pooled, but not within them"


def _is_wide(ratio: float) -> bool:
    """Return whether the ratio fails the four-fifths rule in either direction."""
    return is_below_the_line(ratio) or is_below_the_line(1 / ratio)


def _uncompared(
    attribute: AuditedAttribute, groups: Sequence[AuditedGroup], strata: Sequence[Stratum]
) -> Iterator[str]:
    """Report the share of each group that lies in strata without the reference group."""
    apart = {group.group: 0 for group in groups}
    for stratum in strata:
        rows = {each.group: each.rows for each in stratum.groups_of(attribute)}
        if attribute.reference not in rows:
            for name in rows.keys() & apart.keys():
                apart[name] += rows[name]
    shares = {group.group: apart[group.group] / group.rows for group in groups}
    if named := [f"{s:.0%} of {name!r}" for name, s in shares.items() if s >= _NOTABLE_SHARE]:
        yield (
            f"The adjusted ratios leave out {listed(named, _ROOM)}, whose strata hold no row of "
            f"{attribute.reference!r}."
        )


def _low_strata(attribute: AuditedAttribute, strata: Sequence[Stratum]) -> Iterator[str]:
    """Report the strata that have an impact ratio below four fifths.

    A single adjusted ratio can hide gaps that run in opposite directions in different strata.
    """
    judged, low = 0, []
    for stratum in strata:
        large = [each for each in stratum.groups_of(attribute) if not each.small]
        if len(large) > 1:
            judged += 1
            group = min(large, key=lambda each: each.impact_ratio)
            if is_below_the_line(group.impact_ratio):
                low.append((group.impact_ratio, stratum.stratum, group.group))
    if low:
        ratio, name, lowest = min(low)
        yield (
            f"Of the strata that are large enough to judge alone, {len(low):,} of {judged:,} "
            f"{'has' if len(low) == 1 else 'have'} a ratio over the highest group that is below "
            f"{FOUR_FIFTHS}, though chance plays a larger part there. The lowest is that of "
            f"{lowest!r} in {name!r} ({ratio:.3f})."
        )
