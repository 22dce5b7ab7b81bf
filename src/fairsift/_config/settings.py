"""The settings that decide a search's answer."""

from collections.abc import Iterator, Mapping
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
    texts,
    values_of,
)
from fairsift._config.learner import FORESTS, WITH_OWN_SIZES, LearnerSettings, parse_space
from fairsift._errors import Notice, suggestion
from fairsift._measures import FAIRNESS_MEASURES

LEVERS = ("columns", "influence", "retune", "weights", "settings")
# The levers that change a fitted model without fitting it again.
_WITHOUT_REFIT = ("influence", "retune")
# How far accuracy may fall and still be said to hold, unless the user says.
ACCURACY_TOLERANCE = 0.02
# The bad rate may also rise by no more than this share of itself.
_BAD_RATE_TOLERANCE = 0.1
_SIZE = ("population_size", "generations")
_BREEDING = ("min_p", "max_p", "crossover_probability", "mutation_probability")
_GENETIC = (*_SIZE, *_BREEDING, "tournament_size")
_GOAL = ("measures", "priority", "epsilon")
_RANKING = (*_GOAL, "fair_rank_epsilon")


@dataclass(frozen=True)
class StrategyEntry:
    """A row of the table of strategies.

    `maker` names a module of `_search` and a function in it, which takes the settings. `uses` names
    the settings that it reads, and `defaults` replace the paper's. A strategy that `has_details`
    gets each trial's scores by name, and not only the paper's five.
    """

    maker: str
    uses: tuple[str, ...]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    levers: tuple[str, ...] = ("columns",)
    has_details: bool = False
    # Raise this when the same seed and settings would give another answer.
    revision: int = 1


STRATEGIES = {
    "lgaffs": StrategyEntry("paper.genetic:lgaffs", (*_GENETIC, *_RANKING, "fair_win_epsilon")),
    "forward": StrategyEntry("paper.forward:on_accuracy", ()),
    "fair-forward": StrategyEntry("paper.forward:lexicographic", (*_RANKING, "fair_win_epsilon")),
    "nsga2": StrategyEntry("paper.nsga2:Nsga2", (*_SIZE, *_BREEDING, *_RANKING)),
    "accuracy-ga": StrategyEntry("paper.genetic:on_accuracy", _GENETIC),
    "random": StrategyEntry(
        "paper.random_search:RandomSearch", (*_SIZE, *_RANKING, "max_evaluations")
    ),
    "surrogate": StrategyEntry(
        "default:AlternativeSearch",
        (*_SIZE, *_GOAL, "max_evaluations", "vary", "space", "screening"),
        {"population_size": 32, "generations": 12, "min_samples_leaf": 5, "cutoff": "prior"},
        LEVERS,
        has_details=True,
        revision=5,
    ),
}
DEFAULT_STRATEGY, PAPER_STRATEGY = "surrogate", "lgaffs"
_USE_THE_DEFAULT = f"Choose {DEFAULT_STRATEGY!r} for that."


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
    """Parse the measures into one fixed order, so that equal choices compare as equal."""
    named = _measure_names("measures", given) or FAIRNESS_MEASURES
    return tuple(measure for measure in FAIRNESS_MEASURES if measure in named)


def _levers(given: Any) -> tuple[str, ...]:
    named = [word.strip().lower() for text in texts(given) for word in text.split(",")]
    for name in named:
        if name and name not in LEVERS:
            raise SettingError(f"There is no lever {name!r}. {suggestion(name, LEVERS)}", "vary")
    return tuple(lever for lever in LEVERS if lever in named) or ("columns",)


_search = partial(setting, panel="Search")
_goal = partial(setting, panel="Goal")
_genetic = partial(setting, panel="Genetic algorithm (--strategy lgaffs)")


def _check_order(settings: Any, lower: str, upper: str) -> None:
    low, high = values_of(settings)[lower], values_of(settings)[upper]
    if low > high:
        fault = f"{lower} ({low}) must not be above {upper} ({high}). Change one of them."
        raise SettingError(fault, upper if low == declared(Settings)[lower].default else lower)


