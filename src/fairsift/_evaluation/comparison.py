"""The selection beside all features, on the same rows, with an interval for every difference."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._evaluation.estimates import Figure, figure
from fairsift._evaluation.gaps import gap_figure
from fairsift._evaluation.groups import GroupDraws, GroupTable, intersections
from fairsift._evaluation.overall import auc_figure, consistency_figure, gmean_figure
from fairsift._evaluation.resampling import Resampler
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.neighbours import Neighbours
from fairsift._metrics.scores import GROUP_MEASURES, Scores


@dataclass(frozen=True, eq=False)
class Predictions:
    """Both arrays are (model, seed, row). The selection comes first, then all features."""

    probabilities: Floats
    decisions: Floats

    def at_rate(self, rate: float, weights: Floats | None) -> "Predictions":
        """Every model and seed approves this share of the rows."""
        decisions = np.apply_along_axis(approve_top, 2, self.probabilities, rate, weights)
        return Predictions(self.probabilities, decisions)


@dataclass(frozen=True)
class Comparison:
    """`scores` has the five measures by name. Rates are averaged over seeds, then compared."""

    approval_rate: Figure
    scores: dict[str, Figure]
    tables: tuple[GroupTable, ...]

    @property
    def selected(self) -> Scores:
        return Scores(**{name: score.selected.value for name, score in self.scores.items()})

    @property
    def all_features(self) -> Scores:
        return Scores(**{name: score.all_features.value for name, score in self.scores.items()})


@dataclass(frozen=True)
class Comparisons:
    """At each model's own cut-off; at all features' approval rate; and at the user's, if any."""

    rows: int
    seeds: int
    auc: Figure
    own_cutoffs: Comparison
    matched_rate: Comparison
    requested_rate: Comparison | None = None

    @property
    def headline(self) -> Comparison:
        """The decisions that the user would make."""
        return self.requested_rate or self.own_cutoffs

    @property
    def control(self) -> Comparison:
        """The one in which a gain must hold too, since both models approve equally many."""
        return self.requested_rate or self.matched_rate


def compare_all(
    problem: Problem,
    predictions: Predictions,
    neighbours: Neighbours,
    rng: np.random.Generator,
    approval_rate: float | None = None,
) -> Comparisons:
    n_seeds = predictions.decisions.shape[1]
    resampler = Resampler(problem, n_seeds, rng)

    def at_rate(rate: float) -> Comparison:
        return compare(problem, predictions.at_rate(rate, problem.weights), neighbours, resampler)

    own = compare(problem, predictions, neighbours, resampler)
    return Comparisons(
        rows=problem.n_rows,
        seeds=n_seeds,
        auc=auc_figure(problem.outcome, predictions.probabilities, resampler),
        own_cutoffs=own,
        matched_rate=at_rate(own.approval_rate.all_features.value),
        requested_rate=None if approval_rate is None else at_rate(approval_rate),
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
    tables = [each.table(predictions.probabilities, intersection=False) for each in draws]
    for crossed in intersections(problem.attributes):
        crossed_draws = GroupDraws(crossed, outcome, decisions, resampler)
        tables.append(crossed_draws.table(predictions.probabilities, intersection=True))
    return Comparison(
        approval_rate=figure(by_outcome.pairs_merged().rates[:, :, 0]),
        scores={name: scores[name] for name in Scores._fields},
        tables=tuple(tables),
    )
