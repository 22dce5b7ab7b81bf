"""The adapter for CatBoost.

Only CatBoost can evaluate its own splits, which may use target statistics of categories (CTRs). But
the leaf that a row reaches determines its direction at each split. So here each tree's leaf number
is a categorical feature, and a split is the set of leaf numbers that go left.
"""

import inspect
import json
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._errors import Notice
from fairsift._forest.layout import Array
from fairsift._measures import LOSS_POWERS
from fairsift._models.adapters.base import Adapter, ModelFile, own_settings
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import OpaqueModelError
from fairsift._trees.ensemble import NONE, Ensemble, LevelTable, make_nodes
from fairsift._trees.monotone import blend

# The weight given to a leaf that no training row reached (see `_with_leaves`).
_LEAST_WEIGHT = 1e-6
# Setting any of these switches off CatBoost's automatic choice of a learning rate.
_ENDS_AUTOMATIC_RATE = ("l2_leaf_reg", "leaf_estimation_iterations", "leaf_estimation_method")
# CatBoost has no gamma loss, so a Tweedie loss of nearly that power stands in.
_LOSSES = {
    "squared": "RMSE",
    "poisson": "Poisson",
    "gamma": "Tweedie:variance_power=1.99",
    "tweedie": "Tweedie:variance_power=1.5",
}
_LOSSES_OF_CLASSES = ("Logloss", "CrossEntropy", "Focal", "MultiClass")


class CatBoostTrees(TreeModel):
    """Reads and writes CatBoost's estimators. Only leaves can be changed, never splits."""

    @property
    def signs(self) -> Ints:
        return self._signs_from(self.model.get_all_params().get("monotone_constraints"), None)

    def ordered_pairs(self) -> Ints:
        """Pair the leaves of each symmetric tree that differ only in one constrained split."""
        pairs, signs = [np.empty((0, 2), np.int64)], self.signs[self.ensemble.nodes["input"]]
        for splits, bits, leaves, first in self._symmetric_trees():
            for sign, bit in zip(signs[splits], bits, strict=True):
                below = first + leaves[(leaves & bit == 0) & (sign != 0)]
                pairs.append(np.column_stack([below, below + bit])[:, :: sign or 1])
        return np.vstack(pairs)

    @property
    def can_drop_inputs(self) -> bool:
        return _is_symmetric(self.model)

    @cached_property
    def _read(self) -> tuple[Ensemble, Ints]:
        """The ensemble, and the position of each of its leaves in `get_leaf_values()`."""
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
        if not _is_symmetric(self.model):
            raise OpaqueModelError("CatBoost's Shapley values add up only for symmetric trees.")
        model, pool = _with_leaves(self.model, self.model.get_leaf_values()), self._pool(inputs)
        return model.get_feature_importance(pool, type="ShapValues", thread_count=1)[:, :-1]

    def averaged(self, turns: Bools, factor_of_input: Floats) -> Ensemble:
        """Return the blend that `_trees.monotone` describes, by changing only the leaf values.

        CatBoost's monotone trees are symmetric (oblivious), so a tree already has a leaf for every
        mixture of a row and a background row.
        """
        ensemble = self.ensemble
        nodes, values = ensemble.nodes, np.zeros(len(ensemble.nodes))
        for splits, bits, leaves, first in self._symmetric_trees():
            factors, background = factor_of_input[nodes["input"][splits]], bits @ ~turns[splits]
            for share, level in blend(factors):
                mask = bits[factors < level].sum()
                ways, counts = np.unique(background & mask, return_counts=True)
                mixed = nodes["value"][first + (leaves[:, None] & ~mask | ways)]
                values[first + leaves] += share * (mixed * counts).sum(axis=1) / counts.sum()
        return ensemble.with_values(values)

    def without(self, ensemble: Ensemble, is_dropped: Bools) -> Ensemble:
        """Remove the effect of the dropped inputs, without changing the shape of the trees.

        Leaves that differ only in splits on dropped inputs all get their weighted mean.
        """
        edited = ensemble.with_values(ensemble.nodes["value"])
        nodes = edited.nodes
        for splits, bits, leaves, first in self._symmetric_trees():
            alike = leaves & ~bits[is_dropped[nodes["input"][splits]]].sum()
            values, weights = nodes["value"][first + leaves], ensemble.weights[first + leaves]
            totals, sums = (np.bincount(alike, each)[alike] for each in (weights, weights * values))
            nodes["value"][first + leaves] = sums / totals
            # The weights are made equal too, so that a dropped input's Shapley value is 0.
            nodes["weight"][first + leaves] = totals / np.bincount(alike)[alike]
        return edited

    def written(self, ensemble: Ensemble) -> Any:
        model, is_leaf = self.model, ensemble.nodes["left"] == NONE
        values, weights, places = model.get_leaf_values(), model.get_leaf_weights(), self._read[1]
        values[places[is_leaf]] = ensemble.nodes["value"][is_leaf] / model.get_scale_and_bias()[0]
        weights[places[is_leaf]] = ensemble.nodes["weight"][is_leaf]
        return _with_leaves(model, values, weights)

    def _symmetric_trees(self) -> Iterator[tuple[Ints, Ints, Ints, int]]:
        """Yield the layout of each symmetric tree.

        That is one split node for each depth, the bit of a leaf's number that each depth sets, all
        the leaf numbers, and the index of the first leaf.
        """
        for root, size in zip(self.ensemble.roots, self.model.get_tree_leaf_counts(), strict=True):
            depths = np.arange(int(size).bit_length() - 1)
            leaves = np.arange(size, dtype=np.int64)
            yield root + 2**depths - 1, 2 ** depths[::-1], leaves, int(root) + int(size) - 1

    def _pool(self, inputs: Any) -> Any:
        from catboost import Pool

        return Pool(
            inputs,
            cat_features=self.model.get_cat_feature_indices(),
            text_features=self.model.get_text_feature_indices() or None,
            thread_count=1,
        )


