"""The table of measures, and the scores of one set of decisions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A row's outcome, as `Problem.kinds` has it.
UNFAVOURABLE, FAVOURABLE, UNKNOWN = 0, 1, 2
# A rate on fewer rows than this is mostly noise, so it sets no headline gap and is not tested.
TINY_GROUP = 30
# Past this many pairs, only a sample of rows looks for its neighbours, among all rows.
MOST_PAIRS = 100_000_000
# The minimum detectable effect in standard errors, for a two-sided test at 5% with 80% power: 1.96
# + 0.84.
DETECTABLE_ERRORS = 2.8
# The Tweedie power of each loss for amounts. LightGBM and XGBoost also default to 1.5.
LOSS_POWERS = {"squared": 0.0, "poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}


@dataclass(frozen=True)
class Measure:
    """`key` is its name in documents and settings, and `title` is the field's name for it."""

    key: str
    title: str
    short: str


@dataclass(frozen=True)
class GroupMeasure(Measure):
    """One less the gap between the groups in a rate, whose key in documents is `rate`.

    The rate is the share of a group's rows with this `outcome`, or of all its rows, that are
    approved, or that are refused if it `counts_refusals`. `rows` and `meaning` say so in words.
    """

    rate: str
    rate_name: str
    rate_short: str
    rows: str
    meaning: str
    outcome: int | None = None
    counts_refusals: bool = False

    @property
    def gap(self) -> str:
        """The key of a group's difference from the reference group."""
        return f"{self.rate.removesuffix('_rate')}_gap"

    @property
    def is_error(self) -> bool:
        return self.outcome is not None


GMEAN = Measure("gmean", "G-mean", "gmean")
AUC = Measure("auc", "AUC", "auc")
BAD_RATE = Measure("bad-rate", "the bad rate", "bad rate")
CONSISTENCY = Measure("consistency", "Consistency", "consistency")
APPROVALS = GroupMeasure(
    key="discrimination_score",
    title="Demographic parity",
    short="discrimination",
    rate="selection_rate",
    rate_name="approval rate",
    rate_short="approval",
    rows="rows",
    meaning="Approved, of all",
)
FALSE_POSITIVES = GroupMeasure(
    key="fpr_balance",
    title="Predictive equality",
    short="fpr",
    rate="fpr",
    rate_name="false positive rate",
    rate_short="FPR",
    rows="rows with the unfavourable outcome",
    meaning="Approved, of unfavourable ones",
    outcome=UNFAVOURABLE,
)
FALSE_NEGATIVES = GroupMeasure(
    key="fnr_balance",
    title="Equal opportunity",
    short="fnr",
    rate="fnr",
    rate_name="false negative rate",
    rate_short="FNR",
    rows="rows with the favourable outcome",
    meaning="Refused, of favourable ones",
    outcome=FAVOURABLE,
    counts_refusals=True,
)

# Stored scores have this order, so a new measure goes last.
MEASURES = {
    each.key: each for each in (GMEAN, APPROVALS, CONSISTENCY, FALSE_POSITIVES, FALSE_NEGATIVES)
}
ACCURACIES = {each.key: each for each in (GMEAN, AUC, BAD_RATE)}
GROUP_MEASURES = {key: each for key, each in MEASURES.items() if isinstance(each, GroupMeasure)}
FAIRNESS_MEASURES = tuple(key for key in MEASURES if key not in ACCURACIES)
# The keys of tests and findings about the lowest ratio to the highest group, and to the reference.
IMPACT_RATIO, REFERENCE_RATIO = "impact_ratio", "reference_ratio"
# The two measures of amounts.
EXPLAINED = Measure("explained", "Explained deviance", "explained")
STANDARDISED_GAP = Measure("standardised_gap", "Standardised gap", "gap")


class Scores(NamedTuple):
    """One for each of MEASURES. Each lies in [0, 1], and 1 is best. NaN stands for undefined."""

    gmean: float = math.nan
    discrimination_score: float = math.nan
    consistency: float = math.nan
    fpr_balance: float = math.nan
    fnr_balance: float = math.nan

    def where_defined(self, others: Mapping[str, float]) -> dict[str, float]:
        """Return the scores by name, with NaN wherever these other scores of the rows have it."""
        return {
            key: math.nan if math.isnan(others[key]) else value
            for key, value in self._asdict().items()
        }

    @property
    def mean_gap(self) -> float:
        """The mean of the group gaps, or of those that are defined."""
        gaps = [1 - getattr(self, key) for key in GROUP_MEASURES]
        defined = [gap for gap in gaps if not math.isnan(gap)]
        return sum(defined) / len(defined) if defined else math.nan


UNSCORED = Scores()


class Details(NamedTuple):
    """The scores by name that the default search needs.

    `overall` has the accuracies, the "approval_rate", and three shares of the rows with
    an outcome: the "approved_share", the "bad_share", and the "bad_rate" among the approved.
    `distances` has, for each attribute, how far each measure and the
    lowest ratio lie from parity. A focus group comes first, as if it were one more attribute.

    `sketch` is a count sketch of the decisions (Charikar, Chen and Farach-Colton, 2002). The
    squared distance between two sketches estimates the mean squared difference of the decisions.
    """

    overall: Mapping[str, float]
    distances: Sequence[Mapping[str, float]]
    sketch: Sequence[float] = ()
