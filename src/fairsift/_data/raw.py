"""Linking our typed columns to the user's original cells, which the user's model is given."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairsift._arrays import Bools
from fairsift._config.entries import MissingCode
from fairsift._errors import InputError
from fairsift._io.table.codes import blanked, coded_rows, codes_for
from fairsift._io.table.columns import Column, Original, Table
from fairsift._io.table.frames import series_of
from fairsift._io.table.names import match_name
from fairsift._scoring import fold

_HOLDINGS = {"booleans": bool, "numbers": Number, "dates": dt.date, "text": str}
# Matches a character that is no part of a written number, such as a currency sign. Thousands
# separators and a decimal comma do not match.
_UNIT = r"[^-+0-9.,eE'\s]"


def with_originals(table: Table, source: Any, stated: Collection[str] = ()) -> Table:
    """Attach to each column of `table` the series of `source` that it was made from.

    `stated` names the columns whose kind the user set. Their cells may go to our encoder if they
    are categories held as text, and are otherwise not passed on as they are.
    """
    if nw.dependencies.is_pandas_dataframe(source):
        series = [each for _, each in source.items()]
    elif isinstance(source, pl.DataFrame):
        series = source.get_columns()
    else:
        return table  # An array has no types of its own.
    columns = list(map(with_original, table.columns, series))
    for name in filter(None, (match_name(str(name), table.names) for name in stated)):
        column = columns[place := table.names.index(name)]
        assert column.original is not None
        is_text = column.is_categorical and column.original.holds == "text"
        original = replace(column.original, suits="encoder" if is_text else "none")
        columns[place] = replace(column, original=original)
    return Table(tuple(columns))


def with_original(column: Column, series: Any) -> Column:
    """Attach to the column the pandas or Polars series that it was made from.

    The `Original` also records what type of value the series holds, and each level's own value.
    """
    series = series.alias("") if isinstance(series, pl.Series) else series
    whole, rows = Original(series, "", {}), np.flatnonzero(~column.missing)
    firsts = np.full(len(column.levels), -1)
    if column.is_categorical:
        firsts[column.values[rows[::-1]]] = rows[::-1]
    present = np.flatnonzero(firsts >= 0)
    found = whole.take(firsts[present]).objects
    values = {column.levels[code]: _plain(v) for code, v in zip(present, found, strict=True)}
    sample = [*map(_plain, whole.take(rows[:1]).objects)]
    holdings = (name for name, kind in _HOLDINGS.items() if sample and isinstance(sample[0], kind))
    return replace(column, original=Original(series, next(holdings, "other values"), values))


def with_written_text(table: Table, cells: pl.DataFrame, stated: Collection[str] = ()) -> Table:
    """Attach a file's raw text to each column that an ordinary reader would leave as text.

    Those are categories, dates and numbers with a unit. Booleans are left alone, and so are columns
    whose kind the user `stated` to be a number or a date.
    """
    overruled = {match_name(str(name), table.names) for name in stated}

    def written(column: Column, series: pl.Series) -> Column:
        if series.dtype != pl.String or column.level_values() == [False, True]:
            return column
        if column.name in overruled and not column.is_categorical:
            return column
        series = series.alias("")
        if column.kind == "numeric":
            some = series.gather(np.flatnonzero(~column.missing)[:100])
            if not some.str.contains(_UNIT).any():
                return column
        return replace(column, original=Original(series, "text", {}, "encoder", is_from_file=True))

    return Table(tuple(map(written, table.columns, cells.get_columns())))


def as_frame(X: Any, names: Sequence[str]) -> Any:
    """Convert any table to a pandas or Polars frame. An array's columns get these `names`."""
    if nw.dependencies.is_pandas_dataframe(X) or isinstance(X, pl.DataFrame):
        return X
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        # The frame may be lazy, so only columns whose names could match are collected.
        wanted, present = tuple(map(fold, names)), frame.collect_schema().names()
        places = [place for place, name in enumerate(present) if fold(name).startswith(wanted)]
        return frame.lazy().select(nw.nth(places or [0])).collect().to_polars()
    if np.shape(X)[1:] != (len(names),):
        raise InputError(f"Give a frame, or an array of these {len(names)} columns: {names}.")
    return pl.DataFrame(dict(zip(names, series_of(X).values(), strict=True)))


def without_codes(table: Table, missing: Sequence[str | MissingCode]) -> Table:
    """Turn the user's `missing` codes into missing values, as is done when a file is read."""
    if not missing:
        return table
    names = table.names

    def without(column: Column) -> Column:
        codes = codes_for(column.name, missing, names)
        if not codes or not (rows := coded_rows(column, codes)).any():
            return column
        original = column.original and _blanked(column.original, rows)
        return replace(blanked(column, rows), original=original)

    return Table(tuple(map(without, table.columns)))


def _blanked(original: Original, rows: Bools) -> Original:
    cells = original.cells
    cells = cells.set(pl.Series(rows), None) if original.is_polars else cells.mask(rows)
    return replace(original, source=cells, picks=())


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@cache
def frame_library() -> Any:
    """Return pandas, which most models expect, or Polars if pandas is not installed."""
    if find_spec("pandas") is None:
        return pl
    import pandas

    return pandas
