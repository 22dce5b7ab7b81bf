"""Treat values as category labels: merge their spellings, sort them, and parse those in rules."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fairsift._arrays import Ints
from fairsift._io.table.columns import Column
from fairsift._io.table.dates import period_end, read_dates
from fairsift._io.table.numbers import read_numbers
from fairsift._scoring import MICROSECONDS_A_DAY, NUMERIC_LABEL, label_key, label_text, level_finder

# This matches ASCII words with single spaces between them, and no full stop at the end.
_TIDY = r"^(?:[!-~]+ )*[!-~]*[!-~&&[^.]]$"


def categorical(name: str, spellings: Sequence[str] | pl.Series, codes: Ints) -> Column:
    """Build a categorical column from each row's position in `spellings`, or -1 if it is missing.

    Spellings of one label become one level, named by the commonest. Levels are sorted by key,
    numbers first, so that neither spelling nor the order of rows changes a row's code.
    """
    texts = pl.Series(spellings, dtype=pl.String)
    keys = texts.str.to_lowercase()
    # Only unusual spellings go through `label_key`, which is too slow for a million ids.
    unusual = ~texts.str.contains(_TIDY) | texts.str.contains(f"^{NUMERIC_LABEL.pattern}$")
    if unusual.any():
        tidy = [" ".join(text.replace("\0", "").split()) for text in texts.filter(unusual)]
        texts = texts.clone().scatter(unusual.arg_true(), tidy)
        keys = keys.scatter(unusual.arg_true(), [label_key(text) for text in tidy])
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    levels = pl.DataFrame({"key": keys, "text": texts, "rows": counts}).filter(pl.col("key") != "")
    if levels["key"].n_unique() < levels.height:
        votes = levels.group_by("key", "text").agg(pl.col("rows").sum())
        ranked = votes.sort(-pl.col("rows"), pl.col("text").str.len_chars(), "text")
        levels = ranked.unique("key", keep="first")
    number = pl.col("key").str.extract(f"^({NUMERIC_LABEL.pattern})$").cast(pl.Float64)
    levels = levels.sort(number.fill_null(math.inf), "key")
    positions = keys.cast(pl.Enum(levels["key"]), strict=False).to_physical().cast(pl.Int32)
    recode = np.append(positions.fill_null(-1).to_numpy(), np.int32(-1))
    return Column(name, "categorical", recode[codes], tuple(levels["text"].to_list()))


def as_categorical(column: Column) -> Column:
    """Convert a column to categories, with its distinct values as levels in ascending order."""
    if column.is_categorical:
        return column
    present = ~column.missing
    values, positions = np.unique(column.values[present], return_inverse=True)
    codes = np.full(len(present), -1, dtype=np.int32)
    codes[present] = positions
    if column.kind == "date":
        values = np.round(values * MICROSECONDS_A_DAY).astype("datetime64[us]")
    return Column(column.name, "categorical", codes, tuple(map(label_text, values.tolist())))


def spelt_like(column: Column, template: Column) -> Column:
    """Spell a categorical column's labels as `template` spells them."""
    positions = zip(map(level_finder(template.levels), column.levels), column.levels, strict=True)
    spellings = [own if place is None else template.levels[place] for place, own in positions]
    return categorical(column.name, spellings, column.values)


def parse_value(text: str, column: Column) -> float | None:
    """Parse a rule's number or date on the scale of the column's values, or return None."""
    texts = pl.Series([text.strip()])
    if column.kind == "date":
        dates = read_dates(texts).values
        value = dates[bool(column.day_first)][0]
        if column.day_first is None:
            possible = {float(days[0]) for days in dates.values() if not np.isnan(days[0])}
            value = possible.pop() if len(possible) == 1 else np.nan
    else:
        numbers = read_numbers(texts).values
        first, second = (",", ".") if column.decimal == "," else (".", ",")
        value = numbers[second][0] if np.isnan(numbers[first][0]) else numbers[first][0]
    return None if np.isnan(value) else float(value)


class Span(NamedTuple):
    """The values from `first` to `last`, with both included."""

    first: float
    last: float


def parse_span(text: str, column: Column) -> Span | None:
    """Parse the values that a number or date covers: all the moments of a month or a day."""
    value = parse_value(text, column)
    if value is None:
        return None
    return Span(value, period_end(text.strip(), value) if column.kind == "date" else value)
