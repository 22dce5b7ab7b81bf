"""Whether a model is less accurate on new rows than it was on a run's held-out rows."""

import math

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._config.settings import ACCURACY_TOLERANCE, Goal
from fairsift._data.problem import Problem
from fairsift._documents.figures import UNDEFINED, Estimate, Summary
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import FEW_DRAWS, Resampler
from fairsift._verdict.circumstances import Fall


def auc_of_approved(problem: Problem, scores: Floats, decisions: Bools | Floats) -> Estimate:
    """The AUC among the approved, which is all that a lender's later rows can measure."""
    if not len(rows := np.flatnonzero(decisions)):
        return UNDEFINED
    approved = problem.take(rows)
    resampler = Resampler(approved, 1, np.random.default_rng(0), FEW_DRAWS)
    return auc_figure(approved, scores[None, None, rows], resampler).selected


def fall_of(
    then: Summary, now: Summary, goal: Goal, of_approved: tuple[Estimate, Estimate] | None
) -> Fall | None:
    """The first of AUC and the goal's accuracy that fell reliably, and by more than its tolerance.

    Where outcomes are mostly those of the approved, AUC and G-mean are lower for that reason
    alone. The AUCs `of_approved` rows, then and now, take their place.
    """
    tolerance = goal.tolerance(then.bad_rate.selected.value)
    for_auc = tolerance if goal.accuracy == "auc" else ACCURACY_TOLERANCE
    figures = [("AUC", then.auc.selected, now.auc.selected, for_auc)]
    if of_approved:
        figures = [("AUC among the approved", *of_approved, for_auc)]
    elif goal.accuracy == "gmean":
        figures.append(("G-mean", then.gmean.selected, now.gmean.selected, tolerance))
    for name, before, after, allowed in figures:
        if _exceeds(before, after, allowed):
            return Fall(name, before.value, after.value)
    before, after = then.bad_rate.selected, now.bad_rate.selected
    if goal.accuracy == "bad-rate" and _exceeds(after, before, tolerance):
        return Fall("bad rate", before.value, after.value)
    return None


def _exceeds(one: Estimate, other: Estimate, least: float) -> bool:
    """Whether the 95% interval of the difference is above zero (Newcombe's square-and-add)."""
    margin = math.hypot(one.value - one.low, other.high - other.value)
    return one.value - other.value > max(least, margin)