@dataclass(frozen=True)
class SearchSettings:
    """What is searched, by which strategy, and for how long."""

    strategy: Literal[tuple(STRATEGIES)] = _search(DEFAULT_STRATEGY, "NAME", "How to search.")  # type: ignore[valid-type]
    vary: tuple[str, ...] = _search(
        ("columns",), "LEVERS", f"What may change: some of {','.join(LEVERS)}.", parse=_levers
    )
    space: Mapping[str, tuple[Any, ...]] = _search(
        {},
        "KEY=A,B",
        "The values that a setting of the learner may take, for --vary settings.",
        parse=parse_space,
        write=lambda values: ",".join(map(repr, values)),
    )
    screening: bool = _search(
        True,
        None,
        "Score every candidate with the whole model on all rows.",
        "--no-screening",
        negates=True,
    )
    population_size: Several = _search(
        100, "N", "Candidates in a step.", "--population", aliases=("population",)
    )
    generations: Count = _search(50, "N", "Steps of the search.")
    max_evaluations: Count | None = _search(None, "N", "The most scores of surrogate or random.")
    folds: Several = _search(3, "N", "Folds that each candidate is scored on.")

    def __post_init__(self) -> None:
        for lever in self.vary:
            if lever not in self.entry.levers:
                fault = f"The strategy {self.strategy!r} cannot vary {lever}. {_USE_THE_DEFAULT}"
                raise SettingError(fault, "vary")
        if self.space and "settings" not in self.vary:
            raise SettingError("A space acts only if settings vary. Add them to --vary.", "space")

    @property
    def entry(self) -> StrategyEntry:
        return STRATEGIES[self.strategy]

    @property
    def needs_rounds(self) -> bool:
        """Whether the Gaussian process proposes: for settings, or where only columns vary."""
        return "settings" in self.vary or self.vary == ("columns",)

    @property
    def may_end_early(self) -> bool:
        """Any other number of steps than the strategy's own is run to its end."""
        return self.generations == self.entry.defaults.get("generations")


@dataclass(frozen=True)
class GeneticSettings:
    """How LGAFFS and its kin breed subsets and rank them."""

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

    def __post_init__(self) -> None:
        _check_order(self, "min_p", "max_p")


@dataclass(frozen=True)
class Goal:
    """What makes one model better than another, in a search and in a verdict."""

    objective: Literal["gaps", "impact-ratio", "reference-ratio"] = _goal(
        "gaps",
        "NAME",
        "Narrow the gaps, or raise the lowest ratio of approval rates: to the highest group's, or "
        "to that of the --reference.",
    )
    accuracy: Literal["gmean", "auc", "bad-rate"] = _goal(
        "gmean",
        "NAME",
        "The accuracy that must hold. The bad rate is the share of bad outcomes among the "
        "approved.",
    )
    priority: tuple[str, ...] = _goal(
        (),
        "NAMES",
        "Measures that decide first, in this order.",
        parse=partial(_measure_names, "priority"),
    )
    measures: tuple[str, ...] = _goal(
        FAIRNESS_MEASURES,
        "NAMES",
        f"Count only some of {', '.join(FAIRNESS_MEASURES)}, separated by commas.",
        parse=_counted_measures,
    )
    accuracy_tolerance: Share | None = _goal(
        None,
        "X",
        "The accuracy that may be given up for smaller gaps; by default, --epsilon in the search "
        "and 0.02 in the verdict, or less for a low bad rate.",
    )
    scale_neighbours: bool = _goal(
        True,
        None,
        "For consistency, compare rows on raw numbers, as the paper does.",
        "--unscaled-neighbours",
        negates=True,
    )
    approval_rate: Part | None = _goal(
        None, "R", "Approve this share of the rows, highest score first.", noun="The approval rate"
    )

    def __post_init__(self) -> None:
        for name in self.priority:
            if name not in self.measures:
                fix = "Add it to measures, or take it out of priority."
                fault = f"priority names {name!r}, which measures leaves out. {fix}"
                raise SettingError(fault, "priority")

    def tolerance(self, bad_rate: float) -> float:
        """Return the accuracy that a verdict lets a model lose, given the baseline's bad rate."""
        if self.accuracy_tolerance is not None:
            return self.accuracy_tolerance
        if self.accuracy == "bad-rate" and _BAD_RATE_TOLERANCE * bad_rate < ACCURACY_TOLERANCE:
            return float(f"{_BAD_RATE_TOLERANCE * bad_rate:.2g}")
        return ACCURACY_TOLERANCE


