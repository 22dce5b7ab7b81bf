"""CatBoost, whose splits only it can evaluate.

A row's leaf in a tree tells its way at each split, so each tree's leaf number is a feature here,
and a split is the set of those numbers that go left.
"""

import json
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._forest.layout import Array
from fairsift._inside.ensemble import NONE, Ensemble, LevelTable, make_nodes
from fairsift._inside.libraries.base import TreeModel
from fairsift._inside.monotone import blend
from fairsift._inside.pipelines import OpaqueModelError

_LEAST_WEIGHT = 1e-6


class CatBoostTrees(TreeModel):
    @property
    def is_monotone(self) -> bool:
        return bool(self.model.get_all_params().get("monotone_constraints"))

    @cached_property
    def _read(self) -> tuple[Ensemble, Ints]:
        """With the place of each leaf among the library's leaf values."""
        model, table = self.model, LevelTable()
        values = model.get_leaf_values() * model.get_scale_and_bias()[0]
        whole = _with_numbered_leaves(model)
        inputs = _inputs_of_splits(model, whole["features_info"])
        trees = [_symmetric(tree, inputs, table) for tree in whole.get("oblivious_trees", ())]
        trees += [_nested(tree, inputs, table) for tree in whole.get("trees", ())]
        for number, tree in enumerate(trees):
            tree["feature"] = number
        ensemble = Ensemble.of(trees, table)
        places = ensemble.nodes["value"].astype(np.int64)
        ensemble.nodes["value"] = values[places]
        ensemble.nodes["weight"] = model.get_leaf_weights()[places]
        return ensemble, places

    def read(self) -> Ensemble:
        return self._read[0]

    def values(self, inputs: Any) -> Floats:
        leaves = self.model.calc_leaf_indexes(self._pool(inputs), thread_count=1)
        return np.ascontiguousarray(leaves, np.float64)

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict(inputs, prediction_type="RawFormulaVal", thread_count=1)

    def shapley(self, inputs: Any) -> Any:
        if self.model.get_all_params()["grow_policy"] != "SymmetricTree":
            raise OpaqueModelError("CatBoost's Shapley values add up only for symmetric trees.")
        model, pool = _with_leaves(self.model, self.model.get_leaf_values()), self._pool(inputs)
        return model.get_feature_importance(pool, type="ShapValues", thread_count=1)[:, :-1]

    def averaged(self, turns: Bools, factor_of_input: Floats) -> Ensemble:
        """Its monotone trees are symmetric, and so have a leaf for every mixture of two rows."""
        ensemble = self.ensemble
        nodes, values = ensemble.nodes, np.zeros(len(ensemble.nodes))
        for root, size in zip(ensemble.roots, self.model.get_tree_leaf_counts(), strict=True):
            leaves = np.arange(size, dtype=np.int64)
            depths = np.arange(int(size).bit_length() - 1)
            splits, bits = root + 2**depths - 1, 2 ** depths[::-1]
            factors, background = factor_of_input[nodes["input"][splits]], bits @ ~turns[splits]
            first = root + len(leaves) - 1
            for share, level in blend(factors):
                mask = bits[factors < level].sum()
                ways, counts = np.unique(background & mask, return_counts=True)
                mixed = nodes["value"][first + (leaves[:, None] & ~mask | ways)]
                values[first + leaves] += share * (mixed * counts).sum(axis=1) / counts.sum()
        return ensemble.with_values(values)

    def written(self, ensemble: Ensemble) -> Any:
        model, is_leaf = self.model, ensemble.nodes["left"] == NONE
        values, scale = model.get_leaf_values(), model.get_scale_and_bias()[0]
        values[self._read[1][is_leaf]] = ensemble.nodes["value"][is_leaf] / scale
        return _with_leaves(model, values)

    def _pool(self, inputs: Any) -> Any:
        from catboost import Pool

        return Pool(
            inputs,
            cat_features=self.model.get_cat_feature_indices(),
            text_features=self.model.get_text_feature_indices() or None,
            thread_count=1,
        )


