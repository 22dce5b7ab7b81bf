"""The request that a job receives, and the command or Python call that repeats it."""

import inspect
import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairsift._config.declaration import (
    Declared,
    Part,
    SettingError,
    build,
    declared,
    setting,
    spellings,
    values_of,
)
from fairsift._config.options import ReadOptions, Roles, Scored
from fairsift._config.running import Design, Execution
from fairsift._config.settings import Settings
from fairsift._errors import suggestion

# These are the settings that each job takes, besides those for reading files.
SELECT_SETTINGS = tuple(
    name
    for settings_class in (Roles, Execution, Design, Settings)
    for name in declared(settings_class)
)
_REVIEW_SETTINGS = (
    *("target", "favourable", "sensitive", "exclude", "keep_sensitive", "weight", "person"),
    *("where", "reference", "merge", "count_unlabelled", "sensitive_probabilities"),
    *("approved", "lower_is_better", "approval_rate", "scale_neighbours", "out"),
    *("amount", "exposure", "loss"),
)
AUDIT_SETTINGS = (
    *(name for name in declared(Scored) if name != "alternative_score"),
    *_REVIEW_SETTINGS,
)
COMPARE_SETTINGS = (
    *("current_score", "alternative_score", *_REVIEW_SETTINGS),
    *("objective", "focus", "priority", "accuracy", "accuracy_tolerance", "seed"),
)
CHECK_SETTINGS = ("out", "where", "count_unlabelled", "person", "seed")


@dataclass(frozen=True)
class Request:
    """All the settings that a job can be given. Those that it does not take keep their defaults."""

    roles: Roles = field(default_factory=Roles)
    scored: Scored = field(default_factory=Scored)
    settings: Settings = field(default_factory=Settings)
    design: Design = field(default_factory=Design)
    execution: Execution = field(default_factory=Execution)
    reading: ReadOptions = field(default_factory=ReadOptions)

    defaults_for = staticmethod(Settings.defaults_for)


@dataclass(frozen=True)
class Policy:
    """Another cut-off for a finished run's models, given as it is given to `select`."""

    cutoff: Part | None = setting(
        None,
        "P",
        "In place of the signed cut-off: approve as many as the baseline does above this "
        "probability.",
        noun="The cut-off",
    )
    approval_rate: Part | None = setting(
        None,
        "R",
        "In place of the signed cut-off: approve this share of rows like the training rows.",
        noun="The approval rate",
    )

    def __post_init__(self) -> None:
        if self.cutoff is not None and self.approval_rate is not None:
            fault = "--cutoff and --approval-rate both set the cut-off. Give only one."
            raise SettingError(fault, "cutoff")


def request_from(given: Mapping[str, Any], takes: Collection[str]) -> Request:
    """Build a request from keywords, for the settings in `takes` and for reading files."""
    names = {*takes, *declared(ReadOptions)}
    known = [word for word, each in spellings(Request).items() if each.name in names]
    for word in given:
        if word not in known:
            here = " here" if word in spellings(Request) else ""
            fault = f"There is no setting {word!r}{here}. {suggestion(word, known)}"
            raise SettingError(fault, word)
    return build(Request, **given)


def replay_text(job: str, data: Any, *groups: Any) -> str:
    """Return the POSIX shell command that repeats a job or, if there is none, the Python call."""
    if words := replay_words(data, *groups):
        return shlex.join(["fairsift", job, *words])
    return f"fairsift.{job}({', '.join(replay_arguments(data, *groups))})"


def replay_words(data: Any, *groups: Any) -> list[str] | None:
    """Return the data and changed settings as shell words, or None for a Python object."""
    changed = [pair for group in groups for pair in changed_settings(group)]
    if not (_is_path(data) and all(each.kind is not Any or _is_path(v) for each, v in changed)):
        return None
    path = os.fspath(data)
    words = [word for each, value in changed for word in _flag(each, value)]
    return [*words, "--", path] if path.startswith("-") and path != "-" else [path, *words]


def replay_arguments(data: Any, *groups: Any) -> list[str]:
    """Return the data and the changed settings as the arguments of a Python call."""
    changed = [pair for group in groups for pair in changed_settings(group)]
    keywords = [f"{each.name}={_argument(each.name, value)}" for each, value in changed]
    return [_argument("data", data), *keywords]


def changed_settings(group: Any) -> Iterator[tuple[Declared, Any]]:
    """Yield each setting that has an effect and is not at its default, with its value."""
    values, defaults = values_of(group), {}
    if isinstance(group, Settings):
        values = group.acting()
        defaults = Settings.defaults_for(values)
    settings_class: type = type(group)
    for name, each in declared(settings_class).items():
        value = values.get(name)
        is_plain = isinstance(value, str | int | float | tuple | dict)
        if value is not None and not (is_plain and value == defaults.get(name, each.default)):
            yield each, value


def _flag(each: Declared, value: Any) -> list[str]:
    flag = each.flags[0]
    if each.kind is bool:
        on, _, off = flag.partition("/")
        return [off if off and not value else on]
    if each.off and value is False:
        return [each.off[0]]
    if isinstance(value, Mapping):
        texts = [f"{key}={each.write(item)}" for key, item in value.items()]
    else:
        texts = [*map(each.write, value if isinstance(value, tuple) else [value])]
    return [word for text in texts for word in (flag, text)]


def _argument(name: str, value: Any) -> str:
    """Write a value as a Python argument. A frame is written as the argument's own name."""
    if _is_path(value):
        return repr(os.fspath(value))
    return name if name in ("data", "test") else written(value)


def written(value: Any) -> str:
    """Return a value's full repr on one line, without memory addresses that would vary."""
    if hasattr(value, "__qualname__"):
        return value.__name__
    # scikit-learn shortens a long repr unless it is given this parameter.
    shortens = "N_CHAR_MAX" in inspect.signature(value.__repr__).parameters
    text = value.__repr__(N_CHAR_MAX=100_000) if shortens else repr(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", re.sub(r"\n +", " ", text))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
