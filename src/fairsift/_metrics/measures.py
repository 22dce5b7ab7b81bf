"""The scores of many sets of decisions about the same rows."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Problem
from fairsift._errors import Notice
from fairsift._measures import (
    CONSISTENCY,
    GMEAN,
    GROUP_MEASURES,
    IMPACT_RATIO,
    Details,
    Scores,
)
from fairsift._metrics.neighbours import Neighbours, find_neighbours
from fairsift._metrics.rates import GroupRates, gap, searched_rates, weighted


def gmean(outcome: Bools, decisions: Bools | Floats, weights: Floats | None = None) -> float:
    """Return sqrt(sensitivity * specificity), or NaN unless both outcomes occur."""
    approved = weighted(np.asarray(decisions, dtype=np.float64), weights)
    return _Accuracy(outcome, weights, [np.arange(len(outcome))]).gmean(approved)


def auc(outcome: Bools, scores: Floats, weights: Floats | None = None) -> float:
    """Return the chance that a favourable row outscores an unfavourable one. Ties count half."""
    weights = np.ones(len(outcome)) if weights is None else weights
    if weights[outcome].sum() <= 0:
        return np.nan
    placed = placements(outcome, scores, weights)
    return float(np.average(placed[outcome], weights=weights[outcome]))


def placements(outcome: Bools, scores: Floats, weights: Floats) -> Floats:
    """Return DeLong's placement values: the share of the other outcome that a row ranks rightly."""
    level = np.unique(scores, return_inverse=True)[1]

    def below(rows: Bools) -> Floats:
        tied = np.bincount(level, weights * rows)
        return (np.cumsum(tied) - tied / 2)[level] / (tied.sum() or np.nan)

    return np.where(outcome, below(~outcome), 1 - below(outcome))


class Measures:
    """Scores decisions about a problem's rows. Safe to call from many threads.

    A decision is a boolean, or the share of an approval between 0 and 1. `neighbours` takes those
    of other measures on the same features, to save finding them again.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        scale_neighbours: bool = True,
        seed: int = 0,
        neighbours: Neighbours | None = None,
    ) -> None:
        self._outcome, self._weights = problem.outcome, problem.weights
        self.neighbours = neighbours or find_neighbours(
            problem.features, scale=scale_neighbours, seed=seed
        )
        rows = self.neighbours.rows
        self._term_weights = None if self._weights is None else self._weights[rows]
        self._term_total = len(rows) if self._term_weights is None else self._term_weights.sum()
        self._searched = searched_rates(problem)
        self.groups = self._searched[len(self._searched) - len(problem.attributes) :]
        self._outcome_weights = problem.outcome_weights
        self._pooled = _Accuracy(self._outcome, self._outcome_weights, [np.arange(problem.n_rows)])
        self._latest = self._pooled

    def scores(self, decisions: Bools | Floats, folds: Sequence[Ints] | None = None) -> Scores:
        """Score the pooled rows. Given each fold's rows, `gmean` is averaged over the folds."""
        shares = np.asarray(decisions, dtype=np.float64)
        by_attribute = [gap(np.array([*each.of(shares).values()])) for each in self.groups]
        worst = np.fmax.reduce([np.full(len(GROUP_MEASURES), np.nan), *by_attribute])
        return Scores(
            gmean=self.gmean(shares, folds),
            consistency=self._consistency(shares),
            **dict(zip(GROUP_MEASURES, (1 - worst).tolist(), strict=True)),
        )

    def gmean(self, shares: Floats, folds: Sequence[Ints] | None = None) -> float:
        return self._accuracy(folds).gmean(shares * self._outcome_weights)

    def details(
        self, decisions: Floats, folds: Sequence[Ints], consistency: float, to_reference: bool
    ) -> Details:
        """Return the scores by name, without the tiny groups. Ratios may be `to_reference`."""
        known = self._outcome_weights
        overall = {
            GMEAN.key: self.gmean(decisions, folds),
            "approval_rate": float(np.average(decisions, weights=self._weights)),
            "bad_rate": _share(~self._outcome, known * decisions),
            "bad_share": _share(~self._outcome, known),
            "approved_share": _share(decisions, known),
        }
        distances = [
            {key: float(gap(rates)) for key, rates in each.without_tiny(decisions).items()}
            | {IMPACT_RATIO: 1 - each.lowest_impact_ratio(decisions, to_reference)}
            | {CONSISTENCY.key: 1 - consistency}
            for each in self._searched
        ]
        alone = dict.fromkeys([*GROUP_MEASURES, IMPACT_RATIO], math.nan)
        return Details(overall, distances or [alone | {CONSISTENCY.key: 1 - consistency}])

    def mean_auc(self, scores: Floats, folds: Sequence[Ints]) -> float:
        """Average the AUC over the folds, because their scores come from different models."""
        aucs = [auc(self._outcome[f], scores[f], self._outcome_weights[f]) for f in folds]
        defined = [each for each in aucs if not math.isnan(each)] or [math.nan]
        return sum(defined) / len(defined)

    def _consistency(self, shares: Floats) -> float:
        if self._term_total <= 0:
            return math.nan
        terms = weighted(self.neighbours.disagreement(shares), self._term_weights)
        return 1.0 - float(terms.sum() / self._term_total)

    def _accuracy(self, folds: Sequence[Ints] | None) -> "_Accuracy":
        if folds is None:
            return self._pooled
        # A search passes the same arrays every time.
        accuracy = self._latest
        if len(folds) != len(accuracy.folds) or any(map(operator.is_not, folds, accuracy.folds)):
            accuracy = self._latest = _Accuracy(self._outcome, self._outcome_weights, folds)
        return accuracy if accuracy.defined else self._pooled


