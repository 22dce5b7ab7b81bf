"""A paired Bayesian cluster bootstrap of weighted totals, which can add variance between seeds.

Every statistic here is a function of totals, so no row is ever copied. Clusters of rows are
assigned to blocks, each draw gives each block an Exponential(1) weight, and one matrix product
yields the totals of all draws. All models get the same weights, which pairs them.

In every array of draws, draw 0 is the observed value.
"""

import math
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem
from fairsift._documents.figures import UNDEFINED, Estimate, Figure
from fairsift._metrics.cells import Cells

# The probability in each tail of a 95% interval.
TAIL = 0.025
# The usual number of draws, which leaves 50 in each tail. This and the limits below are judgements
# that trade precision for time.
DRAWS = 2_000
# The draws for figures that need less precision, such as one for each column.
FEW_DRAWS = 500
FEWEST_DRAWS = 400
# The limit on draws times groups. With many groups there are fewer draws, down to FEWEST_DRAWS.
MOST_GROUP_DRAWS = 200_000
# Clusters are assigned at random to at most this many blocks, so that the cost of the draws does
# not grow with the number of rows.
MOST_BLOCKS = 1_000


@dataclass(frozen=True, eq=False)
class Shares:
    """The approved weight and the total weight in each cell, for each bootstrap draw.

    `approved` has shape (draw, model, group, kind), where a kind is an outcome as in `Cells`.
    `whole` has shape (draw, 1, group, kind), since it is the same for all models.
    """

    approved: Floats
    whole: Floats

    @property
    def by_kind(self) -> Floats:
        """The approval rate within each outcome, as (draw, model, group, kind)."""
        return np.clip(ratio(self.approved, self.whole), 0, 1)

    @property
    def rates(self) -> Floats:
        """The approval rate over all outcomes, as (draw, model, group)."""
        return np.clip(ratio(self.approved.sum(axis=-1), self.whole.sum(axis=-1)), 0, 1)


