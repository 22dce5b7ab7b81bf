"""What is tried, and how much is spent on trying it."""

import json
from dataclasses import dataclass
from typing import Any, Self

from fairsift._data.problem import CellWeights


@dataclass(frozen=True)
class Candidate:
    """All that defines one model to try. `columns` are in the table's order.

    `weights` holds, for each attribute and each of its groups, a training weight for the
    unfavourable and the favourable outcome. `settings` holds the learner's own, as pairs of a name
    and a value. Where they are empty, nothing is changed.
    """

    columns: tuple[str, ...]
    weights: CellWeights = ()
    settings: tuple[tuple[str, Any], ...] = ()

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**{name: _frozen(value) for name, value in json.loads(text).items()})


@dataclass(frozen=True)
class Budget:
    """None stands for all rows, all trees or all folds. Each `repeat` deals fresh folds.

    With a `rate`, the candidate approves that share of the rows, as its rivals do.
    """

    repeat: int = 0
    rows: int | None = None
    trees: int | None = None
    folds: int | None = None
    rate: float | None = None

    def to_json(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value})


FULL = Budget()


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
