"""The document of `study`. None stands for a number that is undefined."""

from typing import Any, Literal, TypeAlias, TypedDict

STUDY_FORMAT = 1
# The conventional significance level, which the LGAFFS paper uses too.
ALPHA = 0.05
# Wilcoxon's two-sided p-value for n untied pairs is at least 2 / 2^n, which is above ALPHA for n
# below 6.
FEWEST_TO_TEST = 6

# Scores are either averaged over the outer folds, or computed on their pooled predictions.
Basis: TypeAlias = Literal["mean", "pooled"]
ScoresByName: TypeAlias = dict[str, float | None]
BASES: tuple[Basis, ...] = ("mean", "pooled")


class Costs(TypedDict):
    """The work that a method took. `replayed` counts the scores that were read from a log."""

    evaluations: int
    fitted: int
    replayed: int
    seconds: float
    cpu_seconds: float


class FoldResult(Costs):
    """One method's selected columns and held-out scores in one outer fold."""

    fold: int
    selected: list[str] | None
    scores: ScoresByName


class MethodResult(Costs):
    """One method's results on one pair, over all its outer folds."""

    mean: ScoresByName
    pooled: ScoresByName
    columns: float
    candidates: int
    groups: list[dict[str, Any]]
    folds: list[FoldResult]
    verdicts: dict[str, str]


class PairResult(TypedDict):
    """Each method's results on a pair, which is a data set with one sensitive attribute."""

    dataset: str
    attribute: str
    folds: list[int]
    outer_folds: int
    complete: bool
    methods: dict[str, MethodResult]


class MethodComparison(TypedDict):
    """Two methods compared on one measure over the pairs, by Wilcoxon's signed-rank test."""

    method: str
    against: str
    basis: Basis
    measure: str
    pairs: int
    wins: int
    ties: int
    losses: int
    mean_difference: float | None
    p: float | None
    significant: Literal["better", "worse"] | None


class MeasureCorrelation(TypedDict):
    """Pearson's correlation, over the pairs, between two measures of one method."""

    method: str
    basis: Basis
    first: str
    second: str
    pairs: int
    r: float | None


class StudyDocument(TypedDict):
    """The result of `study`."""

    format_version: int
    title: str
    complete: bool
    interrupted: bool
    settings: dict[str, int | bool]
    methods: list[dict[str, Any]]
    datasets: list[dict[str, str | None]]
    pairs: list[PairResult]
    comparisons: list[MethodComparison]
    correlations: list[MeasureCorrelation]
    warnings: list[dict[str, Any]]


COSTS = tuple(Costs.__annotations__)
