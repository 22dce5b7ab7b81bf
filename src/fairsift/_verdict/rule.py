"""Which gaps reliably narrowed or widened. docs/verdict.md states the rule."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from fairsift._documents.figures import (
    Comparison,
    Comparisons,
    Figure,
    GapChange,
    GapTest,
    Narrowing,
    Rule,
)
from fairsift._measures import (
    APPROVALS,
    FAIRNESS_MEASURES,
    GROUP_MEASURES,
    IMPACT_RATIO,
    TINY_GROUP,
)
from fairsift._stats.gaps import ERROR_RATE, SMALLER_IN

# Consistency gets more room: a forest loses some with every column dropped, even one of pure noise.
CONSISTENCY_TOLERANCE = 0.05
RULE = Rule(ERROR_RATE, SMALLER_IN, CONSISTENCY_TOLERANCE, TINY_GROUP, ERROR_RATE)


@dataclass(frozen=True)
class Changes:
    """What happened to some measures' gaps.

    An `unmatched` one narrowed, but not at equal approval rates or under other seeds. In an
    `overshot` one the groups moved towards each other, but may have passed each other by as much.
    """

    gains: list[GapChange] = field(default_factory=list)
    losses: list[GapChange] = field(default_factory=list)
    unmatched: list[GapChange] = field(default_factory=list)
    overshot: list[GapChange] = field(default_factory=list)


def changes_in(comparisons: Comparisons, measures: Collection[str]) -> Changes:
    found, controls = Changes(), _tests(comparisons.control, measures)
    for (attribute, measure), test in _tests(comparisons.headline, measures).items():
        control = controls.get((attribute, measure), test)
        reseeded = (comparisons.reseeded or {}).get(attribute, ())
        checks = [control, *(each for each in reseeded if each.measure == measure)]
        if _widened(test, comparisons):
            found.losses.append(_finding(attribute, test))
        elif _widened(control, comparisons):
            found.losses.append(_finding(attribute, control, matched=True))
        elif not _closer(test.narrowed, comparisons):
            continue
        elif not _same_side(test, comparisons):
            found.overshot.append(_finding(attribute, test))
        elif not _smaller(test.narrowed, comparisons):
            continue
        elif not all(_smaller(each.narrowed, comparisons) for each in checks):
            found.unmatched.append(_finding(attribute, test))
        elif not _same_side(control, comparisons):
            found.overshot.append(_finding(attribute, test))
        elif test.gap.change.value < 0:
            found.gains.append(_finding(attribute, test))
    return found


def lost_at_own_cutoffs(
    comparisons: Comparisons, gains: Sequence[GapChange]
) -> tuple[list[GapChange], list[GapChange]]:
    """Away from the requested rate: the gaps that reliably widen, and the gains that are gone."""
    measures = {*GROUP_MEASURES, *(gain.measure for gain in gains)}
    tests = _tests(comparisons.own_cutoffs, list(measures))
    widened = [
        _finding(attribute, test)
        for (attribute, _), test in tests.items()
        if _widened(test, comparisons)
    ]
    gone = [
        _finding(gain.attribute, test)
        for gain in gains
        if (test := tests.get((gain.attribute, gain.measure))) and test.gap.change.value >= 0
    ]
    return widened, gone


def linear_disagreements(comparisons: Comparisons, found: Changes) -> list[GapChange]:
    """The linear estimate's gaps that went against the verdict, or reliably changed without it."""

    def claimed(findings: Sequence[GapChange], attribute: str) -> bool:
        measures = APPROVALS.key, IMPACT_RATIO
        return any(f.attribute == attribute and f.measure in measures for f in findings)

    def disagrees(attribute: str, test: GapTest) -> bool:
        if claimed(found.gains, attribute):
            return test.gap.change.value >= 0
        if claimed(found.losses, attribute):
            return test.gap.change.value <= 0
        return test.gap.change.excludes_zero and (
            _widened(test, comparisons) or _smaller(test.narrowed, comparisons)
        )

    return [
        _finding(table.attribute, table.linear.test)
        for table in comparisons.headline.attributes
        if table.linear and table.linear.test and disagrees(table.attribute, table.linear.test)
    ]


def reliably_fell(score: Figure, tolerance: float) -> bool:
    return score.change.high < 0 and score.change.value < -tolerance


def _sharers(comparisons: Comparisons) -> int:
    return max(1, len(comparisons.headline.attributes)) * comparisons.alternatives


def _closer(evidence: Narrowing, comparisons: Comparisons) -> bool:
    return evidence.p_value <= ERROR_RATE / len(FAIRNESS_MEASURES) / _sharers(comparisons)


def _smaller(evidence: Narrowing, comparisons: Comparisons) -> bool:
    return _closer(evidence, comparisons) and evidence.share >= SMALLER_IN


def _widened(test: GapTest, comparisons: Comparisons) -> bool:
    return _smaller(test.widened, comparisons) and test.gap.change.value > 0


def _same_side(test: GapTest, comparisons: Comparisons) -> bool:
    """Only a gain must pass this, since a gap that may have turned round is no reassurance."""
    level = ERROR_RATE / len(GROUP_MEASURES) / _sharers(comparisons)
    return test.narrowed.reversal_p_value <= level


def _tests(comparison: Comparison, measures: Collection[str]) -> dict[tuple[str, str], GapTest]:
    return {
        (table.attribute, test.measure): test
        for table in comparison.tables
        for test in (*table.tests, table.ratio_test)
        if test and test.measure in measures
    }


def _finding(attribute: str, test: GapTest, matched: bool = False) -> GapChange:
    shown = test.gap.complement() if test.measure == IMPACT_RATIO else test.gap
    return GapChange(test.measure, attribute, shown, matched)
