"""A fitted model, opened so that its columns can be made to count for less."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._io.table.columns import Table


class ModelParts(NamedTuple):
    """`inputs` turns rows into what the `estimator` takes, and `owners` names the column behind
    each of those. `sign` is -1 if its second class is the unfavourable one. `rebuilt` gives the
    model with another estimator in its place. The estimator is called while `configured`.
    """

    estimator: Any
    inputs: Callable[[Table], Any]
    owners: Sequence[str]
    sign: int
    rebuilt: Callable[[Any], Any]
    configured: Callable[[], AbstractContextManager[Any]] = nullcontext


class Steps(NamedTuple):
    """With factors a for the `columns`, rows would score `scores - parts @ (1 - a)`.

    Higher is more favourable, on whichever scale the model adds up.
    """

    scores: Floats
    parts: Floats
    columns: Sequence[str]

    def chances(self, factors: Mapping[str, float]) -> Floats:
        """The probabilities under these factors, if the scores are log-odds."""
        cuts = 1 - np.array([factors.get(name, 1) for name in self.columns])
        return (1 + np.tanh((self.scores - self.parts @ cuts) / 2)) / 2


class OpenModel:
    """`train` holds the rows that the model was fitted on, with their training weights."""

    def __init__(self, model: Any, train: Problem) -> None:
        from fairsift._inside.influence import look_inside  # It needs Numba, which is slow to load.

        self._parts = parts = model.parts()
        X = parts.inputs(train.features)
        with parts.configured():
            self._inside = look_inside(parts.estimator, X, parts.owners, train.weights)

    @property
    def is_exact(self) -> bool:
        """Whether its steps give a scaled model's very probabilities."""
        return self._inside.is_exact and self._inside.scale == "log-odds"

    def steps(self, rows: Table) -> Steps:
        with self._parts.configured():
            scores, steps = self._inside.steps(self._parts.inputs(rows))
        return Steps(self._parts.sign * scores, self._parts.sign * steps, self._inside.owners)

    def scaled(self, factors: Mapping[str, float]) -> Any:
        return self._parts.rebuilt(self._inside.scaled(factors))
