"""The strategies' names and settings. Light to import, for the command line's sake."""

import math
from dataclasses import dataclass, field

from fairsift._checks import check_count, check_number
from fairsift._errors import InputError, Notice
from fairsift._search.preferences import Preferences

STRATEGY_NAMES = (
    "lgaffs",
    "forward",
    "fair-forward",
    "nsga2",
    "accuracy-ga",
    "random",
    "surrogate",
)
DEFAULT_STRATEGY = "surrogate"
PAPER_STRATEGY = "lgaffs"
GENETIC_STRATEGIES = ("lgaffs", "nsga2", "accuracy-ga")
SURROGATE_ROUNDS, SURROGATE_ROUND_SIZE = 12, 32

_BREEDING = ("tournament_size", "min_p", "max_p", "crossover_probability", "mutation_probability")


@dataclass(frozen=True)
class SearchSettings:
    """The defaults are the paper's. `generations` counts the first population too.

    `max_evaluations` is the budget of `random` and `surrogate`.
    """

    population_size: int = 100
    generations: int = 50
    tournament_size: int = 2
    min_p: float = 0.1
    max_p: float = 0.5
    crossover_probability: float = 0.9
    mutation_probability: float = 0.05
    epsilon: float = 0.01
    fair_win_epsilon: float = 1.0
    fair_rank_epsilon: float = 1.0
    max_evaluations: int | None = None
    preferences: Preferences = field(default_factory=Preferences)

    def __post_init__(self) -> None:
        check_count("population_size", self.population_size, least=2)
        check_count("generations", self.generations, least=1)
        check_count("tournament_size", self.tournament_size, least=1)
        if self.max_evaluations is not None:
            check_count("max_evaluations", self.max_evaluations, least=1)
        for name in ("min_p", "max_p", "crossover_probability", "mutation_probability", "epsilon"):
            check_number(name, getattr(self, name))
        for name in ("fair_win_epsilon", "fair_rank_epsilon"):
            check_number(name, getattr(self, name), most=math.inf)
        for lower, upper in (("min_p", "max_p"), ("tournament_size", "population_size")):
            if getattr(self, lower) > getattr(self, upper):
                raise InputError(
                    f"{lower} ({getattr(self, lower)}) must not be above "
                    f"{upper} ({getattr(self, upper)}). Change one of them."
                )

    @property
    def accuracy_tolerance(self) -> float:
        """The `gmean` that may be given up for fairness."""
        wanted = self.preferences.accuracy_tolerance
        return self.epsilon if wanted is None else wanted


def own_size(strategy: str, max_evaluations: int | None) -> dict[str, int]:
    """The strategy's defaults, where they are not the paper's."""
    if strategy != "surrogate":
        return {}
    rounds = {} if max_evaluations else {"generations": SURROGATE_ROUNDS}
    return {"population_size": SURROGATE_ROUND_SIZE, **rounds}


def unused_settings(strategy: str, settings: SearchSettings) -> tuple[Notice, ...]:
    """A warning for each setting of the genetic algorithm that was changed to no effect."""
    if strategy in GENETIC_STRATEGIES:
        return ()
    advice = f"has no effect on the strategy {strategy!r}. Choose {PAPER_STRATEGY!r} to use it."
    return tuple(
        Notice("unused_setting", None, f"The setting {name} {advice}")
        for name in _BREEDING
        if getattr(settings, name) != getattr(SearchSettings, name)
    )