def _share(values: Bools | Floats, weights: Floats) -> float:
    total = weights.sum()
    return float(values @ weights / total) if total > 0 else math.nan


def undefined_measures(problem: Problem) -> tuple[Notice, ...]:
    """Warn of each measure that these rows leave undefined, whatever the decisions are."""
    outcome, weights, messages = problem.outcome, problem.weights, []
    if math.isnan(gmean(outcome, outcome, problem.outcome_weights)):
        messages.append("gmean is undefined, because these rows do not have both outcomes.")
    if problem.features.n_rows < 2 or (weights is not None and not weights.any()):
        messages.append(
            "consistency is undefined: it needs two rows, and a column to compare them on."
        )
    return (
        *(Notice("undefined_rate", None, message) for message in messages),
        *(n for each in problem.attributes for n in GroupRates(problem, each).notices()),
    )


class _Accuracy:
    """`gmean`, averaged over those folds that have both outcomes."""

    def __init__(self, outcome: Bools, weights: Floats | None, folds: Sequence[Ints]) -> None:
        self.folds = tuple(folds)
        self._rows = np.concatenate(self.folds)
        fold_of_row = np.repeat(np.arange(len(folds)), [len(rows) for rows in folds])
        self._cells = 2 * fold_of_row + outcome[self._rows]
        totals = self._sums(np.ones(len(outcome)) if weights is None else weights)
        self.defined = [
            (cell, totals[cell], totals[cell + 1])
            for cell in range(0, len(totals), 2)
            if totals[cell] > 0 and totals[cell + 1] > 0
        ]

    def gmean(self, approved: Floats) -> float:
        sums = self._sums(approved)
        values = [
            math.sqrt(max(0.0, 1.0 - sums[cell] / negatives) * sums[cell + 1] / positives)
            for cell, negatives, positives in self.defined
        ]
        return math.fsum(values) / len(values) if values else math.nan

    def _sums(self, values: Floats) -> list[float]:
        return np.bincount(self._cells, values.take(self._rows), 2 * len(self.folds)).tolist()
