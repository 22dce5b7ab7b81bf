"""Comparing the selected model with the baseline on the same rows, with paired intervals."""

from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import (
    NO_FIGURE,
    Comparison,
    Comparisons,
    Figure,
    RatioCurve,
    Summary,
)
from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, Scores
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import approvals_at, at_rate
from fairsift._metrics.neighbours import Neighbours
from fairsift._metrics.outcomes import lacks_refused_outcomes
from fairsift._metrics.rates import GroupRates
from fairsift._stats.gaps import gap_figure, mean_gap_figure
from fairsift._stats.groups import GroupDraws, judged_rates
from fairsift._stats.intersections import intersections
from fairsift._stats.overall import (
    auc_figure,
    bad_rate_figure,
    consistency_figure,
    gmean_figure,
)
from fairsift._stats.resampling import Resampler, figure

# The approval rates at which the ratio curves are computed: 5%, 10%, ..., 95%.
APPROVAL_RATES = tuple(step / 20 for step in range(1, 20))


class Predictions(NamedTuple):
    """Scores and decisions as (model, seed, row): the selected model, and then the baseline."""

    scores: Floats
    decisions: Floats

    def at_rate(self, rate: float | None, weights: Floats | None) -> "Predictions":
        """Decide again so that every model and seed approves the share `rate`, if given."""
        if rate is None:
            return self
        return Predictions(self.scores, np.apply_along_axis(at_rate, 2, self.scores, rate, weights))


class _View(NamedTuple):
    """The draws and the figures of the models at one choice of cut-offs."""

    draws: "ComparisonDraws"
    comparison: Comparison


def compare_all(
    problem: Problem,
    predictions: Predictions,
    neighbours: Neighbours,
    rng: np.random.Generator,
    approval_rate: float | None = None,
    *,
    fixed: Floats | None = None,
    alternatives: int = 1,
    tied: bool = False,
) -> Comparisons:
    """Compare the models at each choice of cut-offs, with one set of bootstrap weights.

    The choices are each model's own cut-off, the baseline's approval rate, any requested
    `approval_rate`, and any `fixed` decisions, which have the shape of those in `predictions`.
    Intervals have Bonferroni's correction for the number of `alternatives`. `tied` says that tied
    scores keep a model from its approval rate.
    """
    scores, weights = predictions.scores, problem.weights
    resampler = Resampler(problem, scores.shape[1], rng, alternatives=alternatives)

    def view(decisions: Floats) -> _View:
        draws = ComparisonDraws(problem, decisions, resampler)
        return _View(draws, draws.comparison(scores, neighbours))

    own = view(predictions.decisions)
    usual = own.comparison.approval_rate.baseline.value
    matched = view(predictions.at_rate(usual, weights).decisions)
    requested = None
    if approval_rate is not None:
        requested = view(predictions.at_rate(approval_rate, weights).decisions)
    at_fixed = None if fixed is None else view(fixed)
    headline = (requested or matched) if tied else (at_fixed or requested or own)
    auc = auc_figure(problem, scores, resampler)
    return Comparisons(
        rows=problem.n_rows,
        auc=auc,
        own_cutoffs=own.comparison,
        matched_rate=matched.comparison,
        requested_rate=requested.comparison if requested else None,
        fixed_cutoffs=at_fixed.comparison if at_fixed else None,
        summary=headline.draws.summary(auc),
        ratio_curves=ratio_curves(problem, scores[0, 0], scores[1, 0]),
        alternatives=alternatives,
        rows_without_outcome=problem.n_unlabelled,
        tied=tied,
        lacks_refused_outcomes=headline.draws.lacks_refused_outcomes,
    )


def compare(
    problem: Problem, predictions: Predictions, neighbours: Neighbours, resampler: Resampler
) -> Comparison:
    """Return all the figures of the decisions as they are, for one model or several."""
    draws = ComparisonDraws(problem, predictions.decisions, resampler)
    return draws.comparison(predictions.scores, neighbours)


