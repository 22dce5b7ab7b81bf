"""Who counts as similar, settled once on all candidate columns."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from fairsift._arrays import Floats, Ints
from fairsift._io.table.columns import Table
from fairsift._measures import MOST_PAIRS
from fairsift._metrics.distances import Coordinates, points_from

NEIGHBOURHOOD = 5
SMALLEST_SAMPLE = 2_000
BLOCK_PAIRS = 2**18
SMALLEST_BLOCK = 8
STRETCHES = 32


@dataclass(frozen=True, eq=False)
class Neighbours:
    """`others[:, i]` are the rows nearest to `rows[i]`, which completes its own neighbourhood.

    `rows` are all rows, a sample of a large table, or none if nothing can be compared.
    """

    rows: Ints
    others: Ints

    def disagreement(self, decisions: Floats) -> Floats:
        """For each of `rows`, the mean distance of its decision from its neighbourhood's."""
        differences = decisions.take(self.others)
        differences -= decisions.take(self.rows)
        return np.abs(differences, out=differences).sum(axis=0) / (len(self.others) + 1)


def find_neighbours(
    features: Table, *, scale: bool = True, seed: int = 0, most: int | None = None
) -> Neighbours:
    """Exact neighbours. Ties follow a seeded shuffle, since files are often sorted by outcome."""
    n_rows = features.n_rows
    if n_rows < 2:
        return Neighbours(np.empty(0, dtype=np.intp), np.empty((0, 0), dtype=np.intp))
    wanted = min(NEIGHBOURHOOD, n_rows) - 1
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(n_rows)
    rows = np.sort(rng.permutation(n_rows)[: most or max(SMALLEST_SAMPLE, MOST_PAIRS // n_rows)])
    points = points_from(features, scale).take(shuffled)
    others = _nearest(points, np.argsort(shuffled)[rows], wanted)
    return Neighbours(rows, shuffled[others])


def repeated(neighbours: Neighbours, found_among: Ints, rows: Ints) -> Neighbours:
    """For `rows`, which repeat those of `found_among`: an nth copy has nth neighbours."""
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
    labels = points.twins()
    sizes = np.bincount(labels)
    by_label = np.argsort(labels, kind="stable")
    starts = (np.cumsum(sizes) - sizes)[labels]
    places = np.argsort(by_label) - starts
    others = np.empty((wanted, len(queries)), dtype=np.intp)

    # Equal rows form a ring, so that no few of them stand in for all the rest.
    has_twins = sizes[labels[queries]] > wanted
    ringed = queries[has_twins]
    onward = (places[ringed] + np.arange(1, wanted + 1)[:, None]) % sizes[labels[ringed]]
    others[:, has_twins] = by_label[starts[ringed] + onward]

    # Only the first few of many equal rows can win a tie.
    kept = np.flatnonzero(places < wanted)
    searched = np.flatnonzero(~has_twins)
    candidates = points.take(kept)
    block = max(SMALLEST_BLOCK, BLOCK_PAIRS // len(kept))
    with threadpool_limits(1, user_api="blas"):  # The products are too small to share out.
        for start in range(0, len(searched), block):
            part = searched[start : start + block]
            others[:, part] = kept[
                _search(candidates, np.searchsorted(kept, queries[part]), wanted)
            ]
    return others


def _search(points: Coordinates, queries: Ints, wanted: int) -> Ints:
    """Shortlist by rough distances, with room for their rounding, then decide by exact ones."""
    rough = points.rough(queries)
    n_points = rough.shape[1]
    rough[np.arange(len(queries)), queries] = np.inf
    # The nearest points of `wanted` stretches bound the distance, at far less cost than a sort.
    stretches = np.arange(0, n_points, max(1, n_points // STRETCHES))
    reach = np.sort(np.minimum.reduceat(rough, stretches, axis=1))[:, wanted - 1]
    reach += points.rounding(queries, reach)
    source_columns, shortlist = np.divmod(np.flatnonzero(rough <= reach[:, None]), n_points)

    distances = points.exact(queries[source_columns], shortlist)
    starts = np.searchsorted(source_columns, np.arange(len(queries)))
    nearest = np.empty((wanted, len(queries)), dtype=np.intp)
    for found in nearest:
        lowest = np.flatnonzero(distances == np.minimum.reduceat(distances, starts)[source_columns])
        first = lowest[np.searchsorted(lowest, starts)]
        found[:] = shortlist[first]
        distances[first] = np.inf
    return nearest
