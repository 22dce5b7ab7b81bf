"""Gaps that are adjusted for controls, by regression on the groups and the controls.

Decisions take a logistic regression, and amounts take least squares, both from statsmodels. The
standard errors are robust (Huber-White), and clustered if rows share a person.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.controls import Control, design_of
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.amounts import RegressedAmount
from fairsift._documents.audit import RegressedDecisions
from fairsift._documents.figures import UNDEFINED, Estimate
from fairsift._errors import InputError, Notice, quoted
from fairsift._stats.groups import FEWEST_INDEPENDENT

# A column is collinear with others if they leave less than this share of its sum of squares.
_COLLINEAR = 1e-9
# The usual threshold for a variance inflation factor.
_MOST_INFLATION = 10
# Under separation, Newton's step keeps moving some log-odds by about 1. At a maximum it moves none.
_MOST_LAST_STEP = 0.1
# The standard normal quantile of a 95% interval.
_Z = 1.959963984540054


def with_adjustments(
    problem: Problem,
    tables: Sequence[tuple[Any, list[Any]]],
    values: Floats,
    controls: Sequence[Control],
) -> tuple[list[tuple[Any, list[Any]]], list[Notice]]:
    """Give each group but the reference its `adjusted` and `crude` figures, if there are controls.

    `tables` has each attribute's records in an audit, followed by the intersections', which get
    none. `values` are the decisions or the amounts. Both regressions use the rows that have a group
    and every control. A figure that they cannot support is undefined, and a notice says why.
    """
    found, notices = list(tables), list[Notice]()
    if not controls:
        return found, notices
    _check_adjustable(problem)
    complete = ~np.isnan([each.values for each in controls]).any(axis=0) & (problem.row_weights > 0)
    for place, attribute in enumerate(problem.attributes):
        record, groups = tables[place]
        reference = attribute.groups.index(record.reference)
        fits = [_Regression(problem, attribute, reference, values, each) for each in (controls, ())]
        adjusted, crude = (each.figures(complete & (attribute.codes >= 0)) for each in fits)
        found[place] = (
            record,
            [replace(g, adjusted=adjusted.get(g.group), crude=crude.get(g.group)) for g in groups],
        )
        notices += fits[0].notices
    return found, notices


class _Regression:
    """One regression on an attribute's groups, with the checks that it needs."""

    def __init__(
        self,
        problem: Problem,
        attribute: Attribute,
        reference: int,
        values: Floats,
        controls: Sequence[Control],
    ) -> None:
        self._problem, self._attribute, self._reference = problem, attribute, reference
        self._values, self._controls = values, controls
        self._is_logistic = problem.amounts is None
        self.notices: list[Notice] = []

    def figures(self, usable: Bools) -> dict[str, Any]:
        """Return the figures of each group but the reference, by its name."""
        blank: Any = RegressedAmount(UNDEFINED, np.nan)
        if self._is_logistic:
            blank = RegressedDecisions(UNDEFINED, UNDEFINED, np.nan)
        names, found = self._attribute.groups, self._fitted(np.flatnonzero(usable))
        return {name: found.get(g, blank) for g, name in enumerate(names) if g != self._reference}

    def _fitted(self, usable: Ints) -> dict[int, Any]:
        """Return the figures of each group that has any, by its position."""
        from statsmodels.api import WLS

        rows = self._without_separated(usable) if self._is_logistic else usable
        codes = self._attribute.codes[rows]
        if not (groups := self._overlapping(usable, self._large(usable, rows))):
            return {}
        others = [g for g in np.unique(codes).tolist() if g != self._reference]
        controls, sources = design_of(self._controls, rows, len(others))
        design = np.column_stack([controls, codes[:, None] == others])
        gram = design.T @ design
        groups = self._identified(gram, others, groups)
        kept = _independent(gram)
        if len(rows) < 2 * len(kept):
            self._withhold(
                "too_many_controls", groups, "the controls have too many values for so few rows"
            )
            return {}
        if not groups:
            return {}
        design, weights = design[:, kept], self._problem.row_weights
        places = {g: kept.index(len(sources) + others.index(g)) for g in groups}
        values, own = self._values[rows], weights[rows] / weights[rows].mean()
        robust: dict[str, Any] = {"cov_type": "HC1"}
        if self._problem.clusters is not None:
            people = np.unique(self._problem.clusters[rows], return_inverse=True)[1]
            robust = {"cov_type": "cluster", "cov_kwds": {"groups": people}}
        with warnings.catch_warnings():
            # Separation and exact fits are detected below, and reported as notices.
            warnings.simplefilter("ignore")
            if not self._is_logistic:
                fit = WLS(values, design, own).fit(**robust)
                return self._differences(fit, places)
            fit = _logistic(values, design, own, robust)
        step = None if fit is None else _newton_step(design, values, own, fit.params)
        if step is None or not np.abs(design @ step).max() < _MOST_LAST_STEP:
            pulls = np.ones(len(kept)) if step is None else np.abs(step)
            named = [
                sources[c]
                for c, pull in zip(kept, pulls, strict=True)
                if c < len(sources) and pull >= pulls.max() / 10
            ]
            names = quoted([*filter(None, dict.fromkeys(named))]) or "the controls"
            self._withhold(
                "separation",
                groups,
                f"some decisions follow exactly from {names} (perfect separation)",
            )
            return {}
        # Rows that were left out for separation have a marginal effect of zero.
        present = usable[np.isin(self._attribute.codes[usable], codes)]
        shares = weights[rows] / weights[present].sum()
        is_group = np.array(kept) >= len(sources)
        return {g: _odds(fit, design * ~is_group, place, shares) for g, place in places.items()}

    def _differences(self, fit: Any, places: dict[int, int]) -> dict[int, Any]:
        if fit.ssr <= _COLLINEAR * fit.centered_tss:
            message = (
                f"The controls and {self._attribute.name!r} give the amounts exactly, so the "
                "adjusted differences have no test. Check that no control is made from the amount."
            )
            self.notices.append(Notice("exact_fit", self._attribute.column, message))
            is_noise = fit.params**2 <= _COLLINEAR * fit.centered_tss / fit.nobs
            exact = {g: 0.0 if is_noise[p] else float(fit.params[p]) for g, p in places.items()}
            return {g: RegressedAmount(Estimate(v, v, v), np.nan) for g, v in exact.items()}
        return {
            g: RegressedAmount(
                _interval(fit.params[place], fit.bse[place]), float(fit.pvalues[place])
            )
            for g, place in places.items()
        }

    def _without_separated(self, usable: Ints) -> Ints:
        """Leave out the rows of any group or category in which all decisions are the same.

        Their log-odds are infinite, and in that limit they add nothing to the other coefficients.
        """
        factors = {c.name: c.values for c in self._controls if c.is_categorical}
        rows, named, n_before = usable, set(), -1
        while len(rows) != n_before:
            n_before = len(rows)
            for name, values in (*factors.items(), (None, self._attribute.codes)):
                level = np.unique(values[rows], return_inverse=True)[1]
                rates = np.bincount(level, self._values[rows]) / np.bincount(level)
                is_mixed = ((rates > 0) & (rates < 1))[level]
                named |= set() if is_mixed.all() or name is None else {name}
                rows = rows[is_mixed]
        if named:
            message = (
                f"For {self._attribute.name!r}, some values of {quoted(sorted(named))} always get "
                f"the same decision (perfect separation). {len(usable) - len(rows):,} of the "
                f"{len(usable):,} rows therefore add nothing to the adjusted odds ratios."
            )
            self.notices.append(Notice("separation", min(named), message))
        return rows

    def _large(self, usable: Ints, rows: Ints) -> list[int]:
        """Return the groups that, like the reference, have enough people left for robust errors."""
        codes, people = self._attribute.codes, self._problem.people
        n_groups = len(self._attribute.groups)
        before, after = (
            np.bincount(np.unique(people[each] * n_groups + codes[each]) % n_groups, None, n_groups)
            >= FEWEST_INDEPENDENT
            for each in (usable, rows)
        )
        before, after = before & before[self._reference], after & after[self._reference]
        others = [g for g in range(n_groups) if g != self._reference]
        few = (
            f"under {FEWEST_INDEPENDENT} people of the group or of the reference have every control"
        )
        self._withhold("small_group", [g for g in others if not before[g]], few)
        why = "nearly all decisions follow from the group or a control (perfect separation)"
        self._withhold("separation", [g for g in others if before[g] and not after[g]], why)
        return [g for g in others if after[g]]

    def _overlapping(self, rows: Ints, groups: list[int]) -> list[int]:
        """Return the groups that share some values of every control with the reference."""
        codes = self._attribute.codes[rows]
        for control in self._controls if groups else ():
            values, apart = control.values[rows], []
            theirs = np.unique(values[codes == self._reference])
            for group in groups:
                own = values[codes == group]
                meets = own.min() <= theirs[-1] and own.max() >= theirs[0]
                if not (np.isin(own, theirs).any() if control.is_categorical else meets):
                    apart.append(group)
            why = f"{control.name!r} gives the group away, so no row is like one of the reference"
            self._withhold("control_reveals_group", apart, why)
            groups = [g for g in groups if g not in apart]
        return groups

    def _identified(self, gram: Floats, others: list[int], groups: list[int]) -> list[int]:
        """Return the groups whose dummies are not collinear with the rest of the design."""
        inflation = _inflation(gram)[-len(others) :]
        dummies = [0, *range(-len(others), 0)]
        inflation = inflation / _inflation(gram[np.ix_(dummies, dummies)])[1:]
        found = {g: inflation[others.index(g)] for g in groups}
        names = quoted([each.name for each in self._controls])
        hidden = [g for g in groups if np.isinf(found[g])]
        self._withhold("control_reveals_group", hidden, f"{names} together give the group away")
        if near := [g for g in groups if _MOST_INFLATION < found[g] < np.inf]:
            message = (
                f"In {self._attribute.name!r}, the controls ({names}) nearly give away "
                f"{quoted([self._attribute.groups[g] for g in near])}. The adjusted figure rests "
                "on few rows that are alike, and may hide a real gap."
            )
            self.notices.append(Notice("control_reveals_group", self._attribute.column, message))
        return [g for g in groups if g not in hidden]

    def _withhold(self, code: str, groups: Sequence[int], reason: str) -> None:
        if groups:
            names = quoted([self._attribute.groups[g] for g in groups])
            message = (
                f"In {self._attribute.name!r}, there is no adjusted figure for {names}: {reason}."
            )
            self.notices.append(Notice(code, self._attribute.column, message))


