"""The adapter for our own forest, either as bare `Trees` or as a `ForestClassifier`."""

from collections.abc import Mapping
from copy import copy
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import InputError, with_and
from fairsift._forest.layout import LEAF, STORED_NODE
from fairsift._forest.predictor import Trees
from fairsift._models.adapters.base import Adapter, ModelFile
from fairsift._models.adapters.onnx import onnx_forest
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._trees.ensemble import NONE, Ensemble, make_nodes


def forest_values(inputs: Any) -> Floats:
    """Return the inputs as the floats that our trees compare. A missing number becomes -inf."""
    return np.ascontiguousarray(np.where(np.isnan(inputs), -np.inf, inputs), np.float64)


class BareForest(TreeModel):
    """Reads and writes `Trees`, whose inputs are a numeric matrix."""

    adds_probabilities = True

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
            origin=np.arange(len(given)),
            value=trees.votes[:, 1] / trees.votes.sum(axis=1) / len(trees.roots),
            weight=trees.node_draws.sum(axis=1),
        )
        return Ensemble(nodes, np.array(trees.roots, np.int64), np.zeros(0, bool))

    def values(self, inputs: Any) -> Floats:
        return forest_values(inputs)

    def scores(self, inputs: Any) -> Floats:
        return self.trees.probabilities(self.values(inputs))[:, 1]

    def written(self, ensemble: Ensemble) -> Any:
        trees, nodes = self.trees, ensemble.nodes
        if len(nodes) != len(trees.nodes):
            stored = np.zeros(len(nodes), STORED_NODE)
            for name in "low", "high", "column":
                stored[name] = trees.nodes[name][nodes["origin"]]
            stored["child"] = nodes["left"]
            draws = trees.node_draws[nodes["origin"]]
            draws = np.ceil(draws * (nodes["weight"] / draws.sum(axis=1))[:, None] - 0.5)
            draws = ensemble.totals(draws.astype(trees.node_draws.dtype))
            trees = Trees(stored, draws, ensemble.roots.astype(trees.roots.dtype))
        return trees.with_shares(np.clip(nodes["value"] * len(ensemble.roots), 0, 1))


class WrappedForest(BareForest):
    """Reads and writes the trees inside a `ForestClassifier`."""

    @property
    def trees(self) -> Trees:
        return self.model._trees

    def values(self, inputs: Any) -> Floats:
        return self.model._values(inputs)

    def written(self, ensemble: Ensemble) -> Any:
        model = copy(self.model)
        model._trees = super().written(ensemble)
        return model


class ForestAdapter(Adapter):
    """Describes our own forest."""

    library = "fairsift"
    readers: ClassVar[Mapping[str, type[TreeModel]]] = {
        "Trees": BareForest,
        "ForestClassifier": WrappedForest,
    }

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        return "values" if self.reader(estimator) else None

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        """Return the forest as an ONNX file that gives the probability of the favourable class."""
        if absent := [name for name in ("onnx", "onnxruntime") if find_spec(name) is None]:
            raise InputError(
                f"Exporting this model needs {with_and(absent)}. Run `pip install "
                f'{" ".join(absent)}`, or install fairsift with its extra, as "fairsift[export]".'
            )
        facts: dict[str, Any] = {"scored_class": favourable}
        if not isinstance(model, Trees):  # A ForestClassifier codes its inputs itself.
            facts["forest_inputs"] = [*map(asdict, model._specs)]
            model, n_inputs = model._trees, model.n_features_in_
        content = onnx_forest(model, n_inputs, favourable)
        return ModelFile("onnx", "model.onnx", content, facts, load_forest, "onnxruntime")


def load_forest(content: bytes, facts: Any, scoring: Any) -> dict[str, Any]:
    """Load the forest from its ONNX file, and return its scoring function by name."""
    import onnxruntime
    import pandas

    options = onnxruntime.SessionOptions()
    # With one thread the trees are summed in a fixed order, whatever the batch.
    options.intra_op_num_threads = 1
    forest = onnxruntime.InferenceSession(content, options)
    specs = [scoring.ColumnSpec(**each) for each in facts.get("forest_inputs", ())]

    def scores(X: Any) -> Any:
        if specs:
            named = scoring.named_series(X if hasattr(X, "columns") else pandas.DataFrame(X))
            pairs = zip(specs, named, strict=True)
            readings = [scoring.read_column(spec, cells)[0] for spec, (_, cells) in pairs]
            X = scoring.model_inputs(specs, readings, "array")
        return forest.run(None, {"inputs": X})[0][:, 0]

    return {"scores": scores}
