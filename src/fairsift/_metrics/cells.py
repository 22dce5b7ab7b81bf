"""Totals by group and outcome, in which a row may be shared between groups by probability."""

from collections.abc import Callable

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Attribute, Problem


class Cells:
    """A contingency table of a problem's rows, with shape (group, kind).

    Group 0 holds the rows of unknown group, or all rows if there is no attribute. The kinds are the
    outcomes of `Problem.kinds`, or a single kind if `by_outcome` is false. If groups are estimated,
    a row counts towards each in proportion to its probability.
    """

    def __init__(
        self, problem: Problem, attribute: Attribute | None = None, *, by_outcome: bool = True
    ) -> None:
        n_groups = len(attribute.groups) if attribute else 0
        n_kinds = 2 + (problem.labelled is not None) if by_outcome else 1
        self.shape = n_groups + 1, n_kinds
        self._places = problem.kinds if by_outcome else np.zeros(problem.n_rows, np.intp)
        self._width, self._shares = n_kinds, None
        if attribute and attribute.probabilities is not None:
            self._shares = np.array([*map(attribute.share_in, range(-1, n_groups))])
        elif attribute:
            self._places = self._places + n_kinds * (attribute.codes.astype(np.intp) + 1)
            self._width *= n_groups + 1

    def sums(self, values: Floats | None = None) -> Floats:
        """Sum the values in each cell, as (group, kind). Without values, count the rows."""
        return self._by_group(values, lambda each: np.bincount(self._places, each, self._width))

    def by_block(self, values: Floats, blocks: Ints, n_blocks: int) -> Floats:
        """Sum the values in each cell of each block of rows, as (block, group, kind)."""
        places, size = blocks * self._width + self._places, n_blocks * self._width
        return self._by_group(
            values, lambda each: np.bincount(places, each, size).reshape(n_blocks, self._width)
        )

    def squares(self, values: Floats, people: Ints) -> Floats:
        """Sum the squares of each person's total in each cell, as (group, kind).

        For weights, this is the denominator of Kish's effective sample size.
        """
        units, unit = np.unique(people * self._width + self._places, return_inverse=True)
        places = units % self._width
        return self._by_group(
            values, lambda each: np.bincount(places, np.bincount(unit, each) ** 2, self._width)
        )

    def _by_group(
        self, values: Floats | None, total: Callable[[Floats | None], np.ndarray]
    ) -> Floats:
        """Apply `total` to the values once, or once for each group if groups are estimated."""
        if self._shares is None:
            totals = total(values)
            return totals.astype(np.float64, copy=False).reshape(*totals.shape[:-1], *self.shape)
        parts = [total(share if values is None else share * values) for share in self._shares]
        return np.stack(parts, axis=-2).astype(np.float64, copy=False)
