"""The document of `select`. A part that has a default is one that an earlier release lacked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, TypeAlias

from fairsift._documents.explanation import (
    Driver,
    ScoreGap,
    ScoreShift,
    Swap,
    SwapOutcomes,
    Tenth,
    TradeOff,
    Weighting,
)
from fairsift._documents.figures import Comparisons, Estimate, Figure, Number, Summary, Verdict
from fairsift._errors import Notice, with_and
from fairsift._measures import GROUP_MEASURES

StopReason: TypeAlias = Literal["interrupt", "time_limit", "callback"]


@dataclass(frozen=True)
class ColumnFacts:
    name: str
    kind: str
    missing: int
    distinct: int


@dataclass(frozen=True)
class Detectable:
    """The smallest gaps between an attribute's two largest groups that some rows would reveal."""

    attribute: str
    rows: int
    selection_rate: Number
    fpr: Number
    fnr: Number

    @property
    def text(self) -> str:
        return self.said_of("held-out rows")

    def measurable_in(self, compared: Comparisons) -> "Detectable":
        return (
            replace(self, fpr=math.nan, fnr=math.nan) if compared.lacks_refused_outcomes else self
        )

    def said_of(self, noun: str) -> str:
        sizes = {each.rate_name: getattr(self, each.rate) for each in GROUP_MEASURES.values()}
        seen = [f"{size:.2f} in {name}" for name, size in sizes.items() if size < 1]
        unseen = [name for name, size in sizes.items() if not size < 1]
        rows = f"For {self.attribute!r}, {self.rows:,} {noun}"
        if not seen:
            return f"{rows} are too few to detect any gap."
        rest = f" They cannot detect one in the {' or the '.join(unseen)}." if unseen else ""
        return f"{rows} can detect a gap of about {with_and(seen)}.{rest}"


@dataclass(frozen=True)
class ProxyColumn:
    name: str
    auc: Number
    kept: bool


@dataclass(frozen=True)
class ProxyAudit:
    """The held-out AUC for telling `group` from the rest, and the columns that do so best alone."""

    attribute: str
    group: str
    auc: Figure
    columns: tuple[ProxyColumn, ...]


@dataclass(frozen=True)
class ColumnEffect:
    """The change in G-mean, and in each group measure's gap, that having the column makes.

    If the run was about AUC, or about a ratio, it has the change in that too: in `ratio_gap`, of
    the ratio's distance from 1.
    """

    name: str
    kept: bool
    gmean: Estimate
    gaps: dict[str, Estimate]
    auc: Estimate | None = None
    ratio_gap: Estimate | None = None


@dataclass(frozen=True)
class Alternative:
    """A candidate, with the means of its scores in the search."""

    columns: tuple[str, ...]
    gmean: Number
    mean_gap: Number
    times_scored: int | None = None


@dataclass(frozen=True)
class Points:
    gmean: tuple[Number, ...]
    mean_gap: tuple[Number, ...]


@dataclass(frozen=True)
class TradeOffs:
    """The candidates, by the accuracy and the objective that the user chose."""

    selected: TradeOff
    baseline: TradeOff
    points: tuple[TradeOff, ...]


@dataclass(frozen=True)
class Trials:
    """Every candidate that was scored, and those that none beats on both counts.

    `steps` holds the baseline and then the best after each step, on the first set of folds.
    An alternative has at most `near` less G-mean than the selected candidate. A search about
    another accuracy or objective also has its candidates `by_goal`.
    """

    selected: Alternative
    baseline: Alternative
    points: Points
    pareto_front: Points
    steps: Points
    near: float
    by_goal: TradeOffs | None = None


@dataclass(frozen=True)
class Outer:
    """Judges the search as a method: each row is predicted by the selection made without it."""

    folds: int
    times_chosen: dict[str, int]
    verdict: Verdict
    holdout: Comparisons


