"""Each group's own counts and rates, from which every gap is derived."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Attribute
from fairsift._scores import TINY_GROUP


@dataclass(frozen=True, eq=False)
class GroupRates:
    """One entry per group. A rate is NaN where its denominator is empty.

    `rows` and `unknown` count rows; the four cells of the confusion table sum their weights.
    """

    groups: tuple[str, ...]
    rows: Ints
    unknown: int
    true_positives: Floats
    false_positives: Floats
    true_negatives: Floats
    false_negatives: Floats

    @property
    def positives(self) -> Floats:
        return self.true_positives + self.false_negatives

    @property
    def negatives(self) -> Floats:
        return self.false_positives + self.true_negatives

    @property
    def weight(self) -> Floats:
        return self.positives + self.negatives

    @property
    def approved(self) -> Floats:
        return self.true_positives + self.false_positives

    @property
    def base_rate(self) -> Floats:
        return _share(self.positives, self.weight)

    @property
    def selection_rate(self) -> Floats:
        return _share(self.approved, self.weight)

    @property
    def fpr(self) -> Floats:
        return _share(self.false_positives, self.negatives)

    @property
    def fnr(self) -> Floats:
        return _share(self.false_negatives, self.positives)

    @property
    def impact_ratio(self) -> Floats:
        """Each selection rate over the highest one; undefined when nobody is approved."""
        rates = self.selection_rate
        return _share(rates, np.full_like(rates, np.nanmax(rates, initial=0.0)))


def group_rates(
    outcome: Bools, decisions: Bools | Floats, attribute: Attribute, weights: Floats | None = None
) -> GroupRates:
    """Count by group. A decision between 0 and 1 approves that share of its row."""
    n_groups = len(attribute.groups)
    cells = outcome_cells(outcome, attribute)
    approved = np.asarray(decisions, dtype=np.float64)

    def by_outcome(shares: Floats) -> Floats:
        sums = np.bincount(cells, weighted(shares, weights), minlength=2 * n_groups + 2)
        return sums[2:].astype(np.float64).reshape(n_groups, 2).T

    false_positives, true_positives = by_outcome(approved)
    true_negatives, false_negatives = by_outcome(1.0 - approved)
    rows = np.bincount(cells // 2, minlength=n_groups + 1)
    return GroupRates(
        groups=attribute.groups,
        rows=rows[1:],
        unknown=int(rows[0]),
        true_positives=true_positives,
        false_positives=false_positives,
        true_negatives=true_negatives,
        false_negatives=false_negatives,
    )


def gap(rates: Floats) -> float:
    """The largest defined rate less the smallest, or NaN when fewer than two are defined."""
    defined = np.asarray(rates)[~np.isnan(rates)]
    return float(np.ptp(defined)) if len(defined) > 1 else np.nan


def lowest_ratio(rates: Floats) -> float:
    """The smallest defined rate over the largest. It takes two rates, and one above zero."""
    return 1 - gap(rates) / (np.nanmax(rates, initial=0).item() or np.nan)


def is_large(rows: Floats, weight: Floats) -> Bools:
    """The one rule for tiny groups: whether each rate rests on enough rows to count."""
    return (np.round(rows) >= TINY_GROUP) & (weight > 0)


def counted(rows: Floats, weight: Floats) -> Bools:
    """The groups that set a gap: the large ones, or all with a rate if fewer than two are large."""
    large = is_large(rows, weight)
    return np.where(large.sum(axis=-1, keepdims=True) > 1, large, weight > 0)


def outcome_cells(outcome: Bools, attribute: Attribute) -> Ints:
    """Two cells per group, the unfavourable first. Rows of unknown group take cells 0 and 1."""
    return 2 * (attribute.codes.astype(np.intp) + 1) + outcome


def weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


def _share(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
