"""The adapter for LightGBM, whose trees are read and written through its text format."""

import inspect
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._errors import InputError, Notice
from fairsift._forest.layout import Array
from fairsift._measures import LOSS_POWERS
from fairsift._models.adapters.base import Adapter, ModelFile, as_wrapper, own_settings
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.input_forms import Form
from fairsift._models.pipelines import OpaqueModelError
from fairsift._models.rows import as_numbers
from fairsift._trees.ensemble import NONE, Ensemble, LevelTable, make_nodes

_END = "end of trees"
_IS_CATEGORICAL, _DEFAULT_LEFT, _MISSING_KIND = 0b1, 0b10, 0b1100  # Bits of `decision_type`.
# LightGBM treats values up to this magnitude as zero (its `kZeroThreshold`).
_NEARLY_ZERO = 1e-35
_AMOUNT_OBJECTIVES = (
    *("regression", "regression_l1", "huber", "fair", "quantile", "mape"),
    *("poisson", "gamma", "tweedie"),
)


class LightGBMTrees(TreeModel):
    """Reads and writes an `LGBMClassifier` or an `LGBMRegressor`."""

    @cached_property
    def _text(self) -> tuple[str, list[dict[str, str]], str]:
        """The model's text, split into its header, each tree's fields, and its footer.

        Trees after the best iteration are left out.
        """
        body, tail = self.model.booster_.model_to_string().split(f"\n{_END}\n", 1)
        head, *trees = re.split(r"\nTree=\d+\n", body)
        fields = [dict(re.findall(r"(\w+)=(.*)", tree)) for tree in trees]
        return re.sub(r"\ntree_sizes=.*", "", head), fields, tail

    @property
    def signs(self) -> Ints:
        found = re.search(r"\nmonotone_constraints=(.*)", self._text[0])
        return self._signs_from(found and [*map(int, found[1].split())], None)

    @property
    def tree_share(self) -> float:
        """The weight of each tree: 1, or 1 / n_trees in random forest mode, which averages them."""
        head, trees, _ = self._text
        return 1 / len(trees) if "\naverage_output" in head else 1.0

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
        ensemble = Ensemble.of([_read_tree(fields, table) for fields in trees], table)
        ensemble.nodes["value"] *= self.tree_share
        return ensemble

    def values(self, inputs: Any) -> Floats:
        # LightGBM numbers a frame's categories by the lists that it kept from training.
        kept = self.model.booster_.pandas_categorical or self.categories.values()
        values = as_numbers(inputs, dict(zip(sorted(self.categories), kept, strict=False)))
        if "[zero_as_missing: 1]" in self._text[2]:
            nodes, is_zero = self.ensemble.nodes, np.abs(values) <= _NEARLY_ZERO
            is_zero[:, nodes["feature"][nodes["n_levels"] > 0]] = False
            values[is_zero] = np.nan
        return values

    def scores(self, inputs: Any) -> Floats:
        return self.model.predict(inputs, raw_score=True) * self.tree_share

    def shapley(self, inputs: Any) -> Any:
        if "[linear_tree: 1]" in self._text[2]:
            self.read()
        return self.model.predict(inputs, pred_contrib=True)[:, :-1] * self.tree_share

    def written(self, ensemble: Ensemble) -> Any:
        head, trees, tail = self._text
        ensemble = ensemble.with_values(ensemble.nodes["value"] / self.tree_share)
        blocks = [
            f"Tree={number}\n{_tree_text(trees[stem], nodes)}\n\n"
            for number, (stem, nodes) in enumerate(ensemble.trees(self.ensemble))
        ]
        model = copy(self.model)
        model._Booster = type(model.booster_)(model_str="\n".join([head, *blocks, _END, tail]))
        if model.best_iteration_:
            model._best_iteration = model._Booster.best_iteration = len(blocks)
        return model


def _read_tree(fields: dict[str, str], table: LevelTable) -> Array:
    """Convert one tree's text fields to nodes: first its splits, and then its leaves."""
    n_leaves = int(fields["num_leaves"])

    def numbers(name: str) -> Floats:
        return np.array(fields[name].split(), np.float64)

    def children(name: str) -> Floats:
        given = numbers(name)
        return np.where(given < 0, n_leaves - 2 - given, given)

    kinds, thresholds = numbers("decision_type").astype(int), numbers("threshold")
    on_categories = kinds & _IS_CATEGORICAL > 0
    # If a column had no missing value in training, LightGBM reads a missing value as 0.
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
    """Write nodes as one tree's text, taking the other fields from the `original` tree."""
    is_leaf = nodes["left"] == NONE
    splits, leaves = nodes[~is_leaf], nodes[is_leaf]
    numbers = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)
    # LightGBM's Shapley values add up only if each split's count is the sum of its children's.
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


