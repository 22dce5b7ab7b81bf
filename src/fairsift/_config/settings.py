"""The settings that decide a search's answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from fairsift._config.declaration import (
    Amount,
    Count,
    Part,
    SettingError,
    Several,
    Share,
    build,
    declared,
    listed,
    setting,
)
from fairsift._errors import Notice, suggestion
from fairsift._scores import FAIRNESS_MEASURES

_SIZE = ("population_size", "generations")
_BREEDING = ("min_p", "max_p", "crossover_probability", "mutation_probability")
_GENETIC = (*_SIZE, *_BREEDING, "tournament_size")
_GOAL = ("measures", "priority", "epsilon")
_RANKING = (*_GOAL, "fair_rank_epsilon")


@dataclass(frozen=True)
class StrategyEntry:
    """`maker` is in `_strategies`, and takes the settings. `defaults` replace the paper's."""

    maker: str
    uses: tuple[str, ...]
    defaults: Mapping[str, Any] = field(default_factory=dict)


STRATEGIES = {
    "lgaffs": StrategyEntry("genetic:lgaffs", (*_GENETIC, *_RANKING, "fair_win_epsilon")),
    "forward": StrategyEntry("forward:on_accuracy", ()),
    "fair-forward": StrategyEntry("forward:lexicographic", (*_RANKING, "fair_win_epsilon")),
    "nsga2": StrategyEntry("nsga2:Nsga2", (*_SIZE, *_BREEDING, *_RANKING)),
    "accuracy-ga": StrategyEntry("genetic:on_accuracy", _GENETIC),
    "random": StrategyEntry("random_search:RandomSearch", (*_SIZE, *_RANKING, "max_evaluations")),
    "surrogate": StrategyEntry(
        "surrogate:Surrogate",
        (*_SIZE, *_GOAL, "max_evaluations"),
        {"population_size": 32, "generations": 12, "min_samples_leaf": 5, "cutoff": "prior"},
    ),
}
DEFAULT_STRATEGY, PAPER_STRATEGY = "surrogate", "lgaffs"
FORESTS = ("forest", "sklearn-forest")
LEARNER_NAMES = (*FORESTS, "logistic", "boosting")


def _measure_names(name: str, given: Any) -> tuple[str, ...]:
    names: list[str] = []
    for entry in listed(given):
        for text in filter(str.strip, str(entry).split(",")):
            measure = text.strip().casefold().replace("-", "_")
            if measure not in FAIRNESS_MEASURES:
                fix = suggestion(measure, FAIRNESS_MEASURES)
                if measure == "gmean":
                    fix = "Set accuracy_tolerance to say how much accuracy matters."
                fault = f"{name} names {entry!r}, which is not a fairness measure."
                raise SettingError(f"{fault} {fix}", name)
            if measure in names:
                raise SettingError(f"{name} names {measure!r} twice. Name each once.", name)
            names.append(measure)
    return tuple(names)


def _counted_measures(given: Any) -> tuple[str, ...]:
    """In one order, so that equal choices compare as equal."""
    named = _measure_names("measures", given) or FAIRNESS_MEASURES
    return tuple(measure for measure in FAIRNESS_MEASURES if measure in named)


def _learner(given: Any) -> Any:
    if isinstance(given, str) and given not in LEARNER_NAMES:
        fix = suggestion(given, LEARNER_NAMES)
        raise SettingError(f"There is no learner {given!r}. {fix}", "learner")
    return given


_search = partial(setting, panel="Search")
_model = partial(setting, panel="Learner")
_genetic = partial(setting, panel="Genetic algorithm (--strategy lgaffs)")


