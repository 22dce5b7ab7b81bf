"""Typing the columns of a table together, so that one column can settle another's ambiguity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from fairsift._errors import InputError, Notice
from fairsift._io.table.columns import KINDS, Column, Kind, Table
from fairsift._io.table.dates import MICROSECONDS_A_DAY, days_from
from fairsift._io.table.labels import label_text, spelt_like
from fairsift._io.table.names import find_name, match_name
from fairsift._io.table.numbers import as_floats
from fairsift._io.table.sentinels import sentinel_notices, without_codes
from fairsift._io.table.text import AmbiguousError, Hints, Inferred, infer_text

# Given a column's name and an ambiguity that no other column settles: a decimal mark, or an error.
LastResort: TypeAlias = Callable[[str, AmbiguousError], str]


def infer_columns(
    cells: Mapping[str, pl.Series],
    hints: Hints,
    last_resort: LastResort,
    kinds: Mapping[str, str] | None = None,
    like: Table | None = None,
) -> list[Inferred]:
    """Each column typed. One that `like` has too takes its name, kind and spelling of labels."""
    models = _models(list(cells), like)
    wanted = _wanted_kinds(list(cells), kinds or {}, strict=like is None)
    done: dict[str, Inferred] = {}
    undecided: dict[str, tuple[Hints, AmbiguousError]] = {}
    for name, series in cells.items():
        own = replace(hints, kind=models[name].kind if name in models else wanted.get(name))
        try:
            done[name] = infer_column(name, series, own)
        except AmbiguousError as ambiguity:
            undecided[name] = own, ambiguity

    settled = [inferred.column for inferred in done.values()]
    for name, (own, error) in undecided.items():
        model = [models[name]] if name in models else []
        witnesses = (settled, model, like.columns if like else ())
        choice = next((c for w in witnesses if (c := _agreed(w, error.about)) is not None), None)
        if choice is None:
            choice = last_resort(name, error)
        if isinstance(choice, bool):
            done[name] = infer_column(name, cells[name], replace(own, day_first=choice))
        else:
            done[name] = infer_column(name, cells[name], replace(own, decimal=choice))
    for name, one in done.items():
        one.notices.extend(sentinel_notices(one.column, models.get(name)))
    return [_modelled(done[name], models.get(name)) for name in cells]


def infer_column(name: str, series: pl.Series, hints: Hints) -> Inferred:
    series = nameless(series)
    dtype = series.dtype
    if hints.kind is None and (dtype == pl.Boolean or isinstance(dtype, pl.Categorical | pl.Enum)):
        hints = replace(hints, kind="categorical")
    if dtype == pl.Boolean and hints.kind == "numeric":
        series = series.cast(pl.Int8)
    column = _typed(name, series)
    if column is None or hints.kind not in (None, column.kind):
        if column is not None:
            hints = replace(hints, spelt_by_us=frozenset({name}))
        inferred = infer_text(name, as_text(series), hints)
    else:
        inferred = Inferred(column)
    if hints.missing and not inferred.column.is_categorical:
        inferred = replace(inferred, column=without_codes(inferred.column, hints.missing))
    return without_infinities(inferred)


def nameless(series: pl.Series) -> pl.Series:
    """Polars takes a name such as `*` or `^a$` for a pattern, even in a method of the series."""
    return series.alias("")


def as_text(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if dtype == pl.Boolean:
        return series.cast(pl.String).str.to_titlecase()
    if dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Null):
        return series.cast(pl.String)
    texts = [None if value is None else label_text(value) for value in series.to_list()]
    return pl.Series(series.name, texts, dtype=pl.String)


def without_infinities(inferred: Inferred) -> Inferred:
    """No threshold lies midway to infinity, and most learners refuse it, so it is missing."""
    column = inferred.column
    infinite = np.isinf(column.values)
    if not infinite.any():
        return inferred
    message = (
        f"Column {column.name!r} is infinite in {infinite.sum():,} of its cells, which count as "
        "missing. Replace them with a large number to keep their order."
    )
    return replace(
        inferred,
        column=replace(column, values=np.where(infinite, np.nan, column.values)),
        notices=[*inferred.notices, Notice("infinite_value", column.name, message)],
    )


def _typed(name: str, series: pl.Series) -> Column | None:
    """The column of a series whose own type says what it holds."""
    dtype = series.dtype
    if dtype == pl.Date:
        return Column(name, "date", as_floats(series.to_physical()))
    if dtype == pl.Datetime:
        ticks = series.dt.epoch("us")
        days, rest = ticks // MICROSECONDS_A_DAY, ticks % MICROSECONDS_A_DAY
        return Column(name, "date", days_from(as_floats(days), as_floats(rest)))
    if dtype == pl.Duration:
        return Column(
            name, "numeric", as_floats(series.dt.total_microseconds()) / MICROSECONDS_A_DAY
        )
    if not dtype.is_numeric():
        return None
    if dtype in (pl.Float32, pl.Decimal):
        # Through text, 0.1 stays the 0.1 that a rule or a CSV file means.
        series = series.cast(pl.String)
    values = as_floats(series)
    too_long = dtype.is_integer() and bool((np.abs(values) >= 2.0**53).any())
    if too_long and series.cast(pl.Float64).n_unique() < series.n_unique():
        return None
    return Column(name, "numeric", values)


def _agreed(columns: Sequence[Column], about: str) -> str | bool | None:
    seen = {getattr(column, about) for column in columns} - {None}
    return seen.pop() if len(seen) == 1 else None


def _models(names: list[str], like: Table | None) -> dict[str, Column]:
    if like is None:
        return {}
    exact = {column.name: column for column in like.columns}
    models = {name: exact.pop(name) for name in names if name in exact}
    others = [name for name in names if name not in models]
    for column in exact.values():
        if (name := match_name(column.name, others)) is not None:
            models[name] = column
    return models


def _wanted_kinds(names: list[str], kinds: Mapping[str, str], strict: bool) -> dict[str, Kind]:
    wanted = {}
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"{kind!r} is no kind of column. Choose from {', '.join(KINDS)}.")
        found = find_name(str(name), names) if strict else match_name(str(name), names)
        if found is not None:
            wanted[found] = KINDS[KINDS.index(kind)]
    return wanted


def _modelled(inferred: Inferred, model: Column | None) -> Inferred:
    if model is None:
        return inferred
    column = replace(inferred.column, name=model.name)
    if not column.is_categorical:
        return replace(inferred, column=column)
    respelt = spelt_like(column, model)
    remarks = inferred.remarks
    if changed := sorted(set(column.levels) - set(respelt.levels)):
        remarks = [*remarks, f"labels such as {changed[0]!r} matched to the first table's"]
    return replace(inferred, column=respelt, remarks=remarks)
