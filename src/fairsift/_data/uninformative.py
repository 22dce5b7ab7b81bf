"""Detecting constants, row ids and free text, which a model cannot learn from.

The outcome plays no part in this. The thresholds are judgements.
"""

import re

import numpy as np

from fairsift._errors import Notice
from fairsift._io.table.columns import Column, Table, is_free_text

# Ids are not looked for in fewer values than this, since any column's might then all differ.
FEWEST_ROWS = 20
# A categorical column is an id, whatever its name, if this share of its values are distinct.
NEARLY_ALL = 0.9
# Distinct whole numbers are taken for a row counter if they fill this share of their range.
DENSE = 0.4
ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "index", "key", "ref", "identifier", "unnamed"})
NUMBER_WORDS = frozenset({"no", "nr", "num", "number", "code"})


def useless_columns(table: Table) -> list[Notice]:
    """Return a notice for each column that is constant, free text or a row id."""
    return [notice for notice in map(_useless, table.columns) if notice]


def name_words(name: str) -> list[str]:
    """Split a column's name into lower-case words, at non-letters and at camelCase boundaries."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _useless(column: Column) -> Notice | None:
    name, values = column.name, column.values[~column.missing]
    if len(values) == 0:
        return Notice("constant", name, f"{name!r} is empty.")
    # A column with one value and some missing ones is not constant: being missing may be
    # informative.
    if len(values) == len(column.values) and (values == values[0]).all():
        return Notice("constant", name, f"{name!r} has the same value in every row.")
    if is_free_text(column):
        return Notice("free_text", name, f"{name!r} looks like free text: few rows share a value.")
    if len(values) >= FEWEST_ROWS and _is_identifier(column, values):
        message = f"{name!r} looks like a row id: few rows, if any, share a value."
        return Notice("identifier", name, message)
    return None


def _is_identifier(column: Column, values: np.ndarray) -> bool:
    if column.kind == "date" or (column.kind == "numeric" and (values != values.round()).any()):
        return False
    share = len(np.unique(values)) / len(values)
    words = name_words(column.name)
    if column.is_categorical:
        return share >= (0.5 if ID_WORDS.intersection(words[-1:]) else NEARLY_ALL)
    # Amounts often all differ too, so numbers also need an id-like name, or to be nearly
    # consecutive.
    if words[-1:] == ["id"]:
        return share >= 0.5
    if share < 1:
        return False
    named = bool((ID_WORDS | NUMBER_WORDS).intersection(words[-1:]))
    return named or len(values) >= DENSE * (np.ptp(values) + 1)
