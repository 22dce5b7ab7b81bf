"""The parts of a selection's evidence that say why its models differ, and for whom."""

from dataclasses import dataclass

from fairsift._documents.figures import Number, Objective
from fairsift._measures import IMPACT_RATIO, REFERENCE_RATIO

# The key of the ratio that each ratio objective raises. It is also a field of `Summary`.
RATIO_OF: dict[Objective, str] = {"impact-ratio": IMPACT_RATIO, "reference-ratio": REFERENCE_RATIO}


@dataclass(frozen=True)
class Driver:
    """A column's contribution to an attribute's `ScoreGap`, which is 0 if a model lacks it."""

    attribute: str
    column: str
    baseline: Number
    selected: Number


@dataclass(frozen=True)
class ScoreGap:
    """The mean held-out score of the group `high` less that of `low`, on the models' `scale`.

    The drivers add up to it. They come from Shapley values if `exact`, or else from a seeded
    estimate of them, computed on this many `rows`. If those rows are a sample, `error` is the
    largest standard error of a driver. A model that is known only by its scores has no figure here,
    and no drivers.
    """

    attribute: str
    high: str
    low: str
    baseline: Number
    selected: Number
    scale: str
    exact: bool
    rows: int
    error: float = 0.0


@dataclass(frozen=True)
class Swap:
    """A group's swap set: the held-out rows on which the two models decide differently.

    `gained` counts those that only the alternative approves, and `lost` those that only the
    baseline does.
    """

    attribute: str
    group: str
    gained: int
    lost: int


@dataclass(frozen=True)
class SwapOutcomes:
    """The outcomes of the rows in a `Swap`. Rows that have no outcome are not counted."""

    attribute: str
    group: str
    gained_favourable: int
    gained_unfavourable: int
    lost_favourable: int
    lost_unfavourable: int


@dataclass(frozen=True)
class ScoreShift:
    """How well the change in a row's score rank reveals its group.

    `auc` is the probability that a row of `low` rose further in rank than a row of `high`.
    """

    attribute: str
    high: str
    low: str
    auc: Number


@dataclass(frozen=True)
class Weighting:
    """A summary of the training weights: their range, and Kish's effective sample size.

    `effective_rows_before` is that size under the user's own weights alone.
    """

    lowest: float
    highest: float
    rows: int
    effective_rows_before: float
    effective_rows: float


@dataclass(frozen=True)
class TradeOff:
    """One point on the trade-off between accuracy and disparity.

    `gap` is the mean gap or, under a ratio objective, 1 less the ratio.
    """

    accuracy: Number
    gap: Number


@dataclass(frozen=True)
class Tenth:
    """One point of a reliability diagram: a decile of the held-out rows by a `model`'s score.

    `tenth` is 1 for the lowest scores. Tied rows stay together, so deciles may differ in size, and
    some may be missing.
    """

    model: str
    tenth: int
    rows: int
    predicted: Number
    observed: Number
