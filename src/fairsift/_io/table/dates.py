"""Dates and times in their usual spellings, as days since 1970."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairsift._arrays import Bools, Floats
from fairsift._io.table.numbers import as_floats

# Two digits stand for one of the hundred years from this one on.
FIRST_YEAR = 1940
MICROSECONDS_A_DAY = 86_400_000_000

_OLDEST_AGE = 125
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS, start=1)
    for length in (3, 4, len(name))
}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = (
    r"(?:t|,? (?:at )?)(?P<hour>[0-9]{1,2}):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-6][0-9](?:[.,][0-9]+)?))? ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>[0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?$"
)
_D, _M, _NAME = r"(?P<d>[0-9]{1,2})", r"(?P<m>[0-9]{1,2})", r"(?P<m>[a-z]{3,9})\.?"
_Y, _ANY_Y, _TH = r"(?P<y>[12][0-9]{3})", r"(?P<y>[0-9]{4}|[0-9]{2})", r"(?:st|nd|rd|th|\.)?"
# Each spelling, and whether its day and month may be meant the other way round.
_SPELLINGS = (
    (rf"(?P<y>[0-9]{{4}})[-/.]{_M}[-/.]{_D}", False),
    (rf"{_Y}(?P<m>[0-9]{{2}})(?P<d>[0-9]{{2}})", False),
    (rf"{_D}[-/]{_M}[-/]{_ANY_Y}", True),
    (rf"{_D}\. ?{_M}\. ?{_Y}", True),
    (r"(?P<d>[0-9]{2})\.(?P<m>[0-9]{2})\.(?P<y>[0-9]{2})", True),
    (rf"{_D}{_TH}[-/ ]?{_NAME},?[-/ ]?{_ANY_Y}", False),
    (rf"{_NAME}[-/ ]{_D}{_TH}(?:, ?|[-/ ]){_ANY_Y}", False),
    (rf"{_Y}[-/ ]{_NAME}[-/ ]{_D}", False),
    (rf"{_Y}年{_M}月{_D}日", False),
    (rf"{_Y}[-/](?P<m>[0-9]{{2}})", False),
    (rf"{_M}/{_Y}", False),
    (rf"{_NAME}[-/ ]{_Y}", False),
    (rf"{_NAME}-(?P<y>[0-9]{{2}})", False),
)


@dataclass(frozen=True)
class Dates:
    """Texts read with the day first (True) and the month first, NaN where one is no date.

    `short` marks those with a two-digit year, and `months` those that name no day.
    """

    values: dict[bool, Floats]
    short: Bools
    months: Bools


def read_dates(texts: pl.Series, first_year: int = FIRST_YEAR) -> Dates:
    """Times become fractions of a day, in UTC where they state an offset."""
    texts = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    time = _time_of_day(texts)
    texts = texts.str.replace(_TIME, "").str.replace(_WEEKDAY, "")
    values = {day_first: np.full(len(texts), np.nan) for day_first in (True, False)}
    short, months = np.zeros((2, len(texts)), dtype=bool)
    unread = np.ones(len(texts), dtype=bool)
    for pattern, may_swap in _SPELLINGS:
        rows = unread & texts.str.contains(f"^{pattern}$").to_numpy()
        if not rows.any():
            continue
        parts = texts.filter(rows).str.extract_groups(f"^{pattern}$").struct.unnest()
        month = _field(parts["m"].replace(_MONTH_NUMBERS))
        day = _field(parts["d"]) if "d" in parts.columns else np.ones(len(month))
        year, months[rows] = _field(parts["y"]), "d" not in parts.columns
        short[rows] = (parts["y"].str.len_bytes() == 2).to_numpy()
        year = np.where(short[rows], first_year + (year - first_year) % 100, year)
        values[True][rows] = values[False][rows] = _days(year, month, day)
        if may_swap:
            values[False][rows] = _days(year, day, month)
        unread &= ~rows
    return Dates({order: days_from(days, time) for order, days in values.items()}, short, months)


def period_end(text: str, start: float) -> float:
    """The last moment of the month or the day that a date names. A time is a moment already."""
    if ":" in text:
        return start
    end = start + 1
    if read_dates(pl.Series([text])).months[0]:
        next_month = np.datetime64(int(start), "D").astype("datetime64[M]") + 1
        end = float(next_month.astype("datetime64[D]").astype(int))
    return math.nextafter(end, start)


def first_year_of_past(days: Floats, this_year: int) -> int:
    """Where to start two-digit years so that they are all past, and as close together as may be."""
    years = np.unique((days.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 70) % 100)
    gaps = np.diff(years, append=years[0] + 100)
    last = this_year - (this_year - years[gaps.argmax()]) % 100
    first = int(last - 100 + gaps.max())
    return first if first >= this_year - _OLDEST_AGE else this_year - 99


def days_from(whole_days: Floats, microseconds: Floats) -> Floats:
    """Days since 1970, rounded in one way whether the date came as text or as a timestamp."""
    carried, rest = np.divmod(microseconds, MICROSECONDS_A_DAY)
    return whole_days + carried + rest / MICROSECONDS_A_DAY


def _time_of_day(texts: pl.Series) -> Floats:
    """In microseconds; NaN for an hour that no day has."""
    if not texts.str.contains(":", literal=True).any():
        return np.zeros(len(texts))
    parts = texts.str.extract_groups(_TIME).struct.unnest()
    hour = _field(parts["hour"])
    afternoon = parts["half"].eq_missing("pm").to_numpy()
    clock = np.where(parts["half"].is_null().to_numpy(), hour, hour % 12 + 12 * afternoon)
    offset = _field(parts["zone_hour"]) * 60 + _field(parts["zone_minute"])
    offset = np.where(parts["sign"].eq_missing("-").to_numpy(), -offset, offset)
    minutes = clock * 60 + _field(parts["minute"]) - offset
    seconds = _field(parts["second"].str.replace(",", ".", literal=True))
    return np.where(hour <= 24, minutes * 60e6 + np.round(seconds * 1e6), np.nan)


def _field(texts: pl.Series) -> Floats:
    return texts.cast(pl.Float64, strict=False).fill_null(0).to_numpy()


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    digits = pl.Series(year * 10_000 + month * 100 + day).cast(pl.Int64).cast(pl.String)
    dates = digits.str.zfill(8).str.to_date("%Y%m%d", strict=False)
    return np.where(year >= 1, as_floats(dates.to_physical()), np.nan)
