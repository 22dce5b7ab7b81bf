"""The settings that decide a search's answer."""

from ast import literal_eval
from collections.abc import Callable, Mapping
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
)
from fairsift._errors import Notice, suggestion
from fairsift._scores import FAIRNESS_MEASURES

LEVERS = ("columns", "weights", "settings")
_SIZE = ("population_size", "generations")
_BREEDING = ("min_p", "max_p", "crossover_probability", "mutation_probability")
_GENETIC = (*_SIZE, *_BREEDING, "tournament_size")
_GOAL = ("measures", "priority", "epsilon")
_RANKING = (*_GOAL, "fair_rank_epsilon")


@dataclass(frozen=True)
class StrategyEntry:
    """`maker` is in `_strategies`, and takes the settings. `defaults` replace the paper's.

    One that has more `levers` than the columns gets the details of each trial too.
    """

    maker: str
    uses: tuple[str, ...]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    levers: tuple[str, ...] = ("columns",)
    # Raise this when the same seed and settings would give another answer.
    revision: int = 1


STRATEGIES = {
    "lgaffs": StrategyEntry("genetic:lgaffs", (*_GENETIC, *_RANKING, "fair_win_epsilon")),
    "forward": StrategyEntry("forward:on_accuracy", ()),
    "fair-forward": StrategyEntry("forward:lexicographic", (*_RANKING, "fair_win_epsilon")),
    "nsga2": StrategyEntry("nsga2:Nsga2", (*_SIZE, *_BREEDING, *_RANKING)),
    "accuracy-ga": StrategyEntry("genetic:on_accuracy", _GENETIC),
    "random": StrategyEntry("random_search:RandomSearch", (*_SIZE, *_RANKING, "max_evaluations")),
    "surrogate": StrategyEntry(
        "surrogate:Surrogate",
        (*_SIZE, *_GOAL, "max_evaluations", "vary", "space", "screening"),
        {"population_size": 32, "generations": 12, "min_samples_leaf": 5, "cutoff": "prior"},
        LEVERS,
        revision=2,
    ),
}
DEFAULT_STRATEGY, PAPER_STRATEGY = "surrogate", "lgaffs"
FORESTS = ("forest", "sklearn-forest")
BOOSTERS = ("lightgbm", "xgboost", "catboost")
LEARNER_NAMES = (*FORESTS, "logistic", "boosting", *BOOSTERS)
_FOREST_SPACE = {"min_samples_leaf": (1, 5, 20, 50), "max_depth": (6, 12)}
_LEAVES, _RATES = (7, 15, 31, 63), (0.03, 0.1)
DEFAULT_SPACES: dict[str, dict[str, tuple[Any, ...]]] = {
    "forest": _FOREST_SPACE,
    "sklearn-forest": _FOREST_SPACE,
    "logistic": {"C": (0.003, 0.03, 0.3, 3.0)},
    "boosting": {"max_leaf_nodes": _LEAVES, "learning_rate": _RATES, "min_samples_leaf": (20, 100)},
    "lightgbm": {"num_leaves": _LEAVES, "learning_rate": _RATES, "min_child_samples": (20, 100)},
    "xgboost": {"max_depth": (2, 4, 6), "learning_rate": _RATES, "min_child_weight": (1, 20)},
    "catboost": {"depth": (3, 6, 8), "l2_leaf_reg": (3, 30)},
}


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
    if isinstance(given, str) and given not in LEARNER_NAMES and ":" not in given:
        fix = suggestion(given, LEARNER_NAMES)
        if given.endswith(".py"):
            fix = f"Name the model in that file too, as {given}:NAME."
        raise SettingError(f"There is no learner {given!r}. {fix}", "learner")
    return given


def _levers(given: Any) -> tuple[str, ...]:
    named = [word.strip().lower() for text in texts(given) for word in text.split(",")]
    for name in set(named) - {*LEVERS, ""}:
        raise SettingError(f"There is no lever {name!r}. {suggestion(name, LEVERS)}", "vary")
    return tuple(lever for lever in LEVERS if lever in named) or LEVERS[:1]


def _value(text: str) -> Any:
    """As Python would read it, or else as text."""
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _value_text(value: Any) -> str:
    return value if isinstance(value, str) and _value(value) == value else repr(value)


