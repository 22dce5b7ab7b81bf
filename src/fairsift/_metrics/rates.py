"""Each group's rates, and the gaps between them. Arrays end in an axis of groups."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._errors import InputError, Notice, quoted
from fairsift._measures import APPROVALS, GROUP_MEASURES, TINY_GROUP
from fairsift._metrics.cells import Cells


def by_measure(cells: Floats) -> dict[str, Floats]:
    """From totals as `Cells` gives them, the known groups' totals behind each measure's rate."""
    known = cells[..., 1:, :]
    return {
        key: known.sum(axis=-1) if measure.outcome is None else known[..., measure.outcome]
        for key, measure in GROUP_MEASURES.items()
    }


def group_rates(approved: Mapping[str, Floats], whole: Mapping[str, Floats]) -> dict[str, Floats]:
    """From the totals of `by_measure`. A rate is NaN where a group has no rows for it."""
    rates = {}
    for key, measure in GROUP_MEASURES.items():
        share = ratio(approved[key], whole[key]).clip(0, 1)
        rates[key] = 1 - share if measure.counts_refusals else share
    return rates


def gap(rates: Floats) -> Floats:
    """The largest defined rate less the smallest, or NaN where fewer than two are defined."""
    highest = np.fmax.reduce(rates, axis=-1, initial=-np.inf)
    lowest = np.fmin.reduce(rates, axis=-1, initial=np.inf)
    return np.where((~np.isnan(rates)).sum(axis=-1) > 1, highest - lowest, np.nan)


def lowest_ratio(rates: Floats, reference: Floats | None = None) -> Floats:
    """The smallest defined rate over the largest, or over the `reference` rate, but at most 1."""
    highest = np.fmax.reduce(rates, axis=-1, initial=0)
    if reference is None:
        return 1 - ratio(gap(rates), np.asarray(highest))
    return np.minimum(ratio(highest - gap(rates), np.asarray(reference)), 1)


def check_references(attributes: Sequence[Attribute]) -> None:
    if all(attribute.reference is None for attribute in attributes):
        raise InputError(
            "The objective reference-ratio sets each group against a reference group. Name one "
            "with --reference ATTRIBUTE=GROUP (reference=), or choose impact-ratio."
        )


def is_large(rows: Floats, weight: Floats) -> Bools:
    """The one rule for tiny groups: whether each rate rests on enough rows to count."""
    return (np.round(rows) >= TINY_GROUP) & (weight > 0)


def counted(rows: Floats, weight: Floats) -> Bools:
    """The groups that set a gap: the large ones, or all with a rate if fewer than two are large."""
    large = is_large(rows, weight)
    return large if large.sum() > 1 else weight > 0


def weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


class GroupRates:
    """One attribute's rates for any decisions. What no decision changes is worked out once.

    `rows` and `whole` hold the count and the weight behind each measure's rate, by group.
    """

    def __init__(self, problem: Problem, attribute: Attribute) -> None:
        self.attribute, self._weights = attribute, problem.weights
        self._cells = Cells(problem, attribute)
        self.rows = by_measure(self._cells.sums())
        self.whole = by_measure(self._cells.sums(problem.weights))
        self.counted = {key: counted(self.rows[key], self.whole[key]) for key in GROUP_MEASURES}

    def of(self, decisions: Bools | Floats) -> dict[str, Floats]:
        """By measure. A decision between 0 and 1 approves that share of its row."""
        approved = weighted(np.asarray(decisions, np.float64), self._weights)
        return group_rates(by_measure(self._cells.sums(approved)), self.whole)

    def without_tiny(self, decisions: Bools | Floats) -> dict[str, Floats]:
        """Those of the groups that set a headline gap, and NaN for the others."""
        rates, counted = self.of(decisions), self.counted_for(decisions)
        return {key: np.where(counted[key], rates[key], np.nan) for key in rates}

    def counted_for(self, decisions: Bools | Floats) -> dict[str, Bools]:
        """The groups that set each gap."""
        return self.counted

    def lowest_impact_ratio(self, decisions: Bools | Floats, to_reference: bool = False) -> float:
        """To the highest group or, if it is asked for and there is one, to the reference."""
        rates = self.without_tiny(decisions)[APPROVALS.key]
        if to_reference and (reference := self.reference) is not None:
            return float(lowest_ratio(rates, self.of(decisions)[APPROVALS.key][reference]))
        return float(lowest_ratio(rates))

    @property
    def reference(self) -> int | None:
        """The place of the group that the user chose to set the others against."""
        groups, name = self.attribute.groups, self.attribute.reference
        return groups.index(name) if name in groups else None

    def notices(self) -> Iterator[Notice]:
        name, groups = self.attribute.name, self.attribute.groups
        weight = "" if self._weights is None else " and a weight above zero"
        for key, measure in GROUP_MEASURES.items():
            empty = [groups[place] for place in np.flatnonzero(self.whole[key] <= 0)]
            sentences = []
            if empty:
                sentences.append(
                    f"In {name!r}, the {measure.rate_name} is undefined for {quoted(empty)}, "
                    f"where there are no {measure.rows}{weight}."
                )
            if len(groups) - len(empty) < 2:
                sentences.append(
                    f"{name!r} has fewer than two groups with a defined {measure.rate_name}, so "
                    f"it has no {key}."
                )
            elif empty:
                sentences.append(f"{key} compares the other groups.")
            if sentences:
                yield Notice("undefined_rate", self.attribute.column or name, " ".join(sentences))


class FocusRates(GroupRates):
    """Those of the focus group and of the reference, or else of the other group approved most."""

    def __init__(self, problem: Problem, attribute: Attribute) -> None:
        super().__init__(problem, attribute)
        self._focus = attribute.groups.index(str(attribute.focus))

    def counted_for(self, decisions: Bools | Floats) -> dict[str, Bools]:
        rates = np.where(self.counted[APPROVALS.key], self.of(decisions)[APPROVALS.key], -1)
        rates[self._focus] = -2
        other = int(rates.argmax()) if self.reference is None else self.reference
        in_pair = np.isin(np.arange(len(rates)), [self._focus, other])
        return {key: in_pair & (whole > 0) for key, whole in self.whole.items()}


def searched_rates(problem: Problem) -> list[GroupRates]:
    """What a search narrows: any focus group's gap, and then each attribute's."""
    focused = [FocusRates(problem, each) for each in problem.attributes if each.focus is not None]
    return [*focused, *(GroupRates(problem, each) for each in problem.attributes)]
