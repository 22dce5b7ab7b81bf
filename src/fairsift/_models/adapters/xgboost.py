"""The adapter for XGBoost, whose trees are read and written through its JSON format."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from fairsift._arrays import Floats, Ints
from fairsift._errors import InputError, Notice, quoted
from fairsift._forest.layout import Array
from fairsift._measures import LOSS_POWERS
from fairsift._models.adapters.base import Adapter, ModelFile, as_wrapper
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import OpaqueModelError, class_names
from fairsift._models.rows import as_numbers
from fairsift._trees.ensemble import NONE, Ensemble, LevelTable, make_nodes

_NO_PARENT = 2**31 - 1
_ALIASES = (
    ("learning_rate", "eta"),
    ("reg_lambda", "lambda"),
    ("reg_alpha", "alpha"),
    ("gamma", "min_split_loss"),
    ("n_estimators", "num_boost_round", "num_round"),
)
_OBJECTIVES = {
    "squared": "reg:squarederror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
    "tweedie": "reg:tweedie",
}
_UNUSED = re.compile(r"Parameters: \{ (.*) \} are not used")
# `min_child_weight` bounds a leaf's sum of Hessians. With the logistic loss a row's Hessian is p *
# (1 - p), which is at most 1/4.
_LARGEST_HESSIAN = 0.25
# An input with fewer splits than this may obey a monotone constraint by chance.
_FEWEST_SPLITS = 5


class XGBoostTrees(TreeModel):
    """Reads and writes an `XGBClassifier` or an `XGBRegressor`."""

    @cached_property
    def _booster(self) -> Any:
        if self.model.booster == "gblinear":
            raise OpaqueModelError("XGBoost's gblinear has no trees. Set booster='gbtree'.")
        return _up_to_best_round(self.model)

    @cached_property
    def _json(self) -> bytearray:
        return self._booster.save_raw("json")

    @property
    def signs(self) -> Ints:
        given = self.model.get_params()["monotone_constraints"]
        if isinstance(given, str):
            given = [*map(int, re.findall(r"-?\d", given))]
        return self._signs_from(given, self._booster.feature_names)

    def signs_shown(self) -> Ints:
        """Return the constraints that the trees obey at every one of several splits on an input."""
        ensemble = self.ensemble
        nodes, signs = ensemble.nodes, np.zeros(self.n_inputs, np.int64)
        least, most = nodes["value"].copy(), nodes["value"].copy()
        for splits, left, right in reversed(ensemble.splits_by_depth):
            least[splits] = np.minimum(least[left], least[right])
            most[splits] = np.maximum(most[left], most[right])
        splits = nodes[(nodes["left"] != NONE) & (nodes["n_levels"] == 0)]
        counts = np.bincount(splits["input"], minlength=self.n_inputs)
        for sign, low, high in (1, "left", "right"), (-1, "right", "left"):
            obeying = np.bincount(
                splits["input"], most[splits[low]] <= least[splits[high]], self.n_inputs
            )
            signs[(obeying == counts) & (counts >= _FEWEST_SPLITS)] = sign
        return signs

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
        model._Booster = _loaded(self._booster, whole)
        return model


def _up_to_best_round(model: Any) -> Any:
    """Return the booster without the trees after its best iteration, which `predict` ignores.

    They are cut from its JSON, because slicing a booster drops the names of its categories.
    """
    booster = model.get_booster()
    if (best := booster.attr("best_iteration")) is None or model.booster == "gblinear":
        return booster
    whole = json.loads(booster.save_raw("json"))
    forest, weights = _forest_in(whole)
    del forest["iteration_indptr"][int(best) + 2 :]
    count = forest["iteration_indptr"][-1]
    del forest["trees"][count:], forest["tree_info"][count:], weights[count:]
    forest["gbtree_model_param"]["num_trees"] = str(count)
    return _loaded(booster, whole)


def _loaded(booster: Any, whole: dict[str, Any]) -> Any:
    """Return a copy of the booster that has this JSON's trees, and predicts with all of them."""
    booster = booster.copy()
    booster.load_model(bytearray(json.dumps(whole, ensure_ascii=False), "utf-8"))
    booster.set_attr(best_iteration=None, best_score=None)
    return booster


def _forest_in(whole: dict[str, Any]) -> tuple[dict[str, Any], list[float]]:
    """Return the part of the JSON that holds the trees, and each tree's weight (1 but for DART)."""
    booster = whole["learner"]["gradient_booster"]
    forest = booster.get("gbtree", booster)["model"]
    return forest, booster.get("weight_drop", [1.0] * len(forest["trees"]))


