"""Genetic operators: initialisation, tournament selection, crossover, mutation and repair.

A population is a boolean matrix with a row for each individual and a bit for each gene.
"""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Bools, Floats, Ints
from fairsift._config.settings import Settings
from fairsift._search.paper.ranking import Ranking
from fairsift._search.strategy import Space, Subset


def subsets_of(population: Iterable[Bools]) -> list[Subset]:
    """Convert each individual to the positions of its set bits."""
    return [tuple(bits.nonzero()[0].tolist()) for bits in population]


def ramped_start(space: Space, settings: Settings, rng: Generator) -> Bools:
    """Draw the first population by ramped initialisation, so that it has subsets of many sizes.

    Individual i of P, counted from 0, has each bit set with probability min_p + i * (max_p - min_p)
    / P.
    """
    size = settings.search.population_size
    probabilities = np.linspace(
        settings.genetic.min_p, settings.genetic.max_p, size, endpoint=False
    )
    return repair(rng.random((size, space.n_features)) < probabilities[:, None], space, rng)


def draw_entrants(population_size: int, count: int, size: int, rng: Generator) -> Ints:
    """Draw the entrants of `count` tournaments, by Floyd's sampling algorithm.

    Each row holds `size` distinct individuals in random order.
    """
    entrants = np.empty((count, size), dtype=np.intp)
    for place, highest in enumerate(range(population_size - size, population_size)):
        drawn = rng.integers(highest + 1, size=count)
        taken = (entrants[:, :place] == drawn[:, None]).any(axis=1)
        entrants[:, place] = np.where(taken, highest, drawn)
    return rng.permuted(entrants, axis=1)


def tournament_winners(entrants: Ints, values: Floats, sizes: Ints, ranking: Ranking) -> Ints:
    """Return each tournament's winner. In a row of entrants, the winner so far meets the next.

    `values` has each individual's scores, and `sizes` the sizes of the subsets, which break ties.
    """
    winners = entrants[:, 0]
    for rivals in entrants.T[1:]:
        lost = ranking.beats(values[rivals], values[winners], sizes[rivals] < sizes[winners])
        winners = np.where(lost, rivals, winners)
    return winners


def breed(parents: Bools, space: Space, settings: Settings, rng: Generator) -> Bools:
    """Make two children from each pair of consecutive parents.

    They come from uniform crossover, followed by bit-flip mutation and `repair`.
    """
    first, second = parents[0::2], parents[1::2]
    crossed = rng.random((len(first), 1)) < settings.genetic.crossover_probability
    swapped = crossed & (rng.random(first.shape) < 0.5) & (first != second)
    inherited = parents ^ np.repeat(swapped, 2, axis=0)
    flipped = rng.random(parents.shape) < settings.genetic.mutation_probability
    return repair(inherited ^ flipped, space, rng, inherited)


def repair(
    population: Bools, space: Space, rng: Generator, inherited: Bools | bool = False
) -> Bools:
    """Make every individual valid: with the required genes, within the size limit, and not empty.

    An individual that is too large loses genes at random, but its `inherited` ones last. On a wide
    table mutation adds so many genes that a child would otherwise keep nothing of its parents. An
    empty individual gets one random gene.
    """
    repaired = population.copy()
    repaired[:, list(space.required)] = True
    if (repaired @ space.sizes > space.limit).any():
        priorities = np.where(repaired, rng.random(repaired.shape) + inherited, -1.0)
        priorities[:, list(space.required)] = np.inf
        order = np.argsort(-priorities, axis=1)
        fits = np.take_along_axis(repaired, order, axis=1) & (
            np.cumsum(space.sizes[order], axis=1) <= space.limit
        )
        np.put_along_axis(repaired, order, fits, axis=1)
    empty = np.flatnonzero(~repaired.any(axis=1))
    small = np.flatnonzero(space.sizes <= space.limit)
    repaired[empty, small[rng.integers(len(small), size=len(empty))]] = True
    return repaired