def summarise(problem: Problem, predictions: Predictions, resampler: Resampler) -> Summary:
    """Return only the headline figures, which are far cheaper than those of `compare`."""
    auc = auc_figure(problem, predictions.scores, resampler)
    return ComparisonDraws(problem, predictions.decisions, resampler).summary(auc)


class ComparisonDraws:
    """The bootstrap draws of a set of decisions, which have shape (model, seed, row).

    `comparison` and `summary` share the draws, so a figure has the same interval in both.
    """

    def __init__(self, problem: Problem, decisions: Floats, resampler: Resampler) -> None:
        self._problem, self._decisions, self._resampler = problem, decisions, resampler
        by_outcome = resampler.shares(decisions, Cells(problem))
        self.attributes = list(map(self._of, problem.attributes))
        self.approval_rate = figure(by_outcome.rates[:, :, 0], resampler.tail)
        self.lacks_refused_outcomes = lacks_refused_outcomes(problem, decisions)
        self.gmean = (
            NO_FIGURE if self.lacks_refused_outcomes else gmean_figure(by_outcome, resampler.tail)
        )
        self._bad_rate = bad_rate_figure(by_outcome, resampler.tail, self.lacks_refused_outcomes)

    def comparison(self, scores: Floats, neighbours: Neighbours) -> Comparison:
        """Return the five scores, and a table for each attribute and intersection."""
        five = {
            "gmean": self.gmean,
            "consistency": consistency_figure(self._decisions, neighbours, self._resampler),
        }
        for measure in GROUP_MEASURES:
            rates = [each.rates[measure] for each in self.attributes]
            five[measure] = gap_figure(rates, self._resampler.tail).complement()
        tables = [each.table(scores, intersection=False) for each in self.attributes]
        for crossed in intersections(self._problem.attributes):
            tables.append(self._of(crossed).table(scores, intersection=True))
        return Comparison(
            approval_rate=self.approval_rate,
            scores={name: five[name] for name in Scores._fields},
            tables=tuple(tables),
            bad_rate=self._bad_rate,
        )

    def summary(self, auc: Figure) -> Summary:
        """Return the headline figures, each for the attribute where it is worst."""
        tail = self._resampler.tail
        rates = {measure: judged_rates(self.attributes, measure) for measure in GROUP_MEASURES}
        impact_ratio = reference_ratio = self._lowest(IMPACT_RATIO)
        if any(each.reference is not None for each in self._problem.attributes):
            reference_ratio = self._lowest(REFERENCE_RATIO)
        return Summary(
            gmean=self.gmean,
            auc=auc,
            gaps={measure: gap_figure(each, tail) for measure, each in rates.items()},
            mean_gap=mean_gap_figure(list(rates.values()), tail),
            impact_ratio=impact_ratio,
            approval_rate=self.approval_rate,
            bad_rate=self._bad_rate,
            reference_ratio=reference_ratio,
        )

    def _lowest(self, ratio: str) -> Figure:
        return gap_figure(judged_rates(self.attributes, ratio), self._resampler.tail).complement()

    def _of(self, attribute: Attribute) -> GroupDraws:
        return GroupDraws(self._problem, attribute, self._decisions, self._resampler)


def ratio_curves(problem: Problem, selected: Floats, baseline: Floats) -> tuple[RatioCurve, ...]:
    """Return each attribute's lowest impact ratio at each of APPROVAL_RATES, for both models.

    There are no curves if either model's scores have only two values, since it has no cut-off to
    move.
    """
    if any(np.isin(scores, (scores.min(), scores.max())).all() for scores in (selected, baseline)):
        return ()
    groups = [GroupRates(problem, each) for each in problem.attributes]

    def by_attribute(scores: Floats) -> list[tuple[float, ...]]:
        ratios = [
            [each.lowest_impact_ratio(approved) for each in groups]
            for approved in approvals_at(scores, APPROVAL_RATES, problem.weights)
        ]
        return list(zip(*ratios, strict=True))

    return tuple(
        RatioCurve(attribute.name, APPROVAL_RATES, *curves)
        for attribute, *curves in zip(
            problem.attributes, by_attribute(selected), by_attribute(baseline), strict=True
        )
    )
