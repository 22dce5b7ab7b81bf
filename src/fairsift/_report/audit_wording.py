"""The sentences that report what an audit found."""

import math
from collections.abc import Iterator, Mapping, Sequence

from fairsift._documents.audit import (
    FOUR_FIFTHS,
    AuditedAttribute,
    AuditedGroup,
    Stratum,
    is_below_the_line,
)
from fairsift._errors import quoted, with_and
from fairsift._measures import TINY_GROUP
from fairsift._report.audit_strata import p_text, within_finding
from fairsift._report.labels import (
    ERROR_RATES,
    RATIO_TO_HIGHEST,
    RATIO_TO_REFERENCE,
    counted,
)

# The most groups that a sentence names, and the most groups that an intersection may have for a low
# ratio to be reported although it is not significant. Both are judgements.
_MOST_NAMED, _FEW_CELLS = 4, 12


def findings(
    tables: Sequence[tuple[AuditedAttribute, Sequence[AuditedGroup]]],
    n_rows: int,
    within: Sequence[str],
    strata: Sequence[Stratum],
    adjusted: Mapping[str, str],
) -> list[str]:
    """Write a paragraph for each attribute, and each intersection in which a group stands out.

    The most worrying come first. With strata, each attribute gets a second paragraph. With
    controls, its paragraph in `adjusted` follows.
    """
    paragraphs = []
    for attribute, groups in sorted(tables, key=lambda table: table[0].concern(table[1])):
        paragraphs.append(" ".join(_finding(attribute, groups, n_rows)))
        if strata and not attribute.intersection:
            paragraphs.append(" ".join(within_finding(attribute, groups, within, strata)))
        paragraphs.append(adjusted.get(attribute.name, ""))
    return [text for text in paragraphs if text]


def _finding(
    attribute: AuditedAttribute, groups: Sequence[AuditedGroup], n_rows: int
) -> Iterator[str]:
    """Yield the sentences of one attribute's paragraph, which leads with its lowest ratio."""
    reference = next(group for group in groups if group.group == attribute.reference)
    others = [g for g in groups if g is not reference and not math.isnan(g.ratio_to_reference)]
    others.sort(key=lambda group: (group.ratio_to_reference, -group.rows))
    # A tiny group leads the paragraph only if there are no two larger groups to compare.
    counts_large = attribute.reference_chosen or not reference.small
    leading = [group for group in others if counts_large and not group.small] or others
    notable = [g for g in others if g.is_significant or (g in leading and g.is_below_four_fifths)]
    if attribute.intersection:
        # Among many groups, some ratio is likely to fall below four fifths by chance.
        sure = [group for group in notable if group.is_significant]
        for group in (sure or (notable if len(groups) <= _FEW_CELLS else []))[:1]:
            yield from _about(group, reference, attribute)
        return
    highest = max(groups, key=lambda group: (_rate(group), group is reference, group.rows))
    low = _below_the_line(groups, highest)
    if others:
        yield from _about(leading[0], reference, attribute, may_reassure=not low)
        yield from _linear(leading[0], reference)
        if highest is not reference or highest.small or not leading[0].is_below_four_fifths:
            yield from _over_the_highest(low, highest, n_rows)
        yield from _others([group for group in notable if group is not leading[0]])
        yield from _unseen(others, leading)
        yield from _errors(attribute)
    else:
        reason = "no other group has a rate"
        if not reference.selection_rate > 0:
            reason = f"nobody in {reference.group!r} was approved"
        yield f"For {attribute.name!r}, there is no ratio, since {reason}."
        yield from _over_the_highest(low, highest, n_rows)
    if reference.small and len(others) > 1 and reference.rows < max(g.rows for g in others):
        yield "To test against a larger group, name it with --reference."
    yield from _unknown(attribute)


def _rate(group: AuditedGroup) -> float:
    return 0 if math.isnan(group.selection_rate) else group.selection_rate


def _below_the_line(groups: Sequence[AuditedGroup], highest: AuditedGroup) -> list[AuditedGroup]:
    """Return the groups whose approval rate is below four fifths of the `highest` group's.

    Large groups come before small ones, and then the lowest rates first.
    """
    if not _rate(highest):
        return []
    low = [g for g in groups if is_below_the_line(g.selection_rate / highest.selection_rate)]
    return sorted(low, key=lambda group: (group.small, group.selection_rate))


def _over_the_highest(
    low: Sequence[AuditedGroup], highest: AuditedGroup, n_rows: int
) -> Iterator[str]:
    """Name the `low` groups with their ratios to the highest group, which may be tiny."""

    def size(group: AuditedGroup) -> str:
        return f"{counted(group.rows, 'row')}, or {group.rows / n_rows:.1%} of all"

    if not low:
        return
    named = []
    for group in low:
        remark = f"; small, with {size(group)}" if group.small else ""
        ratio = group.selection_rate / highest.selection_rate
        named.append(f"{group.group!r} ({ratio:.3f}{remark})")
    yield (
        f"The highest rate is that of {highest.group!r}, {highest.selection_rate:.1%}. The ratio "
        f"over it is below the conventional line of {FOUR_FIFTHS} for {_some(named)}."
    )
    if highest.small:
        yield f"{highest.group!r} is small, with {size(highest)}, so its rate is uncertain."


