"""Each column's predictive value against its disparity, as the case for keeping or dropping it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fairsift._documents.figures import Estimate
from fairsift._documents.selection import ColumnEffect
from fairsift._errors import with_and
from fairsift._measures import GROUP_MEASURES
from fairsift._report.labels import plural

FEWEST_REASONS, MOST_REASONS = 3, 8
_GAPS = {
    key: each.rate_short if each.is_error else each.rate_name
    for key, each in GROUP_MEASURES.items()
}


@dataclass(frozen=True)
class Reasons:
    """`named` are the columns that the plot numbers, each with a sentence.

    `unclear` counts those with no interval that excludes zero.
    """

    named: list[tuple[ColumnEffect, str]]
    unclear: int


def column_reasons(effects: Sequence[ColumnEffect]) -> Reasons:
    placed = [each for each in effects if math.isfinite(sum(place_of(each)))]
    # Clear effects come first, and then large ones.
    placed.sort(key=lambda e: (not _is_clear(e), -math.hypot(*place_of(e))))
    n_named = min(MOST_REASONS, max(FEWEST_REASONS, sum(map(_is_clear, placed))))
    # A reader asks about the point that stands furthest out, clear or not.
    furthest = sorted(placed, key=lambda each: -math.hypot(*place_of(each)))[:1]
    shown = placed[:n_named] + [each for each in furthest if each not in placed[:n_named]]
    named = [(each, reason(each)) for each in shown]
    return Reasons(named, sum(not _is_clear(each) for each in effects))


def reason(effect: ColumnEffect) -> str:
    """Say what having the column does, as far as the intervals bear it out."""
    if not _is_clear(effect):
        return "No clear effect."
    accuracy = {1: "Adds accuracy", 0: "No clear effect on accuracy", -1: "Costs accuracy"}
    clauses = [accuracy[_direction(effect.auc or effect.gmean)]]
    for direction, verb in (1, "widens"), (-1, "narrows"):
        if gaps := [_GAPS[m] for m, gap in effect.gaps.items() if _direction(gap) == direction]:
            clauses.append(f"{verb} the {with_and(gaps)} {plural('gap', len(gaps))}")
    return "; ".join(clauses if len(clauses) > 1 else [*clauses, "no clear effect on a gap"]) + "."


def _direction(estimate: Estimate) -> int:
    if not estimate.excludes_zero:
        return 0
    return 1 if estimate.low > 0 else -1


def _is_clear(effect: ColumnEffect) -> bool:
    return any(each.excludes_zero for each in (effect.auc or effect.gmean, *effect.gaps.values()))


def place_of(effect: ColumnEffect) -> tuple[float, float]:
    """Return what a column adds to the run's own disparity, and to its own accuracy."""
    gaps = [effect.ratio_gap] if effect.ratio_gap else effect.gaps.values()
    defined = [gap.value for gap in gaps if gap.defined]
    return sum(defined) / len(defined) if defined else math.nan, (effect.auc or effect.gmean).value
