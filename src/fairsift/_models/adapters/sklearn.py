"""The adapter for scikit-learn, and for any other library that follows its API."""

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._forest.layout import Array
from fairsift._measures import LOSS_POWERS
from fairsift._models.adapters.base import Adapter
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import OpaqueModelError, is_sklearns
from fairsift._models.rows import as_numbers
from fairsift._trees.ensemble import NONE, Ensemble, LevelTable, make_nodes
from fairsift._trees.monotone import Averager

_MOST_LEVELS = 255  # The most levels that histogram boosting accepts in a categorical column.
# Under a logarithmic link, a leaf with few expected claims takes huge steps. With this penalty, a
# leaf that expects this many claims gets half of its step. The number is a judgement.
_CREDIBILITY = 10.0
_UNDEFINED = -2  # scikit-learn's value for the feature and the threshold of a leaf.


class AveragedTrees(TreeModel):
    """Reads and writes a `RandomForestClassifier` or an `ExtraTreesClassifier`."""

    adds_probabilities = True

    @property
    def members(self) -> list[Any]:
        return self.model.estimators_

    @property
    def signs(self) -> Ints:
        return self._signs_from(self.model.monotonic_cst, None)

    def read(self) -> Ensemble:
        return Ensemble.of([_read_tree(tree, 1 / len(self.members)) for tree in self.members])

    def values(self, inputs: Any) -> Floats:
        return _in_single_precision(inputs)

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict_proba(inputs)[:, 1]

    def averaged(self, turns: Bools, factor_of_input: Floats) -> Ensemble:
        return Averager(self.ensemble, turns, factor_of_input).as_forest()

    def written(self, ensemble: Ensemble) -> Any:
        model = copy(self.model)
        model.estimators_ = self._written_members(ensemble)
        return model

    def _written_members(self, ensemble: Ensemble) -> list[Any]:
        members = []
        for stem, nodes in ensemble.trees(self.ensemble):
            shares = np.clip(nodes["value"] * len(ensemble.roots), 0, 1)
            members.append(_with_nodes(self.members[stem], nodes, [1 - shares, shares]))
        return members


class LoneTree(AveragedTrees):
    """Reads and writes a `DecisionTreeClassifier`, as a forest of one tree."""

    @property
    def members(self) -> list[Any]:
        return [self.model]

    def written(self, ensemble: Ensemble) -> Any:
        return self._written_members(ensemble)[0]


class _RegressionLeaves(AveragedTrees):
    """The leaves of regression trees, which hold amounts and so are never clipped."""

    adds_probabilities = False

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict(inputs)

    def _written_members(self, ensemble: Ensemble) -> list[Any]:
        return [
            _with_nodes(self.members[stem], nodes, [nodes["value"] * len(ensemble.roots)])
            for stem, nodes in ensemble.trees(self.ensemble)
        ]


class AveragedRegressionTrees(_RegressionLeaves):
    """Reads and writes a `RandomForestRegressor` or an `ExtraTreesRegressor`."""


class LoneRegressionTree(_RegressionLeaves, LoneTree):
    """Reads and writes a `DecisionTreeRegressor`."""


class BoostedTrees(TreeModel):
    """Reads and writes a `GradientBoostingClassifier` or a `GradientBoostingRegressor`."""

    def read(self) -> Ensemble:
        model = self.model
        is_dummy = any(is_sklearns(model.init_, f"Dummy{k}") for k in ("Classifier", "Regressor"))
        if not (isinstance(model.init_, str) or is_dummy):
            raise OpaqueModelError("Its trees only correct another model. Leave `init` out.")
        return Ensemble.of([_read_tree(t, model.learning_rate) for t in model.estimators_[:, 0]])

    def values(self, inputs: Any) -> Floats:
        return _in_single_precision(inputs)

    def scores(self, inputs: Any) -> Floats:
        return getattr(self.model, "decision_function", self.model.predict)(inputs)

    def written(self, ensemble: Ensemble) -> Any:
        model = copy(self.model)
        members = model.estimators_ = model.estimators_.copy()
        for stem, nodes in ensemble.trees(self.ensemble):
            values = nodes["value"] / model.learning_rate
            members[stem, 0] = _with_nodes(members[stem, 0], nodes, [values])
        return model