def _check_adjustable(problem: Problem) -> None:
    """Raise if the groups are only estimated, or if statsmodels is not installed."""
    if estimated := [each.name for each in problem.attributes if each.probabilities is not None]:
        raise InputError(
            f"--control needs known groups, and {quoted(estimated)} has only probabilities. They "
            "would have to allow for the controls too, or the adjusted gap is biased. Leave out "
            "--control or --sensitive-probabilities."
        )
    try:
        import statsmodels.api  # noqa: F401
    except ImportError:
        raise InputError(
            "--control needs statsmodels. Run `pip install statsmodels`, or install fairsift with "
            'its extra, as "fairsift[control]".'
        ) from None


def _independent(gram: Floats) -> list[int]:
    """Return the columns that are not collinear with earlier ones, by Gaussian elimination."""
    left, kept = gram.copy(), []
    for column in range(len(gram)):
        if left[column, column] > _COLLINEAR * gram[column, column]:
            kept.append(column)
            left -= np.outer(left[:, column], left[column] / left[column, column])
    return kept


def _inflation(gram: Floats) -> Floats:
    """Return each column's uncentred variance inflation factor, or infinity if it is collinear."""
    scale = np.sqrt(np.where(np.diagonal(gram) > 0, np.diagonal(gram), 1))
    sizes, directions = np.linalg.eigh(gram / np.outer(scale, scale))
    is_null = sizes < _COLLINEAR
    factors = (directions[:, ~is_null] ** 2 / sizes[~is_null]).sum(axis=1)
    return np.where((directions[:, is_null] ** 2).sum(axis=1) > _COLLINEAR, np.inf, factors)


