"""Numbers as people write them: grouped, with a decimal comma, a currency or a percent sign."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairsift._arrays import Floats

MAYBE_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"

_CURRENCY = (
    r"(?:(?:US|AU?|CA?|NZ|HK|R|S)?\p{Sc}|kr\.?|zł|Kč|Rs\.?"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR)"
)
# Close up to the number, a single letter or a capital more often marks a code, as in 12A.
_UNIT = r"^.*[0-9]( [\p{L}°][\p{L}/°23]{0,11}|[a-z]{2,6})$"
_KNOWN_UNIT = re.compile(
    r"(?i)[kmcdnµμ]?(?:[mgsl]|m[23]|m?w|wh|v|hz|pa|j|cal|mol|bar)(?:/\w+)?|[kmgt]i?(?:b|bps)|°?[cf]"
    r"|(?:lb|oz|ft|in|mi|yd|sqft|sqm|qm|ha|ton|gal|mile|inche?|pt|pc|unit|point)s?|cc|[hp]p|ps|db"
    r"|(?:sec|min|h|hr|hour|d|day|wk|week|mo|mon|mth|month|y|yr|year|kg|km)s?|yo|px|bps?|bpm|rpm"
    r"|mph|kph|kmh|mpg|psi|ppm|mmhg|iu|deg"
)
# Digits that were hidden, as in the postcode 017xx.
_MASK = re.compile(r"(?i)x{2,}|z{2,}|n{2,}")
_CLOCK = r"^([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?$"
# With fewer values than this, `36 months` and `60 months` serve as well as labels.
_FEWEST_WITH_UNIT = 11


@dataclass(frozen=True)
class Numbers:
    """Texts read with each decimal mark, NaN where one is no number, and the units they bore.

    `doubtful_unit` is what follows the digits, where it may be a unit but is taken for a code.
    """

    values: dict[str, Floats]
    units: tuple[str, ...] = ()
    doubtful_unit: str | None = None


def read_numbers(texts: pl.Series, any_unit: bool = False) -> Numbers:
    plain = texts.cast(pl.Float64, strict=False)
    if not plain.has_nulls():
        with_point = as_floats(plain)
        pointless = ~texts.str.contains(".", literal=True).to_numpy()
        grouped = texts.str.contains(MAYBE_THOUSANDS).to_numpy()
        with_comma = np.where(pointless, with_point, np.nan)
        with_comma[grouped] = np.round(with_point[grouped] * 1000)
        return Numbers({".": with_point, ",": with_comma})
    if len(texts) >= _FEWEST_WITH_UNIT and texts.str.contains(_CLOCK).all():
        parts = texts.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64).fill_null(0)
        hours = parts.to_numpy() @ [1, 1 / 60, 1 / 3600]
        return Numbers({".": hours, ",": hours}, ("hours",))

    texts = texts.str.normalize("NFKC").str.replace_all("[\u2212\u2013]", "-")
    units = _found(texts, rf"^[-+(]*({_CURRENCY})") | _found(texts, rf"[0-9] ?({_CURRENCY})[-)]?$")
    doubtful = None
    if units:
        texts = texts.str.replace(rf"^([-+(]*){_CURRENCY} *", "${1}")
        texts = texts.str.replace(rf" *{_CURRENCY}([-)]?)$", "${1}")
    elif len(texts) >= _FEWEST_WITH_UNIT and len(unit := _found(texts, _UNIT)) == 1:
        suffix = unit.pop()
        if texts.str.ends_with(suffix).sum() >= _FEWEST_WITH_UNIT:
            is_code = _MASK.fullmatch(suffix.strip()) or texts.str.contains(r"^0[0-9]").any()
            is_word = suffix.startswith(" ") and not suffix.isupper()
            if any_unit or _KNOWN_UNIT.fullmatch(suffix.strip()) or (is_word and not is_code):
                texts, units = texts.str.strip_suffix(suffix), {suffix.strip()}
            elif not is_code and texts.str.ends_with(suffix).sum() > len(texts) / 2:
                doubtful = suffix.strip()
    texts = texts.str.replace(r"^\((.+)\)$", "-${1}").str.replace(r"^([0-9].*)-$", "-${1}")
    if texts.str.ends_with("%").any():
        # An exponent gives exactly the number that a spreadsheet stores; dividing does not.
        texts = texts.str.replace(r" ?%$", "e-2")
        units.add("%")
    readings = {mark: _read_with(texts, mark) for mark in ".,"}
    return Numbers(readings, tuple(sorted(units)), doubtful)


def _read_with(texts: pl.Series, decimal: str) -> Floats:
    gap = "[, '\u2019]" if decimal == "." else "[. '\u2019]"
    # The groups of two are India's lakhs and crores.
    grouped = rf"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    number = rf"(?:(?:{grouped}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    valid = texts.str.contains(rf"^[-+]?(?:{number}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity)|∞)$")
    digits = texts.filter(valid).str.replace_all(gap, "").str.replace(",", ".", literal=True)
    values = np.full(len(texts), np.nan)
    values[valid.to_numpy()] = as_floats(digits.str.replace("∞", "inf"))
    return values


def _found(texts: pl.Series, pattern: str) -> set[str]:
    return set(texts.str.extract(pattern).drop_nulls().unique())


def as_floats(series: pl.Series) -> Floats:
    """A copy, with NaN for whatever is missing or no number."""
    return np.array(series.cast(pl.Float64, strict=False).to_numpy())
