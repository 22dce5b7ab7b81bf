"""Intervals for gaps, which are a largest rate less a smallest.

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

from fairsift._arrays import Floats, Ints, ratio
from fairsift._documents.figures import NO_FIGURE, UNDEFINED, Estimate, Figure
from fairsift._metrics.rates import gap
from fairsift._stats.resampling import TAIL, around

# The chance of a false claim, shared between the claims that could be made.
ERROR_RATE = 0.05


@dataclass(frozen=True, eq=False)
class Spread:
    """One model's gap in each draw: the `whole` of it, and that within the observed `pair`.

    `held_out_models` is the effective number of pairs that were furthest apart in some draw.
    """

    whole: Floats
    pair: Floats
    held_out_models: float

    @property
    def value(self) -> float:
        return float(self.whole[0])


def gap_figure(rates_by_attribute: Sequence[Floats], tail: float = TAIL) -> Figure:
    """The gap of the worst attribute, from each one's rates as (draw, model, group)."""
    return mean_gap_figure([rates_by_attribute], tail)


def mean_gap_figure(rates_by_measure: Sequence[Sequence[Floats]], tail: float = TAIL) -> Figure:
    """The mean of several measures' gaps, or of those that are defined."""
    measures = [defined for rates in rates_by_measure if (defined := _defined(rates))]
    if not measures:
        return NO_FIGURE
    spreads = [_mean(each) for each in zip(*map(_worst_spreads, measures), strict=True)]
    selected, *others = (_size(spread, tail) for spread in spreads)
    if not others:
        return Figure(selected)
    moved = np.mean([_moved(rates) for rates in measures], axis=0)
    return Figure(selected, others[0], _change(spreads, moved, tail), others[-1])


def gap_change(rates_by_attribute: Sequence[Floats]) -> Estimate:
    """The change alone, for less work."""
    defined = _defined(rates_by_attribute)
    return _change(_worst_spreads(defined), _moved(defined), TAIL) if defined else UNDEFINED


def extremes(rates: Floats) -> tuple[int, int]:
    """The highest and the lowest: two different groups, even when all rates are equal."""
    order = np.argsort(rates, kind="stable")
    return int(order[-1]), int(order[0])


def _defined(rates_by_attribute: Sequence[Floats]) -> list[Floats]:
    """The groups that have a rate, in the attributes that have two such groups."""
    defined = [rates[:, :, ~np.isnan(rates[0, 0])] for rates in rates_by_attribute]
    return [rates for rates in defined if rates.shape[2] > 1]


def _worst_spreads(rates_by_attribute: Sequence[Floats]) -> list[Spread]:
    """One for each model."""
    by_model = zip(*(rates.swapaxes(0, 1) for rates in rates_by_attribute), strict=True)
    return list(map(_worst, by_model))


def _worst(attributes: Sequence[Floats]) -> Spread:
    """From each attribute's rates as (draw, group)."""
    wholes = np.array([gap(rates) for rates in attributes])
    worst, draws = wholes.argmax(axis=0), np.arange(wholes.shape[1])
    widest = np.array([_widest(rates) for rates in attributes])[worst, draws]
    counts = np.unique((widest * len(attributes) + worst)[1:], return_counts=True)[1]
    rates = attributes[worst[0]]
    top, bottom = extremes(rates[0])
    held_out_models = float(counts.sum() ** 2 / (counts @ counts))
    return Spread(wholes.max(axis=0), rates[:, top] - rates[:, bottom], held_out_models)


def _widest(rates: Floats) -> Ints:
    """A label for the pair that is furthest apart in each draw."""
    top, bottom = rates.argmax(axis=1), rates.argmin(axis=1)
    return np.minimum(top, bottom) * rates.shape[1] + np.maximum(top, bottom)


def _mean(spreads: Sequence[Spread]) -> Spread:
    return Spread(
        np.mean([each.whole for each in spreads], axis=0),
        np.mean([each.pair for each in spreads], axis=0),
        float(np.prod([each.held_out_models for each in spreads])),
    )


def _moved(rates_by_attribute: Sequence[Floats]) -> Floats:
    """How far the groups moved against each other, in each draw but the observed one."""
    moves = [rates[1:, 0] - rates[1:, 1] for rates in rates_by_attribute]
    return np.max([gap(move) for move in moves], axis=0)


def _size(spread: Spread, tail: float) -> Estimate:
    low = max(0.0, float(np.quantile(spread.pair[1:], tail / spread.held_out_models)))
    return around(spread.value, low, float(np.quantile(spread.whole[1:], 1 - tail)))


def _change(spreads: Sequence[Spread], moved: Floats, tail: float) -> Estimate:
    after, before = spreads[:2]
    if np.array_equal(after.whole, before.whole):
        return Estimate(0.0, 0.0, 0.0)
    low = np.quantile((after.pair - before.whole)[1:], tail / after.held_out_models)
    high = np.quantile((after.whole - before.pair)[1:], 1 - tail / before.held_out_models)
    # A gap changes by no more than the groups moved against each other. That is measured finely,
    # on the same rows, even where the gap itself is lost in noise.
    most = min(1.0, float(np.quantile(moved, 1 - tail)))
    return around(after.value - before.value, max(-most, float(low)), min(most, float(high)))


def z_statistics(draws: Floats) -> Floats:
    """Each column's observed value in standard errors. What is undefined counts against a claim."""
    found = ratio(draws[0], draws[1:].std(axis=0))
    return np.where(np.isnan(found), -np.inf, found)


def p_value(z: float) -> float:
    """Of the one-sided test that a quantity is above zero."""
    return math.erfc(z / math.sqrt(2)) / 2
