"""A sensitive attribute that is known only as a probability for each group."""

from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._config.entries import ProbabilityColumns, names_in
from fairsift._data.problem import Attribute
from fairsift._data.rules import labels_of
from fairsift._errors import InputError, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.limits import MAX_GROUPS
from fairsift._io.table.names import match_name
from fairsift._scoring import label_key

FLAG = "--sensitive-probabilities"
# The seed for drawing each row's group. It is an unusual number, because a synthetic table made
# with the same seed would be correlated with the draws.
_DRAW_SEED = 0x5EED_0F_6E0


def rounding(n_groups: int) -> float:
    """Return how far a row's probabilities may miss a sum of 1 through rounding alone.

    Rounding to two decimals moves each by up to 0.005. The total is kept between 0.02 and 0.1.
    """
    return min(max(0.02, 0.005 * n_groups), 0.1) + 1e-9


def attribute_from_probabilities(
    table: Table, entry: str | ProbabilityColumns, places: Ints
) -> Attribute:
    """Build an attribute from a dict's entry, or from ATTRIBUTE:GROUP=COL,GROUP=COL.

    Each row's code is one random draw from its probabilities. `places` holds each row's position in
    its file, for error messages.
    """
    name, columns = _parsed(table, entry)
    probabilities = _probabilities([*columns.values()], places)
    draws = np.random.default_rng(_DRAW_SEED).random((table.n_rows, 1))
    codes = (probabilities.cumsum(axis=1) <= draws).sum(axis=1)
    codes = np.where(codes < len(columns), codes, -1).astype(np.int32)
    sources = tuple(column.name for column in columns.values())
    attribute = Attribute(name, tuple(columns), codes, probabilities=probabilities, sources=sources)
    if np.count_nonzero(attribute.sizes) < 2:
        raise InputError(
            f"Fewer than two groups of {name!r} have any probability in {quoted(sources)}, and two "
            "are needed to compare. Check the columns."
        )
    return attribute


def with_shares(table: Table, entry: str | ProbabilityColumns, rows: Ints) -> Table:
    """Rescale the probability columns to the range 0 to 1, since they may hold percentages.

    Only the given `rows` are read. The others get zeros.
    """
    _, columns = _parsed(table, entry)
    probabilities = np.zeros((table.n_rows, len(columns)))
    probabilities[rows] = _probabilities([column.take(rows) for column in columns.values()], rows)
    shares = dict(zip((column.name for column in columns.values()), probabilities.T, strict=True))
    return Table(
        tuple(
            Column(each.name, "numeric", shares[each.name]) if each.name in shares else each
            for each in table.columns
        )
    )


def likeliest(attribute: Attribute) -> Ints:
    """Return each row's most probable group.

    Unlike the randomly drawn `codes`, this is the same for a row and its duplicates.
    """
    return (
        attribute.codes
        if attribute.probabilities is None
        else attribute.probabilities.argmax(axis=1)
    )


def _parsed(table: Table, entry: str | ProbabilityColumns) -> tuple[str, dict[str, Column]]:
    """Return the attribute's name and each group's column.

    The groups are sorted by label, so that the order in which they were given has no effect.
    """
    if isinstance(entry, str):
        name, _, rest = (part.strip() for part in entry.partition(":"))
        pairs = tuple(_pair(table, item) for item in names_in(rest))
    else:
        name, pairs = entry.attribute, entry.pairs
    if not (name and pairs and all(group and column for group, column in pairs)):
        raise InputError(f"Write {FLAG} ATTRIBUTE:GROUP=COL,GROUP=COL, and not {entry!r}.")
    if not 2 <= len(pairs) <= MAX_GROUPS:
        raise InputError(
            f"{FLAG} needs a column for each of 2 to {MAX_GROUPS} groups, and {name!r} has "
            f"{len(pairs)}. For one group against the rest, add a column of 1 less its probability."
        )
    columns = {g: table.column(c) for g, c in sorted(pairs, key=lambda pair: label_key(pair[0]))}
    for kind, count in (
        ("group", len({*map(label_key, columns)})),
        ("column", len({column.name for column in columns.values()})),
    ):
        if count < len(pairs):
            raise InputError(
                f"{FLAG} names a {kind} of {name!r} twice. Name each once, and join groups with "
                "--merge."
            )
    return name, columns


def _pair(table: Table, item: str) -> tuple[str, str]:
    """Split GROUP=COL at the first "=" that is followed by a column's name.

    Either side may itself contain "=", as the group ">=65" does.
    """
    cuts = [place for place, letter in enumerate(item) if letter == "="]
    readings = [(item[:cut].strip(), item[cut + 1 :].strip()) for cut in cuts] or [("", "")]
    return next((r for r in readings if match_name(r[1], table.names) is not None), readings[-1])


def _probabilities(columns: Sequence[Column], places: Ints) -> Floats:
    """Validate the columns, and return them as probabilities of shape (row, group).

    Missing values become 0, percentages are divided by 100, and a row that sums to slightly more
    than 1 is normalised.
    """
    for column in columns:
        if column.kind != "numeric" and not column.missing.all():
            raise InputError(
                f"The probabilities in {column.name!r} must be numbers, and it holds "
                f"{quoted(labels_of(column)[-3:])}. If a value means none, name it with --missing."
            )
    values = np.column_stack([np.where(each.missing, 0.0, each.values) for each in columns])
    if (values < 0).any():
        row, place = np.argwhere(values < 0)[0]
        raise InputError(
            f"Row {places[row] + 1:,} of the data has a negative probability, "
            f"{values[row, place]:g}, in {columns[place].name!r}. Correct it, or if it means none, "
            "name it with --missing."
        )
    sums = values.sum(axis=1)
    # The median row decides whether these are percentages, so that one mistyped row is refused and
    # does not rescale the others.
    whole = 100 if sums.any() and np.median(sums[sums > 0]) > 10 else 1
    if (is_over := sums > whole * (1 + rounding(len(columns)))).any():
        row = is_over.argmax()
        raise InputError(
            f"In row {places[row] + 1:,} of the data, the probabilities in "
            f"{quoted([each.name for each in columns])} add up to {sums[row]:g}, which is well "
            f"over {whole}. Correct that row, or check that each group is named once."
        )
    return values / np.maximum(sums, whole)[:, None]
