"""What a strategy asks about a fitted candidate."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from fairsift._search.objective import Objective


@dataclass(frozen=True)
class Question:
    """Which changes by this lever serve the objective?

    Each set of columns in `free` may change as one, and a model may have `limit` columns.
    """

    lever: str
    objective: Objective
    free: tuple[tuple[str, ...], ...]
    limit: int

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        free = tuple(map(tuple, stored["free"]))
        return cls(stored["lever"], Objective(**stored["objective"]), free, stored["limit"])
