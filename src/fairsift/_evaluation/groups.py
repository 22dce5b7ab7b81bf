"""Each group's own figures, for one attribute or for the intersection of several."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Attribute
from fairsift._data.table.limits import MAX_GROUPS
from fairsift._documents.figures import GapTest, GroupFigures, GroupTable, Narrowing
from fairsift._evaluation.gaps import gap_figure
from fairsift._evaluation.narrowing import narrowing, towards
from fairsift._evaluation.resampling import Resampler, figures, pair_sums, ratio
from fairsift._metrics.rates import counted, is_large, outcome_cells
from fairsift._scores import GROUP_MEASURES, IMPACT_RATIO

# Uneven weights, or a few people's many rows, can leave a rate worth too few rows to resample.
FEWEST_INDEPENDENT = 10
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
        self._counts = np.bincount(self._cells, minlength=n_cells).astype(np.float64)
        self._rows, self._weight = _by_measure(self._counts), _by_measure(shares.whole[0, 0])

    def large(self, measure: str) -> Bools:
        return is_large(self._rows[measure], self._weight[measure])

    def counted_rates(self, measure: str, groups: Bools | None = None) -> Floats:
        """Of the groups that set the gap. Impact ratios are against the highest of them."""
        groups = counted(self._rows[measure], self._weight[measure]) if groups is None else groups
        if measure != IMPACT_RATIO:
            return self.rates[measure][:, :, groups]
        rates = self.rates[GROUP_MEASURES[0]][:, :, groups]
        return ratio(rates, rates.max(axis=2, keepdims=True, initial=0))

    def table(
        self, scores: Floats, intersection: bool, earlier: "GroupDraws | None" = None
    ) -> GroupTable:
        """`scores` are probabilities as (model, seed, row), or decisions where there are none."""
        names, tail = self._attribute.groups, self._resampler.tail
        rows, weight = self._rows[IMPACT_RATIO], self._weight[IMPACT_RATIO]
        leading = np.flatnonzero(counted(rows, weight) if weight.any() else weight == 0)
        selection, fpr, fnr = self.rates.values()
        highest = aim = selection[:, :, leading].max(axis=2, keepdims=True)
        reference = int(leading[np.argmax(selection[0, min(1, len(scores) - 1), leading])])
        if self._attribute.reference in names:
            reference = names.index(self._attribute.reference)
            aim = selection[:, :, [reference]]
        means, deviation = self._score_moments(scores)

        def signed(values: Floats) -> Floats:
            return values - values[:, :, [reference]]

        quantities = (
            *(selection, fpr, fnr),
            *map(signed, (selection, fpr, fnr)),
            ratio(selection, highest),
            np.maximum(aim - selection, 0) * rows,
            means,
            ratio(signed(means), deviation),
            ratio(selection, selection[:, :, [reference]]),
        )
        unfavourable, favourable = (self._weight[measure] for measure in GROUP_MEASURES[1:])
        facts = (
            names,
            list(map(round, rows.tolist())),
            (~self.large(IMPACT_RATIO)).tolist(),
            ratio(favourable, favourable + unfavourable).tolist(),
        )
        tests = [] if intersection or len(scores) == 1 else self.tests(earlier)
        return GroupTable(
            attribute=self._attribute.name,
            intersection=intersection,
            unknown_rows=round(self._counts[:2].sum()),
            reference=names[reference],
            groups=tuple(map(GroupFigures, *facts, *(figures(q, tail) for q in quantities))),
            gaps={measure: gap_figure([rates], tail) for measure, rates in self.rates.items()},
            tests=tuple(test for test in tests if test.measure != IMPACT_RATIO),
            lowest_impact_ratio=gap_figure([self.counted_rates(IMPACT_RATIO)], tail).complement(),
            ratio_test=next((test for test in tests if test.measure == IMPACT_RATIO), None),
            gaps_without_tiny={m: gap_figure([self.counted_rates(m)], tail) for m in self.rates},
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

    def tests(self, earlier: "GroupDraws | None" = None) -> list[GapTest]:
        """The group measures and the impact ratio. `earlier` has the baseline on other rows."""
        names = self._attribute.groups
        independent = _by_measure(self._resampler.effective_rows(self._cells, 2 * len(names) + 2))

        def test(measure: str, large: Bools, rates: Floats) -> GapTest:
            def sound(found: Narrowing) -> Narrowing:
                fewest = independent[measure][large][[found.top, found.bottom]].min()
                return found if fewest >= FEWEST_INDEPENDENT else replace(found, p_value=1.0)

            selected, baseline = rates[:, 0], rates[:, 1]
            shift = (
                towards(baseline, earlier.counted_rates(measure, large)[:, 0]) if earlier else 0.0
            )
            return GapTest(
                measure,
                tuple(names[group] for group in np.flatnonzero(large)),
                gap_figure([rates], self._resampler.tail),
                narrowed=sound(narrowing(baseline, selected, shift)),
                widened=sound(narrowing(selected, baseline, shift)),
            )

        return [
            test(measure, large, rates)
            for measure in self._rows
            if (large := self.large(measure)).sum() > 1
            and not np.isnan((rates := self.counted_rates(measure))[:, :2]).any()
        ]


def _by_measure(cells: Floats) -> dict[str, Floats]:
    """From a total for each cell, the total behind each group's rate."""
    everyone = pair_sums(cells)[1:]
    totals = everyone, cells[2::2], cells[3::2], everyone
    return dict(zip((*GROUP_MEASURES, IMPACT_RATIO), totals, strict=True))


def judged_rates(attributes: Sequence[GroupDraws], measure: str) -> list[Floats]:
    """What sets the worst attribute's gap. Tiny groups do so only if no attribute has others."""
    large = [each for each in attributes if each.large(measure).sum() > 1]
    return [each.counted_rates(measure) for each in large or attributes]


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
    references = [part.reference for part in parts if part.reference is not None]
    reference = " & ".join(references) if len(references) == len(parts) else None
    return Attribute(" & ".join(p.name for p in parts), tuple(names), codes, reference=reference)
