"""Synthetic rows and the model's results for them, against which an export checks itself."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fairsift._errors import InputError
from fairsift._models.column_specs import date_formats
from fairsift._models.delivered import SelectedModel
from fairsift._scoring import ColumnSpec

# The number of ordinary rows. It is a judgement, and small so that the check is quick.
_PLAIN_ROWS = 100
_NEW_CATEGORY = "a new category"
# Stand-in quantiles, for a saved model that has none for a column. Dates are days since 1970.
_ANY_VALUES = {"numeric": (-1, 0, 1, 10, 100, 1000, 100_000), "date": (10_000, 20_000)}


def made_up_cases(model: SelectedModel, with_reasons: bool) -> list[dict[str, Any]]:
    """Return synthetic rows, each with the score, decision and reasons that the model gives it.

    Each column is drawn independently, so no row is a real person's. Further rows have a missing
    value or a new category in one column, if the model accepts them.
    """
    # The user's pipeline may parse dates from text in an unknown format, so each is tried in turn.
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
    """Build the cases. A date whose format is unknown is written in the format of index `form`."""
    rng, specs, quantiles = np.random.default_rng(0), model._spec.columns, model._state["quantiles"]
    drawn = {spec.name: _drawn(spec, quantiles.get(spec.name), form, rng) for spec in specs}
    rows = [{name: cells[place] for name, cells in drawn.items()} for place in range(_PLAIN_ROWS)]
    unusual = [
        rows[rng.integers(_PLAIN_ROWS)] | {spec.name: cell}
        for spec in specs
        for cell in (("", _NEW_CATEGORY) if spec.kind == "categorical" else (None,))
    ]
    if not _takes(model, unusual):
        _results(model, rows, with_reasons=False)  # Raises if the ordinary rows fail too.
        unusual = [row for row in unusual if _takes(model, [rows[0], row])]
    rows += unusual
    expected = _results(model, rows, with_reasons)
    return [{"row": row, "expected": each} for row, each in zip(rows, expected, strict=True)]


def _drawn(spec: ColumnSpec, quantiles: Any, form: int, rng: np.random.Generator) -> list[Any]:
    """Draw one column's cells: levels uniformly, and numbers or dates between their quantiles."""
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
    """Return whether the model scores these rows without an error."""
    try:
        _results(model, rows, with_reasons=False)
    except Exception:
        return False
    return True


def _results(model: SelectedModel, rows: list[dict[str, Any]], with_reasons: bool) -> Any:
    """Return each row's score, decision and, if asked for, reasons, as a dict."""
    frame = pd.DataFrame(rows)
    with warnings.catch_warnings(action="ignore"):
        found = pd.DataFrame({"score": model._decide(frame)[0]})
        if model._score_kind != "amount":
            found["decision"] = model.predict(frame)
        if with_reasons:
            found = found.join(model.reasons(frame))
    return found.astype(object).where(found.notna(), None).to_dict("records")
