"""The three group scores of one attribute, with all that no decision changes worked out once."""

import math

import numpy as np

from fairsift._arrays import Floats
from fairsift._data.problem import Attribute, Problem
from fairsift._errors import Notice, quoted
from fairsift._metrics.cells import Cells, by_measure
from fairsift._metrics.rates import counted
from fairsift._scores import GROUP_MEASURES

# For each group measure: its rate, and the rows that the rate is a share of.
RATES = (
    ("selection rate", "rows"),
    ("false positive rate", "rows with the unfavourable outcome"),
    ("false negative rate", "rows with the favourable outcome"),
)


class Balance:
    def __init__(self, problem: Problem, attribute: Attribute) -> None:
        self._attribute, weights = attribute, problem.weights
        self._cells = Cells(problem, attribute)
        self._totals = self._sums(weights)
        self._counts = np.array(self._sums(None))
        self._rows = "" if weights is None else " and a weight above zero"

    def gaps(self, approved: Floats) -> list[float]:
        """The gaps in the order of GROUP_MEASURES, given each row's approved weight.

        The gap in false negative rates is that in true positive rates. Plain lists are used
        because, for a few groups, they are several times as fast as arrays.
        """
        gaps = []
        for parts, wholes in zip(self._sums(approved), self._totals, strict=True):
            rates = [part / whole for part, whole in zip(parts, wholes, strict=True) if whole > 0]
            gaps.append(max(rates) - min(rates) if len(rates) > 1 else math.nan)
        return gaps

    def rates(self, approved: Floats) -> Floats:
        """[measure, group]. Tiny groups have none, unless fewer than two others have one."""
        totals = np.array(self._totals)
        return np.array(self._sums(approved)) / np.where(
            counted(self._counts, totals), totals, np.nan
        )

    def groups(self, approved: Floats) -> list[list[float]]:
        """As `Details` has them."""
        rates = np.array(self._sums(approved)[0]) / np.maximum(self._totals[0], 1e-300)
        return np.column_stack([self._counts[0], rates, *self._totals[1:]]).tolist()

    def notices(self) -> list[Notice]:
        name, groups = self._attribute.name, self._attribute.groups
        notices = []
        for measure, (rate, rows), totals in zip(GROUP_MEASURES, RATES, self._totals, strict=True):
            empty = [group for group, total in zip(groups, totals, strict=True) if total <= 0]
            sentences = []
            if empty:
                sentences.append(
                    f"In {name!r}, the {rate} is undefined for {quoted(empty)}, "
                    f"where there are no {rows}{self._rows}."
                )
            if len(groups) - len(empty) < 2:
                sentences.append(
                    f"{name!r} has fewer than two groups with a {rate}, so it has no {measure}."
                )
            elif empty:
                sentences.append(f"{measure} compares the other groups.")
            if sentences:
                column = self._attribute.column or name
                notices.append(Notice("undefined_rate", column, " ".join(sentences)))
        return notices

    def _sums(self, values: Floats | None) -> list[list[float]]:
        """Per group: over all rows, over the unfavourable ones, and over the favourable ones."""
        return by_measure(self._cells.sums(values)).tolist()
