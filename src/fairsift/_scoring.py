"""Turning raw rows into a fitted model's scores, decisions and reasons for refusal.

A `ColumnSpec` holds all that was learnt about a column from the training rows. With it, each cell
is read and coded on its own, so a row's score never depends on the other rows of its batch.

An exported service holds a copy of this file. It therefore imports only NumPy and the standard
library, and pandas or Polars where a model takes such a frame.
"""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class ScoringError(ValueError):
    """Rows that cannot be scored. The message names the cause and the fix."""


class UnreadableCellError(ScoringError):
    """A cell that is neither missing nor a value of its column's kind."""


# Labels

# What programs write for a missing value. These are never a category.
ALWAYS_MISSING = (
    "", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N",
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
    "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#EXTERNAL!", "#PYTHON!",
    "#TIMEOUT!", "#GETTING_DATA",
)  # fmt: skip
# These, in any case, are missing values in a column of numbers or dates. In a categorical column
# they are ordinary levels.
PLACEHOLDERS = (
    "?", "??", "na", "n/a", "n.a.", "nan", "none", "null", "nil", "missing", "unknown",
    ".", "..", "-", "--", "\u2013", "\u2014", "0000-00-00",
)  # fmt: skip
# Matches a label that is a number. One with a leading zero is a code, so 007 differs from 7.
NUMERIC_LABEL = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]*)?|\.[0-9]+)")
# Maps each spelling of a boolean to its equivalent.
OTHER_TRUTH = {"1": "true", "0": "false", "true": "1", "false": "0"}
# Matches the start of text that a spreadsheet would run as a formula, unless a quote precedes it.
FORMULA = r"(?:[\t\r]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])"
_ESCAPED = re.compile(rf"'+{FORMULA}")


def fold(text: str) -> str:
    """Normalise text for comparison, ignoring case, spacing and Unicode form."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        text = text.replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.casefold().split())


def label_text(value: object) -> str:
    """Format a value as a label, such as "1" for 1.0. A missing value gives ""."""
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
    """Return a key that is equal for different spellings of one label.

    Examples are `Female` and `female `, `1` and `1.0`, and `No` and `No.`.
    """
    text = fold(label_text(value))
    if NUMERIC_LABEL.fullmatch(text):
        whole, _, fraction = text.partition(".")
        if fraction.strip("0"):
            # pandas writes a single-precision 0.1 as 0.10000000149011612.
            is_single = len(fraction) > 8 > len(whole) and float(np.float32(text)) == float(text)
            return label_text(np.float32(text) if is_single else float(text))
        return str(int(whole)) if whole.strip("+-") else "0"
    return text[:-1] if text.endswith(".") and text[-2:-1].isalnum() else text


def level_finder(levels: Sequence[str]) -> Callable[[str], int | None]:
    """Return a function that maps a label to the position of the level it matches, or None.

    Labels are compared by `label_key`. A code also matches without its leading zeros, which
    spreadsheets drop, and 1 and 0 match True and False.
    """
    known: dict[str, int] = {}
    for position, level in enumerate(levels):
        known.setdefault(label_key(_cell_text(level)), position)
    if known.keys() <= {"0", "1"} or known.keys() <= {"false", "true"}:
        known |= {OTHER_TRUTH[key]: position for key, position in known.items()}
    unpadded: dict[str, list[int]] = {}
    for key, position in known.items():
        if key.isdigit():
            unpadded.setdefault(key.lstrip("0"), []).append(position)

    def find(label: str) -> int | None:
        key = label_key(label)
        padded = unpadded.get(key.lstrip("0"), [])
        return known.get(key, padded[0] if len(padded) == 1 else None)

    return find


def _cell_text(cell: object) -> str:
    """Return a cell's text, without the ="..." or leading quote that protects it in Excel."""
    text = label_text(cell).replace("\0", "").strip()
    if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
        return text[2:-1]
    return text[1:].strip() if text.startswith("'") and _ESCAPED.match(text) else text


# Numbers

CURRENCY = re.compile(
    r"(?:US|AU?|CA?|NZ|HK|R|S)?[$\xa2-\xa5\u058f\u060b\u09f2\u09f3\u0e3f\u17db\u20a0-\u20c0]"
    r"|kr\.?|zł|Kč|Rs\.?|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
)
CLOCK_UNIT, DURATION_UNIT = "hours", "days"
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
# Matches a unit that scales its number, as in 12k.
_MULTIPLIER = re.compile(r"(?i)k|m|mm|mn|mio|b|bn|thousands?|millions?|billions?|lakhs?|crores?")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_DURATION = re.compile(r"(-?[0-9]+) days?,? \+?([0-9]{1,2}:[0-9:.]+)")
# Matches a unit that follows a number. With no space before it, it needs two or more lower-case
# letters, since text such as 12A is more often a code.
_WORD = r" (?:[^\W\d_]|°)(?:[^\W\d_]|[/°23]){0,11}|[a-z]{2,6}"
_WRITTEN_NUMBER = re.compile(
    rf"([-+(]?)(?:({CURRENCY.pattern}) *([-+(]?))?"
    r"([0-9.,](?:[0-9.,' \u2019]*[0-9.,])?|(?i:infinity|inf)|∞)([eE][-+]?[0-9]+)?"
    rf"([-)]?)(?: *({CURRENCY.pattern})| ?(%)|({_WORD}))?([-)]?)"
)
# The sign that each pair of leading and trailing marks gives. Accountants write -5 as (5) or 5-.
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("(", ")"): "-", ("", "-"): "-"}
# The valid digit groupings for each decimal mark. Groups of two are India's lakhs and crores.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other} '\u2019][0-9]{{3}})+{lakhs})(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+"
    )
    for mark, other, lakhs in ((".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", ""))
}
_UNGROUPED = {".": str.maketrans("", "", ", '\u2019"), ",": str.maketrans(",", ".", ". '\u2019")}


class WrittenNumber(NamedTuple):
    """The parts of a number such as `-$1,200.50`. A unit that is a word keeps its leading space."""

    sign: str
    digits: str
    exponent: str
    unit: str

    def value(self, decimal: str) -> float:
        """Return the number under this decimal mark, or NaN if its digits rule that mark out."""
        if _DIGITS[decimal].fullmatch(self.digits):
            return float(self.sign + self.digits.translate(_UNGROUPED[decimal]) + self.exponent)
        return math.nan if self.digits[0] in "0123456789.," else float(f"{self.sign}inf")


