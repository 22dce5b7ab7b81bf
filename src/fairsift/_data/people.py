"""Rows that belong together: one person's, even if nobody named the id, and copies of a row.

Where rows match by chance, a row with one value changed matches some other row about as often as
the row itself does. A copy's match is gone as soon as any value changes.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._data.uninformative import DENSE, ID_WORDS, NUMBER_WORDS, name_words, useless_columns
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
# Records are mistyped, so two rows of one person may differ this often, as a share of how often
# two people's rows do.
_MOST_CLASHES = 0.2
_MOST_PAIRS = 5_000
# An id that has more rows than this, and people of any group, names whoever handled the case.
_MOST_ROWS_EACH = 20
# Fewer copies than this share of the rows move no score, and the split stays as it would be.
SMALLEST_COPIED_SHARE = 0.01
# Fewer different rows than this are the cells of a small table.
FEWEST_DIFFERENT = 50
# More equal rows than this share are one common kind of case, such as an empty application.
LARGEST_SHARE = 0.1
_MOST_PROBED, _FEWEST_REPEATED = 5_000, 5


class FoundPerson(NamedTuple):
    """A column that plainly names people with several rows."""

    n_people: int
    n_rows: int
    column: str

    def notice(self, is_taken: bool) -> Notice:
        counts = f"{self.n_people:,} ids share {self.n_rows:,} rows"
        message = (
            f"{self.column!r} is taken for the id of a person, since {counts}. One person's rows "
            "count once in the intervals and stay on one side of every split that fairsift makes, "
            "and no model is given the id. If that is wrong, add --no-person (person=False)."
            if is_taken
            else f"{self.column!r} looks like the id of a person, since {counts}. One person on "
            "both sides of a split makes the scores too good, and the intervals too narrow. If so, "
            f"add --person {self.column} (in Python, person= or groups=)."
        )
        return Notice("repeated_person", self.column, message)


def person_ids(column: Column) -> Ints:
    """One number for each person. A row without an id is a person of its own."""
    ids = np.unique(column.values, return_inverse=True)[1]
    ids[column.missing] = len(ids) + np.arange(column.missing.sum())
    return ids


def found_person(
    table: Table,
    sensitive: Sequence[Column],
    passed_over: Collection[str | None],
    copies: Ints | None,
) -> FoundPerson | None:
    """An id that repeats only with its copied row is no sign of anything."""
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
        has_few_rows = len(known) <= _MOST_ROWS_EACH * n_people
        pairs = order[some], order[some + 1]
        if (is_named and has_few_rows) or _acts_as_a_person(column, table, sensitive, *pairs):
            found.append((is_named, n_people, len(known), column.name))
    return FoundPerson(*max(found)[1:]) if found else None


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
        return bool(np.mean(own != twin) < _MOST_CLASHES * (1 - by_chance))

    others = [each for each in table.columns if each is not column]
    n_steady = sum(map(is_steady, others))
    if not sensitive:
        return n_steady >= max(2, len(others) / 2)
    is_id = _is_named_for_a_person(column.name) or bool(
        ID_WORDS.intersection(name_words(column.name)[-1:])
    )
    return all(map(is_steady, sensitive)) and n_steady >= len(sensitive) + 2 * (not is_id)


def find_copies(inputs: Table, others: Sequence[Column]) -> Ints | None:
    """A number that each row shares with its copies, or None if the table has no copies.

    Ids among the `inputs` are passed over. `others` are the outcome and the sensitive columns.
    """
    ids = {notice.column for notice in useless_columns(inputs)}
    telling = [c for c in inputs.columns if c.name not in ids and not _is_serial(c)]
    columns = [*{column.name: column for column in (*telling, *others)}.values()]
    if not telling:
        return None
    keys = row_hashes(columns)
    n_different = 1 + np.count_nonzero(np.diff(np.sort(keys)))
    if n_different > (1 - SMALLEST_COPIED_SHARE) * len(keys) or n_different < FEWEST_DIFFERENT:
        return None
    known, firsts, kind, sizes = np.unique(keys, True, True, True)
    copied = (sizes > 1) & (sizes <= LARGEST_SHARE * len(keys))
    by_chance = len(known) * chance_of_a_match(columns, known, firsts, partial(is_among, known))
    if copied.sum() < _FEWEST_REPEATED + 2 * by_chance + 4 * np.sqrt(by_chance) or (
        sizes[copied] - 1
    ).sum() < SMALLEST_COPIED_SHARE * len(keys):
        return None
    return np.where(copied[kind], firsts[kind], np.arange(len(keys)))


def repeat_notices(copies: Ints | None, found: FoundPerson | None, is_taken: bool) -> list[Notice]:
    notices = [] if copies is None else [_copies_notice(copies)]
    return notices + ([found.notice(is_taken)] if found else [])


def _copies_notice(copies: Ints) -> Notice:
    count = int((copies != np.arange(len(copies))).sum())
    message = (
        f"{count:,} of the {len(copies):,} rows are copies of another row, ids apart. Copies stay "
        "on one side of every split that fairsift makes, and count as one case in the intervals. "
        "If a join made them, remove them, since they still count in every rate."
    )
    return Notice("duplicate_rows", None, message)


def united(first: Ints | None, second: Ints | None) -> Ints | None:
    """Clusters of rows that are linked, directly or not, by a shared value of either."""
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    others = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, others)), shape=(others.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first]


def _is_serial(column: Column) -> bool:
    """Whole numbers that all differ may be an id of any name."""
    values = column.values
    if column.kind != "numeric" or len(np.unique(values[:1000])) < len(values[:1000]):
        return False
    return bool((values == values.round()).all()) and column.distinct == len(values)


def row_hashes(columns: Sequence[Column]) -> np.ndarray:
    keys = np.zeros(len(columns[0].values), np.uint64)
    for position, column in enumerate(columns):
        keys += _hashed(column.values, position)
    return keys


def is_among(ordered: np.ndarray, keys: np.ndarray) -> Bools:
    return ordered[np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)] == keys


def chance_of_a_match(
    columns: Sequence[Column],
    known: np.ndarray,
    firsts: Ints,
    matches: Callable[[np.ndarray], Bools],
) -> float:
    """How often a row with one value replaced `matches`, for the column where that is most.

    `known` has the hashes of the rows `firsts`.
    """
    rng = np.random.default_rng(0)
    probed = rng.integers(len(known), size=_MOST_PROBED)
    donors, probabilities = rng.choice(firsts, _MOST_PROBED), [0.0]
    for position, column in enumerate(columns):
        values = column.values[firsts[probed]]
        own = _hashed(values, position)
        for other in (_hashed(new, position) for new in _replacements(column, values, donors)):
            changed = (known[probed] - own + other)[own != other]
            if len(changed) >= _MOST_PROBED / 50:
                probabilities.append(float(np.mean(matches(changed))))
    return max(probabilities)


def _replacements(column: Column, values: np.ndarray, donors: Ints) -> Iterator[np.ndarray]:
    """Other rows' values; and the next number up, since one person's rows lie close together."""
    yield column.values[donors]
    if not column.is_categorical:
        steps = np.unique(values)
        yield steps[np.minimum(np.searchsorted(steps, values, "right"), len(steps) - 1)]


def _hashed(values: np.ndarray, position: int) -> np.ndarray:
    """SplitMix64. A row's key is the sum over its columns, so one value can be swapped in it."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    bits += np.uint64(0x9E3779B97F4A7C15 * (position + 1) % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
