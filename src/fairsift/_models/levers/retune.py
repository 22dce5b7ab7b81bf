"""The lever `retune`, which tunes a fitted model's leaves or coefficients for the objective."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._documents.selection import ModelRecord, Retuned
from fairsift._io.table.columns import Table
from fairsift._measures import TINY_GROUP
from fairsift._models.candidate import Candidate, Cell, Retuning
from fairsift._models.group_model import GroupClasses
from fairsift._models.levers.base import Foresight, Lever, Lister, Proposal

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel
    from fairsift._models.learner import Fold

# One move goes this far along a direction, or back, in standard deviations of the scores.
_MOVE_SIZES = (0.01, 0.04)
# The scores move by no more than this many standard deviations along any one direction.
_LONGEST = 1.0
# Each cell costs a linear solve. Beyond this many, only each attribute's largest groups get any.
_MOST_CELLS = 24


class RetuneLever(Lever):
    name = "retune"
    acts_after_fit = uses_groups = True

    @property
    def noun(self) -> str:
        return "fitted values"

    def propose(self, anchor: Candidate, foresight: Foresight) -> list[Proposal]:
        rows = foresight.out_of_fold
        if not (cells := _cells(rows.validator.problem)):
            return []
        start = Retuning(foresight.rate, cells, (0.0,) * len(cells))
        by_fold = rows.by_fold(anchor, lambda model, table: model.retuner.shifts(start, table))
        scores, shifts = (np.hstack(parts) for parts in zip(*by_fold, strict=True))
        return foresight.descend(_RetuningMoves(anchor, start, scores, shifts))

    def after_fit(self, candidate: Candidate, model: "FittedModel") -> "FittedModel":
        return model.retuner.retuned(candidate.retune) if candidate.retune else model

    def probabilities(
        self, candidate: Candidate, model: "FittedModel", fold: "Fold", rows: Table
    ) -> Floats | None:
        assert candidate.retune is not None
        return expit(model.retuner.scores(candidate.retune, rows))

    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        return {"retuned values"} if candidate.retune else set()

    def record(self, model: "FittedModel") -> dict[str, Any]:
        is_retuned = model.candidate.retune is not None
        return {"retuned": Retuned(model.n_retuned, model.largest_change) if is_retuned else None}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.retuned:
            yield f"retuned {record.retuned.values:,} of its leaves or coefficients"


def _cells(problem: Problem) -> tuple[Cell, ...]:
    """Return the cells that get a direction. An attribute's largest group needs none."""
    ranked = []
    for attribute in problem.attributes:
        for rank, group in enumerate(GroupClasses.largest(attribute).groups[1:].tolist()):
            name, sizes = (
                attribute.groups[group],
                np.bincount(problem.kinds, attribute.share_in(group)),
            )
            kinds: list[Any] = np.flatnonzero(sizes >= TINY_GROUP / 2).tolist()
            if problem.amounts:
                kinds = [None] if sizes.sum() >= TINY_GROUP else []
            order = -1 if name == attribute.focus else rank
            ranked += [(order, Cell(attribute.name, name, kind)) for kind in kinds]
    return tuple(cell for _, cell in sorted(ranked, key=lambda pair: pair[0])[:_MOST_CELLS])


class _RetuningMoves:
    """The values are the lengths along the cells' directions, whose out-of-fold `shifts` add up."""

    is_by_column = False

    def __init__(self, anchor: Candidate, start: Retuning, scores: Floats, shifts: Floats) -> None:
        self._anchor, self._retuning, self._scores, self._shifts = anchor, start, scores, shifts
        self.start = np.zeros(len(start.cells))

    def directions(self) -> Iterator[Floats]:
        """Move one cell, or all the cells of one group together."""
        units, cells = np.eye(len(self.start)), self._retuning.cells
        groups = groupby(range(len(cells)), key=lambda place: cells[place][:2])
        ways = np.unique([*units, *(units[list(each)].sum(axis=0) for _, each in groups)], axis=0)
        return (side * size * way for way in ways for size in _MOVE_SIZES for side in (1, -1))

    def allows(self, values: Floats) -> bool:
        return bool(np.abs(values).max() <= _LONGEST)

    def ranking(self, values: Floats) -> Floats:
        return self._scores + self._retuning._replace(lengths=tuple(values)).parts @ self._shifts

    def real_gain(self, values: Floats, gain: float) -> float:
        return gain

    def candidate(self, values: Floats) -> Candidate:
        lengths = tuple(values.round(4).tolist())
        return replace(self._anchor, retune=self._retuning._replace(lengths=lengths))
