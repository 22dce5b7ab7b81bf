"""Each group's own figures, for one attribute or for the intersection of several."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Bools, Floats, Ints, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.figures import GapTest, GroupFigures, GroupTable, Linear, Narrowing
from fairsift._metrics.cells import Cells, by_measure
from fairsift._metrics.rates import counted, is_large
from fairsift._scores import GROUP_MEASURES, IMPACT_RATIO
from fairsift._stats.gaps import gap_figure
from fairsift._stats.linear import linear_rates
from fairsift._stats.narrowing import narrowing, towards
from fairsift._stats.resampling import Resampler, figures

# Uneven weights, or a few people's many rows, can leave a rate worth too few rows to resample.
FEWEST_INDEPENDENT = 10


class GroupDraws:
    """One attribute's resampled rates, as (draw, model, group) for each group measure."""

    def __init__(
        self, problem: Problem, attribute: Attribute, decisions: Floats, resampler: Resampler
    ) -> None:
        self._problem, self._attribute = problem, attribute
        self._decisions, self._resampler = decisions, resampler
        self._cells = Cells(problem, attribute)
        shares = resampler.shares(decisions, self._cells)
        by_kind = shares.by_kind[:, :, 1:]
        rates = shares.rates[..., 1:], by_kind[..., 0], 1 - by_kind[..., 1]
        self.rates = dict(zip(GROUP_MEASURES, rates, strict=True))
        self._counts = self._cells.sums()
        self._rows, self._weight = map(_named, map(by_measure, (self._counts, shares.whole[0, 0])))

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
        linear = linear_rates(self._problem, self._attribute, self._decisions, self._resampler)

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
            linear,
        )
        unfavourable, favourable = (self._weight[measure] for measure in GROUP_MEASURES[1:])
        facts = (
            names,
            list(map(round, rows.tolist())),
            (~self.large(IMPACT_RATIO)).tolist(),
            ratio(favourable, favourable + unfavourable).tolist(),
        )
        unlabelled = np.nan_to_num(ratio(self._counts[1:, 2:].sum(axis=1), rows))
        tests = [] if intersection or len(scores) == 1 else self.tests(earlier)
        return GroupTable(
            attribute=self._attribute.name,
            intersection=intersection,
            unknown_rows=round(self._counts[0].sum()),
            reference=names[reference],
            groups=tuple(
                map(
                    GroupFigures,
                    *facts,
                    *(figures(q, tail) for q in quantities),
                    unlabelled.tolist(),
                )
            ),
            gaps={measure: gap_figure([rates], tail) for measure, rates in self.rates.items()},
            tests=tuple(test for test in tests if test.measure != IMPACT_RATIO),
            lowest_impact_ratio=gap_figure([self.counted_rates(IMPACT_RATIO)], tail).complement(),
            ratio_test=next((test for test in tests if test.measure == IMPACT_RATIO), None),
            gaps_without_tiny={m: gap_figure([self.counted_rates(m)], tail) for m in self.rates},
            linear=self._linear(linear, leading),
        )

    def _linear(self, rates: Floats, groups: Ints) -> Linear | None:
        if self._attribute.chances is None:
            return None
        rates, tail = rates[:, :, groups], self._resampler.tail
        gap = gap_figure([rates], tail)
        if not gap.change.defined:
            return Linear(gap)
        selected, baseline = rates[:, 0], rates[:, 1]
        names = tuple(self._attribute.groups[group] for group in groups)
        both_ways = narrowing(baseline, selected), narrowing(selected, baseline)
        return Linear(gap, GapTest(GROUP_MEASURES[0], names, gap, *both_ways))

    def _score_moments(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each group's mean score, and the standard deviation of scores over all rows."""
        cells = Cells(self._problem, self._attribute, by_outcome=False)
        # Scores on any scale are centred first, so that their squares keep their precision.
        centre = scores.mean()
        whole = self._resampler.whole(cells)[..., 0]
        sums = self._resampler.totals(scores - centre, cells)[..., 0]
        squares = self._resampler.totals((scores - centre) ** 2, cells)[..., 0]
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
        independent = _named(self._resampler.effective_rows(self._cells))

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


def _named(totals: Floats) -> dict[str, Floats]:
    """From (measure, group). The impact ratio rests on the rows of the approval rate."""
    return dict(zip((*GROUP_MEASURES, IMPACT_RATIO), (*totals, totals[0]), strict=True))


def judged_rates(attributes: Sequence[GroupDraws], measure: str) -> list[Floats]:
    """What sets the worst attribute's gap. Tiny groups do so only if no attribute has others."""
    large = [each for each in attributes if each.large(measure).sum() > 1]
    return [each.counted_rates(measure) for each in large or attributes]
