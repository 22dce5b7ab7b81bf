"""Infer numbers, dates or categories from a column of text, whether from a file or a frame."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairsift._arrays import Bools, Floats
from fairsift._config.entries import MissingCode
from fairsift._errors import InputError, Notice
from fairsift._io.table.columns import Column, Kind
from fairsift._io.table.dates import Dates, first_year_of_past, read_dates
from fairsift._io.table.labels import categorical
from fairsift._io.table.numbers import MAYBE_THOUSANDS, as_floats, read_numbers
from fairsift._scoring import (
    ALWAYS_MISSING,
    DOTTED_DATE,
    FIRST_YEAR,
    PLACEHOLDERS,
    parse_date,
    split_number,
)

# The thresholds below are heuristics, with no recorded measurement behind them. Among numbers or
# dates, stray text counts as missing if it is in at most this share of the rows and has at most
# this many spellings.
_STRAY_SHARE = 0.05
_STRAY_SPELLINGS = 10
# Stray text that this many rows share is a code for a missing value, in new rows too.
_FEWEST_SHARING = 3
# This many cells are sampled to recognise a column of plain text quickly.
_SAMPLE = 500
# A column with stray text and no more values than this is read as categories, which loses little.
_FEW_VALUES = 10
# This matches digits that a float would alter: those with leading zeros, and 16 or more.
_CODE = r"^(?:0[0-9]+|[0-9]{16,})$"
# This matches decimals that are all zero, except three zeros, which may be a group of thousands.
_ZERO_DECIMALS = r"^(-?[0-9]+)[.,](?:0{1,2}|0{4,})$"
_BIRTH = re.compile(r"(?i)birth|born|(?<![a-z])d\W?o\W?b(?![a-z])|bday|gebo|gebu|naiss|nacim|nasc")
# If two-digit years span more than this, some are probably in the wrong century.
_LONGEST_SPAN_DAYS = 60 * 365

Choice = TypeVar("Choice", str, bool)


@dataclass(frozen=True)
class Hints:
    """What is known about a column beyond its own cells.

    `decimal` and `day_first` settle what the cells leave open, and overrule the cells if they are
    in `stated`. The columns in `spelt_by_us` were numbers before they were text, so they have
    decimal points. `place` names a row, given its position. `missing` holds the column's codes for
    missing values. With `keeps_codes`, they do not affect its kind but stay among its values, so
    that the caller can remove them from its own cells too.
    """

    kind: Kind | None = None
    decimal: str | None = None
    day_first: bool | None = None
    stated: frozenset[str] = frozenset()
    spelt_by_us: frozenset[str] = frozenset()
    missing: tuple[str, ...] = ()
    keeps_codes: bool = False
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    missing_ranges: Mapping[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    place: Callable[[int], str] = lambda row: f"row {row + 1}"


@dataclass(frozen=True)
class Inferred:
    """A typed column, with its warnings and with `remarks` on how its cells were understood.

    `coded` counts the cells that each of the user's codes for missing values matched.
    """

    column: Column
    notices: list[Notice] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    coded: Counter[str | MissingCode] = field(default_factory=Counter)


class AmbiguousError(InputError):
    """The cells can be read in two ways. `plain` says that each is a decimal such as 1.234."""

    def __init__(self, message: str, about: Literal["decimal", "day_first"], plain: bool = False):
        super().__init__(message)
        self.about = about
        self.plain = plain

    def __reduce__(self) -> tuple[type, tuple[str, str, bool]]:
        return type(self), (str(self), self.about, self.plain)


class _Cells:
    """A dictionary encoding of a column: its distinct `texts`, and each row's code among them.

    `values` are the texts that are neither blank nor a placeholder for a missing value.
    """

    def __init__(self, name: str, series: pl.Series, hints: Hints):
        self.name, self.hints = name, hints
        series = series.fill_null("")
        distinct = series.unique(maintain_order=True)
        self.codes = series.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int32)
        self.texts = distinct.str.replace_all("\0", "", literal=True).str.strip_chars()
        if self.texts.str.starts_with('="').any():
            # Exports write ="007" to make a spreadsheet keep the zeros.
            self.texts = self.texts.str.replace(r'^="([^"]*)"$', "${1}")
        self.absent: Bools = self.texts.is_in(ALWAYS_MISSING).to_numpy()
        coded = spelt_as(self.texts, hints.missing)
        if not hints.keeps_codes:
            self.absent = self.absent | coded
        placeholder = self.texts.str.to_lowercase().is_in(PLACEHOLDERS).to_numpy() | coded
        self.placeholder: Bools = placeholder & ~self.absent
        self.is_value: Bools = ~self.absent & ~placeholder
        self.values = self.texts.filter(self.is_value)
        self.counts = np.bincount(self.codes, minlength=len(distinct))[self.is_value]

    def share(self, chosen: Bools) -> float:
        """Return the share of the non-missing rows that hold one of the chosen values."""
        return float(self.counts[chosen].sum() / max(self.counts.sum(), 1))

    def example(self, chosen: Bools) -> str:
        """Quote the first of the chosen values and its place, for a message."""
        code = int(np.flatnonzero(self.is_value)[np.argmax(chosen)])
        row = int(np.argmax(self.codes == code))
        return f"{shortened(self.texts[code])!r} ({self.hints.place(row)})"

    def shared(self, chosen: Bools) -> NDArray[Any] | None:
        """Return each row's text if it is a chosen value that several rows share, or else None."""
        codes = np.flatnonzero(self.is_value)[chosen & (self.counts >= _FEWEST_SHARING)]
        if not len(codes):
            return None
        by_code = np.full(len(self.texts), None)
        by_code[codes] = self.texts.gather(codes).to_list()
        return by_code[self.codes]

    def spread(self, values: Floats) -> Floats:
        """Expand one number for each distinct value into one for each row."""
        by_code = np.full(len(self.texts), np.nan)
        by_code[self.is_value] = values
        return by_code[self.codes]


