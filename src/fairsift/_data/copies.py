"""Copies of a row, told from the coincidences of a table that has few different values.

Where rows match by chance, a row with one value changed matches some other row about as often as
the row itself does. A copy's match is gone as soon as any value changes.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.uninformative import useless_columns
from fairsift._errors import Notice
from fairsift._io.table.columns import Column, Table

# Fewer copies than this share of the rows move no score, and the split stays as it would be.
SMALLEST_SHARE = 0.01
# Fewer different rows than this are the cells of a small table.
FEWEST_DIFFERENT = 50
# More equal rows than this share are one common kind of case, such as an empty application.
LARGEST_SHARE = 0.1
_MOST_PROBED, _FEWEST_REPEATED = 5_000, 5


def find_copies(inputs: Table, others: Sequence[Column]) -> Ints | None:
    """A number that each row shares with its copies, or None if the table has no copies.

    Ids among the `inputs` are passed over. `others` are the outcome and the sensitive columns.
    """
    ids = {notice.column for notice in useless_columns(inputs)}
    telling = [c for c in inputs.columns if c.name not in ids and not _is_serial(c)]
    columns = [*{column.name: column for column in (*telling, *others)}.values()]
    if not telling:
        return None
    keys = np.zeros(inputs.n_rows, np.uint64)
    for position, column in enumerate(columns):
        keys += _hashed(column.values, position)
    n_different = 1 + np.count_nonzero(np.diff(np.sort(keys)))
    if n_different > (1 - SMALLEST_SHARE) * len(keys) or n_different < FEWEST_DIFFERENT:
        return None
    known, firsts, kind, sizes = np.unique(keys, True, True, True)
    copied = (sizes > 1) & (sizes <= LARGEST_SHARE * len(keys))
    by_chance = len(known) * _chance_of_a_match(columns, known, firsts)
    if copied.sum() < _FEWEST_REPEATED + 2 * by_chance + 4 * np.sqrt(by_chance) or (
        sizes[copied] - 1
    ).sum() < SMALLEST_SHARE * len(keys):
        return None
    return np.where(copied[kind], firsts[kind], np.arange(len(keys)))


def copies_notice(copies: Ints) -> Notice:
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


def _chance_of_a_match(columns: Sequence[Column], known: np.ndarray, firsts: Ints) -> float:
    """How often a row with one value replaced is another row, for the column where that is most."""
    rng = np.random.default_rng(0)
    probed = rng.integers(len(known), size=_MOST_PROBED)
    donors, chances = rng.choice(firsts, _MOST_PROBED), [0.0]
    for position, column in enumerate(columns):
        values = column.values[firsts[probed]]
        own = _hashed(values, position)
        for other in (_hashed(new, position) for new in _replacements(column, values, donors)):
            changed = (known[probed] - own + other)[own != other]
            if len(changed) >= _MOST_PROBED / 50:
                places = np.minimum(np.searchsorted(known, changed), len(known) - 1)
                chances.append(float(np.mean(known[places] == changed)))
    return max(chances)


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
