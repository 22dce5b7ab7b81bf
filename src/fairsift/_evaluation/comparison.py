"""The selection beside the baseline, on the same rows, with an interval for every difference."""

from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.figures import Comparison, Comparisons
from fairsift._evaluation.gaps import gap_figure
from fairsift._evaluation.groups import GroupDraws, intersections
from fairsift._evaluation.overall import auc_figure, consistency_figure, gmean_figure
from fairsift._evaluation.resampling import Resampler, figure
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.neighbours import Neighbours
from fairsift._scores import GROUP_MEASURES, Scores


class Predictions(NamedTuple):
    """Both arrays are (model, seed, row). The selection comes first, then the baseline."""

    scores: Floats
    decisions: Floats

    def at_rate(self, rate: float | None, weights: Floats | None) -> "Predictions":
        """Every model and seed approves this share of the rows, if one is given."""
        if rate is None:
            return self
        return Predictions(
            self.scores, np.apply_along_axis(approve_top, 2, self.scores, rate, weights)
        )


def compare_all(
    problem: Problem,
    predictions: Predictions,
    neighbours: Neighbours,
    rng: np.random.Generator,
    approval_rate: float | None = None,
    *,
    fixed: Floats | None = None,
    reseeded: Floats | None = None,
) -> Comparisons:
    """`fixed` holds decisions as `predictions` does, and `reseeded` two models' scores."""
    n_seeds = predictions.decisions.shape[1]
    resampler = Resampler(problem, n_seeds, rng)

    def at_rate(rate: float) -> Comparison:
        return compare(problem, predictions.at_rate(rate, problem.weights), neighbours, resampler)

    own = compare(problem, predictions, neighbours, resampler)
    fixed_cutoffs = None
    if fixed is not None:
        fixed_cutoffs = compare(
            problem, Predictions(predictions.scores, fixed), neighbours, resampler
        )
    tests = None
    if reseeded is not None:
        n_seeds, rate = reseeded.shape[1], approval_rate or own.approval_rate.baseline.value
        decisions = Predictions(reseeded, reseeded).at_rate(rate, problem.weights).decisions
        over_seeds = Resampler(problem, n_seeds, rng)
        tests = {
            a.name: tuple(GroupDraws(a, problem.outcome, decisions, over_seeds).tests())
            for a in problem.attributes
        }
    return Comparisons(
        rows=problem.n_rows,
        seeds=n_seeds,
        auc=auc_figure(problem.outcome, predictions.scores, resampler),
        own_cutoffs=own,
        matched_rate=at_rate(own.approval_rate.baseline.value),
        requested_rate=None if approval_rate is None else at_rate(approval_rate),
        fixed_cutoffs=fixed_cutoffs,
        reseeded=tests,
    )


def compare(
    problem: Problem, predictions: Predictions, neighbours: Neighbours, resampler: Resampler
) -> Comparison:
    """Two models side by side, or one alone."""
    outcome, decisions = problem.outcome, predictions.decisions
    by_outcome = resampler.shares(decisions, outcome.astype(np.intp), 2)
    draws = [GroupDraws(each, outcome, decisions, resampler) for each in problem.attributes]
    scores = {
        "gmean": gmean_figure(by_outcome),
        "consistency": consistency_figure(decisions, neighbours, resampler),
    }
    for measure in GROUP_MEASURES:
        scores[measure] = gap_figure([each.rates[measure] for each in draws]).complement()
    tables = [each.table(predictions.scores, intersection=False) for each in draws]
    for crossed in intersections(problem.attributes):
        crossed_draws = GroupDraws(crossed, outcome, decisions, resampler)
        tables.append(crossed_draws.table(predictions.scores, intersection=True))
    return Comparison(
        approval_rate=figure(by_outcome.pairs_merged().rates[:, :, 0]),
        scores={name: scores[name] for name in Scores._fields},
        tables=tuple(tables),
    )
