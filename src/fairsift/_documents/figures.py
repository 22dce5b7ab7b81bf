"""Figures with their intervals, for models side by side on the same rows."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeAlias

from fairsift._measures import GROUP_MEASURES, IMPACT_RATIO, REFERENCE_RATIO, Scores


class _NullAsNaN:
    """A pydantic validator that needs no pydantic until a document is read."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core.core_schema import no_info_before_validator_function

        return no_info_before_validator_function(
            lambda value: math.nan if value is None else value, handler(source)
        )


# NaN stands for undefined, and is stored as null.
Number: TypeAlias = Annotated[float, _NullAsNaN()]
Outcome: TypeAlias = Literal["improved", "trade_off", "no_reliable_change", "worse"]
Accuracy: TypeAlias = Literal["gmean", "auc"]
Objective: TypeAlias = Literal["gaps", "impact-ratio", "reference-ratio"]
SentenceKind: TypeAlias = Literal[
    "outcome", "changed", "cost", "remaining", "sensitive", "caution", "advice"
]

HEADLINES: dict[Outcome, str] = {
    "improved": "Improved",
    "trade_off": "Trade-off",
    "no_reliable_change": "No reliable change",
    "worse": "Worse",
}


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval, which is wider where it holds for several alternatives."""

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
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)

    def negated(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Figure:
    """One quantity for each model. `change` is the selected model's less the baseline's.

    An audit has one set of decisions, which takes the place of the selected model.
    """

    selected: Estimate
    baseline: Estimate = UNDEFINED
    change: Estimate = UNDEFINED
    all_features: Estimate = UNDEFINED

    def complement(self) -> "Figure":
        selected, baseline = self.selected.complement(), self.baseline.complement()
        return Figure(selected, baseline, self.change.negated(), self.all_features.complement())


NO_FIGURE = Figure(UNDEFINED)


@dataclass(frozen=True)
class GroupFigures:
    """Signed gaps and the standardised mean difference are against the table's `reference`.

    So is `ratio_to_reference`. The impact ratio is against whichever group each model approves
    most, and so is the shortfall, unless the user chose the reference. A group is `small` if it
    has fewer than TINY_GROUP rows. Where groups are known only as probabilities, `rows` is their
    sum, every rate is weighted by them, and `selection_rate_linear` comes from regression.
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
class Narrowing:
    """The evidence that one model's gap is smaller than another's.

    `p_value` tests that the groups at positions `top` and `bottom`, which were furthest apart,
    came closer, and allows for their choice among all pairs. `share` is the part of the draws in
    which the new gap is the smaller, rather than the old one turned round or moved elsewhere.
    `reversal_p_value` tests that the two groups did not end up as far apart the other way round.
    """

    top: int
    bottom: int
    p_value: Number
    share: Number
    reversal_p_value: Number = 0.0


@dataclass(frozen=True)
class GapTest:
    """A gap among the `groups` that are large enough to tell, and the evidence that it moved.

    Verdicts rested on that evidence up to the second release. `FixedGapTest` has today's test.
    """

    measure: str
    groups: tuple[str, ...]
    gap: Figure
    narrowed: Narrowing
    widened: Narrowing


@dataclass(frozen=True)
class Linear:
    """The gap in approval rates by the linear estimate, for groups known only as probabilities."""

    gap: Figure
    test: GapTest | None = None


@dataclass(frozen=True)
class GroupTable:
    """`reference` is the user's choice, or the group that the baseline approves most.

    `gaps` are between all groups, however tiny: show `judged_gap` instead. `lowest_impact_ratio`
    leaves tiny groups out as well, and `ratio_test` tests the gap between it and 1.
    `lowest_reference_ratio` is against the reference instead, and is defined if the user chose one.
    """

    attribute: str
    intersection: bool
    unknown_rows: int
    reference: str
    groups: tuple[GroupFigures, ...]
    gaps: dict[str, Figure]
    tests: tuple[GapTest, ...] = ()
    lowest_impact_ratio: Figure = NO_FIGURE
    ratio_test: GapTest | None = None
    gaps_without_tiny: dict[str, Figure] = field(default_factory=dict)
    linear: Linear | None = None
    lowest_reference_ratio: Figure = NO_FIGURE

    def judged_gap(self, measure: str) -> Figure:
        """The one value to show: without tiny groups, unless that leaves fewer than two."""
        gap = self.gaps_without_tiny.get(measure, self.gaps[measure])
        return next((t.gap for t in self.tests if t.measure == measure), gap)

    def judged(self, measure: str) -> Figure:
        """That gap or, for the key of a ratio, the lowest ratio."""
        if measure == REFERENCE_RATIO:
            return self.lowest_reference_ratio
        return self.lowest_impact_ratio if measure == IMPACT_RATIO else self.judged_gap(measure)

    @property
    def has_untested_rates(self) -> bool:
        """Whether a group has a rate that counts in the scores, on too few rows for the verdict."""
        tested = {(test.measure, group) for test in self.tests for group in test.groups}
        return not self.intersection and any(
            getattr(group, measure.rate).selected.defined and (key, group.group) not in tested
            for group in self.groups
            for key, measure in GROUP_MEASURES.items()
        )


