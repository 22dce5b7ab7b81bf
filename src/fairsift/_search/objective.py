"""What the default strategy minimises: disparity, and a price for the accuracy that is lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal, Settings
from fairsift._measures import (
    APPROVALS,
    CONSISTENCY,
    FAIRNESS_MEASURES,
    GROUP_MEASURES,
    Details,
    Scores,
)

_PRICE_OF_ACCURACY = 0.75  # In disparity, for each unit of accuracy that a candidate loses.
_USUAL_TOLERANCE = 0.01  # A user who will give up more than this prices accuracy lower.
_PRICE_BELOW_FLOOR = 20.0
_PRICE_OF_WORSENING = 3.0  # For each unit by which any one attribute's disparity grows.
# A gap of fewer standard errors than this may well be none.
_CHANCE_GAP = 1.6
# The error rates rest on different rows, so the gaps' errors partly cancel in their mean.
_SHARED_NOISE = 0.8
_FOCUS_WEIGHT = 0.9  # The focus group's share of the disparity. The rest breaks ties.
ROUNDING = 1e-12


@dataclass(frozen=True)
class Objective:
    """`weights` has one for each fairness measure. Each place in a priority weighs twice the next.

    An *outcome* is an array that ends in the accuracy, and then each attribute's disparity. That is
    the weighted mean distance of the measures from 1, or else the distance of a ratio from 1.
    If it `has_focus`, the focus group's disparity comes before the attributes'.
    """

    name: str
    accuracy: str
    weights: dict[str, float]
    tolerance: float
    has_focus: bool = False

    @classmethod
    def of(
        cls, settings: Settings, baseline: Details | None = None, has_focus: bool = False
    ) -> Self:
        """At one approval rate, a floor on the bad rate is one on G-mean, which is searched for."""
        goal, tolerance = settings.goal, settings.search_tolerance
        if goal.accuracy == "bad-rate" and baseline and baseline.confusion:
            tolerance = _gmean_tolerance(goal, *baseline.confusion)
        places = {key: place for place, key in enumerate(reversed(goal.priority), start=1)}
        weights = {
            key: 2.0 ** places.get(key, 0) if key in goal.measures else 0.0
            for key in FAIRNESS_MEASURES
        }
        return cls(goal.objective, goal.accuracy, weights, tolerance, has_focus)

    @property
    def is_ratio(self) -> bool:
        return self.name != "gaps"

    @property
    def discount(self) -> float:
        return _USUAL_TOLERANCE / max(self.tolerance, _USUAL_TOLERANCE)

    @property
    def price(self) -> float:
        return _PRICE_OF_ACCURACY * self.discount

    @property
    def gap_weights(self) -> Floats:
        """Each group measure's share of the disparity."""
        return np.array([self.weights[key] for key in GROUP_MEASURES]) / sum(self.weights.values())

    def outcomes(self, trials: Sequence[tuple[Scores, Details | None]]) -> Floats:
        """[trial, outcome]"""
        accuracy = [self._accuracy(*trial) for trial in trials]
        fairness = np.array([self._fairness(*trial) for trial in trials])
        counted = np.array([*self.weights.values()]) * ~np.isnan(fairness).all(axis=0)
        distances = ((1 - np.nan_to_num(fairness)) * counted).sum(axis=2)
        disparity = distances / np.maximum(counted.sum(axis=1), 1)
        return np.column_stack([np.nan_to_num(accuracy), disparity])

    def disparity(self, changes: Floats, levels: Floats, leeway: Floats) -> Floats:
        """One figure from changes of outcomes. No attribute's gain may pay for another's loss.

        `levels` is the outcome from which they changed, and `leeway` the noise in each attribute.
        """
        by_attribute = changes[:, 1:]
        total = by_attribute.mean(axis=1)
        if by_attribute.shape[1] == 1:
            return total
        if self.has_focus:
            total = _FOCUS_WEIGHT * by_attribute[:, 0] + (1 - _FOCUS_WEIGHT) * by_attribute[
                :, 1:
            ].mean(axis=1)
        elif self.is_ratio:
            total += (levels[1:] + by_attribute).max(axis=1) - levels[1:].max()
        return total + _PRICE_OF_WORSENING * np.maximum(by_attribute - leeway, 0).sum(axis=1)

    def allowed_loss(self, tolerances: float) -> float:
        beyond = max(tolerances - 1, 0) * max(self.tolerance, _USUAL_TOLERANCE)
        return min(tolerances, 1) * self.tolerance + beyond

    def cost(self, disparity: Floats, loss: Floats, tolerances: float = 1.0) -> Floats:
        """Accuracy is a floor to stay above: a gain in it pays for nothing."""
        beyond = np.maximum(loss - self.allowed_loss(tolerances), 0)
        price = self.price / max(tolerances, 1)
        return disparity + (price * np.maximum(loss, 0) + _PRICE_BELOW_FLOOR * beyond)

    def cheapest(self, disparity: Floats, loss: Floats, tolerances: float) -> int:
        """The place of the best that loses no more than this many tolerances."""
        is_beyond = loss > self.allowed_loss(tolerances) + ROUNDING
        return int(np.where(is_beyond, np.inf, self.cost(disparity, loss, tolerances)).argmin())

    def noise(self, of_gaps: Floats, rate: float) -> Floats:
        """The standard error of each attribute's disparity, from a `Space`'s noise."""
        if self.is_ratio:
            return of_gaps[:, list(GROUP_MEASURES).index(APPROVALS.key)] / rate
        return of_gaps @ self.gap_weights * _SHARED_NOISE

    def sees_a_gap(self, details: Details | None, noise: Floats) -> bool:
        """Whether there is anything to close. `noise` is as a `Space` has it."""
        counted = self.gap_weights > 0
        if details is None or not details.gaps or not noise.size:
            return True
        if self.is_ratio:
            counted = np.array([not measure.is_error for measure in GROUP_MEASURES.values()])
        elif self.weights[CONSISTENCY.key] > max(self.weights[key] for key in GROUP_MEASURES):
            return True
        rate = details.approval_rate
        errors = noise * 2 * np.sqrt(rate * (1 - rate))
        return bool((np.array(details.gaps) > _CHANCE_GAP * errors)[:, counted].any())

    def _accuracy(self, scores: Scores, details: Details | None) -> float:
        if details and self.accuracy == "auc":
            return details.auc
        return scores.gmean if details is None or details.gmean is None else details.gmean

    def _fairness(self, scores: Scores, details: Details | None) -> list[list[float]]:
        """[attribute, measure]"""
        overall = scores._asdict()
        if not (details and details.gaps):
            return [[overall[key] for key in self.weights]]
        if self.is_ratio:
            return [[ratio] * len(self.weights) for ratio in details.impact_ratios]
        by_attribute = (
            overall | {key: 1 - gap for key, gap in zip(GROUP_MEASURES, gaps, strict=True)}
            for gaps in details.gaps
        )
        return [[each[key] for key in self.weights] for each in by_attribute]


