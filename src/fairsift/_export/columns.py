"""How each raw column is read and coded, as plain data that score.py follows."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fairsift._documents.selection import Input
from fairsift._errors import InputError
from fairsift._io.table.codes import codes_for
from fairsift._io.table.columns import Column
from fairsift._io.table.labels import parse_span
from fairsift._models.coding import NATIVE_FORMS, Encoder
from fairsift._models.delivered import SelectedModel

# Categories to us, which pandas.read_csv takes for missing values unless it is told not to.
_BLANKED_BY_PANDAS = {"NA", "None", "#NA", "#N/A N/A", "-NaN", "-nan"}


def reading_of(column: Column, missing: tuple[str, ...] = (), is_of_file: bool = False) -> Any:
    facts: dict[str, Any] = {"name": column.name, "kind": column.kind, "missing": missing}
    if column.is_categorical:
        blanked = _BLANKED_BY_PANDAS.intersection(column.levels) if is_of_file else ()
        return facts | {"levels": column.levels, "blanked_by_pandas": sorted(blanked)}
    spans = (parse_span(code, column) for code in missing)
    facts["missing_spans"] = [span for span in spans if span and np.isfinite(span).all()]
    if column.kind == "date":
        return facts | {"day_first": column.day_first}
    return facts | {"decimal": column.decimal}


def columns_of(model: SelectedModel) -> list[dict[str, Any]]:
    """In the order in which the model takes them."""
    encoder = getattr(model._model, "encoder", None)
    described, marks = [], {column.decimal for column in model._columns.columns} - {None}
    for place, column in enumerate(model._columns.columns):
        if marks == {","}:  # A column of whole numbers follows the others.
            column = replace(column, decimal=",")
        missing = tuple(codes_for(column.name, model._missing, model._columns.names))
        facts = reading_of(column, missing, is_of_file=column.name not in model._held)
        if encoder is None:
            facts |= {"inputs": [column.name], **_coding_for_forest(column)}
        else:
            each = encoder.inputs[place]
            facts |= {"inputs": each.names, **_coding(encoder, each, column)}
        described.append(facts)
    return described


def container_of(encoder: Encoder | None) -> str:
    if encoder is None or (encoder.coding.form == "array" and not encoder.passed):
        return "array"
    return str(encoder.coding.library.__name__)


def _coding_for_forest(column: Column) -> dict[str, Any]:
    if column.is_categorical:
        return {"coding": "lookup", "values": [*range(len(column.levels) + 1), -1]}
    return {"coding": "number", "fill": None, "whole": False}


def _coding(encoder: Encoder, facts: Input, column: Column) -> dict[str, Any]:
    """What the encoder does not record is found by giving it some values."""
    coder: Any = encoder._coders[column.name]
    if column.name in encoder.passed:
        _, dtype, holds, values, fill = coder.args
        return {
            "coding": "given",
            "holds": holds,
            "type": _type_of(dtype, column),
            "is_zoned": bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)),
            "values": _plain(values, column),
            "fill": None if fill is None or np.isnan(fill) else fill,
        }
    if facts.coding == "one-hot":
        return {"coding": "one-hot", "codes": coder.args[0].tolist()}
    if facts.coding == "date":
        return {"coding": "date"}
    codes = np.append(np.arange(len(column.levels) + 1), -1)
    made = coder(replace(column, values=codes if column.is_categorical else np.ones(1)))
    if encoder.coding.form not in NATIVE_FORMS:
        made = made[:, 0]
    series = encoder.coding.library.DataFrame({"made": made})["made"]
    if column.is_categorical:
        values, dtype = series.to_list(), series.dtype
        if facts.coding == "boolean" and not coder.args[0]:
            values = [False, True, None, None]
            dtype = encoder.coding.library.Series([True]).dtype
        return {
            "coding": "lookup",
            "values": _plain(values, column),
            "type": _type_of(dtype, column),
        }
    if facts.coding == "text":
        return {"coding": "text", "fill": facts.fill, "type": _type_of(series.dtype, column)}
    return {"coding": "number", "fill": facts.fill, "whole": made.dtype.kind == "i"}


def _type_of(dtype: Any, column: Column) -> dict[str, Any] | None:
    if dtype is None:
        return None
    if isinstance(dtype, pl.Enum) or str(dtype) == "category":
        categories = _plain(dtype.categories.to_list(), column)
        ordered = bool(getattr(dtype, "ordered", False))
        return {"name": "category", "categories": categories, "ordered": ordered}
    if not isinstance(dtype, pl.DataType):
        return {"name": str(dtype)}
    settings = (name for name in ("time_unit", "time_zone") if hasattr(dtype, name))
    return {"name": type(dtype).__name__, "arguments": [getattr(dtype, name) for name in settings]}


def _plain(values: list[Any], column: Column) -> list[Any]:
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    odd = [value for value in values if not isinstance(value, str | int | float | None)]
    if odd:
        raise InputError(
            f"The categories of {column.name!r} are of the type {type(odd[0]).__name__}, which an "
            "export cannot hold. Turn them into text, and run select again."
        )
    return [None if value != value else value for value in values]
