"""Values as labels: when two are the same, and the order in which they stand."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from fairsift._arrays import Ints
from fairsift._table.columns import Column
from fairsift._table.names import fold

# A leading zero marks a code, so 007 is not the label 7.
_PLAIN_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]*)?|\.[0-9]+)")
_MICROSECONDS_A_DAY = 86_400e6


def label_text(value: object) -> str:
    """A value as people write it; empty for a missing one."""
    if value is None:
        return ""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating | Decimal):
        number = float(str(value))
        if math.isnan(number):
            return ""
        return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)
    if isinstance(value, np.datetime64):
        return label_text(value.astype("datetime64[us]").item())
    if isinstance(value, dt.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def label_key(value: object) -> str:
    """Equal for spellings of one label: `Female` and `female `, `1` and `1.0`, `No` and `No.`."""
    text = fold(label_text(value))
    if _PLAIN_NUMBER.fullmatch(text):
        whole, _, fraction = text.partition(".")
        if fraction.strip("0"):
            return label_text(float(text))
        return str(int(whole)) if whole.strip("+-") else "0"
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def categorical(name: str, spellings: Sequence[str], codes: Ints) -> Column:
    """A column from each row's position in `spellings`, or -1.

    Spellings of one label become one level, named by the commonest. Levels are sorted by key,
    numbers first, so that neither spelling nor the order of rows changes a row's code.
    """
    counts = np.bincount(codes[codes >= 0], minlength=len(spellings)).tolist()
    tidy = [" ".join(spelling.split()) for spelling in spellings]
    keys = [label_key(spelling) for spelling in tidy]
    level_of_key = dict(zip(keys, tidy, strict=True))
    if len(level_of_key) < len(keys):
        votes: Counter[tuple[str, str]] = Counter()
        for key, spelling, count in zip(keys, tidy, counts, strict=True):
            votes[key, spelling] += count
        ranked = sorted(votes, key=lambda pair: (-votes[pair], len(pair[1]), pair[1]))
        level_of_key = dict(reversed(ranked))
    level_of_key.pop("", None)
    order = sorted(level_of_key, key=_rank)
    position = {key: code for code, key in enumerate(order)}
    recode = np.array([*(position.get(key, -1) for key in keys), -1], dtype=np.int32)
    return Column(name, "categorical", recode[codes], tuple(level_of_key[key] for key in order))


def _rank(key: str) -> tuple[float, str]:
    return (float(key) if _PLAIN_NUMBER.fullmatch(key) else math.inf), key


def as_categorical(column: Column) -> Column:
    """The column with each of its different values as a level, in ascending order."""
    if column.is_categorical:
        return column
    present = ~column.missing
    values, positions = np.unique(column.values[present], return_inverse=True)
    codes = np.full(len(present), -1, dtype=np.int32)
    codes[present] = positions
    if column.kind == "date":
        values = np.round(values * _MICROSECONDS_A_DAY).astype("datetime64[us]")
    return Column(column.name, "categorical", codes, tuple(map(label_text, values.tolist())))


def spelt_like(column: Column, model: Column) -> Column:
    """A categorical column whose labels are spelt as `model` spells them.

    A code whose leading zeros only one of the two has kept, as when a spreadsheet dropped them,
    matches too.
    """
    known = {label_key(level): level for level in model.levels}
    unpadded: dict[str, list[str]] = {}
    for key, level in known.items():
        if key.isdigit():
            unpadded.setdefault(key.lstrip("0"), []).append(level)

    def respell(level: str) -> str:
        key = label_key(level)
        padded = unpadded.get(key.lstrip("0"), [])
        return known.get(key, padded[0] if len(padded) == 1 else level)

    return categorical(column.name, [respell(level) for level in column.levels], column.values)


def parse_value(text: str, column: Column) -> float | None:
    """The number or date in a rule, on the scale of the column's values; None if it is neither."""
    import polars as pl

    from fairsift._table.dates import read_dates
    from fairsift._table.numbers import read_numbers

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
