"""Parse numbers with thousands separators, decimal commas, currencies, units or percent signs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairsift._arrays import Floats
from fairsift._scoring import CLOCK_UNIT, CURRENCY, WrittenNumber, clock_hours, split_number

MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"

_COMMA_DECIMAL = r"^[-+]?[0-9]+(?:,[0-9]+)?$"
_KNOWN_UNIT = re.compile(
    r"(?i)[kmcdnµμ]?(?:[mgsl]|m[23]|m?w|wh|v|hz|pa|j|cal|mol|bar)(?:/\w+)?|[kmgt]i?(?:b|bps)|°?[cf]"
    r"|(?:lb|oz|ft|in|mi|yd|sqft|sqm|qm|ha|ton|gal|mile|inche?|pt|pc|unit|point)s?|cc|[hp]p|ps|db"
    r"|(?:sec|min|h|hr|hour|d|day|wk|week|mo|mon|mth|month|y|yr|year|kg|km)s?|yo|px|bps?|bpm|rpm"
    r"|mph|kph|kmh|mpg|psi|ppm|mmhg|iu|deg"
)
# This matches letters that mask digits, as in the postcode 017xx.
_MASK = re.compile(r"(?i)x{2,}|z{2,}|n{2,}")
# A unit is stripped only in a column with this many different values. With fewer, `36 months` and
# `60 months` serve as well as categories. The number is a heuristic.
_FEWEST_WITH_UNIT = 11


@dataclass(frozen=True)
class Numbers:
    """The `values` of some texts under each decimal mark, with NaN for a text that is no number.

    `units` are the units that were stripped. `unknown_unit` is a suffix that may be a unit, but was
    taken for part of a code.
    """

    values: dict[str, Floats]
    units: tuple[str, ...] = ()
    unknown_unit: str | None = None


def read_numbers(texts: pl.Series, any_unit: bool = False) -> Numbers:
    plain = texts.cast(pl.Float64, strict=False)
    if not plain.has_nulls():
        with_point = as_floats(plain)
        pointless = ~texts.str.contains(".", literal=True).to_numpy()
        grouped = texts.str.contains(MAYBE_THOUSANDS).to_numpy()
        with_comma = np.where(pointless, with_point, np.nan)
        with_comma[grouped] = np.round(with_point[grouped] * 1000)
        return Numbers({".": with_point, ",": with_comma})
    if texts.str.contains(_COMMA_DECIMAL).all():
        with_comma = as_floats(texts.str.replace(",", ".", literal=True))
        with_point = as_floats(texts)
        grouped = texts.str.contains(MAYBE_THOUSANDS.replace(r"\.", ",")).to_numpy()
        with_point[grouped] = np.round(with_comma[grouped] * 1000)
        return Numbers({".": with_point, ",": with_comma})

    fewest = min(_FEWEST_WITH_UNIT, len(texts) // 2 + 1) if any_unit else _FEWEST_WITH_UNIT
    if len(texts) >= fewest and texts.str.contains(":", literal=True).all():
        hours = np.array([*map(clock_hours, texts.to_list())])
        if not np.isnan(hours).any():
            return Numbers({".": hours, ",": hours}, (CLOCK_UNIT,))

    numbers = [*map(split_number, texts.to_list())]
    counts = Counter(number.unit for number in numbers if number and number.unit)
    units, unknown = {unit for unit in counts if CURRENCY.fullmatch(unit)}, None
    words = counts.keys() - units - {"%"}
    if not units and len(words) == 1 and counts[word := words.pop()] >= fewest:
        is_code = _MASK.fullmatch(word.strip()) or texts.str.contains(r"^0[0-9]").any()
        is_spelt_out = word.startswith(" ") and not word.isupper()
        if any_unit or _KNOWN_UNIT.fullmatch(word.strip()) or (is_spelt_out and not is_code):
            units = {word}
        elif not is_code and counts[word] > len(texts) / 2:
            unknown = word.strip()
    units |= counts.keys() & {"%"}
    readings = {mark: _values(numbers, mark, units) for mark in ".,"}
    return Numbers(readings, tuple(sorted(unit.strip() for unit in units)), unknown)


def _values(numbers: Sequence[WrittenNumber | None], decimal: str, units: set[str]) -> Floats:
    """Parse the numbers, with NaN for a text that is no number or has another unit."""
    known = {"", *units}
    return np.array([n.value(decimal) if n and n.unit in known else np.nan for n in numbers])


def as_floats(series: pl.Series) -> Floats:
    """Return a copy as floats, with NaN for each value that is missing or is no number."""
    return np.array(series.cast(pl.Float64, strict=False).to_numpy())
