"""Bootstrap draws of the totals of amounts, and intervals that allow for heavy tails.

A percentile interval is too short where a few large values, such as claim costs, make up much of a
total, since a sample seldom holds its share of them. So each end of an interval is found as if the
sample had one more block of rows like the one that pulls furthest that way. That is the idea of Fay
and Feuer's (1997) gamma interval, applied to the Bayesian bootstrap of `resampling.py`.
"""

from functools import cached_property

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import Estimate, Figure
from fairsift._metrics.amounts import Deviance
from fairsift._metrics.cells import Cells
from fairsift._metrics.rates import counted, is_large
from fairsift._stats.resampling import DRAWS, Resampler, around


class AmountDraws:
    """The draws of the statistics of all rows, for predicted `rates` of shape (model, row).

    The first axis of every array holds the observed value, then the bootstrap's draws, and then the
    value with one more copy of each block. `resampled` leaves out that last part.
    """

    def __init__(
        self,
        problem: Problem,
        rates: Floats,
        rng: np.random.Generator,
        most_draws: int = DRAWS,
        alternatives: int = 1,
    ) -> None:
        assert problem.amounts is not None
        self.problem, self.amounts, self.rates = problem, problem.amounts, rates
        self.resampler = Resampler(problem, 1, rng, most_draws, alternatives=alternatives)
        self._extra_weights = rng.standard_exponential((self.resampler.n_draws - 1, 1))
        self._all = Cells(problem, by_outcome=False)
        self.known = (problem.outcome_weights > 0).astype(np.float64)
        # Centring avoids cancellation in E[x^2] - E[x]^2 when the rates are far from zero.
        self.centres = np.median(rates, axis=1, keepdims=True)
        self.centred = rates - self.centres
        whole = self.totals(np.ones((1, problem.n_rows)))
        self.mean = ratio(self.totals(self.centred), whole)
        variance = ratio(self.totals(self.centred**2), whole) - self.mean**2
        self.deviation = np.sqrt(variance.clip(0))

    def totals(self, values: Floats, cells: Cells | None = None) -> Floats:
        """Return the weighted totals of `values` of shape (model, row), as (draw, model, group).

        Without `cells`, all rows are one group. With them, rows of unknown group are left out.
        """
        by_model = [self.resampler.by_block(each, cells or self._all)[:, :, 0] for each in values]
        blocks = np.stack(by_model, axis=1)[:, :, 1 if cells else 0 :]
        draws = self.resampler.of_blocks(blocks)
        return np.concatenate([draws, draws[0] + blocks])

    def resampled(self, draws: Floats) -> Floats:
        return draws[: self.resampler.n_draws]

    def explained(self) -> Floats:
        """Return the share of the deviance that each model explains."""
        deviance = Deviance(self.problem)
        lost = self.totals(np.array([*map(deviance.of, self.rates)]) * self.known)
        return 1 - ratio(lost, self.totals(deviance.null[None] * self.known))

    def correlations(self, other: Floats, counts: Floats) -> Floats:
        """Return each model's correlation with `other` in the rows that `counts` marks with 1."""
        own, other = self.centred, (other - np.median(other))[None]
        whole = self.totals(counts[None])
        x, y, xx, yy, xy = (
            ratio(self.totals(each * counts), whole)
            for each in (own, other, own**2, other**2, own * other)
        )
        spread = np.sqrt(((xx - x**2) * (yy - y**2)).clip(0))
        return self.resampled(np.nan_to_num(ratio(xy - x * y, spread)))[:, :, 0]

    def outcome_ratios(self, cells: Cells | None = None) -> list[Figure]:
        """Return each group's total outcome over its total prediction.

        A group may have had no large outcome, or none at all, by chance. So its upper end allows at
        least for one more outcome that exceeds its prediction by the size-biased mean excess.
        """
        actual = self.totals(self.amounts.rates[None] * self.known, cells)
        predicted = self.totals(self.rates * self.known, cells)
        excess = ((self.amounts.rates - self.rates) * self.problem.outcome_weights).clip(0)
        typical = ratio((excess**2).sum(axis=1), excess.sum(axis=1))
        rise = np.nan_to_num(ratio(typical[:, None], predicted[0]))
        floor = 0 if self.amounts.rates.min() >= 0 else -np.inf
        return self.figures(ratio(actual, predicted), rise, floor)

    def figures(
        self, draws: Floats, least_rise: Floats | None = None, floor: float = -np.inf
    ) -> list[Figure]:
        """Return a figure for each group, from draws of shape (draw, model, group).

        `least_rise`, as (model, group), is the least that one more block is taken to add.
        """
        rises = np.zeros(draws.shape[1:]) if least_rise is None else least_rise
        selected, *others = (
            self._estimates(each, rise, floor)
            for each, rise in zip(draws.swapaxes(0, 1), rises, strict=True)
        )
        if not others:
            return list(map(Figure, selected))
        changes = self._estimates(draws[:, 0] - draws[:, 1], 0.0, -np.inf)
        return list(map(Figure, selected, others[0], changes, others[-1]))

    def _estimates(self, draws: Floats, least_rise: Floats | float, floor: float) -> list[Estimate]:
        n_draws, tail = self.resampler.n_draws, self.resampler.tail
        pulls, resampled = draws[n_draws:] - draws[0], draws[1:n_draws]
        rise = np.maximum(pulls.max(axis=0), least_rise)
        lows = np.quantile(resampled + self._extra_weights * pulls.min(axis=0), tail, axis=0)
        highs = np.quantile(resampled + self._extra_weights * rise, 1 - tail, axis=0)
        return list(map(around, draws[0], np.maximum(lows, floor), highs))


class GroupAmounts:
    """The draws of one attribute's group means, as (draw, model, group).

    `standardised` is each mean less the mean of all rows, over their standard deviation. It is zero
    for a model that gives every row the same amount.
    """

    def __init__(self, draws: AmountDraws, attribute: Attribute) -> None:
        self.attribute, self._draws = attribute, draws
        self.cells = Cells(draws.problem, attribute, by_outcome=False)
        whole = draws.totals(np.ones((1, draws.problem.n_rows)), self.cells)
        self.rows, self.weight = attribute.sizes, whole[0, 0]
        centred = ratio(draws.totals(draws.centred, self.cells), whole)
        self.means = centred + draws.centres
        deviation = np.where(draws.deviation > 0, draws.deviation, np.inf)
        self.standardised = (centred - draws.mean) / deviation
        by_model = self.standardised.swapaxes(0, 1)
        # Scaling or shrinking the baseline changes these by rounding error, which is no change.
        if len(by_model) > 1 and np.allclose(by_model[0], by_model[1], 0, 1e-9, equal_nan=True):
            by_model[0] = by_model[1]
        self.counted = counted(self.rows, self.weight)

    def large(self, size: float = 1.0) -> Bools:
        """Return which groups would not be tiny in a table with `size` times as many rows."""
        return is_large(size * self.rows, self.weight)

    @property
    def favour(self) -> Floats:
        """The bootstrap's draws of `standardised`, signed so that higher is more favourable."""
        return self._draws.amounts.sign * self._draws.resampled(self.standardised)

    @cached_property
    def effective_sizes(self) -> Floats:
        """Kish's effective sample size of each group, with one person's rows counted as one."""
        problem = self._draws.problem
        squares = self.cells.squares(problem.row_weights, problem.people)[1:, 0]
        return np.nan_to_num(ratio(self.weight**2, squares))
