"""What the default strategy minimises: disparity, plus a price for the accuracy that is lost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fairsift._arrays import Floats
from fairsift._config.settings import Goal, Settings
from fairsift._measures import (
    APPROVALS,
    CONSISTENCY,
    EXPLAINED,
    FAIRNESS_MEASURES,
    GMEAN,
    GROUP_MEASURES,
    IMPACT_RATIO,
    STANDARDISED_GAP,
    Details,
)
from fairsift._models.space import Noise

# One unit of lost accuracy costs this much disparity. It was tuned on the public problems, at the
# usual tolerance below. A user who allows a larger loss prices accuracy lower in proportion.
_PRICE_OF_ACCURACY, _USUAL_TOLERANCE = 0.75, 0.01
# Penalties, which only need to be large: for each unit of accuracy that is lost beyond the
# tolerance, and for each unit by which any one attribute's disparity grows.
_PRICE_BELOW_FLOOR, _PRICE_OF_WORSENING = 20.0, 3.0
# A gap of fewer standard errors than this is not significant at about the 10% level.
_SIGNIFICANT_GAP = 1.6
# The error rates rest on different rows, so the standard error of the gaps' mean is only about
# this share of the mean of their standard errors.
_SHARED_NOISE = 0.8
# The focus group's share of the disparity. The other attributes' share only breaks ties.
_FOCUS_WEIGHT = 0.9
# The share of the baseline's explained deviance that a search of amounts may give up.
_AMOUNT_TOLERANCE = 0.05
# A baseline that explains less of the deviance than this is treated as if it explained this much.
_LEAST_EXPLAINED = 1e-4
ROUNDING = 1e-12


@dataclass(frozen=True)
class Objective:
    """Turns scores into an objective vector, and a change in that vector into a cost.

    An objective vector has the score that `accuracy` names, and then each attribute's disparity. A
    disparity is the mean of the distances from parity that `weights` names, with those weights. If
    it `has_focus`, the focus group's disparity comes before the attributes'. Accuracy is counted
    in multiples of `unit`, which for amounts is what the baseline explains.
    """

    name: str
    accuracy: str
    weights: Mapping[str, float]
    tolerance: float
    has_focus: bool = False
    unit: float = 1.0

    @classmethod
    def of(
        cls, settings: Settings, baseline: Details | None = None, has_focus: bool = False
    ) -> Self:
        """Each place in the user's priority weighs twice the next.

        At one approval rate, a floor on the bad rate is a floor on G-mean, which is searched for.
        """
        goal, tolerance = settings.goal, settings.search_tolerance
        if baseline and EXPLAINED.key in baseline.overall:
            tolerance = _AMOUNT_TOLERANCE if goal.accuracy_tolerance is None else tolerance
            unit = max(_LEAST_EXPLAINED, abs(baseline.overall[EXPLAINED.key]))
            gap = {STANDARDISED_GAP.key: 1.0}
            return cls(goal.objective, EXPLAINED.key, gap, tolerance, has_focus, unit)
        accuracy: str = goal.accuracy
        if accuracy == "bad-rate":
            accuracy = GMEAN.key
            tolerance = _gmean_tolerance(goal, baseline.overall) if baseline else tolerance
        places = {key: place for place, key in enumerate(reversed(goal.priority), start=1)}
        weights = {
            key: 2.0 ** places.get(key, 0) for key in FAIRNESS_MEASURES if key in goal.measures
        }
        if goal.objective != "gaps":
            weights = {IMPACT_RATIO: 1.0}
        return cls(goal.objective, accuracy, weights, tolerance, has_focus)

    @property
    def is_ratio(self) -> bool:
        return IMPACT_RATIO in self.weights

    @property
    def price(self) -> float:
        """The disparity that one unit of accuracy is set against."""
        return _PRICE_OF_ACCURACY * _USUAL_TOLERANCE / max(self.tolerance, _USUAL_TOLERANCE)

    @property
    def gap_weights(self) -> Floats:
        """Each group measure's share of the disparity."""
        weights = [self.weights.get(key, 0.0) for key in GROUP_MEASURES]
        return np.array(weights) / sum(self.weights.values())

    def vectors(self, details: Sequence[Details]) -> Floats:
        """Return an objective vector for each candidate. An undefined score counts as the worst."""
        accuracy = np.nan_to_num([each.overall[self.accuracy] for each in details]) / self.unit
        distances = np.array(
            [[[of[key] for key in self.weights] for of in each.distances] for each in details]
        ).reshape(len(details), -1, len(self.weights))
        counted = np.array([*self.weights.values()]) * ~np.isnan(distances).all(axis=0)
        totals = (np.nan_to_num(distances, nan=1) * counted).sum(axis=2)
        return np.column_stack([accuracy, totals / np.maximum(counted.sum(axis=1), 1)])

    def disparity(self, changes: Floats, levels: Floats, leeway: Floats) -> Floats:
        """Combine each candidate's changes of disparity into one figure.

        `levels` is the vector from which they changed. An attribute whose disparity grows by more
        than its `leeway` is penalised, so that no attribute's gain pays for another's loss.
        """
        by_attribute = changes[:, 1:]
        total = by_attribute.mean(axis=1)
        if by_attribute.shape[1] == 1:
            return total
        if self.has_focus:
            others = by_attribute[:, 1:].mean(axis=1)
            total = _FOCUS_WEIGHT * by_attribute[:, 0] + (1 - _FOCUS_WEIGHT) * others
        elif self.is_ratio:
            total += (levels[1:] + by_attribute).max(axis=1) - levels[1:].max()
        return total + _PRICE_OF_WORSENING * np.maximum(by_attribute - leeway, 0).sum(axis=1)

    def allowed_loss(self, tolerances: float) -> float:
        """Return this multiple of the tolerance. Beyond 1, it grows even if the tolerance is 0."""
        beyond = max(tolerances - 1, 0) * max(self.tolerance, _USUAL_TOLERANCE)
        return min(tolerances, 1) * self.tolerance + beyond

    def cost(self, disparity: Floats, loss: Floats, tolerances: float = 1.0) -> Floats:
        """Return disparity + price * loss. Accuracy is a floor, so a gain in it earns nothing."""
        beyond = np.maximum(loss - self.allowed_loss(tolerances), 0)
        price = self.price / max(tolerances, 1)
        return disparity + (price * np.maximum(loss, 0) + _PRICE_BELOW_FLOOR * beyond)

    def cheapest(self, disparity: Floats, loss: Floats, tolerances: float) -> int:
        """Return the position of the least cost, among losses of at most this many tolerances."""
        is_beyond = loss > self.allowed_loss(tolerances) + ROUNDING
        return int(np.where(is_beyond, np.inf, self.cost(disparity, loss, tolerances)).argmin())

    def errors(self, gaps: Sequence[Mapping[str, float]], rate: float) -> Floats:
        """Return the standard error of each attribute's disparity, from those of its gaps."""
        if self.is_ratio:
            return np.array([each[APPROVALS.key] / rate for each in gaps])
        weights = [[each.get(key, 0.0) for key in self.weights] for each in gaps]
        shares = np.array([*self.weights.values()]) / sum(self.weights.values())
        return np.reshape(weights, (-1, len(shares))) @ shares * _SHARED_NOISE

    def cost_error(self, errors: Floats, accuracy_error: float) -> float:
        """Return the standard error of a cost, from those of the disparities and the accuracy."""
        return math.hypot(np.linalg.norm(errors) / max(1, len(errors)), self.price * accuracy_error)

    def sees_a_gap(self, baseline: Details, noise: Noise) -> bool:
        """Return whether any gap that counts is significant, so that there is one to close."""
        if (key := STANDARDISED_GAP.key) in self.weights:
            by_gap = zip(baseline.distances, noise.gaps, strict=True)
            return any(gaps[key] > _SIGNIFICANT_GAP * errors[key] for gaps, errors in by_gap)
        keys = [APPROVALS.key] if self.is_ratio else [*self.weights.keys() & GROUP_MEASURES.keys()]
        heaviest = max((self.weights.get(key, 0) for key in GROUP_MEASURES), default=0)
        if not noise.gaps or self.weights.get(CONSISTENCY.key, 0) > heaviest:
            return True
        rate = baseline.overall["approval_rate"]
        least = _SIGNIFICANT_GAP * 2 * math.sqrt(max(0, rate * (1 - rate)))
        pairs = zip(baseline.distances, noise.gaps, strict=True)
        return any(gaps[key] > least * errors[key] for gaps, errors in pairs for key in keys)