def split_number(text: str) -> WrittenNumber | None:
    """Split text into the parts of a number, or return None if it is not one.

    The number may have thousands separators, and a currency, a unit or a percent sign.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2013", "-")
    if not (found := _WRITTEN_NUMBER.fullmatch(text)):
        return None
    lead, before, inner, digits, exponent, end, after, percent, word, tail = found.groups("")
    sign = _SIGNS.get((lead + inner, end + tail))
    if sign is None or (percent and exponent) or (before and (percent or word)):
        return None
    if word and digits[-1] not in "0123456789":
        return None
    # A percentage is parsed with "e-2", which gives exactly the float that a spreadsheet stores.
    # Dividing by 100 does not.
    return WrittenNumber(
        sign, digits, "e-2" if percent else exponent, before or after or percent or word
    )


def clock_hours(text: str) -> float:
    """Convert a time such as 8:30 to hours, or return NaN for other text."""
    found = _CLOCK.fullmatch(text)
    hours, minutes, seconds = map(float, found.groups("0")) if found else [math.nan] * 3
    return hours + minutes * (1 / 60) + seconds * (1 / 3600)


def is_known_unit(unit: str, units: Sequence[str] | None) -> bool:
    """Return whether `unit` is compatible with the `units` that a column had in training.

    A currency is accepted if training had no unit. If `units` is None, they were not recorded, and
    any unit is accepted that is not a multiplier.
    """
    if units is None:
        return not _MULTIPLIER.fullmatch(unit)
    if not units:
        return bool(CURRENCY.fullmatch(unit))
    return _unit_key(unit) in map(_unit_key, units)


def _unit_key(unit: str) -> str:
    """Normalise a unit. `USD` equals `$` and `Month` equals `months`, but `m` is not `M`."""
    unit = _SAME_CURRENCY.get(unit, unit)
    if len(unit) == 1:
        return unit
    return unit.casefold().removesuffix("s") if len(unit) > 2 else unit.casefold()


# Dates

# By default, a two-digit year falls in the hundred years that start with this one.
FIRST_YEAR = 1940
MICROSECONDS_A_DAY = 86_400_000_000
_EPOCH = dt.datetime(1970, 1, 1)
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS, start=1)
    for length in (3, 4, len(name))
}
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:[0-5]\d(?:\.\d{1,6})?", re.ASCII)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)([0-9]{1,2}):([0-5][0-9])(?::([0-6][0-9](?:[.,][0-9]+)?))?"
    r" ?([ap]m)? ?(?:z|utc|gmt)?(?:([-+])([0-9]{2}):?([0-9]{2})?)?$"
)
_D, _M, _NAME = r"(?P<d>[0-9]{1,2})", r"(?P<m>[0-9]{1,2})", r"(?P<m>[a-z]{3,9})\.?"
_Y, _ANY_Y, _TH = r"(?P<y>[12][0-9]{3})", r"(?P<y>[0-9]{4}|[0-9]{2})", r"(?:st|nd|rd|th|\.)?"
# The patterns of dates, each with whether its day and month could be the other way round.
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
# Matches the start of a date such as 25.03.2024, which by convention has the day first.
DOTTED_DATE = re.compile(r"^[0-9]{1,2}\.")


class WrittenDate(NamedTuple):
    """A date's day-first and month-first readings, in days since 1970, or NaN if invalid."""

    day_first: float = math.nan
    month_first: float = math.nan
    has_short_year: bool = False
    lacks_day: bool = False


def parse_date(text: str, first_year: int = FIRST_YEAR) -> WrittenDate:
    """Parse a date in any common format. A time of day adds a fraction of a day, in UTC."""
    if _ISO_TIME.fullmatch(text):
        try:
            since = dt.datetime.fromisoformat(text) - _EPOCH
        except ValueError:
            return WrittenDate()
        days = since.days + (since.seconds * 10**6 + since.microseconds) / MICROSECONDS_A_DAY
        return WrittenDate(days, days)
    text = fold(text)
    if ":" not in text or not (time := _TIME.search(text)):
        return _parse_day(text, first_year)
    day = _parse_day(text[: time.start()], first_year)
    carried, rest = divmod(_microseconds(*time.groups("")), MICROSECONDS_A_DAY)
    first, second = (days + carried + rest / MICROSECONDS_A_DAY for days in day[:2])
    return WrittenDate(first, second, day.has_short_year, day.lacks_day)


@lru_cache(2**15)
def _parse_day(text: str, first_year: int) -> WrittenDate:
    text = _WEEKDAY.sub("", text)
    for pattern, may_swap in _SPELLINGS:
        if found := re.fullmatch(pattern, text):
            parts, is_short = found.groupdict(), len(found["y"]) == 2
            year = (
                first_year + (int(parts["y"]) - first_year) % 100 if is_short else int(parts["y"])
            )
            month = int(parts["m"]) if parts["m"].isdigit() else _MONTH_NUMBERS.get(parts["m"], 0)
            day = int(parts.get("d", 1))
            days = _days(year, month, day)
            swapped = _days(year, day, month) if may_swap else days
            return WrittenDate(days, swapped, is_short, "d" not in parts)
    return WrittenDate()


def _days(year: int, month: int, day: int) -> float:
    try:
        return float((dt.datetime(year, month, day) - _EPOCH).days)
    except ValueError:
        return math.nan


def _microseconds(
    hour: str, minute: str, second: str, half: str, sign: str, zone_hour: str, zone_minute: str
) -> float:
    """Convert a time's parts to microseconds from midnight UTC. `half` is "am", "pm" or ""."""
    if int(hour) > 24:
        return math.nan
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    offset = int(zone_hour or 0) * 60 + int(zone_minute or 0)
    minutes = hours * 60 + int(minute) + (offset if sign == "-" else -offset)
    return minutes * 60e6 + round(float(second.replace(",", ".") or 0) * 1e6)


# Reading a column

