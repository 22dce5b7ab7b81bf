"""The smallest disparity above an accuracy floor, by a model of the scores so far.

Every round is scored on fresh folds, and no single score is trusted: candidates are proposed and
chosen by regressions of accuracy and of disparity on what they change. Where they can, the rounds
only screen, with light forests or on samples, and a few finalists then get the full price.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Ints
from fairsift._config.settings import Settings
from fairsift._search.objective import Objective
from fairsift._search.strategies.finals import MOST_FINALISTS, finalists
from fairsift._search.strategies.genomes import (
    ColumnGenes,
    Genes,
    Genomes,
    SettingGenes,
    different,
)
from fairsift._search.strategies.posterior import Posterior
from fairsift._search.strategy import (
    Evaluate,
    Space,
    Step,
    Trial,
    matched_rate,
)

_MOST_REMEMBERED = 800  # A regression's cost is cubic in its scores.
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
            spare = budget - _beside_the_rounds(space)
            rounds = min(rounds, max(1, spare // (self._round_size(space) + 1)))
        return rounds if space.count(2) > 1 or self.settings.search.vary != ("columns",) else 1

    def most_evaluations(self, space: Space) -> int:
        # A round's answer is scored on the first folds too, where it is reported.
        rounds = self.most_steps(space) * (self._round_size(space) + 1)
        return rounds + _beside_the_rounds(space)

    def _round_size(self, space: Space) -> int:
        size, budget = self.settings.search.population_size, self.settings.search.max_evaluations
        return max(1, min(size, budget - _beside_the_rounds(space) - 1)) if budget else size

    def search(self, space: Space, evaluate: Evaluate, rng: Generator) -> Iterator[Step]:
        (probe,) = evaluate([space.candidate(space.baseline)], space.final)
        rate = matched_rate(probe)
        objective = Objective.of(self.settings, probe.details, space.has_focus)
        # Without a gap, the search only has to meet a limit on the columns.
        must_stay = space.allows(space.baseline) and not objective.sees_a_gap(
            probe.details, space.noise
        )
        doubt = rate and _doubt(rate, space.n_tested)
        budget = replace(space.screening or space.final, rate=rate, doubt=doubt, kept=False)
        genomes, size = Genomes(self._levers(space)), self._round_size(space)
        waiting = _first_rounds(genomes, space, size, rng)
        batch, waiting = waiting[:size], waiting[size:]
        tried, trials, answers = batch[:0], list[Trial](), []
        for repeat in range(self.most_steps(space)):
            recent = slice(-max(_MOST_REMEMBERED, len(batch)), None)
            tried = np.vstack([tried, batch])[recent]
            trials += evaluate(genomes.candidates(batch), replace(budget, repeat=repeat))
            trials = trials[recent]
            posterior = Posterior(genomes, tried, trials, space, objective)
            pool, expected = posterior.tried, posterior.expected(posterior.tried)
            others = posterior.tradeoffs(expected)
            answers.append(pool[posterior.answer(expected, posterior.caution(pool))])
            is_last = repeat + 1 == self.most_steps(space)
            is_last |= not len(waiting) and self._has_settled(space, posterior, answers)
            if is_last and space.screening:
                budget = replace(space.final, rate=rate, doubt=doubt)
                pool, expected = finalists(posterior, evaluate, budget, rng)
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
                batch = different(np.vstack([batch, posterior.next_round(answers[-1], size, rng)]))[
                    :size
                ]

    def _levers(self, space: Space) -> list[Genes]:
        levers: list[Genes] = [ColumnGenes(space)]
        if self.settings.settings_space:
            levers.append(SettingGenes(self.settings.settings_space))
        return levers

    def _has_settled(self, space: Space, posterior: Posterior, answers: Sequence[Ints]) -> bool:
        if (
            not space.screening
            or not self.settings.search.may_end_early
            or len(answers) < _FEWEST_ROUNDS
        ):
            return False
        latest = np.array([answers[-1 - _PATIENCE], answers[-1]])
        earlier, now = posterior.cost(posterior.expected(latest))
        return bool(earlier - now < posterior.noise / 10)


def _beside_the_rounds(space: Space) -> int:
    """The score that finds the approval rate, and those of any finalists."""
    return 1 + bool(space.screening) * MOST_FINALISTS


def _doubt(rate: float, n_tested: int) -> float:
    return round(min(_DOUBT / n_tested**0.5, _MOST_DOUBT * min(rate, 1 - rate)), 4)


def _first_rounds(genomes: Genomes, space: Space, size: int, rng: Generator) -> Ints:
    """The baseline and random candidates. Under a tight limit, every column first gets a turn."""
    allowed = space.allows(space.baseline)
    drawn = genomes.drawn(8 * size, rng, allowed)
    if 0 < 8 * space.room < len(space.optional) and not allowed:
        bits = ColumnGenes(space).covering(rng)
        rest = np.tile(genomes.unchanged[bits.shape[1] :], (len(bits), 1))
        return different(np.hstack([bits, rest]))
    return different(np.vstack([genomes.unchanged, drawn]) if allowed else drawn)[:size]
