"""Finding strongly associated columns, which hide each other's importance."""

from collections.abc import Iterable, Sequence

import numpy as np

from fairsift._arrays import Floats
from fairsift._errors import InputError, Notice
from fairsift._io.table.columns import Column, Table

# An association of 0.7 or more is strong, by the usual rule of thumb for correlations.
STRONG = 0.7
# These limits are judgements. They bound the length of a warning, and the time and memory of
# `associations`, which is quadratic in the number of directions (see `_directions`).
MOST_COLUMNS = 2_000
MOST_WARNINGS = 5
_MOST_ROWS = 3_000
_MOST_LEVELS = 32
_MOST_DIRECTIONS = 6_000


def associations(table: Table) -> Floats:
    """Return the matrix [column, column] of bias-corrected associations, from 0 to 1.

    One formula gives the absolute Spearman correlation for two numbers, the correlation ratio for a
    number's ranks and a category, and Cramér's V for two categories:

        sqrt((S - E) / (min(d1, d2) - E)),  with E = d1 * d2 / (n - 1)

    S is the sum of squared inner products between the two columns' `_directions`, d1 and d2 are
    their degrees of freedom, and E is the expectation of S for independent columns. A sample of the
    rows is used.
    """
    sample = table.take(np.random.default_rng(0).permutation(table.n_rows)[:_MOST_ROWS])
    most_levels = min(_MOST_LEVELS, max(2, _MOST_DIRECTIONS // len(table.columns)))
    bases, freedoms = zip(*(_directions(c, most_levels) for c in sample.columns), strict=True)
    basis = np.vstack(bases).astype(np.float32)
    starts = np.cumsum([0, *map(len, bases[:-1])])
    squares = (basis @ basis.T) ** 2
    shared = np.add.reduceat(np.add.reduceat(squares, starts, axis=0), starts, axis=1)
    by_chance = np.outer(freedoms, freedoms) / max(1, sample.n_rows - 1)
    room = np.minimum.outer(freedoms, freedoms) - by_chance
    return np.sqrt(np.clip((shared - by_chance) / np.where(room > 0, room, np.inf), 0, 1))


def _directions(column: Column, most_levels: int) -> tuple[Floats, int]:
    """Return a column as centred, scaled vectors [direction, row], and its degrees of freedom.

    A number gives one vector, of its ranks. A category gives one for each level's dummy.
    """
    _, level, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    if not column.is_categorical:
        ranks = (np.cumsum(counts) - counts / 2)[level] - len(level) / 2
        return ranks[None] / (np.linalg.norm(ranks) or 1), int(len(counts) > 1)
    # Levels with fewer than five rows are pooled, since a level of one row would predict that row
    # perfectly in any other column.
    place = np.argsort(np.argsort(-counts, kind="stable"))
    n_common = min(most_levels - 1, int((counts >= 5).sum()))
    pooled = np.minimum(place, n_common)[level]
    dummies = pooled == np.unique(pooled)[:, None]
    shares = dummies.mean(axis=1, keepdims=True)
    return (dummies - shares) / np.sqrt(shares * len(level)), len(dummies) - 1


def related_sets(table: Table) -> list[tuple[int, ...]]:
    """Return the sets of two or more strongly associated columns, by average-linkage clustering."""
    if not 1 < len(table.columns) <= MOST_COLUMNS:
        return []
    distances = 1 - associations(table)[np.triu_indices(len(table.columns), 1)]
    if distances.min() > 1 - STRONG:
        return []
    from scipy.cluster.hierarchy import fcluster, linkage

    cluster = fcluster(linkage(distances, "average"), 1 - STRONG, "distance")
    sets = (tuple(np.flatnonzero(cluster == each).tolist()) for each in np.unique(cluster))
    return sorted(each for each in sets if len(each) > 1)


def units_of(table: Table, sets: Iterable[Sequence[int]]) -> tuple[tuple[int, ...], ...]:
    """Return the units: these sets of columns, and every other column alone, in table order."""
    units = [tuple(sorted(set(each))) for each in sets if len(each)]
    uses = np.bincount([c for unit in units for c in unit], minlength=len(table.columns))
    if uses.max() > 1:
        raise InputError(
            f"{table.names[uses.argmax()]!r} is in two groups of columns. Keep it in one."
        )
    return tuple(sorted([*units, *((int(column),) for column in np.flatnonzero(uses == 0))]))


def related_notices(table: Table, apart: Sequence[tuple[int, ...]], remedy: str) -> list[Notice]:
    """Warn about the sets of related columns in `apart`, whose members were measured separately."""
    if len(table.columns) > MOST_COLUMNS:
        message = f"With over {MOST_COLUMNS:,} columns, related ones are not looked for."
        return [Notice("related", None, message)]
    if not apart:
        return []
    names = table.names
    listed = [", ".join(repr(names[column]) for column in each) for each in apart[:MOST_WARNINGS]]
    rest = f"; and {len(apart) - MOST_WARNINGS} more sets" if len(apart) > MOST_WARNINGS else ""
    message = (
        "Strongly related columns stand in for each other, so each can look less important than "
        f"it is: {'; '.join(listed)}{rest}. {remedy}"
    )
    return [Notice("related", names[apart[0][0]], message)]