_TRUTH = {"true": 1.0, "false": 0.0}
# A column whose training values stay within this size is taken to hold fractions, so it accepts
# `12%` as 0.12. The bound is a judgement.
_LARGEST_FRACTION = 2
# Text that can be a category in training, but that pandas.read_csv reads as missing by default.
_BLANKED_BY_PANDAS = ("NA", "None", "#NA", "#N/A N/A", "-NaN", "-nan")
# A column gets a warning if more than this share of its values are new categories or far out of
# range. The share is a judgement.
_MOST_UNKNOWN_SHARE = 0.2


@dataclass(frozen=True)
class ColumnSpec:
    """Plain data that says how to read one column's cells, and how to code them for the model."""

    name: str
    # "numeric", "date" or "categorical"; or "other", for cells that only the model reads.
    kind: str
    # The user's codes for a missing value, and the ranges of numbers or days that they cover.
    missing: Sequence[str] = ()
    missing_spans: Sequence[Sequence[float]] = ()
    # How training's cells were written. `units` is None if they were not recorded, and `day_first`
    # is None if the order of day and month is unknown.
    decimal: str = "."
    units: Sequence[str] | None = ()
    day_first: bool | None = None
    first_year: int = FIRST_YEAR
    levels: Sequence[str] = ()

    # Statistics of the training rows. `bounds` is a range that contains all of their numbers.
    missing_share: float | None = None
    bounds: Sequence[float] = ()
    is_from_file: bool = False
    # Whether many values belonged to a single person. Such values are left out of `levels`.
    is_personal: bool = False
    # The names that pandas and Polars would give to a duplicate of this column in a file.
    repeated_as: Sequence[str] = ()

    # How the column is coded: "number", "date", "text", "one-hot" or "lookup"; or "given", for
    # numbers and dates that keep the type or the spelling of the user's own cells.
    coding: str = "number"
    # The names of the model's inputs from this column. A number's second input, if it has one, is a
    # missing-value indicator.
    inputs: Sequence[str] = ()
    # The type of the input in a frame: its `name`, and its `categories` or `arguments`.
    dtype: Mapping[str, Any] | None = None
    # The value that is imputed for a missing number or date, if any.
    fill: Any = None
    # For "one-hot", the level of each dummy, with -1 for missing. For "lookup", the model's value
    # for each level, then for a new level, then for a missing one. For "given", the texts that mean
    # missing but are still passed to the model as they are.
    values: Sequence[Any] = ()
    # Whether an unseen level, or an infinity, is passed to the model as it is.
    passes_new: bool = False
    # The type of the user's cells in training: "numbers", "booleans", "dates" or "text".
    holds: str | None = None
    # The pattern, for `str.format`, that writes a typed cell as the text that the model takes.
    text_format: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields, since a cached property holds a closure."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _missing_keys(self) -> set[str]:
        return {*map(label_key, self.missing)}

    @cached_property
    def _exact_levels(self) -> dict[str, int]:
        return {level: code for code, level in reversed([*enumerate(self.levels)])}

    @cached_property
    def _find_level(self) -> Callable[[str], int | None]:
        return level_finder(self.levels)


class Reading(NamedTuple):
    """One column's cells after parsing.

    For numbers and dates, `values` has floats or days since 1970, with NaN where missing. For
    categories it has positions in the spec's levels followed by the `new` ones, with -1 where
    missing. `cells` keeps the original series if the model may be given it.
    """

    values: Array
    cells: Any = None
    new: Sequence[Any] = ()

    def take(self, rows: Array) -> "Reading":
        cells = None if self.cells is None else _rows_of(self.cells, rows)
        return Reading(self.values[rows], cells, self.new)


def read_column(spec: ColumnSpec, cells: Any) -> tuple[Reading, Array]:
    """Parse a pandas or Polars series. Also return the positions of any unreadable cells."""
    cells = cells.alias("") if _is_polars(cells) else cells
    if spec.kind == "other":
        return Reading(np.zeros(len(cells)), cells), np.arange(0)
    if spec.kind == "categorical":
        return _read_levels(spec, cells), np.arange(0)
    values, is_done = _read_at_once(spec, cells)
    is_unread, is_percent = np.zeros((2, len(values)), bool)
    if not is_done.all():
        rest = np.flatnonzero(~is_done)
        distinct, places = distinct_cells(_rows_of(cells, rest))
        read_cell = _read_date if spec.kind == "date" else _read_number
        found = [*(read_cell(spec, cell) for cell in distinct), math.nan]
        is_unread[rest] = np.array([value is None for value in found])[places]
        values[rest] = np.array(found, np.float64)[places]
        if spec.units and "%" in spec.units:
            is_percent[rest] = np.array([*("%" in str(cell) for cell in distinct), False])[places]
    for first, last in spec.missing_spans:
        values[(first <= values) & (values <= last)] = np.nan
    if spec.units and "%" in spec.units and spec.bounds:
        # Among percentages of up to 30%, a bare 12 could mean 12% or 1200%, so it is refused.
        is_unread |= ~is_percent & np.isfinite(values) & (values > max(1, 2 * spec.bounds[1]))
    is_given = spec.coding == "given"
    return Reading(values, cells if is_given else None), np.flatnonzero(is_unread)


def _read_levels(spec: ColumnSpec, cells: Any) -> Reading:
    """Match each cell to a level, a missing value or a new level."""
    distinct, places = distinct_cells(cells)
    codes, new = [], list[Any]()
    for cell in distinct:
        code = spec._exact_levels.get(label_text(cell))
        if code is None or spec.missing:
            text = _cell_text(cell)
            if label_key(text) in spec._missing_keys:
                code = -1
            elif code is None:
                code = -1 if text in ALWAYS_MISSING else spec._find_level(text)
        if code is None:
            code = len(spec.levels) + len(new)
            new.append(cell)
        codes.append(code)
    return Reading(np.array([*codes, -1], np.int32)[places], None, new)


