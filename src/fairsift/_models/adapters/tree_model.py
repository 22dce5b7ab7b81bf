"""The interface through which a library's fitted trees are read, explained and rewritten."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._models.rows import batches
from fairsift._trees.ensemble import Ensemble
from fairsift._trees.leaves import ordered_pairs
from fairsift._trees.monotone import Averager
from fairsift._trees.tree_shap import shapley_values


class TreeModel(ABC):
    """Wraps a fitted tree model with one score, and converts it to and from an `Ensemble`.

    `categories` has the levels of each categorical input that it was fitted on, by position.
    """

    # Whether its leaves add up to a probability, as a forest's do, and not to a margin.
    adds_probabilities = False

    def __init__(self, model: Any, n_inputs: int, categories: dict[int, list[Any]]) -> None:
        self.model, self.n_inputs, self.categories = model, n_inputs, categories

    def __getstate__(self) -> dict[str, Any]:
        """Leave the cached trees out of a pickle, since they can be read from the model again."""
        return {name: vars(self)[name] for name in ("model", "n_inputs", "categories")}

    @cached_property
    def ensemble(self) -> Ensemble:
        return self.read()

    @property
    def signs(self) -> Ints:
        """Each input's monotone constraint: 1 for rising, -1 for falling, and 0 for none."""
        return np.zeros(self.n_inputs, np.int64)

    @property
    def is_monotone(self) -> bool:
        return bool(self.signs.any())

    def ordered_pairs(self) -> Ints:
        """Return [pair, (lower, higher)]: the leaves whose order the constraints fix."""
        return ordered_pairs(self.ensemble, self.signs)

    def _signs_from(self, given: Any, names: Sequence[str] | None) -> Ints:
        """Convert a setting with a sign for each input in turn, or for some by name or place."""
        signs = np.zeros(self.n_inputs, np.int64)
        pairs = (
            given.items()
            if isinstance(given, Mapping)
            else enumerate(() if given is None else given)
        )
        places: dict[Any, int] = {name: n for n, name in enumerate(() if names is None else names)}
        for key, sign in pairs:
            signs[int(places.get(key, key))] = sign
        return signs

    @property
    def can_drop_inputs(self) -> bool:
        """Whether `without` can remove an input from this model's trees."""
        return True

    @abstractmethod
    def read(self) -> Ensemble:
        """Convert the model's trees to an `Ensemble`.

        Raises `OpaqueModelError` unless the model is a sum of trees whose splits each use one
        input.
        """

    @abstractmethod
    def values(self, inputs: Any) -> Floats:
        """Convert the model's inputs to the matrix [row, feature] that the nodes compare."""

    @abstractmethod
    def scores(self, inputs: Any) -> Floats:
        """Return the library's own scores, on the scale on which the trees add up."""

    @abstractmethod
    def written(self, ensemble: Ensemble) -> Any:
        """Return a copy of the model that has these trees."""

    def averaged(self, turns: Bools, factor_of_input: Floats) -> Ensemble:
        """Return the blend that `_trees.monotone` describes, as trees that the library can hold."""
        return Averager(self.ensemble, turns, factor_of_input).as_sum()

    def without(self, ensemble: Ensemble, is_dropped: Bools) -> Ensemble:
        """Return the trees, changed so that no score depends on the dropped inputs."""
        return ensemble.pruned(is_dropped)

    def shapley(self, inputs: Any) -> Any:
        """Return the path-dependent TreeSHAP values [row, input], on the scale of `scores`."""
        parts = map(self.values, batches(inputs, self.n_inputs))
        return np.vstack([shapley_values(self.ensemble, part, self.n_inputs) for part in parts])
