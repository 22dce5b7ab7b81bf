"""A study's methods: how each selects columns, and how its selection is judged."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from fairsift._config.declaration import SettingError, declared, spellings, values_of
from fairsift._config.learner import LearnerSettings
from fairsift._config.settings import PAPER_STRATEGY, STRATEGIES, Settings, settings_from
from fairsift._errors import InputError, suggestion
from fairsift._models.learner import Learner
from fairsift._models.named import make_learner

ALL_FEATURES = "all-features"

_LEARNER_KEYS = list(declared(LearnerSettings))


@dataclass(frozen=True)
class Judge:
    """The final learner, which is fitted on the selected columns and scored on the outer fold.

    An approval rate, if given, replaces the learner's cut-off.
    """

    learner: Learner
    approval_rate: float | None = None

    @property
    def identity(self) -> str:
        rate = "" if self.approval_rate is None else f", approval rate {self.approval_rate}"
        return self.learner.identity + rate


@dataclass(frozen=True)
class Method:
    """A way to select columns, and its judge. `settings` is None if it keeps every column."""

    name: str
    settings: Settings | None
    judge: Judge

    def description(self) -> dict[str, Any]:
        """Return the settings that determine the selection.

        The declared defaults are the paper's, which never change. They are left out, so that stored
        results stay valid when a new setting is added.
        """
        if self.settings is None:
            return {"strategy": ALL_FEATURES}
        changed = {
            name: value
            for name, value in values_of(self.settings).items()
            if value != declared(Settings)[name].default and name not in _LEARNER_KEYS
        }
        learner = make_learner(self.settings.model).identity
        return {"strategy": self.settings.search.strategy, "learner": learner, **changed}


def judge_from(table: Mapping[str, Any], key: str = "judge") -> Judge:
    """Build a judge from its table. Settings that the table leaves out are the paper's."""
    allowed = (*_LEARNER_KEYS, "approval_rate")
    return _method(key, table, allowed, strategy=PAPER_STRATEGY)[1]


def method_from(
    name: str, table: Mapping[str, Any], *, scale_neighbours: bool, judge: Judge | None = None
) -> Method:
    """Build a method from its table. The strategy is the method's name, unless the table gives one.

    The study's own `judge`, if there is one, replaces the method's learner as the final learner.
    """
    key = f"methods.{name}"
    choices = {setting: value for setting, value in table.items() if setting != "strategy"}
    strategy, known = table.get("strategy", name), (ALL_FEATURES, *STRATEGIES)
    if strategy not in known:
        fault = f"there is no strategy {strategy!r}" if "strategy" in table else "it is missing"
        raise InputError(f"{key}.strategy: {fault}. {suggestion(str(strategy), known)}")
    if strategy == ALL_FEATURES:
        own = judge_from(choices, key)
        return Method(name, None, judge or own)
    given = {"strategy": strategy, "scale_neighbours": scale_neighbours}
    settings, own = _method(key, choices, declared(Settings), **given)
    return Method(name, settings, judge or own)


def _method(
    key: str, table: Mapping[str, Any], allowed: Collection[str], **given: Any
) -> tuple[Settings, Judge]:
    """Check a table's keys, and build its settings and judge. `given` supplies defaults."""
    known = {word: each for word, each in spellings(Settings).items() if each.name in allowed}
    for word, value in table.items():
        if word not in known:
            raise InputError(f"{key}.{word}: there is no such key. {suggestion(word, allowed)}")
        if isinstance(value, bool) != (known[word].kind is bool):
            wanted = "cannot be" if isinstance(value, bool) else "must be"
            raise InputError(f"{key}.{word}: it {wanted} true or false.")
    if table.get("learner") == "boosting":
        # In format 1 of the study file, "boosting" implies one-hot coding.
        given["coding"] = "one-hot"
    try:
        settings = settings_from(**{**given, **table})
        return settings, Judge(make_learner(settings.model), settings.goal.approval_rate)
    except SettingError as error:
        raise InputError(f"{key}.{error.name}: {error}") from None
