"""The one gap that is tested, the gaps that widened, and the outcome. See docs/verdict.md."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._documents.figures import Estimate, FixedGap, Outcome, Rule
from fairsift._measures import APPROVALS, GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, TINY_GROUP
from fairsift._stats.comparison import BaselineElsewhere
from fairsift._stats.gaps import ERROR_RATE, SMALLER_IN
from fairsift._stats.resampling import FEW_DRAWS
from fairsift._stats.standings import BELOW_SHARE, Standing, standings

# How far accuracy may fall and still be said to hold, unless the user says.
ACCURACY_TOLERANCE = 0.02
# The standard errors by which a gap in an error rate must be the clearer, to be tested in place of
# one in approvals. It rests on fewer rows, so it is often the clearest by luck, and then misleads.
ERROR_HANDICAP = 2.0
# Stored documents have this figure, and SMALLER_IN. Neither takes part in today's rule.
_CONSISTENCY_TOLERANCE = 0.05
RULE = Rule(ERROR_RATE, SMALLER_IN, _CONSISTENCY_TOLERANCE, TINY_GROUP, ERROR_RATE, BELOW_SHARE)


@dataclass(frozen=True, eq=False)
class JudgedRows:
    """`scores` are (model, row), the baseline's second. `gap` was fixed without these rows."""

    problem: Problem
    scores: Floats
    rng: np.random.Generator
    gap: FixedGap | None = None
    earlier: BaselineElsewhere | None = None


@dataclass(frozen=True, eq=False)
class Attempt:
    """The test that the gap between two groups narrowed. `clearness` is in standard errors."""

    standing: Standing
    high: int
    low: int
    clearness: float

    @property
    def gap(self) -> FixedGap:
        of = self.standing
        return FixedGap(of.attribute, of.measure, of.groups[self.high], of.groups[self.low])


@dataclass(frozen=True, eq=False)
class Findings:
    """`tested` has narrowed if its p-value is at most `level`.

    Under a ratio objective, the gaps that changed beside the ratio decide nothing.
    """

    tested: Attempt | None
    level: float
    widened: Sequence[Standing]
    also_narrowed: Sequence[Standing] = ()
    also_widened: Sequence[Standing] = ()

    @property
    def narrowed(self) -> bool:
        return self.tested is not None and p_value(self.tested.clearness) <= self.level

    def outcome(self, accuracy_change: Estimate, tolerance: float) -> Outcome:
        fell = accuracy_change.value < -tolerance
        if self.narrowed:
            holds = accuracy_change.defined and not fell
            return "improved" if holds and not self.widened else "trade_off"
        if self.widened or (fell and accuracy_change.high < 0):
            return "worse"
        return "no_reliable_change"


def p_value(clearness: float) -> float:
    return NormalDist().cdf(-clearness)


def tolerance_of(goal: Goal) -> float:
    return ACCURACY_TOLERANCE if goal.accuracy_tolerance is None else goal.accuracy_tolerance


def fix_gap(training: JudgedRows, rate: float, goal: Goal, n_judged: int) -> FixedGap | None:
    """The gap that narrowed most clearly, of those that `n_judged` other rows could test."""
    problem, size = training.problem, n_judged / training.problem.n_rows
    found = standings(problem, training.scores, rate, training.rng, size=size, most_draws=FEW_DRAWS)
    counted = [key for key in GROUP_MEASURES if key in goal.measures] or list(GROUP_MEASURES)
    best = _clearest(_of_objective(found, problem, goal, counted))
    return best.gap if best else None


def examine(rows: JudgedRows, rate: float, goal: Goal, alternatives: int = 1) -> Findings:
    """With both models approving the share `rate`. Each test holds for all `alternatives`."""
    found = standings(rows.problem, rows.scores, rate, rows.rng, rows.earlier)
    level = ERROR_RATE / alternatives
    deciding = _of_objective(found, rows.problem, goal, GROUP_MEASURES)
    if rows.gap:
        tested, tested_level = _attempt_at(rows.gap, found), level
    else:
        first = next((key for key in goal.priority if key in GROUP_MEASURES), APPROVALS.key)
        choices = _of_objective(found, rows.problem, goal, [first])
        tested, tested_level = _clearest(choices), level / max(1, len(choices))
    beside = [each for each in found if not each.is_ratio and each not in deciding]
    narrowed = [each for each in beside if p_value(_attempt(each).clearness) <= level / len(beside)]
    return Findings(
        tested, tested_level, _widened(deciding, level), narrowed, _widened(beside, level)
    )


def _of_objective(
    found: Sequence[Standing], problem: Problem, goal: Goal, measures: Collection[str]
) -> list[Standing]:
    """Those of the `measures`, unless the objective is a ratio."""
    if goal.objective == "gaps":
        return [each for each in found if each.measure in measures]
    ratios = {
        each.name: REFERENCE_RATIO
        if goal.objective == "reference-ratio" and each.reference is not None
        else IMPACT_RATIO
        for each in problem.attributes
    }
    return [each for each in found if each.measure == ratios[each.attribute]]


def _attempt(standing: Standing) -> Attempt:
    high, low = standing.furthest()
    return Attempt(standing, high, low, standing.narrowing(high, low))


def _attempt_at(gap: FixedGap, found: Sequence[Standing]) -> Attempt | None:
    """None if these rows have too few of either group."""
    for each in found:
        is_same = (each.attribute, each.measure) == (gap.attribute, gap.measure)
        if is_same and {gap.high, gap.low} <= set(each.groups):
            high, low = each.groups.index(gap.high), each.groups.index(gap.low)
            return Attempt(each, high, low, each.narrowing(high, low))
    return None


def _clearest(choices: Sequence[Standing]) -> Attempt | None:
    """Where none seems to have narrowed, the widest gap is the one worth a report."""
    attempts = list(map(_attempt, choices))
    if any(each.clearness > 0 for each in attempts):
        return max(attempts, key=lambda each: each.clearness - _handicap(each.standing))
    return max(
        attempts,
        key=lambda each: (not each.standing.is_error, each.standing.widest()),
        default=None,
    )


def _handicap(standing: Standing) -> float:
    return ERROR_HANDICAP if standing.is_error else 0.0


def _widened(gaps: Sequence[Standing], level: float) -> list[Standing]:
    """The clearest first."""
    p_values = {each: p_value(each.widening()) for each in gaps}
    found = [each for each in gaps if p_values[each] <= level / len(gaps)]
    return sorted(found, key=p_values.__getitem__)
