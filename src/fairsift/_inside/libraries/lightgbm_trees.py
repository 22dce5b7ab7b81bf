"""LightGBM, through its text format."""

import re
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from fairsift._arrays import Floats
from fairsift._forest.layout import Array
from fairsift._inside.ensemble import NONE, Ensemble, LevelTable, make_nodes
from fairsift._inside.libraries.base import TreeModel
from fairsift._inside.pipelines import OpaqueModelError
from fairsift._inside.rows import as_numbers

_END = "end of trees"
_IS_CATEGORICAL, _DEFAULT_LEFT, _MISSING_KIND = 0b1, 0b10, 0b1100  # Bits of `decision_type`.
_NEARLY_ZERO = 1e-35


class LightGBMTrees(TreeModel):
    @cached_property
    def _text(self) -> tuple[str, list[dict[str, str]], str]:
        """The head, each tree's fields, and the tail. Trees after the best round are left out."""
        body, tail = self.model.booster_.model_to_string().split(f"\n{_END}\n", 1)
        head, *trees = re.split(r"\nTree=\d+\n", body)
        fields = [dict(re.findall(r"(\w+)=(.*)", tree)) for tree in trees]
        return re.sub(r"\ntree_sizes=.*", "", head), fields, tail

    @property
    def is_monotone(self) -> bool:
        return bool(re.search(r"\nmonotone_constraints=.*1", self._text[0]))

    def read(self) -> Ensemble:
        head, trees, tail = self._text
        if "[linear_tree: 1]" in tail:
            raise OpaqueModelError("LightGBM's leaves are linear models. Set linear_tree=False.")
        if "\naverage_output" in head and self.is_monotone:
            raise OpaqueModelError(
                "LightGBM's random forest cannot take the further trees that keep its monotone "
                "constraints. Set boosting_type='gbdt'."
            )
        table = LevelTable()
        return Ensemble.of([_read_tree(fields, table) for fields in trees], table)

    def values(self, inputs: Any) -> Floats:
        values = as_numbers(inputs, self.categories)
        if "[zero_as_missing: 1]" in self._text[2]:
            nodes, is_zero = self.ensemble.nodes, np.abs(values) <= _NEARLY_ZERO
            is_zero[:, nodes["feature"][nodes["n_levels"] > 0]] = False
            values[is_zero] = np.nan
        return values

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict(inputs, raw_score=True)

    def shapley(self, inputs: Any) -> Any:
        if "[linear_tree: 1]" in self._text[2]:
            self.read()
        return self.model.predict(inputs, pred_contrib=True)[:, :-1]

    def written(self, ensemble: Ensemble) -> Any:
        head, trees, tail = self._text
        blocks = [
            f"Tree={number}\n{_tree_text(trees[stem], nodes)}\n\n"
            for number, (stem, nodes) in enumerate(ensemble.trees(self.ensemble))
        ]
        model = copy(self.model)
        model._Booster = type(model.booster_)(model_str="\n".join([head, *blocks, _END, tail]))
        return model


def _read_tree(fields: dict[str, str], table: LevelTable) -> Array:
    """Its splits, and then its leaves."""
    n_leaves = int(fields["num_leaves"])

    def numbers(name: str) -> Floats:
        return np.array(fields[name].split(), np.float64)

    def children(name: str) -> Floats:
        given = numbers(name)
        return np.where(given < 0, n_leaves - 2 - given, given)

    kinds, thresholds = numbers("decision_type").astype(int), numbers("threshold")
    on_categories = kinds & _IS_CATEGORICAL > 0
    # A column that had no missing value in training reads one as 0.
    missing_left = np.where(kinds & _MISSING_KIND, kinds & _DEFAULT_LEFT > 0, thresholds >= 0)
    splits = make_nodes(
        children("left_child"),
        right=children("right_child"),
        feature=numbers("split_feature"),
        high=thresholds,
        missing_left=missing_left & ~on_categories,
    )
    if on_categories.any():
        ends = numbers("cat_boundaries").astype(int)[1:]
        bits = np.split(numbers("cat_threshold"), ends)
        for place in np.flatnonzero(on_categories).tolist():
            table.add_bits(splits, place, bits[int(thresholds[place])])
    counts = numbers("leaf_count") if n_leaves > 1 else 1
    leaves = make_nodes([NONE] * n_leaves, feature=0, value=numbers("leaf_value"), weight=counts)
    return np.concatenate([splits, leaves], dtype=splits.dtype)


def _tree_text(original: dict[str, str], nodes: Array) -> str:
    is_leaf = nodes["left"] == NONE
    splits, leaves = nodes[~is_leaf], nodes[is_leaf]
    numbers = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
    # Its Shapley values add up only if these whole numbers do.
    counts = np.maximum(nodes["weight"].round(), 1).astype(int).tolist()
    for split in reversed(np.flatnonzero(~is_leaf).tolist()):
        counts[split] = counts[nodes["left"][split]] + counts[nodes["right"][split]]
    arrays = {
        "left_child": numbers[splits["left"]],
        "right_child": numbers[splits["right"]],
        "leaf_value": leaves["value"],
        "internal_value": splits["value"],
        "leaf_count": np.array(counts)[is_leaf],
        "internal_count": np.array(counts)[~is_leaf],
    }
    if not np.array_equal(nodes["origin"], np.arange(2 * int(original["num_leaves"]) - 1)):
        arrays |= {"leaf_weight": leaves["weight"], "internal_weight": splits["weight"]}
    for name in "split_feature", "split_gain", "threshold", "decision_type":
        arrays[name] = np.array(original[name].split())[splits["origin"]]
    fields = {name: " ".join(map(str, array.tolist())) for name, array in arrays.items()}
    fields["num_leaves"] = str(len(leaves))
    return "\n".join(f"{name}={text}" for name, text in (original | fields).items())
