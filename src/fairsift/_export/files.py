"""Building the files of an export: the model in a format that suits it, and the scoring code."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files as package_files
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from sklearn.preprocessing import StandardScaler

from fairsift._documents.production import UnsignedCutoff
from fairsift._errors import InputError
from fairsift._export.mlflow import mlflow_files
from fairsift._export.pickling import pickled
from fairsift._export.points import points_facts, points_text
from fairsift._io.files.write import csv_text
from fairsift._models import classifier, introspection
from fairsift._models.adapters import adapter_of
from fairsift._models.adapters.base import ModelFile
from fairsift._models.adapters.linear import LinearModel, is_linear
from fairsift._models.contributions import ExactExplainer
from fairsift._models.delivered import SelectedModel
from fairsift._models.pipelines import final_step, unwrapped
from fairsift._models.rows import dense
from fairsift._models.scorecards import is_scorecard
from fairsift._scoring import ModelSpec
from fairsift._version import __version__

FORMAT_VERSION = 2
WRITER = "fairsift export"
_STEPS = "steps.pkl"
# The most reasons that the service gives for a refusal, unless its caller asks for another number.
_REASONS = 4


class Export(NamedTuple):
    """The contents of an export, before they are checked and written.

    `document` goes into model.json, and `packages` are those that the service must import.
    """

    files: dict[str, bytes]
    document: dict[str, Any]
    packages: set[str]


def export_of(model: SelectedModel) -> Export:
    """Build every file of the export except requirements.txt and model.json.

    Those two are written once the others have been checked.
    """
    if kept := model._state["personal_data"]:
        raise InputError(
            f"This model {kept}, and an export holds nothing of one person. Choose a learner that "
            "does without those, or exclude such a column, and run select again."
        )
    if find_spec("pandas") is None:
        raise InputError(
            "Exporting needs pandas. Run `pip install pandas`, or install fairsift with its extra, "
            'as "fairsift[export]".'
        )
    from fairsift._export.made_up import made_up_cases

    spec, estimator, favourable = model._spec, model._state["estimator"], int(model._sign > 0)
    _check_categories(spec)
    steps, inner = unwrapped(estimator)
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": WRITER,
        "fairsift_version": __version__,
        "influence": dict(model.influence_),
        "favourable_class": favourable,
        "favourable_output": model._state["labels"][1],
    }
    files, packages = {}, {"numpy", "pandas", spec.container} - {"array"}

    def add_pickle(name: str, value: Any) -> None:
        files[name], needed = pickled(value)
        packages.update(needed)
        config = model._state["config"]
        document["sklearn_config"] = {n: config[n] for n in ("transform_output",) if n in config}

    file = _own_file(estimator, spec, favourable)
    if file is None:
        facts = {"scored_class": favourable}
        file = ModelFile("pickle", "model.pkl", b"", facts, load_pickle, "sklearn")
        add_pickle(file.name, estimator)
    else:
        files[file.name] = file.content
        document |= {"threshold": _threshold(estimator)} if spec.cutoff is None else {}
    packages.add(file.package)
    document |= {"format": file.format, "model_file": file.name, **file.facts}
    if reasons := _reasons(model, file):
        document["reasons"] = reasons
    if steps and (file.format != "pickle" or reasons):
        add_pickle(_STEPS, steps)
    if is_scorecard(card := final_step(estimator)):
        files["points.csv"] = points_text(card).encode(errors="backslashreplace")
        document["points"] = points_facts(card, spec, model._sign)
    elif is_linear(inner):
        sign = 1 if spec.score_kind == "amount" else model._sign
        table = _coefficients(steps, inner, spec, sign, reasons)
        files["coefficients.csv"] = table.encode(errors="backslashreplace")

    cases = made_up_cases(model, bool(reasons))
    files["made_up_rows.json"] = ("[\n" + ",\n".join(map(json_text, cases)) + "\n]\n").encode()
    files["score.py"] = _script(file, bool(reasons)).encode()
    files["scoring.py"] = package_files("fairsift").joinpath("_scoring.py").read_bytes()
    files |= mlflow_files(spec, _REASONS if reasons else 0)
    document |= asdict(spec) | {"files": sorted([*files, "model.json", "requirements.txt"])}
    return Export(files, document, packages)


def readme_text(document: Mapping[str, Any]) -> str:
    """Render the README.md of the export that has this model.json."""
    unsigned = document.get("unsigned_cutoff")
    return _template("README.md.jinja", trim_blocks=True).render(
        run=document.get("run"),
        unsigned=unsigned and UnsignedCutoff(**unsigned).text,
        cutoff=document["cutoff"],
        is_amount=document["score_kind"] == "amount",
        points=document.get("points"),
    )


def _template(name: str, trim_blocks: bool = False) -> Template:
    loader = PackageLoader("fairsift._export")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=trim_blocks)
    return environment.get_template(name)


def json_text(value: Any, indent: int | None = None) -> str:
    """Serialise to JSON, with NumPy's scalars as plain numbers."""
    return json.dumps(value, indent=indent, default=lambda number: number.item())


def load_pickle(content: bytes, facts: Any, scoring: Any) -> dict[str, Any]:
    """Load a pickled estimator, and return its scoring functions by name."""
    import pickle

    estimator = pickle.loads(content)

    def scores(X: Any) -> Any:
        return scoring.class_scores(estimator, X, facts["score_kind"])[:, facts["scored_class"]]

    return {"scores": scores, "labels": estimator.predict}