def _levels_in(encoding: dict[str, Any]) -> list[Any]:
    """Return one input's categories from the JSON, where text is bytes with offsets."""
    if "offsets" not in encoding:
        return list(encoding["values"])
    text = np.array(encoding["values"]).astype(np.uint8).tobytes()
    return [
        text[start:end].decode(errors="replace") for start, end in pairwise(encoding["offsets"])
    ]


def _right_levels(tree: dict[str, Any]) -> dict[int, list[int]]:
    """Return the levels that go right at each of a tree's categorical splits, by node."""
    names = "categories_nodes", "categories_segments", "categories_sizes"
    stretches = zip(*(tree[name] for name in names), strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in stretches}


def _read_tree(tree: dict[str, Any], weight: float, table: LevelTable) -> Array:
    """Convert one tree's JSON to nodes, with its leaf values multiplied by `weight`."""
    conditions = np.array(tree["split_conditions"], np.float32)  # For a leaf, this is its value.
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
    """Write nodes as one tree's JSON, taking the splits' conditions from the `original` tree."""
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
    # XGBoost's pruning leaves unreachable nodes behind, which must be counted as deleted.
    counts = {"num_nodes": str(len(nodes)), "num_deleted": str(len(nodes) - 2 * len(splits) - 1)}
    lists = {name: array.tolist() for name, array in tree.items()}
    return original | lists | {"tree_param": original["tree_param"] | counts}


