"""Strategies by name."""

from collections.abc import Callable

from fairsift._errors import InputError, suggestion
from fairsift._search.forward import Forward
from fairsift._search.genetic import Genetic
from fairsift._search.random_search import RandomSearch
from fairsift._search.ranking import Ranking
from fairsift._search.seam import Strategy
from fairsift._search.settings import SearchSettings
from fairsift._search.surrogate import Surrogate

ACCURACY_ALONE = Ranking()


def _nsga2(settings: SearchSettings) -> Strategy:
    from fairsift._search.nsga2 import Nsga2  # pymoo is slow to import.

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
