"""Testing whether a model is less accurate on new rows than on its run's held-out rows."""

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
    """Return the AUC among the approved rows, which may be the only ones with outcomes."""
    if not len(rows := np.flatnonzero(decisions)):
        return UNDEFINED
    approved = problem.take(rows)
    resampler = Resampler(approved, 1, np.random.default_rng(0), FEW_DRAWS)
    return auc_figure(approved, scores[None, None, rows], resampler).selected


def fall_of(
    then: Summary, now: Summary, goal: Goal, of_approved: tuple[Estimate, Estimate] | None
) -> Fall | None:
    """Return the first measure that got worse significantly and by more than its tolerance.

    AUC is tested first, and then the goal's measure of accuracy. If outcomes are known mostly for
    approved rows, AUC and G-mean are lower for that reason alone. The caller then gives
    `of_approved`, the AUC among the approved then and now, which replaces both.
    """
    tolerance = goal.tolerance(then.bad_rate.selected.value)
    for_auc = tolerance if goal.accuracy == "auc" else ACCURACY_TOLERANCE
    figures = [("AUC", then.auc.selected, now.auc.selected, for_auc)]
    if of_approved:
        figures = [("AUC among the approved", *of_approved, for_auc)]
    elif goal.accuracy == "gmean":
        figures.append(("G-mean", then.gmean.selected, now.gmean.selected, tolerance))
    for name, before, after, allowed in figures:
        if exceeds(before, after, allowed):
            return Fall(name, before.value, after.value)
    before, after = then.bad_rate.selected, now.bad_rate.selected
    if goal.accuracy == "bad-rate" and exceeds(after, before, tolerance):
        return Fall("bad rate", before.value, after.value)
    return None


def exceeds(one: Estimate, other: Estimate, least: float) -> bool:
    """Return whether `one` exceeds `other` significantly, and by more than `least`.

    The 95% interval of the difference is found by Newcombe's square-and-add method.
    """
    margin = math.hypot(one.value - one.low, other.high - other.value)
    return one.value - other.value > max(least, margin)