def spelt_as(texts: pl.Series, codes: Sequence[str]) -> Bools:
    """Return which texts equal one of the codes, in any letter case.

    -999.0 equals -999, but 099 does not equal 99.
    """
    if not codes:
        return np.zeros(len(texts), dtype=bool)
    plain, wanted = (
        each.str.strip_chars().str.to_lowercase().str.replace(_ZERO_DECIMALS, "${1}")
        for each in (texts, pl.Series(codes))
    )
    return plain.is_in(wanted.implode()).to_numpy()


def shortened(text: str, most: int = 60) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def infer_text(name: str, series: pl.Series, hints: Hints) -> Inferred:
    if plain := _as_plain_numbers(name, series, hints):
        return plain
    cells = _Cells(name, series, hints)
    if hints.kind == "categorical":
        return _as_categories(cells)
    if cells.values.is_empty():
        if hints.kind is None and cells.placeholder.any():
            return _as_categories(cells)
        return Inferred(Column(name, hints.kind or "numeric", np.full(len(series), np.nan)))
    if hints.kind is None and cells.share(cells.values.str.contains(r"\d").to_numpy()) < 0.5:
        return _as_categories(cells)
    if hints.kind is None and _is_plainly_text(cells):
        return _as_categories(cells)
    numbers = _as_numbers(cells) if hints.kind != "date" else None
    return numbers or _as_dates(cells) or _as_categories(cells)


def _is_plainly_text(cells: _Cells) -> bool:
    """Return whether a sample holds almost no number or date, which saves parsing every id."""
    if len(cells.values) <= _SAMPLE:
        return False
    codes = np.random.default_rng(0).choice(cells.codes[cells.is_value[cells.codes]], _SAMPLE)
    are_read = [
        ":" in text or split_number(text) or not np.isnan(parse_date(text)[:2]).all()
        for text in cells.texts.gather(codes)
    ]
    return sum(map(bool, are_read)) < _SAMPLE / 10


def _as_plain_numbers(name: str, series: pl.Series, hints: Hints) -> Inferred | None:
    """Take a fast path for a column of plain numbers and blanks, or return None."""
    if hints.kind not in (None, "numeric") or hints.missing or hints.decimal == ",":
        return None
    head = series.head(100)
    if (head.filter(np.isnan(as_floats(head))) != "").any():
        return None
    values = as_floats(series)
    unread = np.isnan(values)
    if (unread.any() and (series.filter(unread) != "").any()) or series.str.contains(_CODE).any():
        return None
    decimals = series.filter(series.str.contains(".", literal=True))
    if len(decimals) and decimals.str.contains(MAYBE_THOUSANDS).all():
        return None
    shows_mark = len(decimals) and name not in hints.spelt_by_us
    return Inferred(Column(name, "numeric", values, decimal="." if shows_mark else None))