class LightGBMAdapter(Adapter):
    """Describes LightGBM."""

    library, is_booster = "lightgbm", True
    classifier, regressor = "LGBMClassifier", "LGBMRegressor"
    sizes = "n_estimators", "min_child_samples"
    seeds = "random_state", "seed", "random_seed"
    threads = "n_jobs", "num_threads", "num_thread", "nthread", "nthreads"
    quiet: ClassVar[Mapping[tuple[str, ...], Any]] = {("verbose", "verbosity"): -1}
    stopping = ("early_stopping_round",)
    switch = "subsample", "subsample_freq", 1
    readers: ClassVar[Mapping[str, type[TreeModel]]] = dict.fromkeys(
        (classifier, regressor), LightGBMTrees
    )
    file_formats = ("text",)
    refused_in_names = '[]{}":,'
    takes_category_codes, takes_polars_text = True, False

    def known_settings(self, estimator: Any) -> list[str]:
        return [*estimator.get_params(), *_aliases()]

    def main_name(self, setting: str) -> str:
        return _aliases().get(setting, setting)

    def idle_switch(self, estimator: Any, setting: str) -> dict[str, Any]:
        switch = super().idle_switch(estimator, setting)
        return {} if switch and self._samples_by_gradient(estimator) else switch

    def setting_notices(self, estimator: Any) -> Iterator[Notice]:
        yield from super().setting_notices(estimator)
        kind, settings = type(estimator).__name__, own_settings(estimator)
        for name, value in settings.items():
            if settings.get(main := self.main_name(name), value) != value:
                message = f"{kind} ignores {name}, since {main} is {settings[main]!r}. Set that."
                yield Notice("unused_setting", None, message)
        is_bagged = self.value_of(estimator, "subsample") not in (None, 1)
        if is_bagged and self._samples_by_gradient(estimator):
            yield Notice("unused_setting", None, f"{kind} ignores subsample with goss.")
        if super().stops_early(estimator) and not self.stops_early(estimator):
            message = f"{kind} never stops early with dart, so it is fitted on all the rows."
            yield Notice("unused_setting", None, message)

    def for_categories(self, settings: Collection[str], are_codes: bool) -> dict[str, Any]:
        is_listed = "categorical_feature" in map(self.main_name, settings)
        return {"categorical_column": []} if are_codes and not is_listed else {}

    def tweedie_power(self, regressor: Any) -> float:
        if getattr(regressor, "fitted_", False):
            text = regressor.booster_.model_to_string(num_iteration=1)
            settings = dict(re.findall(r"\n\[(\w+): (.*)\]", text))
            objective, power = settings.get("objective"), settings.get("tweedie_variance_power")
        else:
            objective = self.value_of(regressor, "objective")
            power = self.value_of(regressor, "tweedie_variance_power")
        if objective == "tweedie":
            return float(power or LOSS_POWERS["tweedie"])
        return LOSS_POWERS.get(str(objective), 0.0)

    def loss_settings(self, loss: str) -> dict[str, Any]:
        return {} if loss == "squared" else {"objective": loss}

    def native_form(self, estimator: Any, most_levels: int) -> Form | None:
        return "categories"

    def stops_early(self, estimator: Any) -> bool:
        return super().stops_early(estimator) and self.value_of(estimator, "boosting") != "dart"

    def settle(self, estimator: Any) -> None:
        if super().stops_early(estimator) and not self.stops_early(estimator):
            estimator.set_params(**dict.fromkeys(self.spellings(estimator, self.stopping[0])))

    def stopping_keywords(
        self, estimator: Any, X: Any, y: Any, weights: Floats | None
    ) -> dict[str, Any]:
        listed = None if weights is None else [weights]
        if "eval_X" in inspect.signature(estimator.fit).parameters:  # From LightGBM 4.7 on.
            return {"eval_X": (X,), "eval_y": (y,), "eval_sample_weight": listed}
        return {"eval_set": [(X, y)], "eval_sample_weight": listed}

    def check_weights(self, estimator: Any) -> None:
        if (
            callable(estimator.objective)
            and len(inspect.signature(estimator.objective).parameters) < 3
        ):
            raise InputError(
                "LightGBM leaves the weights to your own objective, which takes none. Give it a "
                "third argument for them, or leave the weights out."
            )

    def gives_margins(self, estimator: Any) -> bool:
        return callable(estimator.objective)

    def scoring_keywords(self, estimator: Any) -> dict[str, Any]:
        # It gives margins either way, but without `raw_score` it warns on every call.
        return {"raw_score": True} if self.gives_margins(estimator) else {}

    def format_of(self, content: bytes) -> str | None:
        return "text" if re.match(rb"tree\r?\nversion=", content) else None

    def from_file(self, content: bytes) -> Any:
        import lightgbm

        return self.from_booster(lightgbm.Booster(model_str=content.decode().replace("\r\n", "\n")))

    def file_content(self, model: Any, file_format: str) -> bytes:
        return str(model.booster_.model_to_string()).encode()

    def from_booster(self, model: Any) -> Any | None:
        """Fill in what `fit` would have set, since LightGBM has no public way."""
        import lightgbm
        from sklearn.preprocessing import LabelEncoder

        if not isinstance(model, lightgbm.Booster):
            return None
        found = re.search(r"\nobjective=(\w+)", model.model_to_string(num_iteration=1))
        objective = found[1] if found else "custom"
        estimator: Any
        if objective in _AMOUNT_OBJECTIVES:
            estimator = lightgbm.LGBMRegressor(objective=objective, verbose=-1)
        elif objective in ("binary", "cross_entropy"):
            estimator = lightgbm.LGBMClassifier(objective=objective, verbose=-1)
            labels = np.array([0, 1])
            vars(estimator).update(_le=LabelEncoder().fit(labels), _classes=labels, _n_classes=2)
        else:
            raise InputError(
                f"The booster's objective is {objective!r}, so it gives neither an amount nor the "
                "probability of one of two outcomes. Give a model whose objective is 'binary'."
            )
        vars(estimator).update(
            _Booster=model,
            _objective=objective,
            _n_features=model.num_feature(),
            _n_features_in=model.num_feature(),
            _best_iteration=model.best_iteration,
            fitted_=True,
        )
        return as_wrapper(estimator)

    def input_names(self, model: Any) -> list[str] | None:
        names = model.booster_.feature_name()
        return None if names == [f"Column_{n}" for n in range(len(names))] else names

    def model_categories(self, model: Any, is_text: Sequence[bool]) -> dict[int, list[Any] | None]:
        """Match the lists of levels that it kept, in order, to the inputs that they can be of.

        A list belongs to an input that it split on as categories, or else to an ordered category.
        """
        booster = model.booster_
        lists = booster.pandas_categorical or []
        found = re.search(
            r"\n\[categorical_feature: ([\d,]+)", booster.model_to_string(num_iteration=1)
        )
        declared = [*map(int, found[1].split(","))] if found else []
        texts = np.flatnonzero(is_text).tolist()
        for places in declared, sorted({*declared, *texts}), texts, []:
            if len(places) == len(lists):
                return dict(zip(places, lists, strict=True))
        raise InputError(
            f"The model keeps the categories of {len(lists)} columns, and the table does not show "
            "which those are. Name each of them with --kind COL=categorical."
        )

    def stopped_at(self, model: Any) -> dict[str, Any]:
        if not getattr(model, "fitted_", False) or not model.best_iteration_:
            return {}
        stopping = dict.fromkeys(self.spellings(model, self.stopping[0]))
        return {"n_estimators": model.best_iteration_, **stopping}

    def model_file(self, model: Any, n_inputs: int, favourable: int) -> ModelFile | None:
        if model.booster_.num_model_per_iteration() > 1:
            return None
        text = model.booster_.model_to_string().encode()
        facts = {"tree_share": LightGBMTrees(model, n_inputs, {}).tree_share}
        return ModelFile(self.library, "model.txt", text, facts, load_lightgbm, self.library)

    def _samples_by_gradient(self, estimator: Any) -> bool:
        """Return whether it uses gradient-based one-side sampling (GOSS) instead of bagging."""
        return "goss" in (self.value_of(estimator, n) for n in ("boosting", "data_sample_strategy"))


@cache
def _aliases() -> dict[str, str]:
    """Map every name that LightGBM accepts for a setting to the canonical name.

    LightGBM ignores an unknown setting, and only this private table lists all the known ones.
    """
    table = sys.modules["lightgbm.basic"]._ConfigAliases._get_all_param_aliases()
    return {alias: main for main, aliases in table.items() for alias in aliases}


def load_lightgbm(content: bytes, facts: Any, scoring: Any) -> dict[str, Any]:
    """Load a LightGBM model from its text, and return its scoring functions by name."""
    import lightgbm

    booster = lightgbm.Booster(model_str=content.decode())

    def contributions(X: Any) -> Any:
        return booster.predict(X, pred_contrib=True) * facts["tree_share"]

    return {"scores": booster.predict, "contributions": contributions}
