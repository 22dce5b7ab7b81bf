"""Estimates with confidence intervals, comparisons of models on the same rows, and verdicts."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, Scores


class _NullAsNaN:
    """A pydantic validator that reads null as NaN, and imports pydantic only when it is used."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core.core_schema import no_info_before_validator_function

        return no_info_before_validator_function(
            lambda value: math.nan if value is None else value, handler(source)
        )


# NaN stands for undefined, and is stored as null.
Number: TypeAlias = Annotated[float, _NullAsNaN()]
Outcome: TypeAlias = Literal["improved", "trade_off", "no_reliable_change", "worse"]
Accuracy: TypeAlias = Literal["gmean", "auc", "bad-rate", "explained"]
Objective: TypeAlias = Literal["gaps", "impact-ratio", "reference-ratio"]
# What the tested gap did. "blurred" means that it narrowed, but not significantly more than it
# would have if noise had been added to the baseline's scores.
Finding: TypeAlias = Literal["narrowed", "too_small", "blurred", "unclear"]
SentenceKind: TypeAlias = Literal[
    "outcome", "changed", "cost", "remaining", "sensitive", "caution", "advice", "alarm"
]

HEADLINES: dict[Outcome, str] = {
    "improved": "Improved",
    "trade_off": "Trade-off",
    "no_reliable_change": "No reliable change",
    "worse": "Worse",
}


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval, which is widened if it must hold for several alternatives."""

    value: Number
    low: Number
    high: Number

    @property
    def defined(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def complement(self) -> "Estimate":
        """Return the estimate of 1 less this quantity."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def negated(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Figure:
    """One quantity, estimated for each model. `change` is the selected less the baseline.

    An audit has only one set of decisions, which takes the place of the selected model.
    """

    selected: Estimate
    baseline: Estimate = UNDEFINED
    change: Estimate = UNDEFINED
    all_features: Estimate = UNDEFINED

    def complement(self) -> "Figure":
        """Return the figure of 1 less this quantity."""
        selected, baseline = self.selected.complement(), self.baseline.complement()
        return Figure(selected, baseline, self.change.negated(), self.all_features.complement())


NO_FIGURE = Figure(UNDEFINED)


@dataclass(frozen=True)
class GroupFigures:
    """One group's rates, ratios and scores under each model.

    The signed gaps, the standardised mean difference and `ratio_to_reference` are against the
    table's `reference`. The impact ratio is against whichever group each model approves most. So is
    the shortfall, unless the user chose the reference.

    A group is `small` if it has fewer than TINY_GROUP rows. If groups are known only as
    probabilities, `rows` is their sum, every rate is weighted by them, and `selection_rate_linear`
    is the estimate from a regression on them.
    """

    group: str
    rows: int
    small: bool
    outcome_rate: Number
    selection_rate: Figure
    fpr: Figure
    fnr: Figure
    selection_gap: Figure
    fpr_gap: Figure
    fnr_gap: Figure
    impact_ratio: Figure
    shortfall: Figure
    mean_score: Figure
    standardised_mean_difference: Figure
    ratio_to_reference: Figure = NO_FIGURE
    selection_rate_linear: Figure = NO_FIGURE
    share_without_outcome: Number = 0.0


@dataclass(frozen=True)
class Linear:
    """The gap in approval rates by the linear estimate, for groups known only as probabilities."""

    gap: Figure


@dataclass(frozen=True)
class GroupTable:
    """The figures of all groups of an attribute or an intersection, and the gaps between them.

    `reference` is the user's choice, or else the group that the baseline approves most.
    `lowest_reference_ratio` is defined only if the user chose it.

    `gaps` include tiny groups, so reports show `judged_gap` instead. `lowest_impact_ratio` leaves
    tiny groups out too. `judged_groups` lists the groups that are not tiny, for each measure that
    has at least two.
    """

    attribute: str
    intersection: bool
    unknown_rows: int
    reference: str
    groups: tuple[GroupFigures, ...]
    gaps: dict[str, Figure]
    judged_groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    lowest_impact_ratio: Figure = NO_FIGURE
    gaps_without_tiny: dict[str, Figure] = field(default_factory=dict)
    linear: Linear | None = None
    lowest_reference_ratio: Figure = NO_FIGURE

    def judged_gap(self, measure: str) -> Figure:
        """Return the gap to report: without tiny groups, unless that leaves fewer than two."""
        return self.gaps_without_tiny.get(measure, self.gaps[measure])

    def judged(self, measure: str) -> Figure:
        """Return `judged_gap`, or the lowest ratio if `measure` is the key of a ratio."""
        if measure == REFERENCE_RATIO:
            return self.lowest_reference_ratio
        return self.lowest_impact_ratio if measure == IMPACT_RATIO else self.judged_gap(measure)

    @property
    def has_untested_rates(self) -> bool:
        """Whether some group has a rate that rests on too few rows for the verdict to test."""
        return not self.intersection and any(
            getattr(group, measure.rate).selected.defined
            and group.group not in self.judged_groups.get(key, ())
            for group in self.groups
            for key, measure in GROUP_MEASURES.items()
        )


