"""The bootstrap test that a gap narrowed or widened, when two models approve equally many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._documents.figures import Figure
from fairsift._measures import GROUP_MEASURES
from fairsift._stats.gaps import ERROR_RATE, extremes, gap_figure, p_value, z_statistics

# An estimate must change by this share of the gap to count, however sure the change is.
LEAST_CHANGE = 0.05
# Of the pairs of groups whose z-statistic is at least this share of the largest, the widest is
# tested. Their gaps are about equally sure, so the one that matters most can be taken.
_NEAR_LARGEST_Z = 0.75
# A group is held to the limit if it has this share of the rows of the pair's smaller group,
_SIMILAR_SIZE = 0.5
# or if the pair stays below the limit by this many of that group's standard errors.
_CLEAR_ROOM = 4.0
# The low group may end up ahead by only this share of the limit. Without it, a gap that had merely
# changed sides passed in slightly more than 5 simulated runs of 100.
_REVERSED_SHARE = 0.95


@dataclass(frozen=True, eq=False)
class RateDraws:
    """The bootstrap draws of one rate, for an attribute's groups that are not tiny.

    `before` and `after` are (draw, group), and may draw on the baseline's other rows. `judged` is
    (draw, model, group) on the judged rows alone. A group `is_sound` if it is worth enough
    independent rows to resample. For REFERENCE_RATIO, `reference` names the group to divide by.
    """

    attribute: str
    measure: str
    groups: tuple[str, ...]
    before: Floats
    after: Floats
    judged: Floats
    rows: Floats
    is_sound: Bools
    reference: str | None = None

    @property
    def is_ratio(self) -> bool:
        return self.measure not in GROUP_MEASURES

    @property
    def is_error(self) -> bool:
        return not self.is_ratio and GROUP_MEASURES[self.measure].is_error

    def swapped(self) -> Self:
        return replace(self, before=self.after, after=self.before)

    def among(self, kept: Bools) -> Self:
        return replace(
            self,
            groups=tuple(self.groups[place] for place in np.flatnonzero(kept)),
            before=self.before[:, kept],
            after=self.after[:, kept],
            judged=self.judged[:, :, kept],
            rows=self.rows[kept],
            is_sound=self.is_sound[kept],
        )

    def gap(self, high: str, low: str) -> Floats:
        """The gap before, in each draw. For a ratio, it is the ratio's distance from 1."""
        upper, lower = (self.before[:, self.groups.index(name)] for name in (high, low))
        return ratio(upper - lower, upper) if self.is_ratio else upper - lower

    def widest_gap(self) -> float:
        high, low = (self.groups[place] for place in extremes(self.before[0]))
        return max(0.0, float(self.gap(self.reference or high, low)[0]))

    def pair_z(self) -> Floats:
        """Each pair's two-proportion z-statistic before, as (high, low), up to a common factor."""
        rates, inverse = self.before[0], 1 / self.rows
        z = (rates[:, None] - rates) / np.sqrt(inverse[:, None] + inverse)
        is_pair = ~np.eye(len(rates), dtype=bool)
        if self.reference is not None:
            is_pair &= np.equal(self.groups, self.reference)[:, None]
        sound = is_pair & self.is_sound[:, None] & self.is_sound
        return np.where(sound if sound.any() else is_pair, z, -np.inf)

    def clearest_pair(self, low: str | None = None) -> tuple[str, str]:
        """The high group and the low one. A small group's rate is often extreme by chance."""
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
        """Each model's gap, or lowest ratio, on the judged rows."""
        if not self.is_ratio:
            return gap_figure([self.judged], tail)
        highest = self.judged.max(axis=2, keepdims=True)
        if self.reference is not None:
            highest = self.judged[:, :, [self.groups.index(self.reference)]]
        return gap_figure([np.minimum(ratio(self.judged, highest), 1)], tail).complement()


