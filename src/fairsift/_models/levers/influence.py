"""The lever `influence`, which lets a column of a fitted model count for less."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fairsift._arrays import Floats
from fairsift._documents.selection import ModelRecord
from fairsift._io.table.columns import Table
from fairsift._models.candidate import Candidate
from fairsift._models.influence import PathContributions
from fairsift._models.levers.base import Foresight, Lever, Lister, Proposal

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel
    from fairsift._models.learner import Fold

# A factor is a multiple of a quarter, which a reviewer can read. One move adds one of these.
_FACTOR_MOVES = (-0.25, -0.5, -1.0, 0.25)


class InfluenceLever(Lever):
    name = "influence"
    acts_after_fit = True

    def propose(self, anchor: Candidate, foresight: Foresight) -> list[Proposal]:
        space = foresight.space
        free = [
            gene for gene in space.genes if gene[0] not in space.fixed and space.is_related(gene)
        ]
        contributions = foresight.out_of_fold.path_contributions(anchor)
        return foresight.descend(FactorMoves(anchor, contributions, free))

    def after_fit(self, candidate: Candidate, model: "FittedModel") -> "FittedModel":
        factors = factors_of(candidate)
        return model.scaled(factors) if factors else model

    def probabilities(
        self, candidate: Candidate, model: "FittedModel", fold: "Fold", rows: Table
    ) -> Floats | None:
        if not model.inside.is_exact_for(factors := factors_of(candidate)):
            return None
        return fold.path_contributions(model.candidate, rows).probabilities(factors)

    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        return set(factors_of(candidate))

    def record(self, model: "FittedModel") -> dict[str, Any]:
        return {"influence": dict(model.candidate.influence)}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.influence:
            factors = sorted(record.influence.items(), key=lambda pair: pair[1])
            yield f"cut the influence of {listed([f'{name} to {a:.0%}' for name, a in factors])}"


def factors_of(candidate: Candidate) -> dict[str, float]:
    """Return the factors of those columns that the candidate has."""
    return {name: factor for name, factor in candidate.influence if name in candidate.columns}


class FactorMoves:
    """The values are a factor between 0 and 1 for each set of columns in `free`.

    With path contributions C and factors a, the scores become scores - C (1 - a).
    """

    is_by_column = True

    def __init__(
        self, anchor: Candidate, contributions: PathContributions, free: Sequence[Sequence[str]]
    ) -> None:
        columns = contributions.columns
        self._anchor, self._scores = anchor, contributions.scores
        self._free = [names for names in free if set(names) & set(columns)]
        members = [np.isin(columns, names) for names in self._free]
        self._parts = np.reshape(members, (-1, len(columns))) @ contributions.parts.T
        self.start, self._can_drop = np.ones(len(self._free)), contributions.can_drop

    def directions(self) -> Iterator[Floats]:
        return (size * way for way in np.eye(len(self.start)) for size in _FACTOR_MOVES)

    def allows(self, values: Floats) -> bool:
        is_large_enough = values >= 0 if self._can_drop else values > 0
        return bool((is_large_enough & (values <= 1)).all())

    def ranking(self, values: Floats) -> Floats:
        changed = np.flatnonzero(values < 1)
        return self._scores - (1 - values[changed]) @ self._parts[changed]

    def real_gain(self, values: Floats, gain: float) -> float:
        return gain

    def candidate(self, values: Floats) -> Candidate:
        factors = self._by_column(values)
        influence = (
            (name, factors[name]) for name in self._anchor.columns if factors.get(name, 1) < 1
        )
        return replace(self._anchor, influence=tuple(influence))

    def _by_column(self, values: Floats) -> dict[str, float]:
        pairs = zip(self._free, values.tolist(), strict=True)
        return {name: factor for names, factor in pairs for name in names}
