"""The smallest disparity above an accuracy floor, by a model of the scores so far.

Every round is scored on fresh folds, and no single score is trusted: candidates are proposed and
chosen by regressions of accuracy and of disparity on what they change. Where they can, the rounds
only screen, with light forests or on samples, and a few finalists then get the full price.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._config.settings import Settings
from fairsift._models.candidate import Budget, Candidate
from fairsift._search.objective import ROUNDING, Objective, spread_out, unbeaten
from fairsift._search.strategies.gaussian_process import GaussianProcess
from fairsift._search.strategies.genomes import (
    ColumnGenes,
    Genes,
    Genomes,
    SettingGenes,
)
from fairsift._search.strategies.strategy import (
    FEWEST_ALTERNATIVES,
    MOST_ALTERNATIVES,
    Evaluate,
    Space,
    Step,
    Trial,
    matched_rate,
)

_MOST_REMEMBERED = 800  # A regression's cost is cubic in its scores.
_HOPELESS = 0.08  # A loss of accuracy beyond this counts as this, or it would drown the small ones.
# Fresh folds cannot show that a drop is lucky in these very rows. On generated tables, k drops
# from p columns flattered a score by this many times k / sqrt(p) times its noise.
_LUCK_IN_ACCURACY, _LUCK_IN_DISPARITY, _PRICE_OF_LUCK = 0.9, 0.25, 1.5
_N_PARENTS, _FEWEST_CHILDREN, _N_BROODS = 16, 200, 3
# The losses of accuracy, in tolerances, at which the frontier and the finalists are looked for.
_LEVELS = (1, 0.5, 0, 1.5, 2, 3, 5)
_N_FINALISTS = 7
# Screening may misjudge a change by this much, however often it is repeated. A score at the full
# price has this share of a screened score's noise.
_BIAS_OF_SCREENING, _NOISE_AT_FULL_PRICE = 0.003, 0.7
# Screening ends once the answer has gained nothing for this many rounds.
_PATIENCE, _FEWEST_ROUNDS = 2, 4
# Scores are smoothed over approval rates within the first figure over the root of the tested rows,
# and within the second's share of the way to approving all or none.
_DOUBT, _MOST_DOUBT = 25, 0.55


@dataclass(frozen=True)
class Surrogate:
    """A step is a round: `generations` of them, of `population_size` candidates each."""

    settings: Settings

    def most_steps(self, space: Space) -> int:
        rounds, budget = self.settings.search.generations, self.settings.search.max_evaluations
        if budget:
            spare = budget - 1 - bool(space.screening) * (_N_FINALISTS + 1)
            rounds = min(rounds, max(1, spare // (self._round_size + 1)))
        return rounds if space.count(2) > 1 or self.settings.search.vary != ("columns",) else 1

    def most_evaluations(self, space: Space) -> int:
        # A round's answer is scored on the first folds too, where it is reported.
        rounds = self.most_steps(space) * (self._round_size + 1)
        return 1 + rounds + bool(space.screening) * (_N_FINALISTS + 1)

    @property
    def _round_size(self) -> int:
        size, budget = self.settings.search.population_size, self.settings.search.max_evaluations
        return max(1, min(size, budget - 2)) if budget else size

    def search(self, space: Space, evaluate: Evaluate, rng: Generator) -> Iterator[Step]:
        (probe,) = evaluate([space.candidate(space.baseline)], space.final)
        rate = matched_rate(probe)
        objective = Objective.of(self.settings)
        # Without a gap, the search only has to meet a limit on the columns.
        must_stay = space.allows(space.baseline) and not objective.sees_a_gap(
            probe.details, space.noise
        )
        doubt = rate and _doubt(rate, space.n_tested)
        budget = replace(space.screening or space.final, rate=rate, doubt=doubt, kept=False)
        genomes, size = Genomes(self._levers(space)), self._round_size
        waiting = _first_rounds(genomes, space, size, rng)
        batch, waiting = waiting[:size], waiting[size:]
        tried, trials, answers = batch[:0], list[Trial](), []
        for repeat in range(self.most_steps(space)):
            recent = slice(-max(_MOST_REMEMBERED, len(batch)), None)
            tried = np.vstack([tried, batch])[recent]
            trials += evaluate(genomes.candidates(batch), replace(budget, repeat=repeat))
            trials = trials[recent]
            posterior = _Posterior(genomes, tried, trials, space, objective)
            pool, expected = posterior.tried, posterior.expected(posterior.tried)
            others = posterior.tradeoffs(expected)
            answers.append(pool[posterior.answer(expected, posterior.caution(pool))])
            is_last = repeat + 1 == self.most_steps(space)
            is_last |= not len(waiting) and self._has_settled(space, posterior, answers)
            if is_last and space.screening:
                budget = replace(space.final, rate=rate, doubt=doubt)
                pool, expected = posterior.finalists(expected, evaluate, budget)
                answers.append(pool[posterior.answer(expected, np.zeros(len(pool)))])
            answer = genomes.unchanged if must_stay else answers[-1]
            (best,) = genomes.candidates(answer[None])
            promising = pool[posterior.frontier(expected)]
            frontier = () if must_stay else posterior.offered(promising, others, answer)
            yield Step(best, evaluate([best], budget)[0].scores, frontier, rate)
            if is_last:
                return
            batch, waiting = waiting[:size], waiting[size:]
            if len(batch) < size:
                batch = _different(
                    np.vstack([batch, posterior.next_round(answers[-1], size, rng)])
                )[:size]

    def _levers(self, space: Space) -> list[Genes]:
        levers: list[Genes] = [ColumnGenes(space)]
        if self.settings.settings_space:
            levers.append(SettingGenes(self.settings.settings_space))
        return levers

    def _has_settled(self, space: Space, posterior: "_Posterior", answers: Sequence[Ints]) -> bool:
        if (
            not space.screening
            or not self.settings.search.may_end_early
            or len(answers) < _FEWEST_ROUNDS
        ):
            return False
        latest = np.array([answers[-1 - _PATIENCE], answers[-1]])
        earlier, now = posterior.cost(posterior.expected(latest))
        return bool(earlier - now < posterior.noise / 10)


def _doubt(rate: float, n_tested: int) -> float:
    return round(min(_DOUBT / n_tested**0.5, _MOST_DOUBT * min(rate, 1 - rate)), 4)


def _first_rounds(genomes: Genomes, space: Space, size: int, rng: Generator) -> Ints:
    """The baseline and random candidates. Under a tight limit, every column first gets a turn."""
    allowed = space.allows(space.baseline)
    drawn = genomes.drawn(8 * size, rng, allowed)
    if 0 < 8 * space.room < len(space.optional) and not allowed:
        bits = ColumnGenes(space).covering(rng)
        rest = np.tile(genomes.unchanged[bits.shape[1] :], (len(bits), 1))
        return _different(np.hstack([bits, rest]))
    return _different(np.vstack([genomes.unchanged, drawn]) if allowed else drawn)[:size]


def _different(genomes: Ints) -> Ints:
    first = {each.tobytes(): place for place, each in reversed(list(enumerate(genomes)))}
    return genomes[sorted(first.values())]


class _Expected(NamedTuple):
    """`changes` is [candidate, outcome], against the incumbent. `luck` may flatter disparity."""

    changes: Floats
    luck: Floats

    @property
    def loss(self) -> Floats:
        return -self.changes[:, 0]


class _Posterior:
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
        self._genomes, self._objective, self.tried = genomes, objective, _different(tried)
        self._tolerance = objective.tolerance
        outcomes = objective.outcomes([(trial.scores, trial.details) for trial in trials])
        is_baseline = (tried == genomes.unchanged).all(axis=1)
        if is_baseline.any():
            least = outcomes[is_baseline, 0].mean() - self._tolerance - _HOPELESS
            outcomes[:, 0] = np.fmax(outcomes[:, 0], least)
        features, repeats = genomes.features(tried), np.array([t.budget.repeat for t in trials])
        self._models = [
            GaussianProcess(features, repeats, each, genomes.feature_shares())
            for each in outcomes.T
        ]
        # The one to beat is the baseline or, where a limit rules that out, the most accurate.
        most_accurate = tried[self._models[0].mean(features).argmax()]
        self._incumbent = genomes.unchanged if is_baseline.any() else most_accurate
        self._origin = genomes.features(self._incumbent[None])
        self._levels = self._means(self._origin)[0]
        # What is lucky in all the rows is smaller than the noise of a sample of them.
        noises = np.array([model.noise for model in self._models]) * np.sqrt(space.screened_share)
        self.noise = float(np.linalg.norm(noises[1:])) / len(noises[1:])
        self._noises = noises
        self._leeway = noises[1:] / 2
        luck = (
            _LUCK_IN_DISPARITY * self.noise
            + _LUCK_IN_ACCURACY * noises[0] * _PRICE_OF_LUCK * objective.discount
        )
        self._luck_of_a_change = luck / np.sqrt(space.n_features)

    def expected(self, genomes: Ints) -> _Expected:
        changed = self._genomes.changed_columns(genomes) - self._genomes.changed_columns(
            self._incumbent[None]
        )
        changes = self._means(self._genomes.features(genomes)) - self._levels
        return _Expected(changes, self._luck_of_a_change * changed)

    def caution(self, genomes: Ints) -> Floats:
        """One standard deviation of the expected disparity."""
        return np.linalg.norm(self._stds(genomes)[:, 1:], axis=1) / (len(self._models) - 1)

    def disparity(self, expected: _Expected) -> Floats:
        return (
            self._objective.disparity(expected.changes, self._levels, self._leeway) + expected.luck
        )

    def cost(self, expected: _Expected, tolerances: float = 1.0) -> Floats:
        return self._objective.cost(self.disparity(expected), expected.loss, tolerances)

    def answer(self, expected: _Expected, caution: Floats) -> int:
        """The place of the cheapest that clears the floor, if it clearly beats the incumbent."""
        costs = np.where(expected.loss > self._tolerance, np.inf, self.cost(expected) + caution)
        incumbent = int(np.abs(expected.changes).sum(axis=1).argmin())
        return int(costs.argmin()) if costs.min() < -self.noise / 2 else incumbent

    def frontier(self, expected: _Expected) -> list[int]:
        """The least disparate at each level of loss, from least to most accuracy given up."""
        gains = self.disparity(expected) < -ROUNDING
        found = {place for place in self._best_by_level(expected) if gains[place]}
        return sorted(found, key=lambda place: (expected.loss[place], place))

    def tradeoffs(self, expected: _Expected) -> Ints:
        """All that narrow the gaps: first those that none beats on both counts, then the next."""
        disparity = self.disparity(expected)
        gains = np.flatnonzero(disparity < -self.noise / 2)
        front = gains[unbeaten(disparity[gains], expected.loss[gains])].tolist()
        places = spread_out([], front, disparity, MOST_ALTERNATIVES)
        places += sorted(gains.tolist(), key=self.cost(expected, max(_LEVELS)).__getitem__)
        return self.tried[places[: 2 * MOST_ALTERNATIVES]]

    def offered(self, promising: Ints, others: Ints, answer: Ints) -> tuple[Candidate, ...]:
        """The promising ones beside the answer, made up by others if they are too few."""
        first = _different(np.vstack([answer, promising]))[1:]
        count = min(max(len(first), FEWEST_ALTERNATIVES), MOST_ALTERNATIVES)
        genomes = _different(np.vstack([answer, promising, others]))[1 : count + 1]
        if len(genomes) > len(first):
            genomes = genomes[np.argsort(self.expected(genomes).loss, kind="stable")]
        return tuple(self._genomes.candidates(genomes))

    def finalists(
        self, expected: _Expected, evaluate: Evaluate, budget: Budget
    ) -> tuple[Ints, _Expected]:
        """The incumbent and the most promising, and what is expected after their full scores."""
        runners_up = np.argsort(self.cost(expected), kind="stable")[: _N_FINALISTS // 2 + 1]
        promising = self.tried[[*self._best_by_level(expected), *runners_up]]
        pool = _different(np.vstack([self._incumbent, promising]))[: _N_FINALISTS + 1]
        trials = evaluate(self._genomes.candidates(pool), budget)
        worked = [place for place, trial in enumerate(trials) if trial.failure is None or not place]
        pool, screened = pool[worked], self.expected(pool[worked])
        if trials[0].failure is not None:
            return pool, screened
        outcomes = self._objective.outcomes([(trials[p].scores, trials[p].details) for p in worked])
        # Each of the two estimates counts in proportion to its precision.
        screened_error = self._stds(pool) ** 2 + _BIAS_OF_SCREENING**2
        trust = screened_error / (screened_error + 2 * (_NOISE_AT_FULL_PRICE * self._noises) ** 2)
        changes = screened.changes + trust * (outcomes - outcomes[0] - screened.changes)
        return pool, _Expected(changes, screened.luck)

    def next_round(self, answer: Ints, size: int, rng: Generator) -> Ints:
        """The incumbent, the answer so far, and the candidates that may well be better.

        A few of them are to give up more accuracy than the answer may, for the frontier.
        """
        proposals = []
        for tolerances, count in (1.0, size - size // 5), (rng.choice(_LEVELS[4:]), size // 5):
            pool = self.tried
            for _ in range(_N_BROODS):
                costs = self.cost(self.expected(pool), tolerances)
                parents = pool[np.argsort(costs, kind="stable")[:_N_PARENTS]]
                children = self._genomes.children(parents, max(_FEWEST_CHILDREN, 6 * size), rng)
                pool = _different(np.vstack([parents, children]))
            # Each is given a draw from what it might be, so that doubtful ones get a chance.
            changes, luck = self.expected(pool)
            drawn = _Expected(changes + self._stds(pool) * rng.standard_normal(changes.shape), luck)
            proposals.append((pool[np.argsort(self.cost(drawn, tolerances), kind="stable")], count))
        (near, _), (far, n_far) = proposals
        return _different(np.vstack([self._incumbent, answer, far[:n_far], near]))[:size]

    def _best_by_level(self, expected: _Expected) -> list[int]:
        disparity = self.disparity(expected)
        return [self._objective.cheapest(disparity, expected.loss, level) for level in _LEVELS]

    def _means(self, features: Floats) -> Floats:
        return np.column_stack([model.mean(features) for model in self._models])

    def _stds(self, genomes: Ints) -> Floats:
        features = self._genomes.features(genomes)
        return np.column_stack([model.std(features, self._origin[0]) for model in self._models])
