"""What is asked of each library."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._models.rows import batches
from fairsift._trees.ensemble import Ensemble
from fairsift._trees.monotone import Averager
from fairsift._trees.tree_shap import shapley_values


class TreeModel(ABC):
    """A fitted model of trees for two classes.

    `categories` has the levels of each categorical input that it was fitted on, by position.
    """

    # Whether its leaves are shares of a probability, and not of a margin.
    adds_probabilities = False

    def __init__(self, model: Any, n_inputs: int, categories: dict[int, list[Any]]) -> None:
        self.model, self.n_inputs, self.categories = model, n_inputs, categories

    def __getstate__(self) -> dict[str, Any]:
        """What was read from the model is read again, and not stored beside it."""
        return {name: vars(self)[name] for name in ("model", "n_inputs", "categories")}

    @cached_property
    def ensemble(self) -> Ensemble:
        return self.read()

    @property
    def is_monotone(self) -> bool:
        return False

    @property
    def can_drop_inputs(self) -> bool:
        return True

    @abstractmethod
    def read(self) -> Ensemble:
        """Raises `OpaqueModelError` if the model is no sum of trees that split on one input."""

    @abstractmethod
    def values(self, inputs: Any) -> Floats:
        """[row, feature]: what the ensemble's nodes compare."""

    @abstractmethod
    def scores(self, inputs: Any) -> Floats:
        """The library's own, on the scale on which the trees add up."""

    @abstractmethod
    def written(self, ensemble: Ensemble) -> Any:
        """A copy of the model that has these trees."""

    def averaged(self, turns: Bools, factor_of_input: Floats) -> Ensemble:
        """The blend that `monotone` describes, in a shape that the library can hold."""
        return Averager(self.ensemble, turns, factor_of_input).as_sum()

    def without(self, ensemble: Ensemble, is_dropped: Bools) -> Ensemble:
        """The trees, changed so that no score depends on the dropped inputs."""
        return ensemble.pruned(is_dropped)

    def shapley(self, inputs: Any) -> Any:
        """[row, input]"""
        parts = map(self.values, batches(inputs, self.n_inputs))
        return np.vstack([shapley_values(self.ensemble, part, self.n_inputs) for part in parts])
