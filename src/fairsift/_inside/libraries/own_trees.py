"""Our forest: bare `Trees` with their value matrix, or a `ForestClassifier`."""

from copy import copy
from typing import Any

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.layout import LEAF
from fairsift._forest.predictor import Trees
from fairsift._inside.ensemble import NONE, Ensemble, make_nodes
from fairsift._inside.libraries.base import TreeModel


class BareForest(TreeModel):
    @property
    def trees(self) -> Trees:
        return self.model

    def read(self) -> Ensemble:
        trees = self.trees
        given, is_leaf = trees.nodes, trees.nodes["column"] == LEAF
        nodes = make_nodes(
            np.where(is_leaf, NONE, given["child"]),
            right=np.where(is_leaf, NONE, given["child"] + 1),
            feature=np.where(is_leaf, 0, given["column"]),
            low=given["low"],
            high=given["high"],
            missing_left=True,
            value=trees.votes[:, 1] / trees.votes.sum(axis=1) / len(trees.roots),
            weight=trees.node_draws.sum(axis=1),
        )
        return Ensemble(nodes, np.array(trees.roots, np.int64), np.zeros(0, bool))

    def values(self, inputs: Any) -> Floats:
        return np.require(inputs, np.float64, ["C", "W"])

    def scores(self, inputs: Any) -> Floats:
        return self.trees.probabilities(self.values(inputs))[:, 1]

    def written(self, ensemble: Ensemble) -> Any:
        return self.trees.with_shares(np.clip(ensemble.nodes["value"] * len(ensemble.roots), 0, 1))


class WrappedForest(BareForest):
    @property
    def trees(self) -> Trees:
        return self.model._trees

    def values(self, inputs: Any) -> Floats:
        return self.model._values(inputs)

    def written(self, ensemble: Ensemble) -> Any:
        model = copy(self.model)
        model._trees = super().written(ensemble)
        return model
