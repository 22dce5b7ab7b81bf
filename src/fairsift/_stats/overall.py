"""The figures that do not involve groups: G-mean, the bad rate, AUC and consistency."""

from statistics import NormalDist

import numpy as np

from fairsift._arrays import Floats, Ints, ratio
from fairsift._data.problem import Problem
from fairsift._documents.figures import UNDEFINED, Estimate, Figure
from fairsift._metrics.cells import Cells
from fairsift._metrics.measures import placements
from fairsift._metrics.neighbours import Neighbours
from fairsift._stats.resampling import TAIL, Resampler, Shares, figure

# If only approved rows have outcomes, a model gets a bad rate only if its share of approvals with
# an outcome is at least this fraction of the best-covered model's. It is a judgement.
_NEARLY_ALL = 0.99


def gmean_figure(by_outcome: Shares, tail: float = TAIL) -> Figure:
    """Return G-mean, sqrt(sensitivity * specificity), from the approvals in each outcome."""
    rates = by_outcome.by_kind[:, :, 0]
    return figure(np.sqrt((1 - rates[:, :, 0]) * rates[:, :, 1]), tail)


def bad_rate_figure(by_outcome: Shares, tail: float = TAIL, only_approved: bool = False) -> Figure:
    """Return the share of unfavourable outcomes among the approved rows that have an outcome.

    `only_approved` says that only rows approved in the past have outcomes. The rate is then
    undefined for a model that also approves other rows, because the rows that both approve would
    flatter it.
    """
    approved = by_outcome.approved[:, :, 0]
    known = approved[:, :, :2].sum(axis=2)
    rates = np.clip(ratio(approved[:, :, 0], known), 0, 1)
    if only_approved:
        coverage = np.nan_to_num(ratio(known[0], approved[0].sum(axis=1)))
        rates[:, coverage < _NEARLY_ALL * coverage.max()] = np.nan
    return figure(rates, tail)


def auc_figure(problem: Problem, scores: Floats, resampler: Resampler) -> Figure:
    """Return the AUC of `scores`, of shape (model, seed, row), from DeLong's placement values.

    The AUC is the mean placement of either outcome's rows. Each draw is the sum of those two
    resampled means less the observed AUC, so no draw has to sort the rows again.
    """
    weights, cells = problem.outcome_weights, Cells(problem)
    placed = np.apply_along_axis(lambda each: placements(problem.outcome, each, weights), 2, scores)
    means = ratio(resampler.totals(placed, cells), resampler.whole(cells))[:, :, 0, :2]
    return figure(np.clip(means.sum(axis=2) - means[0, :, 1], 0, 1), resampler.tail)


def consistency_figure(decisions: Floats, neighbours: Neighbours, resampler: Resampler) -> Figure:
    """Return the consistency of `decisions`, of shape (model, seed, row).

    Consistency is a mean over pairs of neighbours, and pairs that share a person are correlated. A
    bootstrap of rows would miss that, so this is a normal interval with a dyadic cluster-robust
    variance.
    """
    weights = resampler.weights[neighbours.rows]
    if weights.sum() <= 0:
        return Figure(UNDEFINED)
    weights = weights / weights.sum() / (len(neighbours.others) + 1)
    pairs = _Pairs(resampler.people[neighbours.rows], resampler.people[neighbours.others])
    z = -NormalDist().inv_cdf(resampler.tail)

    def estimate(apart: Floats, lowest: float) -> Estimate:
        """Estimate the mean of the disagreements `apart`, of shape (seed, neighbour, row)."""
        by_seed, by_pair = (apart * weights).sum(axis=(1, 2)), apart.mean(axis=0)
        centred = (by_pair - np.average(by_pair.mean(axis=0), weights=weights)) * weights
        # As in `Resampler._by_seed`, the seeds add only the variance that many pairs share.
        together = np.square(by_seed - by_seed.mean()).sum()
        separately = sum(pairs.variance((each - by_pair) * weights) for each in apart)
        seeds = max(0.0, together - separately) / max(1, len(apart) * (len(apart) - 1))
        value, half_width = (
            float(by_seed.mean()),
            z * float(np.sqrt(pairs.variance(centred) + seeds)),
        )
        return Estimate(value, max(lowest, value - half_width), min(1.0, value + half_width))

    apart = np.abs(decisions[:, :, neighbours.others] - decisions[:, :, None, neighbours.rows])
    selected, *others = (estimate(model, 0.0) for model in apart)
    if not others:
        return Figure(selected).complement()
    return Figure(selected, others[0], estimate(apart[0] - apart[1], -1.0), others[-1]).complement()


class _Pairs:
    """The two people, or clusters, that each pair of neighbouring rows links."""

    def __init__(self, own: Ints, others: Ints) -> None:
        first = np.minimum(own, others).ravel().astype(np.int64)
        second = np.maximum(own, others).ravel()
        self._n_people = int(second.max()) + 1
        links, self._link = np.unique(first * self._n_people + second, return_inverse=True)
        self._first, self._second = np.divmod(links, self._n_people)

    def variance(self, centred: Floats) -> float:
        """Return the dyadic cluster-robust variance of the sum of the `centred` terms.

        It is the sum of the products of all terms that share a person, each counted once. It is
        never less than the variance if different pairs of people were independent.
        """
        links = np.bincount(self._link, centred.ravel())
        between = links * (self._first != self._second)
        people = np.bincount(self._first, links, self._n_people)
        people += np.bincount(self._second, between, self._n_people)
        return max(float(people @ people - between @ between), float(links @ links))