def _as_categories(cells: _Cells, remark: str | None = None) -> Inferred:
    spellings = cells.texts.filter(~cells.absent)
    positions = np.where(cells.absent, -1, np.cumsum(~cells.absent) - 1)
    column = categorical(cells.name, spellings, positions[cells.codes])
    remarks = [remark] if remark else []
    if len(column.levels) < spellings.n_unique():
        merged = sorted(set(spellings) - set(column.levels))
        remarks.append(
            f"spellings such as {shortened(merged[0])!r} are merged with the commoner one"
        )
    return Inferred(column, remarks=remarks)


def _as_numbers(cells: _Cells) -> Inferred | None:
    numbers = read_numbers(cells.values, any_unit=cells.hints.kind == "numeric")
    readable = ~(np.isnan(numbers.values["."]) & np.isnan(numbers.values[","]))
    if cells.hints.kind is None:
        if numbers.unknown_unit:
            message = (
                f"Column {cells.name!r} is read as codes, since {numbers.unknown_unit!r} is no "
                "known unit. If it holds numbers, set its kind to numeric with --kind."
            )
            notice = Notice("unknown_unit", cells.name, message)
            return replace(_as_categories(cells), notices=[notice])
        if cells.share(readable) < 0.5:
            return None
        if cells.values.str.contains(r"^0[0-9]+$").any():
            return _as_categories(cells, "codes with leading zeros")
        long = cells.values.filter(cells.values.str.contains(r"^[0-9]{16,}$"))
        if long.cast(pl.Float64).n_unique() < long.n_unique():
            return _as_categories(cells, "codes too long to be held as numbers")
    if unfit := _unfit(cells, _best(cells, numbers.values), "numeric"):
        return unfit

    decimal = None
    if cells.name not in cells.hints.spelt_by_us:
        decimal = _choose(cells, numbers.values, "decimal", cells.hints.decimal)
    values = numbers.values[decimal or "."]
    notices = _stray_notices(cells, values, "numeric")
    remarks = ["decimal comma"] if decimal == "," else []
    remarks += ["percentages as fractions" if u == "%" else f"in {u}" for u in numbers.units]
    bare = ~cells.values.str.contains("%").to_numpy() & (np.nan_to_num(values) != 0)
    if len(numbers.units) > 1 or ("%" in numbers.units and bare.any()):
        mixed = " and ".join([*numbers.units, "none"][: max(2, len(numbers.units))])
        message = f"Column {cells.name!r} mixes units ({mixed}), which were not converted."
        notices.append(Notice("mixed_units", cells.name, message))
    units, strays = numbers.units, cells.shared(np.isnan(values))
    column = Column(
        cells.name, "numeric", cells.spread(values), decimal=decimal, units=units, strays=strays
    )
    return Inferred(column, notices, remarks + _placeholder_remarks(cells))


def _as_dates(cells: _Cells) -> Inferred | None:
    dates = read_dates(cells.values)
    best = _best(cells, dates.values)
    if cells.hints.kind is None and cells.share(~np.isnan(best)) < 0.5:
        return None
    if unfit := _unfit(cells, best, "date"):
        return unfit
    usual = cells.hints.day_first
    if usual is None and cells.values.str.contains(DOTTED_DATE.pattern).all():
        usual = True
    day_first = _choose(cells, dates.values, "day_first", usual)
    remarks = [] if day_first is None else ["day first" if day_first else "month first"]
    first_year, notices = FIRST_YEAR, list[Notice]()
    if dates.short.any():
        first_year, notices = _century(cells, dates, bool(day_first))
        dates = dates if first_year == FIRST_YEAR else read_dates(cells.values, first_year)
        remarks.append(f"two-digit years as {first_year} to {first_year + 99}")
    values = dates.values[bool(day_first)]
    days, strays = cells.spread(values), cells.shared(np.isnan(values))
    column = Column(
        cells.name, "date", days, day_first=day_first, first_year=first_year, strays=strays
    )
    notices += _stray_notices(cells, values, "date")
    return Inferred(column, notices, remarks + _placeholder_remarks(cells))