def _some(named: Sequence[str]) -> str:
    if len(named) <= _MOST_NAMED:
        return with_and(named)
    return with_and([*named[: _MOST_NAMED - 1], f"{len(named) - _MOST_NAMED + 1} more groups"])


def _about(
    group: AuditedGroup,
    reference: AuditedGroup,
    attribute: AuditedAttribute,
    *,
    may_reassure: bool = False,
) -> Iterator[str]:
    """Describe one group against the reference: rates, ratio, significance and shortfall.

    A ratio of four fifths or more is said to be "not below" the line only with `may_reassure`.
    """
    kind = "the intersection " if attribute.intersection else ""
    line = ""
    if group.is_below_four_fifths or may_reassure:
        side = "below" if group.is_below_four_fifths else "not below"
        line = f", which is {side} the conventional line of {FOUR_FIFTHS}"
    yield f"For {kind}{attribute.name!r}, {_rates(group, reference, attribute)}{line}."
    yield _chance(group, attribute)
    if group.shortfall > 0.5:
        more = f"{group.shortfall:,.0f} more of {group.group!r}"
        yield f"At the higher rate, {more} would have been approved."
    if group.small or reference.small:
        yield f"A group of under {TINY_GROUP} rows makes this ratio uncertain."


def _rates(lowest: AuditedGroup, reference: AuditedGroup, attribute: AuditedAttribute) -> str:
    ratio = RATIO_TO_REFERENCE if attribute.reference_chosen else RATIO_TO_HIGHEST
    interval = lowest.intervals[ratio.key]
    return (
        f"{lowest.selection_rate:.1%} of {lowest.group!r} were approved, against "
        f"{reference.selection_rate:.1%} of {reference.group!r}. The {ratio.name.lower()} is "
        f"{lowest.ratio_to_reference:.3f} (95% interval {interval.low:.3f} to {interval.high:.3f})"
    )


def _chance(group: AuditedGroup, attribute: AuditedAttribute) -> str:
    """Say whether the group's difference from the reference is significant, with its p-value."""
    test = p_text(group.p_value)
    if attribute.comparisons > 1 and p_text(group.adjusted_p_value) != test:
        test += f", or {p_text(group.adjusted_p_value)} "
        test += f"allowing for {attribute.comparisons:,} comparisons"
    if group.is_significant:
        return f"The difference is unlikely to be chance ({test})."
    return f"The difference could be chance ({test}), which does not show that there is none."


def _others(notable: Sequence[AuditedGroup]) -> Iterator[str]:
    """List the other groups that differ significantly or are below four fifths."""
    sure = [group for group in notable if group.is_significant]
    less, more = ([g for g in sure if (g.ratio_to_reference > 1) == up] for up in (False, True))
    unsure = [group for group in notable if not group.is_significant]
    for lead, groups in (
        ("Also approved less, by more than chance explains", less),
        (f"Also below {FOUR_FIFTHS}, though perhaps by chance", unsure),
        ("Approved more than the reference, by more than chance explains", more),
    ):
        named = [f"{group.group!r} ({group.ratio_to_reference:.3f})" for group in groups]
        if named:
            yield f"{lead}: {_some(named)}."


def _unseen(rest: Sequence[AuditedGroup], leading: Sequence[AuditedGroup]) -> Iterator[str]:
    """Name the tiny groups that were passed over in choosing the lowest ratio."""
    if tiny := [group.group for group in rest if group not in leading]:
        yield f"Groups of under {TINY_GROUP} rows are listed apart: {quoted(tiny, _MOST_NAMED)}."


def _linear(lowest: AuditedGroup, reference: AuditedGroup) -> Iterator[str]:
    low, high = lowest.selection_rate_linear, reference.selection_rate_linear
    if not math.isnan(low + high):
        yield f"By the linear estimate, the two rates are {low:.1%} and {high:.1%}."


def _errors(attribute: AuditedAttribute) -> Iterator[str]:
    gaps = [(attribute.gaps[each.key], each.name.lower()) for each in ERROR_RATES]
    if said := [f"{gap.value:.3f} in {name}" for gap, name in gaps if gap.defined]:
        yield f"The gap is {with_and(said)}."


def _unknown(attribute: AuditedAttribute) -> Iterator[str]:
    if count := attribute.unknown_rows:
        rate = attribute.unknown_selection_rate
        approved = "" if math.isnan(rate) else f", and {rate:.1%} of those were approved"
        yield f"The group is unknown in {counted(count, 'row')}{approved}."
