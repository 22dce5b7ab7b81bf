"""Bootstrap z-tests that a gap narrowed or widened, between models of equal approval rate.

docs/verdict.md states the rule, and docs/reliability.md has its error rates in simulation. Unless a
comment says otherwise, the constants here are judgements.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._documents.figures import Figure
from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, STANDARDISED_GAP
from fairsift._stats.gaps import ERROR_RATE, extremes, gap_figure, p_value, z_statistics

# The smallest change that counts, as a share of the gap, however significant it is.
LEAST_CHANGE = 0.05
# The tested pair of groups is the widest of those whose z-statistic is at least this share of the
# largest. Their gaps are about equally significant, so the one that matters most is taken.
_NEAR_LARGEST_Z = 0.75
# The test covers a group that has at least this share of the rows of the pair's smaller group.
_SIMILAR_SIZE = 0.5
# It also covers a smaller group if the pair's gap fell by this many of that group's standard
# errors.
_MARGIN_IN_ERRORS = 4.0
# The low group may end up ahead of the high group by only this share of the limit. It was chosen by
# simulation: at 1, a gap that had merely changed sign passed slightly more than 5% of the time.
_REVERSED_SHARE = 0.95


@dataclass(frozen=True, eq=False)
class RateDraws:
    """The bootstrap draws of one rate under two models, for the groups that are not tiny.

    `before` (the baseline) and `after` (the alternative) have shape (draw, group), and may be
    pooled with the baseline's out-of-fold rows. `judged` has shape (draw, model, group), and comes
    from the judged rows alone. `is_testable` marks the groups whose effective sample size is large
    enough for the bootstrap. For REFERENCE_RATIO, `reference` names the group to divide by.

    For amounts, a group's rate is its standardised mean, signed so that higher is more favourable.
    """

    attribute: str
    measure: str
    groups: tuple[str, ...]
    before: Floats
    after: Floats
    judged: Floats
    rows: Floats
    is_testable: Bools
    reference: str | None = None

    @property
    def is_ratio(self) -> bool:
        return self.measure in (IMPACT_RATIO, REFERENCE_RATIO)

    @property
    def is_error(self) -> bool:
        return self.measure in GROUP_MEASURES and GROUP_MEASURES[self.measure].is_error

    @property
    def is_standardised(self) -> bool:
        return self.measure == STANDARDISED_GAP.key

    def swapped(self) -> Self:
        """Exchange `before` and `after`."""
        return replace(self, before=self.after, after=self.before)

    def among(self, kept: Bools) -> Self:
        """Keep only the groups that the mask marks."""
        return replace(
            self,
            groups=tuple(self.groups[place] for place in np.flatnonzero(kept)),
            before=self.before[:, kept],
            after=self.after[:, kept],
            judged=self.judged[:, :, kept],
            rows=self.rows[kept],
            is_testable=self.is_testable[kept],
        )

    def gap(self, high: str, low: str) -> Floats:
        """Return the `before` gap in each draw: high - low, or 1 - low / high for a ratio."""
        upper, lower = (self.before[:, self.groups.index(name)] for name in (high, low))
        return ratio(upper - lower, upper) if self.is_ratio else upper - lower

    def widest_gap(self) -> float:
        """Return the largest observed `before` gap, measured from the reference if any."""
        high, low = (self.groups[place] for place in extremes(self.before[0]))
        return max(0.0, float(self.gap(self.reference or high, low)[0]))

    def pair_z(self) -> Floats:
        """Return each pair's two-proportion z-statistic of `before`, as a (high, low) matrix.

        It is (p_high - p_low) / sqrt(1 / n_high + 1 / n_low), which omits a factor that all pairs
        share. Pairs that cannot be tested get -inf. Those with an untestable group are kept only if
        there are no others.
        """
        rates, inverse = self.before[0], 1 / self.rows
        z = (rates[:, None] - rates) / np.sqrt(inverse[:, None] + inverse)
        is_pair = ~np.eye(len(rates), dtype=bool)
        if self.reference is not None:
            is_pair &= np.equal(self.groups, self.reference)[:, None]
        testable = is_pair & self.is_testable[:, None] & self.is_testable
        return np.where(testable if testable.any() else is_pair, z, -np.inf)

    def most_significant_pair(self, low: str | None = None) -> tuple[str, str]:
        """Choose the high and the low group to test. The `low` one may be given.

        They are the widest pair among those with nearly the largest z-statistic. The extreme rates
        are not simply taken, since a small group's is often extreme by chance.
        """
        z, rates = self.pair_z(), self.before[0]
        if low is not None:
            z = np.where(
                np.equal(self.groups, low) & ~np.eye(len(z), dtype=bool), z.clip(-1e9), -np.inf
            )
        is_near = z >= min(z.max(), _NEAR_LARGEST_Z * z.max())
        widths = np.where(is_near, rates[:, None] - rates, -np.inf)
        upper, lower = np.unravel_index(widths.argmax(), widths.shape)
        return self.groups[upper], self.groups[lower]

    def figure(self, tail: float) -> Figure:
        """Return each model's gap, or lowest ratio, on the judged rows alone."""
        if not self.is_ratio:
            return gap_figure([self.judged], tail, np.inf if self.is_standardised else 1.0)
        highest = self.judged.max(axis=2, keepdims=True)
        if self.reference is not None:
            highest = self.judged[:, :, [self.groups.index(self.reference)]]
        return gap_figure([np.minimum(ratio(self.judged, highest), 1)], tail).complement()


