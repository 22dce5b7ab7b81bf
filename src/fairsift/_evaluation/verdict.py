"""One of four outcomes, and a plain sentence. docs/verdict.md states the rule."""

from collections.abc import Iterator

from fairsift._documents.figures import (
    HEADLINES,
    Accuracy,
    Comparison,
    Comparisons,
    Figure,
    Finding,
    GapTest,
    GroupTable,
    Narrowing,
    Objective,
    Outcome,
    Rule,
    Verdict,
)
from fairsift._errors import with_and
from fairsift._scores import FAIRNESS_MEASURES, RATE_OF, TINY_GROUP

# The chance of a false claim, shared between the four measures and between the attributes.
ERROR_RATE = 0.05
# The share of draws in which a gap must be smaller, and not merely turned round.
SMALLER_IN = 0.8
# How far G-mean may fall and still be said to hold, unless the user says.
ACCURACY_TOLERANCE = 0.02
# Consistency gets more room: a forest loses some with every column dropped, even one of pure noise.
CONSISTENCY_TOLERANCE = 0.05

RATE_NAMES = {
    "discrimination_score": "approval rate",
    "fpr_balance": "false positive rate",
    "fnr_balance": "false negative rate",
}
MOST_NAMED = 3
NEARLY_ALL = 0.98


RULE = Rule(ERROR_RATE, SMALLER_IN, CONSISTENCY_TOLERANCE, TINY_GROUP)
UNJUDGED = Verdict(
    "no_reliable_change",
    "No reliable change: the run was interrupted before the held-out rows could show one.",
    ACCURACY_TOLERANCE,
)


def judge(
    comparisons: Comparisons,
    tolerance: float | None = None,
    unchanged: bool = False,
    *,
    accuracy: Accuracy = "gmean",
    objective: Objective = "gaps",
) -> Verdict:
    """`tolerance` is the G-mean that the user will give up, if they have said."""
    tolerance = ACCURACY_TOLERANCE if tolerance is None else tolerance
    if unchanged:
        text = "No reliable change: the search changed nothing, so the model is the same."
        return Verdict("no_reliable_change", text, tolerance, rule=RULE)
    gains, unmatched, losses, notes = _findings(comparisons)
    held = comparisons.auc if accuracy == "auc" else comparisons.headline.scores["gmean"]
    consistency = comparisons.headline.scores["consistency"]
    harmed = bool(losses) or _reliably_fell(consistency)
    if gains:
        holds = held.change.value >= -tolerance
        outcome: Outcome = "improved" if holds and not harmed else "trade_off"
    elif harmed and held.change.low > 0:
        outcome = "trade_off"
    elif harmed or _reliably_fell(held, tolerance):
        outcome = "worse"
    else:
        outcome = "no_reliable_change"

    clauses = [
        _gap_clause(gains, "narrowed") if gains else "no gap between groups reliably narrowed"
    ]
    if losses:
        clauses.append(_gap_clause(losses, "widened"))
    if _reliably_fell(consistency):
        clauses.append(f"consistency fell {_from_to(consistency)}")
    if outcome == "no_reliable_change":
        clauses[0] += " or widened"
    clauses.append(_accuracy_clause(held, tolerance))
    text = f"{HEADLINES[outcome]}: on {comparisons.rows:,} held-out rows, {'; '.join(clauses)}."

    notes += _cautions(comparisons.headline, gains, unmatched, tolerance)
    return Verdict(outcome, text, tolerance, tuple(notes), tuple(gains), tuple(losses), RULE)


def _cautions(
    headline: Comparison, gains: list[Finding], unmatched: list[Finding], tolerance: float
) -> Iterator[str]:
    accuracy, consistency = headline.scores["gmean"].change, headline.scores["consistency"]
    approved = headline.approval_rate.selected.value
    if max(approved, 1 - approved) >= NEARLY_ALL:
        yield (
            f"The kept columns approve {approved:.1%} of rows. When nearly everyone gets the same "
            "decision, every gap is small: set an approval rate, or the cut-off 'prior'."
        )
    if unmatched:
        yield (
            f"At each model's own cut-off {_gap_clause(unmatched, 'narrowed')}, but not reliably "
            "at equal approval rates and under other seeds, so it does not count."
        )
    if gains and not any(gain.gap.change.excludes_zero for gain in gains):
        yield (
            "The groups reliably moved towards each other, but the 95% intervals leave room for "
            "a gap as large as before in the opposite direction."
        )
    if gains and accuracy.low < -tolerance <= accuracy.value:
        yield f"These rows cannot rule out a loss in G-mean as large as {-accuracy.low:.3f}."
    if consistency.change.low > 0:
        yield (
            f"Consistency rose {_from_to(consistency)}. It takes no notice of groups, so it does "
            "not count as a gain."
        )
    elif consistency.change.high < 0 and not _reliably_fell(consistency):
        allowed = CONSISTENCY_TOLERANCE
        yield f"Consistency fell {_from_to(consistency)}, within the {allowed} allowed."
    if not any(table.tests for table in headline.tables):
        yield f"No two groups have {TINY_GROUP} held-out rows each, so no gap could be tested."
    elif partly := [repr(t.attribute) for t in headline.tables if t.has_untested_rates]:
        yield (
            f"In {with_and(partly)}, some groups' rates rest on fewer than {TINY_GROUP} rows. "
            "They count in the five scores, but not in the verdict."
        )