def _gmean_tolerance(
    goal: Goal, approved_bad: float, approved_good: float, bad: float, good: float
) -> float:
    """The G-mean that is lost when the bad rate rises by as much as a search may let it."""
    if not (approved := approved_bad + approved_good) or not bad * good:
        return 0.0
    allowed = goal.tolerance(approved_bad / approved)
    # By default, a search uses half of what the verdict allows, as it does for G-mean.
    swapped = np.array([0, approved * allowed / (1 + (goal.accuracy_tolerance is None))])
    rates = np.clip([1 - (approved_bad + swapped) / bad, (approved_good - swapped) / good], 0, 1)
    before, after = np.sqrt(rates.prod(axis=0))
    return round(float(before - after), 6)


def unbeaten(disparity: Floats, loss: Floats) -> list[int]:
    """The places of those that none beats on both counts, from the least to the most lost."""
    front: list[int] = []
    for place in np.lexsort((disparity, loss)).tolist():
        if not front or disparity[place] < disparity[front[-1]] - ROUNDING:
            front.append(place)
    return front


def spread_out(
    chosen: Sequence[int], others: Sequence[int], values: Floats, count: int
) -> list[int]:
    """The chosen, made up to `count` by the others whose values lie furthest from any so far."""
    found = list(dict.fromkeys(chosen))[:count]
    left = [place for place in dict.fromkeys(others) if place not in found]
    while left and len(found) < count:
        distances = np.abs(values[left, None] - np.append(values[found], 0)).min(axis=1)
        found.append(left.pop(int(distances.argmax())))
    return found
