"""The documents of the jobs that look at a table as it is: `inspect`, `audit` and `compare`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from fairsift._documents.figures import Comparisons, Estimate, Number, Verdict
from fairsift._documents.selection import ColumnFacts, Detectable
from fairsift._errors import Notice

ALPHA = 0.05
# A convention, and no verdict.
FOUR_FIFTHS = 0.8
_BEST_FIRST = ("improved", "trade_off", "no_reliable_change", "worse")


def is_below_the_line(ratio: float) -> bool:
    return round(ratio, 9) < FOUR_FIFTHS


@dataclass(frozen=True)
class Inspection:
    """`detectable` is for the share of rows that `select` holds out by default."""

    FORMAT: ClassVar[int] = 1

    format_version: int
    rows: int
    columns: tuple[ColumnFacts, ...]
    detectable: tuple[Detectable, ...]
    warnings: tuple[Notice, ...]
    inferred: dict[str, Any]


@dataclass(frozen=True)
class Interval:
    low: Number
    high: Number


@dataclass(frozen=True)
class ReviewOrigin:
    """What was asked of `audit` or `compare`. `decisions` and `filter` are sentences."""

    data: str | None
    date: str
    target: str | None
    favourable: str | None
    decisions: str
    filter: str | None
    weight: str | None
    command: str
    digests: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True)
class AdjustedRatio:
    """A group's approval rate over the reference's, within strata, by Mantel and Haenszel."""

    ratio: Number = math.nan
    low: Number = math.nan
    high: Number = math.nan
    p_value: Number = math.nan


@dataclass(frozen=True)
class AuditedGroup:
    """The fields of `GroupFigures` as plain values, with `intervals` under the same names.

    `approved` counts rows, whatever their weight. The test is against the reference group.
    """

    attribute: str
    group: str
    rows: int
    approved: float
    small: bool
    outcome_rate: Number
    selection_rate: Number
    fpr: Number
    fnr: Number
    selection_gap: Number
    fpr_gap: Number
    fnr_gap: Number
    impact_ratio: Number
    ratio_to_reference: Number
    shortfall: Number
    mean_score: Number
    standardised_mean_difference: Number
    p_value: Number
    adjusted_p_value: Number
    z_score: Number
    intervals: dict[str, Interval]
    selection_rate_linear: Number = math.nan
    share_without_outcome: Number = 0.0
    within: AdjustedRatio | None = None

    @property
    def adjusted(self) -> AdjustedRatio:
        return self.within or AdjustedRatio()

    def estimate(self, key: str) -> Estimate:
        return Estimate(getattr(self, key), self.intervals[key].low, self.intervals[key].high)

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < ALPHA

    @property
    def is_below_four_fifths(self) -> bool:
        return is_below_the_line(self.ratio_to_reference)


@dataclass(frozen=True)
class AuditedAttribute:
    """`gaps` leave tiny groups out. The adjusted p-values allow for as many `comparisons`.

    Groups that are known only as probabilities have a `linear_gap` in approval rates.
    """

    name: str
    reference: str
    unknown_rows: int
    unknown_selection_rate: Number
    intersection: bool
    reference_chosen: bool
    comparisons: int
    gaps: dict[str, Estimate]
    linear_gap: Estimate | None = None

    def concern(self, groups: Sequence[AuditedGroup]) -> tuple[bool, bool, float]:
        """Sorts a difference beyond chance first, then the lowest ratio. Intersections follow."""
        ratios = [g.impact_ratio for g in groups if not g.small and g.impact_ratio < 1]
        return self.intersection, not any(g.is_significant for g in groups), min(ratios, default=1)


@dataclass(frozen=True)
class StratumGroup:
    """`impact_ratio` is over the stratum's highest rate, chosen as it is for all rows."""

    attribute: str
    group: str
    rows: int
    approved: float
    small: bool
    selection_rate: Number
    impact_ratio: Number
    ratio_to_reference: Number


@dataclass(frozen=True)
class Stratum:
    stratum: str
    rows: int
    groups: tuple[StratumGroup, ...]

    def groups_of(self, attribute: AuditedAttribute) -> list[StratumGroup]:
        return [group for group in self.groups if group.attribute == attribute.name]


@dataclass(frozen=True)
class AuditDocument:
    """`text` is the `findings` joined. Without `has_scores`, a row's score is its decision.

    `within` names the columns whose values make the `strata`.
    """

    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["audit"]
    text: str
    findings: tuple[str, ...]
    rows: int
    prediction: str
    has_scores: bool
    selection_rate: Number
    test: Literal["fisher", "fisher_effective_rows"]
    scores: dict[str, Number]
    intervals: dict[str, Interval]
    groups: tuple[AuditedGroup, ...]
    intersections: tuple[AuditedGroup, ...]
    attributes: tuple[AuditedAttribute, ...]
    warnings: tuple[Notice, ...]
    origin: ReviewOrigin
    within: tuple[str, ...] = ()
    strata: tuple[Stratum, ...] = ()

    @property
    def has_error_rates(self) -> bool:
        return any(g.estimate(rate).defined for g in self.groups for rate in ("fpr", "fnr"))

    def groups_of(self, attribute: AuditedAttribute) -> list[AuditedGroup]:
        groups = self.intersections if attribute.intersection else self.groups
        return [group for group in groups if group.attribute == attribute.name]

    def estimate(self, key: str) -> Estimate:
        return Estimate(self.scores[key], self.intervals[key].low, self.intervals[key].high)


@dataclass(frozen=True)
class ComparedAlternative:
    """As in the document of `select`, the alternative is `selected` and the other `baseline`."""

    alternative: str
    verdict: Verdict
    scores: dict[str, dict[str, Number]]
    evidence: Comparisons


@dataclass(frozen=True)
class ComparisonDocument:
    """`similarity_columns` are those by which consistency finds similar rows."""

    FORMAT: ClassVar[int] = 2

    format_version: int
    job: Literal["compare"]
    text: str
    rows: int
    current_score: str
    similarity_columns: tuple[str, ...]
    comparisons: tuple[ComparedAlternative, ...]
    detectable: tuple[Detectable, ...]
    warnings: tuple[Notice, ...]
    origin: ReviewOrigin
    as_stored: dict[str, Any] | None = field(default=None, kw_only=True)

    @property
    def best_first(self) -> list[ComparedAlternative]:
        """By verdict, and otherwise in the order in which they were named."""
        return sorted(self.comparisons, key=lambda each: _BEST_FIRST.index(each.verdict.outcome))
