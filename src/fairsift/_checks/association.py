"""Univariate AUC: how well one column alone predicts an outcome or a group.

No model is fitted. The constants here are judgements.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Attribute, Incumbent
from fairsift._data.uninformative import name_words
from fairsift._io.table.columns import Column, Table
from fairsift._metrics.measures import auc

# AUCs are estimated on a sample of at most this many rows.
MOST_ROWS = 20_000
# A numeric column is cut into at most MOST_BINS quantile bins, of at least about ROWS_PER_BIN rows.
MOST_BINS = 32
ROWS_PER_BIN = 40
# A target is skipped if either of its classes has fewer rows than this.
FEWEST_OF_A_KIND = 10
# A column is taken for another model's score if its rank correlation with a known score reaches the
# first value, or the second if their names share a word.
LIKE_A_SCORE, LIKE_A_NAMESAKE = 0.9, 0.7


@dataclass(frozen=True, eq=False)
class Target:
    """A binary target to predict: `members` against the other rows that are `known`.

    If membership is only estimated, `probabilities` has shape (2, row): each row's probability of
    being a non-member, and of being a member. `members` is then one random draw from them.
    """

    name: str
    members: Bools
    known: Bools
    probabilities: Floats | None = None

    @cached_property
    def sides(self) -> Floats:
        """Each row's weight as a non-member and as a member, with shape (2, row)."""
        if self.probabilities is None:
            return np.array([~self.members & self.known, self.members & self.known], np.float64)
        return self.probabilities

    @property
    def fewest(self) -> int:
        """The number of rows in the smaller class."""
        return int(self.sides.sum(axis=1).min().round())

    def take(self, rows: Ints) -> "Target":
        probabilities = None if self.probabilities is None else self.probabilities[:, rows]
        return Target(self.name, self.members[rows], self.known[rows], probabilities)


@dataclass(frozen=True)
class Strength:
    """A column's AUC for the target that it predicts best.

    `error` is the AUC's approximate standard error if there is no association: sqrt(1 / (6 n)), for
    n rows in the smaller class.
    """

    column: str
    target: str
    auc: float
    error: float


def group_targets(attribute: Attribute, most: int) -> list[Target]:
    """Return a one-against-the-rest target for each of the `most` largest groups.

    An attribute with two groups needs only one target.
    """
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
    """Return at most `most` row positions in a random order that is the same on every call."""
    return np.random.default_rng(0).permutation(n_rows)[:most]


def strengths(table: Table, targets: Sequence[Target]) -> list[Strength]:
    """Return each column's AUC for the target that it predicts best, the highest AUC first.

    The best target is the one whose AUC less its standard error is highest.
    """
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
    """Name the numeric columns that look like scores, by Spearman correlation with a model's.

    Consistency leaves them out, since neighbours that are found by a score would get alike
    decisions by construction.
    """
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
    """Return the column's AUC for each target.

    For numbers it is the larger of the binned AUC and the Mann-Whitney AUC of the values. The
    latter is used only if the target is known for every row.
    """
    if column.is_categorical:
        return [_binned_auc(column.values + 1, target) for target in targets]
    _, level, counts = np.unique(column.values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[level]
    n_bins = int(np.clip(len(ranks) // ROWS_PER_BIN, 2, MOST_BINS))
    bins = level if len(counts) <= n_bins else (ranks * n_bins / len(ranks)).astype(np.intp)
    bins = np.where(column.missing, 0, bins + 1)
    aucs = []
    for target in targets:
        # Bins catch a non-monotonic relation, and ranks catch a sharp threshold inside a bin.
        outside, inside = (np.average(ranks, weights=side) for side in target.sides)
        ordered = 0.5 + abs(inside - outside) / len(ranks) if target.known.all() else 0.5
        aucs.append(max(float(ordered), _binned_auc(bins, target)))
    return aucs


def _binned_auc(bins: Ints, target: Target) -> float:
    """Return the AUC of target encoding by bin, with two-fold cross-fitting.

    Each half of the rows is scored by the other half's rate in its bin, so a column gains nothing
    from having many levels. Each rate is smoothed with one pseudo-row at the overall rate.
    """
    bins, members = bins[target.known].astype(np.intp), target.members[target.known]
    half = np.empty(len(bins), dtype=np.intp)
    half[np.argsort(members, kind="stable")] = np.arange(len(bins)) % 2
    n_bins = int(bins.max()) + 1
    places, sides = half * n_bins + bins, target.sides[:, target.known]
    counts = np.stack([np.bincount(places, s, 2 * n_bins).reshape(2, n_bins) for s in sides], 1)
    rates = (counts[:, 1] + sides[1].sum() / sides.sum()) / (counts.sum(axis=1) + 1)
    kinds = np.repeat([False, True], n_bins)
    return float(np.mean([auc(kinds, np.tile(rates[1 - h], 2), counts[h].ravel()) for h in (0, 1)]))
