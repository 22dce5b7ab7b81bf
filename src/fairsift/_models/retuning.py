"""Retuning: changing a fitted model's leaves or coefficients, with no refit and no new split.

A model's score is linear in those values: a change d moves the rows' scores by Z d. Raising the
approval rate of one cell of group and outcome has a gradient g in d. The change that does most for
that rate, while the probabilities move least, is Newton's step

    d = (Z' W Z + ridge)^-1 g

where W holds each row's p (1 - p), so that d' Z' W Z d / 2 is the Kullback-Leibler divergence from
the model's own probabilities. Each cell gives one such direction, and a `Retuning` adds them up.

For amounts, g is the gradient of a group's standardised mean, and W the curvature of the deviance.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Problem
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.adapters.linear import LinearModel, as_matrix
from fairsift._models.adapters.tree_model import TreeModel
from fairsift._models.candidate import Cell
from fairsift._models.rows import batches
from fairsift._scoring import label_key
from fairsift._trees.ensemble import NONE
from fairsift._trees.leaves import LeafMatrix, in_order, leaves_of

# These were tuned on the problems of `benchmarks.retune`. The ridge is in the units of W, in which
# a row at even odds counts for a quarter. A decision is smoothed by a logistic function whose scale
# is the second figure times the standard deviation of the scores.
_RIDGE, _SMOOTHING = 500.0, 0.35
# The directions are only a basis for the search, so conjugate gradients need not converge.
_ITERATIONS = 12
# Under monotone constraints, a direction is solved for a move of this many standard deviations, in
# so many rounds. A pair of leaves that is out of order is penalised by this multiple of the ridge.
_NOMINAL_LENGTH, _ROUNDS, _STIFFNESS = 0.8, 3, 20.0
# The mean of W for a model that has no log-odds: that of p (1 - p) if p is uniform.
_USUAL_CURVATURE = 1 / 6
# A row's weight in W is at least this, so that near-certain rows cannot be moved for nothing.
_LEAST_CURVATURE = 0.02
# A pair of leaves that is out of order by less than this was meant to be level.
_ROUNDING = 1e-7


class Matrix(Protocol):
    """The matrix Z of some rows."""

    def times(self, changes: Floats) -> Floats: ...

    def transposed_times(self, values: Floats) -> Floats: ...

    def squares(self, weights: Floats) -> Floats: ...


class Tunable(ABC):
    """A model's leaves or coefficients, as one vector of `values`."""

    values: Floats
    # Each value's ridge penalty, as a multiple of `_RIDGE`.
    penalties: Floats | float = 1.0

    @property
    def pairs(self) -> Ints:
        """The values whose order must be kept, as [pair, (lower, higher)]."""
        return np.empty((0, 2), np.int64)

    @abstractmethod
    def matrix(self, inputs: Any) -> Matrix: ...

    def constrained(self, values: Floats) -> Floats:
        """Return the nearby values that the model's constraints allow."""
        return values

    @abstractmethod
    def written(self, values: Floats) -> Any:
        """Return a copy of the model that has these values."""

    @abstractmethod
    def rescaled(self, slope: float, intercept: float) -> Any:
        """Return a copy whose scores are slope * score + intercept, on the scale that adds up."""


class Leaves(Tunable):
    def __init__(self, reader: TreeModel) -> None:
        self._reader, self._ensemble = reader, reader.ensemble
        nodes = self._ensemble.nodes
        self.values = np.where(nodes["left"] == NONE, nodes["value"], 0.0)

    def matrix(self, inputs: Any) -> Matrix:
        reader, ensemble = self._reader, self._ensemble
        width = int(max(reader.n_inputs, ensemble.nodes["feature"].max()))
        leaves = [leaves_of(ensemble, reader.values(each)) for each in batches(inputs, width)]
        return LeafMatrix(np.vstack(leaves), len(ensemble.nodes))

    def constrained(self, values: Floats) -> Floats:
        if self._reader.adds_probabilities:
            values = values.clip(0, 1 / len(self._ensemble.roots))
        return in_order(values, self.pairs)

    def written(self, values: Floats) -> Any:
        return self._reader.written(self._ensemble.with_values(values))

    def rescaled(self, slope: float, intercept: float) -> Any:
        values, roots = slope * self.values, self._ensemble.roots
        if self._reader.adds_probabilities:
            values += intercept / len(roots)
        else:
            values[: roots[1] if len(roots) > 1 else None] += intercept
        return self.written(values)

    @cached_property
    def pairs(self) -> Ints:
        """The ordered pairs. One that the fitted model has out of order cannot occur in any row."""
        pairs = self._reader.ordered_pairs() if self._reader.is_monotone else super().pairs
        return pairs[self.values[pairs[:, 0]] <= self.values[pairs[:, 1]] + _ROUNDING]