def _read_at_once(spec: ColumnSpec, cells: Any) -> tuple[Array, Array]:
    """Convert the cells that can be read by a vectorised cast, and return a mask of them."""
    name, everywhere = _type_name(cells).lower(), np.ones(len(cells), bool)
    times = ("datetime", "timestamp") if spec.kind == "date" else ("timedelta", "duration")
    if name.startswith(times) or (name, spec.kind) == ("date", "date"):
        return _days_of(cells, "M8[us]" if spec.kind == "date" else "m8[us]"), everywhere
    if spec.kind == "numeric" and name.startswith(("int", "uint", "float", "double")):
        values = _floats_of(cells)
        return _as_written(values) if name.startswith(("float32", "float[")) else values, everywhere
    if spec.kind == "numeric" and _is_polars(cells) and name == "string":
        if spec.decimal == ",":
            cells = cells.str.replace_many([".", ","], ["?", "."])
        values = _floats_of(cells)
        return values, ~np.isnan(values)
    return np.full(len(cells), np.nan), ~everywhere


def _read_number(spec: ColumnSpec, cell: Any) -> float | None:
    """Parse one cell as a number. Return NaN if it is missing, and None if it is unreadable."""
    if isinstance(cell, str):
        if spec.decimal == "." and _PLAIN_NUMBER.fullmatch(cell):
            return float(cell)
    elif isinstance(cell, dt.timedelta):
        return cell / dt.timedelta(days=1)
    elif isinstance(cell, int | float | Decimal | np.number) and not isinstance(cell, bool):
        return float(str(cell))
    text = _cell_text(cell)
    if (number := split_number(text)) and not math.isnan(value := number.value(spec.decimal)):
        if not number.unit or _takes_unit(spec, number.unit.strip()):
            return value
    elif text.lower() in _TRUTH and max(map(abs, spec.bounds), default=1) <= 1:
        return _TRUTH[text.lower()]
    elif not math.isnan(hours := clock_hours(text)) and _takes_unit(spec, CLOCK_UNIT):
        return hours
    elif (found := _DURATION.fullmatch(text)) and _takes_unit(spec, DURATION_UNIT):
        return int(found[1]) + round(clock_hours(found[2]) * 3.6e9) / MICROSECONDS_A_DAY
    return math.nan if _is_missing(spec, text) else None


def _takes_unit(spec: ColumnSpec, unit: str) -> bool:
    if unit == "%" and not spec.units:
        return max(map(abs, spec.bounds), default=0) <= _LARGEST_FRACTION
    return _is_known_unit(unit, None if spec.units is None else tuple(spec.units))


_is_known_unit = lru_cache(256)(is_known_unit)


def _read_date(spec: ColumnSpec, cell: Any) -> float | None:
    """Parse one cell as days since 1970: NaN if missing, and None if unreadable or ambiguous."""
    text = _cell_text(cell)
    readings = parse_date(text, spec.first_year)[:2]
    if spec.day_first is not None or DOTTED_DATE.match(text):
        readings = readings[1:] if spec.day_first is False else readings[:1]  # type: ignore[assignment]
    possible = {days for days in readings if not math.isnan(days)}
    if len(possible) == 1:
        return possible.pop()
    return math.nan if _is_missing(spec, text) else None


def _is_missing(spec: ColumnSpec, text: str) -> bool:
    is_usual = text in ALWAYS_MISSING or text.lower() in PLACEHOLDERS
    return is_usual or label_key(text) in spec._missing_keys


def _fix_for(spec: ColumnSpec, text: str) -> str:
    """Return advice, for an error message, on what to put in place of an unreadable cell."""
    if spec.kind == "date":
        if spec.day_first is not None:
            first = "day" if spec.day_first else "month"
            return f"Give a date there, as 2024-03-31 or with the {first} first"
        is_ambiguous = not math.isnan(parse_date(text).day_first)
        cause = "Either the day or the month may come first. " * is_ambiguous
        return f"{cause}Give a date there, as 2024-03-31"
    number = split_number(text)
    if number and math.isnan(number.value(spec.decimal)):
        return f"Give a number there, with {spec.decimal!r} before its decimals"
    if spec.units and "%" in spec.units:
        return "Give a percentage there, such as 12%, or a fraction, such as 0.12"
    if number and spec.units:
        return f"Give a number there, in {' or '.join(spec.units)} as in training"
    return "Give a number there" + ", with no unit, as in training" * bool(number)


def _shift_warning(spec: ColumnSpec, reading: Reading) -> str | None:
    """Return a warning if the column is much emptier than in training, or has many new values.

    A number is new if it lies outside training's range by more than that range's width.
    """
    values, is_categorical = reading.values, spec.kind == "categorical"
    known = values[values >= 0 if is_categorical else ~np.isnan(values)]
    n_empty, usual = len(values) - len(known), spec.missing_share or 0
    # The missing share must be over halfway from training's to 1, and unlikely to be chance.
    if n_empty > len(values) * (1 + usual) / 2 and usual**n_empty < 0.01:
        return (
            f"{spec.name!r} is empty in {n_empty:,} of {len(values):,} rows, which it seldom was "
            "in training, so the scores may be wrong. Check that the column arrives filled in."
        )
    if is_categorical:
        share = (known >= len(spec.levels)).sum() / len(values)
        was = f"It was trained on {', '.join(map(repr, spec.levels[:5]))}"
        was += " and more" * (len(spec.levels) > 5)
        if spec.is_personal and (share < 1 or not spec.levels or len(values) < 20):
            # New levels are expected here, since each new person has their own.
            return None
    elif spec.kind == "numeric" and spec.bounds:
        low, high = spec.bounds
        share = ((known < 2 * low - high) | (known > 2 * high - low)).sum() / len(values)
        was = f"It was trained on numbers from {low:g} to {high:g}"
    else:
        return None
    if share <= _MOST_UNKNOWN_SHARE:
        return None
    return (
        f"{share:.0%} of the values in {spec.name!r} are new to the model, so its scores may be "
        f"wrong. {was}. Check that the column is coded as it was then."
    )


