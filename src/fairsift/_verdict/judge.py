"""Judging two models on the same rows: their figures, the outcome and the verdict's text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, overload

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import ACCURACY_TOLERANCE, Goal
from fairsift._data.problem import Problem
from fairsift._documents.amounts import AmountComparison
from fairsift._documents.figures import (
    Comparisons,
    FixedGap,
    FixedGapTest,
    GapChange,
    Sentence,
    Verdict,
)
from fairsift._metrics.neighbours import Neighbours
from fairsift._stats.amounts import compare_amounts
from fairsift._stats.calibration import calibration
from fairsift._stats.comparison import Predictions, compare_all
from fairsift._stats.gap_tests import GapTest
from fairsift._stats.gaps import p_value
from fairsift._stats.matched import OutOfFoldBaseline
from fairsift._stats.resampling import TAIL, Resampler
from fairsift._verdict.advice import advice
from fairsift._verdict.amounts import amount_cautions, amount_notes, amount_summary, amount_title
from fairsift._verdict.cautions import cautions
from fairsift._verdict.circumstances import NO_SEARCH, Circumstances
from fairsift._verdict.notes import notes_on
from fairsift._verdict.rule import RULE, Findings, JudgedRows, examine
from fairsift._verdict.summary import summary, title_of

# The share of the baseline's explained deviance that may be given up, unless the user says.
AMOUNT_TOLERANCE = 0.1
# The verdict of a run that was interrupted before its held-out rows were scored.
UNJUDGED = Verdict(
    "no_reliable_change",
    "No reliable change: the run was interrupted before the held-out rows could show one.",
    ACCURACY_TOLERANCE,
)


class ScoredModel(NamedTuple):
    """One model's scores and decisions on the judged rows, and its probabilities if it has any.

    If its cut-off was set to give an approval rate, `own_decisions` are those at the learner's
    default cut-off. `is_tied` says that tied scores keep it from that rate.
    """

    scores: Floats
    decisions: Floats
    probabilities: Floats | None = None
    own_decisions: Floats | None = None
    is_tied: bool = False


@overload
def judge(
    problem: Problem,
    models: Sequence[ScoredModel],
    goal: Goal,
    neighbours: Neighbours,
    rng: np.random.Generator,
    circumstances: Circumstances = ...,
    *,
    gap: FixedGap | None = ...,
    earlier: OutOfFoldBaseline | None = ...,
    alternatives: int = ...,
) -> tuple[Comparisons, Verdict]: ...


@overload
def judge(
    problem: Problem,
    models: Sequence[Floats],
    goal: Goal,
    neighbours: None,
    rng: np.random.Generator,
    circumstances: Circumstances = ...,
    *,
    gap: FixedGap | None = ...,
    earlier: OutOfFoldBaseline | None = ...,
    alternatives: int = ...,
) -> tuple[AmountComparison, Verdict]: ...


def judge(
    problem: Problem,
    models: Sequence[Any],
    goal: Goal,
    neighbours: Any,
    rng: np.random.Generator,
    circumstances: Circumstances = NO_SEARCH,
    *,
    gap: FixedGap | None = None,
    earlier: OutOfFoldBaseline | None = None,
    alternatives: int = 1,
) -> tuple[Comparisons | AmountComparison, Verdict]:
    """Judge the first model against the second, by the rule in docs/verdict.md.

    A third model is reported but not tested. `gap` is the gap to test, chosen on other rows.
    Without it, one is chosen on these rows, with a correction for the choice. `earlier` has the
    baseline's scores on other rows, which are pooled into its rates. Tests and intervals have
    Bonferroni's correction for the number of `alternatives`.

    For a problem of amounts, each model is its predicted rates, and there are no `neighbours`.
    """
    compared: Comparisons | AmountComparison
    if problem.amounts:
        compared = compare_amounts(problem, models, rng, alternatives)
        scores, rate, accuracy = models[:2], np.nan, compared.summary.explained
        tolerance = AMOUNT_TOLERANCE if goal.accuracy_tolerance is None else goal.accuracy_tolerance
        allowed = tolerance * abs(accuracy.baseline.value)
    else:
        compared = compare_models(problem, models, goal, neighbours, rng, alternatives)
        scores, accuracy = [each.scores for each in models[:2]], compared.accuracy(goal.accuracy)
        rate = compared.control.approval_rate.baseline.value
        allowed = tolerance = goal.tolerance(compared.headline.bad_rate.baseline.value)
    rows = JudgedRows(problem, np.array(scores), rng, gap, earlier)
    found = examine(rows, rate, goal, alternatives)

    def changes(tests: Sequence[GapTest]) -> tuple[GapChange, ...]:
        return tuple(_change(each, compared) for each in tests)

    outcome = found.outcome(accuracy.change, allowed)
    verdict = Verdict(
        outcome="trade_off" if outcome == "improved" and circumstances.fall else outcome,
        text="",
        accuracy_tolerance=tolerance,
        gains=changes([found.tested] if found.tested and found.narrowed else []),
        losses=changes(found.widened),
        rule=RULE,
        accuracy="explained" if problem.amounts else goal.accuracy,
        objective=goal.objective,
        also_narrowed=changes(found.also_narrowed),
        also_widened=changes(found.also_widened),
        tested=_tested(found, compared),
    )
    return compared, _worded(verdict, compared, circumstances)


def compare_models(
    problem: Problem,
    models: Sequence[ScoredModel],
    goal: Goal,
    neighbours: Neighbours,
    rng: np.random.Generator,
    alternatives: int = 1,
) -> Comparisons:
    """Compute the figures that `judge` returns, including calibration, without a verdict."""

    def stacked(arrays: Sequence[Floats]) -> Floats:
        return np.array(arrays, np.float64)[:, None]

    own = [each.decisions if each.own_decisions is None else each.own_decisions for each in models]
    has_cutoffs = goal.approval_rate is not None and models[0].own_decisions is not None
    compared = compare_all(
        problem,
        Predictions(stacked([each.scores for each in models]), stacked(own)),
        neighbours,
        rng,
        goal.approval_rate,
        fixed=stacked([each.decisions for each in models]) if has_cutoffs else None,
        alternatives=alternatives,
        tied=models[0].is_tied or models[1].is_tied,
    )
    if models[0].probabilities is None:
        return compared
    probabilities = [each.probabilities for each in models[:2] if each.probabilities is not None]
    resampler = Resampler(problem, 1, rng, alternatives=alternatives)
    return replace(compared, calibration=calibration(problem, stacked(probabilities), resampler))


def _worded(
    verdict: Verdict, compared: Comparisons | AmountComparison, known: Circumstances
) -> Verdict:
    """Add the title, the sentences and the notes to a verdict."""
    if isinstance(compared, AmountComparison):
        verdict = replace(verdict, title=amount_title(verdict, compared, known))
        parts = amount_summary(verdict, compared, known)
        warned, notes = (
            amount_cautions(verdict, compared, known),
            amount_notes(verdict, compared, known),
        )
    else:
        verdict = replace(verdict, title=title_of(verdict, compared, known))
        parts = summary(verdict, compared, known)
        warned, notes = cautions(verdict, compared, known), notes_on(verdict, compared, known)
    sentences = (
        *(Sentence("sensitive", text) for text in known.sensitive_sentences()),
        *parts,
        *(Sentence("caution", text) for text in warned),
        Sentence("advice", advice(verdict, compared, known)),
    )
    return replace(
        verdict,
        text=" ".join(sentence.text for sentence in sentences),
        notes=tuple(notes),
        sentences=sentences,
    )


def _change(test: GapTest, compared: Comparisons | AmountComparison) -> GapChange:
    """Convert a test into the change that the verdict reports.

    The figure is the attribute's whole gap, unless that is set by a group which the test did not
    cover. It is then the gap among the tested groups.
    """
    rates, whole = test.rates, compared.judged(test.rates.attribute, test.rates.measure)
    own = rates.figure(TAIL / compared.alternatives)
    shown, tested = ([each.baseline.value, each.selected.value] for each in (whole, own))
    if np.allclose(shown, tested, equal_nan=True):
        return GapChange(rates.measure, rates.attribute, whole, matched=True)
    others = (group for group in rates.groups if group not in (test.high, test.low))
    return GapChange(rates.measure, rates.attribute, own, True, (test.high, test.low, *others))


def _tested(found: Findings, compared: Comparisons | AmountComparison) -> FixedGapTest | None:
    """Record the main test for the document, or return None if no gap could be tested."""
    if (test := found.tested) is None:
        return None
    rates, change = test.rates, _change(test, compared)
    before, after = float(rates.gap(test.high, test.low)[0]), rates.swapped().widest_gap()
    if rates.is_ratio:
        before, after = 1 - before, max(0.0, 1 - after)
    return FixedGapTest(
        rates.attribute,
        rates.measure,
        test.high,
        test.low,
        figure=change.gap,
        before=before,
        after=after,
        p_value=p_value(test.z),
        level=found.level,
        narrowed=found.narrowed,
        finding=found.finding,
        among=change.among,
    )
