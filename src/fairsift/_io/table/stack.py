"""Concatenate the rows of two tables."""

from dataclasses import replace

import numpy as np
import polars as pl

from fairsift._errors import InputError, suggestion
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.infer import infer_column
from fairsift._io.table.labels import as_categorical, categorical, spelt_like
from fairsift._io.table.names import match_name
from fairsift._io.table.text import Hints


def stack(first: Table, second: Table) -> Table:
    """Append the rows of `second` to the columns of `first`, matching names and uniting levels."""
    names = second.names
    columns = []
    for top in first.columns:
        name = match_name(top.name, names)
        if name is None:
            raise InputError(
                f"The second table lacks the column {top.name!r}. {suggestion(top.name, names)}"
            )
        columns.append(_stack_column(top, second.columns[names.index(name)]))
    return Table(tuple(columns))


def _stack_column(top: Column, bottom: Column) -> Column:
    if top.is_categorical:
        bottom = spelt_like(as_categorical(bottom), top)
        below = np.where(bottom.missing, -1, bottom.values + len(top.levels))
        codes = np.concatenate([top.values, below])
        united = categorical(top.name, top.levels + bottom.levels, codes)
        return replace(united, missing_codes=top.missing_codes)
    if bottom.kind != top.kind:
        labels = as_categorical(bottom)
        texts = pl.Series([*labels.levels, ""]).gather(labels.values % (len(labels.levels) + 1))
        hints = Hints(top.kind, top.decimal or ".", top.day_first)
        inferred = infer_column(top.name, texts, hints)
        if inferred.notices:
            raise InputError(f"In the second table: {inferred.notices[0].message}")
        bottom = inferred.column
    strays = None if top.strays is None else np.append(top.strays, [None] * len(bottom.values))
    values = np.concatenate([top.values, bottom.values])
    return replace(top, values=values, original=None, strays=strays)
