"""The documents of `inspect`, `audit` and `compare`, the jobs that run no search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from fairsift._documents.figures import Comparisons, Estimate, Number, Verdict
from fairsift._documents.selection import ColumnFacts, Detectable
from fairsift._errors import Notice

# The conventional significance level of an audit's tests.
ALPHA = 0.05
# The four-fifths rule's threshold for an adverse impact ratio. It is shown as a convention, and
# decides no verdict.
FOUR_FIFTHS = 0.8
BEST_FIRST = ("improved", "trade_off", "no_reliable_change", "worse")


def is_below_the_line(ratio: float) -> bool:
    """Return whether a ratio is below four fifths, ignoring floating-point error."""
    return round(ratio, 9) < FOUR_FIFTHS


@dataclass(frozen=True)
class Inspection:
    """The result of `inspect`: a table's columns, how it was read, and warnings about it.

    `detectable` is computed for the share of the rows that `select` holds out by default.
    """

    FORMAT: ClassVar[int] = 1

    format_version: int
    rows: int
    columns: tuple[ColumnFacts, ...]
    detectable: tuple[Detectable, ...]
    warnings: tuple[Notice, ...]
    inferred: dict[str, Any]


@dataclass(frozen=True)
class Interval:
    """The ends of a 95% confidence interval."""

    low: Number
    high: Number


@dataclass(frozen=True)
class ReviewOrigin:
    """The provenance of a review of scores: its data, settings, command and versions.

    `decisions` and `filter` are sentences that say how rows were approved and chosen.
    """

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
    """The Mantel-Haenszel ratio of a group's approval rate to the reference's, within strata."""

    ratio: Number = math.nan
    low: Number = math.nan
    high: Number = math.nan
    p_value: Number = math.nan


@dataclass(frozen=True)
class RegressedDecisions:
    """A group against the reference group by logistic regression, with a two-sided Wald test.

    `marginal_effect` is the mean change in the chance of approval when every row is put in the
    group in place of the reference.
    """

    odds_ratio: Estimate
    marginal_effect: Estimate
    p_value: Number

    @property
    def effect(self) -> Estimate:
        return self.marginal_effect


@dataclass(frozen=True)
class AuditedGroup:
    """One group's figures in an audit, with its test against the reference group.

    The figures are those of `GroupFigures` as plain values, and `intervals` has their intervals
    under the same names. `approved` is an unweighted count. `within` is present if the audit has
    strata. With controls, `adjusted` and `crude` are from regressions with and without them.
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
    adjusted: RegressedDecisions | None = None
    crude: RegressedDecisions | None = None

    @property
    def stratified(self) -> AdjustedRatio:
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
    """An attribute's summary in an audit: its reference group and its gaps.

    `gaps` leave out tiny groups. `comparisons` is the number of tests in the Bonferroni correction.
    `linear_gap` is the gap in approval rates by the linear estimate, if the groups are known only
    as probabilities.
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
        """Return a sort key that puts the most worrying attribute first.

        Intersections come last. Otherwise, significant differences come first, and then the lowest
        impact ratios.
        """
        ratios = [g.impact_ratio for g in groups if not g.small and g.impact_ratio < 1]
        return self.intersection, not any(g.is_significant for g in groups), min(ratios, default=1)


@dataclass(frozen=True)
class StratumGroup:
    """One group's figures within one stratum.

    `impact_ratio` is over the stratum's highest rate, with tiny groups treated as they are overall.
    """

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
    """One stratum of an audit, with the groups that occur in it."""

    stratum: str
    rows: int
    groups: tuple[StratumGroup, ...]

    def groups_of(self, attribute: AuditedAttribute) -> list[StratumGroup]:
        return [group for group in self.groups if group.attribute == attribute.name]


@dataclass(frozen=True)
class AuditDocument:
    """The result of `audit`: each group's figures and tests for one set of decisions.

    `text` is the `findings` joined. If `has_scores` is false, each row's decision serves as its
    score. `within` names the columns whose values define the `strata`.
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
    controls: tuple[str, ...] = ()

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
    """One alternative's verdict and figures against the model in use.

    As in the document of `select`, the alternative is called `selected` and the other `baseline`.
    """

    alternative: str
    verdict: Verdict
    scores: dict[str, dict[str, Number]]
    evidence: Comparisons


@dataclass(frozen=True)
class ComparisonDocument:
    """The result of `compare`: a verdict on each alternative against the model in use.

    `similarity_columns` are those on which consistency finds neighbours. `as_stored` holds the
    original JSON of a document that was read from an older format.
    """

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
        """The alternatives sorted by outcome, and otherwise in the order given."""
        return sorted(self.comparisons, key=lambda each: BEST_FIRST.index(each.verdict.outcome))
