"""One of four outcomes, and what a reader must know with it. docs/verdict.md states the rule."""

from dataclasses import replace

from fairsift._config.settings import Goal
from fairsift._documents.figures import Comparisons, FixedGapTest, GapChange, Sentence, Verdict
from fairsift._stats.standings import Standing
from fairsift._verdict.cautions import advice, cautions
from fairsift._verdict.circumstances import NO_SEARCH, Circumstances
from fairsift._verdict.notes import notes_on
from fairsift._verdict.rule import (
    ACCURACY_TOLERANCE,
    RULE,
    Findings,
    JudgedRows,
    examine,
    p_value,
    tolerance_of,
)
from fairsift._verdict.summary import summary

UNJUDGED = Verdict(
    "no_reliable_change",
    "No reliable change: the run was interrupted before the held-out rows could show one.",
    ACCURACY_TOLERANCE,
)


def judge(
    comparisons: Comparisons,
    rows: JudgedRows,
    goal: Goal,
    circumstances: Circumstances = NO_SEARCH,
) -> Verdict:
    """`comparisons` are the figures of the same rows and models."""
    rate, tolerance = comparisons.control.approval_rate.baseline.value, tolerance_of(goal)
    found = examine(rows, rate, goal, comparisons.alternatives)
    gains = [found.tested.standing] if found.tested and found.narrowed else []
    verdict = Verdict(
        outcome=found.outcome(comparisons.accuracy(goal.accuracy).change, tolerance),
        text="",
        accuracy_tolerance=tolerance,
        gains=tuple(_change(each, comparisons) for each in gains),
        losses=tuple(_change(each, comparisons) for each in found.widened),
        rule=RULE,
        accuracy=goal.accuracy,
        objective=goal.objective,
        also_narrowed=tuple(_change(each, comparisons) for each in found.also_narrowed),
        also_widened=tuple(_change(each, comparisons) for each in found.also_widened),
        tested=_tested(found, comparisons),
    )
    sentences = (
        *(Sentence("sensitive", text) for text in circumstances.sensitive_sentences()),
        *summary(verdict, comparisons, circumstances),
        *(Sentence("caution", text) for text in cautions(verdict, comparisons, circumstances)),
        Sentence("advice", advice(verdict, comparisons, circumstances)),
    )
    return replace(
        verdict,
        text=" ".join(sentence.text for sentence in sentences),
        notes=tuple(notes_on(verdict, comparisons, circumstances)),
        sentences=sentences,
    )


def _change(standing: Standing, comparisons: Comparisons) -> GapChange:
    figure = comparisons.control.table(standing.attribute).judged(standing.measure)
    return GapChange(standing.measure, standing.attribute, figure, matched=True)


def _tested(found: Findings, comparisons: Comparisons) -> FixedGapTest | None:
    if (attempt := found.tested) is None:
        return None
    standing = attempt.standing
    before = float(standing.gap(attempt.high, attempt.low)[0])
    after = max(0.0, standing.swapped().widest())
    if standing.is_ratio:
        before, after = 1 - before, max(0.0, 1 - after)
    return FixedGapTest(
        **vars(attempt.gap),
        figure=_change(standing, comparisons).gap,
        before=before,
        after=after,
        p_value=p_value(attempt.clearness),
        level=found.level,
        narrowed=found.narrowed,
    )