@dataclass(frozen=True)
class Comparison:
    """`scores` has the five measures by name. Its three gaps count tiny groups too.

    `bad_rate` is the share of those approved whose outcome is unfavourable.
    """

    approval_rate: Figure
    scores: dict[str, Figure]
    tables: tuple[GroupTable, ...]
    bad_rate: Figure = NO_FIGURE

    @property
    def attributes(self) -> list[GroupTable]:
        return [table for table in self.tables if not table.intersection]

    def table(self, attribute: str) -> GroupTable:
        return next(table for table in self.attributes if table.attribute == attribute)

    def scores_of(self, model: str) -> Scores:
        return Scores(**{name: getattr(each, model).value for name, each in self.scores.items()})


@dataclass(frozen=True)
class Summary:
    """The headline figures of a model against the baseline. Tiny groups take no part.

    `gaps` has each group measure's gap and `impact_ratio` the lowest adverse impact ratio, each for
    the attribute where it is worst. `mean_gap` is the mean of `gaps`. `reference_ratio` is the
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
    """An attribute's lowest adverse impact ratio, if each model approved each of these shares."""

    attribute: str
    approval_rates: tuple[float, ...]
    selected: tuple[Number, ...]
    baseline: tuple[Number, ...]


@dataclass(frozen=True)
class Calibration:
    """A group's mean predicted chance of the favourable outcome, beside how often it occurred.

    `error` is the first less the second. It is `worse` if it reliably grew in size. A model whose
    scores are not known to be probabilities has neither figure.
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
    """At each model's own cut-off; at the baseline's approval rate; and at the user's, if any.

    `fixed_cutoffs` is at the cut-offs that gave the user's rate on the training rows. `reseeded`
    has each attribute's tests at equal approval rates, over as many `seeds`. `summary` is of the
    `headline`. Each interval and test holds for all of `alternatives` models at once. If
    `tied`, ties keep a model from the rate that it was asked for.
    """

    rows: int
    seeds: int
    auc: Figure
    own_cutoffs: Comparison
    matched_rate: Comparison
    requested_rate: Comparison | None = None
    fixed_cutoffs: Comparison | None = None
    reseeded: dict[str, tuple[GapTest, ...]] | None = None
    summary: Summary | None = None
    ratio_curves: tuple[RatioCurve, ...] = ()
    calibration: tuple[Calibration, ...] = ()
    alternatives: int = 1
    rows_without_outcome: int = 0
    tied: bool = False

    @property
    def headline(self) -> Comparison:
        """What is shown. Models that cannot approve equally many are shown as if they could."""
        return self.control if self.tied else self.delivered

    @property
    def delivered(self) -> Comparison:
        """The decisions that the user would make."""
        return self.fixed_cutoffs or self.requested_rate or self.own_cutoffs

    @property
    def control(self) -> Comparison:
        """The one in which gaps are tested, since both models approve equally many."""
        return self.requested_rate or self.matched_rate

    def accuracy(self, name: Accuracy) -> Figure:
        return self.auc if name == "auc" else self.headline.scores["gmean"]


@dataclass(frozen=True)
class GapChange:
    """A gap that reliably narrowed or widened. If `matched`, at equal approval rates.

    Where `measure` is the key of a ratio, `gap` holds the lowest ratio itself.
    """

    measure: str
    attribute: str
    gap: Figure
    matched: bool = False


@dataclass(frozen=True)
class FixedGap:
    """The one gap that a verdict tests, between the baseline's `high` and `low` groups.

    `measure` is the key of a group measure, IMPACT_RATIO or REFERENCE_RATIO.
    """

    attribute: str
    measure: str
    high: str
    low: str


@dataclass(frozen=True)
class FixedGapTest(FixedGap):
    """The gap has `narrowed` if `p_value` is at most `level`.

    `figure` is each model's whole gap on the judged rows, or its lowest ratio, with both approving
    equally many. `before` and `after` are the same as the test saw them, which draws on the
    baseline's other rows too, if there are any.
    """

    figure: Figure
    before: Number
    after: Number
    p_value: Number
    level: float
    narrowed: bool


@dataclass(frozen=True)
class Rule:
    """The thresholds by which a verdict was reached. docs/verdict.md explains them.

    A rule that has a `below_share` makes no use of `smaller_in` or `consistency_tolerance`.
    """

    error_rate: float
    smaller_in: float
    consistency_tolerance: float
    fewest_rows: int
    reversal_error_rate: float | None = None
    below_share: float | None = None


@dataclass(frozen=True)
class Sentence:
    """A part of a verdict's text, for a page that sets the parts apart."""

    kind: SentenceKind
    text: str


@dataclass(frozen=True)
class Verdict:
    """`notes` say what a reader could otherwise miss. The first release stored only up to there.

    `text` is the `sentences` joined. `tested` is the one figure on which a gain can rest. It is
    None where no gap could be tested, and before the third release. `accuracy` names the measure
    that had to hold. If the `objective` is a ratio, `gains` and `losses` are of that ratio, and the
    gaps that reliably changed beside it are `also_narrowed` and `also_widened`.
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

    @property
    def headline(self) -> str:
        return HEADLINES[self.outcome]

    @property
    def summary(self) -> str:
        """What was changed, what it did, what it cost and what remains, after the headline."""
        said = self._said("outcome", "changed", "cost", "remaining")
        return (" ".join(said) or self.text).removeprefix(f"{self.headline}: ")

    @property
    def cautions(self) -> list[str]:
        """Whatever should stop a signature."""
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