@dataclass(frozen=True)
class Gains:
    """How much smaller a selection's mean gap is than the baseline's.

    `search` is on the folds and groups that its search saw; `holdout` is for the real groups.
    """

    search: Number
    holdout: Number


@dataclass(frozen=True)
class Placebo:
    """A p-value is the share of all searches, the real one too, that gained as much as it did."""

    real: Gains
    shuffled: tuple[Gains, ...]
    search_p_value: Number
    holdout_p_value: Number


@dataclass(frozen=True)
class ModelScores:
    """The five scores of each model, by name."""

    selected: dict[str, Number]
    baseline: dict[str, Number]
    all_features: dict[str, Number]


@dataclass(frozen=True)
class Input:
    """How a column reached the learner, which knows the result by `names`.

    `coding` is "number", "days", "date", "boolean", "text", "category", "one-hot" or "integer".
    `fill` stands in for a missing value. A number's second name is a marker of those.
    """

    column: str
    names: tuple[str, ...]
    coding: str
    levels: tuple[Any, ...] = ()
    ordered: bool = False
    fill: Any = None


@dataclass(frozen=True)
class Recipe:
    """`columns` are in the order that the learner got them, and `labels` as it saw them.

    `score` is "probability", "margin" or "decision". `weights_as` is the keyword of `fit` that
    took the weights, or "metadata routing".
    """

    learner: str
    columns: tuple[str, ...]
    settings: dict[str, Any]
    coding: str
    labels: dict[str, Any]
    score: str
    inputs: tuple[Input, ...]
    weights_as: str | None


@dataclass(frozen=True)
class CellWeights:
    attribute: str
    group: str
    unfavourable: float
    favourable: float


@dataclass(frozen=True)
class Retuned:
    """The number of leaves or coefficients that moved, and the largest move of a held-out score."""

    values: int
    largest_change: float


@dataclass(frozen=True)
class ModelRecord(Recipe):
    """All that it takes to fit a model again, and how it differs from the baseline's candidate.

    A row is approved when its score for the favourable label is above `cutoff`, which is None for
    a model with a rule of its own. `sensitive` names the sensitive columns that it is given.
    `influence` has the factor of each column that was made to count for less after fitting.
    `calibration` has the `slope` and `intercept` of the sigmoid that gives its probabilities, if
    one does, and its `own_cutoff` before that. `cutoff` is then a calibrated probability.
    """

    cutoff: float | None
    seed: int
    weight_column: str | None
    training_weights: tuple[CellWeights, ...]
    changed_settings: dict[str, Any]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    sensitive: tuple[str, ...]
    influence: dict[str, float] = field(default_factory=dict)
    calibration: dict[str, float | None] | None = None
    retuned: Retuned | None = None


@dataclass(frozen=True)
class FrontierEntry:
    """Each interval of `figures` holds for all entries at once. An entry gets no verdict."""

    model: ModelRecord
    holdout: ModelScores
    figures: Summary | None = None


@dataclass(frozen=True)
class LeverStep:
    """The answer with one lever's changes undone, which takes the selected model's place."""

    lever: str
    holdout: ModelScores


@dataclass(frozen=True)
class Refit:
    """The learner refitted with nothing changed, which takes the selected model's place."""

    model: ModelRecord
    holdout: Comparisons


@dataclass(frozen=True)
class FittedLearner:
    """A learner that came fitted, and was refitted.

    `changed_decisions` counts the held-out rows that the refit decides otherwise. It is None if the
    fitted one could not score them. `trees` is the number at which it had stopped early.
    """

    changed_decisions: int | None
    trees: int | None = None


