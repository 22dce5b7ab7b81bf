"""A candidate, which is one model to try, and the budget that is spent on scoring it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute
from fairsift._documents.selection import CellWeights

# Training weights as files hold them: [attribute][group][outcome].
StoredWeights: TypeAlias = tuple[tuple[tuple[float, float], ...], ...]


class Cell(NamedTuple):
    """The rows of one group that have one `kind` of outcome, as `Problem.kinds` has it.

    For amounts, a cell is the whole group, and has no kind.
    """

    attribute: str
    group: str
    kind: int | None


class Retuning(NamedTuple):
    """A recipe for retuning any fitted model that approves `rate` of the rows.

    Each of the `cells` has a direction in the model's leaves or coefficients, and `lengths` says
    how far to go along each, in standard deviations of the scores.
    """

    rate: float
    cells: tuple[Cell, ...]
    lengths: tuple[float, ...]

    @property
    def parts(self) -> Floats:
        """The lengths along the directions that raise the cells, and then that lower them."""
        return np.concatenate([self.lengths, np.negative(self.lengths)]).clip(0)

    @classmethod
    def restored(cls, stored: Any) -> Self | None:
        """Rebuild a recipe from the nested lists that JSON made of it."""
        if not stored:
            return None
        rate, cells, lengths = stored
        return cls(rate, tuple(Cell(*each) for each in cells), tuple(lengths))


@dataclass(frozen=True, eq=False)
class Candidate:
    """All that defines one model to try: a field for each lever, under that lever's name.

    `columns` are in the table's order. `weights` holds training weights for each group of each
    attribute. `settings` holds the learner's own, and `influence` the factors of the columns that
    count for less, both as pairs of a name and a value. Where they are empty, nothing is changed.
    """

    columns: tuple[str, ...]
    weights: tuple[CellWeights, ...] = ()
    settings: tuple[tuple[str, Any], ...] = ()
    influence: tuple[tuple[str, float], ...] = ()
    retune: Retuning | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Candidate) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[Any, ...]:
        """Settings are compared as text, because 1, 1.0 and True may differ to a learner."""
        return self.columns, self.weights, repr(self.settings), self.influence, self.retune

    def to_json(self) -> str:
        stored = vars(self) | {"weights": stored_weights(self.weights)}
        return json.dumps({name: value for name, value in stored.items() if value})

    @classmethod
    def from_json(cls, text: str, attributes: Sequence[Attribute]) -> Self:
        stored = {name: _frozen(value) for name, value in json.loads(text).items()}
        stored["weights"] = named_weights(stored.get("weights", ()), attributes)
        stored["retune"] = Retuning.restored(stored.get("retune"))
        return cls(**stored)


def stored_weights(weights: Sequence[CellWeights]) -> StoredWeights:
    by_attribute = groupby(weights, lambda cell: cell.attribute)
    return tuple(tuple((c.unfavourable, c.favourable) for c in cells) for _, cells in by_attribute)


def named_weights(
    stored: StoredWeights, attributes: Sequence[Attribute]
) -> tuple[CellWeights, ...]:
    """Give stored weights their groups' names, from the attributes of the searched rows."""
    return tuple(
        CellWeights(attribute.name, group, *weights)
        for attribute, table in zip(attributes, stored, strict=False)
        for group, weights in zip(attribute.groups, table, strict=True)
    )


@dataclass(frozen=True)
class Budget:
    """How much is spent on a score. None stands for all rows, all trees or all folds.

    Each `repeat` deals fresh folds. A tree of our forest draws no more rows than `draws`, and with
    `stand_in` our forest takes the learner's place. The fits of a budget that is `kept` serve later
    candidates and the evidence too. With a `rate`, the candidate approves that share of the rows,
    and its details are smoothed over the rates within `bandwidth` of it.
    """

    repeat: int = 0
    rows: int | None = None
    trees: int | None = None
    folds: int | None = None
    rate: float | None = None
    kept: bool = False
    draws: int | None = None
    bandwidth: float | None = None
    stand_in: bool = False

    @property
    def is_screening(self) -> bool:
        return self.rows is not None or self.trees is not None

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})


FULL, KEPT = Budget(), Budget(kept=True)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
