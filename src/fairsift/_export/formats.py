"""The model itself, in the format that suits it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from fairsift._errors import InputError
from fairsift._export.columns import reading_of
from fairsift._export.forest import onnx_forest
from fairsift._export.pickling import pickled
from fairsift._inside.contributions import ExactExplainer
from fairsift._inside.libraries.catboost_trees import _with_leaves
from fairsift._inside.linear import LinearModel
from fairsift._inside.pipelines import Unwrapped, unwrapped
from fairsift._inside.rows import dense
from fairsift._io.files.write import csv_text
from fairsift._models import estimators
from fairsift._models.delivered import SelectedModel

# By name, so that no library is imported for the asking.
_FORMATS = {
    ("lightgbm", "LGBMClassifier"): "lightgbm",
    ("xgboost", "XGBClassifier"): "xgboost",
    ("catboost", "CatBoostClassifier"): "catboost",
    ("fairsift", "Trees"): "onnx",
    ("fairsift", "ForestClassifier"): "onnx",
}
_BOOSTERS = "lightgbm", "xgboost", "catboost"


@dataclass
class StoredModel:
    """`facts` go into model.json, and `packages` are those that the service must import."""

    format: str
    facts: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)

    def add_pickle(self, name: str, value: Any) -> None:
        self.files[name], packages = pickled(value)
        self.packages |= packages


def format_of(model: SelectedModel) -> str:
    estimator = model._model.parts().estimator
    found = _own_format(unwrapped(estimator).model)
    if _cutoff(model) is None and _threshold(estimator) is None:
        # Only the estimator can then decide, and only CatBoost's own file keeps such a rule.
        is_kept = found == "catboost" and not estimators.has_threshold(estimator)
        return found if is_kept else "pickle"
    return found


def stored_model(model: SelectedModel) -> StoredModel:
    parts = model._model.parts()
    inner, favourable = unwrapped(parts.estimator), int(parts.sign > 0)
    facts = {"favourable_class": favourable, "cutoff": _cutoff(model)}
    stored = StoredModel(format_of(model), facts)
    if model.estimator_ is not None:
        stored.facts["favourable_output"] = model._model.labels[1]
    if stored.format == "pickle":
        stored.add_pickle("model.pkl", parts.estimator)
    else:
        if _cutoff(model) is None:
            stored.facts["threshold"] = _threshold(parts.estimator)
        if stored.format == "onnx":
            _add_forest(stored, inner.model, model.n_features_in_)
        else:
            _add_booster(stored, inner.model)
    _add_reasons(stored, model)
    if inner.transformers and (stored.format != "pickle" or "reasons" in stored.facts):
        stored.add_pickle("steps.pkl", inner.transformers)
    if {"coef_", "intercept_"} <= vars(inner.model).keys():
        table = _coefficients(inner, model._model.encoder.owners, parts.sign, stored.facts)
        stored.files["coefficients.csv"] = table.encode(errors="backslashreplace")
    return stored


def _cutoff(model: SelectedModel) -> float | None:
    """On the model's own scale."""
    return model._own_cutoff if model.calibration_ else model.cutoff_


def _own_format(model: Any) -> str:
    """A user's subclass that predicts in its own way must stay whole."""
    for kind in type(model).__mro__:
        if found := _FORMATS.get((kind.__module__.partition(".")[0], kind.__name__)):
            return found
        if {"predict", "predict_proba"} & vars(kind).keys():
            break
    return "pickle"


def _threshold(estimator: Any) -> dict[str, Any] | None:
    """The rule of scikit-learn's threshold classifiers, where it is about a probability."""
    final = estimators.final_step(estimator)
    if not estimators.has_threshold(final) or final.response_method == "decision_function":
        return None
    if estimators.has_raw_objective(unwrapped(final).model):
        return None
    if hasattr(final, "best_threshold_"):
        threshold, label = final.best_threshold_, final._curve_scorer._get_pos_label()
    else:
        threshold, label = 0.5 if final.threshold == "auto" else final.threshold, final.pos_label
    if estimators.library_of(unwrapped(final).model) == "xgboost":
        threshold = np.float32(0) + threshold  # NumPy rounds it so beside XGBoost's probabilities.
    place = 1 if label is None else list(final.classes_).index(label)
    return {"class": place, "at_least": float(threshold)}


