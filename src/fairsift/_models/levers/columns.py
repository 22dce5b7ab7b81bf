"""The lever `columns`, which drops columns from a model or adds them to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._documents.selection import ModelRecord
from fairsift._models.candidate import Candidate
from fairsift._models.influence import PathContributions
from fairsift._models.levers.base import Foresight, Genes, Lever, Lister, Proposal, Training
from fairsift._models.levers.influence import FactorMoves
from fairsift._models.space import Space, repair

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel

# A refit finds much of a dropped column again in the others. So it loses only about this share of
# the accuracy that the column's contribution adds. The figure was tuned on the public problems.
_LASTING_LOSS = 0.35


class ColumnsLever(Lever):
    name = "columns"

    def propose(self, anchor: Candidate, foresight: Foresight) -> list[Proposal]:
        space = foresight.space
        # Only the model of all columns shows what a column that the baseline lacks would add.
        wider = space.columns if len(space.baseline) < space.n_features else None
        contributions = foresight.out_of_fold.path_contributions(anchor, wider)
        return foresight.descend(_ColumnMoves(anchor, contributions, space))

    def genes(self, space: Space) -> Genes:
        return ColumnGenes(space)

    def before_fit(self, candidate: Candidate, training: Training) -> Training:
        return replace(training, columns=candidate.columns)

    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        return set(candidate.columns) ^ set(baseline.columns)

    def record(self, model: "FittedModel") -> dict[str, Any]:
        kept, before = model.candidate.columns, model.train.baseline_columns
        sensitive = {attribute.column for attribute in model.train.attributes}
        return {
            "added": tuple(name for name in kept if name not in before),
            "removed": tuple(name for name in before if name not in kept),
            "sensitive": tuple(name for name in kept if name in sensitive),
        }

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.removed:
            yield f"dropped {listed(record.removed)}"
        if record.added:
            yield f"added {listed(record.added)}"


class _ColumnMoves(FactorMoves):
    """The values are factors of 0 or 1 in the model of all columns: 0 for one that is left out."""

    def __init__(self, anchor: Candidate, contributions: PathContributions, space: Space) -> None:
        # Any column may be added, since the accuracy that it brings can pay for dropping another.
        optional = (space.genes[gene] for gene in space.optional)
        free = [
            each for each in optional if space.is_related(each) or each[0] not in anchor.columns
        ]
        super().__init__(anchor, contributions, free)
        self._space, self._can_drop = space, True
        self.start = np.array([names[0] in anchor.columns for names in self._free], np.float64)

    def directions(self) -> Iterator[Floats]:
        return (size * way for way in np.eye(len(self.start)) for size in (-1, 1))

    def allows(self, values: Floats) -> bool:
        n_columns = len(self.candidate(values).columns)
        return super().allows(values) and 0 < n_columns <= self._space.limit

    def real_gain(self, values: Floats, gain: float) -> float:
        return gain * _LASTING_LOSS

    def candidate(self, values: Floats) -> Candidate:
        kept = dict.fromkeys(self._anchor.columns, 1.0) | self._by_column(values)
        columns = tuple(name for name in self._space.columns if kept.get(name))
        return replace(self._anchor, columns=columns)


@dataclass(frozen=True)
class ColumnGenes:
    """One bit for each gene of the space, which is 1 if its columns are used."""

    space: Space

    @property
    def unchanged(self) -> Ints:
        return np.isin(np.arange(self.space.n_features), self.space.baseline).astype(np.intp)

    def drawn(self, count: int, rng: Generator) -> Ints:
        """Flip between a twentieth and about two thirds of the baseline's bits."""
        probabilities = rng.uniform(0.05, 0.7, (count, 1))
        flipped = rng.random((count, self.space.n_features)) < probabilities
        return repair((self.unchanged > 0) ^ flipped, self.space, rng).astype(np.intp)

    def mutated(self, inherited: Ints, rng: Generator) -> Ints:
        """Flip one and a half bits on average, or 3% of them in a wide table."""
        flipped = rng.random(inherited.shape) < max(1.5 / self.space.n_features, 0.03)
        return repair((inherited > 0) ^ flipped, self.space, rng, inherited > 0).astype(np.intp)

    def features(self, numbers: Ints) -> Floats:
        return 2.0 * numbers - 1

    def applied(self, candidate: Candidate, numbers: Ints) -> Candidate:
        subset = tuple(np.flatnonzero(numbers).tolist())
        return replace(candidate, columns=self.space.candidate(subset).columns)

    def covering(self, rng: Generator) -> Ints:
        """Return subsets at the size limit that hold each optional column twice between them."""
        space, rows = self.space, []
        for order in (rng.permutation(space.optional) for _ in range(2)):
            rows += [
                np.isin(np.arange(space.n_features), part)
                for part in np.array_split(order, -(-len(order) // space.room))
            ]
        return repair(np.array(rows), space, rng).astype(np.intp)
