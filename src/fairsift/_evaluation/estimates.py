"""Values with 95% intervals, and how they are read off resampled draws."""

import math
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats

TAIL = 0.025
Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. NaN stands for undefined."""

    value: float
    low: float
    high: float

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def negated(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Figure:
    """One quantity for the selection, for all features, and the first less the second.

    An audit has one set of decisions, which takes the place of the selection.
    """

    selected: Estimate
    all_features: Estimate = UNDEFINED
    change: Estimate = UNDEFINED

    def complement(self) -> "Figure":
        return Figure(
            self.selected.complement(), self.all_features.complement(), self.change.negated()
        )


def around(value: float, low: float, high: float) -> Estimate:
    """An estimate whose interval is widened, if need be, to hold its own value."""
    if math.isnan(value):
        return UNDEFINED
    return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def estimates(draws: Floats) -> list[Estimate]:
    """Percentile intervals for each column of (draw, item). Draw 0 is what was observed."""
    lows, highs = np.quantile(draws[1:], [TAIL, 1 - TAIL], axis=0)
    return list(map(around, draws[0], lows, highs))


def figures(draws: Floats) -> list[Figure]:
    """A figure for each item of (draw, model, item). The selection is model 0."""
    selected = estimates(draws[:, 0])
    if draws.shape[1] == 1:
        return list(map(Figure, selected))
    changes = estimates(draws[:, 0] - draws[:, 1])
    return list(map(Figure, selected, estimates(draws[:, 1]), changes))


def figure(draws: Floats) -> Figure:
    """The figure of (draw, model)."""
    return figures(draws[:, :, None])[0]


def ratio(part: Floats, whole: Floats) -> Floats:
    """NaN where the denominator is empty."""
    undefined = np.full(np.broadcast_shapes(part.shape, whole.shape), np.nan)
    return np.divide(part, whole, out=undefined, where=whole > 0)
