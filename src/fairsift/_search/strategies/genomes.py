"""What a search may change, each as some whole numbers of a genome.

A genome is a row of numbers, and a population is a matrix of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._models.candidate import Candidate
from fairsift._search.paper.operators import repair
from fairsift._search.strategy import Space


class Genes(Protocol):
    @property
    def unchanged(self) -> Ints:
        """The baseline's numbers."""

    def drawn(self, count: int, rng: Generator) -> Ints: ...

    def mutated(self, inherited: Ints, rng: Generator) -> Ints: ...

    def features(self, numbers: Ints) -> Floats:
        """For a regression, in which a distance of 2 is a full change."""

    def applied(self, candidate: Candidate, numbers: Ints) -> Candidate: ...


@dataclass(frozen=True)
class ColumnGenes:
    """A bit for each gene of the space."""

    space: Space

    @property
    def unchanged(self) -> Ints:
        return np.isin(np.arange(self.space.n_features), self.space.baseline).astype(np.intp)

    def drawn(self, count: int, rng: Generator) -> Ints:
        """From the baseline, with up to two thirds of its columns dropped and some others added."""
        probabilities = rng.uniform(0.05, 0.7, (count, 1))
        flipped = rng.random((count, self.space.n_features)) < probabilities
        return repair((self.unchanged > 0) ^ flipped, self.space, rng).astype(np.intp)

    def mutated(self, inherited: Ints, rng: Generator) -> Ints:
        flipped = rng.random(inherited.shape) < max(1.5 / self.space.n_features, 0.03)
        return repair((inherited > 0) ^ flipped, self.space, rng, inherited > 0).astype(np.intp)

    def features(self, numbers: Ints) -> Floats:
        return 2.0 * numbers - 1

    def applied(self, candidate: Candidate, numbers: Ints) -> Candidate:
        subset = tuple(np.flatnonzero(numbers).tolist())
        return replace(candidate, columns=self.space.candidate(subset).columns)

    def covering(self, rng: Generator) -> Ints:
        """Subsets at the limit that hold each optional column twice between them."""
        space, rows = self.space, []
        for order in (rng.permutation(space.optional) for _ in range(2)):
            rows += [
                np.isin(np.arange(space.n_features), part)
                for part in np.array_split(order, -(-len(order) // space.room))
            ]
        return repair(np.array(rows), space, rng).astype(np.intp)


class SettingGenes:
    """For each setting, the place of its value counted from 1, or 0 to leave it as it is."""

    def __init__(self, space: Mapping[str, Sequence[Any]]) -> None:
        self._space = space
        self._counts = np.array([len(values) + 1 for values in space.values()])
        self.unchanged = np.zeros(len(space), np.intp)

    def drawn(self, count: int, rng: Generator) -> Ints:
        return rng.integers(self._counts, size=(count, len(self._counts)))

    def mutated(self, inherited: Ints, rng: Generator) -> Ints:
        return np.where(
            rng.random(inherited.shape) < 0.15, self.drawn(len(inherited), rng), inherited
        )

    def features(self, numbers: Ints) -> Floats:
        dummies = [
            each[:, None] == np.arange(n) for each, n in zip(numbers.T, self._counts, strict=True)
        ]
        return 2.0 * np.hstack(dummies) - 1

    def applied(self, candidate: Candidate, numbers: Ints) -> Candidate:
        chosen = zip(self._space.items(), numbers, strict=True)
        return replace(
            candidate, settings=tuple((name, values[n - 1]) for (name, values), n in chosen if n)
        )


class Genomes:
    """Several levers side by side. The columns come first."""

    def __init__(self, levers: Sequence[Genes]) -> None:
        self._levers = levers
        self._ends = np.cumsum([len(lever.unchanged) for lever in levers])[:-1]
        self.unchanged: Ints = np.concatenate([lever.unchanged for lever in levers])

    def drawn(self, count: int, rng: Generator, columns_may_stay: bool) -> Ints:
        """With several levers, a part of the genomes leave each one alone."""
        parts = [lever.drawn(count, rng) for lever in self._levers]
        for place, (lever, part) in enumerate(zip(self._levers, parts, strict=True)):
            if len(parts) > 1 and (place or columns_may_stay):
                part[rng.random(count) < 0.3] = lever.unchanged
        return np.hstack(parts)

    def children(self, parents: Ints, count: int, rng: Generator) -> Ints:
        mothers, fathers = parents[rng.integers(len(parents), size=(2, count))]
        inherited = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
        return np.hstack([lever.mutated(part, rng) for lever, part in self._parts(inherited)])

    def features(self, genomes: Ints) -> Floats:
        return np.hstack([lever.features(part) for lever, part in self._parts(genomes)])

    def feature_shares(self) -> Floats:
        """How much each feature is taken to matter before any score is known."""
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
    first = {each.tobytes(): place for place, each in reversed(list(enumerate(genomes)))}
    return genomes[sorted(first.values())]
