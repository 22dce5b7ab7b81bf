"""Finding *personal* levels: categories that identify a person, as an address does.

They are kept out of the model that a user gets, wherever its estimator can do without them.
"""

import re
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._io.table.columns import Column

# The category that replaces a personal value, where an estimator needs some category.
OTHER = "(other)"
# A value that fewer people share can single them out. 5 is a usual minimum cell size in statistical
# disclosure control (the k of k-anonymity).
_FEWEST_PEOPLE = 5
# Fewer rare levels than this are taken for ordinary categories that happen to be rare. The number
# is a judgement.
_MANY = 20
# Under Zipf's law, three times as many categories occur once as occur twice. A ratio of 5 or more,
# which is a judgement, suggests identifiers.
_ONCE_FOR_EACH_TWICE = 5
_EMAIL = re.compile(r"\S@\S+\.\w")


def personal_levels(column: Column, people: Ints | None = None) -> Bools:
    """Mark the levels that few people have, in a column where such levels identify a person.

    Rare levels count as identifying if they are e-mail addresses, if they fill most of the rows
    outside the commonest level, or if far more levels occur once than twice. `people` has each
    row's person, so that a person's rows count once.
    """
    codes = column.values
    if people is not None and (len(column.levels) >= _MANY or "@" in "".join(column.levels)):
        codes = np.unique(np.column_stack([codes, people]), axis=0)[:, 0]
    counts = np.bincount(codes[codes >= 0], minlength=len(column.levels))
    is_rare = (counts > 0) & (counts < _FEWEST_PEOPLE)
    is_address = np.zeros(len(counts), bool)
    if "@" in "".join(column.levels):
        # A few shared mailboxes are ordinary categories.
        is_address = np.array([*map(is_email, column.levels)]) & (counts > 0)
        is_address &= is_rare | (is_address.sum() >= _MANY)
    once, twice = (counts == 1).sum(), (counts == 2).sum()
    beside_commonest = counts.sum() - counts.max(initial=0)
    fills_rows = is_rare.sum() >= _MANY and counts[is_rare].sum() > beside_commonest / 2
    are_rare_ones_personal = fills_rows or once >= max(_MANY, _ONCE_FOR_EACH_TWICE * twice)
    return is_address | (is_rare & are_rare_ones_personal)


def is_email(text: str) -> bool:
    return "@" in text and _EMAIL.search(text) is not None


class KnownLevels(NamedTuple):
    """The levels that a delivered model may know, and whether some were left out as personal."""

    codes: Ints
    is_personal: bool


def known_levels(column: Column, people: Ints | None = None) -> KnownLevels | None:
    """Return the levels that occur in these training rows and are not personal.

    Returns None for numbers and dates.
    """
    if not column.is_categorical:
        return None
    is_personal = personal_levels(column, people)
    codes = np.flatnonzero((level_counts(column) > 0) & ~is_personal)
    return KnownLevels(codes, bool(is_personal.any()))


def level_counts(column: Column) -> Ints:
    return np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:]


def microaggregated(column: Column) -> Column:
    """Replace each number or date that fewer than five rows share with a local mean.

    This is microaggregation: the sorted values are averaged in runs of five, and the last run takes
    the remainder.
    """
    rows = np.flatnonzero(~column.missing)
    rows = rows[np.argsort(column.values[rows], kind="stable")]
    if not len(rows):
        return column
    ordered = column.values[rows]
    runs = np.minimum(np.arange(len(rows)), max(len(rows) - _FEWEST_PEOPLE, 0)) // _FEWEST_PEOPLE
    means = (np.bincount(runs, ordered) / np.bincount(runs))[runs]
    means = means.round() if (ordered == ordered.round()).all() else means
    _, level, counts = np.unique(ordered, return_inverse=True, return_counts=True)
    values = column.values.copy()
    values[rows] = np.where(counts[level] < _FEWEST_PEOPLE, means, ordered)
    return Column(column.name, column.kind, values)
