"""A study's methods: how each selects columns, and how its selection is judged."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from fairsift._config.settings import RunSettings, learner_of, settings_from
from fairsift._errors import InputError, suggestion
from fairsift._models.learner import Learner
from fairsift._models.settings import LearnerSettings
from fairsift._search.settings import STRATEGY_NAMES

ALL_FEATURES = "all-features"

_LEARNER_KEYS = ("learner", *(field.name for field in fields(LearnerSettings)))
_JUDGE_KEYS = (*_LEARNER_KEYS, "approval_rate")


@dataclass(frozen=True)
class Judge:
    """The final learner. With an approval rate, that replaces the learner's cut-off."""

    learner: Learner
    approval_rate: float | None = None

    @property
    def identity(self) -> str:
        rate = "" if self.approval_rate is None else f", approval rate {self.approval_rate}"
        return self.learner.identity + rate


@dataclass(frozen=True)
class Method:
    """`settings` is None for the method that keeps every column."""

    name: str
    settings: RunSettings | None
    judge: Judge

    def description(self) -> dict[str, Any]:
        """What decides the selection.

        Defaults are left out, so that results outlive the arrival of a new setting.
        """
        if self.settings is None:
            return {"strategy": ALL_FEATURES}
        defaults = dict(_flat(RunSettings()))
        changed = {
            key: value
            for key, value in _flat(self.settings)
            if value != defaults[key] and key not in _LEARNER_KEYS
        }
        learner = learner_of(self.settings).identity
        return {"strategy": self.settings.strategy, "learner": learner, **changed}


def judge_from(table: Mapping[str, Any], key: str = "judge") -> Judge:
    """What the table leaves out is the paper's, whatever the default strategy may be."""
    settings = _settings(key, table, _JUDGE_KEYS, {"strategy": "lgaffs"})
    return Judge(learner_of(settings), settings.approval_rate)


def method_from(
    name: str, table: Mapping[str, Any], *, scale_neighbours: bool, judge: Judge | None = None
) -> Method:
    """The strategy is the one of the method's own name, unless the table names another."""
    key = f"methods.{name}"
    choices = {setting: value for setting, value in table.items() if setting != "strategy"}
    strategy, known = table.get("strategy", name), (ALL_FEATURES, *STRATEGY_NAMES)
    if strategy not in known:
        fault = f"there is no strategy {strategy!r}" if "strategy" in table else "it is missing"
        raise InputError(f"{key}.strategy: {fault}. {suggestion(str(strategy), known)}")
    if strategy == ALL_FEATURES:
        own = judge_from(choices, key)
        return Method(name, None, judge or own)
    allowed = [setting for setting, _ in _flat(RunSettings()) if setting != "seed"]
    given = {"strategy": strategy, "scale_neighbours": scale_neighbours}
    settings = _settings(key, choices, allowed, given)
    return Method(name, settings, judge or Judge(learner_of(settings), settings.approval_rate))


def _settings(
    key: str, table: Mapping[str, Any], allowed: Sequence[str], given: Mapping[str, Any]
) -> RunSettings:
    defaults = dict(_flat(RunSettings()))
    for name, value in table.items():
        if name not in allowed:
            raise InputError(f"{key}.{name}: there is no such key. {suggestion(name, allowed)}")
        if isinstance(value, bool) != isinstance(defaults[name], bool):
            wanted = "cannot be" if isinstance(value, bool) else "must be"
            raise InputError(f"{key}.{name}: it {wanted} true or false.")
    if fault := _fault({**given, **table}):
        # The checks speak of settings in words, so find the key without which the fault goes.
        for name in table:
            if _fault({**given, **{k: v for k, v in table.items() if k != name}}) != fault:
                raise InputError(f"{key}.{name}: {fault}")
        raise InputError(f"{key}: {fault}")
    return settings_from(**{**given, **table})


def _fault(choices: Mapping[str, Any]) -> str | None:
    try:
        learner_of(settings_from(**choices))
    except InputError as error:
        return str(error)
    return None


def _flat(settings: Any) -> Iterator[tuple[str, Any]]:
    for field in fields(settings):
        value = getattr(settings, field.name)
        if is_dataclass(value):
            yield from _flat(value)
        else:
            yield field.name, value
