"""The few candidates that get the full price once the rounds have screened the rest.

Screening errs alike on candidates that make the same changes. A light forest, for one, misses the
weak columns less than the real one does. So the first finalists, which were picked to give up just
the accuracy that is allowed, may all give up too much. Their scores correct what is expected of
every other candidate, and the best of those are scored next.
"""

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._measures import Details, Scores
from fairsift._models.candidate import Budget
from fairsift._search.strategies.genomes import different
from fairsift._search.strategies.posterior import Expected, Posterior
from fairsift._search.strategy import Evaluate

MOST_FINALISTS = 10
# The share of the tolerance that each latecomer may use. At its limit, all could miss it again.
_LATECOMERS = (1.0, 0.8, 0.6)
# How far screening may misjudge a finalist, however often it is repeated: through the changes that
# it shares with others, and on its own.
_SHARED_BIAS, _OWN_BIAS = 0.004, 0.002
_NOISE_AT_FULL_PRICE = 0.7  # As a share of a screened score's noise.
_SHARE_OF_LUCK = 0.6  # With the whole charge, small gains that held on new rows were turned down.


def finalists(
    posterior: Posterior, evaluate: Evaluate, budget: Budget, rng: Generator
) -> tuple[Ints, Expected]:
    """The incumbent and the most promising, and what is expected after their full scores."""
    finals = _Finals(posterior, evaluate, budget)
    best = posterior.tried[posterior.best_by_level(posterior.expected(posterior.tried))]
    first = different(np.vstack([posterior.incumbent, best]))
    finals.score(first)
    if not np.array_equal(finals.scored[:1], first[:1]):
        # Nothing can be set against an incumbent that failed.
        pool = np.vstack([first[:1], finals.scored])
        return pool, posterior.expected(pool)
    others = different(np.vstack([first, posterior.bred(finals.expected, rng)]))[len(first) :]
    so_far = finals.expected(finals.scored)
    to_beat = posterior.cost(so_far)[posterior.best_by_level(so_far)[0]] + posterior.noise / 2
    expected, late = finals.expected(others), list[int]()
    hopeful = np.flatnonzero(posterior.cost(expected) < to_beat).tolist()
    for tolerances in _LATECOMERS[: min(len(hopeful), MOST_FINALISTS - len(first))]:
        late.append(min(hopeful, key=posterior.cost(expected, tolerances).__getitem__))
        hopeful.remove(late[-1])
    finals.score(others[late])
    return finals.scored, finals.expected(finals.scored)


class _Finals:
    """`scored` holds the finalists that did not fail, of which the incumbent is the first."""

    def __init__(self, posterior: Posterior, evaluate: Evaluate, budget: Budget) -> None:
        self._posterior, self._evaluate, self._budget = posterior, evaluate, budget
        self._noises = _NOISE_AT_FULL_PRICE * posterior.noises
        if budget.folds:  # One fold tests about a third of the rows.
            self._noises *= np.sqrt(3)
        self.scored = posterior.tried[:0]
        self._scores: list[tuple[Scores, Details | None]] = []

    def score(self, pool: Ints) -> None:
        if len(pool):
            trials = self._evaluate(self._posterior.genomes.candidates(pool), self._budget)
            self.scored = np.vstack([self.scored, pool[[t.failure is None for t in trials]]])
            self._scores += [(t.scores, t.details) for t in trials if t.failure is None]

    def expected(self, genomes: Ints) -> Expected:
        """The screened changes, and a Gaussian regression of how the full scores differed."""
        posterior, rivals = self._posterior, self.scored[1:]
        changes, luck = posterior.expected(genomes)
        luck = _SHARE_OF_LUCK * luck
        if not len(rivals):
            return Expected(changes, luck)
        outcomes = posterior.objective.outcomes(self._scores)
        errors = outcomes[1:] - outcomes[0] - posterior.expected(rivals).changes
        made, asked = self._changes_made(rivals), self._changes_made(genomes)
        shared = _SHARED_BIAS**2 * made.T / np.square(made).sum(axis=1).mean()
        is_rival = (genomes[:, None] == rivals).all(axis=2)
        own = posterior.stds(rivals) ** 2 + _OWN_BIAS**2
        for outcome, noise in enumerate(self._noises):
            # The incumbent's own noise is in every difference from it.
            covariance = made @ shared + np.diag(own[:, outcome] + noise**2) + noise**2
            weights = np.linalg.solve(covariance, errors[:, outcome])
            changes[:, outcome] += (asked @ shared + is_rival * own[:, outcome]) @ weights
        return Expected(changes, luck)

    def _changes_made(self, genomes: Ints) -> Floats:
        features = self._posterior.genomes.features
        return features(genomes) - features(self.scored[:1])