@dataclass(frozen=True, eq=False)
class GapTest:
    """The result of testing that the gap between the groups `high` and `low` changed.

    `rates` has the groups that the test covers. `z` is the smallest z-statistic of its conditions,
    and `plain_z` is the same with no allowance for blurring. `is_material` says that the estimate
    changed by at least LEAST_CHANGE of the larger gap.
    """

    rates: RateDraws
    high: str
    low: str
    z: float
    plain_z: float
    is_material: bool

    def passes(self, level: float) -> bool:
        return self.is_material and p_value(self.z) <= level


def narrowing(rates: RateDraws, high: str, low: str, blurring: Floats) -> GapTest:
    """Test that every difference between groups is below a limit under the alternative.

    The limit is `blurring` times the baseline's gap between `high` and `low`. This is an
    intersection-union test: all its conditions must hold, so it needs no correction for their
    number.
    """
    gap = rates.gap(high, low)
    rates = rates.among(_covered(rates, high, low))

    def z_below(limit: Floats) -> float:
        margins = [_margins(rates, limit)]
        upper, lower = rates.groups.index(high), rates.groups.index(low)
        margins.append(_margins_from(rates, _REVERSED_SHARE * limit, lower)[:, [upper]])
        if rates.is_error:
            # The group with more errors must itself improve. A gap that closes only because the
            # other group gets more errors is no gain.
            margins.append((limit - rates.after[:, upper] + rates.before[:, lower])[:, None])
        return _least_z(rates, margins, high, low)

    is_material = rates.swapped().widest_gap() <= (1 - LEAST_CHANGE) * gap[0]
    return GapTest(rates, high, low, z_below(blurring * gap), z_below(gap), bool(is_material))


def widening(rates: RateDraws) -> GapTest:
    """Test that a gap widened.

    This is the main condition of `narrowing` with the models swapped, and with no allowance for
    blurring.
    """
    back = rates.swapped()
    high, low = back.most_significant_pair()
    back = back.among(_covered(back, high, low))
    gap = back.gap(high, low)
    z = _least_z(back, [_margins(back, gap)], high, low)
    is_material = back.swapped().widest_gap() <= (1 - LEAST_CHANGE) * gap[0]
    return GapTest(back.swapped(), high, low, z, z, bool(is_material))


def losses_of_smaller_groups(rates: RateDraws) -> Iterator[GapTest]:
    """Test, for each group that the main test does not cover, whether it became worse off.

    It did if its approval rate fell, is below the high group's, and is further below than before. A
    group that stays significantly within the baseline's gap is skipped, as a larger one would be.
    """
    high, low = rates.most_significant_pair()
    upper = rates.groups.index(high)
    margin = z_statistics(_margins_from(rates, rates.gap(high, low), upper))
    for place in np.flatnonzero(~_covered(rates, high, low)):
        if p_value(margin[place]) <= ERROR_RATE:
            continue
        group = rates.groups[place]
        before, after = rates.gap(high, group), rates.swapped().gap(high, group)
        fall = rates.before[:, place] - rates.after[:, place]
        z = _least_z(rates, [np.column_stack([fall, after, after - before])], high, group)
        pair = rates.among(np.isin(rates.groups, [high, group]))
        yield GapTest(pair, high, group, z, z, bool(before[0] <= (1 - LEAST_CHANGE) * after[0]))


def _covered(rates: RateDraws, high: str, low: str) -> Bools:
    """Return a mask of the groups whose rates are precise enough to be held to the limit.

    They are the pair itself, testable groups of a similar size or larger, and smaller testable
    groups that lay between the pair and whose standard error is small beside the gap's fall.
    """
    places = [rates.groups.index(name) for name in (high, low)]
    (upper, lower), (now_upper, now_lower) = rates.before[0, places], rates.after[0, places]
    margin = upper - lower - abs(now_upper - now_lower)
    variance = 1.0 if rates.is_standardised else 0.25
    is_precise = _MARGIN_IN_ERRORS * np.sqrt(variance / rates.rows) <= margin
    was_within = (lower <= rates.before[0]) & (rates.before[0] <= upper)
    is_similar = rates.rows >= _SIMILAR_SIZE * rates.rows[places].min()
    covered = (is_similar | (is_precise & was_within)) & rates.is_testable
    covered[places] = True
    return covered


def _margins(rates: RateDraws, limit: Floats) -> Floats:
    """Return the draws of the margin with the lowest z-statistic, for each upper group.

    The shape is (draw, group). With a reference group, only that is taken as the upper one.
    """
    names = rates.groups if rates.reference is None else [rates.reference]
    by_upper = (_margins_from(rates, limit, rates.groups.index(name)) for name in names)
    return np.column_stack([margin[:, np.argmin(z_statistics(margin))] for margin in by_upper])


def _margins_from(rates: RateDraws, limit: Floats, upper: int) -> Floats:
    """Return limit - (after[upper] - after[group]) for each group, as (draw, group).

    A positive margin means that the group is within the limit. For a ratio, the limit is multiplied
    by the upper rate, which avoids dividing by a rate near zero. The upper group's own column holds
    the limit, which tests that there was a gap at all.
    """
    allowed = limit * rates.after[:, upper] if rates.is_ratio else limit
    margin = (allowed - rates.after[:, upper])[:, None] + rates.after
    margin[:, upper] = limit
    return margin


def _least_z(rates: RateDraws, margins: list[Floats], high: str, low: str) -> float:
    """Return the margins' smallest z-statistic, or -inf if `high` or `low` is not testable."""
    if not rates.is_testable[np.isin(rates.groups, [high, low])].all():
        return -np.inf
    return float(z_statistics(np.hstack(margins)).min())
