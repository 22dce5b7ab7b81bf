"""The smallest disparity above an accuracy floor, by a model of the scores so far.

Every round is scored on fresh folds, and no single score is trusted: subsets are proposed and
chosen by regressions of accuracy and of disparity on the columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Bools, Floats, Ints
from fairsift._config.settings import Settings
from fairsift._models.candidate import Budget
from fairsift._scores import FAIRNESS_MEASURES, Scores
from fairsift._strategies.gaussian_process import GaussianProcess
from fairsift._strategies.operators import repair, subsets_of
from fairsift._strategies.strategy import Evaluate, Space, Step

_MOST_REMEMBERED = 800  # A regression's cost is cubic in its scores.
_HOPELESS = 0.08  # A loss of gmean beyond this counts as this, or it would drown the small ones.
_PRICE_OF_ACCURACY = 1.5  # In disparity, for each unit of gmean that a subset loses.
_USUAL_TOLERANCE = 0.01  # A user who will give up more than this prices accuracy lower.
_PRICE_BELOW_FLOOR = 20.0
# Fresh folds cannot show that a drop is lucky in these very rows. On generated tables, k drops
# from p columns flattered a score by this many times k / sqrt(p) times its noise.
_LUCK_IN_ACCURACY, _LUCK_IN_DISPARITY = 0.9, 0.25
_N_PARENTS, _FEWEST_CHILDREN, _N_BROODS = 16, 200, 3


@dataclass(frozen=True)
class Surrogate:
    """A step is a round: `generations` of them, of `population_size` subsets each."""

    settings: Settings

    def most_steps(self, space: Space) -> int:
        rounds, budget = self.settings.generations, self.settings.max_evaluations
        if budget:
            rounds = min(rounds, max(1, budget // (self._round_size + 1)))
        return rounds if space.count(2) > 1 else 1

    def most_evaluations(self, space: Space) -> int:
        # A round's answer is scored on the first folds too, where it is reported.
        return self.most_steps(space) * (space.count(self._round_size) + 1)

    @property
    def _round_size(self) -> int:
        size, budget = self.settings.population_size, self.settings.max_evaluations
        return max(1, min(size, budget - 1)) if budget else size

    def search(self, space: Space, evaluate: Evaluate, rng: Generator) -> Iterator[Step]:
        batch = _first_round(space, self._round_size, rng)
        tried, repeats, scores = batch[:0], np.empty(0, int), np.empty((0, len(Scores._fields)))
        n_rounds = self.most_steps(space)
        for repeat in range(n_rounds):
            recent = slice(-max(_MOST_REMEMBERED, len(batch)), None)
            tried = np.vstack([tried, batch])[recent]
            repeats = np.append(repeats, [repeat] * len(batch))[recent]
            trials = evaluate([*map(space.candidate, subsets_of(batch))], Budget(repeat))
            scores = np.vstack([scores, [trial.scores for trial in trials]])[recent]
            posterior = _Posterior(tried, repeats, scores, self.settings)
            answer = posterior.answer()
            (best,) = subsets_of([answer])
            yield Step(space.candidate(best), space.scores(evaluate, [best])[0])
            if repeat + 1 < n_rounds:
                batch = posterior.next_round(answer, space, self._round_size, rng)


def _first_round(space: Space, size: int, rng: Generator) -> Bools:
    """All the columns, and subsets of every size from a third up."""
    chances = np.append(1.0, rng.uniform(0.3, 0.95, 8 * size))
    drawn = repair(rng.random((len(chances), space.n_features)) < chances[:, None], space, rng)
    return _different(drawn)[:size]


def _different(subsets: Bools) -> Bools:
    first = {bits.tobytes(): place for place, bits in reversed(list(enumerate(subsets)))}
    return subsets[sorted(first.values())]


def _disparity(fairness: Floats, settings: Settings) -> Floats:
    """The weighted mean distance from 1. Each place in a priority weighs twice the next."""
    ranked = list(reversed(settings.priority))
    weights = np.array(
        [
            (name in settings.measures) * (2 ** (ranked.index(name) + 1) if name in ranked else 1)
            for name in FAIRNESS_MEASURES
        ]
    )
    weights = weights * ~np.isnan(fairness).all(axis=0)
    return (1 - np.nan_to_num(fairness)) @ weights / max(weights.sum(), 1)


class _Posterior:
    """What the scores so far say about any subset."""

    def __init__(self, tried: Bools, repeats: Ints, scores: Floats, settings: Settings) -> None:
        gmeans, is_whole = np.nan_to_num(scores[:, 0]), tried.all(axis=1)
        tolerance = settings.search_tolerance
        usual = gmeans[is_whole].mean() if is_whole.any() else gmeans.max()
        self._accuracy = GaussianProcess(
            tried, repeats, np.fmax(gmeans, usual - tolerance - _HOPELESS)
        )
        self._disparity = GaussianProcess(tried, repeats, _disparity(scores[:, 1:], settings))
        self._tried = _different(tried)
        # The one to beat is all the columns or, where a limit rules that out, the most accurate.
        most_accurate = self._tried[self._accuracy.mean(self._tried).argmax()]
        self._incumbent = (tried[is_whole][0] if is_whole.any() else most_accurate)[None]
        self._floor = self._accuracy.mean(self._incumbent)[0] - tolerance
        self._price = _PRICE_OF_ACCURACY * _USUAL_TOLERANCE / max(tolerance, _USUAL_TOLERANCE)
        luck = _LUCK_IN_DISPARITY * self._disparity.noise
        luck += _LUCK_IN_ACCURACY * self._accuracy.noise * self._price
        self._luck_of_a_drop = luck / np.sqrt(tried.shape[1])

    def answer(self) -> Bools:
        """The cheapest subset tried that clears the floor, if it clearly beats the incumbent."""
        tried = self._tried
        costs = self._expected_cost(tried) + self._disparity.std(tried)
        costs[self._accuracy.mean(tried) < self._floor] = np.inf
        to_beat = self._expected_cost(self._incumbent)[0] - self._disparity.noise
        return tried[costs.argmin()] if costs.min() < to_beat else self._incumbent[0]

    def next_round(self, answer: Bools, space: Space, size: int, rng: Generator) -> Bools:
        """The incumbent, the answer so far, and the subsets that may well be better."""
        pool, n_children = self._tried, max(_FEWEST_CHILDREN, 6 * size)
        for _ in range(_N_BROODS):
            parents = pool[np.argsort(self._expected_cost(pool), kind="stable")[:_N_PARENTS]]
            pool = _different(np.vstack([parents, _children(parents, n_children, space, rng)]))
        # Each subset is given a draw from what it might be, so that doubtful ones get a chance.
        accuracy, disparity = (
            model.mean(pool) + model.std(pool) * rng.standard_normal(len(pool))
            for model in (self._accuracy, self._disparity)
        )
        promising = pool[np.argsort(self._cost(pool, accuracy, disparity), kind="stable")]
        return _different(np.vstack([self._incumbent, answer, promising]))[:size]

    def _expected_cost(self, subsets: Bools) -> Floats:
        return self._cost(subsets, self._accuracy.mean(subsets), self._disparity.mean(subsets))

    def _cost(self, subsets: Bools, accuracy: Floats, disparity: Floats) -> Floats:
        luck = self._luck_of_a_drop * (~subsets).sum(axis=1)
        shortfall = np.maximum(self._floor - accuracy, 0)
        return disparity - self._price * accuracy + luck + _PRICE_BELOW_FLOOR * shortfall


def _children(parents: Bools, count: int, space: Space, rng: Generator) -> Bools:
    mothers, fathers = parents[rng.integers(len(parents), size=(2, count))]
    inherited = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
    flipped = rng.random(mothers.shape) < max(1.5 / space.n_features, 0.03)
    return repair(inherited ^ flipped, space, rng, inherited)
