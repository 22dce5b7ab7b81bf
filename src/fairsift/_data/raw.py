"""Between a user's own frame and our typed columns: their values, and new rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairsift._data.problem import Original
from fairsift._errors import InputError, suggestion
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import label_key
from fairsift._io.table.names import match_name
from fairsift._io.table.numbers import as_floats
from fairsift._io.table.stack import stack


def originals_of(source: Any, table: Table) -> dict[str, Original]:
    """`table` was made from `source`. A file or an array has no types of its own."""
    if nw.dependencies.is_pandas_dataframe(source):
        series = [each for _, each in source.items()]
    elif nw.dependencies.is_polars_dataframe(source):
        series = source.get_columns()
    else:
        return {}
    return {
        column.name: original_of(s, column) for s, column in zip(series, table.columns, strict=True)
    }


def original_of(series: Any, column: Column) -> Original:
    dtype = getattr(series, "dtype", "")
    if not column.is_categorical:
        return Original(str(dtype).lower())
    codes, firsts = np.unique(column.values, return_index=True)
    values = np.asarray(
        series.iloc[firsts]
        if hasattr(series, "iloc")
        else series.gather(firsts).to_list()
        if isinstance(series, pl.Series)
        else np.ravel(np.asarray(series, object if isinstance(series, list) else None))[firsts],
        object,
    )
    return Original(
        str(dtype).lower(),
        {
            column.levels[code]: _plain(v)
            for code, v in zip(codes, values.ravel(), strict=True)
            if code >= 0
        },
        tuple(getattr(dtype, "categories", ())) if hasattr(series, "iloc") else (),
        bool(getattr(dtype, "ordered", False)),
    )


def named_columns(X: Any, names: Sequence[str]) -> Any:
    """These columns of a frame, or an array as it is."""
    is_pandas = nw.dependencies.is_pandas_dataframe(X)
    frame = X if is_pandas else nw.from_native(X, pass_through=True)
    if not is_pandas and not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        if np.shape(X)[1:] != (len(names),):
            raise InputError(f"Give a frame, or an array of these {len(names)} columns: {names}.")
        return X
    present = [*map(str, X.columns)] if is_pandas else frame.collect_schema().names()
    places = [position_of(name, present) for name in names]
    return X.iloc[:, places] if is_pandas else frame.select(nw.nth(places)).to_native()


def position_of(name: str, present: list[str]) -> int:
    found = match_name(name, present)
    if found is None:
        raise InputError(f"X lacks the kept column {name!r}. {suggestion(name, present)}")
    if present.count(found) > 1:
        raise InputError(f"X has more than one column named {found!r}. Rename or drop the others.")
    return present.index(found)


def coded_like(table: Table, trained: Table) -> tuple[Column, ...]:
    """Column by column, with the names, kinds and level numbers that training had."""
    named = zip(table.columns, trained.names, strict=True)
    united = stack(trained, Table(tuple(replace(column, name=name) for column, name in named)))
    return tuple(map(_coded_like, united.columns, trained.columns))


def _coded_like(column: Column, trained: Column) -> Column:
    if not trained.is_categorical:
        return column
    known = {level: code for code, level in enumerate(trained.levels)}
    codes = np.array([*(known.get(level, len(known)) for level in column.levels), -1], np.int32)
    return replace(column, values=codes[column.values])


def without_codes(table: Table, missing: Sequence[str]) -> Table:
    """With these values missing, as the reader of a file leaves them."""
    if not missing:
        return table
    keys, numbers = {*map(label_key, missing)}, as_floats(pl.Series(missing, dtype=pl.String))

    def blanked(column: Column) -> Column:
        meant = [code for code, level in enumerate(column.levels) if label_key(level) in keys]
        is_code = np.isin(column.values, numbers if column.kind == "numeric" else meant)
        values = np.where(is_code, -1 if column.is_categorical else np.nan, column.values)
        return replace(column, values=values)

    return Table(tuple(map(blanked, table.columns)))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@cache
def frame_library() -> Any:
    """pandas, which most models are written for, or Polars where that is not installed."""
    if find_spec("pandas") is None:
        return pl
    import pandas

    return pandas
