"""A paired bootstrap of weighted totals, over people and over the learner's seeds.

Every statistic here is a function of totals, so no row is ever copied: a draw gives each block of
rows a random weight (the Bayesian bootstrap), and one matrix product yields all draws. Both models
see the same weights, which pairs them. In every array of draws, draw 0 is what was observed.
"""

import math
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem
from fairsift._documents.figures import UNDEFINED, Estimate, Figure
from fairsift._metrics.cells import Cells

TAIL = 0.025
DRAWS = 2_000
# For a figure of each column: there are many, and no verdict rests on them.
FEW_DRAWS = 500
FEWEST_DRAWS = 400
# Draws times groups: with very many groups, there are fewer draws.
MOST_GROUP_DRAWS = 200_000
# People are dealt at random into this many blocks, so the cost does not grow with the rows.
MOST_BLOCKS = 1_000


@dataclass(frozen=True, eq=False)
class Shares:
    """Approved weight as (draw, model, group, kind), and all weight with 1 for the models."""

    approved: Floats
    whole: Floats

    @property
    def by_kind(self) -> Floats:
        return np.clip(ratio(self.approved, self.whole), 0, 1)

    @property
    def rates(self) -> Floats:
        """Of all kinds of row together."""
        return np.clip(ratio(self.approved.sum(axis=-1), self.whole.sum(axis=-1)), 0, 1)


class Resampler:
    """One set of random weights, for all statistics about a problem's rows.

    `tail` is the chance left beyond each end of an interval, shared between the `alternatives`.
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
        # A thinner tail takes more draws to place.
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
        """The observed one too."""
        return len(self._block_weights)

    def whole(self, cells: Cells) -> Floats:
        """The weight in each cell, as (draw, 1, group, kind)."""
        return np.tensordot(self._block_weights, self.by_block(1.0, cells), 1)[:, None]

    def totals(self, values: Floats, cells: Cells) -> Floats:
        """From (model, seed, row), the mean over the seeds, as (draw, model, group, kind)."""
        draws = []
        for by_seed in values:
            blocks = self.by_block(by_seed.mean(axis=0), cells)
            draws.append(np.tensordot(self._block_weights, blocks, 1))
            if len(by_seed) > 1:
                draws[-1] += np.tensordot(self._seed_weights, self._by_seed(by_seed, cells), 1)
        return np.stack(draws, axis=1)

    def shares(self, decisions: Floats, cells: Cells) -> Shares:
        """Approvals in each cell, with one imagined row in every draw but the observed one.

        That row is split evenly over the ways in which the models could decide. It gives a single
        rate Jeffreys's interval, and keeps a tiny group that was all approved from looking certain.
        """
        approved, whole = self.totals(decisions, cells), self.whole(cells)
        # A model decides as the first does, or else as the second.
        like_first = np.array([np.array_equal(each, decisions[0]) for each in decisions])[:, None]
        ways = np.where(like_first, [0.0, 1.0, 0.0, 1.0], [0.0, 1.0, 1.0, 0.0])
        ways = ways[:, :2] if like_first.all() else ways
        rows = cells.sums((self.weights > 0).astype(np.float64))
        size = len(whole), ways.shape[1], rows.size
        imagined = self._rng.standard_gamma(1 / ways.shape[1], size)
        imagined *= (whole[0, 0] / np.maximum(rows, 1)).ravel()
        imagined[0] = 0
        return Shares(
            approved + (ways @ imagined).reshape(approved.shape),
            whole + imagined.sum(axis=1).reshape(whole.shape),
        )

    def _by_seed(self, values: Floats, cells: Cells) -> Floats:
        """How far each seed moves each cell's total, as (seed, group, kind).

        Noise that a seed adds to each row separately is resampled with the rows, so it is taken
        out here, and only what moves rows together is left.
        """
        noise = (values - values.mean(axis=0)) * self.weights
        moves = np.array([*map(cells.sums, noise)])
        together, separately = np.square(moves).sum(), np.square(noise).sum()
        return moves * (np.sqrt(1 - separately / together) if together > separately else 0)

    def by_block(self, values: Floats | float, cells: Cells) -> Floats:
        """Weighted totals, as (block, group, kind)."""
        return cells.by_block(values * self.weights, self._blocks, self._n_blocks)


def around(value: float, low: float, high: float) -> Estimate:
    """An estimate whose interval is widened, if need be, to hold its own value."""
    if math.isnan(value):
        return UNDEFINED
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def estimates(draws: Floats, tail: float = TAIL) -> list[Estimate]:
    """Percentile intervals for each column of (draw, item). Draw 0 is what was observed."""
    lows, highs = np.quantile(draws[1:], [tail, 1 - tail], axis=0)
    return list(map(around, draws[0], lows, highs))


def figures(draws: Floats, tail: float = TAIL) -> list[Figure]:
    """A figure for each item of (draw, model, item). The selection is model 0."""
    selected, *others = (estimates(model, tail) for model in draws.swapaxes(0, 1))
    if not others:
        return list(map(Figure, selected))
    return list(
        map(Figure, selected, others[0], estimates(draws[:, 0] - draws[:, 1], tail), others[-1])
    )


def figure(draws: Floats, tail: float = TAIL) -> Figure:
    """The figure of (draw, model)."""
    return figures(draws[:, :, None], tail)[0]