class XGBoostAdapter(Adapter):
    """Describes XGBoost."""

    library, is_booster = "xgboost", True
    classifier, regressor = "XGBClassifier", "XGBRegressor"
    sizes = "n_estimators", "min_child_weight"
    threads = "n_jobs", "nthread"
    stopping = ("early_stopping_rounds",)
    readers: ClassVar[Mapping[str, type[TreeModel]]] = dict.fromkeys(
        (classifier, regressor), XGBoostTrees
    )
    file_formats = "json", "ubj"
    refused_in_names = "[]<"
    # It accepts more settings than its class lists, and warns of any that it does not use.
    takes_any_setting = True
    takes_any_labels = takes_new_categories = False
    # It confuses some categories whose names have non-ASCII characters.
    needs_ascii_levels = True
    reads_sparse_zero_as_missing = True
    precision = np.float32

    def main_name(self, setting: str) -> str:
        return next((group[0] for group in _ALIASES if setting in group), setting)

    def notice_of_warning(self, text: str) -> Notice | None:
        if not (found := _UNUSED.search(text)):
            return None
        return Notice("unused_setting", None, f"XGBoost has no use for the setting {found[1]}.")

    def leaf_size(self, rows: int) -> tuple[float, Notice | None]:
        message = (
            f"XGBoost counts no rows, so --leaf-size {rows} sets min_child_weight to "
            f"{rows * _LARGEST_HESSIAN:g}. Leaves are larger where the outcome is nearly certain."
        )
        return rows * _LARGEST_HESSIAN, Notice("changed_default", None, message)

    def recorded(self, settings: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(signs := settings.get("monotone_constraints"), list):
            return settings
        # XGBoost refuses a list here and JSON has no tuple, so the text form is used.
        return settings | {"monotone_constraints": f"({','.join(map(str, signs))})"}

    def written(self, setting: str, value: Any, is_per_column: bool) -> Any:
        if setting == "interaction_constraints":
            return json.dumps(value)
        return tuple(value) if setting == "monotone_constraints" else value

    def for_categories(self, settings: Collection[str], are_codes: bool) -> dict[str, Any]:
        return {"enable_categorical": True}

    def tweedie_power(self, regressor: Any) -> float:
        if regressor.objective != _OBJECTIVES["tweedie"]:
            losses = {objective: loss for loss, objective in _OBJECTIVES.items()}
            return LOSS_POWERS[losses.get(regressor.objective, "squared")]
        power = self.value_of(regressor, "tweedie_variance_power")
        if regressor.__sklearn_is_fitted__():
            objective = json.loads(regressor.get_booster().save_config())["learner"]["objective"]
            power = objective["tweedie_regression_param"]["tweedie_variance_power"]
        return round(float(power or LOSS_POWERS["tweedie"]), 6)

    def loss_settings(self, loss: str) -> dict[str, Any]:
        return {"objective": _OBJECTIVES[loss]}

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        return "categories"

    def stopping_keywords(
        self, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> dict[str, Any]:
        listed = None if weights is None else [weights]
        return {"eval_set": [(X, y)], "sample_weight_eval_set": listed, "verbose": False}

    def gives_margins(self, estimator: Any) -> bool:
        return bool(estimator.objective == "binary:logitraw")

    def format_of(self, content: bytes) -> str | None:
        if re.match(rb'\s*\{\s*"(learner|Config|version)"', content):
            return "json"
        return "ubj" if re.match(rb"\{L\0{7}.(learner|Config)", content, re.DOTALL) else None

    def from_file(self, content: bytes) -> Any:
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(content))
        estimator = self._estimator_of(booster)
        return estimator if booster.attr("scikit_learn") else as_wrapper(estimator)

    def file_content(self, model: Any, file_format: str) -> bytes:
        return bytes(model.get_booster().save_raw(file_format))

    def from_booster(self, model: Any) -> Any | None:
        is_booster = ("xgboost", "Booster") in class_names(model)
        return as_wrapper(self._estimator_of(model)) if is_booster else None

    def input_names(self, model: Any) -> list[str] | None:
        return model.get_booster().feature_names

    def model_categories(self, model: Any, is_text: Sequence[bool]) -> dict[int, list[Any] | None]:
        booster = model.get_booster()
        places = [n for n, kind in enumerate(booster.feature_types or ()) if kind == "c"]
        if not places:
            return {}
        kept = _forest_in(json.loads(booster.save_raw("json")))[0].get("cats", {}).get("enc")
        return {place: _levels_in(kept[place]) if kept else None for place in places}

    def notices_of_fitted(
        self, model: Any, names: Sequence[str], categories: Mapping[int, list[Any] | None]
    ) -> Iterator[Notice]:
        if unlisted := [names[place] for place, levels in categories.items() if levels is None]:
            raise InputError(
                f"This model does not keep the categories of {quoted(unlisted)}, so its codes for "
                "them are unknown. Fit it on a frame with XGBoost 3.1 or later."
            )
        if shown := getattr(model, "constraints_shown", None):
            message = (
                "XGBoost's file does not record monotone constraints. The trees are monotone in "
                f"{quoted([names[place] for place in shown], 30)}, and are kept so."
            )
            yield Notice("monotone_columns", None, message)

    def stopped_at(self, model: Any) -> dict[str, Any]:
        best = model.get_booster().attr("best_iteration") if model.__sklearn_is_fitted__() else None
        if best is None:
            return {}
        return {"n_estimators": int(best) + 1, "early_stopping_rounds": None, "callbacks": None}

    def _estimator_of(self, booster: Any) -> Any:
        """Wrap a booster.

        Its monotone constraints are in its settings, or else show in its trees.
        """
        import xgboost

        config = booster.save_config()
        objective = json.loads(config)["learner"]["objective"]["name"]
        estimator: Any
        if objective in ("binary:logistic", "reg:logistic", "binary:logitraw"):
            estimator = xgboost.XGBClassifier(objective=objective, enable_categorical=True)
            estimator.n_classes_ = 2
        elif objective.startswith(("reg:", "count:")):
            estimator = xgboost.XGBRegressor(objective=objective, enable_categorical=True)
        else:
            raise InputError(
                f"The booster's objective is {objective!r}, so it gives neither an amount nor the "
                "probability of one of two outcomes. Give one whose objective is 'binary:logistic'."
            )
        estimator._Booster = booster
        estimator.booster = json.loads(config)["learner"]["gradient_booster"]["name"]
        declared = re.search(r'"monotone_constraints":"([^"]*1[^"]*)"', config)
        if declared:
            estimator.monotone_constraints = declared[1]
        elif (signs := XGBoostTrees(estimator, booster.num_features(), {}).signs_shown()).any():
            estimator.monotone_constraints = tuple(signs.tolist())
            estimator.constraints_shown = np.flatnonzero(signs).tolist()
        return estimator

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        if str(model.objective).startswith("multi:"):
            return None
        content = bytes(_up_to_best_round(model).save_raw("ubj"))
        missing = None if np.isnan(model.missing) else model.missing
        facts = {"missing_value": missing, "feature_types": model.feature_types}
        return ModelFile(self.library, "model.ubj", content, facts, load_xgboost, self.library)


def load_xgboost(content: bytes, facts: Any, scoring: Any) -> dict[str, Any]:
    """Load an XGBoost model from its file, and return its scoring functions by name."""
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    missing = float("nan") if facts["missing_value"] is None else facts["missing_value"]

    def matrix(X: Any) -> Any:
        types = facts["feature_types"]
        return xgboost.DMatrix(X, missing=missing, feature_types=types, enable_categorical=True)

    return {
        "scores": lambda X: booster.predict(matrix(X)),
        "contributions": lambda X: booster.predict(matrix(X), pred_contribs=True),
    }
