"""The rounds of Bayesian optimisation, in which a Gaussian process chooses what to score next.

Every round is scored on fresh folds, so that the regression averages the noise of fitting away.
Where they can, the rounds only screen, with light forests or on samples of the rows.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairsift._arrays import Ints
from fairsift._models.candidate import Budget
from fairsift._models.levers.columns import ColumnGenes
from fairsift._models.space import Space
from fairsift._search.objective import Objective
from fairsift._search.strategy import Evaluate, Iteration, Trial
from fairsift._search.surrogate.genomes import Genomes, different
from fairsift._search.surrogate.posterior import Posterior

# The regression's cost is cubic in its scores, so it forgets the oldest beyond this many.
_MOST_REMEMBERED = 800
# Screening may end once the best candidate has gained nothing for the first number of rounds, and
# the second number have been run.
_PATIENCE, _FEWEST_ROUNDS = 2, 4
# Cheap scores are noisy, so their decisions are smoothed more widely than the finalists'. The
# bandwidth is the first figure over the root of the number of rows, and at most the second's share
# of the way to approving all or none. Both were tuned on the public problems.
_BANDWIDTH_TIMES_ROOT, _WIDEST_SHARE = 25, 0.55


@dataclass(frozen=True)
class Rounds:
    """At most `generations` rounds of `population_size` candidates, within `max_evaluations`."""

    space: Space
    population_size: int
    generations: int
    max_evaluations: int | None
    may_end_early: bool

    @property
    def size(self) -> int:
        """The candidates in a round. Its best is scored once more, on the first folds."""
        return min(self.population_size, (self.max_evaluations or np.iinfo(int).max) - 1)

    @property
    def most_rounds(self) -> int:
        if self.space.count(2) < 2 and not self.space.settings:
            return 1
        if self.max_evaluations is None:
            return self.generations
        return min(self.generations, self.max_evaluations // (self.size + 1))

    @property
    def most_evaluations(self) -> int:
        return self.most_rounds * (self.size + 1)

    def run(
        self, objective: Objective, evaluate: Evaluate, final: Budget, rng: np.random.Generator
    ) -> Generator[Iteration, None, Posterior]:
        """Yield the answer so far after each round but the last, and return the posterior."""
        space, size, rate = self.space, self.size, final.rate or 0.5
        widest = _WIDEST_SHARE * min(rate, 1 - rate)
        bandwidth = round(min(_BANDWIDTH_TIMES_ROOT / space.noise.n_rows**0.5, widest), 4)
        budget = replace(space.screening or final, rate=rate, bandwidth=bandwidth, kept=False)
        genomes = Genomes(space)
        waiting = _first_rounds(genomes, space, size, rng)
        batch, waiting = waiting[:size], waiting[size:]
        tried, trials, leaders = batch[:0], list[Trial](), list[Ints]()
        while True:
            recent = slice(-max(_MOST_REMEMBERED, len(batch)), None)
            tried = np.vstack([tried, batch])[recent]
            trials += evaluate(genomes.candidates(batch), replace(budget, repeat=len(leaders)))
            trials = trials[recent]
            posterior = Posterior(genomes, tried, trials, space, objective)
            leaders.append(posterior.best())
            has_settled = not len(waiting) and self._has_settled(posterior, leaders)
            if has_settled or len(leaders) == self.most_rounds:
                return posterior
            selector = posterior.selector()
            answer = selector.answer()
            best = selector.candidates[answer]
            others = tuple(selector.candidates[place] for place in selector.frontier(answer))
            yield Iteration(best, evaluate([best], budget)[0].scores, others, rate)
            batch, waiting = waiting[:size], waiting[size:]
            if len(batch) < size:
                proposed = posterior.next_round(leaders[-1], size, rng)
                batch = different(np.vstack([batch, proposed]))[:size]

    def _has_settled(self, posterior: Posterior, leaders: Sequence[Ints]) -> bool:
        if not (self.space.screening and self.may_end_early) or len(leaders) < _FEWEST_ROUNDS:
            return False
        earlier, now = posterior.cost(np.array([leaders[-1 - _PATIENCE], leaders[-1]]))
        return bool(earlier - now < posterior.noise / 10)


def _first_rounds(genomes: Genomes, space: Space, size: int, rng: np.random.Generator) -> Ints:
    """Return the baseline and random candidates, or under a tight limit a turn for every column."""
    allowed = space.allows(space.baseline)
    drawn = genomes.drawn(8 * size, rng, allowed)
    if 0 < 8 * space.room < len(space.optional) and not allowed:
        bits = ColumnGenes(space).covering(rng)
        rest = np.tile(genomes.unchanged[bits.shape[1] :], (len(bits), 1))
        return different(np.hstack([bits, rest]))
    return different(np.vstack([genomes.unchanged, drawn]) if allowed else drawn)[:size]