def _check_categories(spec: ModelSpec) -> None:
    """Refuse a model with categories or cells of a type that JSON cannot hold."""
    for column in spec.columns:
        values = (*column.values, *(column.dtype or {}).get("categories", ()))
        odd = [
            v for v in values if not isinstance(v, str | int | float | np.number | np.bool_ | None)
        ]
        if odd or column.kind == "other":
            held = f"categories of the type {type(odd[0]).__name__}" if odd else "Python objects"
            raise InputError(
                f"{column.name!r} holds {held}, which an export cannot hold. Turn them into text, "
                "and run select again."
            )


def _own_file(estimator: Any, spec: ModelSpec, favourable: int) -> ModelFile | None:
    """Return the model in its library's own file format, or None if it has to be pickled."""
    inner = unwrapped(estimator)[1]
    adapter = adapter_of(inner)
    for kind in type(inner).__mro__:
        if kind.__module__.partition(".")[0] == adapter.library:
            break
        if {"predict", "predict_proba"} & vars(kind).keys():
            return None  # A user's subclass overrides prediction.
    if adapter.reader(inner) is None:
        return None
    # Without a cut-off the estimator's own rule decides, so the export must be able to reproduce
    # that rule: from a scikit-learn threshold, or from one that is stored in the library's file.
    is_in_file = adapter.own_threshold(inner) is not None and not introspection.has_threshold(
        estimator
    )
    has_own_rule = spec.cutoff is None and spec.score_kind != "amount"
    if has_own_rule and _threshold(estimator) is None and not is_in_file:
        return None
    return adapter.model_file(inner, sum(len(each.inputs) for each in spec.columns), favourable)


def _threshold(estimator: Any) -> dict[str, Any] | None:
    """Return the rule of a scikit-learn threshold classifier, as a class and its least probability.

    Returns None for any other estimator, and if the threshold is not on a probability.
    """
    final, inner = final_step(estimator), unwrapped(estimator)[1]
    if not introspection.has_threshold(final) or final.response_method == "decision_function":
        return None
    if classifier.gives_margins(inner):
        return None
    if hasattr(final, "best_threshold_"):
        threshold, label = final.best_threshold_, final._curve_scorer._get_pos_label()
    else:
        threshold, label = 0.5 if final.threshold == "auto" else final.threshold, final.pos_label
    # NumPy rounds the threshold like this when it compares it with float32 probabilities.
    threshold = adapter_of(inner).precision(0) + threshold
    place = 1 if label is None else list(final.classes_).index(label)
    return {"class": place, "at_least": float(threshold)}


def _reasons(model: SelectedModel, file: ModelFile) -> dict[str, Any]:
    """Return what the service needs to compute reasons, or {} if it cannot compute them.

    It can for a linear model, and for a booster in its own file, whose library gives the Shapley
    values.
    """
    inner = unwrapped(model._state["estimator"])[1]
    if not (is_linear(inner) or (adapter_of(inner).is_booster and file.format != "pickle")):
        return {}
    try:
        explainer = model._explainer
    except InputError:
        return {}  # The model gives no reasons within fairsift either.
    if not isinstance(explainer, ExactExplainer):
        return {}
    internals, reader = explainer.model, explainer.model.reader
    source_columns = [internals.source_columns[place] for place in internals.source_of]
    facts = {"reference": model._explanation["reference"], "source_columns": source_columns}
    if isinstance(reader, LinearModel):
        facts |= {
            "coefficients": reader.coefficients.tolist(),
            "mean_terms": reader.mean_terms.tolist(),
        }
    return facts


def _script(file: ModelFile, has_reasons: bool) -> str:
    """Render score.py. No text from the user's data goes into it, so none can be run as code."""
    script = _template("score.py.jinja").render(
        version=FORMAT_VERSION,
        n_reasons=_REASONS if has_reasons else 0,
        loader=inspect.getsource(file.load),
        loader_name=file.load.__name__,
    )
    return script + "\n"


def _coefficients(
    transformers: Any, model: Any, spec: ModelSpec, sign: int, reasons: dict[str, Any]
) -> str:
    """Return a linear model's intercept and coefficients as CSV text.

    A classifier's are signed so that higher is more favourable. A `StandardScaler` at the end of
    the steps is folded in, so that they apply to the unscaled inputs.
    """
    weights = sign * np.ravel(dense(model.coef_)).astype(np.float64)
    intercept, steps = sign * float(np.ravel(model.intercept_)[0]), [*transformers]
    while steps and type(steps[-1]) is StandardScaler:
        scaler = steps.pop()
        weights = weights / (scaler.scale_ if scaler.with_std else 1)
        intercept -= float(weights @ scaler.mean_) if scaler.with_mean else 0
    names = [name for column in spec.columns for name in column.inputs]
    columns = [column.name for column in spec.columns for _ in column.inputs]
    if steps:
        columns = reasons.get("source_columns") or [""] * len(weights)
        try:
            for step in steps:
                names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):  # Not every step can name its outputs.
            names = [f"x{place}" for place in range(len(weights))]
    rows = [("", "(intercept)", intercept), *zip(columns, names, weights.tolist(), strict=True)]
    return csv_text(("column", "input", "coefficient"), rows)
