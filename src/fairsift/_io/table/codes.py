"""Apply the user's codes for missing values to their columns, and report what they matched."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import polars as pl

from fairsift._arrays import Bools
from fairsift._config.entries import MissingCode
from fairsift._errors import Notice, suggestion
from fairsift._io.table.columns import Column
from fairsift._io.table.labels import parse_span
from fairsift._io.table.names import match_name
from fairsift._io.table.numbers import as_floats
from fairsift._io.table.text import Inferred
from fairsift._scoring import label_key

# A code of smaller magnitude than this heuristic bound is often a real value in another column.
_SMALLEST_SAFE_CODE = 999
_MOST_NAMED = 8


def codes_for(
    name: str,
    missing: Sequence[str | MissingCode],
    names: Sequence[str],
    value_labels: Mapping[str, str] = MappingProxyType({}),
) -> dict[str, str | MissingCode]:
    """Map each of a column's codes to the entry of `missing` that it came from.

    A text is COL=VALUE if COL is among the `names`, and otherwise a code for every column.
    In a column with `value_labels`, a value and its label stand for each other.
    """
    codes: dict[str, str | MissingCode] = {}
    for entry in missing:
        column, code = _parted(entry, names)
        if column is not None and match_name(column, names) != name:
            continue
        codes[code] = entry
        for pair in value_labels.items():
            if label_key(code) in map(label_key, pair):
                codes |= dict.fromkeys(pair, entry)
    return codes


def _parted(entry: str | MissingCode, names: Sequence[str]) -> tuple[str | None, str]:
    """Return an entry's column, if it has one, and its code.

    A column's name may itself hold "=", so text is split after the longest name that matches.
    """
    if isinstance(entry, MissingCode):
        return entry.column, entry.code.strip()
    cuts = [place for place, letter in enumerate(entry) if letter == "="]
    for cut in reversed(cuts):
        if column := match_name(entry[:cut], names):
            return column, entry[cut + 1 :].strip()
    return None, entry.strip()


def coded_rows(column: Column, codes: Iterable[str]) -> Bools:
    """Return which rows hold one of the codes, however their cells spelt it."""
    if column.is_categorical:
        keys = {*map(label_key, codes)}
        levels = [i for i, level in enumerate(column.levels) if label_key(level) in keys]
        return np.isin(column.values, levels)
    rows = np.zeros(len(column.values), dtype=bool)
    for span in filter(None, (parse_span(code, column) for code in codes)):
        rows |= (column.values >= span.first) & (column.values <= span.last)
    return rows


def blanked(column: Column, rows: Bools) -> Column:
    missing = -1 if column.is_categorical else np.nan
    return replace(column, values=np.where(rows, missing, column.values))


def code_notices(missing: Sequence[str | MissingCode], columns: Sequence[Inferred]) -> list[Notice]:
    """Warn of each code that matched nothing, or that is small and matched several columns."""
    notices, names = [], [each.column.name for each in columns]
    for entry in dict.fromkeys(missing):
        counts = {each.column.name: each.coded[entry] for each in columns if each.coded[entry]}
        wanted, code = _parted(entry, names)
        column = wanted and match_name(wanted, names)
        if not counts:
            message = f"The code for missing values {entry!r} matches no cell, so it did nothing."
            if column is None and "=" in str(entry):
                wanted = wanted or code.partition("=")[0]
                message += f" There is no column {wanted!r}. {suggestion(wanted, names)}"
            notices.append(Notice("unused_code", column, message))
        elif len(counts) > 1 and abs(as_floats(pl.Series([code]))[0]) < _SMALLEST_SAFE_CODE:
            found = [f"{name!r} ({count:,} of its rows)" for name, count in counts.items()]
            if len(found) > _MOST_NAMED:
                found[_MOST_NAMED:] = [f"{len(found) - _MOST_NAMED} more"]
            message = (
                f"{entry} counts as missing in several columns: {', '.join(found)}. If it is a "
                f"real value in any of them, name each other one, as in --missing 'COL={entry}'."
            )
            notices.append(Notice("shared_code", None, message))
    return notices
