"""Ids of people, and columns that look like one although nobody said so."""

from collections.abc import Collection, Sequence

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.uninformative import DENSE, ID_WORDS, NUMBER_WORDS, name_words
from fairsift._errors import Notice
from fairsift._io.table.columns import Column, Table

PEOPLE_WORDS = frozenset(
    [
        "account",
        "acct",
        "applicant",
        "borrower",
        "candidate",
        "client",
        "cust",
        "customer",
        "emp",
        "employee",
        "household",
        "individual",
        "member",
        "participant",
        "patient",
        "person",
        "respondent",
        "student",
        "subject",
        "user",
        "worker",
    ]
)
_OWN_WORDS = frozenset({"ssn", "email", "sid", "pid", "uid"})
_ID_ENDINGS = ID_WORDS | NUMBER_WORDS | {"name", ""}
FEWEST_PEOPLE = 20
# This share of the rows must repeat an id before it matters.
SMALLEST_SHARE = 0.05
_STEADY, _MOST_PAIRS = 0.98, 5_000


def person_ids(column: Column) -> Ints:
    """One number for each person. A row without an id is a person of its own."""
    ids = np.unique(column.values, return_inverse=True)[1]
    ids[column.missing] = len(ids) + np.arange(column.missing.sum())
    return ids


def repeated_person_notices(
    table: Table,
    sensitive: Sequence[Column],
    passed_over: Collection[str | None],
    copies: Ints | None,
) -> list[Notice]:
    """At most one. An id that repeats only with its copied row is no sign of anything."""
    rows = np.arange(table.n_rows)
    rows = rows if copies is None else rows[copies == rows]
    taken = {*passed_over, *(column.name for column in sensitive)}
    found = []
    for column in table.columns:
        if column.name in taken or not _may_be_an_id(column):
            continue
        known = rows[~column.missing[rows]]
        order = known[np.argsort(column.values[known])]
        repeats = np.flatnonzero(np.diff(column.values[order]) == 0)
        n_people = len(known) - len(repeats)
        if n_people < FEWEST_PEOPLE or len(repeats) < SMALLEST_SHARE * len(rows):
            continue
        some = repeats[:: 1 + len(repeats) // _MOST_PAIRS]
        is_named = _is_named_for_a_person(column.name)
        if is_named or _acts_as_a_person(column, table, sensitive, order[some], order[some + 1]):
            found.append((is_named, n_people, len(known), column.name))
    if not found:
        return []
    _, n_people, n_rows, name = max(found)
    message = (
        f"{name!r} looks like the id of a person with several rows: {n_people:,} ids in {n_rows:,} "
        "rows. One person on both sides of a split makes the scores too good, and counting each "
        f"row as a new person makes the intervals too narrow. If so, add --person {name} "
        "(in Python, person= or groups=)."
    )
    return [Notice("repeated_person", name, message)]


def _is_named_for_a_person(name: str) -> bool:
    words = name_words(name)
    joined = "".join(words)
    return joined in _OWN_WORDS or any(
        joined.endswith(word + ending) if ending else joined == word
        for word in PEOPLE_WORDS
        for ending in _ID_ENDINGS
    )


def _may_be_an_id(column: Column) -> bool:
    if column.kind != "numeric":
        return column.is_categorical and len(column.levels) >= FEWEST_PEOPLE
    some = column.values[:: 1 + len(column.values) // 1000]
    some = some[~np.isnan(some)]
    if len(np.unique(some)) < 2 or not (np.isfinite(some) & (some == some.round())).all():
        return False
    if _is_named_for_a_person(column.name) or "".join(name_words(column.name)).endswith(
        (*ID_WORDS, *NUMBER_WORDS)
    ):
        return True
    # With no telling name, only a counter will do: amounts stay the same for a person too.
    span = np.ptp(some) + 1
    return bool(
        span >= len(column.values) / 100
        and len(np.unique(some)) >= DENSE * min(span, len(some))
        and column.distinct >= 0.9 * span
    )


def _acts_as_a_person(
    column: Column, table: Table, sensitive: Sequence[Column], first: Ints, second: Ints
) -> bool:
    """Whether rows of one id agree on their groups, and on other things, as a branch's do not."""

    def is_steady(other: Column) -> bool:
        own, twin = np.nan_to_num(other.values[first]), np.nan_to_num(other.values[second])
        by_chance = np.mean(own == np.roll(twin, len(twin) // 2))
        return bool(np.mean(own != twin) < (1 - _STEADY) * (1 - by_chance))

    others = [each for each in table.columns if each is not column]
    n_steady = sum(map(is_steady, others))
    if not sensitive:
        return n_steady >= max(2, len(others) / 2)
    is_id = bool(ID_WORDS.intersection(name_words(column.name)[-1:]))
    return all(map(is_steady, sensitive)) and n_steady >= len(sensitive) + 2 * (not is_id)