def _logistic(values: Floats, design: Floats, weights: Floats, robust: dict[str, Any]) -> Any:
    """Fit a weighted logistic regression, or return None if it has no standard errors."""
    from statsmodels.api import GLM, families

    class Logistic(GLM):
        # For the logit link, the observed and the expected information are equal. statsmodels makes
        # the observed one NaN if an outlier's fitted chance rounds to 1.
        def hessian(self, params: Floats, scale: Any = None, observed: Any = None) -> Floats:
            return super().hessian(params, scale, observed=False)

    try:
        fit = Logistic(values, design, families.Binomial(), var_weights=weights).fit(**robust)
    except np.linalg.LinAlgError:
        return None
    return fit if np.isfinite(fit.bse).all() else None


def _newton_step(design: Floats, values: Floats, weights: Floats, params: Floats) -> Floats | None:
    """Return the next step of Newton's method for a logistic regression, or None if singular."""
    from scipy.special import expit

    yes, no = expit(design @ params), expit(-design @ params)
    hessian = (design.T * (weights * yes * no)) @ design
    try:
        return np.linalg.solve(hessian, design.T @ (weights * (values * no - (1 - values) * yes)))
    except np.linalg.LinAlgError:
        return None


def _odds(fit: Any, as_reference: Floats, place: int, shares: Floats) -> RegressedDecisions:
    """Return a group's odds ratio, and its average marginal effect by the delta method.

    `as_reference` is the design with every row set to the reference group.
    """
    from scipy.special import expit

    log_odds = as_reference @ fit.params
    own, theirs = expit(log_odds + fit.params[place]), expit(log_odds)
    gradient = (shares * (own * (1 - own) - theirs * (1 - theirs))) @ as_reference
    gradient[place] = shares @ (own * (1 - own))
    effect = _interval(shares @ (own - theirs), np.sqrt(gradient @ fit.cov_params() @ gradient))
    log_ratio = _interval(fit.params[place], fit.bse[place])
    odds = np.exp([log_ratio.value, log_ratio.low, log_ratio.high]).tolist()
    return RegressedDecisions(Estimate(*odds), effect, float(fit.pvalues[place]))


def _interval(value: float, error: float) -> Estimate:
    return Estimate(float(value), float(value - _Z * error), float(value + _Z * error))
