"""The lever `settings`, which changes the learner's hyperparameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._documents.selection import ModelRecord, settings_texts
from fairsift._models.candidate import Candidate
from fairsift._models.levers.base import Genes, Lever, Lister, Training
from fairsift._models.space import Space

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel

# The chance that a child draws a setting afresh. With a handful of settings, most children keep
# all.
_MUTATION_PROBABILITY = 0.15


class SettingsLever(Lever):
    name = "settings"

    def genes(self, space: Space) -> Genes | None:
        return _SettingGenes(space.settings) if space.settings else None

    def before_fit(self, candidate: Candidate, training: Training) -> Training:
        return replace(training, settings=dict(candidate.settings))

    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        return {f"setting {name}" for name, _ in candidate.settings}

    def record(self, model: "FittedModel") -> dict[str, Any]:
        return {"changed_settings": dict(model.candidate.settings)}

    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        if record.changed_settings:
            yield f"set {listed(settings_texts(record.changed_settings))}"


class _SettingGenes:
    """For each setting, the position of its value counted from 1, or 0 to leave it as it is."""

    def __init__(self, space: Mapping[str, Sequence[Any]]) -> None:
        self._space = space
        self._counts = np.array([len(values) + 1 for values in space.values()])
        self.unchanged = np.zeros(len(space), np.intp)

    def drawn(self, count: int, rng: Generator) -> Ints:
        return rng.integers(self._counts, size=(count, len(self._counts)))

    def mutated(self, inherited: Ints, rng: Generator) -> Ints:
        is_redrawn = rng.random(inherited.shape) < _MUTATION_PROBABILITY
        return np.where(is_redrawn, self.drawn(len(inherited), rng), inherited)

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
