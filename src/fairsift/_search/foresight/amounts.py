"""The objective vectors of many scorings of the same rows, for a model of amounts."""

from collections.abc import Callable

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._measures import STANDARDISED_GAP
from fairsift._metrics.amounts import AmountMeasures, at_total_of
from fairsift._search.objective import Objective, gap_error


class AmountObjective:
    """Turns additive scores into amounts at the total of `start`, and measures those.

    As in `SmoothedObjective`, each group's mean is shrunk by what may be noise, and a gap is a soft
    range. `errors` has the standard error of each gap.
    """

    batch_size = 1

    def __init__(
        self,
        rows: Problem,
        amounts_of: Callable[[Floats], Floats],
        objective: Objective,
        start: Floats,
    ) -> None:
        self._measures, self._weights = AmountMeasures(rows), rows.row_weights
        self._amounts_of, self._unit, self._start = amounts_of, objective.unit, amounts_of(start)
        errors, means = (
            self._measures.errors(self._start),
            self._measures.standardised_means(self._start),
        )
        self._shrinkage = [*map(_noise_in, means, errors)]
        self.errors = objective.errors(
            [{STANDARDISED_GAP.key: gap_error(each)} for each in errors], 0
        )

    def __call__(self, scorings: Floats) -> Floats:
        return np.array([*map(self._vector, scorings)])

    def _vector(self, scores: Floats) -> list[float]:
        rates = at_total_of(self._amounts_of(scores), self._start, self._weights)
        by_gap = zip(
            self._measures.standardised_means(rates), self._shrinkage, self.errors, strict=True
        )
        gaps = [_soft_range(means - noise, error / 2) for means, noise, error in by_gap]
        return [self._measures.explained(rates) / self._unit, *gaps]


def _noise_in(means: Floats, errors: Floats) -> Floats:
    """Return the part of each mean that a positive-part James-Stein estimator takes for noise."""
    return means * np.minimum(1, errors**2 / np.maximum(means**2, 1e-18))


def _soft_range(means: Floats, softness: float) -> float:
    if len(means) < 2 or np.isnan(means).any():
        return 0.0
    return float(softness * sum(np.logaddexp.reduce(side * means / softness) for side in (1, -1)))