@dataclass(frozen=True)
class Failure:
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Evidence:
    """All that was measured about the answer. A run that was stopped lacks some of it.

    `sampled_rows` names the parts that were trained on a sample of the rows, with its size.
    `step_figures` has the figures of each of the `steps` by lever, and `step_tested` the one that
    the verdict tested, at equal approval rates. `estimates` names the parts that took no fit of the
    user's learner. If smaller forests gave the `column_effects`, `effect_draws` is the
    most rows that one of their trees drew.
    """

    candidates: tuple[ColumnFacts, ...]
    detectable: tuple[Detectable, ...]
    alternatives: tuple[Alternative, ...]
    holdout: Comparisons | None = None
    proxies: tuple[ProxyAudit, ...] = ()
    column_effects: tuple[ColumnEffect, ...] = ()
    outer: Outer | None = None
    placebo: Placebo | None = None
    trials: Trials | None = None
    frontier: tuple[FrontierEntry, ...] = ()
    refit: Refit | None = None
    failures: tuple[Failure, ...] = ()
    sampled_rows: dict[str, int] = field(default_factory=dict)
    drivers: tuple[Driver, ...] = ()
    score_gaps: tuple[ScoreGap, ...] = ()
    swaps: tuple[Swap, ...] = ()
    swap_outcomes: tuple[SwapOutcomes, ...] = ()
    score_shifts: tuple[ScoreShift, ...] = ()
    steps: tuple[LeverStep, ...] = ()
    step_figures: dict[str, Summary] = field(default_factory=dict)
    step_tested: dict[str, Number] = field(default_factory=dict)
    weighting: Weighting | None = None
    reach: tuple[TradeOff, ...] = ()
    tenths: tuple[Tenth, ...] = ()
    effect_draws: int | None = None
    estimates: tuple[str, ...] = ()
    fitted_learner: FittedLearner | None = None


@dataclass(frozen=True)
class RowCounts:
    search: int
    holdout: int


@dataclass(frozen=True)
class Origin:
    """What was asked, and how to ask it again. `settings` names those that acted.

    `data` and `test_data` name files. `date` is the day of the folder's first run.
    `screening_rows` is the size of the samples on which candidates were first scored, if they were,
    and `screening_draws` the most rows that a tree drew, if light forests scored them. `model`
    names the fitted model in use, if one was given, and with `unseen` the user said that it was
    trained on none of the data.
    """

    target: str
    favourable: str | None
    command: str
    settings: tuple[str, ...]
    digests: dict[str, str]
    versions: dict[str, str]
    remark: str = ""
    current: tuple[str, ...] = ()
    current_score: str | None = None
    data: str | None = None
    test_data: str | None = None
    date: str | None = None
    screening_rows: int | None = None
    where: tuple[str, ...] = ()
    split_by: str | None = None
    screening_draws: int | None = None
    model: str | None = None
    unseen: bool = False

    @property
    def has_test_table(self) -> bool:
        return any("test" in key.split() for key in self.digests)


@dataclass(frozen=True)
class SelectionDocument:
    """Holds no duration and no count of reused scores: a resumed run gives the same document."""

    FORMAT: ClassVar[int] = 2

    format_version: int
    seed: int
    selected: tuple[str, ...]
    dropped: tuple[str, ...]
    excluded: tuple[str, ...]
    verdict: Verdict
    evaluations: int
    rows: RowCounts
    search: ModelScores
    holdout: ModelScores
    interrupted: bool
    stopped: StopReason | None
    settings: dict[str, Any]
    warnings: tuple[Notice, ...]
    columns: tuple[str, ...]
    evidence: Evidence
    origin: Origin | None = None
    model: ModelRecord | None = None
    # The digest of the rest of this document, by which the report and an export name the run.
    run: str = ""
    as_stored: dict[str, Any] | None = field(default=None, kw_only=True)


def settings_texts(settings: Mapping[str, Any]) -> list[str]:
    return [f"{name} = {setting_text(value)}" for name, value in settings.items()]


def setting_text(value: Any) -> str:
    """Write a setting's value. A nested estimator is written as a call of its class."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, dict) and value.keys() == {"class", "settings"}:
        return (
            f"{value['class'].rpartition('.')[2]}({', '.join(settings_texts(value['settings']))})"
        )
    return str(value)
