"""The measures of predicted amounts: the explained deviance and the standardised gap."""

from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._metrics.cells import Cells
from fairsift._metrics.rates import counted, gap

# Two models' totals count as equal within this share of the baseline's.
MOST_TOTAL_CHANGE = 0.01
# Under a loss that needs positive predictions, lower ones are raised to this share of the mean
# outcome. A model that makes them then scores very badly, where it would have no score at all.
_LEAST_PREDICTION = 1e-9


class AmountScores(NamedTuple):
    """The share of the deviance that is `explained`, and each attribute's standardised gap.

    The gap of a focus group comes first, as if it were one more attribute. NaN means undefined.
    """

    explained: float
    standardised_gaps: tuple[float, ...]


class AmountMeasures:
    """Scores vectors of predicted rates for one problem's rows, each in a few passes over them."""

    def __init__(self, problem: Problem) -> None:
        assert problem.amounts is not None
        self._deviance, self._sign = Deviance(problem), problem.amounts.sign
        self._shares = problem.row_weights / problem.row_weights.sum()
        self._known = problem.outcome_weights
        self._null = float(self._known @ self._deviance.null)
        self._groups = [_Groups(problem, each, self._shares) for each in problem.attributes]

    def scores(self, rates: Floats) -> AmountScores:
        """Score the rates as they are. `explained` is scikit-learn's `d2_tweedie_score`."""
        gaps = tuple(float(gap(means)) for means in self.standardised_means(rates))
        return AmountScores(self.explained(rates), gaps)

    def explained(self, rates: Floats) -> float:
        lost = float(self._known @ self._deviance.of(rates))
        return 1 - lost / self._null if self._null > 0 else np.nan

    def standardised(self, rates: Floats) -> Floats:
        """Return the rates in standard deviations from their mean. Higher is more favourable."""
        centred = rates - self._shares @ rates
        deviation = np.sqrt(self._shares @ centred**2) if np.ptp(rates) else np.inf
        return centred * (self._sign / deviation)

    def standardised_means(self, rates: Floats) -> list[Floats]:
        """Return, for each gap, the standardised means of the groups that set it."""
        return [means for means, _ in self._by_gap(rates)]

    def errors(self, rates: Floats) -> list[Floats]:
        """Return the standard errors of `standardised_means`."""
        return [errors for _, errors in self._by_gap(rates)]

    def _by_gap(self, rates: Floats) -> list[tuple[Floats, Floats]]:
        weighted = self.standardised(rates) * self._shares
        found = [(each, each.means(weighted)) for each in self._groups]
        places = [(each, m, each.focus_pair(m)) for each, m in found if each.focus is not None]
        places += [(each, means, np.flatnonzero(each.counted)) for each, means in found]
        return [(means[groups], each.errors[groups]) for each, means, groups in places]


class _Groups:
    """An attribute's groups, with their weights and which of them count towards its gap.

    `errors` has the standard error of each group's standardised mean, by Kish's effective size.
    """

    def __init__(self, problem: Problem, attribute: Attribute, shares: Floats) -> None:
        self._cells = Cells(problem, attribute, by_outcome=False)
        self._whole = self._cells.sums(shares)[1:, 0]
        self.errors = ratio(np.sqrt(self._cells.sums(shares**2)[1:, 0]), self._whole)
        self.counted = counted(attribute.sizes, self._whole)
        places: dict[str | None, int] = {name: g for g, name in enumerate(attribute.groups)}
        self.focus, self._reference = places.get(attribute.focus), places.get(attribute.reference)

    def means(self, weighted: Floats) -> Floats:
        return ratio(self._cells.sums(weighted)[1:, 0], self._whole)

    def focus_pair(self, means: Floats) -> Ints:
        """Return the focus group, and the reference or else the most favoured of the others."""
        others = np.where(self.counted, means, -np.inf)
        others[self.focus] = -np.inf
        return np.array(
            [self.focus, others.argmax() if self._reference is None else self._reference]
        )


class Deviance:
    """Each row's Tweedie unit deviance under the problem's loss.

    `null` is the deviance of predicting the weighted mean outcome for every row.
    """

    def __init__(self, problem: Problem) -> None:
        assert problem.amounts is not None
        self._power, weights = problem.amounts.power, problem.outcome_weights
        total = float(weights @ problem.amounts.rates)
        mean = total / weights.sum() if total else float(self._power > 0)
        # A row with no outcome has no weight, but its deviance must still be finite.
        self._actual = np.where(weights > 0, problem.amounts.rates, mean)
        self._least = _LEAST_PREDICTION * mean
        self._at_actual = self._loss(np.where(self._actual > 0, self._actual, 1.0))
        self._at_actual[(self._actual <= 0) | (self._power == 0)] = 0
        self.null = self.of(np.full(problem.n_rows, mean))
        if not weights.any() or not np.ptp(self._actual[weights > 0]):
            self.null = np.zeros(problem.n_rows)

    def of(self, rates: Floats) -> Floats:
        positive = np.maximum(rates, self._least) if self._power else rates
        return self._loss(positive) - self._at_actual

    def _loss(self, rates: Floats) -> Floats:
        """Return the deviance, apart from a term that depends only on the outcome."""
        actual, power = self._actual, self._power
        if power == 0:
            return (actual - rates) ** 2
        if power == 1:
            return 2 * (rates - actual * np.log(rates))
        if power == 2:
            return 2 * (actual / rates + np.log(rates))
        return 2 * rates ** (1 - power) * (rates / (2 - power) - actual / (1 - power))


def at_total_of(rates: Floats, baseline: Floats, weights: Floats) -> Floats:
    """Give the rates the baseline's weighted total, which changes no standardised gap.

    They are scaled, or shifted if either model has a negative rate or only zeros.
    """
    own, wanted = (np.average(each, weights=weights) for each in (rates, baseline))
    if min(rates.min(), baseline.min()) >= 0 and min(own, wanted) > 0:
        return rates * (wanted / own)
    return rates + (wanted - own)
