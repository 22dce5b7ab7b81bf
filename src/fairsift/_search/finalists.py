"""The finalists: the few proposals that are scored in full, on the folds whose fits are kept."""

import math
from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats
from fairsift._measures import UNSCORED
from fairsift._models.candidate import Budget, Candidate
from fairsift._models.levers.base import Proposal
from fairsift._models.space import Space
from fairsift._search.objective import Objective, spread_out
from fairsift._search.selector import FARTHEST, Selector
from fairsift._search.strategy import MOST_ALTERNATIVES, Evaluate, Iteration, Trial

# The losses of accuracy, in tolerances, at which finalists are taken, with the most useful first.
# Those below 1 may become the answer, and those above it are for the frontier.
_LEVELS = (0.8, 0.4, 2.5, FARTHEST, 1, 1.6, 0.6, 0.15)
# The same for the finalists that are taken once the predictions have been corrected.
_LATER_LEVELS = (0.9, 0.7, 0.5)
# This share of a turn's finalists is kept back until then.
_LATER_SHARE = 1 / 3


class Finalists:
    """Scores finalists at `budget`, and sets them before the selector."""

    def __init__(
        self, space: Space, objective: Objective, evaluate: Evaluate, budget: Budget
    ) -> None:
        self._space, self._objective, self._evaluate = space, objective, evaluate
        self._budget = budget
        self._trials: list[Trial] = []
        self.tried: list[Candidate] = []

    def score(self, candidates: Sequence[Candidate]) -> None:
        """Score those that are new. One on which the learner fails is left out."""
        if new := [each for each in dict.fromkeys(candidates) if each not in self.tried]:
            self.tried += new
            self._trials += [each for each in self._evaluate(new, self._budget) if each.details]

    def try_out(self, anchor: Candidate, proposals: Sequence[Proposal], count: int) -> None:
        """Score up to `count` of the proposals, whose changes are predicted against `anchor`.

        A proposer is only roughly right, and errs alike on proposals that are alike. So the first
        finalists' real scores correct its predictions, and the last are picked after that.
        """
        if not proposals or count < 1 or anchor not in (each.candidate for each in self._trials):
            return
        selector, candidates = self.selector(), [each.candidate for each in proposals]
        start = selector.changes[selector.candidates.index(anchor)]
        predicted = start + np.array([each.changes for each in proposals])
        disparity, n_later = selector.disparity(predicted), math.floor(_LATER_SHARE * count)
        by_level = [self._objective.cheapest(disparity, -predicted[:, 0], n) for n in _LEVELS]
        gains = np.flatnonzero(disparity < selector.disparity(start[None])).tolist()
        first = spread_out([n for n in by_level if n in gains], gains, disparity, count - n_later)
        self.score([candidates[place] for place in first])

        corrected = self._corrected(candidates, predicted, start)
        disparity, loss = selector.disparity(corrected), -corrected[:, 0]
        to_beat = min(0, self.selector().costs.min())
        later = [self._objective.cheapest(disparity, loss, n) for n in _LATER_LEVELS]
        costs = self._objective.cost(disparity, loss)
        hopeful = [candidates[n] for n in dict.fromkeys(later) if costs[n] < to_beat]
        self.score([each for each in hopeful if each not in self.tried][:n_later])

    def selector(self) -> Selector:
        """Return the selector of the finalists so far.

        The one to beat is the baseline or, where a limit rules that out, the most accurate.
        """
        space, objective, trials = self._space, self._objective, self._trials
        if not space.allows(space.baseline):
            trials = sorted(trials, key=lambda each: -self._vectors([each])[0, 0])
        gap_errors = objective.errors(space.noise.gaps, self._budget.rate or 0.5)
        error = objective.cost_error(gap_errors, space.noise.accuracy)
        # Only the rows on which two candidates differ add noise to their difference. An unpaired
        # score has a variance of 1/4 for each row, which gives the factor of 2.
        sketches = np.array([each.details.sketch for each in trials if each.details])
        distances = np.linalg.norm(sketches[:, None] - sketches, axis=2)
        return Selector(
            space,
            objective,
            [each.candidate for each in trials],
            self._vectors(trials),
            2 * distances * error,
            gap_errors,
        )

    def iteration(self) -> Iteration:
        if not self._trials:
            return Iteration(self.tried[0], UNSCORED, (), self._budget.rate)
        selector = self.selector()
        candidates, answer = selector.candidates, selector.answer()
        others = [n for n in selector.qualifiers() if n != answer][:MOST_ALTERNATIVES]
        return Iteration(
            candidates[answer],
            next(each.scores for each in self._trials if each.candidate == candidates[answer]),
            tuple(candidates[place] for place in selector.frontier(answer)),
            self._budget.rate,
            runners_up=tuple(candidates[place] for place in (*others, 0) if answer),
        )

    @property
    def is_empty(self) -> bool:
        return not self._trials

    def _vectors(self, trials: Sequence[Trial]) -> Floats:
        return self._objective.vectors([each.details for each in trials if each.details])

    def _corrected(
        self, candidates: Sequence[Candidate], predicted: Floats, start: Floats
    ) -> Floats:
        """Add the finalists' errors of prediction, interpolated along the predicted disparity."""
        selector = self.selector()
        by_candidate = dict(zip(selector.candidates, selector.changes, strict=True))
        scored = [place for place, each in enumerate(candidates) if each in by_candidate]
        errors = np.array(
            [0 * start, *(by_candidate[candidates[n]] - predicted[n] for n in scored)]
        )
        known = selector.disparity(np.vstack([start, predicted[scored]]))
        order, along = np.argsort(known), selector.disparity(predicted)
        shifts = [np.interp(along, known[order], each[order]) for each in errors.T]
        return predicted + np.column_stack(shifts)