class Resampler:
    """One set of bootstrap weights, shared by all statistics about a problem's rows.

    `tail` is the probability beyond each end of an interval: TAIL divided by the number of
    `alternatives`, which is Bonferroni's correction. With several seeds of a learner, each draw
    also gets normal noise for the standard error of their mean.
    """

    def __init__(
        self,
        problem: Problem,
        n_seeds: int,
        rng: np.random.Generator,
        most_draws: int = DRAWS,
        *,
        alternatives: int = 1,
    ) -> None:
        self._rng, self.tail = rng, TAIL / alternatives
        # A more extreme quantile needs more draws to estimate.
        most_draws = max(most_draws, FEWEST_DRAWS * min(alternatives, 20))
        self.weights, self.people = problem.row_weights, problem.people
        n_people = int(self.people.max()) + 1
        self._n_blocks = min(n_people, MOST_BLOCKS)
        self._blocks = (rng.permutation(n_people) % self._n_blocks)[self.people]

        n_groups = max((len(attribute.groups) for attribute in problem.attributes), default=1)
        n_draws = int(np.clip(MOST_GROUP_DRAWS // n_groups, FEWEST_DRAWS, most_draws))
        self._block_weights = rng.standard_exponential((1 + n_draws, self._n_blocks))
        self._block_weights[0] = 1
        self._seed_weights = rng.standard_normal((1 + n_draws, n_seeds))
        self._seed_weights /= np.sqrt(n_seeds * max(1, n_seeds - 1))
        self._seed_weights[0] = 0

    @property
    def n_draws(self) -> int:
        """The number of draws, including the observed draw 0."""
        return len(self._block_weights)

    def of_blocks(self, blocks: Floats) -> Floats:
        """Return each draw's totals from those of the blocks, which are on the first axis."""
        return np.tensordot(self._block_weights, blocks, 1)

    def whole(self, cells: Cells) -> Floats:
        """Return the total weight in each cell, as (draw, 1, group, kind)."""
        return self.of_blocks(self.by_block(1.0, cells))[:, None]

    def totals(self, values: Floats, cells: Cells) -> Floats:
        """Return each cell's weighted total of `values`, averaged over the seeds.

        `values` has shape (model, seed, row), and the result (draw, model, group, kind).
        """
        draws = []
        for by_seed in values:
            blocks = self.by_block(by_seed.mean(axis=0), cells)
            draws.append(self.of_blocks(blocks))
            if len(by_seed) > 1:
                draws[-1] += np.tensordot(self._seed_weights, self._by_seed(by_seed, cells), 1)
        return np.stack(draws, axis=1)

    def shares(self, decisions: Floats, cells: Cells) -> Shares:
        """Resample the approvals in each cell, with a prior that is worth one row.

        In every draw but the observed one, each cell gains a pseudo-row of average weight, with
        gamma-distributed parts for the ways in which the models could decide it. For a single rate
        this is the Jeffreys prior, Beta(1/2, 1/2). It keeps a tiny group that was all approved from
        getting an interval of zero width.
        """
        approved, whole = self.totals(decisions, cells), self.whole(cells)
        # The ways are: both refuse, both approve, and the two disagreements. Models whose decisions
        # equal the first model's take one side, and all others take the other.
        like_first = np.array([np.array_equal(each, decisions[0]) for each in decisions])[:, None]
        ways = np.where(like_first, [0.0, 1.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0])
        ways = ways[:, :2] if like_first.all() else ways
        rows = cells.sums((self.weights > 0).astype(np.float64))
        size = len(whole), ways.shape[1], rows.size
        prior = self._rng.standard_gamma(1 / ways.shape[1], size)
        prior *= (whole[0, 0] / np.maximum(rows, 1)).ravel()
        prior[0] = 0
        return Shares(
            approved + (ways @ prior).reshape(approved.shape),
            whole + prior.sum(axis=1).reshape(whole.shape),
        )

    def _by_seed(self, values: Floats, cells: Cells) -> Floats:
        """Return each seed's deviation from the mean cell totals, as (seed, group, kind).

        Resampling the rows already covers seed noise that is independent between rows. The
        deviations are shrunk to remove that variance, which leaves the part that rows share.
        """
        noise = (values - values.mean(axis=0)) * self.weights
        moves = np.array([*map(cells.sums, noise)])
        together, separately = np.square(moves).sum(), np.square(noise).sum()
        return moves * (np.sqrt(1 - separately / together) if together > separately else 0)

    def by_block(self, values: Floats | float, cells: Cells) -> Floats:
        """Return each block's weighted total of `values`, as (block, group, kind)."""
        return cells.by_block(values * self.weights, self._blocks, self._n_blocks)


def around(value: float, low: float, high: float) -> Estimate:
    """Build an `Estimate`, widening the interval if needed so that it contains the value."""
    if math.isnan(value):
        return UNDEFINED
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def estimates(draws: Floats, tail: float = TAIL) -> list[Estimate]:
    """Return a percentile bootstrap interval for each item of `draws`, of shape (draw, item)."""
    lows, highs = np.quantile(draws[1:], [tail, 1 - tail], axis=0)
    return list(map(around, draws[0], lows, highs))


def figures(draws: Floats, tail: float = TAIL) -> list[Figure]:
    """Return a `Figure` for each item of `draws`, of shape (draw, model, item).

    Model 0 is the selected model, model 1 is any baseline, and the last is reported as
    `all_features`.
    """
    selected, *others = (estimates(model, tail) for model in draws.swapaxes(0, 1))
    if not others:
        return list(map(Figure, selected))
    return list(
        map(Figure, selected, others[0], estimates(draws[:, 0] - draws[:, 1], tail), others[-1])
    )


def figure(draws: Floats, tail: float = TAIL) -> Figure:
    """Return the `Figure` for draws of shape (draw, model)."""
    return figures(draws[:, :, None], tail)[0]
