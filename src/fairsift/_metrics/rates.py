"""Each group's rates, and the gaps between them. The last axis of a rates array is the group."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._data.problem import Attribute, Problem
from fairsift._errors import InputError, Notice, quoted
from fairsift._measures import APPROVALS, GROUP_MEASURES, TINY_GROUP
from fairsift._metrics.cells import Cells


def by_measure(cells: Floats) -> dict[str, Floats]:
    """Reduce totals from `Cells` to each known group's total for each measure.

    The approval rate uses all of a group's rows, and an error rate uses those with one outcome.
    """
    known = cells[..., 1:, :]
    return {
        key: known.sum(axis=-1) if measure.outcome is None else known[..., measure.outcome]
        for key, measure in GROUP_MEASURES.items()
    }


def group_rates(approved: Mapping[str, Floats], whole: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return each measure's rates from the totals of `by_measure`, with NaN for an empty group."""
    rates = {}
    for key, measure in GROUP_MEASURES.items():
        share = ratio(approved[key], whole[key]).clip(0, 1)
        rates[key] = 1 - share if measure.counts_refusals else share
    return rates


def gap(rates: Floats) -> Floats:
    """Return the highest rate less the lowest, or NaN where fewer than two are defined."""
    highest = np.fmax.reduce(rates, axis=-1, initial=-np.inf)
    lowest = np.fmin.reduce(rates, axis=-1, initial=np.inf)
    return np.where((~np.isnan(rates)).sum(axis=-1) > 1, highest - lowest, np.nan)


def lowest_ratio(rates: Floats, reference: Floats | None = None) -> Floats:
    """Return the lowest rate over the highest, or over the `reference` rate, capped at 1."""
    highest = np.fmax.reduce(rates, axis=-1, initial=0)
    if reference is None:
        return 1 - ratio(gap(rates), np.asarray(highest))
    return np.minimum(ratio(highest - gap(rates), np.asarray(reference)), 1)


def check_references(attributes: Sequence[Attribute]) -> None:
    """Raise unless an attribute has the reference group that `reference-ratio` needs."""
    if all(attribute.reference is None for attribute in attributes):
        raise InputError(
            "The objective reference-ratio sets each group against a reference group. Name one "
            "with --reference ATTRIBUTE=GROUP (reference=), or choose impact-ratio."
        )


def is_large(rows: Floats, weight: Floats) -> Bools:
    """Return which groups are not tiny: they have at least TINY_GROUP rows, and some weight."""
    return (np.round(rows) >= TINY_GROUP) & (weight > 0)


def counted(rows: Floats, weight: Floats) -> Bools:
    """Return which groups count towards a gap.

    They are the large ones or, if fewer than two are large, all that have a rate.
    """
    large = is_large(rows, weight)
    return large if large.sum() > 1 else weight > 0


def weighted(values: Floats, weights: Floats | None) -> Floats:
    return values if weights is None else values * weights


class GroupRates:
    """Computes one attribute's group rates for any decisions, reusing the denominators.

    `rows` and `whole` map each measure to the count and the weight in each group's denominator.
    """

    def __init__(self, problem: Problem, attribute: Attribute) -> None:
        self.attribute, self._weights = attribute, problem.weights
        self._cells = Cells(problem, attribute)
        self.rows = by_measure(self._cells.sums())
        self.whole = by_measure(self._cells.sums(problem.weights))
        self.counted = {key: counted(self.rows[key], self.whole[key]) for key in GROUP_MEASURES}

    def of(self, decisions: Bools | Floats) -> dict[str, Floats]:
        """Return each measure's rates. A decision between 0 and 1 is a partial approval."""
        approved = weighted(np.asarray(decisions, np.float64), self._weights)
        return group_rates(by_measure(self._cells.sums(approved)), self.whole)

    def without_tiny(self, decisions: Bools | Floats) -> dict[str, Floats]:
        """Return each measure's rates, with NaN for groups that do not count in its gap."""
        rates, counted = self.of(decisions), self.counted_for(decisions)
        return {key: np.where(counted[key], rates[key], np.nan) for key in rates}

    def counted_for(self, decisions: Bools | Floats) -> dict[str, Bools]:
        """Return, for each measure, which groups count towards its gap."""
        return self.counted

    def lowest_impact_ratio(self, decisions: Bools | Floats, to_reference: bool = False) -> float:
        """Return the lowest counted group's approval rate over the highest's.

        With `to_reference`, it is over the reference group's rate, if the user chose one.
        """
        rates = self.without_tiny(decisions)[APPROVALS.key]
        if to_reference and (reference := self.reference) is not None:
            return float(lowest_ratio(rates, self.of(decisions)[APPROVALS.key][reference]))
        return float(lowest_ratio(rates))

    @property
    def reference(self) -> int | None:
        """The position of the reference group, if the user chose one."""
        groups, name = self.attribute.groups, self.attribute.reference
        return groups.index(name) if name in groups else None

    def notices(self) -> Iterator[Notice]:
        """Warn of each rate that is undefined for a group, because its denominator is empty."""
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
    """Group rates whose gaps are between the focus group and one other.

    The other is the reference group or, without one, the counted group that is approved most.
    """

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
    """Return the rates whose gaps a search narrows: any focus group's, then each attribute's."""
    focused = [FocusRates(problem, each) for each in problem.attributes if each.focus is not None]
    return [*focused, *(GroupRates(problem, each) for each in problem.attributes)]