@dataclass(frozen=True, eq=False)
class GapTest:
    """A test that the gap between `high` and `low` changed. `rates` has the groups that it covers.

    `z` is the z-statistic of its least clear condition, and `plain_z` the same with no allowance
    for blurring. The change `is_material` if its estimate is at least LEAST_CHANGE of the gap.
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
    """Test that every difference is now below `blurring` times the pair's gap.

    This is an intersection-union test: all its conditions must hold, so their number calls for no
    correction.
    """
    gap = rates.gap(high, low)
    rates = rates.among(_covered(rates, high, low))

    def z_below(limit: Floats) -> float:
        margins = [_margins(rates, limit)]
        upper, lower = rates.groups.index(high), rates.groups.index(low)
        margins.append(_room(rates, _REVERSED_SHARE * limit, lower)[:, [upper]])
        if rates.is_error:
            # The gap must close by fewer errors for one group, and not only by more for the other.
            margins.append((limit - rates.after[:, upper] + rates.before[:, lower])[:, None])
        return _least_z(rates, margins, high, low)

    is_material = rates.swapped().widest_gap() <= (1 - LEAST_CHANGE) * gap[0]
    return GapTest(rates, high, low, z_below(blurring * gap), z_below(gap), bool(is_material))


def widening(rates: RateDraws) -> GapTest:
    """The test of narrowing with the models swapped, and with no allowance for blurring."""
    back = rates.swapped()
    high, low = back.clearest_pair()
    back = back.among(_covered(back, high, low))
    gap = back.gap(high, low)
    z = _least_z(back, [_margins(back, gap)], high, low)
    is_material = back.swapped().widest_gap() <= (1 - LEAST_CHANGE) * gap[0]
    return GapTest(back.swapped(), high, low, z, z, bool(is_material))


def losses_of_smaller_groups(rates: RateDraws) -> Iterator[GapTest]:
    """For each group that is too small to be held to the limit, test that it lost.

    It has lost if it is approved less, and so is further behind the high group. A group that stays
    reliably within the old gap is passed over, as a larger one would be.
    """
    high, low = rates.clearest_pair()
    upper = rates.groups.index(high)
    room = z_statistics(_room(rates, rates.gap(high, low), upper))
    for place in np.flatnonzero(~_covered(rates, high, low)):
        if p_value(room[place]) <= ERROR_RATE:
            continue
        group = rates.groups[place]
        before, after = rates.gap(high, group), rates.swapped().gap(high, group)
        fall = rates.before[:, place] - rates.after[:, place]
        z = _least_z(rates, [np.column_stack([fall, after, after - before])], high, group)
        pair = rates.among(np.isin(rates.groups, [high, group]))
        yield GapTest(pair, high, group, z, z, bool(before[0] <= (1 - LEAST_CHANGE) * after[0]))


def _covered(rates: RateDraws, high: str, low: str) -> Bools:
    """The groups whose rates are known well enough to show that they are below the limit."""
    places = [rates.groups.index(name) for name in (high, low)]
    (upper, lower), (now_upper, now_lower) = rates.before[0, places], rates.after[0, places]
    room = upper - lower - abs(now_upper - now_lower)
    is_precise = _CLEAR_ROOM * np.sqrt(0.25 / rates.rows) <= room
    was_within = (lower <= rates.before[0]) & (rates.before[0] <= upper)
    is_similar = rates.rows >= _SIMILAR_SIZE * rates.rows[places].min()
    covered = (is_similar | (is_precise & was_within)) & rates.is_sound
    covered[places] = True
    return covered


def _margins(rates: RateDraws, limit: Floats) -> Floats:
    """The room below the limit in each group's least clear pair, as (draw, group)."""
    names = rates.groups if rates.reference is None else [rates.reference]
    rooms = (_room(rates, limit, rates.groups.index(name)) for name in names)
    return np.column_stack([room[:, np.argmin(z_statistics(room))] for room in rooms])


def _room(rates: RateDraws, limit: Floats, upper: int) -> Floats:
    """How much further each group could fall behind the `upper` one, as (draw, group).

    A ratio is multiplied out, so that a rate near zero does no harm. The upper group's own column
    asks that there was a gap at all.
    """
    allowed = limit * rates.after[:, upper] if rates.is_ratio else limit
    room = (allowed - rates.after[:, upper])[:, None] + rates.after
    room[:, upper] = limit
    return room


def _least_z(rates: RateDraws, margins: list[Floats], high: str, low: str) -> float:
    if not rates.is_sound[np.isin(rates.groups, [high, low])].all():
        return -np.inf
    return float(z_statistics(np.hstack(margins)).min())
