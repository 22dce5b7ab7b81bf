"""A search in tens of fits: foresee what each lever can do, and fit only the finalists.

The levers take turns. Each asks what would follow from changing the best models so far, and a few
of the proposals, from small to large losses of accuracy, are scored on real out-of-fold scores.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats
from fairsift._config.settings import Settings
from fairsift._metrics.decisions import doubt_around
from fairsift._models.candidate import Budget, Candidate
from fairsift._search.foresight.question import Question
from fairsift._search.objective import Objective, spread_out, unbeaten
from fairsift._search.strategies.surrogate import Surrogate
from fairsift._search.strategy import (
    FEWEST_ALTERNATIVES,
    MOST_ALTERNATIVES,
    Evaluate,
    Proposal,
    Space,
    Step,
    Strategy,
    Trial,
    matched_rate,
)

# The losses of accuracy, in tolerances, at which finalists are taken: the most useful first.
# The first leaves room for the charge for luck.
_LEVELS = (0.8, 0.4, 2.5, 6, 1, 1.6, 0.6, 0.15)
# Finalists for the baseline, and for each other model that a lever builds on.
_FINALISTS = {"columns": (6, 0), "weights": (4, 2), "influence": (8, 3)}
# In standard errors: what one change is likely to have gained by luck, the lead that
# beats the baseline or earns weights their place, and the lead that earns more changes theirs.
_LUCK, _CLEAR_LEAD, _TIE = 0.3, 1.0, 0.5


def default_strategy(settings: Settings) -> Strategy:
    return Guided(settings) if settings.search.is_guided else Surrogate(settings)


@dataclass(frozen=True)
class Guided:
    """A step is one lever's turn. With fewer `generations` than levers, a step holds several."""

    settings: Settings

    def most_steps(self, space: Space) -> int:
        rounds = self._rounds(space)
        before = rounds.most_steps(space) if rounds else 0
        return before + max(
            1, min(len(self._levers(space)), self.settings.search.generations - before)
        )

    def most_evaluations(self, space: Space) -> int:
        rounds = self._rounds(space)
        before = rounds.most_evaluations(space) if rounds else 0
        # Beside the finalists: the baseline twice, and up to three questions for each lever.
        return before + self._most_finalists(space) + 2 + 3 * len(self._levers(space))

    def search(self, space: Space, evaluate: Evaluate, rng: Generator) -> Iterator[Step]:
        baseline = space.candidate(space.baseline)
        (probe,) = evaluate([baseline], space.final)
        objective = Objective.of(self.settings, probe.details, space.has_focus)
        rate = matched_rate(probe)
        budget = replace(space.final, rate=rate, doubt=rate and doubt_around(rate, space.n_tested))
        starts, steps_left = (
            [baseline] if space.allows(space.baseline) else [],
            self.most_steps(space),
        )
        if rounds := self._rounds(space):
            for step in rounds.search(space, evaluate, rng):
                steps_left -= 1
                yield step
            starts += [step.best, *(step.frontier or ())]
        race = _Race(space, objective, evaluate, budget, starts)

        has_gap = space.noise.size > 0 and objective.sees_a_gap(probe.details, space.noise)
        levers = self._levers(space) if has_gap else []
        left = self._most_finalists(space)
        for turn, lever in enumerate(levers):
            later = len(levers) - turn - 1
            # A small budget is shared out, with the odd finalists for the last lever.
            usual = sum(_FINALISTS[lever]) + 2
            quota = min(
                self.settings.search.population_size, max(left // (later + 1), left - later * usual)
            )
            left -= race.take_turn(lever, quota)
            if later and later < steps_left:
                yield race.step()
        yield race.step()

    def _rounds(self, space: Space) -> Surrogate | None:
        """Rounds of fits find the settings, or the best few columns, which nothing foresees."""
        search = self.settings.search
        if "settings" not in search.vary and space.allows(space.baseline):
            return None
        most = search.max_evaluations and max(1, search.max_evaluations // 2)
        shorter = replace(search, generations=max(1, search.generations - 1), max_evaluations=most)
        return Surrogate(replace(self.settings, search=shorter))

    def _levers(self, space: Space) -> list[str]:
        levers = [lever for lever in _FINALISTS if lever in self.settings.search.vary]
        return [lever for lever in levers if lever != "columns" or not self._rounds(space)]

    def _most_finalists(self, space: Space) -> int:
        search = self.settings.search
        most = search.population_size * min(search.generations, len(self._levers(space)))
        if search.max_evaluations:
            spare = search.max_evaluations // 2 if self._rounds(space) else search.max_evaluations
            most = min(most, max(1, spare - 2))
        return most


class _Race:
    """The finalists so far. Each change is against the first, which is the one to beat."""

    def __init__(
        self,
        space: Space,
        objective: Objective,
        evaluate: Evaluate,
        budget: Budget,
        starts: Sequence[Candidate],
    ) -> None:
        self._space, self._objective, self._evaluate = space, objective, evaluate
        self._budget = budget
        self._trials: list[Trial] = evaluate(starts[:1], budget)
        self._tried = {starts[0]}
        self._enter(starts)

    def step(self) -> Step:
        answer = self._answer()
        frontier = tuple(self._trials[place].candidate for place in self._frontier(answer))
        best = self._trials[answer]
        return Step(best.candidate, best.scores, frontier, self._budget.rate)

    def take_turn(self, lever: str, quota: int) -> int:
        """Give the number of finalists that it scored."""
        before, anchors = len(self._tried), self._anchors(lever)
        paths = self._ask(lever, anchors)
        first, other = _FINALISTS[lever]
        picks: list[Candidate] = []
        for number, (anchor, path) in enumerate(zip(anchors, paths, strict=True)):
            picks += self._picks(anchor, path, other if number else first)
        self._enter(list(dict.fromkeys(picks))[:quota])
        if lever == "weights" and len(self._tried) - before < quota:
            self._enter(self._between(paths[0]))
        return len(self._tried) - before

    def _anchors(self, lever: str) -> list[int]:
        """The one to beat, and the best so far without weights and with them."""
        anchors = [0]
        if lever != "columns":
            costs = self._costs()
            for has_weights in False, True:
                places = self._where(lambda each: bool(each.weights) == has_weights)  # noqa: B023
                anchors += [
                    place for place in sorted(places, key=costs.__getitem__)[:1] if costs[place] < 0
                ]
        return list(dict.fromkeys(anchors))

    def _ask(self, lever: str, anchors: Sequence[int]) -> list[Sequence[Proposal]]:
        space, candidates = self._space, [self._trials[place].candidate for place in anchors]
        free = tuple(gene for place, gene in enumerate(space.genes) if place not in space.required)
        if lever == "influence":
            free = tuple(gene for gene in space.genes if gene[0] not in space.fixed)
        question = Question(lever, self._objective, free, space.limit)
        answers = self._evaluate(candidates, replace(self._budget, question=question.to_json()))
        return [answer.proposals for answer in answers]

    def _picks(self, anchor: int, path: Sequence[Proposal], count: int) -> list[Candidate]:
        if not path:
            return []
        changes = self._changes()[anchor] + np.array([each.changes for each in path])
        disparity, loss = self._disparity(changes), -changes[:, 0]
        by_level = [self._objective.cheapest(disparity, loss, level) for level in _LEVELS]
        places = spread_out(by_level, range(len(path)), disparity, count)
        return [path[place].candidate for place in places]

    def _between(self, path: Sequence[Proposal]) -> list[Candidate]:
        """Foresight is only roughly right, so the real scores correct it for one more try."""
        on_path = {each.candidate: place for place, each in enumerate(path)}
        scored = sorted(
            (on_path[t.candidate], n) for n, t in enumerate(self._trials) if t.candidate in on_path
        )
        if not scored:
            return []
        places, numbers = map(list, zip(*scored, strict=True))
        changes = np.array([each.changes for each in path])
        real = np.column_stack([-self._losses(), self._changes()[:, 1:]])
        errors = np.vstack([np.zeros(changes.shape[1]), real[numbers] - changes[places]])
        for outcome, error in zip(changes.T, errors.T, strict=True):
            outcome += np.interp(np.arange(len(path)), [-1, *places], error)
        return [
            path[self._objective.cheapest(self._disparity(changes), -changes[:, 0], 1)].candidate
        ]

    def _enter(self, candidates: Sequence[Candidate]) -> None:
        new = [each for each in dict.fromkeys(candidates) if each not in self._tried]
        self._tried.update(new)
        self._trials += [trial for trial in self._evaluate(new, self._budget) if not trial.failure]

    def _answer(self) -> int:
        """Of those that the rows cannot tell from the best, the one that changes least."""
        costs, errors = self._costs(), self._errors()
        within = self._losses() <= self._objective.tolerance
        clear = np.flatnonzero(within & (costs < -_CLEAR_LEAD * errors))
        if not len(clear):
            return 0

        def near_the_best(places: Sequence[int], margin: float) -> list[int]:
            best = min(places, key=costs.__getitem__)
            return [
                each
                for each in places
                if costs[each] - costs[best] <= margin * max(errors[[each, best]])
            ]

        close = near_the_best(clear.tolist(), _CLEAR_LEAD)
        unweighted = [place for place in close if not self._trials[place].candidate.weights]
        tied = near_the_best(unweighted or close, _TIE)
        return min(tied, key=lambda place: (self._n_changes(place), costs[place]))

    def _frontier(self, answer: int) -> list[int]:
        changes = self._changes()
        disparity, loss = self._disparity(changes) + self._luck(), -changes[:, 0]
        gains = [place for place in np.flatnonzero(disparity < 0).tolist() if place != answer]
        front = [place for place in unbeaten(disparity, loss) if place in gains]
        widest = sorted(front, key=disparity.__getitem__)[:1]
        found = spread_out([answer, *widest], front, disparity, MOST_ALTERNATIVES + 1)
        next_best = sorted(
            gains, key=self._objective.cost(disparity, loss, max(_LEVELS)).__getitem__
        )
        found += [place for place in next_best if place not in found][
            : max(0, FEWEST_ALTERNATIVES + 1 - len(found))
        ]
        return sorted(found[1:], key=loss.__getitem__)

    def _outcomes(self) -> Floats:
        return self._objective.outcomes([(each.scores, each.details) for each in self._trials])

    def _changes(self) -> Floats:
        outcomes = self._outcomes()
        return outcomes - outcomes[0]

    def _disparity(self, changes: Floats) -> Floats:
        return self._objective.disparity(changes, self._outcomes()[0], self._noise() / 4)

    def _costs(self) -> Floats:
        disparity = self._disparity(self._changes()) + self._luck()
        return self._objective.cost(disparity, self._losses())

    def _losses(self) -> Floats:
        """The accuracy that each is likely to lose on new rows."""
        return self._luck(self._space.accuracy_noise) - self._changes()[:, 0]

    def _noise(self) -> Floats:
        """The standard error of each attribute's disparity."""
        return self._objective.noise(self._space.noise, self._budget.rate or 0.5)

    def _whole_error(self) -> float:
        noise = self._noise()
        of_disparity = np.linalg.norm(noise) / max(1, len(noise))
        return float(np.hypot(of_disparity, self._objective.price * self._space.accuracy_noise))

    def _errors(self, whole: float | None = None) -> Floats:
        """The standard error of each finalist's change in cost, or in a figure of this noise.

        Only the rows that it moved add any.
        """
        moved = np.array([each.details.moved if each.details else 0 for each in self._trials])
        return 2 * np.sqrt(moved) * (self._whole_error() if whole is None else whole)

    def _luck(self, whole: float | None = None) -> Floats:
        """Each change was picked among many, on the very rows that score it."""
        counts = np.array([*map(self._n_changes, range(len(self._trials)))])
        return _LUCK * np.sqrt(counts) * self._errors(whole)

    def _n_changes(self, place: int) -> int:
        candidate = self._trials[place].candidate
        return self._changed_columns(candidate) + len(candidate.settings) + bool(candidate.weights)

    def _changed_columns(self, candidate: Candidate) -> int:
        """Columns that move together count as one."""
        changed = set(candidate.columns) ^ set(self._trials[0].candidate.columns)
        changed.update(dict(candidate.influence))
        return sum(gene[0] in changed for gene in self._space.genes)

    def _where(self, holds: Callable[[Candidate], bool]) -> list[int]:
        return [place for place, trial in enumerate(self._trials) if holds(trial.candidate)]
