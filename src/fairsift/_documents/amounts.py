"""The figures of amounts, such as prices or pay, and their documents of `audit` and `compare`."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

from fairsift._documents.audit import BEST_FIRST, Interval, ReviewOrigin
from fairsift._documents.figures import Estimate, Figure, Number, Verdict
from fairsift._errors import Notice

# The percentiles by which a group's distribution is described.
PERCENTILES = (5, 25, 50, 75, 95)
# The relative changes in a row's amount that are counted.
MOVES = (0.05, 0.1)


def decimals_for(size: float) -> int:
    """Return the number of decimals that shows an amount of this size to four figures."""
    if not (size and math.isfinite(size)):
        return 3
    return min(12, max(0, 3 - math.floor(math.log10(abs(size)))))


@dataclass(frozen=True)
class Moves:
    """The rows whose amount differs from the baseline's by more than the share `beyond` of it.

    `up` and `down` count rows. `share` is both as a share of all rows, by any sampling weights.
    """

    beyond: float
    up: int
    down: int
    share: Number


@dataclass(frozen=True)
class AmountGroup:
    """One group's amounts under each model, weighted by exposure and by any weights.

    `mean_ratio` and the standardised mean difference are against the table's reference.
    `outcome_ratio` is the total of the outcomes over that of the predictions for the same rows.
    `mean_linear` is the estimate from a regression on the groups' probabilities, if they have any.
    `percentiles` are the selected model's at PERCENTILES. Intersections have none, and no `moves`.
    """

    group: str
    rows: int
    small: bool
    mean: Figure
    mean_ratio: Figure
    standardised_mean_difference: Figure
    outcome_ratio: Figure
    mean_linear: Figure
    percentiles: tuple[Number, ...] = ()
    moves: tuple[Moves, ...] = ()


@dataclass(frozen=True)
class AmountTable:
    """The groups of an attribute or an intersection, and the standardised gap between them.

    `reference` is the user's choice, or else the group that the baseline favours most. The gap
    leaves out tiny groups, unless fewer than two are larger. `detectable` is the standardised gap
    between the two largest groups that a test at 5% finds four times in five.
    """

    attribute: str
    intersection: bool
    estimated: bool
    unknown_rows: int
    reference: str
    reference_chosen: bool
    groups: tuple[AmountGroup, ...]
    standardised_gap: Figure
    detectable: Number

    def group(self, name: str) -> AmountGroup:
        return next(each for each in self.groups if each.group == name)

    @property
    def counted(self) -> list[AmountGroup]:
        """The groups that set the gap, from the selected model's lowest mean to its highest."""
        groups = [each for each in self.groups if each.mean.selected.defined]
        large = [each for each in groups if not each.small]
        return sorted(large if len(large) > 1 else groups, key=lambda g: g.mean.selected.value)


@dataclass(frozen=True)
class AmountSummary:
    """The headline figures of amounts. The gap is that of the attribute where it is widest."""

    explained: Figure
    standardised_gap: Figure
    mean: Figure
    outcome_ratio: Figure

    def by_side(self) -> dict[str, dict[str, float]]:
        """Return the point estimates of the selected model and of the baseline."""
        return {
            side: {key: getattr(figure, side).value for key, figure in vars(self).items()}
            for side in ("selected", "baseline")
        }


@dataclass(frozen=True)
class AmountComparison:
    """The figures of one or more models of amounts on the same rows.

    `total_ratio` is the selected model's total over the baseline's, as the models came. If that is
    more than 1% from 1, the model is `rescaled` to the baseline's total for every other figure.
    Intervals and tests hold for this many `alternatives` at once.
    """

    rows: int
    rows_without_outcome: int
    loss: str
    lower_is_better: bool
    exposure: str | None
    summary: AmountSummary
    tables: tuple[AmountTable, ...]
    total_ratio: Number = math.nan
    rescaled: bool = False
    moves: tuple[Moves, ...] = ()
    alternatives: int = 1

    @property
    def attributes(self) -> list[AmountTable]:
        """The tables of the attributes, without the intersections, the widest gap first."""
        tables = [table for table in self.tables if not table.intersection]
        gaps = {table.attribute: table.standardised_gap.selected for table in tables}
        widths = {name: each.value if each.defined else -1 for name, each in gaps.items()}
        return sorted(tables, key=lambda table: -widths[table.attribute])

    @property
    def decimals(self) -> int:
        means = [abs(g.mean.selected.value) for each in self.attributes for g in each.counted]
        return decimals_for(max(means, default=0))

    def judged(self, attribute: str, measure: str) -> Figure:
        """Return an attribute's gap as the verdict tests it. Amounts have only one measure."""
        return next(t.standardised_gap for t in self.attributes if t.attribute == attribute)