def _loss_of(model: Any) -> str:
    settings = model.get_all_params() if model.is_fitted() else model.get_params()
    return str(settings.get("objective") or settings.get("loss_function"))


def _is_symmetric(model: Any) -> bool:
    return bool(model.get_all_params()["grow_policy"] == "SymmetricTree")


def _with_leaves(model: Any, values: Floats, weights: Floats | None = None) -> Any:
    """Return a copy with these leaf values, and with a small weight in every leaf that has none.

    If a leaf has a value and no weight, CatBoost adds the rows that it explains to the weights, and
    a row's Shapley values then depend on its batch. The weights can be set only by editing the
    binary model.
    """
    state, own_weights = model.__getstate__(), model.get_leaf_weights()
    weights = (own_weights if weights is None else weights).clip(_LEAST_WEIGHT)
    binary, size = bytes(state["__model"]), len(values).to_bytes(4, "little")
    for old, new in (model.get_leaf_values(), values), (own_weights, weights):
        before, after = binary.split(size + old.tobytes())
        binary = before + size + new.tobytes() + after
    edited = type(model)()
    edited.__setstate__(state | {"__model": binary})
    return edited


def _with_numbered_leaves(model: Any) -> dict[str, Any]:
    """Return the model's JSON, with each leaf's value replaced by its index among all leaves."""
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
    """Return the input behind each `split_index`.

    CatBoost numbers the borders of numeric features first, then the one-hot levels, and then the
    borders of CTRs.
    """
    categorical, rates = features.get("categorical_features", []), features.get("ctrs", [])
    # This checks the setting and not the fitted splits, so that every fit gets the same answer.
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
    """Return the nodes of a complete binary tree of this depth, in breadth-first order."""
    places = np.arange(2 ** (depth + 1) - 1)
    left = np.where(places < 2**depth - 1, 2 * places + 1, NONE)
    return make_nodes(left, right=left + 1, feature=0)


