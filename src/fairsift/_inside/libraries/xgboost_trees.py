"""XGBoost, through its JSON format."""

import json
import re
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fairsift._arrays import Floats
from fairsift._forest.layout import Array
from fairsift._inside.ensemble import NONE, Ensemble, LevelTable, make_nodes
from fairsift._inside.libraries.base import TreeModel
from fairsift._inside.pipelines import OpaqueModelError
from fairsift._inside.rows import as_numbers

_NO_PARENT = 2**31 - 1


class XGBoostTrees(TreeModel):
    @cached_property
    def _booster(self) -> Any:
        """Without the trees after the best round, which the classifier does not use."""
        if self.model.booster == "gblinear":
            raise OpaqueModelError("XGBoost's gblinear has no trees. Set booster='gbtree'.")
        booster = self.model.get_booster()
        best = booster.attr("best_iteration")
        return booster if best is None else booster[: int(best) + 1]

    @cached_property
    def _json(self) -> bytearray:
        return self._booster.save_raw("json")

    @property
    def is_monotone(self) -> bool:
        given = self.model.get_params()["monotone_constraints"]
        if isinstance(given, str):
            return bool(re.search("[1-9]", given))
        return given is not None and any(given.values() if isinstance(given, dict) else given)

    def read(self) -> Ensemble:
        table, (forest, weights) = LevelTable(), _forest_in(json.loads(self._json))
        weighted = zip(forest["trees"], weights, strict=True)
        return Ensemble.of([_read_tree(tree, weight, table) for tree, weight in weighted], table)

    def values(self, inputs: Any) -> Floats:
        values = as_numbers(inputs, self.categories).astype(np.float32)
        if sparse.issparse(inputs):
            is_stored = np.zeros(values.shape, bool)
            is_stored[inputs.tocoo().coords] = True
            values[~is_stored] = np.nan
        values[values == self.model.missing] = np.nan
        return values.astype(np.float64)

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict(inputs, output_margin=True).astype(np.float64)

    def shapley(self, inputs: Any) -> Any:
        from xgboost import DMatrix

        model = self.model
        matrix = DMatrix(
            inputs,
            missing=model.missing,
            nthread=model.n_jobs,
            feature_types=model.feature_types,
            enable_categorical=True,
        )
        return self._booster.predict(matrix, pred_contribs=True)[:, :-1]

    def written(self, ensemble: Ensemble) -> Any:
        whole = json.loads(self._json)
        forest, weights = _forest_in(whole)
        stems = list(ensemble.trees(self.ensemble))
        forest["trees"] = [
            _tree_json(forest["trees"][stem], nodes, weights[stem]) | {"id": number}
            for number, (stem, nodes) in enumerate(stems)
        ]
        if len(stems) != len(weights):
            forest["gbtree_model_param"] |= {"num_trees": str(len(stems)), "num_parallel_tree": "1"}
            forest["tree_info"] = [0] * len(stems)
            forest["iteration_indptr"] = list(range(len(stems) + 1))
            weights[:] = [weights[stem] for stem, _ in stems]
        model = copy(self.model)
        model._Booster = self._booster.copy()
        model._Booster.load_model(bytearray(json.dumps(whole, ensure_ascii=False), "utf-8"))
        model._Booster.set_attr(best_iteration=None, best_score=None)
        return model


def _forest_in(whole: dict[str, Any]) -> tuple[dict[str, Any], list[float]]:
    """With each tree's weight, which is 1 unless the booster is DART."""
    booster = whole["learner"]["gradient_booster"]
    forest = booster.get("gbtree", booster)["model"]
    return forest, booster.get("weight_drop", [1.0] * len(forest["trees"]))


def _right_levels(tree: dict[str, Any]) -> dict[int, list[int]]:
    names = "categories_nodes", "categories_segments", "categories_sizes"
    stretches = zip(*(tree[name] for name in names), strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in stretches}


def _read_tree(tree: dict[str, Any], weight: float, table: LevelTable) -> Array:
    conditions = np.array(tree["split_conditions"], np.float32)  # A leaf's is its value.
    nodes = make_nodes(
        tree["left_children"],
        right=tree["right_children"],
        feature=np.array(tree["split_indices"]),
        high=np.nextafter(conditions, np.float32(-np.inf)),
        missing_left=tree["default_left"],
        others_left=True,
        value=conditions.astype(np.float64) * weight,
        weight=tree["sum_hessian"],
    )
    for node, levels in _right_levels(tree).items():
        table.add(nodes, node, np.bincount(levels, minlength=1) == 0)
    return nodes


def _tree_json(original: dict[str, Any], nodes: Array, weight: float) -> dict[str, Any]:
    origins, is_split = nodes["origin"].tolist(), nodes["left"] != NONE
    splits, values = np.flatnonzero(is_split), nodes["value"] / weight
    parents = np.zeros(len(nodes), int)
    parents[nodes["left"][splits]] = parents[nodes["right"][splits]] = splits
    parents[0] = _NO_PARENT
    copied = "default_left", "loss_changes", "split_conditions", "split_indices", "split_type"
    tree = {name: np.array(original[name])[origins] for name in copied}
    by_origin = _right_levels(original)
    levels = {s: by_origin[origins[s]] for s in splits.tolist() if origins[s] in by_origin}
    sizes = np.array([len(each) for each in levels.values()], int)
    tree |= {
        "left_children": nodes["left"],
        "right_children": nodes["right"],
        "parents": parents,
        "split_conditions": np.where(is_split, tree["split_conditions"], values),
        "split_type": np.where(is_split, tree["split_type"], 0),
        "base_weights": values,
        "sum_hessian": nodes["weight"],
        "categories": np.array([level for each in levels.values() for level in each]),
        "categories_nodes": np.array(list(levels)),
        "categories_segments": np.cumsum(sizes) - sizes,
        "categories_sizes": sizes,
    }
    # Pruning leaves nodes behind that no split leads to.
    counts = {"num_nodes": str(len(nodes)), "num_deleted": str(len(nodes) - 2 * len(splits) - 1)}
    lists = {name: array.tolist() for name, array in tree.items()}
    return original | lists | {"tree_param": original["tree_param"] | counts}