@dataclass(frozen=True)
class Comparison:
    """The models' figures at one choice of cut-offs.

    `scores` has the five measures by name, and its three group measures include tiny groups.
    `bad_rate` is the share of the approved whose outcome is unfavourable.
    """

    approval_rate: Figure
    scores: dict[str, Figure]
    tables: tuple[GroupTable, ...]
    bad_rate: Figure = NO_FIGURE

    @property
    def attributes(self) -> list[GroupTable]:
        """The tables of the attributes themselves, without the intersections."""
        return [table for table in self.tables if not table.intersection]

    def table(self, attribute: str) -> GroupTable:
        return next(table for table in self.attributes if table.attribute == attribute)

    def scores_of(self, model: str) -> Scores:
        """Return the point estimates of one model, named as a field of `Figure`."""
        return Scores(**{name: getattr(each, model).value for name, each in self.scores.items()})


@dataclass(frozen=True)
class Summary:
    """The headline figures of a model against the baseline, without tiny groups.

    `gaps` has each group measure's gap, and `impact_ratio` the lowest adverse impact ratio, each
    for the attribute where it is worst. `mean_gap` is the mean of `gaps`. `reference_ratio` is the
    lowest ratio to an attribute's reference, or to its highest group if the user chose none.
    """

    gmean: Figure
    auc: Figure
    gaps: dict[str, Figure]
    mean_gap: Figure
    impact_ratio: Figure
    approval_rate: Figure
    bad_rate: Figure
    reference_ratio: Figure = NO_FIGURE


@dataclass(frozen=True)
class RatioCurve:
    """An attribute's lowest adverse impact ratio under each model, by overall approval rate."""

    attribute: str
    approval_rates: tuple[float, ...]
    selected: tuple[Number, ...]
    baseline: tuple[Number, ...]


@dataclass(frozen=True)
class Calibration:
    """A group's calibration in the large: its mean predicted probability and its observed rate.

    `error` is the first less the second, and `worse` says that its size grew significantly.
    `predicted` and `error` are undefined for a model whose scores are not known to be
    probabilities.
    """

    attribute: str
    group: str
    rows: int
    outcome_rate: Number
    predicted: Figure
    error: Figure
    worse: bool


@dataclass(frozen=True)
class Comparisons:
    """The comparisons of the same models at each choice of cut-offs.

    `own_cutoffs` uses each model's own cut-off. `matched_rate` has all models approve the
    baseline's share of the rows, and `requested_rate` the share that the user asked for.
    `fixed_cutoffs` uses the cut-offs that gave that share on the training rows. `summary` belongs
    to the `headline`.

    Intervals and tests hold for this many `alternatives` at once. `tied` says that tied scores keep
    a model from its approval rate. With `lacks_refused_outcomes`, the headline has no G-mean and no
    error rates.
    """

    rows: int
    auc: Figure
    own_cutoffs: Comparison
    matched_rate: Comparison
    requested_rate: Comparison | None = None
    fixed_cutoffs: Comparison | None = None
    summary: Summary | None = None
    ratio_curves: tuple[RatioCurve, ...] = ()
    calibration: tuple[Calibration, ...] = ()
    alternatives: int = 1
    rows_without_outcome: int = 0
    tied: bool = False
    lacks_refused_outcomes: bool = False

    @property
    def headline(self) -> Comparison:
        """The comparison that reports lead with: `delivered`, or `control` if scores are tied."""
        return self.control if self.tied else self.delivered

    @property
    def delivered(self) -> Comparison:
        """The comparison of the decisions that the user would really make."""
        return self.fixed_cutoffs or self.requested_rate or self.own_cutoffs

    @property
    def control(self) -> Comparison:
        """The comparison at equal approval rates, in which gaps are tested."""
        return self.requested_rate or self.matched_rate

    def judged(self, attribute: str, measure: str) -> Figure:
        """Return an attribute's gap or lowest ratio as the verdict tests it."""
        return self.control.table(attribute).judged(measure)

    def accuracy(self, name: Accuracy) -> Figure:
        """Return a measure of accuracy for which higher is better, so 1 - the bad rate."""
        if name == "bad-rate":
            return self.headline.bad_rate.complement()
        return self.auc if name == "auc" else self.headline.scores["gmean"]


