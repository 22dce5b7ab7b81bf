"""The default strategy: two proposers put forward finalists, and one selector picks among them.

The Gaussian process proposes columns and settings from rounds of cheap scores. Foresight proposes
a lever's values from the fits that have already been made. Only the finalists are scored in full.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from fairsift._config.settings import Settings
from fairsift._data.fingerprint import digest
from fairsift._metrics.decisions import smoothing_bandwidth
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.levers import LEVERS, as_fitted
from fairsift._models.levers.base import Proposal
from fairsift._models.space import Space
from fairsift._search.finalists import Finalists
from fairsift._search.objective import Objective
from fairsift._search.strategy import Evaluate, Iteration, Query, Trial
from fairsift._search.surrogate.rounds import Rounds

# The finalists of one turn. A finalist that needs fits of its own gets the smaller number when a
# lever that needs none can fill the frontier. One that builds on another finalist gets it too.
_MANY_FINALISTS, _FEW_FINALISTS = 9, 3


@dataclass(frozen=True)
class AlternativeSearch:
    """An iteration is one round of the Gaussian process or, without rounds, one lever's turn."""

    settings: Settings

    def most_iterations(self, space: Space) -> int:
        rounds, search = self._rounds(space), self.settings.search
        return rounds.most_rounds if rounds else min(len(search.vary), search.generations)

    def most_evaluations(self, space: Space) -> int:
        rounds = self._rounds(space)
        return 1 + (rounds.most_evaluations if rounds else 0) + self._most_finalists()

    def search(self, space: Space, evaluate: Evaluate, rng: Generator) -> Iterator[Iteration]:
        baseline = space.candidate(space.baseline)
        (first,) = evaluate([baseline], space.final)
        assert first.details is not None
        objective = Objective.of(self.settings, first.details, space.has_focus)
        budget = _matched_budget(first, space)
        finalists = Finalists(space, objective, evaluate, budget)
        has_gap = objective.sees_a_gap(first.details, space.noise)
        if space.allows(space.baseline):
            if not has_gap:
                yield Iteration(baseline, first.scores, (), budget.rate)
                return
            finalists.score([baseline])
        turns = _Turns(space, objective, evaluate, budget, finalists, self._most_finalists())
        if rounds := self._rounds(space):
            posterior = yield from rounds.run(objective, evaluate, budget, rng)
            incumbent, proposals = posterior.proposals(rng)
            finalists.score([incumbent])
            turns.try_out(incumbent, proposals, _MANY_FINALISTS)
        if has_gap and space.noise.gaps and not finalists.is_empty:
            for turn in turns.take(self._foreseen_levers(space)):
                if not rounds and turn < self.most_iterations(space):
                    yield finalists.iteration()
        yield finalists.iteration()

    def _rounds(self, space: Space) -> Rounds | None:
        """Return the rounds of the Gaussian process, unless foresight can do all of the work."""
        search = self.settings.search
        if (space.of_amounts or not search.needs_rounds) and space.allows(space.baseline):
            return None
        spare = search.max_evaluations and max(
            2, search.max_evaluations - self._most_finalists() - 1
        )
        return Rounds(
            space, search.population_size, search.generations, spare, search.may_end_early
        )

    def _foreseen_levers(self, space: Space) -> list[str]:
        """Return the levers that foresight proposes for.

        It proposes columns beside the Gaussian process only if that had a stand-in for the learner.
        """
        vary = [name for name in self.settings.search.vary if name != "settings"]
        if self._rounds(space) and not (space.screening and space.screening.stand_in):
            return [name for name in vary if name != "columns"]
        return vary

    def _most_finalists(self) -> int:
        """Return the most finalists that the user's budget allows, the baseline among them."""
        search = self.settings.search
        most = min(search.population_size * search.generations + 1, 4 * _MANY_FINALISTS)
        if not search.max_evaluations:
            return most
        return max(1, min(most, (search.max_evaluations - 1) // (3 if search.needs_rounds else 1)))


@dataclass(frozen=True)
class _Turns:
    """Gives each lever its turns at foresight, until there are `most` finalists."""

    space: Space
    objective: Objective
    evaluate: Evaluate
    budget: Budget
    finalists: Finalists
    most: int

    def take(self, names: Sequence[str]) -> Iterator[int]:
        """Let the levers that need no fit act on the baseline, and then on what the others find.

        Yield the number of turns so far after each lever's first.
        """
        free = [name for name in names if LEVERS[name].acts_after_fit]
        dear = [name for name in names if name not in free]
        first = self.finalists.selector().candidates[0]
        is_alone = len(self.finalists.tried) == 1
        for turn, name in enumerate([*free, *dear]):
            count = _MANY_FINALISTS if name in free or (is_alone and not free) else _FEW_FINALISTS
            share = max(1, (self.most - len(self.finalists.tried)) // (len(names) - turn))
            best = self._best_fits()[0]
            self._turn(name, first, min(count, share))
            if name in dear and best != first:
                self._turn(name, best, min(_FEW_FINALISTS, share))
            yield turn + 1
        for anchor in self._best_fits()[:2] if free else ():
            for name in free if anchor != first else ():
                self._turn(name, anchor, _FEW_FINALISTS)
        self._try_without_proxies()

    def try_out(self, anchor: Candidate, proposals: Sequence[Proposal], count: int) -> None:
        self.finalists.try_out(anchor, proposals, min(count, self._spare))

    @property
    def _spare(self) -> int:
        return self.most - len(self.finalists.tried)

    def _turn(self, lever: str, anchor: Candidate, count: int) -> None:
        if self._spare > 0:
            asked = lever, self.objective, self.space, self.budget
            (proposals,) = self.evaluate.foresee([anchor], Query(digest([repr(asked)]), *asked))
            self.try_out(anchor, proposals, count)

    def _best_fits(self) -> list[Candidate]:
        """Return the finalists within the tolerance that are as fitted, the cheapest first."""
        selector = self.finalists.selector()
        places = selector.costs.argsort(kind="stable")
        by_cost = (
            selector.candidates[n] for n in places if selector.losses[n] <= self.objective.tolerance
        )
        return [each for each in by_cost if each == as_fitted(each)]

    def _try_without_proxies(self) -> None:
        """Score the answer without the strong proxies that it cuts, for the selector to weigh."""
        answer, space = self.finalists.iteration().best, self.space
        cut = {name for name, _ in answer.influence} & set(space.proxies)
        cut = {name for gene in space.genes if cut.intersection(gene) for name in gene}
        if not cut or self._spare < 1:
            return
        kept = tuple(name for name in answer.columns if name not in cut)
        if space.allows(space.subset(Candidate(kept))):
            others = tuple(each for each in answer.influence if each[0] in kept)
            self.finalists.score([replace(answer, columns=kept, influence=others)])
        elif space.can_drop:
            factors = tuple((name, 0.0 if name in cut else a) for name, a in answer.influence)
            self.finalists.score([replace(answer, influence=factors)])


def _matched_budget(baseline: Trial, space: Space) -> Budget:
    """Return the finalists' budget, at which each approves as many rows as the baseline does."""
    assert baseline.details is not None
    if "approval_rate" not in baseline.details.overall:  # A model of amounts approves nobody.
        return space.final
    rate = min(max(round(baseline.details.overall["approval_rate"], 4), 0.001), 0.999)
    bandwidth = smoothing_bandwidth(rate, space.noise.n_rows)
    return replace(space.final, rate=rate, bandwidth=bandwidth)
