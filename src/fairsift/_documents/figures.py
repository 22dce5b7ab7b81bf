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
Accuracy: TypeAlias = Literal["gmean", "auc", "bad-rate"]
Objective: TypeAlias = Literal["gaps", "impact-ratio", "reference-ratio"]
# What the tested gap did. It is `blurred` if it narrowed no more than noise in the scores would.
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
class Linear:
    """The gap in approval rates by the linear estimate, for groups known only as probabilities."""

    gap: Figure


@dataclass(frozen=True)
class GroupTable:
    """`reference` is the user's choice, or the group that the baseline approves most.

    `gaps` are between all groups, however tiny: show `judged_gap` instead. `lowest_impact_ratio`
    leaves tiny groups out as well. `judged_groups` has the others, for each rate with two of them.
    `lowest_reference_ratio` is against the reference instead, and is defined if the user chose one.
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
        """The one value to show: without tiny groups, unless that leaves fewer than two."""
        return self.gaps_without_tiny.get(measure, self.gaps[measure])

    def judged(self, measure: str) -> Figure:
        """That gap or, for the key of a ratio, the lowest ratio."""
        if measure == REFERENCE_RATIO:
            return self.lowest_reference_ratio
        return self.lowest_impact_ratio if measure == IMPACT_RATIO else self.judged_gap(measure)

    @property
    def has_untested_rates(self) -> bool:
        """Whether a group has a rate that counts in the scores, on too few rows for the verdict."""
        return not self.intersection and any(
            getattr(group, measure.rate).selected.defined
            and group.group not in self.judged_groups.get(key, ())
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

    `fixed_cutoffs` is at the cut-offs that gave the user's rate on the training rows. `summary` is
    of the `headline`. Each interval and test holds for all of `alternatives` models at once. If
    `tied`, ties keep a model from the rate that it was asked for. If it `lacks_refused_outcomes`,
    the headline has no G-mean and no error rates.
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
        """Higher is better, so for the bad rate it is one less that rate."""
        if name == "bad-rate":
            return self.headline.bad_rate.complement()
        return self.auc if name == "auc" else self.headline.scores["gmean"]


@dataclass(frozen=True)
class GapChange:
    """A gap that reliably narrowed or widened. If `matched`, at equal approval rates.

    Where `measure` is the key of a ratio, `gap` holds the lowest ratio itself. If the figure is not
    the attribute's whole gap, it is `among` these groups, of which the first two were tested.
    """

    measure: str
    attribute: str
    gap: Figure
    matched: bool = False
    among: tuple[str, ...] = ()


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
    """The gap has `narrowed` if `p_value` is at most `level`, and its estimate fell far enough.

    `figure` is each model's gap on the judged rows, or its lowest ratio, with both approving
    equally many, and `among` is as in `GapChange`. `before` and `after` are the same as the test
    saw them, which draws on the baseline's other rows too, if there are any.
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

    A verdict that was stored under another rule has that rule in words, as `paragraphs`.
    """

    error_rate: float
    fewest_rows: int
    least_change: float | None = None
    paragraphs: tuple[str, ...] = ()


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
    gaps that reliably changed beside it are `also_narrowed` and `also_widened`. A `title` takes
    the place of the outcome's own headline, where that would mislead.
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
        """Whether something leads the page that matters more than the outcome."""
        return bool(self._said("alarm"))

    @property
    def summary(self) -> str:
        """What was changed, what it did, what it cost and what remains, after the headline."""
        said = self._said("alarm", "outcome", "changed", "cost", "remaining")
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
