"""Strategies by name."""

from collections.abc import Callable

from fairsift._errors import InputError, suggestion
from fairsift._search.settings import SearchSettings
from fairsift._strategies.forward import Forward
from fairsift._strategies.genetic import Genetic
from fairsift._strategies.random_search import RandomSearch
from fairsift._strategies.ranking import Ranking
from fairsift._strategies.strategy import Strategy
from fairsift._strategies.surrogate import Surrogate

ACCURACY_ALONE = Ranking()


def _nsga2(settings: SearchSettings) -> Strategy:
    from fairsift._strategies.nsga2 import Nsga2  # pymoo is slow to import.

    return Nsga2(settings)


STRATEGIES: dict[str, Callable[[SearchSettings], Strategy]] = {
    "lgaffs": lambda settings: Genetic(settings, Ranking.lexicographic(settings)),
    "forward": lambda settings: Forward(ACCURACY_ALONE),
    "fair-forward": lambda settings: Forward(Ranking.lexicographic(settings)),
    "nsga2": _nsga2,
    "accuracy-ga": lambda settings: Genetic(settings, ACCURACY_ALONE),
    "random": RandomSearch,
    "surrogate": Surrogate,
}


def make_strategy(name: str, settings: SearchSettings) -> Strategy:
    if not isinstance(name, str) or name not in STRATEGIES:
        raise InputError(f"There is no strategy {name!r}. {suggestion(str(name), STRATEGIES)}")
    return STRATEGIES[name](settings)