def _with_leaves(model: Any, values: Floats) -> Any:
    """A copy with these values, and with a little weight in the leaves that no row reached.

    If a leaf has a value and no weight, CatBoost adds the rows that it explains to the weights, and
    a row's Shapley values then depend on its batch. Only the binary form lets the weights be set.
    """
    state, weights = model.__getstate__(), model.get_leaf_weights()
    binary, size = bytes(state["__model"]), len(values).to_bytes(4, "little")
    for old, new in (model.get_leaf_values(), values), (weights, weights.clip(_LEAST_WEIGHT)):
        before, after = binary.split(size + old.tobytes())
        binary = before + size + new.tobytes() + after
    edited = type(model)()
    edited.__setstate__(state | {"__model": binary})
    return edited


def _with_numbered_leaves(model: Any) -> dict[str, Any]:
    """The model's JSON, in which each leaf has its place in `get_leaf_values` for a value."""
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise OpaqueModelError(
            "CatBoost's splits on text_features and embedding_features cannot be read. "
            "Give those columns as cat_features or as numbers."
        )
    numbered = _with_leaves(model, np.arange(len(model.get_leaf_values()), dtype=np.float64))
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        numbered.save_model(str(path), format="json")
        return json.loads(path.read_bytes())


def _inputs_of_splits(model: Any, features: dict[str, Any]) -> list[int]:
    """By `split_index`, which counts borders of numbers, one-hot levels, and borders of rates."""
    categorical, rates = features.get("categorical_features", []), features.get("ctrs", [])
    # The setting decides, so that one fit does not pass where the next would fail.
    if rates and model.get_all_params().get("max_ctr_complexity", 1) > 1:
        raise OpaqueModelError(
            "CatBoost splits on combinations of categories, which belong to several columns. "
            "Set max_ctr_complexity=1."
        )
    inputs = []
    for feature in features.get("float_features", []):
        inputs += [feature["flat_feature_index"]] * len(feature["borders"] or ())
    for feature in categorical:
        inputs += [feature["flat_feature_index"]] * len(feature.get("values", ()))
    for rate in rates:
        feature = categorical[rate["elements"][0]["cat_feature_index"]]
        inputs += [feature["flat_feature_index"]] * len(rate["borders"])
    return inputs


@cache
def _full_tree(depth: int) -> Array:
    places = np.arange(2 ** (depth + 1) - 1)
    left = np.where(places < 2**depth - 1, 2 * places + 1, NONE)
    return make_nodes(left, right=left + 1, feature=0)


def _symmetric(tree: dict[str, Any], inputs: list[int], table: LevelTable) -> Array:
    """The split that was chosen first is the highest bit of a leaf's number."""
    splits = tree["splits"] or []
    nodes, leaves = _full_tree(len(splits)).copy(), np.arange(2 ** len(splits))
    nodes["value"][-len(leaves) :] = tree["leaf_values"]
    for depth, bit in enumerate(reversed(range(len(splits)))):
        tier = slice(2**depth - 1, 2 ** (depth + 1) - 1)
        nodes["input"][tier] = inputs[splits[bit]["split_index"]]
        table.add(nodes, tier, leaves >> bit & 1 == 0)
    return nodes


def _nested(tree: dict[str, Any], inputs: list[int], table: LevelTable) -> Array:
    queue, left = [tree], []
    for node in queue:
        left.append(len(queue) if "split" in node else NONE)
        if "split" in node:
            queue += [node["left"], node["right"]]
    nodes = make_nodes(left, right=np.add(left, 1), feature=0)
    places = [node["value"] for node in queue if "split" not in node]
    nodes["value"][nodes["left"] == NONE] = places
    # [node, leaf number]: whether the leaf is below the node.
    below = nodes["value"][:, None] == np.arange(min(places), max(places) + 1)
    for place in reversed(np.flatnonzero(nodes["left"] != NONE).tolist()):
        below[place] = below[left[place]] | below[left[place] + 1]
        nodes["input"][place] = inputs[queue[place]["split"]["split_index"]]
        table.add(nodes, place, below[left[place]])
    return nodes