class Coefficients(Tunable):
    """The coefficients of centred inputs, so that the mean score of the training rows stays."""

    def __init__(self, reader: LinearModel, sample: Any) -> None:
        self._reader, self.values, X = (
            reader,
            reader.coefficients,
            sparse.csr_array(as_matrix(sample)),
        )
        self._means = np.divide(
            reader.mean_terms, self.values, out=np.zeros(len(self.values)), where=self.values != 0
        )
        # The ridge acts on standardised inputs. A rare dummy counts as if it were a common one.
        squares, is_dummy = X.multiply(X).mean(axis=0), abs(X.multiply(X) - X).sum(axis=0) == 0
        variances = np.where(is_dummy, 1 / 4, squares - X.mean(axis=0) ** 2)
        self.penalties = np.where(variances > 0, variances, 1.0) / 10

    def matrix(self, inputs: Any) -> Matrix:
        # A coefficient of 0 stays 0, since the model does not use that input.
        return _CentredMatrix(as_matrix(inputs), self._means, self.values != 0)

    def constrained(self, values: Floats) -> Floats:
        if not self._reader.keeps_signs:
            return values
        return np.where(values * self.values > 0, values, 0.0)

    def written(self, values: Floats) -> Any:
        return self._reader.written(values, float((self.values - values) @ self._means))

    def rescaled(self, slope: float, intercept: float) -> Any:
        assert slope == 1
        return self._reader.written(self.values, intercept)


class _CentredMatrix:
    def __init__(self, X: Any, means: Floats, is_used: Any) -> None:
        self._X, self._means, self._is_used = X, means, is_used

    def times(self, changes: Floats) -> Floats:
        return np.asarray(self._X @ changes.T).T - (changes @ self._means)[:, None]

    def transposed_times(self, values: Floats) -> Floats:
        products = np.asarray(self._X.T @ values.T).T - np.outer(values.sum(axis=1), self._means)
        return products * self._is_used

    def squares(self, weights: Floats) -> Floats:
        sums, squares = weights @ self._X, weights @ (self._X * self._X)
        return np.maximum(squares - 2 * sums * self._means + weights.sum() * self._means**2, 0)


def directions(
    tunable: Tunable,
    matrix: Matrix,
    rows: Problem,
    scores: Floats,
    scale: str,
    rate: float,
    cells: Sequence[Cell],
) -> Floats:
    """Return the changes of values that raise each cell's approval rate, and then that lower it.

    `scores` are those of the rows, on the additive `scale`, and higher is more favourable. The
    model approves `rate` of them. Each direction moves the scores by one standard deviation, on
    average.
    """
    weights = rows.row_weights / rows.row_weights.mean()
    spread = _root_mean_square(scores - np.average(scores, weights=weights), weights) or 1.0
    gradients = np.array([_cell_weights(rows, cell) for cell in cells])
    if rows.amounts:
        amounts = np.exp(rows.amounts.sign * scores) if scale == "log" else scores
        gradients = _residuals_on_amounts(gradients, amounts, weights)
        slopes = weights * amounts if scale == "log" else weights
        curvature = amounts ** ((2 - rows.amounts.power) if scale == "log" else 0)
        curvature *= _USUAL_CURVATURE / np.average(curvature, weights=weights)
    else:
        cutoff = DecisionRule.nearest(rate, scores, weights).cutoff or 0.0
        slopes = weights * _logistic_slope((scores - cutoff) / (_SMOOTHING * spread))
        is_logistic = scale == "log-odds"
        curvature = (
            _logistic_slope(scores) if is_logistic else np.full(len(scores), _USUAL_CURVATURE)
        )
    # The cut-off or the intercept follows, so that the approval rate or the total stays as it is.
    gradients = slopes * (gradients - (gradients @ slopes / slopes.sum())[:, None])
    system = LinearSystem(
        matrix, weights * np.maximum(curvature, _LEAST_CURVATURE), _RIDGE * tunable.penalties
    )

    def lengths(changes: Floats) -> Floats:
        return (
            np.array([_root_mean_square(each, weights) for each in matrix.times(changes)]) / spread
        )

    targets = matrix.transposed_times(gradients)
    found = system.solution(targets)
    units = _ratios(np.ones(len(found)), lengths(found))
    found, targets = (np.vstack([units * each, -units * each]) for each in (found, targets))
    if not len(tunable.pairs):
        return found
    found = _in_order(system, tunable, _NOMINAL_LENGTH * found, _NOMINAL_LENGTH * targets)
    return found * _ratios(np.ones(len(found)), lengths(found))