def _findings(
    comparisons: Comparisons,
) -> tuple[list[Finding], list[Finding], list[Finding], list[str]]:
    """Gains, gains that vanish at a matched rate, losses, and notes on groups that got worse."""
    attributes = sum(not table.intersection for table in comparisons.headline.tables)
    level = ERROR_RATE / len(FAIRNESS_MEASURES) / max(1, attributes) / comparisons.alternatives

    def reliable(evidence: Narrowing) -> bool:
        return evidence.p_value <= level and evidence.share >= SMALLER_IN

    gains, unmatched, losses, notes = [], [], [], []
    for (table, test), (_, control) in zip(
        _tests(comparisons.headline), _tests(comparisons.control), strict=True
    ):
        reseeded = (comparisons.reseeded or {}).get(table.attribute, ())
        beyond_seeds = all(reliable(t.narrowed) for t in reseeded if t.measure == test.measure)
        if reliable(test.widened):
            losses.append(_finding(table, test))
        elif reliable(control.widened):
            losses.append(_finding(table, control, matched=True))
        elif reliable(test.narrowed) and reliable(control.narrowed) and beyond_seeds:
            gains.append(_finding(table, test))
            notes += _levelled_down(table, test)
        elif reliable(test.narrowed):
            unmatched.append(_finding(table, test))
    return gains, unmatched, losses, notes


def _tests(comparison: Comparison) -> list[tuple[GroupTable, GapTest]]:
    return [(table, test) for table in comparison.tables for test in table.tests]


def _finding(table: GroupTable, test: GapTest, matched: bool = False) -> Finding:
    return Finding(test.measure, table.attribute, test.gap, matched)


def _reliably_fell(score: Figure, tolerance: float = CONSISTENCY_TOLERANCE) -> bool:
    return score.change.high < 0 and score.change.value < -tolerance


def _levelled_down(table: GroupTable, test: GapTest) -> list[str]:
    """A note if the better-off group reliably got fewer approvals, or more errors."""
    rates = {group.group: getattr(group, RATE_OF[test.measure]) for group in table.groups}
    top, bottom = test.groups[test.narrowed.top], test.groups[test.narrowed.bottom]
    approvals = test.measure == "discrimination_score"
    better_off, worse_off, harm = (top, bottom, -1) if approvals else (bottom, top, 1)
    change = rates[better_off].change
    if not change.excludes_zero or change.value * harm < 0:
        return []
    extent = "partly" if rates[worse_off].change.value * harm < 0 else "only"
    return [
        f"The {RATE_NAMES[test.measure]} gap closed {extent} because a group's own rate got worse: "
        f"for {better_off!r} it {'fell' if approvals else 'rose'} {_from_to(rates[better_off])}."
    ]


def _gap_clause(findings: list[Finding], verb: str) -> str:
    """Such as "for 'sex', the gap narrowed in approval rate (0.061 to 0.012)"."""
    by_attribute: dict[str, list[str]] = {}
    for each in findings:
        where = " at a matched approval rate" if each.matched else ""
        before, after = each.gap.baseline.value, each.gap.selected.value
        by_attribute.setdefault(each.attribute, []).append(
            f"{RATE_NAMES[each.measure]} ({before:.3f} to {after:.3f}{where})"
        )
    parts = [f"for {name!r} in {with_and(rates)}" for name, rates in by_attribute.items()]
    if len(parts) > MOST_NAMED:
        parts[MOST_NAMED - 1 :] = [f"for {len(parts) - MOST_NAMED + 1} more attributes"]
    return f"the gap {verb} {', and '.join(parts)}"


def _accuracy_clause(accuracy: Figure, tolerance: float) -> str:
    change = accuracy.change
    if change.low > 0:
        verb = "rose"
    elif change.value >= -tolerance:
        verb = "held" if change.value >= 0 else f"held within {tolerance:g}"
    else:
        verb = "fell" if change.high < 0 else "fell, perhaps by chance"
    return f"accuracy {verb} (G-mean {_from_to(accuracy)})"


def _from_to(figure: Figure) -> str:
    return f"from {figure.baseline.value:.3f} to {figure.selected.value:.3f}"
