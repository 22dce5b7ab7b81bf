"""The choices that decide a search's answer. Light to import, for the command line's sake."""

from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from fairsift._checks import check_count, check_number
from fairsift._errors import InputError
from fairsift._models.settings import LearnerSettings
from fairsift._search.preferences import Preferences
from fairsift._search.settings import DEFAULT_STRATEGY, PAPER_STRATEGY, SearchSettings, own_size

if TYPE_CHECKING:
    from fairsift._models.learner import Learner

DEFAULT_HOLDOUT = 0.3

_PAPER_LEARNER = LearnerSettings(n_trees=100, min_samples_leaf=1, cutoff="half", coding="one-hot")
# Strategies whose learner is not the paper's, unless the user says otherwise.
_LEARNER_OF_STRATEGY: dict[str, LearnerSettings] = {
    "surrogate": replace(_PAPER_LEARNER, min_samples_leaf=5, cutoff="prior"),
}


@dataclass(frozen=True)
class RunSettings:
    """The defaults here are the paper's; those that users get come from `settings_from`.

    `learner` is a name or a scikit-learn classifier. Its four settings are None until
    `learner_settings` takes them from the strategy.
    """

    seed: int = 0
    strategy: str = PAPER_STRATEGY
    search: SearchSettings = field(default_factory=SearchSettings)
    folds: int = 3
    learner: Any = "forest"
    n_trees: int | None = None
    min_samples_leaf: int | None = None
    cutoff: str | None = None
    coding: str | None = None
    scale_neighbours: bool = True
    approval_rate: float | None = None

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, least=0)
        check_count("The number of folds", self.folds, least=2)
        if self.approval_rate is not None:
            check_number("The approval rate", self.approval_rate)
            if self.approval_rate in (0, 1):
                raise InputError("The approval rate must lie between 0 and 1, as 0.7 does.")


def settings_from(**choices: Any) -> RunSettings:
    """From the fields of `RunSettings`, `SearchSettings` and `Preferences`, side by side.

    None stands for the default, which may depend on the strategy.
    """
    given = {name: value for name, value in choices.items() if value is not None}
    strategy = given.setdefault("strategy", DEFAULT_STRATEGY)
    given = own_size(strategy, given.get("max_evaluations")) | given

    def take(kind: type) -> dict[str, Any]:
        return {f.name: given.pop(f.name) for f in fields(kind) if f.name in given}

    search = SearchSettings(preferences=Preferences(**take(Preferences)), **take(SearchSettings))
    return RunSettings(search=search, **given)


def learner_settings(settings: RunSettings) -> LearnerSettings:
    """The user's own choices, and the strategy's for the rest."""
    chosen = {f.name: getattr(settings, f.name) for f in fields(LearnerSettings)}
    defaults = _LEARNER_OF_STRATEGY.get(settings.strategy, _PAPER_LEARNER)
    return replace(defaults, **{name: value for name, value in chosen.items() if value is not None})


def learner_of(settings: RunSettings) -> "Learner":
    from fairsift._models.registry import make_learner

    return make_learner(settings.learner, learner_settings(settings))
