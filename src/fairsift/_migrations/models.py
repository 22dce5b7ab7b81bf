"""Migrate saved models of format 1, and the plain pickles before it, to the current state.

Those held an encoder with a function for each column, and each function becomes a column spec.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import polars as pl

from fairsift._data.raw import frame_library
from fairsift._io.table.codes import codes_for
from fairsift._io.table.columns import Column
from fairsift._models.adapters.lightgbm import LightGBMTrees
from fairsift._models.column_specs import coded_like_training, reading_spec, with_missing_codes
from fairsift._models.delivery import KEEPS_ROWS, ModelState
from fairsift._models.personal import is_email
from fairsift._models.pipelines import unwrapped
from fairsift._models.privacy import keeps_rows, without_row_values
from fairsift._scoring import ColumnSpec, ModelSpec, label_key, label_text, type_of

# A column with this many email addresses among its levels counts as personal data. It is a
# heuristic.
_MANY_ADDRESSES = 20


def upgraded_model(old: dict[str, Any]) -> ModelState:
    fitted, held = old["_model"], old.get("_held", {})
    encoder, columns = getattr(fitted, "encoder", None), _columns(old["_columns"])
    container = _container(encoder)
    marks, names = {column.decimal for column in columns} - {None}, [each.name for each in columns]
    specs = []
    for place, column in enumerate(columns):
        if encoder is None:
            spec = coded_like_training(column)
        else:
            fields = _coding(encoder, column, container, old.get("_spellings", {}).get(column.name))
            spec = reading_spec(column, inputs=encoder.inputs[place].names, **fields)
        spec = replace(
            spec,
            decimal="," if marks == {","} else spec.decimal,
            units=() if held.get(column.name) == "numbers" else None,
            is_from_file="_held" in old and column.name not in held,
        )
        specs.append(with_missing_codes(spec, codes_for(column.name, old["_missing"], names)))

    estimator = fitted._trees if encoder is None else without_row_values(fitted.estimator, None)
    calibration = old.get("calibration_")
    whole = ModelSpec(
        columns=tuple(specs),
        container=container,
        labels=old["_labels"],
        score_kind="probability" if encoder is None else _score_kind(fitted),
        cutoff=old["cutoff_"],
        calibration=calibration and {"slope": calibration[0], "intercept": calibration[1]},
        keeps_types=encoder is not None,
    )
    return ModelState(
        spec=asdict(whole),
        estimator=estimator,
        labels=(0, 1) if encoder is None else fitted.labels,
        config=dict(getattr(fitted, "config", None) or {}),
        influence=dict(old.get("influence_", {})),
        quantiles=dict(old.get("_quantiles", {})),
        explanation=_explanation(old.get("_explained"), estimator),
        personal_data=_personal_data(old, estimator, specs),
    )


def upgraded_forest(old: dict[str, Any]) -> dict[str, Any]:
    """Replace a `ForestClassifier`'s empty table of columns by column specs."""
    state = {name: value for name, value in old.items() if name != "_columns"}
    specs = (replace(coded_like_training(each), units=None) for each in _columns(old["_columns"]))
    return state | {"_specs": tuple(specs)}


def _columns(table: Any) -> list[Column]:
    facts = "name", "kind", "values", "levels", "decimal", "day_first"
    return [Column(*(getattr(each, name) for name in facts)) for each in table.columns]


def _container(encoder: Any) -> str:
    if encoder is None or encoder.coding.form == "array":
        return "array"
    return "polars" if getattr(encoder.coding, "as_polars", False) else frame_library().__name__


def _score_kind(fitted: Any) -> str:
    if hasattr(fitted.estimator, "predict_proba"):
        return "margin" if getattr(fitted, "gives_margins", False) else "probability"
    return "margin" if hasattr(fitted.estimator, "decision_function") else "decision"


