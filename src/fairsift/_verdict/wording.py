"""Findings and figures as a verdict's clauses and sentences."""

from collections.abc import Iterator, Sequence

from fairsift._documents.figures import (
    Accuracy,
    Comparison,
    Figure,
    GapChange,
    GroupTable,
    Objective,
)
from fairsift._errors import with_and
from fairsift._measures import ACCURACIES, APPROVALS, GROUP_MEASURES, IMPACT_RATIO, TINY_GROUP
from fairsift._verdict.rule import CONSISTENCY_TOLERANCE, Changes, reliably_fell

RATIO = "the lowest adverse impact ratio"
MOST_NAMED = 3


def from_to(figure: Figure) -> str:
    return f"from {figure.baseline.value:.3f} to {figure.selected.value:.3f}"


def gap_clause(findings: Sequence[GapChange], verb: str) -> str:
    """Such as "the gap narrowed for 'sex' in approval rate (0.061 to 0.012)"."""
    gaps: dict[str, list[str]] = {}
    ratios = []
    for each in findings:
        where = " at equal approval rates" if each.matched else ""
        change = f"({each.gap.baseline.value:.3f} to {each.gap.selected.value:.3f}{where})"
        if each.measure == IMPACT_RATIO:
            ratios.append(f"for {each.attribute!r} {change}")
        else:
            gaps.setdefault(each.attribute, []).append(
                f"{GROUP_MEASURES[each.measure].rate_name} {change}"
            )
    subjects = {
        f"{RATIO} {verb.replace('narrowed', 'rose').replace('widened', 'fell')}": ratios,
        f"the gap {verb}": [f"for {name!r} in {with_and(rates)}" for name, rates in gaps.items()],
    }
    for parts in subjects.values():
        if len(parts) > MOST_NAMED:
            parts[MOST_NAMED - 1 :] = [f"for {len(parts) - MOST_NAMED + 1} more attributes"]
    return ", and ".join(f"{s} {', and '.join(parts)}" for s, parts in subjects.items() if parts)


def tested_clauses(tested: Changes, objective: Objective) -> Iterator[str]:
    if tested.gains:
        yield gap_clause(tested.gains, "narrowed")
    elif objective == "gaps":
        yield "no gap between groups reliably narrowed" + ("" if tested.losses else " or widened")
    elif not tested.losses:
        yield f"{RATIO} did not reliably change"
    if tested.losses:
        yield gap_clause(tested.losses, "widened")


def beside_clauses(beside: Changes) -> Iterator[str]:
    """The gaps in error rates, where the verdict is about the impact ratio."""
    narrowed, widened = (
        [each for each in found if each.measure != APPROVALS.key]
        for found in (beside.gains, beside.losses)
    )
    for found, verb in (narrowed, "narrowed"), (widened, "widened"):
        if found:
            yield gap_clause(found, verb)
    if not (narrowed or widened):
        yield "no gap in error rates reliably changed"


def consistency_clauses(consistency: Figure) -> Iterator[str]:
    if consistency.change.high < 0:
        counts = reliably_fell(consistency, CONSISTENCY_TOLERANCE)
        allowed = "" if counts else f", within the {CONSISTENCY_TOLERANCE} allowed"
        yield f"consistency (like decisions for like people) fell {from_to(consistency)}{allowed}"


def accuracy_clause(accuracy: Figure, name: Accuracy, tolerance: float) -> str:
    change = accuracy.change
    if change.low > 0:
        verb = "rose"
    elif change.value >= -tolerance:
        verb = "held" if change.value >= 0 else f"held within {tolerance:g}"
    else:
        verb = "fell" if change.high < 0 else "fell, perhaps by chance"
    return f"accuracy {verb} ({ACCURACIES[name].title} {from_to(accuracy)})"


def remaining(headline: Comparison) -> Iterator[str]:
    """A sentence for each attribute, the widest gap in approval rates first."""
    tables = [t for t in headline.attributes if t.judged_gap(APPROVALS.key).selected.defined]
    tables.sort(key=lambda t: (not t.tests, -t.judged_gap(APPROVALS.key).selected.value))
    yield from map(_remaining, tables[:MOST_NAMED])
    if rest := tables[MOST_NAMED:]:
        widest = max(table.judged_gap(APPROVALS.key).selected.value for table in rest)
        yield f"For the other attributes, that gap is at most {widest:.3f}."
    if not tables:
        yield "These rows do not have two groups, so the gap that remains is unknown."


def _remaining(table: GroupTable) -> str:
    gap, ratio = table.judged_gap(APPROVALS.key).selected, table.lowest_impact_ratio.selected
    large = [group for group in table.groups if not group.small]
    groups = large if len(large) > 1 else table.groups
    rates = sorted(
        (g.selection_rate.selected.value, g.group)
        for g in groups
        if g.selection_rate.selected.defined
    )
    (low, least), (high, most) = rates[0], rates[-1]
    doubt = "" if gap.low > 0 else f", which may be chance, or as much as {gap.high:.3f}"
    if len(large) < 2:
        doubt = f", which rests on a group of fewer than {TINY_GROUP} rows"
    text = (
        f"For {table.attribute!r}, a gap of {gap.value:.3f} in approval rate remains{doubt}: "
        f"{low:.1%} of {least!r} are approved, against {high:.1%} of {most!r}"
    )
    if ratio.defined:
        text += f" (adverse impact ratio {ratio.value:.2f})"
    if table.linear and table.linear.gap.selected.defined:
        text += f". By the linear estimate, that gap is {table.linear.gap.selected.value:.3f}"
    wider = [
        f"{test.gap.selected.value:.3f} in {GROUP_MEASURES[test.measure].rate_name}"
        for test in table.tests
        if test.gap.selected.low > 0 and test.gap.selected.value > gap.value
    ]
    return f"{text}. The gap is {with_and(wider)}." if wider else f"{text}."