@dataclass(frozen=True)
class RegressedAmount:
    """A group's amount less the reference group's by least squares, with its two-sided test."""

    difference: Estimate
    p_value: Number

    @property
    def effect(self) -> Estimate:
        return self.difference


@dataclass(frozen=True)
class AuditedAmount:
    """One group's figures in an audit of amounts.

    They are those of `AmountGroup` as plain values, and `intervals` has their intervals under the
    same names. With controls, `adjusted` and `crude` are from regressions with and without them.
    """

    attribute: str
    group: str
    rows: int
    small: bool
    mean: Number
    mean_ratio: Number
    standardised_mean_difference: Number
    outcome_ratio: Number
    mean_linear: Number
    percentiles: tuple[Number, ...]
    intervals: dict[str, Interval]
    adjusted: RegressedAmount | None = None
    crude: RegressedAmount | None = None

    def estimate(self, key: str) -> Estimate:
        return Estimate(getattr(self, key), self.intervals[key].low, self.intervals[key].high)


@dataclass(frozen=True)
class AuditedAmountAttribute:
    """An attribute's summary in an audit of amounts. The fields are as in `AmountTable`."""

    name: str
    reference: str
    reference_chosen: bool
    unknown_rows: int
    intersection: bool
    estimated: bool
    standardised_gap: Estimate


@dataclass(frozen=True)
class AmountAuditDocument:
    """The result of `audit --amount`: each group's figures for one column of amounts.

    `text` is the `findings` joined. `scores` has the figures of `AmountSummary` as plain values.
    An audit of decisions has format 1, so a release that knows only those refuses this one.
    """

    FORMAT: ClassVar[int] = 2

    format_version: int
    job: Literal["audit"]
    task: Literal["amount"]
    text: str
    findings: tuple[str, ...]
    rows: int
    prediction: str
    loss: str
    lower_is_better: bool
    exposure: str | None
    scores: dict[str, Number]
    intervals: dict[str, Interval]
    groups: tuple[AuditedAmount, ...]
    intersections: tuple[AuditedAmount, ...]
    attributes: tuple[AuditedAmountAttribute, ...]
    warnings: tuple[Notice, ...]
    origin: ReviewOrigin
    controls: tuple[str, ...] = ()

    @property
    def decimals(self) -> int:
        means = [abs(g.mean) for g in self.groups if not (g.small or math.isnan(g.mean))]
        return decimals_for(max(means, default=self.scores["mean"]))

    def groups_of(self, attribute: AuditedAmountAttribute) -> list[AuditedAmount]:
        groups = self.intersections if attribute.intersection else self.groups
        return [group for group in groups if group.attribute == attribute.name]

    def estimate(self, key: str) -> Estimate:
        return Estimate(self.scores[key], self.intervals[key].low, self.intervals[key].high)


@dataclass(frozen=True)
class ComparedAmounts:
    """One alternative's verdict and figures against the model of amounts in use."""

    alternative: str
    verdict: Verdict
    scores: dict[str, dict[str, Number]]
    evidence: AmountComparison


@dataclass(frozen=True)
class AmountComparisonDocument:
    """The result of `compare --amount`: a verdict on each alternative against the model in use."""

    FORMAT: ClassVar[int] = 2

    format_version: int
    job: Literal["compare"]
    task: Literal["amount"]
    text: str
    rows: int
    current_score: str
    comparisons: tuple[ComparedAmounts, ...]
    warnings: tuple[Notice, ...]
    origin: ReviewOrigin

    @property
    def best_first(self) -> list[ComparedAmounts]:
        """The alternatives sorted by outcome, and otherwise in the order given."""
        return sorted(self.comparisons, key=lambda each: BEST_FIRST.index(each.verdict.outcome))