def _century(cells: _Cells, dates: Dates, day_first: bool) -> tuple[int, list[Notice]]:
    """Choose the first of the hundred years that two digits stand for, so that births are past."""
    days, today = dates.values[day_first], dt.date.today()
    short = dates.short & ~np.isnan(days)
    future = short & (days > (today - dt.date(1970, 1, 1)).days)
    if not future.any():
        return FIRST_YEAR, []
    if _BIRTH.search(cells.name):
        first_year = first_year_of_past(days[short], today.year)
        reading = f"births from {first_year} on, so that none is in a year to come"
    elif np.ptp(days[short]) > _LONGEST_SPAN_DAYS:
        first_year = FIRST_YEAR
        reading = f"{first_year} to {first_year + 99}, which puts that date in the future"
    else:
        return FIRST_YEAR, []
    message = (
        f"Column {cells.name!r} has two-digit years, as in {cells.example(future)}. They are read "
        f"as {reading}. If that is wrong, write the years with four digits."
    )
    return first_year, [Notice("two_digit_years", cells.name, message)]


def first_year_for_new_rows(column: Column) -> int:
    """Return the start of the century for new rows, in which a birth must also be in the past."""
    latest_start = dt.date.today().year - 99
    return min(column.first_year, latest_start) if _BIRTH.search(column.name) else column.first_year


def _best(cells: _Cells, readings: dict[Choice, Floats]) -> Floats:
    """Return the reading that leaves the fewest rows unread."""
    return min(readings.values(), key=lambda values: cells.share(np.isnan(values)))


def _choose(
    cells: _Cells,
    readings: dict[Choice, Floats],
    about: Literal["decimal", "day_first"],
    hint: Choice | None,
) -> Choice | None:
    """Choose the convention that reads the most cells, or return None if both read them alike."""
    (one, first), (other, second) = readings.items()
    differ = (first != second) & ~(np.isnan(first) & np.isnan(second))
    if not differ.any():
        return None
    unread_first, unread_second = cells.share(np.isnan(first)), cells.share(np.isnan(second))
    if about in cells.hints.stated and hint is not None:
        unread = np.isnan(readings[hint])
        if cells.share(unread) > min(unread_first, unread_second) + _STRAY_SHARE:
            flag = "--decimal" if about == "decimal" else "--day-first or --month-first"
            raise InputError(
                f"Column {cells.name!r} holds {cells.example(unread & differ)}, which goes "
                f"against {flag}. Change that flag, or leave it out."
            )
        return hint
    if unread_first != unread_second:
        return one if unread_first < unread_second else other
    if hint is not None:
        return hint
    found = f"Column {cells.name!r} holds {cells.example(differ)}"
    if about == "day_first":
        raise AmbiguousError(f"{found}, where either the day or the month may come first.", about)
    raise AmbiguousError(
        f"{found}, where the mark may stand before decimals or between thousands.",
        about,
        plain=bool(cells.values.str.contains(r"^[-+]?[0-9]+\.[0-9]+$").all()),
    )


def _unfit(cells: _Cells, values: Floats, kind: Kind) -> Inferred | None:
    """Return the column as categories if too much of it is not of this kind, and otherwise None."""
    stray = np.isnan(values)
    if not stray.any():
        return None
    share = cells.share(stray)
    noun = "numbers" if kind == "numeric" else "dates"
    if cells.hints.kind is not None:
        if share > 0.5:
            raise InputError(
                f"Column {cells.name!r} should hold {noun}, but holds {cells.example(stray)}. "
                "Correct such cells, or read the column as categorical."
            )
        return None
    rare = share <= _STRAY_SHARE or (cells.counts[stray].sum() == 1 and share < 0.2)
    many_values = len(np.unique(values[~stray])) > _FEW_VALUES
    if many_values and rare and (stray.sum() <= _STRAY_SPELLINGS or share <= _STRAY_SHARE / 5):
        return None
    inferred = _as_categories(cells)
    if not (many_values or rare):
        return inferred
    message = (
        f"Column {cells.name!r} holds mostly {noun}, but also text such as "
        f"{cells.example(stray)}, so it is read as categories. Set its kind to {kind} to count "
        "the text as missing."
    )
    return replace(inferred, notices=[Notice("mixed_column", cells.name, message)])


def _stray_notices(cells: _Cells, values: Floats, kind: Kind) -> list[Notice]:
    stray = np.isnan(values)
    if not stray.any():
        return []
    message = (
        f"Column {cells.name!r} is read as {kind}, so other text in {cells.counts[stray].sum():,} "
        f"of its cells counts as missing, starting with {cells.example(stray)}. Correct the "
        "cells, or set the column's kind to categorical."
    )
    return [Notice("unreadable_value", cells.name, message)]


def _placeholder_remarks(cells: _Cells) -> list[str]:
    found = sorted(set(cells.texts.filter(~cells.is_value)) - {""})
    return [f"{', '.join(map(repr, found))} as missing"] if found else []
