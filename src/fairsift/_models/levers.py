"""The kinds of change that a candidate can make. Each applies, records and describes itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.selection import CellWeights, ModelRecord, settings_texts
from fairsift._models.candidate import Candidate
from fairsift._scoring import label_key

# Writes a list of names, in as much room as there is.
Lister: TypeAlias = Callable[[Sequence[str]], str]


@dataclass(frozen=True, eq=False)
class Training:
    """What a learner is to fit. The weights of the `rows` are those to train with.

    `factors` say how much some columns are to count for, once the model is fitted.
    """

    rows: Problem
    columns: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    factors: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, candidate: Candidate, rows: Problem) -> Self:
        training = cls(rows)
        for lever in LEVERS:
            training = replace(training, **lever.apply(candidate, rows))
        return training


class Lever(ABC):
    """`name` is its word in --vary, and its field in a candidate."""

    name: str

    @abstractmethod
    def apply(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        """The fields of a `Training` that it sets."""

    @abstractmethod
    def record(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        """The fields of a `ModelRecord` that it sets."""

    @abstractmethod
    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        """What it changed, as clauses in the past tense."""

    def undone(self, candidate: Candidate, baseline: Candidate) -> Candidate:
        return replace(candidate, **{self.name: getattr(baseline, self.name)})


class ColumnsLever(Lever):
    name = "columns"

    def apply(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {"columns": candidate.columns}

    def record(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        kept, before = candidate.columns, rows.baseline_columns
        sensitive = {attribute.column for attribute in rows.attributes}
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


class WeightsLever(Lever):
    name = "weights"

    def apply(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        if not candidate.weights:
            return {}
        weights = rows.row_weights
        for attribute in rows.attributes:
            weights = weights * _row_factors(candidate.weights, attribute, rows)
        return {"rows": replace(rows, weights=weights)}

    def record(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {"training_weights": candidate.weights}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.training_weights:
            yield "weighted the training rows by group and outcome"


class SettingsLever(Lever):
    name = "settings"

    def apply(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {"settings": dict(candidate.settings)}

    def record(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {"changed_settings": dict(candidate.settings)}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.changed_settings:
            yield f"set {listed(settings_texts(record.changed_settings))}"


class InfluenceLever(Lever):
    name = "influence"

    def apply(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {
            "factors": {name: a for name, a in candidate.influence if name in candidate.columns}
        }

    def record(self, candidate: Candidate, rows: Problem) -> dict[str, Any]:
        return {"influence": dict(candidate.influence)}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.influence:
            factors = sorted(record.influence.items(), key=lambda pair: pair[1])
            yield f"cut the influence of {listed([f'{name} to {a:.0%}' for name, a in factors])}"


LEVERS = ColumnsLever(), InfluenceLever(), WeightsLever(), SettingsLever()


def _row_factors(cells: Sequence[CellWeights], attribute: Attribute, rows: Problem) -> Floats:
    """Groups are found by name. A row of no group, or of one that has no weight, is left alone."""
    by_group = {
        label_key(cell.group): (cell.unfavourable, cell.favourable)
        for cell in cells
        if cell.attribute == attribute.name
    }
    table = np.array([*(by_group.get(label_key(g), (1, 1)) for g in attribute.groups), (1, 1)])
    outcome = rows.outcome.astype(np.intp)
    if attribute.probabilities is None:
        return table[attribute.codes, outcome]
    return (attribute.probabilities * table[:-1].T[outcome]).sum(axis=1) + attribute.share_in(-1)
