"""Sequential forward selection."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairsift._config.settings import Settings
from fairsift._models.space import Space
from fairsift._search.paper.ranking import Ranking, exceeds, score_matrix
from fairsift._search.paper.scoring import scores_of
from fairsift._search.strategy import Evaluate, Iteration


@dataclass(frozen=True)
class Forward:
    """Adds the best of the columns that improve the subset, until none does.

    An iteration is a column.
    """

    ranking: Ranking

    def most_iterations(self, space: Space) -> int:
        return bool(space.required) + space.room

    def most_evaluations(self, space: Space) -> int:
        n_optional = len(space.optional)
        return bool(space.required) + sum(n_optional - added for added in range(space.room))

    def search(
        self, space: Space, evaluate: Evaluate, rng: np.random.Generator
    ) -> Iterator[Iteration]:
        chosen = tuple(sorted(space.required))
        path = []
        if chosen:
            path = scores_of(space, evaluate, [chosen])
            yield Iteration(space.candidate(chosen), path[-1])
        for _ in range(space.room):
            rest = sorted(set(space.optional).difference(chosen))
            subsets = [tuple(sorted((*chosen, column))) for column in rest]
            if not (subsets := list(filter(space.allows, subsets))):
                return
            scores = scores_of(space, evaluate, subsets)
            values = score_matrix(scores)
            better = np.arange(len(subsets))
            if path:
                earlier = score_matrix(path)
                # Measured from the path's peak, so that small losses cannot add up.
                lost = exceeds(earlier[:, 0].max() - values[:, 0], self.ranking.accuracy_tolerance)
                better = np.flatnonzero(self.ranking.beats(values, earlier[-1]) & ~lost)
            if len(better) == 0:
                return
            best = better[self.ranking.best(values[better], [subsets[i] for i in better])]
            chosen = subsets[best]
            path.append(scores[best])
            yield Iteration(space.candidate(chosen), scores[best])


def on_accuracy(settings: Settings) -> Forward:
    return Forward(Ranking())


def lexicographic(settings: Settings) -> Forward:
    return Forward(Ranking.lexicographic(settings))
