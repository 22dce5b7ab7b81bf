"""The outcomes of many rankings of the same rows, smoothed so that they can be descended."""

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._measures import APPROVALS, FAVOURABLE, GROUP_MEASURES, UNFAVOURABLE
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import doubt_around
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import GroupRates, by_measure, group_rates, searched_rates
from fairsift._search.objective import Objective

_ROWS_FOR_QUANTILES = 2_000
_MOST_CELLS = 4_000_000


class SmoothedOutcomes:
    """Each ranking approves `rate` of the rows. `start` is the one that is to be improved.

    Consistency is left out, since it says nothing about which way to go.
    """

    def __init__(self, rows: Problem, rate: float, objective: Objective, start: Floats) -> None:
        self._rows, self._objective, self._rate = rows, objective, rate
        self._shares = rows.row_weights / rows.row_weights.sum()
        evenly = (np.arange(_ROWS_FOR_QUANTILES) + 0.5) / _ROWS_FOR_QUANTILES
        self._drawn = np.searchsorted(np.cumsum(self._shares), evenly)
        width = doubt_around(rate, rows.n_rows)
        self._ends = [int(_ROWS_FOR_QUANTILES * (1 - rate + side * width)) for side in (-1, 1)]
        self._by_outcome = _memberships(rows, None)[:, 0]
        decisions = self._decisions(start[None])
        self._attributes = [
            _Groups(rows, each, objective, decisions) for each in searched_rates(rows)
        ]
        self.noise = np.array([each.noise for each in self._attributes])

    def __call__(self, rankings: Floats) -> Floats:
        """From [ranking, row], as [ranking, outcome]."""
        decisions = self._decisions(rankings)
        disparities = [each.disparity(decisions) for each in self._attributes]
        return np.column_stack([self._accuracy(rankings, decisions), *disparities])

    @property
    def batch_size(self) -> int:
        return max(1, _MOST_CELLS // self._rows.n_rows // 16)

    def _decisions(self, rankings: Floats) -> Floats:
        low, high = np.sort(rankings[:, self._drawn], axis=1)[:, self._ends].T[:, :, None]
        decisions = rankings - (low + high) / 2
        decisions /= np.maximum(high - low, 1e-9)
        decisions += 0.5
        decisions.clip(0, 1, out=decisions)
        # The rows in doubt make up what the sample's quantiles missed of the rate.
        doubt = decisions * (1 - decisions)
        lacking = np.nan_to_num(ratio(self._rate - decisions @ self._shares, doubt @ self._shares))
        doubt *= lacking.clip(-2, 2)[:, None]
        decisions += doubt
        return decisions

    def _accuracy(self, rankings: Floats, decisions: Floats) -> Floats:
        if self._objective.accuracy == "auc":
            outcome, weights = self._rows.outcome, self._rows.outcome_weights
            return np.array([auc(outcome, each, weights) for each in rankings])
        approved = ratio(decisions @ self._by_outcome, self._by_outcome.sum(axis=0)).clip(0, 1)
        return np.sqrt(approved[:, FAVOURABLE] * (1 - approved[:, UNFAVOURABLE]))


class _Groups:
    """One attribute. The part of each group's lead that is likely to be noise is taken off."""

    def __init__(
        self, rows: Problem, facts: GroupRates, objective: Objective, start: Floats
    ) -> None:
        self._objective, self._facts = objective, facts
        self._members, self._counted = (
            _memberships(rows, facts.attribute),
            facts.counted_for(start[0]),
        )
        self._reference = self._facts.reference if objective.name == "reference-ratio" else None
        self._luck, self._errors = {}, {}
        for key, rates in self._rates(start).items():
            whole, counted = self._facts.whole[key], self._counted[key]
            mean = np.nansum(rates[0] * whole) / (whole.sum() or 1)
            lead = np.nan_to_num(rates[0] - mean)
            variance = max(mean * (1 - mean), 0.05) / np.maximum(self._facts.rows[key], 1)
            of_lead = variance * (1 - whole / (whole.sum() or 1))
            self._luck[key] = lead * np.minimum(1, of_lead / np.maximum(lead**2, 1e-18))
            self._errors[key] = np.sqrt(np.sort(variance[counted])[:2].sum())
        self.noise = objective.noise(np.array([[*self._errors.values()]]), float(start.mean()))[0]

    def disparity(self, decisions: Floats) -> Floats:
        rates = {key: each - self._luck[key] for key, each in self._rates(decisions).items()}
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
        """The lowest and the highest rate, softened so that a runner-up counts too."""
        rates, softness = rates[:, self._counted[key]], self._errors[key] / 2
        if rates.shape[1] < 2:
            return np.ones(len(rates)), np.ones(len(rates))
        low = -softness * np.logaddexp.reduce(-rates / softness, axis=1)
        return low, softness * np.logaddexp.reduce(rates / softness, axis=1)


def _memberships(rows: Problem, attribute: Attribute | None) -> Floats:
    """Each row's weight in each cell, as [row, group, kind]."""
    return Cells(rows, attribute).by_block(rows.row_weights, np.arange(rows.n_rows), rows.n_rows)