@dataclass(frozen=True)
class Settings:
    """All that decides a search's answer, by owner. Users give the parts' settings side by side.

    The declared defaults are the paper's. `settings_from` adds those of the strategy. A run's
    folder remembers its settings in this order.
    """

    search: SearchSettings = field(default_factory=SearchSettings)
    genetic: GeneticSettings = field(default_factory=GeneticSettings)
    model: LearnerSettings = field(default_factory=LearnerSettings)
    goal: Goal = field(default_factory=Goal)

    def __post_init__(self) -> None:
        _check_order(self, "tournament_size", "population_size")
        if self.model.model is not None and (refits := {*self.search.vary} - {*_WITHOUT_REFIT}):
            raise SettingError(
                f"--vary {min(refits)} needs a refit, and --model is never fitted again. Vary "
                "influence or retune, or give the model as --learner (learner=) to have it "
                "refitted.",
                "vary",
            )
        for name in "objective", "accuracy":
            value = getattr(self.goal, name)
            if value != getattr(Goal, name) and not self.search.entry.has_details:
                fault = f"The strategy {self.search.strategy!r} cannot search with the {name}"
                raise SettingError(f"{fault} {value!r}. {_USE_THE_DEFAULT}", name)
        if "settings" in self.search.vary and not self.settings_space:
            fix = "Say which values each may take, as in --space max_depth=3,6 (space=)."
            raise SettingError(f"Your own learner's settings have no default space. {fix}", "space")

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = dict(STRATEGIES[given.get("strategy", DEFAULT_STRATEGY)].defaults)
        if given.get("amount") and given.get("model") is None:
            defaults["learner"] = "boosting"
        learner = given.get("learner", defaults.get("learner"))
        if isinstance(learner, str) and learner in WITH_OWN_SIZES:
            defaults |= {"n_trees": None, "min_samples_leaf": None}  # The library has its own.
        if given.get("model") is not None:
            defaults |= {"vary": ("influence",), "cutoff": "half"}
        if given.get("space"):
            defaults["vary"] = ("columns", "settings")
        if given.get("max_evaluations"):
            defaults.pop("generations", None)  # The budget ends the search.
        return defaults

    @property
    def settings_space(self) -> Mapping[str, tuple[Any, ...]]:
        if "settings" not in self.search.vary:
            return {}
        return self.search.space or self.model.default_space

    @property
    def search_tolerance(self) -> float:
        """The accuracy that a strategy may give up."""
        given = self.goal.accuracy_tolerance
        return self.genetic.epsilon if given is None else given

    def acting(self) -> dict[str, Any]:
        """Return the settings that have a value, and that this strategy and this learner read."""
        idle = {name for entry in STRATEGIES.values() for name in entry.uses}
        idle -= set(self.search.entry.uses)
        if not self.model.is_one_of(*FORESTS, *WITH_OWN_SIZES):
            idle |= {"n_trees", "min_samples_leaf"}
        return {
            name: value
            for name, value in values_of(self).items()
            if name not in idle and value is not None
            if not (isinstance(value, tuple | dict) and not value)
        }

    def unused(self) -> Iterator[Notice]:
        """Warn of each setting of breeding, or budget, that was changed to no effect."""
        values, acting = values_of(self), self.acting()
        for name in "tournament_size", *_BREEDING, "max_evaluations":
            if name not in acting and values[name] != declared(Settings)[name].default:
                user = next(key for key, entry in STRATEGIES.items() if name in entry.uses)
                message = (
                    f"The setting {name} has no effect on the strategy {self.search.strategy!r}. "
                    f"Choose {user!r} to use it."
                )
                yield Notice("unused_setting", None, message)


def settings_from(**given: Any) -> Settings:
    return build(Settings, **given)