def _symmetric(tree: dict[str, Any], inputs: list[int], table: LevelTable) -> Array:
    """Convert a symmetric tree's JSON to nodes.

    The root is the last split in the JSON, which sets the highest bit of a leaf's number.
    """
    splits = tree["splits"] or []
    nodes, leaves = _full_tree(len(splits)).copy(), np.arange(2 ** len(splits))
    nodes["value"][-len(leaves) :] = tree["leaf_values"]
    for depth, bit in enumerate(reversed(range(len(splits)))):
        tier = slice(2**depth - 1, 2 ** (depth + 1) - 1)
        nodes["input"][tier] = inputs[splits[bit]["split_index"]]
        table.add(nodes, tier, leaves >> bit & 1 == 0)
    return nodes


def _nested(tree: dict[str, Any], inputs: list[int], table: LevelTable) -> Array:
    """Convert a non-symmetric tree's nested JSON to nodes, in breadth-first order."""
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


class CatBoostAdapter(Adapter):
    """Describes CatBoost."""

    library, is_booster = "catboost", True
    classifier, regressor = "CatBoostClassifier", "CatBoostRegressor"
    sizes = "iterations", "min_data_in_leaf"
    seeds = "random_seed", "random_state"
    threads = ("thread_count",)
    quiet: ClassVar[Mapping[tuple[str, ...], Any]] = {
        ("verbose", "silent", "logging_level"): False,
        ("allow_writing_files",): False,
    }
    stopping = "early_stopping_rounds", "od_type", "od_pval", "use_best_model"
    switch = "min_data_in_leaf", "grow_policy", "Depthwise"
    # A split on a combination of categories would belong to several columns.
    separable: ClassVar[Mapping[str, Any]] = {"max_ctr_complexity": 1}
    readers: ClassVar[Mapping[str, type[TreeModel]]] = dict.fromkeys(
        (classifier, regressor), CatBoostTrees
    )
    file_formats = ("cbm",)
    takes_polars_text = False
    # scikit-learn's `clone` refuses a model that has a list among its settings.
    can_be_cloned = False

    def known_settings(self, estimator: Any) -> list[str]:
        return list(inspect.signature(type(estimator)).parameters)

    def main_name(self, setting: str) -> str:
        probe = {setting: 1}
        sys.modules["catboost.core"]._process_synonyms_groups(probe)
        return next(iter(probe))

    def setting_notices(self, estimator: Any) -> Iterator[Notice]:
        yield from super().setting_notices(estimator)
        given = [
            name for name in _ENDS_AUTOMATIC_RATE if self.value_of(estimator, name) is not None
        ]
        if given and not self.value_of(estimator, "learning_rate"):
            message = (
                f"Setting {given[0]} switches off CatBoost's own choice of a learning rate, which "
                "is then 0.03. Set learning_rate too."
            )
            yield Notice("changed_default", None, message)

    def written(self, setting: str, value: Any, is_per_column: bool) -> Any:
        if is_per_column:
            return f"({','.join(map(str, value))})"
        return tuple(value) if isinstance(value, list) else value

    def for_categories(self, settings: Collection[str], are_codes: bool) -> dict[str, Any]:
        return {} if "cat_features" in settings else {"cat_features": []}

    def tweedie_power(self, regressor: Any) -> float:
        loss = _loss_of(regressor)
        if found := re.match(r"Tweedie:.*variance_power=([\d.]+)", loss):
            return float(found[1])
        return LOSS_POWERS["poisson" if loss == _LOSSES["poisson"] else "squared"]

    def loss_settings(self, loss: str) -> dict[str, Any]:
        return {"loss_function": _LOSSES[loss]}

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        return "complete categories"

    def stops_early(self, estimator: Any) -> bool:
        return super().stops_early(estimator) and not self.value_of(estimator, "eval_fraction")

    def stopping_keywords(
        self, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> dict[str, Any]:
        kinds = {n: own_settings(estimator).get(n) for n in ("cat_features", "text_features")}
        return {"eval_set": sys.modules[self.library].Pool(X, y, weight=weights, **kinds)}

    def scoring_keywords(self, estimator: Any) -> dict[str, Any]:
        # By default it predicts on every core. A subclass may not accept the keyword.
        is_own = type(estimator).__name__ in (self.classifier, self.regressor)
        return {"thread_count": 1} if is_own else {}

    def own_threshold(self, estimator: Any) -> float | None:
        can_have_one = estimator.is_fitted() and hasattr(estimator, "get_probability_threshold")
        threshold = estimator.get_probability_threshold() if can_have_one else 0.5
        return None if threshold == 0.5 else threshold

    def set_threshold(self, estimator: Any, threshold: float) -> None:
        estimator.set_probability_threshold(threshold)

    def format_of(self, content: bytes) -> str | None:
        return "cbm" if content.startswith(b"CBM1") else None

    def from_file(self, content: bytes) -> Any:
        import catboost

        with TemporaryDirectory() as folder:
            # Loading from a file restores the settings, which loading from bytes does not.
            (path := Path(folder, "model.cbm")).write_bytes(content)
            loss = _loss_of(catboost.CatBoost().load_model(str(path)))
            kind = self.classifier if loss.startswith(_LOSSES_OF_CLASSES) else self.regressor
            return getattr(catboost, kind)().load_model(str(path))

    def file_content(self, model: Any, file_format: str) -> bytes:
        return bytes(model.__getstate__()["__model"])

    def from_booster(self, model: Any) -> Any | None:
        import catboost

        if type(model) is not catboost.CatBoost:
            return None
        is_classifier = _loss_of(model).startswith(_LOSSES_OF_CLASSES)
        return catboost.to_classifier(model) if is_classifier else catboost.to_regressor(model)

    def input_names(self, model: Any) -> list[str] | None:
        names = list(model.feature_names_)
        return None if names == [*map(str, range(len(names)))] else names

    def model_categories(self, model: Any, is_text: Sequence[bool]) -> dict[int, list[Any] | None]:
        return dict.fromkeys(model.get_cat_feature_indices())

    def stopped_at(self, model: Any) -> dict[str, Any]:
        """Keep the learning rate too, which CatBoost would choose anew for fewer trees."""
        if not model.is_fitted() or model.tree_count_ == model.get_all_params()["iterations"]:
            return {}
        stopping = dict.fromkeys(own_settings(model).keys() & {*self.stopping, "od_wait"})
        return {"iterations": model.tree_count_, "learning_rate": model.learning_rate_, **stopping}

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        if _is_symmetric(model):
            model = _with_leaves(model, model.get_leaf_values())
        content = bytes(model.__getstate__()["__model"])
        facts: dict[str, Any] = {"scored_class": favourable}
        if not hasattr(model, "predict_proba"):
            # A model that is loaded from bytes forgets that its loss predicts a logarithm.
            facts["prediction_type"] = model._get_default_prediction_type()
        return ModelFile(self.library, "model.cbm", content, facts, load_catboost, self.library)


def load_catboost(content: bytes, facts: Any, scoring: Any) -> dict[str, Any]:
    """Load a CatBoost model from its file, and return its scoring functions by name."""
    import catboost

    is_amount = facts["score_kind"] == "amount"
    kind = catboost.CatBoostRegressor if is_amount else catboost.CatBoostClassifier
    booster = kind().load_model(blob=content)

    def scores(X: Any) -> Any:
        if is_amount:
            return booster.predict(X, prediction_type=facts["prediction_type"])
        return booster.predict_proba(X)[:, facts["scored_class"]]

    def contributions(X: Any) -> Any:
        categories, texts = booster.get_cat_feature_indices(), booster.get_text_feature_indices()
        pool = catboost.Pool(X, cat_features=categories, text_features=texts or None)
        return booster.get_feature_importance(pool, type="ShapValues")

    return {"scores": scores, "contributions": contributions, "labels": booster.predict}
