"""Rows that belong to nobody, with what the model makes of them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from fairsift._errors import InputError
from fairsift._io.table.columns import Column
from fairsift._models.delivered import SelectedModel

_PLAIN_ROWS = 100
_NEW_CATEGORY = "a new category"
# For a model that an earlier release saved, which does not know where its columns' values lie.
_ANY_VALUES = {"numeric": (-1, 0, 1, 10, 100, 1000, 100_000), "date": (10_000, 20_000)}
# The user's own steps may parse dates from text, in a form that only a trial reveals.
_DATE_FORMS = {
    None: ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y%m%d", "%b-%Y", "%d-%b-%Y"),
    True: ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%Y %H:%M", "%d/%m/%Y %H:%M:%S", "%d/%m/%y"),
    False: ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%Y %H:%M", "%m/%d/%Y %H:%M:%S", "%m/%d/%y"),
}


def made_up_cases(
    model: SelectedModel, columns: list[dict[str, Any]], with_reasons: bool
) -> list[dict[str, Any]]:
    """Each column is drawn on its own. Some rows have a gap or a new category, if it takes them."""
    for form in range(len(_DATE_FORMS[None])):
        try:
            return _cases(model, columns, with_reasons, form)
        except Exception as error:  # The user's estimator may raise anything.
            fault = error
    raise InputError(
        f"The model fails on made-up rows ({type(fault).__name__}: {fault}), so its export cannot "
        "be checked. If it parses text, give it numbers and dates instead, and run select again."
    ) from fault


def _cases(
    model: SelectedModel, columns: list[dict[str, Any]], with_reasons: bool, form: int
) -> list[dict[str, Any]]:
    rng, drawn = np.random.default_rng(0), {}
    for column, facts in zip(model._columns.columns, columns, strict=True):
        drawn[column.name] = _drawn(column, facts, model._quantiles.get(column.name), form, rng)
    rows = [{name: cells[place] for name, cells in drawn.items()} for place in range(_PLAIN_ROWS)]
    unusual = [
        rows[rng.integers(_PLAIN_ROWS)] | {facts["name"]: cell}
        for facts in columns
        for cell in _unusual_cells(facts)
    ]
    if not _takes(model, unusual):
        _results(model, rows, with_reasons=False)  # If these fail too, no other trial can help.
        unusual = [row for row in unusual if _takes(model, [rows[0], row])]
    rows += unusual
    expected = _results(model, rows, with_reasons)
    return [{"row": row, "expected": each} for row, each in zip(rows, expected, strict=True)]


def _drawn(
    column: Column, facts: dict[str, Any], quantiles: Any, form: int, rng: np.random.Generator
) -> list[Any]:
    if column.is_categorical:
        known = facts["values"] if facts["coding"] == "given" else column.levels
        return [known[place] for place in rng.integers(len(known), size=_PLAIN_ROWS)]
    marks = np.array(quantiles or _ANY_VALUES[column.kind])
    values = np.interp(rng.random(_PLAIN_ROWS), np.linspace(0, 1, len(marks)), marks)
    if column.kind == "date":
        dates = values.round().astype("datetime64[D]").tolist()
        forms = _DATE_FORMS[column.day_first]
        return [date.strftime(forms[form % len(forms)]) for date in dates]
    if (marks == marks.round()).mean() > 0.5:
        return [round(value) for value in values.tolist()]
    return [float(f"{value:.6g}") for value in values]


def _unusual_cells(facts: dict[str, Any]) -> list[Any]:
    if facts["kind"] != "categorical":
        return [None]
    gap = "" if facts["blanked_by_pandas"] else None
    is_text = facts.get("holds", "text") == "text"
    return [gap, _NEW_CATEGORY] if is_text else [gap]


def _takes(model: SelectedModel, rows: list[dict[str, Any]]) -> bool:
    try:
        _results(model, rows, with_reasons=False)
    except Exception:
        return False
    return True


def _results(model: SelectedModel, rows: list[dict[str, Any]], with_reasons: bool) -> Any:
    frame = pd.DataFrame(rows)
    with warnings.catch_warnings(action="ignore"):
        scores, approved, *_ = model._predict(frame)
        labels = np.array(model._labels)[approved.astype(np.intp)]
        found = pd.DataFrame({"score": scores, "decision": labels})
        if with_reasons:
            found = found.join(model.reasons(frame))
    return found.astype(object).where(found.notna(), None).to_dict("records")
