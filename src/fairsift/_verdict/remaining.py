"""The gap in approval rates that the alternative leaves, for each attribute."""

import math
from dataclasses import dataclass

from fairsift._documents.figures import Comparison, Estimate, GroupFigures, GroupTable, Objective
from fairsift._measures import APPROVALS, TINY_GROUP


@dataclass(frozen=True)
class Remainder:
    """The gap in approval rates that remains between two groups of an attribute.

    `high` is the group that is approved most, or the reference if the user named one.
    """

    table: GroupTable
    low: GroupFigures
    high: GroupFigures
    gap: Estimate
    ratio: Estimate
    is_to_reference: bool

    @property
    def is_tiny(self) -> bool:
        return self.low.small or self.high.small

    def wordings(self) -> list[str]:
        """Return clauses that describe the gap, from the longest to the shortest."""
        high, gap = repr(self.high.group), self.gap
        if self.is_to_reference:
            high = f"the reference {high}"
        if gap.value < 0:
            return [f"no group is approved less often than {high}"]
        text = f"a gap of {gap.value:.3f} in approval rate remains"
        if self.is_tiny:
            text += f", on a group of under {TINY_GROUP} rows"
        elif gap.low <= 0:
            text += f" (perhaps none, at most {gap.high:.3f})"
        rates = (
            f"{self.low.selection_rate.selected.value:.1%} of {self.low.group!r} are approved, "
            f"against {self.high.selection_rate.selected.value:.1%} of {high}"
        )
        name = "ratio" if self.is_to_reference else "adverse impact ratio"
        ratio = f" ({name} {self.ratio.value:.2f})" if self.ratio.defined else ""
        against = f", against {high}" if self.is_to_reference else ""
        return [f"{text}: {rates}{ratio}", f"{text}{against}{ratio}", f"{text}{ratio}"]


def remainders(comparison: Comparison, objective: Objective) -> list[Remainder]:
    """Return each attribute's remaining gap, the worst by the objective first.

    Those that involve a tiny group come last.
    """

    def concern(each: Remainder) -> tuple[bool, float]:
        by_ratio = objective != "gaps" and each.ratio.defined
        return not each.is_tiny, 1 - each.ratio.value if by_ratio else each.gap.value

    tables = [t for t in comparison.attributes if t.judged_gap(APPROVALS.key).selected.defined]
    return sorted(map(remainder_of, tables), key=concern, reverse=True)


def remainder_of(table: GroupTable) -> Remainder:
    """Choose the two groups by which to report an attribute's remaining gap.

    A small group's rate is often extreme by chance, so the intervals decide. The high group has the
    highest lower bound, unless there is a reference, and the low group has the lowest upper bound.
    """
    groups = [group for group in table.groups if group.selection_rate.selected.defined]
    large = [group for group in groups if not group.small]
    groups, is_to_reference = (
        large if len(large) > 1 else groups,
        table.lowest_reference_ratio.selected.defined,
    )
    high = max(groups, key=lambda group: group.selection_rate.selected.low)
    if is_to_reference:
        high = next(group for group in table.groups if group.group == table.reference)
    others = [group for group in groups if group is not high]
    behind = [group for group in others if _rate(group) < _rate(high)]
    low = min(behind or others, key=lambda group: group.selection_rate.selected.high)
    if is_to_reference:
        gap = low.selection_gap.selected.negated()
        return Remainder(table, low, high, gap, low.ratio_to_reference.selected, True)
    if not behind:
        low, high = high, low
    gap, ratio = table.judged_gap(APPROVALS.key).selected, table.lowest_impact_ratio.selected
    if not math.isclose(gap.value, _rate(high) - _rate(low), abs_tol=1e-9):
        gap = _difference(high.selection_rate.selected, low.selection_rate.selected)
        ratio = Estimate(_rate(low) / (_rate(high) or math.nan), math.nan, math.nan)
    return Remainder(table, low, high, gap, ratio, False)


def _rate(group: GroupFigures) -> float:
    return group.selection_rate.selected.value


def _difference(high: Estimate, low: Estimate) -> Estimate:
    """Return high - low, with Newcombe's square-and-add interval for independent rates."""
    value = high.value - low.value
    below = math.hypot(high.value - high.low, low.high - low.value)
    above = math.hypot(high.high - high.value, low.value - low.low)
    return Estimate(value, value - below, value + above)
