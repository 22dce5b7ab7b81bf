"""Finding rows that are not independent: duplicates, and several rows of one person.

Such rows form a cluster, which stays on one side of every split and is resampled as a unit.

In a table with few distinct values, rows are also equal by coincidence. To tell the two apart, one
value of a row is changed. A coincidental match is then about as likely as before, whereas a true
duplicate no longer matches anything.

The thresholds in this module are judgements.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._data.uninformative import DENSE, ID_WORDS, NUMBER_WORDS, name_words, useless_columns
from fairsift._errors import Notice
from fairsift._io.table.columns import Column, Table

# A column's name marks a person id if it is one of these words, or ends in one of them followed by
# an id word, as "customer_no" does.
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
# Names that mark a person id by themselves.
_OWN_WORDS = frozenset({"ssn", "email", "sid", "pid", "uid"})
_ID_ENDINGS = ID_WORDS | NUMBER_WORDS | {"name", ""}
# A column needs this many distinct values to be taken for a person id.
FEWEST_PEOPLE = 20
# At least this share of the rows must repeat an earlier row's id.
SMALLEST_SHARE = 0.05
# A column is constant within a person if two rows of one id differ in it less than this share as
# often as rows of different ids do. It is above zero to allow for typing errors.
_MOST_CLASHES = 0.2
# At most this many pairs of rows with the same id are compared.
_MOST_PAIRS = 5_000
# With more rows per id than this on average, the column's name alone is not trusted. It may
# identify the employee who handled each case.
_MOST_ROWS_EACH = 20
# Duplicates are ignored below this share of the rows, since so few hardly affect a score.
SMALLEST_COPIED_SHARE = 0.01
# With fewer distinct rows than this, equal rows are expected and are not duplicates.
FEWEST_DIFFERENT = 50
# A set of equal rows above this share of the table is a common case, such as an empty application,
# and not a set of duplicates.
LARGEST_SHARE = 0.1
# The rows sampled to estimate the chance of a coincidental match, and the fewest sets of duplicates
# that must be found beyond what chance explains.
_MOST_PROBED, _FEWEST_REPEATED = 5_000, 5


class FoundPerson(NamedTuple):
    """A column that was detected as a person id, with its counts of ids and rows."""

    n_people: int
    n_rows: int
    column: str

    def notice(self, is_taken: bool) -> Notice:
        """Return the warning about it. `is_taken` says whether it is used as the person id."""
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
    """Return an integer id for each row's person. A row without an id gets one of its own."""
    ids = np.unique(column.values, return_inverse=True)[1]
    ids[column.missing] = len(ids) + np.arange(column.missing.sum())
    return ids


def found_person(
    table: Table,
    sensitive: Sequence[Column],
    passed_over: Collection[str | None],
    copies: Ints | None,
) -> FoundPerson | None:
    """Detect a column that identifies people with several rows, if there is one.

    A column qualifies by its name, or because its rows agree as one person's would. Of several, a
    telling name wins, and then the most ids. Duplicate rows are left out first, since they repeat
    every id. Sensitive columns and those in `passed_over` are not considered.
    """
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
    """Return whether the column could be an id: many categories, or suitable whole numbers."""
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
    # Without an id-like name, the numbers must be nearly consecutive. Otherwise an amount that is
    # constant within a person, such as income, would pass.
    span = np.ptp(some) + 1
    return bool(
        span >= len(column.values) / 100
        and len(np.unique(some)) >= DENSE * min(span, len(some))
        and column.distinct >= 0.9 * span
    )


def _acts_as_a_person(
    column: Column, table: Table, sensitive: Sequence[Column], first: Ints, second: Ints
) -> bool:
    """Return whether rows with the same id agree as one person's would, unlike a branch's.

    `first` and `second` are pairs of rows that share an id. They must agree on every sensitive
    column, and on two more columns unless the name suggests an id. With no sensitive column, they
    must agree on half of the other columns, and on at least two.
    """

    def is_steady(other: Column) -> bool:
        """Return whether the `other` column is nearly constant within an id."""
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
    """Map each row to the first row that it duplicates, or to itself.

    Returns None unless there are clearly more duplicates than coincidence explains. Rows are
    compared on the `inputs`, ids apart, and on `others`, which are the outcome and the sensitive
    columns.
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
    """Return the warnings about duplicate rows and about a detected person id."""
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
    """Merge two clusterings, so that rows linked by either, directly or not, share a cluster.

    The result is the connected components of the bipartite graph between the two sets of clusters.
    """
    if first is None or second is None:
        return second if first is None else first
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    others = second + first.max() + 1
    links = coo_array((np.ones(len(first)), (first, others)), shape=(others.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][first]


def _is_serial(column: Column) -> bool:
    """Return whether the column holds whole numbers that all differ, as a row id does."""
    values = column.values
    if column.kind != "numeric" or len(np.unique(values[:1000])) < len(values[:1000]):
        return False
    return bool((values == values.round()).all()) and column.distinct == len(values)


def row_hashes(columns: Sequence[Column]) -> np.ndarray:
    """Return a 64-bit hash of each row.

    It is the sum of the cells' hashes, so one cell can be replaced without hashing the row again.
    """
    keys = np.zeros(len(columns[0].values), np.uint64)
    for position, column in enumerate(columns):
        keys += _hashed(column.values, position)
    return keys


def is_among(ordered: np.ndarray, keys: np.ndarray) -> Bools:
    """Return whether each key occurs in the sorted array `ordered`."""
    return ordered[np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)] == keys


def chance_of_a_match(
    columns: Sequence[Column],
    known: np.ndarray,
    firsts: Ints,
    matches: Callable[[np.ndarray], Bools],
) -> float:
    """Estimate the probability that a row matches another by coincidence.

    For each column, that value is replaced in a sample of rows, and `matches` is asked about their
    new hashes. The estimate is the highest match rate of any column. `known` has the hashes of the
    rows `firsts`.
    """
    rng = np.random.default_rng(0)
    probed = rng.integers(len(known), size=_MOST_PROBED)
    donors, match_rates = rng.choice(firsts, _MOST_PROBED), [0.0]
    for position, column in enumerate(columns):
        values = column.values[firsts[probed]]
        own = _hashed(values, position)
        for other in (_hashed(new, position) for new in _replacements(column, values, donors)):
            changed = (known[probed] - own + other)[own != other]
            if len(changed) >= _MOST_PROBED / 50:
                match_rates.append(float(np.mean(matches(changed))))
    return max(match_rates)


def _replacements(column: Column, values: np.ndarray, donors: Ints) -> Iterator[np.ndarray]:
    """Yield replacements for `values`: those of the `donors`, and the next larger number.

    The second is tried because rows that are similar without being duplicates, such as one
    person's, have nearby values.
    """
    yield column.values[donors]
    if not column.is_categorical:
        steps = np.unique(values)
        yield steps[np.minimum(np.searchsorted(steps, values, "right"), len(steps) - 1)]


def _hashed(values: np.ndarray, position: int) -> np.ndarray:
    """Hash each value with SplitMix64, salted by its column's `position`."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    bits += np.uint64(0x9E3779B97F4A7C15 * (position + 1) % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