class HistogramTrees(TreeModel):
    """Reads and writes scikit-learn's histogram boosting."""

    @property
    def signs(self) -> Ints:
        return self._signs_from(
            self.model.monotonic_cst, getattr(self.model, "feature_names_in_", None)
        )

    def read(self) -> Ensemble:
        table, trees, inputs = LevelTable(), [], self._inputs_of_features()
        for (predictor,) in self.model._predictors:
            given = predictor.nodes
            nodes = make_nodes(
                np.where(given["is_leaf"], NONE, given["left"].astype(np.int64)),
                right=given["right"],
                feature=given["feature_idx"],
                input=inputs[given["feature_idx"]],
                high=given["num_threshold"],
                missing_left=given["missing_go_to_left"],
                value=given["value"],
                weight=given["count"],
            )
            for place in np.flatnonzero(given["is_categorical"]).tolist():
                bits = predictor.raw_left_cat_bitsets[given["bitset_idx"][place]]
                table.add_bits(nodes, place, bits)
            trees.append(nodes)
        return Ensemble.of(trees, table)

    def values(self, inputs: Any) -> Floats:
        return np.array(self.model._preprocess_X(inputs, reset=False), np.float64, order="C")

    def scores(self, inputs: Any) -> Floats:
        # A regressor has no public method that leaves out its link function.
        return self.model._raw_predict(inputs)[:, 0]

    def written(self, ensemble: Ensemble) -> Any:
        model = copy(self.model)
        model._predictors = []
        for stem, nodes in ensemble.trees(self.ensemble):
            predictor = copy(self.model._predictors[stem][0])
            made = predictor.nodes = predictor.nodes[nodes["origin"]]
            made["is_leaf"], made["value"] = nodes["left"] == NONE, nodes["value"]
            made["count"] = np.maximum(nodes["weight"].round(), 1)
            made["is_categorical"][nodes["left"] == NONE] = False
            for side in "left", "right":
                made[side] = np.maximum(nodes[side], 0)
            model._predictors.append([predictor])
        return model

    def _inputs_of_features(self) -> Ints:
        """Return the input behind each feature. The model moves categorical inputs to the front."""
        is_categorical = self.model.is_categorical_
        if is_categorical is None:
            return np.arange(self.n_inputs)
        return np.argsort(~is_categorical, kind="stable")


def _in_single_precision(inputs: Any) -> Floats:
    """Round the inputs to float32, as scikit-learn's trees do before they compare them."""
    return as_numbers(inputs, {}).astype(np.float32).astype(np.float64)


def _read_tree(estimator: Any, weight: float) -> Array:
    """Convert a scikit-learn tree to nodes, with its values multiplied by `weight`."""
    tree = estimator.tree_
    return make_nodes(
        tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        high=tree.threshold,
        missing_left=tree.missing_go_to_left,
        value=tree.value[:, 0, -1] * weight,
        weight=tree.weighted_n_node_samples,
    )


def _with_nodes(estimator: Any, nodes: Array, values: list[Floats]) -> Any:
    """Return a copy of a scikit-learn tree that has these nodes.

    `values` has an array for each class, or just one for a regression tree.
    """
    kind, arguments, state = estimator.tree_.__reduce__()
    made, is_leaf = state["nodes"][nodes["origin"]], nodes["left"] == NONE
    made["left_child"], made["right_child"] = nodes["left"], nodes["right"]
    made["weighted_n_node_samples"] = nodes["weight"]
    made["feature"][is_leaf] = made["threshold"][is_leaf] = _UNDEFINED
    estimator = copy(estimator)
    estimator.tree_ = kind(*arguments)
    changes = {"nodes": made, "node_count": len(made), "values": np.column_stack(values)[:, None]}
    estimator.tree_.__setstate__(state | changes)
    return estimator


class SklearnAdapter(Adapter):
    """Describes scikit-learn, and serves any estimator that has no other adapter."""

    library, sizes = "sklearn", ("max_iter", "min_samples_leaf")
    readers: ClassVar[Mapping[str, type[TreeModel]]] = {
        "DecisionTreeClassifier": LoneTree,
        "RandomForestClassifier": AveragedTrees,
        "ExtraTreesClassifier": AveragedTrees,
        "GradientBoostingClassifier": BoostedTrees,
        "HistGradientBoostingClassifier": HistogramTrees,
        "DecisionTreeRegressor": LoneRegressionTree,
        "RandomForestRegressor": AveragedRegressionTrees,
        "ExtraTreesRegressor": AveragedRegressionTrees,
        "GradientBoostingRegressor": BoostedTrees,
        "HistGradientBoostingRegressor": HistogramTrees,
    }

    def tweedie_power(self, regressor: Any) -> float:
        if is_sklearns(regressor, "TweedieRegressor"):
            return float(regressor.power)
        given = {getattr(regressor, name, None) for name in ("loss", "criterion")}
        for loss in "poisson", "gamma":
            if loss in given or is_sklearns(regressor, f"{loss.title()}Regressor"):
                return LOSS_POWERS[loss]
        return 0.0

    def loss_settings(self, loss: str) -> dict[str, Any]:
        """Histogram boosting has no Tweedie loss. Poisson's takes zeros too, and stands in."""
        if loss == "squared":
            return {}
        return {
            "loss": "gamma" if loss == "gamma" else "poisson",
            "l2_regularization": _CREDIBILITY,
            "early_stopping": True,
        }

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        is_histogram = self.reader(estimator) is HistogramTrees
        return "categories" if is_histogram and most_levels <= _MOST_LEVELS else None

    def stopped_at(self, model: Any) -> dict[str, Any]:
        if self.reader(model) is HistogramTrees and getattr(model, "do_early_stopping_", False):
            return {"max_iter": model.n_iter_, "early_stopping": False}
        if (
            self.reader(model) is BoostedTrees
            and getattr(model, "n_estimators_", None)
            and model.n_iter_no_change
        ):
            return {"n_estimators": model.n_estimators_, "n_iter_no_change": None}
        return {}