@dataclass(frozen=True)
class Settings:
    """The defaults here are the paper's. `settings_from` adds those of the strategy."""

    strategy: Literal[tuple(STRATEGIES)] = _search(DEFAULT_STRATEGY, "NAME", "How to search.")  # type: ignore[valid-type]
    population_size: Several = _search(
        100, "N", "Candidates in a step.", "--population", aliases=("population",)
    )
    generations: Count = _search(50, "N", "Steps of the search.")
    tournament_size: Count = _genetic(2, "N", "Subsets that compete to be a parent.")
    min_p: Share = _genetic(0.1, "P", "Share of the columns in the smallest first subset.")
    max_p: Share = _genetic(0.5, "P", "Share of the columns in the largest first subset.")
    crossover_probability: Share = _genetic(0.9, "P", "Chance that two parents are crossed.")
    mutation_probability: Share = _genetic(0.05, "P", "Chance that a child's column flips.")
    epsilon: Share = _genetic(0.01, "X", "Scores this close count as equal.")
    fair_win_epsilon: Amount = _genetic(
        1.0, "X", "Lead, of 24 orders, beyond which the fairer wins a tournament."
    )
    fair_rank_epsilon: Amount = _genetic(
        1.0, "X", "Lead in average rank beyond which the fairest is best."
    )
    max_evaluations: Count | None = _search(None, "N", "The most scores of surrogate or random.")
    priority: tuple[str, ...] = _search(
        (),
        "NAMES",
        "Measures that decide first, in this order.",
        parse=partial(_measure_names, "priority"),
    )
    measures: tuple[str, ...] = _search(
        FAIRNESS_MEASURES,
        "NAMES",
        f"Count only some of {', '.join(FAIRNESS_MEASURES)}, separated by commas.",
        parse=_counted_measures,
    )
    accuracy_tolerance: Share | None = _search(
        None,
        "X",
        "The accuracy that may be given up for smaller gaps; by default, --epsilon in the search "
        "and 0.02 in the verdict.",
    )
    folds: Several = _search(3, "N", "Folds that each candidate is scored on.")
    learner: Any = _model(
        "forest",
        "NAME",
        f"The model to fit: {', '.join(LEARNER_NAMES)}.",
        aliases=("estimator",),
        parse=_learner,
    )
    n_trees: Count = _model(
        100, "N", "Trees in a forest.", "--trees", aliases=("trees", "n_estimators")
    )
    min_samples_leaf: Count = _model(
        1, "N", "The fewest rows in a leaf.", "--leaf-size", aliases=("leaf_size",)
    )
    cutoff: Literal["half", "prior"] = _model(
        "half", "NAME", "Approve above 0.5, or above the share of favourable outcomes."
    )
    coding: Literal["one-hot", "integer"] = _model(
        "one-hot", "NAME", "How categories become numbers."
    )
    scale_neighbours: bool = _search(
        True,
        None,
        "For consistency, compare rows on raw numbers, as the paper does.",
        "--unscaled-neighbours",
        negates=True,
    )
    approval_rate: Part | None = _search(
        None, "R", "Approve this share of the rows, highest score first.", noun="The approval rate"
    )

    def __post_init__(self) -> None:
        for lower, upper in ("min_p", "max_p"), ("tournament_size", "population_size"):
            if (low := getattr(self, lower)) > (high := getattr(self, upper)):
                fault = f"{lower} ({low}) must not be above {upper} ({high}). Change one of them."
                raise SettingError(fault, upper if low == getattr(Settings, lower) else lower)
        for name in set(self.priority) - set(self.measures):
            fix = "Add it to measures, or take it out of priority."
            fault = f"priority names {name!r}, which measures leaves out. {fix}"
            raise SettingError(fault, "priority")

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = dict(STRATEGIES[given.get("strategy", DEFAULT_STRATEGY)].defaults)
        if given.get("max_evaluations"):
            defaults.pop("generations", None)  # The budget ends the search.
        return defaults

    @property
    def search_tolerance(self) -> float:
        """The accuracy that a strategy may give up."""
        return self.epsilon if self.accuracy_tolerance is None else self.accuracy_tolerance

    def acting(self) -> dict[str, Any]:
        """The settings that have a value, and that this strategy and this learner read."""
        idle = {name for entry in STRATEGIES.values() for name in entry.uses}
        idle -= set(STRATEGIES[self.strategy].uses)
        if not (isinstance(self.learner, str) and self.learner in FORESTS):
            idle |= {"n_trees", "min_samples_leaf"}
        values = {name: getattr(self, name) for name in declared(Settings) if name not in idle}
        return {name: value for name, value in values.items() if value is not None and value != ()}

    def unused(self) -> tuple[Notice, ...]:
        """A warning for each setting of breeding, or budget, that was changed to no effect."""
        advice = f"has no effect on the strategy {self.strategy!r}."
        return tuple(
            Notice(
                "unused_setting", None, f"The setting {name} {advice} Choose {user!r} to use it."
            )
            for name in ("tournament_size", *_BREEDING, "max_evaluations")
            for user in [next(key for key, entry in STRATEGIES.items() if name in entry.uses)]
            if name not in self.acting() and getattr(self, name) != getattr(Settings, name)
        )


def settings_from(**given: Any) -> Settings:
    return build(Settings, **given)