def position_of(spec: ColumnSpec, names: Sequence[str]) -> int:
    """Return the column's position among `names`. Raise if it is absent or duplicated.

    An exact match is preferred. Without one, case and spacing are ignored.
    """
    found = [place for place, name in enumerate(names) if name == spec.name]
    found = found or [place for place, name in enumerate(names) if fold(name) == fold(spec.name)]
    if not found:
        near = get_close_matches(spec.name, names, n=1, cutoff=0.75)
        fix = f"Did you mean {near[0]!r}?" if near else "Add it."
        raise ScoringError(f"The rows lack the column {spec.name!r}, which the model needs. {fix}")
    repeats = [name for name in spec.repeated_as if name in names]
    if len(found) > 1 or repeats:
        renamed = f", one of which was renamed {repeats[0]!r}" if repeats else ""
        raise ScoringError(
            f"The rows have more than one column named {spec.name!r}{renamed}. Keep the one that "
            "the model is to read, and rename or drop the others."
        )
    return found[0]


def _refuse_blanked_level(spec: ColumnSpec, cells: Any) -> None:
    """Raise if pandas seems to have read one of the column's categories as missing."""
    if not spec.is_from_file or _is_polars(cells):
        return
    levels = [level for level in _BLANKED_BY_PANDAS if level in spec._exact_levels]
    if levels and cells.isna().any() and not cells.isin(levels).any():
        raise ScoringError(
            f"{spec.name!r} has missing values, but pandas also reads its category "
            f"{levels[0]!r} as missing. "
            'Read files with keep_default_na=False, and give "" for a missing value.'
        )


# The series of pandas and Polars

# NumPy's types that cannot hold a missing value.
_LACKS_NULL = re.compile(r"u?int[0-9]+|bool")


def _is_polars(cells: Any) -> bool:
    return not hasattr(cells, "iloc")


def _type_name(cells: Any) -> str:
    return type(cells.dtype).__name__ if _is_polars(cells) else str(cells.dtype)


def _rows_of(cells: Any, rows: Array) -> Any:
    return cells.gather(rows) if _is_polars(cells) else cells.iloc[rows]


def named_series(frame: Any) -> list[tuple[str, Any]]:
    """Return each column of a pandas or Polars frame with its name."""
    if _is_polars(frame):
        return [(cells.name, cells) for cells in frame.get_columns()]
    return [(str(name), cells) for name, cells in frame.items()]


def distinct_cells(cells: Any) -> tuple[list[Any], Array]:
    """Factorise a series into its distinct cells and each row's position there, -1 for null."""
    if not _is_polars(cells):
        places, distinct = cells.factorize()
        own_type = getattr(distinct, "categories", distinct).dtype
        is_single = str(own_type).lower() in ("float32", "float[pyarrow]")
        return list(distinct.to_numpy(np.float32)) if is_single else distinct.tolist(), places
    if _type_name(cells) in ("Categorical", "Enum"):
        cells = cells.cast(str)
    if _type_name(cells) == "String":
        distinct = cells.drop_nulls().unique()
        codes = cells.cast(import_module("polars").Enum(distinct)).to_physical().cast(int)
        return distinct.to_list(), codes.fill_null(-1).to_numpy()
    objects = cells.to_numpy() if _type_name(cells) == "Float32" else cells.to_list()
    known = {None: -1}
    places = np.array([known.setdefault(cell, len(known) - 1) for cell in objects], np.intp)
    return [*known][1:], places


def _floats_of(cells: Any) -> Array:
    if _is_polars(cells):
        return np.array(cells.cast(float, strict=False).to_numpy())
    return cells.to_numpy(np.float64, copy=True, na_value=np.nan)


def _as_written(values: Array) -> Array:
    """Round single-precision numbers, in place, to their shortest decimal form.

    A float32 0.1 then equals the 0.1 that is read from a file.
    """
    rows = np.flatnonzero(np.isfinite(values) & (values != 0))
    powers = np.floor(np.log10(np.abs(values[rows])))
    for digits in 6, 7, 8, 9:
        exact, shift = values[rows], digits - 1 - powers
        up, down = 10 ** np.maximum(shift, 0), 10 ** np.maximum(-shift, 0)
        rounded = np.round(exact * up / down) * down / up
        with np.errstate(over="ignore"):
            is_same = rounded.astype(np.float32) == exact
        values[rows[is_same]] = rounded[is_same]
        rows, powers = rows[~is_same], powers[~is_same]
    return values


def _days_of(cells: Any, unit: str) -> Array:
    """Convert timestamps to days since 1970, or durations to days."""
    if _is_polars(cells):
        times = cells.to_numpy().astype(unit)
    else:
        cells = cells.dt.tz_convert(None) if getattr(cells.dt, "tz", None) else cells
        times = cells.to_numpy(unit, na_value=np.array("NaT", unit)[()])
    days, rest = np.divmod(times.astype(np.int64), MICROSECONDS_A_DAY)
    return np.where(np.isnat(times), np.nan, days + rest / MICROSECONDS_A_DAY)


def _series(values: Any, dtype: Mapping[str, Any] | None, container: str) -> Any:
    """Build a series of the `dtype` that the model was trained on, widened to fit the values.

    New categories are appended, and a pandas integer type becomes float if a list has a null.
    """
    library, known = import_module(container), dtype and dtype.get("categories")
    is_polars = container == "polars"
    wanted: Any = dtype and dtype["name"]
    if known is not None:
        known = [*known, *sorted({*values}.difference([None, *known]), key=str)]
        wanted = library.Enum(known) if is_polars else _categorical_type(dtype["ordered"], *known)  # type: ignore[index]
    elif dtype and is_polars:
        wanted = getattr(library, wanted)(*dtype.get("arguments", ()))
    if is_polars:
        found = library.Series(values, strict=False, nan_to_null=True)
        return found if wanted is None else found.cast(wanted)
    if str(wanted).startswith("decimal"):
        # pandas cannot make pyarrow's decimal type from its name.
        wanted, values = (
            object,
            [None if each is None or each != each else Decimal(str(each)) for each in values],
        )
    if isinstance(values, list):
        wanted = float if None in values and _LACKS_NULL.fullmatch(str(wanted)) else wanted
        values = [np.nan if value is None else value for value in values]
    elif values.dtype.kind == "M" and (
        zone := getattr(library.api.types.pandas_dtype(wanted), "tz", None)
    ):
        values = library.DatetimeIndex(values, tz="UTC").tz_convert(zone)
    return library.Series(values, dtype=wanted)


@lru_cache(256, typed=True)
def _categorical_type(ordered: bool, *levels: Any) -> Any:
    """Build a pandas categorical type. It is cached, as that is slower than coding a sample."""
    return import_module("pandas").CategoricalDtype(list(levels), ordered)


