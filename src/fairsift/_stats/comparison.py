"""The selection beside the baseline, on the same rows, with an interval for every difference."""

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

APPROVAL_RATES = tuple(step / 20 for step in range(1, 20))


class Predictions(NamedTuple):
    """Both arrays are (model, seed, row). The selection comes first, then the baseline."""

    scores: Floats
    decisions: Floats

    def at_rate(self, rate: float | None, weights: Floats | None) -> "Predictions":
        """Every model and seed approves this share of the rows, if one is given."""
        if rate is None:
            return self
        return Predictions(self.scores, np.apply_along_axis(at_rate, 2, self.scores, rate, weights))


class _View(NamedTuple):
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
    """`fixed` holds decisions as `predictions` does.

    Intervals and tests are widened to hold for as many `alternatives` at once.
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
    """Two models side by side, or one alone."""
    draws = ComparisonDraws(problem, predictions.decisions, resampler)
    return draws.comparison(predictions.scores, neighbours)


def summarise(problem: Problem, predictions: Predictions, resampler: Resampler) -> Summary:
    """The headline figures alone, for far less work."""
    auc = auc_figure(problem, predictions.scores, resampler)
    return ComparisonDraws(problem, predictions.decisions, resampler).summary(auc)


class ComparisonDraws:
    """Decisions as (model, seed, row), resampled once, so that each figure has one interval."""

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
    """From each model's scores. One that gives only decisions has no cut-off to move."""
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
