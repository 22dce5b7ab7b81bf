"""Parse dates and times in their usual spellings, as days since 1970."""

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from fairsift._arrays import Bools, Floats
from fairsift._scoring import FIRST_YEAR, MICROSECONDS_A_DAY, parse_date

# No date of birth is taken to be more than this many years ago.
_OLDEST_AGE = 125


@dataclass(frozen=True)
class Dates:
    """The `values` of some texts with the day first (True) and with the month first (False).

    A text that is no date is NaN. `short` marks those with a two-digit year, and `months` those
    that name no day.
    """

    values: dict[bool, Floats]
    short: Bools
    months: Bools


def read_dates(texts: pl.Series, first_year: int = FIRST_YEAR) -> Dates:
    """Parse the texts. A time becomes a fraction of a day, in UTC if it states an offset."""
    found = chain.from_iterable(parse_date(text, first_year) for text in texts.to_list())
    day_first, month_first, short, months = np.fromiter(found, np.float64).reshape(-1, 4).T
    return Dates({True: day_first, False: month_first}, short > 0, months > 0)


def period_end(text: str, start: float) -> float:
    """Return the last moment of the month or day that a date names, or a time unchanged."""
    if ":" in text:
        return start
    end = start + 1
    if read_dates(pl.Series([text])).months[0]:
        next_month = np.datetime64(int(start), "D").astype("datetime64[M]") + 1
        end = float(next_month.astype("datetime64[D]").astype(int))
    return math.nextafter(end, start)


def first_year_of_past(days: Floats, this_year: int) -> int:
    """Choose the start of the century that keeps two-digit years past and close together."""
    years = np.unique((days.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 70) % 100)
    gaps = np.diff(years, append=years[0] + 100)
    last = this_year - (this_year - years[gaps.argmax()]) % 100
    first = int(last - 100 + gaps.max())
    return first if first >= this_year - _OLDEST_AGE else this_year - 99


def days_from(whole_days: Floats, microseconds: Floats) -> Floats:
    """Return days since 1970, rounded in the same way for a text and for a timestamp."""
    carried, rest = np.divmod(microseconds, MICROSECONDS_A_DAY)
    return whole_days + carried + rest / MICROSECONDS_A_DAY