def _looked_up(table: list[Any], codes: Array, dtype: Any, container: str) -> Any:
    """Build the series `table[codes]`, whose type depends only on the entries that occur."""
    codes = codes % len(table)
    is_used = np.bincount(codes, minlength=len(table)) > 0
    used = _series([table[code] for code in np.flatnonzero(is_used)], dtype, container)
    places = (np.cumsum(is_used) - 1)[codes]
    return (
        used.gather(places) if container == "polars" else used.take(places).reset_index(drop=True)
    )


# Coding: from what was read to what the model takes

# The limit on rows times inputs in a batch, which is 200 MB of floats.
_MOST_CELLS_AT_ONCE = 25_000_000


def model_inputs(specs: Sequence[ColumnSpec], readings: Sequence[Reading], container: str) -> Any:
    """Code the readings as the model's input, in a `container`: "array", "pandas" or "polars"."""
    blocks = [coded(*each, container) for each in zip(specs, readings, strict=True)]
    if container == "array":
        return np.column_stack(blocks)
    library, names = import_module(container), [name for spec in specs for name in spec.inputs]
    if all(spec.dtype is None and spec.coding in ("number", "one-hot") for spec in specs):
        if container == "polars":
            return library.DataFrame(np.column_stack(blocks), names, orient="row")
        return library.DataFrame(np.column_stack(blocks), columns=names, copy=False)
    columns = (each for block in blocks for each in (block.T if block.shape[1:] else [block]))
    return library.DataFrame(dict(zip(names, columns, strict=True)))


def coded(spec: ColumnSpec, reading: Reading, container: str) -> Any:
    """Code one column for the model, as a series or as an array with a column for each input."""
    if spec.coding == "one-hot":
        return (reading.values[:, None] == np.array(spec.values, np.int32)).astype(np.float64)
    if spec.coding == "lookup":
        *known, new, missing = spec.values
        table = [*known, *(_new_value(spec, cell, new) for cell in reading.new), new, missing]
        if container == "array" or (spec.dtype is None and spec.holds is None):
            return np.array(table, np.float64)[reading.values]
        return _looked_up(table, reading.values, spec.dtype, container)
    if spec.kind == "other":
        cells = reading.cells
        return cells if _is_polars(cells) else cells.reset_index(drop=True)
    values = _filled(spec, reading.values)
    if spec.coding == "number" and spec.dtype is None:
        is_marked = len(spec.inputs) > 1
        return np.column_stack([values, ~np.isfinite(reading.values)]) if is_marked else values
    if spec.holds == "text" or (spec.dtype or {}).get("name") == "object":
        return _cell_by_cell(spec, reading, values, container)
    if _can_pass(spec, reading, values, container):
        return reading.cells if container == "polars" else reading.cells.reset_index(drop=True)
    dtype = None if _misfits(spec, reading, container).any() else spec.dtype
    return _series(_typed_values(spec, values), dtype, container)


def _filled(spec: ColumnSpec, values: Array) -> Array:
    """Impute missing and infinite numbers with `spec.fill`, if that is a number.

    Otherwise an infinity becomes NaN, unless the spec `passes_new`.
    """
    if spec.fill is None or isinstance(spec.fill, str):
        return values if spec.passes_new else np.where(np.isinf(values), np.nan, values)
    return np.where(np.isfinite(values), values, spec.fill)


def _can_pass(spec: ColumnSpec, reading: Reading, values: Array, container: str) -> bool:
    """Return whether the model can be given the user's series unchanged.

    It can if the series has training's type, and no cell needs to be made missing or imputed.
    """
    cells = reading.cells
    if (
        cells is None
        or _is_polars(cells) != (container == "polars")
        or type_of(cells) != spec.dtype
    ):
        return False
    if not np.array_equal(values, reading.values, equal_nan=True):
        return False
    blanks = np.flatnonzero(np.isnan(values))
    return not len(blanks) or bool(np.isnan(_read_at_once(spec, _rows_of(cells, blanks))[0]).all())


def type_of(cells: Any) -> dict[str, Any]:
    """Describe a series' type as plain data. Categorical types are not supported."""
    settings = ("time_unit", "time_zone", "precision", "scale") if _is_polars(cells) else ()
    arguments = [getattr(cells.dtype, name) for name in settings if hasattr(cells.dtype, name)]
    return {"name": _type_name(cells)} | ({"arguments": arguments} if arguments else {})


def _typed_values(spec: ColumnSpec, values: Array) -> Array:
    """Convert days to NumPy's timestamps or durations if the column holds those."""
    is_duration = (spec.dtype or {}).get("name", "").lower().startswith(("timedelta", "duration"))
    if spec.kind != "date" and not is_duration:
        return values
    return np.round(values * MICROSECONDS_A_DAY).astype("m8[us]" if is_duration else "M8[us]")


def _new_value(spec: ColumnSpec, cell: Any, otherwise: Any) -> Any:
    """Convert an unseen level to the type that the model was trained on, or give `otherwise`."""
    if not spec.passes_new or spec.holds == "booleans":
        return otherwise
    if spec.holds != "numbers":
        return label_text(cell) if spec.holds == "text" else cell
    text = _cell_text(cell)
    if not _PLAIN_NUMBER.fullmatch(text):
        return otherwise
    return int(float(text)) if float(text).is_integer() else float(text)


def _cell_by_cell(spec: ColumnSpec, reading: Reading, values: Array, container: str) -> Any:
    """Code numbers or dates for a model that takes them as text or as Python objects.

    A cell that already has the right value and type is passed on as it is, unless it is a date.
    """
    if reading.cells is None:
        distinct, places = np.unique(values, return_inverse=True)
        table = [_plain_value(spec, value) for value in distinct]
        return _looked_up(table, places, spec.dtype, container)
    cells, places = distinct_cells(reading.cells)
    read, wanted = np.full((2, len(cells) + 1), np.nan)
    read[places], wanted[places] = reading.values, values
    table = []
    for cell, before, after in zip([*cells, None], read.tolist(), wanted.tolist(), strict=True):
        is_kept = before == after and isinstance(cell, str) == (spec.holds == "text")
        # Dates are always rebuilt, since a date does not equal a timestamp of the same day.
        is_kept &= spec.holds != "dates"
        is_kept |= isinstance(cell, str) and cell in spec.values
        table.append(cell if is_kept else _plain_value(spec, after))
    return _looked_up(table, places, spec.dtype, container)


