"""The objective vectors of many rankings of the same rows, smoothed so that a descent works."""

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._measures import APPROVALS, FAVOURABLE, GROUP_MEASURES, UNFAVOURABLE
from fairsift._metrics.cells import Cells
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import GroupRates, by_measure, group_rates, searched_rates
from fairsift._search.objective import Objective

# Each ranking's cut-off is found on this many rows, since sorting all would take most of the time.
_ROWS_FOR_QUANTILES = 2_000
# Rankings are scored in batches of about this many numbers, which stay in the processor's cache.
_BATCH_NUMBERS = 250_000


class SmoothedObjective:
    """Each ranking approves `rate` of the rows. `start` is the one that is to be improved.

    A decision rises in a line from 0 to 1 over the rows within `bandwidth` of the cut-off.
    `errors` has the standard error of each attribute's disparity.
    Consistency is left out, since it says nothing about which way to go.
    """

    def __init__(
        self, rows: Problem, rate: float, bandwidth: float, objective: Objective, start: Floats
    ) -> None:
        self._rows, self._objective, self._rate = rows, objective, rate
        self._shares = rows.row_weights / rows.row_weights.sum()
        evenly = (np.arange(_ROWS_FOR_QUANTILES) + 0.5) / _ROWS_FOR_QUANTILES
        self._drawn = np.searchsorted(np.cumsum(self._shares), evenly)
        self._ends = [int(_ROWS_FOR_QUANTILES * (1 - rate + side * bandwidth)) for side in (-1, 1)]
        self._by_outcome = _memberships(rows, None)[:, 0]
        decisions = self._decisions(start[None])
        self._attributes = [
            _Groups(rows, each, objective, decisions) for each in searched_rates(rows)
        ]
        self.errors = np.array([each.error for each in self._attributes])

    def __call__(self, rankings: Floats) -> Floats:
        """Return an objective vector for each ranking of the rows."""
        decisions = self._decisions(rankings)
        disparities = [each.disparity(decisions) for each in self._attributes]
        return np.column_stack([self._accuracy(rankings, decisions), *disparities])

    @property
    def batch_size(self) -> int:
        return max(1, _BATCH_NUMBERS // self._rows.n_rows)

    def _decisions(self, rankings: Floats) -> Floats:
        low, high = np.sort(rankings[:, self._drawn], axis=1)[:, self._ends].T[:, :, None]
        decisions = rankings - (low + high) / 2
        decisions /= np.maximum(high - low, 1e-9)
        decisions += 0.5
        decisions.clip(0, 1, out=decisions)
        # The rows that are approved in part make up what the sample's quantiles missed of the rate.
        spread = decisions * (1 - decisions)
        lacking = np.nan_to_num(ratio(self._rate - decisions @ self._shares, spread @ self._shares))
        spread *= lacking.clip(-2, 2)[:, None]
        decisions += spread
        return decisions

    def _accuracy(self, rankings: Floats, decisions: Floats) -> Floats:
        if self._objective.accuracy == "auc":
            outcome, weights = self._rows.outcome, self._rows.outcome_weights
            return np.array([auc(outcome, each, weights) for each in rankings])
        approved = ratio(decisions @ self._by_outcome, self._by_outcome.sum(axis=0)).clip(0, 1)
        return np.sqrt(approved[:, FAVOURABLE] * (1 - approved[:, UNFAVOURABLE]))


class _Groups:
    """One attribute's disparity. Each group's rate is shrunk to the mean by what may be noise.

    A group that lies d from the mean, with variance v, is moved by d * min(1, v / d^2), as by a
    positive-part James-Stein estimator.
    """

    def __init__(
        self, rows: Problem, facts: GroupRates, objective: Objective, start: Floats
    ) -> None:
        self._objective, self._facts = objective, facts
        self._members, self._counted = (
            _memberships(rows, facts.attribute),
            facts.counted_for(start[0]),
        )
        self._reference = self._facts.reference if objective.name == "reference-ratio" else None
        self._shrinkage, self._errors = {}, {}
        for key, rates in self._rates(start).items():
            whole, counted = self._facts.whole[key], self._counted[key]
            mean = np.nansum(rates[0] * whole) / (whole.sum() or 1)
            lead = np.nan_to_num(rates[0] - mean)
            variance = max(mean * (1 - mean), 0.05) / np.maximum(self._facts.rows[key], 1)
            of_lead = variance * (1 - whole / (whole.sum() or 1))
            self._shrinkage[key] = lead * np.minimum(1, of_lead / np.maximum(lead**2, 1e-18))
            self._errors[key] = np.sqrt(np.sort(variance[counted])[:2].sum())
        (self.error,) = objective.errors([self._errors], float(start.mean()))

    def disparity(self, decisions: Floats) -> Floats:
        rates = {key: each - self._shrinkage[key] for key, each in self._rates(decisions).items()}
        ends = {key: self._ends(key, each) for key, each in rates.items()}
        if not self._objective.is_ratio:
            gaps = np.column_stack([high - low for low, high in ends.values()])
            weights = self._objective.gap_weights
            # Where consistency alone counts, its best hope is still among these changes.
            return gaps @ (weights if weights.any() else np.ones(len(GROUP_MEASURES)))
        low, high = ends[APPROVALS.key]
        if self._reference is not None:
            high = rates[APPROVALS.key][:, self._reference]
        return np.nan_to_num(1 - ratio(low, high))

    def _rates(self, decisions: Floats) -> dict[str, Floats]:
        approved = np.tensordot(decisions, self._members, 1)
        return group_rates(by_measure(approved), self._facts.whole)

    def _ends(self, key: str, rates: Floats) -> tuple[Floats, Floats]:
        """Return the soft minimum and maximum of the rates, so that a runner-up counts too."""
        rates, softness = rates[:, self._counted[key]], self._errors[key] / 2
        if rates.shape[1] < 2:
            return np.ones(len(rates)), np.ones(len(rates))
        low = -softness * np.logaddexp.reduce(-rates / softness, axis=1)
        return low, softness * np.logaddexp.reduce(rates / softness, axis=1)


def _memberships(rows: Problem, attribute: Attribute | None) -> Floats:
    """Return each row's weight in each cell, as [row, group, kind]."""
    return Cells(rows, attribute).by_block(rows.row_weights, np.arange(rows.n_rows), rows.n_rows)
