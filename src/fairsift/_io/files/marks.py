"""Infer the decimal mark and the order of day and month in a file of new rows.

Both are decided for the whole file, so that a few odd cells cannot change how the others are read.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairsift._config.options import ReadOptions
from fairsift._errors import InputError
from fairsift._io.files.cells import FileCells
from fairsift._io.table.infer import nameless
from fairsift._scoring import ColumnSpec, parse_date, split_number

# About this many evenly spaced cells of a column are examined, to bound the time.
_SAMPLE = 2_000
# A column shows a convention if more than this share of its cells can be read only by it, or if
# more than `_MOST_SLIPS` can and none needs the other. Both are heuristics, with no recorded
# measurement behind them.
_SHOWING_SHARE = 0.25
_MOST_SLIPS = 4


class _Evidence(NamedTuple):
    """The number of a column's cells that `only` each convention can read, and that both can."""

    only: Mapping[Any, int]
    n_ambiguous: int
    n_cells: int

    @property
    def likelier(self) -> Any:
        (one, first), (other, second) = self.only.items()
        return None if first == second else one if first > second else other

    @property
    def shown(self) -> Any:
        """Return the likelier convention if more cells need it than a few typing errors explain."""
        fewer, more = sorted(self.only.values())
        is_clear = more > _SHOWING_SHARE * self.n_cells or (more > _MOST_SLIPS and not fewer)
        return self.likelier if is_clear else None


def for_this_file(
    specs: Mapping[str, ColumnSpec], cells: FileCells, given: ReadOptions
) -> dict[str, ColumnSpec]:
    """Return the specs, keyed by the file's column names, with the file's own conventions.

    The user's flags decide first. Dates keep the order that they had in training, if they had one.
    """
    texts = {n: cells.frame[n] for n in specs if cells.frame[n].dtype == pl.String}
    numbers = {n: _evidence(texts[n], "numeric") for n in texts if specs[n].kind == "numeric"}
    dates = {n: _evidence(texts[n], "date") for n in texts if specs[n].kind == "date"}
    marks = {each.shown for name, each in numbers.items() if name not in cells.spelt_by_us} - {None}
    orders = {each.shown for each in dates.values()} - {None}
    found = dict(specs)
    for name, evidence in numbers.items():
        mark = "." if name in cells.spelt_by_us else given.decimal or evidence.shown
        mark = mark or (next(iter(marks)) if len(marks) == 1 else None)
        mark = mark or (None if evidence.n_ambiguous else evidence.likelier)
        if mark is None and evidence.n_ambiguous:
            mark = _by_separator(specs[name], cells)
        found[name] = replace(specs[name], decimal=mark or specs[name].decimal)
    for name, evidence in dates.items():
        choices = given.day_first, specs[name].day_first, evidence.shown, *orders
        order = next((each for each in choices[: 3 + (len(orders) == 1)] if each is not None), None)
        found[name] = replace(specs[name], day_first=order)
    return found


def _evidence(texts: pl.Series, kind: str) -> _Evidence:
    step = -(-len(texts) // _SAMPLE)
    sample = nameless(texts).gather_every(step).drop_nulls().str.strip_chars()
    if kind == "date":
        choices, readings = (True, False), [parse_date(text)[:2] for text in sample]
    else:
        choices, numbers = (".", ","), filter(None, map(split_number, sample))  # type: ignore[assignment]
        readings = [(number.value("."), number.value(",")) for number in numbers]
    first, second = np.array(readings, np.float64).reshape(-1, 2).T
    has_first, has_second = ~np.isnan(first), ~np.isnan(second)
    only = int((has_first & ~has_second).sum()), int((has_second & ~has_first).sum())
    n_ambiguous = int((has_first & has_second & (first != second)).sum())
    return _Evidence(
        dict(zip(choices, only, strict=True)), n_ambiguous, int((has_first | has_second).sum())
    )


def _by_separator(spec: ColumnSpec, cells: FileCells) -> str | None:
    """Infer a decimal point from commas between fields, and refuse to guess after semicolons."""
    separator = cells.inferred.get("separator")
    if separator == ";" and spec.decimal != ",":
        raise InputError(
            f"In column {spec.name!r}, the mark may stand before decimals or between thousands. "
            "Name the decimal mark with --decimal point or --decimal comma."
        )
    return "." if separator == "," else None