def _pairs(name: str, given: Any, read: Callable[[str], Any]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return dict(given)
    pairs = [text.partition("=") for text in texts(given)]
    for text in (key for key, sign, _ in pairs if not (key and sign)):
        raise SettingError(f"Write --{name} KEY=VALUE, and not {text!r}.", name)
    return {key.strip(): read(value.strip()) for key, _, value in pairs}


def _space(given: Any) -> dict[str, tuple[Any, ...]]:
    def values(text: str) -> list[Any]:
        whole = _value(f"[{text}]")
        return whole if isinstance(whole, list) else [_value(w.strip()) for w in text.split(",")]

    space = {
        key: tuple(map(_plain, listed(v))) for key, v in _pairs("space", given, values).items()
    }
    for key in (key for key, choices in space.items() if not choices):
        raise SettingError(
            f"The space gives {key!r} no value. Name some, or leave it out.", "space"
        )
    return space


def _plain(value: Any) -> Any:
    """A candidate's settings are hashed and logged, which only such values allow."""
    value = value.item() if type(value).__module__ == "numpy" and value.ndim == 0 else value
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        fault = f"The space takes numbers, texts, None and lists of those, and not {value!r}."
        raise SettingError(fault, "space")
    return value


_search = partial(setting, panel="Search")
_model = partial(setting, panel="Learner")
_genetic = partial(setting, panel="Genetic algorithm (--strategy lgaffs)")


@dataclass(frozen=True)
class Settings:
    """The defaults here are the paper's. `settings_from` adds those of the strategy."""

    strategy: Literal[tuple(STRATEGIES)] = _search(DEFAULT_STRATEGY, "NAME", "How to search.")  # type: ignore[valid-type]
    vary: tuple[str, ...] = _search(
        LEVERS[:1], "LEVERS", f"What may change: some of {','.join(LEVERS)}.", parse=_levers
    )
    space: Mapping[str, tuple[Any, ...]] = _search(
        {},
        "KEY=A,B",
        "The values that a setting of the learner may take, for --vary settings.",
        parse=_space,
        write=lambda values: ",".join(map(repr, values)),
    )
    objective: Literal["gaps", "impact-ratio"] = _search(
        "gaps", "NAME", "Narrow the gaps, or raise the lowest adverse impact ratio."
    )
    accuracy: Literal["gmean", "auc"] = _search("gmean", "NAME", "The accuracy that must hold.")
    screening: bool = _search(
        True,
        None,
        "Score every candidate on all rows, however many.",
        "--no-screening",
        negates=True,
    )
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
        f"The model to fit: {', '.join(LEARNER_NAMES)}, FILE.py:NAME or MODULE:NAME.",
        aliases=("estimator",),
        parse=_learner,
    )
    params: Mapping[str, Any] = _model(
        {},
        "KEY=VALUE",
        "A setting of the learner, under its own name.",
        "--param",
        aliases=("param",),
        parse=lambda given: _pairs("param", given, _value),
        write=_value_text,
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
    coding: Literal["auto", "one-hot", "integer", "native"] = _model(
        "auto", "NAME", "How the learner is given categories; auto is native if it can, or one-hot."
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
        self._check_levers()
        for name in set(self.priority) - set(self.measures):
            fix = "Add it to measures, or take it out of priority."
            fault = f"priority names {name!r}, which measures leaves out. {fix}"
            raise SettingError(fault, "priority")

    def _check_levers(self) -> None:
        levers, advice = STRATEGIES[self.strategy].levers, f"Choose {DEFAULT_STRATEGY!r} for that."
        for lever in (lever for lever in self.vary if lever not in levers):
            raise SettingError(
                f"The strategy {self.strategy!r} cannot vary {lever}. {advice}", "vary"
            )
        for name in ("objective", "accuracy") if len(levers) == 1 else ():
            if (value := getattr(self, name)) != getattr(Settings, name):
                fault = f"The strategy {self.strategy!r} cannot search with the {name} {value!r}."
                raise SettingError(f"{fault} {advice}", name)
        if self.space and "settings" not in self.vary:
            raise SettingError("A space acts only if settings vary. Add them to --vary.", "space")
        if "settings" in self.vary and not self.settings_space:
            fix = "Say which values each may take, as in --space max_depth=3,6 (space=)."
            raise SettingError(f"Your own learner's settings have no default space. {fix}", "space")

    @property
    def settings_space(self) -> Mapping[str, tuple[Any, ...]]:
        """A setting that the user fixed is no part of the default space."""
        default = DEFAULT_SPACES.get(self.learner, {}) if isinstance(self.learner, str) else {}
        default = {name: values for name, values in default.items() if name not in self.params}
        return (self.space or default) if "settings" in self.vary else {}

    @staticmethod
    def defaults_for(given: Mapping[str, Any]) -> dict[str, Any]:
        defaults = dict(STRATEGIES[given.get("strategy", DEFAULT_STRATEGY)].defaults)
        if isinstance(given.get("learner"), str) and given["learner"] in BOOSTERS:
            defaults |= {"n_trees": None, "min_samples_leaf": None}  # The library has its own.
        if given.get("space"):
            defaults["vary"] = ("columns", "settings")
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
        if not (isinstance(self.learner, str) and self.learner in (*FORESTS, *BOOSTERS)):
            idle |= {"n_trees", "min_samples_leaf"}
        values = {name: getattr(self, name) for name in declared(Settings) if name not in idle}
        return {
            name: value
            for name, value in values.items()
            if value is not None and not (isinstance(value, tuple | dict) and not value)
        }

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
