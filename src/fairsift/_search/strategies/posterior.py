"""What the rounds' scores say about any candidate, by regressions on what it changes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._models.candidate import Candidate
from fairsift._search.objective import ROUNDING, Objective, spread_out, unbeaten
from fairsift._search.strategies.gaussian_process import GaussianProcess
from fairsift._search.strategies.genomes import Genomes, different
from fairsift._search.strategy import (
    FEWEST_ALTERNATIVES,
    MOST_ALTERNATIVES,
    Space,
    Trial,
)

_HOPELESS = 0.08  # A loss of accuracy beyond this counts as this, or it would drown the small ones.
# Fresh folds cannot show that a drop is lucky in these very rows. On generated tables, k drops
# from p columns flattered a score by this many times k / sqrt(p) times its noise.
_LUCK_IN_ACCURACY, _LUCK_IN_DISPARITY, _PRICE_OF_LUCK = 0.9, 0.25, 1.5
_N_PARENTS, _FEWEST_CHILDREN, _N_BROODS = 16, 200, 3
# The losses of accuracy, in tolerances, at which the frontier and the finalists are looked for.
_LEVELS = (1, 0.5, 0, 1.5, 2, 3, 5)


class Expected(NamedTuple):
    """`changes` is [candidate, outcome], against the incumbent. `luck` may flatter disparity."""

    changes: Floats
    luck: Floats

    @property
    def loss(self) -> Floats:
        return -self.changes[:, 0]


class Posterior:
    """What the scores so far say about any candidate. A failed trial says nothing."""

    def __init__(
        self,
        genomes: Genomes,
        tried: Ints,
        trials: Sequence[Trial],
        space: Space,
        objective: Objective,
    ) -> None:
        worked = [trial.failure is None for trial in trials]
        if any(worked):
            tried, trials = tried[worked], [trial for trial in trials if trial.failure is None]
        self.genomes, self.objective, self.tried = genomes, objective, different(tried)
        outcomes = objective.outcomes([(trial.scores, trial.details) for trial in trials])
        is_baseline = (tried == genomes.unchanged).all(axis=1)
        if is_baseline.any():
            least = outcomes[is_baseline, 0].mean() - objective.tolerance - _HOPELESS
            outcomes[:, 0] = np.fmax(outcomes[:, 0], least)
        features, repeats = genomes.features(tried), np.array([t.budget.repeat for t in trials])
        self._models = [
            GaussianProcess(features, repeats, each, genomes.feature_shares())
            for each in outcomes.T
        ]
        # The one to beat is the baseline or, where a limit rules that out, the most accurate.
        most_accurate = tried[self._models[0].mean(features).argmax()]
        self.incumbent = genomes.unchanged if is_baseline.any() else most_accurate
        self._origin = genomes.features(self.incumbent[None])
        self._levels = self._means(self._origin)[0]
        # What is lucky in all the rows is smaller than the noise of a sample of them.
        noises = np.array([model.noise for model in self._models]) * np.sqrt(space.screened_share)
        self.noise = float(np.linalg.norm(noises[1:])) / len(noises[1:])
        self.noises = noises
        luck = (
            _LUCK_IN_DISPARITY * self.noise
            + _LUCK_IN_ACCURACY * noises[0] * _PRICE_OF_LUCK * objective.discount
        )
        self._luck_of_a_change = luck / np.sqrt(space.n_features)

    def expected(self, genomes: Ints) -> Expected:
        changed = self.genomes.changed_columns(genomes) - self.genomes.changed_columns(
            self.incumbent[None]
        )
        changes = self._means(self.genomes.features(genomes)) - self._levels
        return Expected(changes, self._luck_of_a_change * changed)

    def caution(self, genomes: Ints) -> Floats:
        """One standard deviation of the expected disparity."""
        return np.linalg.norm(self.stds(genomes)[:, 1:], axis=1) / (len(self._models) - 1)

    def disparity(self, expected: Expected) -> Floats:
        leeway = self.noises[1:] / 2
        return self.objective.disparity(expected.changes, self._levels, leeway) + expected.luck

    def cost(self, expected: Expected, tolerances: float = 1.0) -> Floats:
        return self.objective.cost(self.disparity(expected), expected.loss, tolerances)

    def answer(self, expected: Expected, caution: Floats) -> int:
        """The place of the cheapest that clears the floor, if it clearly beats the incumbent."""
        is_beyond = expected.loss > self.objective.tolerance
        costs = np.where(is_beyond, np.inf, self.cost(expected) + caution)
        incumbent = int(np.abs(expected.changes).sum(axis=1).argmin())
        return int(costs.argmin()) if costs.min() < -self.noise / 2 else incumbent

    def frontier(self, expected: Expected) -> list[int]:
        """The least disparate at each level of loss, from least to most accuracy given up."""
        gains = self.disparity(expected) < -ROUNDING
        found = {place for place in self.best_by_level(expected) if gains[place]}
        return sorted(found, key=lambda place: (expected.loss[place], place))

    def tradeoffs(self, expected: Expected) -> Ints:
        """All that narrow the gaps: first those that none beats on both counts, then the next."""
        disparity = self.disparity(expected)
        gains = np.flatnonzero(disparity < -self.noise / 2)
        front = gains[unbeaten(disparity[gains], expected.loss[gains])].tolist()
        places = spread_out([], front, disparity, MOST_ALTERNATIVES)
        places += sorted(gains.tolist(), key=self.cost(expected, max(_LEVELS)).__getitem__)
        return self.tried[places[: 2 * MOST_ALTERNATIVES]]

    def offered(self, promising: Ints, others: Ints, answer: Ints) -> tuple[Candidate, ...]:
        """The promising ones beside the answer, made up by others if they are too few."""
        first = different(np.vstack([answer, promising]))[1:]
        count = min(max(len(first), FEWEST_ALTERNATIVES), MOST_ALTERNATIVES)
        genomes = different(np.vstack([answer, promising, others]))[1 : count + 1]
        if len(genomes) > len(first):
            genomes = genomes[np.argsort(self.expected(genomes).loss, kind="stable")]
        return tuple(self.genomes.candidates(genomes))

    def next_round(self, answer: Ints, size: int, rng: Generator) -> Ints:
        """The incumbent, the answer so far, and the candidates that may well be better.

        A few of them are to give up more accuracy than the answer may, for the frontier.
        """
        proposals = []
        for tolerances, count in (1.0, size - size // 5), (rng.choice(_LEVELS[4:]), size // 5):
            pool = self.bred(self.expected, rng, tolerances, max(_FEWEST_CHILDREN, 6 * size))
            # Each is given a draw from what it might be, so that doubtful ones get a chance.
            changes, luck = self.expected(pool)
            drawn = Expected(changes + self.stds(pool) * rng.standard_normal(changes.shape), luck)
            proposals.append((pool[np.argsort(self.cost(drawn, tolerances), kind="stable")], count))
        (near, _), (far, n_far) = proposals
        return different(np.vstack([self.incumbent, answer, far[:n_far], near]))[:size]

    def bred(
        self,
        expect: Callable[[Ints], Expected],
        rng: Generator,
        tolerances: float = 1.0,
        n_children: int = _FEWEST_CHILDREN,
    ) -> Ints:
        """The cheapest candidates after a few broods, and their children."""
        pool = self.tried
        for _ in range(_N_BROODS):
            costs = self.cost(expect(pool), tolerances)
            parents = pool[np.argsort(costs, kind="stable")[:_N_PARENTS]]
            pool = different(np.vstack([parents, self.genomes.children(parents, n_children, rng)]))
        return pool

    def best_by_level(self, expected: Expected) -> list[int]:
        """The first is the best within the tolerance."""
        disparity = self.disparity(expected)
        return [self.objective.cheapest(disparity, expected.loss, level) for level in _LEVELS]

    def _means(self, features: Floats) -> Floats:
        return np.column_stack([model.mean(features) for model in self._models])

    def stds(self, genomes: Ints) -> Floats:
        features = self.genomes.features(genomes)
        return np.column_stack([model.std(features, self._origin[0]) for model in self._models])