def _plain_value(spec: ColumnSpec, value: float) -> Any:
    """Convert one parsed number or date to the text or object that the model was trained on."""
    if math.isnan(value):
        return spec.fill
    plain = _typed_values(spec, np.array(value)).item()
    if not (spec.dtype or {}).get("has_times", True):
        return plain.date()
    if spec.holds != "text":
        return int(plain) if isinstance(plain, float) and plain.is_integer() else plain
    if spec.text_format is None:
        return label_text(plain)
    text = spec.text_format.format(plain)
    return text.translate(str.maketrans(".,", ",.")) if spec.decimal == "," else text


def _misfits(spec: ColumnSpec, reading: Reading, container: str) -> Array:
    """Mark the rows whose value does not fit training's type, such as a null among integers.

    The result is 0 for the rows that fit. For a "lookup", it is 1 for missing and 2 for new.
    """
    name, values = (spec.dtype or {}).get("name", ""), reading.values
    is_whole = name.lower().startswith(("int", "uint"))
    lacks_null = container == "pandas" and bool(_LACKS_NULL.fullmatch(name))
    if spec.coding == "lookup":
        is_text = spec.holds == "text" and name != "category"
        is_new = (values >= len(spec.levels)) & (not is_text) & (spec.passes_new or lacks_null)
        return 2 * is_new + (values < 0) * (lacks_null and spec.values[-1] is None)
    if not is_whole or spec.holds == "text":
        return np.zeros(len(values), bool)
    values, limits = _filled(spec, values), np.iinfo(name.lower().partition("[")[0])
    fits = (values == values.round()) & (values >= limits.min) & (values <= limits.max)
    return ~fits & (lacks_null | ~np.isnan(values))


