"""Converting our forest to an ONNX `TreeEnsemble`."""

from typing import Any

import numpy as np

from fairsift._forest.layout import LEAF
from fairsift._forest.predictor import Trees

# ONNX's numbers for "at most", "at least" and "equal to".
_AT_MOST, _AT_LEAST, _EQUALS = 0, 2, 4
# The first opset and IR versions with `TreeEnsemble`, which compares in double precision.
_OPERATORS, _FILE_VERSION = {"": 21, "ai.onnx.ml": 5}, 10


def onnx_forest(trees: Trees, n_inputs: int, label: int) -> bytes:
    """Serialise the forest as an ONNX model that gives the probability of the class `label`.

    The model takes doubles, with NaN for a missing number.
    """
    from onnx import TensorProto, helper, numpy_helper

    ensemble = _ensemble(trees, trees.votes[:, label] / trees.votes.sum(axis=1))
    nodes = [
        helper.make_node("TreeEnsemble", ["inputs"], ["sum"], domain="ai.onnx.ml", **ensemble),
        helper.make_node("Div", ["sum", "n_trees"], ["probability"]),
    ]
    graph = helper.make_graph(
        nodes,
        "forest",
        [helper.make_tensor_value_info("inputs", TensorProto.DOUBLE, [None, n_inputs])],
        [helper.make_tensor_value_info("probability", TensorProto.DOUBLE, [None, 1])],
        [numpy_helper.from_array(np.array(len(trees.roots), np.float64), "n_trees")],
    )
    versions = [helper.make_opsetid(*each) for each in _OPERATORS.items()]
    model = helper.make_model(graph, opset_imports=versions, ir_version=_FILE_VERSION)
    return bytes(model.SerializeToString())


def _ensemble(trees: Trees, shares: Any) -> dict[str, Any]:
    """Return the attributes of the `TreeEnsemble` operator, which lists splits and leaves apart."""
    from onnx.numpy_helper import from_array

    is_leaf = trees.nodes["column"] == LEAF
    # ONNX needs a split in every tree, so a single leaf gets one with that leaf on both sides.
    is_split = ~is_leaf
    is_split[trees.roots] = True
    split_places, leaf_places = np.cumsum(is_split) - 1, np.cumsum(is_leaf) - 1
    places = np.where(is_leaf, leaf_places, split_places)
    splits, is_lone = trees.nodes[is_split], is_leaf[is_split]
    left = np.where(is_lone, np.flatnonzero(is_split), splits["child"])
    right = np.where(is_lone, left, left + 1)
    is_open_below = splits["low"] == -np.inf
    modes = np.select([is_open_below, splits["high"] == np.inf], [_AT_MOST, _AT_LEAST], _EQUALS)
    return {
        "n_targets": 1,
        "tree_roots": split_places[trees.roots].tolist(),
        "nodes_featureids": np.where(is_lone, 0, splits["column"]).tolist(),
        "nodes_modes": from_array(modes.astype(np.uint8)),
        "nodes_splits": from_array(np.where(is_open_below, splits["high"], splits["low"])),
        "nodes_missing_value_tracks_true": is_open_below.astype(int).tolist(),
        "nodes_truenodeids": places[left].tolist(),
        "nodes_trueleafs": is_leaf[left].astype(int).tolist(),
        "nodes_falsenodeids": places[right].tolist(),
        "nodes_falseleafs": is_leaf[right].astype(int).tolist(),
        "leaf_targetids": [0] * int(is_leaf.sum()),
        "leaf_weights": from_array(shares[is_leaf]),
    }
