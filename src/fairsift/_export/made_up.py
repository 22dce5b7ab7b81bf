"""Rows that belong to nobody, with what the model makes of them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fairsift._errors import InputError
from fairsift._models.column_specs import date_formats
from fairsift._models.delivered import SelectedModel
from fairsift._scoring import ColumnSpec

_PLAIN_ROWS = 100
_NEW_CATEGORY = "a new category"
# For a model that an earlier release saved, which does not know where its columns' values lie.
_ANY_VALUES = {"numeric": (-1, 0, 1, 10, 100, 1000, 100_000), "date": (10_000, 20_000)}


def made_up_cases(model: SelectedModel, with_reasons: bool) -> list[dict[str, Any]]:
    """Each column is drawn on its own. Some rows have a gap or a new category, if it takes them."""
    # The user's own steps may parse dates from text, in a form that only a trial reveals.
    is_unknown = any(map(_has_unknown_date_format, model._spec.columns))
    for form in range(len(date_formats(None)) if is_unknown else 1):
        try:
            return _cases(model, with_reasons, form)
        except Exception as error:  # The user's estimator may raise anything.
            fault = error
    raise InputError(
        f"The model fails on made-up rows ({type(fault).__name__}: {fault}), so its export cannot "
        "be checked. If it parses text, give it numbers and dates instead, and run select again."
    ) from fault


def _has_unknown_date_format(spec: ColumnSpec) -> bool:
    return spec.kind == "date" and spec.holds == "text" and spec.text_format is None


def _cases(model: SelectedModel, with_reasons: bool, form: int) -> list[dict[str, Any]]:
    rng, specs, quantiles = np.random.default_rng(0), model._spec.columns, model._state["quantiles"]
    drawn = {spec.name: _drawn(spec, quantiles.get(spec.name), form, rng) for spec in specs}
    rows = [{name: cells[place] for name, cells in drawn.items()} for place in range(_PLAIN_ROWS)]
    unusual = [
        rows[rng.integers(_PLAIN_ROWS)] | {spec.name: cell}
        for spec in specs
        for cell in (("", _NEW_CATEGORY) if spec.kind == "categorical" else (None,))
    ]
    if not _takes(model, unusual):
        _results(model, rows, with_reasons=False)  # If these fail too, no other trial can help.
        unusual = [row for row in unusual if _takes(model, [rows[0], row])]
    rows += unusual
    expected = _results(model, rows, with_reasons)
    return [{"row": row, "expected": each} for row, each in zip(rows, expected, strict=True)]


def _drawn(spec: ColumnSpec, quantiles: Any, form: int, rng: np.random.Generator) -> list[Any]:
    if spec.kind == "categorical":
        known = spec.levels or [_NEW_CATEGORY]
        return [known[place] for place in rng.integers(len(known), size=_PLAIN_ROWS)]
    marks = np.array(quantiles or _ANY_VALUES[spec.kind])
    values = np.interp(rng.random(_PLAIN_ROWS), np.linspace(0, 1, len(marks)), marks)
    if spec.kind == "date":
        guess = date_formats(spec.day_first)[form if _has_unknown_date_format(spec) else 0]
        pattern = spec.text_format or f"{{:{guess}}}"
        return [pattern.format(day) for day in values.round().astype("datetime64[D]").tolist()]
    if (marks == marks.round()).mean() > 0.5:
        return [round(value) for value in values.tolist()]
    return [float(f"{value:.6g}") for value in values]


def _takes(model: SelectedModel, rows: list[dict[str, Any]]) -> bool:
    try:
        _results(model, rows, with_reasons=False)
    except Exception:
        return False
    return True


def _results(model: SelectedModel, rows: list[dict[str, Any]], with_reasons: bool) -> Any:
    frame = pd.DataFrame(rows)
    with warnings.catch_warnings(action="ignore"):
        found = pd.DataFrame({"score": model._decide(frame)[0], "decision": model.predict(frame)})
        if with_reasons:
            found = found.join(model.reasons(frame))
    return found.astype(object).where(found.notna(), None).to_dict("records")
