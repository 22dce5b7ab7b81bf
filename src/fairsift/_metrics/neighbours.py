"""The exact nearest neighbours that consistency compares, found once on all candidate columns."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fairsift._arrays import Floats, Ints
from fairsift._io.table.columns import Table
from fairsift._measures import MOST_PAIRS
from fairsift._metrics.distances import Coordinates, points_from

# The k of k-nearest neighbours, counting the row itself, as in AIF360's consistency.
NEIGHBOURHOOD = 5
# In a large table, neighbours are found for a sample of at least this many rows, a judgement.
SMALLEST_SAMPLE = 2_000
# The next three affect only speed and memory. Queries are searched in blocks of about BLOCK_PAIRS
# distances, and of at least SMALLEST_BLOCK queries. `_search` cuts the points into about STRETCHES
# segments.
BLOCK_PAIRS = 2**18
SMALLEST_BLOCK = 8
STRETCHES = 32


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each row's nearest neighbours: `others[:, i]` are the rows nearest to `rows[i]`.

    `rows` are all rows, a sample of a large table, or none if there are fewer than two. A row's
    neighbourhood is those others and the row itself.
    """

    rows: Ints
    others: Ints

    def disagreement(self, decisions: Floats) -> Floats:
        """Return the mean of |own decision - neighbour's| over each row's neighbourhood."""
        differences = decisions.take(self.others)
        differences -= decisions.take(self.rows)
        return np.abs(differences, out=differences).sum(axis=0) / (len(self.others) + 1)


def find_neighbours(
    features: Table, *, scale: bool = True, seed: int = 0, most: int | None = None
) -> Neighbours:
    """Find the exact nearest neighbours of every row, or of a sample of `most` rows.

    By default, the sample keeps the number of distances near MOST_PAIRS. Ties are broken by a
    seeded shuffle and not by row order, since files are often sorted by outcome.
    """
    n_rows = features.n_rows
    if n_rows < 2:
        return Neighbours(np.empty(0, dtype=np.intp), np.empty((0, 0), dtype=np.intp))
    wanted = min(NEIGHBOURHOOD, n_rows) - 1
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(n_rows)
    rows = np.sort(rng.permutation(n_rows)[: most or max(SMALLEST_SAMPLE, MOST_PAIRS // n_rows)])
    points = points_from(features, scale, shuffled)
    others = _nearest(points, np.argsort(shuffled)[rows], wanted)
    return Neighbours(rows, shuffled[others])


def repeated(neighbours: Neighbours, found_among: Ints, rows: Ints) -> Neighbours:
    """Extend the neighbours found among distinct rows to `rows`, in which those rows repeat.

    The nth occurrence of a row gets the nth occurrence of each of its neighbours, wrapping around
    if there are fewer. A row thus never has its own repeats as neighbours.
    """
    place_of = np.empty(rows.max() + 1, np.intp)
    place_of[found_among] = np.arange(len(found_among))
    copies = np.argsort(place_of[rows], kind="stable")
    counts = np.bincount(place_of[rows])
    starts = np.cumsum(counts) - counts
    asking = np.repeat(np.arange(len(neighbours.rows)), counts[neighbours.rows])
    nth = np.arange(len(asking)) - np.searchsorted(asking, asking)
    own, others = neighbours.rows[asking], neighbours.others[:, asking]
    return Neighbours(copies[starts[own] + nth], copies[starts[others] + nth % counts[others]])


def _nearest(points: Coordinates, queries: Ints, wanted: int) -> Ints:
    """Return the `wanted` nearest other points of each query, as (neighbour, query)."""
    labels = points.duplicate_labels()
    sizes = np.bincount(labels)
    by_label = np.argsort(labels, kind="stable")
    starts = (np.cumsum(sizes) - sizes)[labels]
    places = np.argsort(by_label) - starts
    others = np.empty((wanted, len(queries)), dtype=np.intp)

    # A row with enough duplicates takes the next ones in cyclic order as its neighbours, so that
    # every duplicate is used equally often.
    has_duplicates = sizes[labels[queries]] > wanted
    ringed = queries[has_duplicates]
    onward = (places[ringed] + np.arange(1, wanted + 1)[:, None]) % sizes[labels[ringed]]
    others[:, has_duplicates] = by_label[starts[ringed] + onward]

    # Ties go to the earlier point, so only the first `wanted` of any duplicates need be searched.
    kept = np.flatnonzero(places < wanted)
    searched = np.flatnonzero(~has_duplicates)
    candidates = points if len(kept) == len(labels) else points.take(kept)
    block = max(SMALLEST_BLOCK, BLOCK_PAIRS // len(kept))
    # The matrix products are too small to gain from threads.
    with threadpool_limits(1, user_api="blas"):
        for start in range(0, len(searched), block):
            part = searched[start : start + block]
            others[:, part] = kept[
                _search(candidates, np.searchsorted(kept, queries[part]), wanted)
            ]
    return others


def _search(points: Coordinates, queries: Ints, wanted: int) -> Ints:
    """Find the nearest points by shortlisting on fast distances, and ranking on exact ones.

    The shortlist allows for rounding error, so the result is the same on every machine.
    """
    rough = points.rough(queries)
    n_points = rough.shape[1]
    rough[np.arange(len(queries)), queries] = np.inf
    # Take the nearest point in each segment. The `wanted`-th smallest of those distances is an
    # upper bound on that of the `wanted`-th nearest point, and is far cheaper than a sort.
    stretches = np.arange(0, n_points, max(1, n_points // STRETCHES))
    radius = np.sort(np.minimum.reduceat(rough, stretches, axis=1))[:, wanted - 1]
    radius += points.rounding(queries, radius)
    query_of, shortlist = np.divmod(np.flatnonzero(rough <= radius[:, None]), n_points)

    distances = points.exact(queries[query_of], shortlist)
    starts = np.searchsorted(query_of, np.arange(len(queries)))
    nearest = np.empty((wanted, len(queries)), dtype=np.intp)
    for found in nearest:
        lowest = np.flatnonzero(distances == np.minimum.reduceat(distances, starts)[query_of])
        first = lowest[np.searchsorted(lowest, starts)]
        found[:] = shortlist[first]
        distances[first] = np.inf
    return nearest
