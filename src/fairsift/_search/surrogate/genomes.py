"""Candidates as genomes. A genome is a row of whole numbers, and a population is a matrix."""

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._models.candidate import Candidate
from fairsift._models.levers import LEVERS
from fairsift._models.levers.base import Genes
from fairsift._models.space import Space


class Genomes:
    """The genes of all the levers that have some, side by side. The columns come first."""

    def __init__(self, space: Space) -> None:
        self._levers = levers = [*filter(None, (each.genes(space) for each in LEVERS.values()))]
        self._ends = np.cumsum([len(lever.unchanged) for lever in levers])[:-1]
        self.unchanged: Ints = np.concatenate([lever.unchanged for lever in levers])

    def drawn(self, count: int, rng: Generator, columns_may_stay: bool) -> Ints:
        """Draw random genomes. With several levers, three in ten leave each lever alone."""
        parts = [lever.drawn(count, rng) for lever in self._levers]
        for place, (lever, part) in enumerate(zip(self._levers, parts, strict=True)):
            if len(parts) > 1 and (place or columns_may_stay):
                part[rng.random(count) < 0.3] = lever.unchanged
        return np.hstack(parts)

    def children(self, parents: Ints, count: int, rng: Generator) -> Ints:
        """Breed by uniform crossover and mutation."""
        mothers, fathers = parents[rng.integers(len(parents), size=(2, count))]
        inherited = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        return np.hstack([lever.mutated(part, rng) for lever, part in self._parts(inherited)])

    def features(self, genomes: Ints) -> Floats:
        return np.hstack([lever.features(part) for lever, part in self._parts(genomes)])

    def feature_shares(self) -> Floats:
        """Return each feature's prior weight. The levers share it equally."""
        sizes = [lever.features(part).shape[1] for lever, part in self._parts(self.unchanged[None])]
        return np.concatenate([np.full(size, 1 / size / len(sizes)) for size in sizes])

    def changed_columns(self, genomes: Ints) -> Ints:
        lever, bits = self._parts(genomes)[0]
        return (bits != lever.unchanged).sum(axis=1)

    def candidates(self, genomes: Ints) -> list[Candidate]:
        found = [Candidate(())] * len(genomes)
        for lever, part in self._parts(genomes):
            found = [*map(lever.applied, found, part)]
        return found

    def _parts(self, genomes: Ints) -> list[tuple[Genes, Ints]]:
        return list(zip(self._levers, np.split(genomes, self._ends, axis=1), strict=True))


def different(genomes: Ints) -> Ints:
    """Return the first copy of each genome, in their order."""
    first = {each.tobytes(): place for place, each in reversed(list(enumerate(genomes)))}
    return genomes[sorted(first.values())]
