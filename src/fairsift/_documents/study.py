"""The document of `study`. None stands for a number that is undefined."""

from typing import Any, Literal, TypeAlias, TypedDict

STUDY_FORMAT = 1
ALPHA = 0.05
# With fewer untied pairs, even winning them all gives a p above ALPHA.
FEWEST_TO_TEST = 6

Basis: TypeAlias = Literal["mean", "pooled"]
ScoresByName: TypeAlias = dict[str, float | None]
BASES: tuple[Basis, ...] = ("mean", "pooled")


class Costs(TypedDict):
    evaluations: int
    fitted: int
    replayed: int
    seconds: float
    cpu_seconds: float


class FoldResult(Costs):
    fold: int
    selected: list[str] | None
    scores: ScoresByName


class MethodResult(Costs):
    mean: ScoresByName
    pooled: ScoresByName
    columns: float
    candidates: int
    groups: list[dict[str, Any]]
    folds: list[FoldResult]
    verdicts: dict[str, str]


class PairResult(TypedDict):
    dataset: str
    attribute: str
    folds: list[int]
    outer_folds: int
    complete: bool
    methods: dict[str, MethodResult]


class MethodComparison(TypedDict):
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
    method: str
    basis: Basis
    first: str
    second: str
    pairs: int
    r: float | None


class StudyDocument(TypedDict):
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
