"""Each group's own figures, for one attribute or for the intersection of several."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Attribute
from fairsift._data.table.limits import MAX_GROUPS
from fairsift._documents.figures import GapTest, GroupFigures, GroupTable
from fairsift._evaluation.gaps import gap_figure, narrowing
from fairsift._evaluation.resampling import Resampler, figures, pair_sums, ratio
from fairsift._metrics.rates import outcome_cells
from fairsift._scores import GROUP_MEASURES

# Groups with less of the rows than this are listed apart, and are never the reference.
SMALL_SHARE = 0.02
# A rate on fewer effective rows than this takes no part in the verdict.
FEWEST_ROWS = 10
MOST_INTERSECTIONS = 7


class GroupDraws:
    """One attribute's resampled rates, as (draw, model, group) for each group measure."""

    def __init__(
        self, attribute: Attribute, outcome: Bools, decisions: Floats, resampler: Resampler
    ) -> None:
        self._attribute, self._resampler = attribute, resampler
        self._cells, n_cells = outcome_cells(outcome, attribute), 2 * len(attribute.groups) + 2
        shares = resampler.shares(decisions, self._cells, n_cells)
        by_cell = shares.rates
        rates = shares.pairs_merged().rates[..., 1:], by_cell[..., 2::2], 1 - by_cell[..., 3::2]
        self.rates = dict(zip(GROUP_MEASURES, rates, strict=True))
        weight = shares.whole[0, 0, 2:]
        self._weight, self._outcome_rates = (
            pair_sums(weight),
            ratio(weight[1::2], pair_sums(weight)),
        )

    def table(self, scores: Floats, intersection: bool) -> GroupTable:
        """`scores` are probabilities as (model, seed, row), or decisions where there are none."""
        names = self._attribute.groups
        counts = np.bincount(self._cells // 2, minlength=len(names) + 1)
        rows = counts[1:]
        small = (rows < SMALL_SHARE * rows.sum()) | (self._weight <= 0)
        leading = np.flatnonzero(self._weight > 0 if small.all() else ~small)
        if len(leading) == 0:
            leading = np.arange(len(names))
        selection, fpr, fnr = self.rates.values()
        reference = leading[np.argmax(selection[0, min(1, len(scores) - 1), leading])]
        highest = selection[:, :, leading].max(axis=2, keepdims=True)
        means, deviation = self._score_moments(scores)

        def signed(values: Floats) -> Floats:
            return values - values[:, :, [reference]]

        quantities = (
            *(selection, fpr, fnr),
            *map(signed, (selection, fpr, fnr)),
            ratio(selection, highest),
            np.maximum(highest - selection, 0) * rows,
            means,
            ratio(signed(means), deviation),
        )
        facts = names, rows.tolist(), small.tolist(), self._outcome_rates.tolist()
        return GroupTable(
            attribute=self._attribute.name,
            intersection=intersection,
            unknown_rows=int(counts[0]),
            reference=names[reference],
            groups=tuple(map(GroupFigures, *facts, *map(figures, quantities))),
            gaps={measure: gap_figure([rates]) for measure, rates in self.rates.items()},
            tests=() if intersection or len(scores) == 1 else tuple(self.tests()),
        )

    def _score_moments(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each group's mean score, and the standard deviation of scores over all rows."""
        groups, n_groups = self._cells // 2, len(self._attribute.groups) + 1
        # Scores on any scale are centred first, so that their squares keep their precision.
        centre = scores.mean()
        whole = self._resampler.whole(groups, n_groups)
        sums = self._resampler.totals(scores - centre, groups, n_groups)
        squares = self._resampler.totals((scores - centre) ** 2, groups, n_groups)
        mean, mean_square = (
            ratio(part.sum(axis=2, keepdims=True), whole.sum(axis=2, keepdims=True))
            for part in (sums, squares)
        )
        variance = mean_square - mean**2
        return ratio(sums, whole)[..., 1:] + centre, np.sqrt(
            np.where(variance > 1e-18, variance, 0)
        )

    def tests(self) -> list[GapTest]:
        names = self._attribute.groups
        by_cell = self._resampler.effective_rows(self._cells, 2 * len(names) + 2)
        by_group = self._resampler.effective_rows(self._cells // 2, len(names) + 1)
        tests = []
        for measure, rows in zip(
            GROUP_MEASURES, (by_group[1:], by_cell[2::2], by_cell[3::2]), strict=True
        ):
            large = np.flatnonzero(rows.round(6) >= FEWEST_ROWS)
            if len(large) > 1:
                rates = self.rates[measure][:, :, large]
                selected, baseline = rates[:, 0], rates[:, 1]
                tests.append(
                    GapTest(
                        measure,
                        tuple(names[group] for group in large),
                        gap_figure([rates]),
                        narrowed=narrowing(baseline, selected),
                        widened=narrowing(selected, baseline),
                    )
                )
        return tests


def intersections(attributes: Sequence[Attribute]) -> list[Attribute]:
    """All attributes crossed, then each two of them, unless that gives too many groups."""
    crossings = [tuple(attributes)] if len(attributes) > 2 else []
    crossings += combinations(attributes, 2)
    crossed = [_crossed(parts) for parts in crossings[:MOST_INTERSECTIONS]]
    return [each for each in crossed if 1 < len(each.groups) <= MAX_GROUPS]


def _crossed(parts: Sequence[Attribute]) -> Attribute:
    """The combinations that occur. A row is unknown if any of its parts is."""
    known = np.flatnonzero(np.all([part.codes >= 0 for part in parts], axis=0))
    found: Ints = np.zeros(len(known), dtype=np.intp)
    for part in parts:
        keys = found * len(part.groups) + part.codes[known]
        _, examples, found = np.unique(keys, return_index=True, return_inverse=True)
    codes = np.full(len(parts[0].codes), -1)
    codes[known] = found
    names = (" & ".join(part.groups[part.codes[row]] for part in parts) for row in known[examples])
    return Attribute(" & ".join(part.name for part in parts), tuple(names), codes)
