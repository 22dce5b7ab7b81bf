"""Where the groups stand under two models that approve equally many, and the test of a gap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Self

import numpy as np

from fairsift._arrays import Bools, Floats, ratio
from fairsift._data.problem import Problem
from fairsift._measures import APPROVALS, GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO
from fairsift._metrics.decisions import at_rate
from fairsift._stats.comparison import BaselineElsewhere
from fairsift._stats.gaps import extremes
from fairsift._stats.groups import FEWEST_INDEPENDENT, GroupDraws
from fairsift._stats.resampling import DRAWS, Resampler

# A gap must fall below this share of what it was. Noise in the scores alone shaves a little off.
BELOW_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Standing:
    """One gap's rates as (draw, group), among the groups that are large enough to tell.

    A group `is_sound` if it is worth enough independent rows to resample. `reference` is the place
    of the group that the others are set against, for REFERENCE_RATIO.
    """

    attribute: str
    measure: str
    groups: tuple[str, ...]
    before: Floats
    after: Floats
    is_sound: Bools
    reference: int | None = None

    @property
    def is_ratio(self) -> bool:
        return self.measure not in GROUP_MEASURES

    @property
    def is_error(self) -> bool:
        return not self.is_ratio and GROUP_MEASURES[self.measure].is_error

    def swapped(self) -> Self:
        return replace(self, before=self.after, after=self.before)

    def furthest(self) -> tuple[int, int]:
        """The high group and the low one, before."""
        if self.reference is None:
            return extremes(self.before[0])
        order = np.argsort(self.before[0], kind="stable")
        return self.reference, int(order[order != self.reference][0])

    def gap(self, high: int, low: int) -> Floats:
        """In each draw, before. For a ratio, its distance from 1."""
        apart = self.before[:, high] - self.before[:, low]
        return ratio(apart, self.before[:, high]) if self.is_ratio else apart

    def widest(self) -> float:
        """The observed gap, before."""
        return float(self.gap(*self.furthest())[0])

    def narrowing(self, high: int, low: int) -> float:
        """By how many standard errors the least clear of the conditions for a gain holds.

        Since all must hold, their number calls for no correction.
        """
        limit = BELOW_SHARE * self.gap(high, low)
        margins = [self._below(limit)]
        if self.reference is not None:
            margins.append(self._room(limit, low)[:, [high]])
        if self.is_error:
            # The gap must close by fewer errors for one group, and not only by more for the other.
            margins.append((limit - self.after[:, high] + self.before[:, low])[:, None])
        return self._clearness(margins, high, low)

    def widening(self) -> float:
        """The same with the models swapped, for the groups that are now furthest apart."""
        back = self.swapped()
        high, low = back.furthest()
        return back._clearness([back._below(BELOW_SHARE * back.gap(high, low))], high, low)

    def _below(self, limit: Floats) -> Floats:
        """As (draw, group): the room below the limit, in each group's least clear pair."""
        uppers = range(len(self.groups)) if self.reference is None else [self.reference]
        rooms = (self._room(limit, upper) for upper in uppers)
        return np.column_stack([room[:, np.argmin(_in_errors(room))] for room in rooms])

    def _room(self, limit: Floats, upper: int) -> Floats:
        """As (draw, group): how much further each group could fall behind the `upper` one.

        A ratio is multiplied out, so that a rate near zero does no harm. The upper group's own
        column asks that there was a gap at all.
        """
        allowed = limit * self.after[:, upper] if self.is_ratio else limit
        room = (allowed - self.after[:, upper])[:, None] + self.after
        room[:, upper] = limit
        return room

    def _clearness(self, margins: list[Floats], high: int, low: int) -> float:
        if not self.is_sound[[high, low]].all():
            return -np.inf
        return float(_in_errors(np.hstack(margins)).min())


def _in_errors(draws: Floats) -> Floats:
    """Each column's observed value in standard errors. What is undefined counts against a claim."""
    found = ratio(draws[0], draws[1:].std(axis=0))
    return np.where(np.isnan(found), -np.inf, found)


def standings(
    problem: Problem,
    scores: Floats,
    rate: float,
    rng: np.random.Generator,
    earlier: BaselineElsewhere | None = None,
    *,
    size: float = 1.0,
    most_draws: int = DRAWS,
) -> list[Standing]:
    """From scores as (model, row), the baseline's second, with both approving the share `rate`.

    The baseline's rates draw on the `earlier` rows too, and the changes on these rows alone. A
    group counts if it would be large enough in a table of `size` times as many rows.
    """

    def drawn(rows: Problem, models: Floats) -> list[GroupDraws]:
        decisions = np.array([[at_rate(each, rate, rows.weights)] for each in models])
        resampler = Resampler(rows, 1, rng, most_draws)
        return [GroupDraws(rows, each, decisions, resampler) for each in rows.attributes]

    judged = drawn(problem, scores)
    others = drawn(earlier.problem, earlier.scores[None]) if earlier else []
    return [
        standing
        for draws, other in zip_longest(judged, others)
        for standing in _of_attribute(draws, other, size)
    ]


def _of_attribute(draws: GroupDraws, other: GroupDraws | None, size: float) -> Iterator[Standing]:
    attribute = draws.attribute
    for measure in GROUP_MEASURES:
        large = draws.large(measure, size)
        if large.sum() < 2:
            continue
        selected, baseline = draws.rates[measure][:, :2].swapaxes(0, 1)
        before = baseline
        if other:
            share = ratio(other.weight[measure], other.weight[measure] + draws.weight[measure])
            before = baseline + np.nan_to_num(share * (other.rates[measure][:, 0] - baseline))
        names = tuple(attribute.groups[place] for place in np.flatnonzero(large))
        is_sound = size * draws.independent[measure][large] >= FEWEST_INDEPENDENT
        after = before + (selected - baseline)
        found = Standing(
            attribute.name, measure, names, before[:, large], after[:, large], is_sound
        )
        yield found
        if measure == APPROVALS.key:
            yield replace(found, measure=IMPACT_RATIO)
            if attribute.reference in names:
                yield replace(
                    found, measure=REFERENCE_RATIO, reference=names.index(attribute.reference)
                )