@dataclass(frozen=True)
class GapChange:
    """A gap that narrowed or widened significantly, at equal approval rates if `matched`.

    If `measure` is the key of a ratio, `gap` holds the lowest ratio itself. If the figure does not
    cover the whole attribute, `among` lists its groups, with the tested pair first.
    """

    measure: str
    attribute: str
    gap: Figure
    matched: bool = False
    among: tuple[str, ...] = ()


@dataclass(frozen=True)
class FixedGap:
    """The one gap that a verdict tests, between the baseline's `high` and `low` groups.

    `measure` is the key of a group measure, IMPACT_RATIO, REFERENCE_RATIO or STANDARDISED_GAP.
    """

    attribute: str
    measure: str
    high: str
    low: str


@dataclass(frozen=True)
class FixedGapTest(FixedGap):
    """The result of testing the `FixedGap`.

    The gap has `narrowed` if `p_value` is at most `level` and its estimate fell far enough.
    `figure` is each model's gap, or lowest ratio, on the judged rows at equal approval rates, and
    `among` is as in `GapChange`. `before` and `after` are the values that the test used, which may
    be pooled with the baseline's out-of-fold rows.
    """

    figure: Figure
    before: Number
    after: Number
    p_value: Number
    level: float
    narrowed: bool
    finding: Finding | None = None
    among: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """The thresholds by which a verdict was reached. docs/verdict.md explains them.

    A stored verdict that was reached by a different rule has that rule in words, as `paragraphs`.
    """

    error_rate: float
    fewest_rows: int
    least_change: float | None = None
    paragraphs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sentence:
    """A part of a verdict's text with its kind, so that a page can lay out the parts apart."""

    kind: SentenceKind
    text: str


@dataclass(frozen=True)
class Verdict:
    """The judgement of an alternative against the baseline: its outcome, findings and text.

    `text` is the `sentences` joined, and `notes` add context. `title`, if not empty, replaces the
    outcome's usual headline.

    `tested` is the one test on which a gain can rest, and is None if no gap could be tested.
    `accuracy` names the measure that had to stay within `accuracy_tolerance`. If the `objective` is
    a ratio, `gains` and `losses` concern that ratio, and significant changes in the gaps are in
    `also_narrowed` and `also_widened`. For amounts, the tolerance is a share of the deviance that
    the baseline explains.

    Documents of older formats may lack any field after `notes`.
    """

    outcome: Outcome
    text: str
    accuracy_tolerance: float
    notes: tuple[str, ...] = ()
    gains: tuple[GapChange, ...] = ()
    losses: tuple[GapChange, ...] = ()
    rule: Rule | None = None
    accuracy: Accuracy = "gmean"
    objective: Objective = "gaps"
    also_narrowed: tuple[GapChange, ...] = ()
    also_widened: tuple[GapChange, ...] = ()
    sentences: tuple[Sentence, ...] = ()
    tested: FixedGapTest | None = None
    title: str = ""

    @property
    def headline(self) -> str:
        return self.title or HEADLINES[self.outcome]

    @property
    def has_alarm(self) -> bool:
        """Whether accuracy fell on new rows, which a page reports before the outcome."""
        return bool(self._said("alarm"))

    @property
    def summary(self) -> str:
        """The text on the outcome, the change, its cost and what remains, without the headline."""
        said = self._said("alarm", "outcome", "changed", "cost", "remaining")
        return (" ".join(said) or self.text).removeprefix(f"{self.headline}: ")

    @property
    def cautions(self) -> list[str]:
        """The sentences that a reviewer must read before signing off the model."""
        return self._said("sensitive", "caution")

    @property
    def advice(self) -> str:
        return " ".join(self._said("advice"))

    def _said(self, *kinds: SentenceKind) -> list[str]:
        return [each.text for each in self.sentences if each.kind in kinds]

    def narrowed(self, measure: str, attribute: str) -> bool:
        found = (*self.gains, *self.also_narrowed)
        return any((each.measure, each.attribute) == (measure, attribute) for each in found)

    def widened(self, measure: str, attribute: str) -> bool:
        found = (*self.losses, *self.also_widened)
        return any((each.measure, each.attribute) == (measure, attribute) for each in found)
