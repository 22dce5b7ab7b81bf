"""Convert the dates of SAS, Stata and SPSS, which are numbers with a date's display format."""

import re
from typing import NamedTuple

import polars as pl

from fairsift._io.table.infer import nameless

_SECOND, _DAY = 10**6, 86_400 * 10**6
_FIRST_YEAR, _WEEKS = 1960, 52
_SINCE_1960, _SINCE_1582 = -3_653 * _DAY, -141_428 * _DAY


class _Clock(NamedTuple):
    """A family of display `formats` whose numbers count steps from a `start`.

    `step` is in microseconds, and `start` is in microseconds since 1970.
    """

    formats: str
    step: int
    start: int = _SINCE_1960


_CLOCKS = {
    "Stata": (_Clock(r"%-?t?d", _DAY), _Clock(r"%-?t[cC]", 1000)),
    "SAS": (
        _Clock(
            r"DATETIME|DATEAMPM|MDYAMPM|NLDATM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)"
            r"|(B|E|IS)8601(DT|DN|DZ|DX|LX)|EURDFDT",
            _SECOND,
        ),
        _Clock(
            r"(DATE|DAY|YEAR|MONTH|MONNAME|DOWNAME|JULIAN|JULDAY|QTRR?|MINGUO|NENGO)[0-9.]*$"
            r"|DDMMYY|MMDDYY|YYMM|MMYY|MONYY|YYMON|YYQ|WORDDAT|WEEK|NLDATE|EURDF|(B|E|IS)8601DA",
            _DAY,
        ),
    ),
    "SPSS": (_Clock(r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS", _SECOND, _SINCE_1582),),
}
# Stata also counts weeks, months, quarters and half-years. A count of years stays a number.
_STATA_PERIODS = {"w": _WEEKS, "m": 12, "q": 4, "h": 2}


def with_dates(column: pl.Series, maker: str, display: str) -> pl.Series:
    """Convert a column to dates if its format says so. pyreadstat converts only common formats."""
    if column.dtype == pl.Date and display.upper().startswith("DTDATE"):
        # This format counts seconds, which pyreadstat takes for days.
        column = column.to_physical().cast(pl.Int64) - _SINCE_1960 // _DAY
    if not column.dtype.is_numeric():
        return column
    numbers = nameless(column).cast(pl.Float64)
    if maker == "Stata" and (period := re.match(r"%-?t([wmqh])", display)):
        return _period_starts(numbers, _STATA_PERIODS[period[1]]).alias(column.name)
    for clock in _CLOCKS[maker]:
        if re.match(clock.formats, display if maker == "Stata" else display.upper()):
            ticks = (numbers * clock.step + clock.start).cast(pl.Int64, strict=False)
            return ticks.cast(pl.Datetime("us")).alias(column.name)
    return column


def _period_starts(numbers: pl.Series, in_a_year: int) -> pl.Series:
    years, periods = numbers // in_a_year + _FIRST_YEAR, numbers % in_a_year // 1
    months = periods * 0 if in_a_year == _WEEKS else periods * (12 // in_a_year)
    digits = (years * 10_000 + (months + 1) * 100 + 1).cast(pl.Int64, strict=False)
    starts = digits.cast(pl.String).str.to_date("%Y%m%d", strict=False)
    if in_a_year != _WEEKS:
        return starts
    return (starts.to_physical() + 7 * periods.cast(pl.Int32, strict=False)).cast(pl.Date)