def _add_booster(stored: StoredModel, classifier: Any) -> None:
    stored.packages.add(stored.format)
    if stored.format == "lightgbm":
        stored.files["model.txt"] = classifier.booster_.model_to_string().encode()
    elif stored.format == "xgboost":
        booster = classifier.get_booster()
        if (best := booster.attr("best_iteration")) and classifier.booster != "gblinear":
            booster = booster[: int(best) + 1]
        stored.files["model.ubj"] = bytes(booster.save_raw("ubj"))
        stored.facts["missing_value"] = None if np.isnan(classifier.missing) else classifier.missing
        stored.facts["feature_types"] = classifier.feature_types
    else:
        if classifier.get_all_params()["grow_policy"] == "SymmetricTree":
            classifier = _with_leaves(classifier, classifier.get_leaf_values())
        stored.files["model.cbm"] = bytes(classifier.__getstate__()["__model"])


def _add_forest(stored: StoredModel, forest: Any, n_inputs: int) -> None:
    """The file's one class is the favourable one, and so counts as the second."""
    favourable, trees = stored.facts["favourable_class"], forest
    if hasattr(forest, "_trees"):  # A ForestClassifier, which reads its inputs by itself.
        trees, n_inputs = forest._trees, forest.n_features_in_
        stored.facts["forest_inputs"] = [*map(reading_of, forest._columns.columns)]
    stored.files["model.onnx"] = onnx_forest(trees, n_inputs, favourable)
    stored.facts["favourable_class"] = 1
    if threshold := stored.facts.get("threshold"):
        threshold["class"] = int(threshold["class"] == favourable)
    stored.packages.add("onnxruntime")


def _add_reasons(stored: StoredModel, model: SelectedModel) -> None:
    """Where a booster's own library gives the contributions, or coefficients do."""
    if stored.format == "onnx":
        return
    try:
        mark = model._pass_mark
    except InputError:
        return  # It gives no reasons here either.
    if not isinstance(mark.explainer, ExactExplainer):
        return
    opened = mark.explainer.model
    facts: dict[str, Any] = {
        "reference": mark.reference,
        "owners": [opened.owners[place] for place in opened.owner_of],
    }
    if isinstance(opened.reader, LinearModel):
        facts["coefficients"] = opened.reader._coefficients.tolist()
        facts["mean_terms"] = opened.reader._mean_terms.tolist()
    elif stored.format not in _BOOSTERS:
        return
    stored.facts["reasons"] = facts


def _coefficients(inner: Unwrapped, owners: dict[str, str], sign: int, facts: Any) -> str:
    """Signed so that more is more favourable, and with a last standardisation folded in."""
    weights = sign * np.ravel(dense(inner.model.coef_)).astype(np.float64)
    intercept, steps = sign * float(np.ravel(inner.model.intercept_)[0]), [*inner.transformers]
    while steps and type(steps[-1]) is StandardScaler:
        scaler = steps.pop()
        weights = weights / (scaler.scale_ if scaler.with_std else 1)
        intercept -= float(weights @ scaler.mean_) if scaler.with_mean else 0
    names, columns = [*owners], [*owners.values()]
    if steps:
        columns = facts.get("reasons", {}).get("owners") or [""] * len(weights)
        try:
            for step in steps:
                names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):  # Not every step can name its outputs.
            names = [f"x{place}" for place in range(len(weights))]
    rows = [("", "(intercept)", intercept), *zip(columns, names, weights.tolist(), strict=True)]
    return csv_text(("column", "input", "coefficient"), rows)
