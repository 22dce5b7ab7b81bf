"""The parts of a selection's evidence that say why its models differ, and for whom."""

from dataclasses import dataclass

from fairsift._documents.figures import Number, Objective
from fairsift._measures import IMPACT_RATIO, REFERENCE_RATIO

# The key of the ratio that an objective is about, which is also its name in a `Summary`.
RATIO_OF: dict[Objective, str] = {"impact-ratio": IMPACT_RATIO, "reference-ratio": REFERENCE_RATIO}


@dataclass(frozen=True)
class Driver:
    """A column's part of its attribute's `ScoreGap`. It is 0 in a model that lacks the column."""

    attribute: str
    column: str
    baseline: Number
    selected: Number


@dataclass(frozen=True)
class ScoreGap:
    """The mean score of the held-out rows of `high` less that of `low`, on the models' `scale`.

    The drivers add up to it. They are Shapley values if `exact`, or else a seeded estimate of them,
    and were worked out for this many `rows`. If those are a sample, `error` is the largest standard
    error of a driver. A model that is known by its scores has no figure here, and no drivers.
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
    """The held-out rows of a group that only the alternative approves, and only the baseline."""

    attribute: str
    group: str
    gained: int
    lost: int


@dataclass(frozen=True)
class SwapOutcomes:
    """How the rows of a `Swap` turned out. The rest of them have no outcome."""

    attribute: str
    group: str
    gained_favourable: int
    gained_unfavourable: int
    lost_favourable: int
    lost_unfavourable: int


@dataclass(frozen=True)
class ScoreShift:
    """The AUC with which the change in a row's rank by score tells `low` from `high`."""

    attribute: str
    high: str
    low: str
    auc: Number


@dataclass(frozen=True)
class Weighting:
    """The range of the factors that the training rows got, and what the rows are worth (Kish).

    `effective_rows_before` allows for the user's own weights alone.
    """

    lowest: float
    highest: float
    rows: int
    effective_rows_before: float
    effective_rows: float


@dataclass(frozen=True)
class TradeOff:
    """`gap` is the mean gap or, under a ratio objective, the distance of that ratio from 1."""

    accuracy: Number
    gap: Number


@dataclass(frozen=True)
class Tenth:
    """A tenth of the held-out rows by one `model`'s score, from 1 for the lowest.

    Tied rows stay together, so a tenth may be larger than another, or missing.
    """

    model: str
    tenth: int
    rows: int
    predicted: Number
    observed: Number