def gap_error(errors: Floats) -> float:
    """Return the standard error of a gap between the two groups whose means are best known."""
    return float(np.linalg.norm(np.sort(errors)[:2]))


def _gmean_tolerance(goal: Goal, baseline: Mapping[str, float]) -> float:
    """Return the G-mean that is lost when the bad rate rises by as much as a search may let it."""
    approved, bad, bad_rate = (baseline[key] for key in ("approved_share", "bad_share", "bad_rate"))
    if not (approved > 0 and 0 < bad < 1):
        return 0.0
    # By default, a search uses half of what the verdict allows, as it does for G-mean.
    rise = goal.tolerance(bad_rate) / (1 + (goal.accuracy_tolerance is None))
    rates = bad_rate + np.array([0, rise])
    recalls = np.clip([1 - approved * rates / bad, approved * (1 - rates) / (1 - bad)], 0, 1)
    before, after = np.sqrt(recalls.prod(axis=0))
    return round(float(before - after), 6)


def pareto_front(disparity: Floats, loss: Floats) -> list[int]:
    """Return the positions of the points that no other beats on both counts, by rising loss."""
    front: list[int] = []
    for place in np.lexsort((disparity, loss)).tolist():
        if not front or disparity[place] < disparity[front[-1]] - ROUNDING:
            front.append(place)
    return front


def spread_out(
    chosen: Sequence[int], others: Sequence[int], values: Floats, count: int
) -> list[int]:
    """Make the chosen positions up to `count` with others, by farthest-point sampling of values."""
    found = list(dict.fromkeys(chosen))[:count]
    left = [place for place in dict.fromkeys(others) if place not in found]
    while left and len(found) < count:
        distances = np.abs(values[left, None] - np.append(values[found], 0)).min(axis=1)
        found.append(left.pop(int(distances.argmax())))
    return found
