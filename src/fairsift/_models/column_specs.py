"""Learning from a column's training rows how to parse the same column in new rows."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._config.entries import MissingCode
from fairsift._io.table.codes import codes_for
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import parse_span
from fairsift._io.table.text import first_year_for_new_rows
from fairsift._scoring import MICROSECONDS_A_DAY, ColumnSpec

_DATE_FORMATS = (
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d", "%Y%m%d", "%Y-%m"),
    *("%b-%Y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%B %d, %Y", "%d %B %Y", "%b-%y", "%d-%b-%y"),
)
_ORDERED_DATE_FORMATS = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y")
# The number of cells from which a text format is inferred. It is a judgement.
_SAMPLE = 50


def reading_spec(column: Column, **coding: Any) -> ColumnSpec:
    """Return a spec with the column's kind and parsing rules, and these fields of its coding."""
    return ColumnSpec(
        column.name,
        coding.pop("kind", column.kind),
        decimal=column.decimal or ".",
        units=column.units,
        day_first=column.day_first,
        first_year=first_year_for_new_rows(column),
        inputs=coding.pop("inputs", (column.name,)),
        **coding,
    )


def coded_like_training(column: Column) -> ColumnSpec:
    """Return a spec that reads a column into its training codes.

    A new level gets the code after the last, and a missing value gets -1.
    """
    if not column.is_categorical:
        return reading_spec(column)
    values = (*range(len(column.levels) + 1), -1)
    return reading_spec(column, levels=column.levels, coding="lookup", values=values)


def serving_specs(
    specs: Sequence[ColumnSpec],
    train: Table,
    missing: Sequence[str | MissingCode],
    names: Sequence[str],
) -> tuple[ColumnSpec, ...]:
    """Add what only new rows need: the codes for missing values, and a summary of training.

    `missing` holds the user's codes, and `names` the names of all the table's columns.
    """
    marks = {column.decimal for column in train.columns} - {None}
    served = []
    for spec in specs:
        column = train.column(spec.name)
        # A column of whole numbers shows no decimal mark, so it takes that of the other columns.
        spec = replace(spec, decimal=",") if marks == {","} else spec
        codes = [
            *codes_for(spec.name, missing, names),
            *column.missing_codes,
            *column.shared_strays,
        ]
        spec = replace(spec, missing_spans=np.nan_to_num(column.missing_ranges).tolist())
        facts = _training_facts(column, names)
        served.append(with_missing_codes(replace(spec, **facts), codes))
    return tuple(served)


def with_missing_codes(spec: ColumnSpec, codes: Collection[str]) -> ColumnSpec:
    """Return the spec with these values counted as missing too.

    A code that names a day or a month covers every time within it.
    """
    codes = tuple(dict.fromkeys([*spec.missing, *codes]))
    if spec.kind not in ("numeric", "date"):
        return replace(spec, missing=codes)
    parsed = (parse_span(code, empty_column(spec)) for code in codes)
    finite = tuple(tuple(span) for span in parsed if span and np.isfinite(span).all())
    spans = dict.fromkeys((*map(tuple, spec.missing_spans), *finite))
    return replace(spec, missing=codes, missing_spans=tuple(spans))


def empty_column(spec: ColumnSpec) -> Column:
    """Return a column without rows, as a template by which a reader types a new column."""
    if spec.kind not in ("numeric", "date"):
        return Column(spec.name, "categorical", np.zeros(0, np.int32), tuple(spec.levels))
    kind: Any = spec.kind
    units = None if spec.units is None else tuple(spec.units)
    return Column(spec.name, kind, np.zeros(0), (), spec.decimal, spec.day_first, units=units)


def text_format(column: Column) -> str | None:
    """Find the pattern for `str.format` that writes the column's values as its cells were."""
    assert column.original is not None
    rows = np.flatnonzero(~column.missing)[:_SAMPLE]
    texts, values = [*map(str, column.original.take(rows).objects)], column.values[rows]
    if column.kind == "date":
        plain = np.round(values * MICROSECONDS_A_DAY).astype("M8[us]").tolist()
        patterns = [f"{{:{each}}}" for each in date_formats(column.day_first)]
    else:
        swap = str.maketrans(".,", ",.") if column.decimal == "," else {}
        texts = [text.translate(swap) for text in texts]
        plain, patterns = values.tolist(), [p for text in texts for p in _number_formats(text)]

    def n_reproduced(pattern: str) -> int:
        return sum(pattern.format(v) == text for v, text in zip(plain, texts, strict=True))

    best = max(dict.fromkeys(patterns), key=n_reproduced, default=None)
    return best if best and n_reproduced(best) > len(texts) / 2 else None


def date_formats(day_first: bool | None) -> list[str]:
    """Return the `strftime` formats to try. The day comes first unless `day_first` is False."""
    times = "", " %H:%M", " %H:%M:%S"
    ordered = [date + time for date in _ORDERED_DATE_FORMATS for time in times]
    if day_first is False:
        ordered = [re.sub("%d(.)%m", r"%m\1%d", each) for each in ordered]
    return [*_DATE_FORMATS, *ordered]


def _number_formats(text: str) -> list[str]:
    """Return the format patterns that may have produced this text.

    They keep its currency or unit, and none of its digits.
    """
    found = re.fullmatch(r"([^-0-9{}]*)-?[0-9,]+(?:\.([0-9]+))?(%?)([^0-9{}]*)", text)
    if not found:
        return []
    before, decimals, percent, after = found.groups("")
    numbers = [f"{group}.{len(decimals)}{percent or 'f'}" for group in ("", ",")]
    return [f"{before}{{:{number}}}{after}" for number in (*numbers, *[".15g"] * (not percent))]


def _training_facts(column: Column, names: Collection[str]) -> dict[str, Any]:
    """Return the spec's fields that describe training, against which new rows are checked."""
    known = column.values[~column.missing]
    facts: dict[str, Any] = {
        "missing_share": round(float(column.missing.mean()), 3),
        "is_from_file": column.original is not None and column.original.is_from_file,
    }
    repeats = f"{column.name}.1", f"{column.name}_duplicated_0"
    facts["repeated_as"] = tuple(name for name in repeats if name not in names)
    if column.kind == "numeric" and len(known):
        facts["bounds"] = -_rounded_up(-float(known.min())) + 0.0, _rounded_up(float(known.max()))
    return facts


def _rounded_up(value: float) -> float:
    """Round up to one significant digit, so that a bound does not reveal one person's value."""
    if value == 0:
        return 0.0
    power = math.floor(math.log10(abs(value)))
    return float(f"{math.ceil(round(value / 10.0**power, 9))}e{power}")
