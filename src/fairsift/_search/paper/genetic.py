"""The paper's genetic algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fairsift._config.settings import Settings
from fairsift._models.space import Space
from fairsift._search.paper.operators import (
    breed,
    draw_entrants,
    ramped_start,
    subsets_of,
    tournament_winners,
)
from fairsift._search.paper.ranking import Ranking, score_matrix
from fairsift._search.paper.scoring import scores_of
from fairsift._search.strategy import Evaluate, Iteration


@dataclass(frozen=True)
class Genetic:
    """LGAFFS under the lexicographic ranking. An iteration is a generation."""

    settings: Settings
    ranking: Ranking

    def most_iterations(self, space: Space) -> int:
        return self.settings.search.generations

    def most_evaluations(self, space: Space) -> int:
        return space.count(
            1 + (self.settings.search.population_size - 1) * self.settings.search.generations
        )

    def search(
        self, space: Space, evaluate: Evaluate, rng: np.random.Generator
    ) -> Iterator[Iteration]:
        settings, size = self.settings, self.settings.search.population_size
        population = ramped_start(space, settings, rng)
        for _ in range(settings.search.generations):
            subsets = subsets_of(population)
            scores = scores_of(space, evaluate, subsets)
            values = score_matrix(scores)
            best = self.ranking.best(values, subsets)
            yield Iteration(space.candidate(subsets[best]), scores[best])
            entrants = draw_entrants(size, 2 * (size // 2), settings.genetic.tournament_size, rng)
            parents = tournament_winners(entrants, values, population.sum(axis=1), self.ranking)
            children = breed(population[parents], space, settings, rng)
            population = np.vstack([population[best], children[: size - 1]])


def lgaffs(settings: Settings) -> Genetic:
    return Genetic(settings, Ranking.lexicographic(settings))


def on_accuracy(settings: Settings) -> Genetic:
    return Genetic(settings, Ranking())