def in_batches(
    specs: Sequence[ColumnSpec],
    readings: Sequence[Reading],
    container: str,
    function: Callable[[Any], Array],
    keeps_types: bool = False,
) -> Array:
    """Apply a function to the model's inputs in batches, and return the results in row order.

    A missing value turns a pandas column of integers into floats. For a model that might notice,
    `keeps_types` puts such rows in separate batches, so each row gets the types it would have
    alone.
    """
    n_rows, width = len(readings[0].values), sum(len(spec.inputs) for spec in specs)
    groups = [np.arange(n_rows)]
    if keeps_types:
        misfits = [_misfits(*each, container) for each in zip(specs, readings, strict=True)]
        if misfits := [each for each in misfits if each.any()]:
            kinds = np.unique(np.column_stack(misfits), axis=0, return_inverse=True)[1].ravel()
            groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
    size = max(1, _MOST_CELLS_AT_ONCE // max(width, 1))
    batches = [rows[start : start + size] for rows in groups for start in range(0, len(rows), size)]

    def applied(part: Sequence[Reading]) -> Array:
        padded = _with_known_levels(specs, part) if keeps_types else part
        return function(model_inputs(specs, padded, container))[: len(part[0].values)]

    if len(batches) == 1:
        return applied(readings)
    found = np.concatenate([applied([each.take(rows) for each in readings]) for rows in batches])
    return found[np.argsort(np.concatenate(batches))]


def _with_known_levels(
    specs: Sequence[ColumnSpec], readings: Sequence[Reading]
) -> Sequence[Reading]:
    """Append a row with a known level if a text column has none in this batch.

    A step of a pipeline might otherwise infer a different type for the column.
    """
    lacks_level = [
        spec.coding == "lookup"
        and spec.holds == "text"
        and bool(spec.levels)
        and not ((each.values >= 0) & (each.values < len(spec.levels))).any()
        for spec, each in zip(specs, readings, strict=True)
    ]
    if not any(lacks_level):
        return readings
    padded = [each.take(np.append(np.arange(len(each.values)), 0)) for each in readings]
    for each in compress(padded, lacks_level):
        each.values[-1] = 0
    return padded


# Deciding

# Probabilities are rescaled to [INSET, 1 - INSET], so that 0 and 1 have finite log-odds.
INSET = 1e-4
# A contribution that is below the reference by no more than this is rounding error, not a reason.
_ROUNDING = 1e-9


def log_odds(scores: Array | float, score_kind: str) -> Array:
    """Convert probabilities to log-odds. Scores of any other kind are returned as they are."""
    scores = np.asarray(scores, np.float64)
    if score_kind != "probability":
        return scores
    inside = INSET + (1 - 2 * INSET) * scores
    return np.log(inside / (1 - inside))


def calibrated(scores: Array | float, score_kind: str, slope: float, intercept: float) -> Array:
    """Apply Platt scaling: the probability is expit(slope * log-odds + intercept)."""
    return np.exp(-np.logaddexp(0, -(slope * log_odds(scores, score_kind) + intercept)))


def is_label(labels: Any, wanted: Any) -> Array:
    """Return which labels equal `wanted`, as values or as text, since some models return text."""
    labels = np.ravel(labels)
    return (labels.astype(object) == wanted) | (labels.astype(str) == str(wanted))


def class_scores(estimator: Any, X: Any, score_kind: str, **keywords: Any) -> Array:
    """Return a scikit-learn classifier's score for each of its two classes, as (row, class).

    A regressor's amount stands for both.
    """
    if score_kind == "amount":
        return np.tile(np.ravel(estimator.predict(X, **keywords)).astype(np.float64), (2, 1)).T
    method = getattr(estimator, "predict_proba", None) or estimator.decision_function
    found = np.asarray(method(X, **keywords), np.float64)
    if score_kind == "probability":
        return found
    margins = found.reshape(len(found), -1)[:, -1]
    return np.column_stack([-margins, margins])


def summed_by_column(values: Array, sources: Sequence[str], columns: Iterable[str]) -> Array:
    """Sum the inputs' values by source column. `sources` names the column of each input."""
    places = ([p for p, source in enumerate(sources) if source == name] for name in columns)
    return np.column_stack([values[:, own].sum(axis=1, dtype=np.float64) for own in places])


@dataclass(frozen=True)
class ModelSpec:
    """Plain data that says how to feed a model, and how to turn its output into decisions.

    `labels` are the unfavourable and the favourable label. `score_kind` says whether the model's
    raw score is a "probability", a "margin" or only a "decision". `calibration` has the `slope` and
    `intercept` of any Platt scaling. A row is approved if its score, after that scaling, is above
    the `cutoff`. Without a cut-off, the model's own decisions are used. A score that is an "amount"
    makes no decision.
    """

    columns: Sequence[ColumnSpec]
    container: str
    labels: Sequence[Any]
    score_kind: str
    cutoff: float | None
    calibration: Mapping[str, float] | None = None
    keeps_types: bool = False

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "ModelSpec":
        """Build a spec from a dict of its fields, ignoring any other keys."""
        own = {each.name: stored[each.name] for each in fields(cls)}
        own["columns"] = tuple(ColumnSpec(**each) for each in own["columns"])
        return cls(**own)


@dataclass(frozen=True)
class Scorer:
    """Turns raw rows into scores, decisions and reasons, for one fitted model.

    The three functions take the model's inputs. `own_scores` gives the score of the favourable
    label, `own_decisions` whether the model's own rule approves, and `own_contributions` each
    column's contribution to the score, in the order of `reference`. That holds each column's mean
    contribution among the training rows that are only just approved or, for amounts, among all.
    """

    spec: ModelSpec
    own_scores: Callable[[Any], Array]
    own_decisions: Callable[[Any], Array]
    own_contributions: Callable[[Any], Array] | None = None
    reference: Mapping[str, float] | None = None

    def read(self, frame: Any, place: Callable[[int], str] | None = None) -> list[Reading]:
        """Read a pandas or Polars frame. `place` names a row in an error, given its position."""
        named = named_series(frame)
        names, readings = [name for name, _ in named], []
        positions = [position_of(spec, names) for spec in self.spec.columns]
        if not len(frame):
            raise ScoringError("There are no rows to score.")
        for spec, position in zip(self.spec.columns, positions, strict=True):
            cells = named[position][1]
            _refuse_blanked_level(spec, cells)
            reading, unread = read_column(spec, cells)
            if len(unread):
                text = _cell_text(_rows_of(cells, unread[:1]).to_list()[0])
                others = f" It is one of {len(unread):,} such cells." if len(unread) > 1 else ""
                row = place(unread[0]) if place else _row_name(frame, unread[0])
                raise UnreadableCellError(
                    f"In {row}, {spec.name!r} holds {text[:60]!r}, which cannot be read, so nobody "
                    f"was scored.{others} {_fix_for(spec, text)}, or leave it empty."
                )
            readings.append(reading)
        return readings

    def shift_warnings(self, readings: Sequence[Reading]) -> Iterator[tuple[str, str]]:
        """Yield the name of each column that is unlike training's, with a warning about it."""
        for spec, reading in zip(self.spec.columns, readings, strict=True):
            if message := _shift_warning(spec, reading):
                yield spec.name, message

    def apply(self, function: Callable[[Any], Array], readings: Sequence[Reading]) -> Array:
        """Code the readings, and apply a function of the model's inputs to them in batches."""
        spec = self.spec
        return in_batches(spec.columns, readings, spec.container, function, spec.keeps_types)

    def decide(self, readings: Sequence[Reading]) -> tuple[Array, Array]:
        """Return each row's score, for which higher is better, and whether it is approved.

        An amount is given as it is. No row then counts as approved, so every row gets reasons.
        """
        spec, scores = self.spec, self.apply(self.own_scores, readings)
        if not np.isfinite(scores).all():
            raise ScoringError(
                "Some of the model's scores are not numbers. Check the rows' values."
            )
        if spec.score_kind == "amount":
            return scores, np.zeros(len(scores), bool)
        if spec.calibration:
            slope, intercept = spec.calibration["slope"], spec.calibration["intercept"]
            scores = calibrated(scores, spec.score_kind, slope, intercept)
        if spec.cutoff is None:
            return scores, self.apply(self.own_decisions, readings)
        return scores, scores > spec.cutoff

    def reasons(
        self,
        readings: Sequence[Reading],
        is_refused: Array,
        count: int,
        wording: Mapping[str, str] | None = None,
    ) -> tuple[list[str | None], Array]:
        """Return the principal reasons for each refusal, as texts and (row, rank) indices.

        The reasons are the `count` columns whose contributions fall furthest below the reference.
        `wording` maps columns to texts, and columns with the same text are added up. It may name
        columns that the model lacks. The last text is None, for a row with no further reason.
        """
        if isinstance(count, bool) or not isinstance(count, int | np.integer) or count < 1:
            raise ScoringError(f"Ask for a whole number of reasons of at least 1, not {count!r}.")
        assert self.own_contributions is not None
        assert self.reference is not None
        worded = [_wording_of(name, wording or {}) for name in self.reference]
        texts = list(dict.fromkeys(worded))
        codes = np.full((len(is_refused), count), len(texts), np.int32)
        if len(rows := np.flatnonzero(is_refused)):
            parts = self.apply(self.own_contributions, [each.take(rows) for each in readings])
            shortfalls = summed_by_column(
                np.array([*self.reference.values()]) - parts, worded, texts
            )
            worst = np.argsort(-shortfalls, axis=1, kind="stable")[:, :count]
            counts_against = np.take_along_axis(shortfalls, worst, axis=1) > _ROUNDING
            codes[rows, : worst.shape[1]] = np.where(counts_against, worst, len(texts))
        return [*texts, None], codes


def _wording_of(name: str, wording: Mapping[str, str]) -> str:
    """Return the user's text for a column as a reason, or else the column's name."""
    alike = (text for key, text in wording.items() if fold(str(key)) == fold(name))
    found = wording.get(name) or next(alike, None)
    return found if isinstance(found, str) and found else name


def _row_name(frame: Any, position: int) -> str:
    """Name a row for an error message: its number from 1, and its index label in pandas."""
    label = "" if _is_polars(frame) else f" (index {frame.index[[position]].tolist()[0]!r})"
    return f"row {position + 1:,}{label}"