def _coding(encoder: Any, column: Column, container: str, spellings: Any) -> dict[str, Any]:
    """Return the fields of a spec that encodes a column as its old function did."""
    coder, library = encoder._coders[column.name], pl if container == "polars" else frame_library()
    function, arguments = getattr(coder, "func", coder).__name__, getattr(coder, "args", ())

    def typed(*values: Any, dtype: Any = None) -> dict[str, Any]:
        return type_of(library.Series(np.array(values, dtype) if dtype else [*values]))

    def lookup(values: Any, dtype: Any = None) -> dict[str, Any]:
        return {
            "coding": "lookup",
            "levels": column.levels,
            "values": tuple(values),
            "dtype": dtype,
        }

    match function, arguments:
        case "_numbers", _ if column.is_categorical:
            return lookup([*range(len(column.levels) + 1), -1])
        case "_numbers", (fill, _):
            return {"fill": None if np.isnan(fill) else fill}
        case "_dummies", (seen,):
            return {"coding": "one-hot", "levels": column.levels, "values": tuple(seen.tolist())}
        case "_whole_numbers", _:
            return {"dtype": typed(0)}
        case "_dates", _:
            return {"coding": "date", "dtype": typed(0, dtype="datetime64[us]")}
        case "_spelt", (_, fill):
            return {"coding": "text", "holds": "text", "fill": fill, "dtype": typed("text")}
        case "_booleans", (as_floats,):
            return lookup([False, True, None, None], None if as_floats else typed(True))
        case "_values", (_, values):
            dtype = typed(*values) if library is pl else typed(*values, np.nan, dtype=object)
            return lookup([*values, None, None], dtype)
        case "_recoded", (numbers,):
            return lookup(None if np.isnan(number) else number for number in numbers.tolist())
        case "_categories", (_, levels, recode, ordered):
            levels = [*map(str, levels)] if library is pl else levels
            dtype = {"name": "category", "categories": tuple(levels), "ordered": ordered}
            return lookup((None if code < 0 else levels[code] for code in recode), dtype)
        case "_given", (coding, dtype, holds, values, fill):
            return _given(column, library, coding, dtype, holds, values, fill, spellings or ())
    return {}


def _given(
    column: Column,
    library: Any,
    coding: Any,
    dtype: Any,
    holds: str,
    values: list[Any],
    fill: float | None,
    spellings: Any,
) -> dict[str, Any]:
    """Return the fields of a spec for a column that the estimator got as the user had it."""
    fields: dict[str, Any] = {"holds": holds, "coding": "given", "passes_new": True}
    is_category = str(dtype).lower().startswith(("categor", "enum"))
    if is_category:
        is_listed = isinstance(dtype, pl.Enum) or library is not pl
        categories = dtype.categories.to_list() if is_listed else values
        ordered = bool(getattr(dtype, "ordered", False))
        fields["dtype"] = {"name": "category", "categories": tuple(categories), "ordered": ordered}
    elif dtype is not None:
        fields["dtype"] = type_of(library.Series([], dtype=dtype))
    else:
        example = {"text": ["text"], "dates": np.zeros(1, "M8[us]"), "booleans": [True]}
        fields["dtype"] = type_of(library.Series(example.get(holds, [0.0])))
    if not column.is_categorical:
        is_filled = fill is not None and not np.isnan(fill)
        return fields | {"fill": fill if is_filled else None, "passes_new": fill is None}
    if any(isinstance(each, list | tuple | set | dict | np.ndarray) for each in values[:1]):
        return fields | {"kind": "other"}

    # The spellings are those of the training cells. Each label's main one comes first.
    seen = {label_key(cell) for cell in spellings}
    main = [value for value in values if value in spellings or label_key(value) not in seen]
    known = [*main, *sorted(set(spellings).difference([None, *main]), key=str)]
    missing = None if fill is None else values[int(fill)]
    return fields | {
        "coding": "lookup",
        "levels": tuple(map(label_text, known)),
        "values": (*known, missing, missing),
        "passes_new": coding.allows_new_categories,
    }


def _explanation(explained: Any, estimator: Any) -> dict[str, Any] | str:
    if explained is None or isinstance(explained, str):
        return explained or "an earlier release saved it. Run select again"
    explainer, reference = explained.explainer, explained.reference
    if hasattr(explainer, "background"):
        stored = {name: value for name, value in vars(explainer).items() if name != "score"}
        return {"explainer": stored, "reference": reference}
    opened, reader = explainer.model, explainer.model.reader
    stored = {name: getattr(opened, name) for name in ("source_columns", "source_of", "scale")}
    stored["base"] = explainer.base
    if hasattr(reader, "_mean_terms"):
        stored["mean_terms"] = reader._mean_terms
    else:
        stored["categories"] = reader.categories
    if type(reader).__name__ == LightGBMTrees.__name__:
        # A random forest was explained by the sum of its trees, and now is by their mean.
        share = LightGBMTrees(unwrapped(estimator)[1], 0, {}).tree_share
        reference = {name: value * share for name, value in reference.items()}
        stored |= {"base": explainer.base * share, "scale": "log-odds"} if share < 1 else {}
    return {"explainer": stored, "reference": reference}


def _personal_data(old: dict[str, Any], estimator: Any, specs: list[ColumnSpec]) -> str | None:
    """Describe any personal data in the model.

    The counts of rows for each level were not stored, so only email addresses can be recognised.
    """
    if old.get("_keeps_rows") or keeps_rows(estimator, -1):
        return KEEPS_ROWS
    for spec in specs:
        if sum(map(is_email, spec.levels)) >= _MANY_ADDRESSES:
            return f"keeps the addresses in {spec.name!r}, as the release that fitted it did"
    return None
