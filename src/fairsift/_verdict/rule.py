"""The verdict's rule: which gap is tested, which gaps widened, and the outcome.

docs/verdict.md states it in full.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import Estimate, Finding, FixedGap, Outcome, Rule
from fairsift._measures import (
    APPROVALS,
    GROUP_MEASURES,
    IMPACT_RATIO,
    REFERENCE_RATIO,
    STANDARDISED_GAP,
    TINY_GROUP,
)
from fairsift._stats.gap_tests import (
    LEAST_CHANGE,
    GapTest,
    RateDraws,
    losses_of_smaller_groups,
    narrowing,
    widening,
)
from fairsift._stats.gaps import ERROR_RATE, p_value
from fairsift._stats.matched import MatchedDraws, OutOfFoldBaseline, matched_draws
from fairsift._stats.resampling import FEW_DRAWS

# When the gap to test is chosen, this is subtracted from the z-statistic of a gap in an error rate.
# Those rest on fewer rows, so they often rank first by chance. In simulation, that cost power and
# let a reversed gap pass as a gain in 7% of runs. The size of the penalty is a judgement.
ERROR_GAP_PENALTY = 2.0
RULE = Rule(ERROR_RATE, TINY_GROUP, LEAST_CHANGE)


@dataclass(frozen=True, eq=False)
class JudgedRows:
    """The rows on which two models are judged, with the models' scores.

    `scores` has shape (model, row), with the baseline second. `gap` is the gap to test, chosen
    without these rows, and `earlier` has the baseline's scores on other rows.
    """

    problem: Problem
    scores: Floats
    rng: np.random.Generator
    gap: FixedGap | None = None
    earlier: OutOfFoldBaseline | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """The results of all the tests, from which the outcome follows.

    `tested` is the main test, and `level` is its significance level. `widened` has the gaps that
    got significantly worse. Under a ratio objective, `also_narrowed` and `also_widened` have the
    changes in the gaps, which are reported but do not affect the outcome.
    """

    tested: GapTest | None
    level: float
    widened: Sequence[GapTest]
    also_narrowed: Sequence[GapTest] = ()
    also_widened: Sequence[GapTest] = ()

    @property
    def narrowed(self) -> bool:
        return self.tested is not None and self.tested.passes(self.level)

    @property
    def finding(self) -> Finding:
        """What the tested gap did, which says why a change did not count as a gain."""
        if self.tested is None or p_value(self.tested.plain_z) > self.level:
            return "unclear"
        if not self.tested.is_material:
            return "too_small"
        return "narrowed" if self.narrowed else "blurred"

    def outcome(self, accuracy_change: Estimate, tolerance: float) -> Outcome:
        """Combine the tests of the gaps with the change in accuracy into one of four outcomes."""
        fell = accuracy_change.value < -tolerance
        if self.narrowed:
            holds = accuracy_change.defined and not fell
            return "improved" if holds and not self.widened else "trade_off"
        if self.widened or (fell and accuracy_change.high < 0):
            return "worse"
        return "no_reliable_change"


def fix_gap(training: JudgedRows, rate: float, goal: Goal, n_judged: int) -> FixedGap | None:
    """Choose, on the training rows, the one gap that the held-out rows will test.

    It is the gap that narrowed most significantly, among the groups that would be large enough to
    test in `n_judged` rows. The approval `rate` is not used for amounts.
    """
    problem, size = training.problem, n_judged / training.problem.n_rows
    found = matched_draws(
        problem, training.scores, rate, training.rng, size=size, most_draws=FEW_DRAWS
    )
    counted = [key for key in GROUP_MEASURES if key in goal.measures] or list(GROUP_MEASURES)
    best = _most_significant(list(_choices(found, problem, goal, counted)))
    return FixedGap(best.rates.attribute, best.rates.measure, best.high, best.low) if best else None


def examine(rows: JudgedRows, rate: float, goal: Goal, alternatives: int = 1) -> Findings:
    """Run all the tests, with both models approving the share `rate` of the rows.

    The significance level is divided by the number of `alternatives`. If the gap to test is chosen
    on these rows, its level is also divided by the number of choices (Bonferroni).
    """
    problem, level = rows.problem, ERROR_RATE / alternatives
    found = matched_draws(problem, rows.scores, rate, rows.rng, rows.earlier)
    measures = {each.measure for each in found.rates}
    if rows.gap and rows.gap.measure in measures:
        tested, tested_level = _test_of(rows.gap, found, problem), level
    else:
        # No gap was fixed, or it is in an error rate that these rows cannot measure.
        preferred = (key for key in goal.priority if key in measures)
        choices = list(_choices(found, problem, goal, [next(preferred, APPROVALS.key)]))
        tested, tested_level = _most_significant(choices), level / max(1, len(choices))
    deciding = _of_objective(found.rates, problem, goal, GROUP_MEASURES)
    beside = [each for each in found.rates if not each.is_ratio and each not in deciding]
    gains = [narrowing(each, *each.most_significant_pair(), found.blurring) for each in beside]
    return Findings(
        tested,
        tested_level,
        _widened(deciding, level, tested if _focused(problem) else None),
        [each for each in gains if each.passes(level / len(gains))],
        _widened(beside, level),
    )


def _of_objective(
    found: Sequence[RateDraws], problem: Problem, goal: Goal, measures: Collection[str]
) -> list[RateDraws]:
    """Select the draws that the objective concerns: the `measures`, or each attribute's ratio.

    Amounts have only their standardised gaps.
    """
    if problem.amounts:
        return list(found)
    if goal.objective == "gaps":
        return [each for each in found if each.measure in measures]
    ratios = {
        each.name: REFERENCE_RATIO
        if goal.objective == "reference-ratio" and each.reference is not None
        else IMPACT_RATIO
        for each in problem.attributes
    }
    return [each for each in found if each.measure == ratios[each.attribute]]


def _focused(problem: Problem) -> Attribute | None:
    return next((each for each in problem.attributes if each.focus is not None), None)


def _choices(
    found: MatchedDraws, problem: Problem, goal: Goal, measures: Collection[str]
) -> Iterator[GapTest]:
    """Yield the test of each gap that could be chosen as the main one.

    With a focus group, only its gaps against the reference or the most approved group qualify.
    """
    choices = _of_objective(found.rates, problem, goal, measures)
    if (attribute := _focused(problem)) is None:
        yield from (
            narrowing(each, *each.most_significant_pair(), found.blurring) for each in choices
        )
        return
    own = [each for each in found.rates if each.attribute == attribute.name]
    pair = [attribute.focus, attribute.reference or _favoured_most(own, attribute.focus)]
    for each in choices:
        if each in own and (in_pair := np.isin(each.groups, np.array(pair, object))).sum() == 2:
            rates = each.among(in_pair)
            yield narrowing(rates, *rates.most_significant_pair(), found.blurring)


def _favoured_most(found: Sequence[RateDraws], focus: str | None) -> str | None:
    """Name the group whose lead over the focus group, in approvals or amounts, is the surest."""
    for rates in found:
        if rates.measure in (APPROVALS.key, STANDARDISED_GAP.key) and focus in rates.groups:
            return rates.most_significant_pair(low=focus)[0]
    return None


def _test_of(gap: FixedGap, found: MatchedDraws, problem: Problem) -> GapTest | None:
    """Test the fixed gap, or return None if either of its groups is tiny in these rows."""
    for each in found.rates:
        in_pair = np.isin(each.groups, [gap.high, gap.low])
        if (each.attribute, each.measure, in_pair.sum()) == (gap.attribute, gap.measure, 2):
            rates = each.among(in_pair) if _focused(problem) else each
            return narrowing(rates, gap.high, gap.low, found.blurring)
    return None


def _most_significant(tests: Sequence[GapTest]) -> GapTest | None:
    """Choose the test with the highest z-statistic, after the penalty on error rates.

    If no gap narrowed significantly, the baseline's most significant gap is chosen, preferably one
    in approvals, so that the verdict has one to report.
    """
    penalty = ERROR_GAP_PENALTY * any(not each.rates.is_error for each in tests)

    def penalised_z(test: GapTest) -> float:
        return test.z - penalty * test.rates.is_error

    significant = [t for t in tests if t.is_material and p_value(penalised_z(t)) <= ERROR_RATE]
    if significant:
        return max(significant, key=penalised_z)
    return max(tests, key=lambda t: (not t.rates.is_error, t.rates.pair_z().max()), default=None)


def _widened(
    gaps: Sequence[RateDraws], level: float, focus: GapTest | None = None
) -> list[GapTest]:
    """Return the most significant test of each gap that widened, with Bonferroni's correction."""
    tests = [*map(widening, gaps)]
    tests += [loss for each in gaps if not each.is_error for loss in losses_of_smaller_groups(each)]
    tests += [widening(focus.rates)] if focus else []
    by_gap: dict[tuple[str, str], GapTest] = {}
    for each in sorted(tests, key=lambda each: -each.z):
        if each.passes(level / len(tests)):
            by_gap.setdefault((each.rates.attribute, each.rates.measure), each)
    return list(by_gap.values())