def _residuals_on_amounts(members: Floats, amounts: Floats, weights: Floats) -> Floats:
    """Return the residuals of each group's memberships, regressed on the centred amounts.

    They give the gradient of a standardised mean, which rescaling all amounts does not change.
    """
    centred = amounts - np.average(amounts, weights=weights)
    slopes = members @ (weights * centred) / (weights @ centred**2 or 1.0)
    return members - np.outer(slopes, centred)


def _in_order(system: "LinearSystem", tunable: Tunable, changes: Floats, targets: Floats) -> Floats:
    """Solve again under the monotone constraints, by an active set with a quadratic penalty.

    The monotone models form a convex set, so any shorter move along a result is monotone too.
    """
    (lower, higher), values = tunable.pairs.T, tunable.values
    signs = np.repeat([[-1.0, 1.0]], len(lower), axis=0).ravel()
    places = np.repeat(np.arange(len(lower)), 2), tunable.pairs.ravel()
    differences = sparse.csr_array((signs, places), (len(lower), len(values)))
    slack, is_active = values[higher] - values[lower], np.zeros((len(changes), len(lower)), bool)
    for _ in range(_ROUNDS):
        is_active |= changes @ differences.T < -slack
        stiffness = _STIFFNESS * _RIDGE * is_active
        penalised = replace(system, differences=differences, stiffness=stiffness)
        changes = penalised.solution(targets - (stiffness * slack) @ differences, changes)
    return np.array([tunable.constrained(values + each) - values for each in changes])


def _cell_weights(rows: Problem, cell: Cell) -> Floats:
    """Return each row's membership of the cell's group, centred among the rows of its outcome."""
    (attribute,) = (each for each in rows.attributes if each.name == cell.attribute)
    keys = [*map(label_key, attribute.groups)]
    stratum = (rows.kinds == cell.kind) | (cell.kind is None)
    weights = rows.row_weights * stratum
    if label_key(cell.group) not in keys or not weights.any():
        return np.zeros(rows.n_rows)
    members = attribute.share_in(keys.index(label_key(cell.group)))
    return stratum * (members - np.average(members, weights=weights))


@dataclass(frozen=True)
class LinearSystem:
    """The matrix Z' W Z + ridge + D' S D.

    D holds the `differences` of ordered values, and S the `stiffness` of each, for each solution.
    """

    matrix: Matrix
    weights: Floats
    ridge: Any
    differences: Any = None
    stiffness: Any = None

    def times(self, changes: Floats) -> Floats:
        product = self.matrix.transposed_times(self.weights * self.matrix.times(changes))
        if self.differences is not None:
            product += (self.stiffness * (changes @ self.differences.T)) @ self.differences
        return product + self.ridge * changes

    def solution(self, targets: Floats, start: Floats | None = None) -> Floats:
        """Solve for each row of `targets`, by conjugate gradients with Jacobi's preconditioner."""
        diagonal = self.matrix.squares(self.weights) + self.ridge
        if self.differences is not None:
            diagonal = diagonal + self.stiffness @ abs(self.differences)
        solution = np.zeros_like(targets) if start is None else start.copy()
        residual = targets.copy() if start is None else targets - self.times(start)
        direction = residual / diagonal
        size = (residual * direction).sum(axis=1)
        for _ in range(_ITERATIONS):
            product = self.times(direction)
            length = _ratios(size, (direction * product).sum(axis=1))
            solution += length * direction
            residual -= length * product
            earlier, size = size, (residual**2 / diagonal).sum(axis=1)
            direction = residual / diagonal + _ratios(size, earlier) * direction
        return solution


def _ratios(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)[:, None]


def _logistic_slope(x: Floats) -> Floats:
    return (1 - np.tanh(x / 2) ** 2) / 4


def _root_mean_square(values: Floats, weights: Floats) -> float:
    return float(np.sqrt(np.average(values**2, weights=weights)))
