"""Bootstrap intervals for gaps, where a gap is the highest group's rate less the lowest's.

Sampling noise biases a gap upwards, and resampling adds that bias a second time. A plain percentile
interval therefore undercovers when a gap is near zero or there are many groups, so each end is made
conservative in its own way. The upper end is a quantile of each draw's whole gap. The lower end is
a quantile of the difference between the two groups that were observed to be furthest apart, with a
Bonferroni correction for the number of pairs that could have been.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, Ints, ratio
from fairsift._documents.figures import NO_FIGURE, UNDEFINED, Estimate, Figure
from fairsift._metrics.rates import gap
from fairsift._stats.resampling import TAIL, around

# The conventional significance level. Callers divide it among their tests (Bonferroni).
ERROR_RATE = 0.05


@dataclass(frozen=True, eq=False)
class GapDraws:
    """The bootstrap draws of one model's gap.

    `whole` is each draw's highest rate less its lowest. `pair` is each draw's difference between
    the two groups that were observed to be furthest apart. `effective_pairs` is 1 / sum(p^2), where
    p is the share of the draws in which each pair of groups is the furthest apart.
    """

    whole: Floats
    pair: Floats
    effective_pairs: float

    @property
    def value(self) -> float:
        return float(self.whole[0])


def gap_figure(
    rates_by_attribute: Sequence[Floats], tail: float = TAIL, largest: float = 1.0
) -> Figure:
    """Return the worst attribute's gap, from each attribute's rates as (draw, model, group).

    `largest` is the most that such a gap can be.
    """
    return mean_gap_figure([rates_by_attribute], tail, largest)


def mean_gap_figure(
    rates_by_measure: Sequence[Sequence[Floats]], tail: float = TAIL, largest: float = 1.0
) -> Figure:
    """Return the mean of several measures' gaps, leaving out any that is undefined."""
    measures = [defined for rates in rates_by_measure if (defined := _defined(rates))]
    if not measures:
        return NO_FIGURE
    gaps = [_mean(each) for each in zip(*map(_worst_by_model, measures), strict=True)]
    selected, *others = (_size(draws, tail) for draws in gaps)
    if not others:
        return Figure(selected)
    moved = np.mean([_moved(rates) for rates in measures], axis=0)
    return Figure(selected, others[0], _change(gaps, moved, tail, largest), others[-1])


def gap_change(rates_by_attribute: Sequence[Floats]) -> Estimate:
    """Return only the `change` of `gap_figure`, which is cheaper to compute."""
    defined = _defined(rates_by_attribute)
    return _change(_worst_by_model(defined), _moved(defined), TAIL) if defined else UNDEFINED


def extremes(rates: Floats) -> tuple[int, int]:
    """Return the positions of the highest and the lowest rate, which differ even in a tie."""
    order = np.argsort(rates, kind="stable")
    return int(order[-1]), int(order[0])


def _defined(rates_by_attribute: Sequence[Floats]) -> list[Floats]:
    """Drop the groups that have no rate, and then the attributes with fewer than two groups."""
    defined = [rates[:, :, ~np.isnan(rates[0, 0])] for rates in rates_by_attribute]
    return [rates for rates in defined if rates.shape[2] > 1]


def _worst_by_model(rates_by_attribute: Sequence[Floats]) -> list[GapDraws]:
    """Return each model's draws of the worst attribute's gap."""
    by_model = zip(*(rates.swapaxes(0, 1) for rates in rates_by_attribute), strict=True)
    return list(map(_worst, by_model))


def _worst(attributes: Sequence[Floats]) -> GapDraws:
    """Return the draws of the worst attribute's gap, from one model's rates as (draw, group)."""
    wholes = np.array([gap(rates) for rates in attributes])
    worst, draws = wholes.argmax(axis=0), np.arange(wholes.shape[1])
    widest = np.array([_widest(rates) for rates in attributes])[worst, draws]
    counts = np.unique((widest * len(attributes) + worst)[1:], return_counts=True)[1]
    rates = attributes[worst[0]]
    top, bottom = extremes(rates[0])
    effective_pairs = float(counts.sum() ** 2 / (counts @ counts))
    return GapDraws(wholes.max(axis=0), rates[:, top] - rates[:, bottom], effective_pairs)


def _widest(rates: Floats) -> Ints:
    """Return an integer that identifies the pair of groups furthest apart in each draw."""
    top, bottom = rates.argmax(axis=1), rates.argmin(axis=1)
    return np.minimum(top, bottom) * rates.shape[1] + np.maximum(top, bottom)


def _mean(gaps: Sequence[GapDraws]) -> GapDraws:
    """Average several gaps. Their pairs can combine in any way, so the counts are multiplied."""
    return GapDraws(
        np.mean([each.whole for each in gaps], axis=0),
        np.mean([each.pair for each in gaps], axis=0),
        float(np.prod([each.effective_pairs for each in gaps])),
    )


def _moved(rates_by_attribute: Sequence[Floats]) -> Floats:
    """Return the range over the groups of the two models' difference in rate, for each draw.

    It is that of the attribute where it is largest. The observed draw is left out.
    """
    moves = [rates[1:, 0] - rates[1:, 1] for rates in rates_by_attribute]
    return np.max([gap(move) for move in moves], axis=0)


def _size(draws: GapDraws, tail: float) -> Estimate:
    """Return one model's gap with its conservative interval."""
    low = max(0.0, float(np.quantile(draws.pair[1:], tail / draws.effective_pairs)))
    return around(draws.value, low, float(np.quantile(draws.whole[1:], 1 - tail)))


def _change(gaps: Sequence[GapDraws], moved: Floats, tail: float, largest: float = 1.0) -> Estimate:
    """Return the first model's gap less the second's, with a conservative interval."""
    after, before = gaps[:2]
    if np.array_equal(after.whole, before.whole):
        return Estimate(0.0, 0.0, 0.0)
    low = np.quantile((after.pair - before.whole)[1:], tail / after.effective_pairs)
    high = np.quantile((after.whole - before.pair)[1:], 1 - tail / before.effective_pairs)
    # A gap cannot change by more than the range of the groups' own changes. Those are paired
    # differences, so this bound can be tight even when the gap itself is very noisy.
    most = min(largest, float(np.quantile(moved, 1 - tail)))
    return around(after.value - before.value, max(-most, float(low)), min(most, float(high)))


def z_statistics(draws: Floats) -> Floats:
    """Return each column's observed value over its bootstrap standard error.

    An undefined statistic becomes -inf, so that it fails any test.
    """
    found = ratio(draws[0], draws[1:].std(axis=0))
    return np.where(np.isnan(found), -np.inf, found)


def p_value(z: float) -> float:
    """Return the one-sided normal p-value, P(Z > z)."""
    return math.erfc(z / math.sqrt(2)) / 2
