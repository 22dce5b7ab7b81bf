"""How well one column alone tells two kinds of row apart, without fitting a forest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Attribute, Incumbent
from fairsift._data.uninformative import name_words
from fairsift._io.table.columns import Column, Table
from fairsift._metrics.measures import auc

MOST_ROWS = 20_000
MOST_BINS = 32
ROWS_PER_BIN = 40
# A kind of row that is rarer than this cannot be predicted in any way worth reporting.
FEWEST_OF_A_KIND = 10
# The rank correlation with a score that marks another score, and that if their names agree too.
LIKE_A_SCORE, LIKE_A_NAMESAKE = 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Target:
    """Rows to tell from the rest, among those that are `known`.

    `probabilities` holds each row's probability of being outside and inside, as (side, row), where that
    is all that is known. `members` is then one draw by them.
    """

    name: str
    members: Bools
    known: Bools
    probabilities: Floats | None = None

    @cached_property
    def sides(self) -> Floats:
        """How far each row is outside and inside."""
        if self.probabilities is None:
            return np.array([~self.members & self.known, self.members & self.known], np.float64)
        return self.probabilities

    @property
    def fewest(self) -> int:
        """The size of the smaller side."""
        return int(self.sides.sum(axis=1).min().round())

    def take(self, rows: Ints) -> "Target":
        probabilities = None if self.probabilities is None else self.probabilities[:, rows]
        return Target(self.name, self.members[rows], self.known[rows], probabilities)


@dataclass(frozen=True)
class Strength:
    """A column's AUC for the target that it predicts best. `error` is the noise in that."""

    column: str
    target: str
    auc: float
    error: float


def group_targets(attribute: Attribute, most: int) -> list[Target]:
    """The largest groups, each against the rest. Of two groups, one says it all."""
    sizes, in_any = attribute.sizes, 1 - attribute.share_in(-1)

    def target(group: int) -> Target:
        inside = attribute.share_in(group)
        probabilities = (
            None if attribute.probabilities is None else np.array([in_any - inside, inside]).clip(0)
        )
        return Target(attribute.groups[group], attribute.codes == group, in_any > 0, probabilities)

    largest = [0] if len(sizes) == 2 else np.argsort(-sizes, kind="stable")[:most]
    return [each for each in map(target, largest) if each.fewest >= FEWEST_OF_A_KIND]


def sample_rows(n_rows: int, most: int = MOST_ROWS) -> Ints:
    """The same shuffled rows on every call."""
    return np.random.default_rng(0).permutation(n_rows)[:most]


def strengths(table: Table, targets: Sequence[Target]) -> list[Strength]:
    """For each column, strongest first."""
    rows = sample_rows(table.n_rows)
    sampled = [target.take(rows) for target in targets]
    usable = [target for target in sampled if target.fewest >= FEWEST_OF_A_KIND]
    errors = [float(np.sqrt(1 / (6 * target.fewest))) for target in usable]
    found = []
    for column in table.columns if usable else ():
        values = _aucs(column.take(rows), usable)
        best = int(np.argmax(np.subtract(values, errors)))
        found.append(Strength(column.name, usable[best].name, values[best], errors[best]))
    return sorted(found, key=lambda strength: -strength.auc)


def other_scores(table: Table, models: Sequence[Incumbent]) -> list[str]:
    """Columns that follow a model's scores so closely that they would make it look consistent."""
    rows = sample_rows(table.n_rows)

    def ranks(values: np.ndarray) -> np.ndarray:
        _, level, counts = np.unique(values[rows], return_inverse=True, return_counts=True)
        centred = (np.cumsum(counts) - counts / 2)[level] - len(rows) / 2
        return centred / (np.linalg.norm(centred) or 1)

    scores = np.array([ranks(model.scores) for model in models])
    words = {word for model in models for word in name_words(model.name)}
    return [
        column.name
        for column in table.columns
        if column.kind == "numeric"
        and np.abs(scores @ ranks(column.values)).max()
        >= (LIKE_A_NAMESAKE if words.intersection(name_words(column.name)) else LIKE_A_SCORE)
    ]


def _aucs(column: Column, targets: Sequence[Target]) -> list[float]:
    if column.is_categorical:
        return [_binned_auc(column.values + 1, target) for target in targets]
    _, level, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[level]
    n_bins = int(np.clip(len(ranks) // ROWS_PER_BIN, 2, MOST_BINS))
    bins = level if len(counts) <= n_bins else (ranks * n_bins / len(ranks)).astype(np.intp)
    bins = np.where(column.missing, 0, bins + 1)
    aucs = []
    for target in targets:
        # Bins see any shape, and ranks see a sharp threshold that falls inside a bin.
        outside, inside = (np.average(ranks, weights=side) for side in target.sides)
        ordered = 0.5 + abs(inside - outside) / len(ranks) if target.known.all() else 0.5
        aucs.append(max(float(ordered), _binned_auc(bins, target)))
    return aucs


def _binned_auc(bins: Ints, target: Target) -> float:
    """Each half of the rows is ranked by the other's rates, so many levels win nothing."""
    bins, members = bins[target.known].astype(np.intp), target.members[target.known]
    half = np.empty(len(bins), dtype=np.intp)
    half[np.argsort(members, kind="stable")] = np.arange(len(bins)) % 2
    n_bins = int(bins.max()) + 1
    places, sides = half * n_bins + bins, target.sides[:, target.known]
    counts = np.stack([np.bincount(places, s, 2 * n_bins).reshape(2, n_bins) for s in sides], 1)
    rates = (counts[:, 1] + sides[1].sum() / sides.sum()) / (counts.sum(axis=1) + 1)
    kinds = np.repeat([False, True], n_bins)
    return float(np.mean([auc(kinds, np.tile(rates[1 - h], 2), counts[h].ravel()) for h in (0, 1)]))
