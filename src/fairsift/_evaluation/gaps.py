"""Intervals and tests for gaps, which are a largest rate less a smallest.

Noise widens a gap, and resampling adds the noise a second time, so a plain percentile interval
misses whenever a gap is near zero or there are many groups. Each bound here is therefore cautious
in its own direction. To bound a gap from above, take the whole gap of each draw. To bound it from
below, follow only the two groups seen furthest apart, and divide the tail by the number of pairs
that contend for that place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._documents.figures import UNDEFINED, Estimate, Figure, Narrowing
from fairsift._evaluation.resampling import TAIL, around


@dataclass(frozen=True, eq=False)
class Spread:
    """One model's gap in each draw: the `whole` of it, and that within the observed `pair`.

    `widest` labels the pair that was furthest apart in each draw.
    """

    whole: Floats
    pair: Floats
    widest: Ints

    @property
    def value(self) -> float:
        return float(self.whole[0])

    @property
    def tail(self) -> float:
        shares = np.unique(self.widest[1:], return_counts=True)[1] / (len(self.widest) - 1)
        return TAIL * float(shares @ shares)


def spread_of(rates: Floats) -> Spread:
    """From (draw, group), where every rate is defined."""
    top, bottom = rates.argmax(axis=1), rates.argmin(axis=1)
    first, second = _extremes(rates[0])
    widest = np.minimum(top, bottom) * rates.shape[1] + np.maximum(top, bottom)
    return Spread(np.ptp(rates, axis=1), rates[:, first] - rates[:, second], widest)


def gap_figure(rates_by_attribute: Sequence[Floats]) -> Figure:
    """The gap of the worst attribute, from each one's rates as (draw, model, group)."""
    spreads = _worst_spreads(rates_by_attribute)
    selected, *others = [*map(_size, spreads)] or [UNDEFINED]
    if not others:
        return Figure(selected)
    return Figure(selected, others[0], _change(spreads, rates_by_attribute), others[-1])


def gap_change(rates_by_attribute: Sequence[Floats]) -> Estimate:
    """The change alone, for less work."""
    spreads = _worst_spreads(rates_by_attribute)
    return _change(spreads, rates_by_attribute) if spreads else UNDEFINED


def narrowing(before: Floats, after: Floats) -> Narrowing:
    """From two models' rates as (draw, group), where every rate is defined."""
    top, bottom = _extremes(before[0])
    apart = before[:, top] - before[:, bottom]
    closer = apart - (after[:, top] - after[:, bottom])
    error = float(closer[1:].std())
    one_sided = math.erfc(closer[0] / error / math.sqrt(2)) / 2 if error > 0 else 1.0
    n_groups = before.shape[1]
    share = float(np.mean((np.ptp(after, axis=1) < apart)[1:]))
    return Narrowing(top, bottom, min(1.0, one_sided * n_groups * (n_groups - 1)), share)


def _extremes(rates: Floats) -> tuple[int, int]:
    """Two different groups, even when all rates are equal."""
    order = np.argsort(rates, kind="stable")
    return int(order[-1]), int(order[0])


def _defined(rates_by_attribute: Sequence[Floats]) -> list[Floats]:
    """The groups that have a rate, in the attributes that have two such groups."""
    defined = [rates[:, :, ~np.isnan(rates[0, 0])] for rates in rates_by_attribute]
    return [rates for rates in defined if rates.shape[2] > 1]


def _worst_spreads(rates_by_attribute: Sequence[Floats]) -> list[Spread]:
    """One for each model, or none if no attribute has two groups with a rate."""
    by_model = zip(*(rates.swapaxes(0, 1) for rates in _defined(rates_by_attribute)), strict=True)
    return [_worst([spread_of(rates) for rates in attributes]) for attributes in by_model]


def _worst(spreads: Sequence[Spread]) -> Spread:
    wholes = np.array([spread.whole for spread in spreads])
    worst, draws = wholes.argmax(axis=0), np.arange(wholes.shape[1])
    widest = np.array([spread.widest for spread in spreads])[worst, draws] * len(spreads) + worst
    return Spread(wholes.max(axis=0), spreads[worst[0]].pair, widest)


def _size(gap: Spread) -> Estimate:
    low = max(0.0, float(np.quantile(gap.pair[1:], gap.tail)))
    return around(gap.value, low, float(np.quantile(gap.whole[1:], 1 - TAIL)))


def _change(spreads: Sequence[Spread], rates_by_attribute: Sequence[Floats]) -> Estimate:
    after, before = spreads[:2]
    if np.array_equal(after.whole, before.whole):
        return Estimate(0.0, 0.0, 0.0)
    low = np.quantile((after.pair - before.whole)[1:], after.tail)
    high = np.quantile((after.whole - before.pair)[1:], 1 - before.tail)
    # A gap changes by no more than the groups moved against each other. That is measured finely,
    # on the same rows, even where the gap itself is lost in noise.
    moves = [rates[1:, 0] - rates[1:, 1] for rates in _defined(rates_by_attribute)]
    moved = np.max([np.ptp(move, axis=1) for move in moves], axis=0)
    most = min(1.0, float(np.quantile(moved, 1 - TAIL)))
    return around(after.value - before.value, max(-most, float(low)), min(most, float(high)))
