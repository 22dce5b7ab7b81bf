"""Random search over subsets, the control that shows what chance alone would find."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairsift._config.settings import Settings
from fairsift._measures import Scores
from fairsift._models.space import Space, Subset
from fairsift._search.paper.ranking import Ranking, score_matrix
from fairsift._search.paper.scoring import scores_of
from fairsift._search.strategy import Evaluate, Iteration


@dataclass(frozen=True)
class RandomSearch:
    """An iteration is a batch of `population_size` new subsets.

    The answer is the best of all so far.
    """

    settings: Settings

    def most_iterations(self, space: Space) -> int:
        return math.ceil(self.most_evaluations(space) / self.settings.search.population_size)

    def most_evaluations(self, space: Space) -> int:
        settings = self.settings
        return space.count(
            settings.search.max_evaluations
            or settings.search.population_size * settings.search.generations
        )

    def search(
        self, space: Space, evaluate: Evaluate, rng: np.random.Generator
    ) -> Iterator[Iteration]:
        ranking = Ranking.lexicographic(self.settings)
        draws = islice(
            filter(space.allows, _different_subsets(space, rng)), self.most_evaluations(space)
        )
        subsets: list[Subset] = []
        scores: list[Scores] = []
        values = score_matrix([])
        while batch := list(islice(draws, self.settings.search.population_size)):
            subsets += batch
            scores += scores_of(space, evaluate, batch)
            values = np.vstack([values, score_matrix(scores[len(values) :])])
            best = ranking.best(values, subsets)
            yield Iteration(space.candidate(subsets[best]), scores[best])


def _different_subsets(space: Space, rng: np.random.Generator) -> Iterator[Subset]:
    """Every subset once: first a size, evenly among those not used up, then columns."""
    optional = np.array(space.optional, dtype=np.intp)
    sizes = list(range(0 if space.required else 1, space.room + 1))
    seen: set[Subset] = set()
    used: Counter[int] = Counter()
    while sizes:
        size = sizes[rng.integers(len(sizes))]
        subset = tuple(sorted([*space.required, *rng.permutation(optional)[:size].tolist()]))
        if subset not in seen:
            seen.add(subset)
            used[size] += 1
            if used[size] == math.comb(len(optional), size):
                sizes.remove(size)
            yield subset
