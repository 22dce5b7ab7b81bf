"""What a job is asked to do, and the command or the call that asks it again."""

import inspect
import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairsift._config.declaration import (
    Declared,
    SettingError,
    build,
    declared,
    spellings,
    values_of,
)
from fairsift._config.options import ReadOptions, Roles, Scored
from fairsift._config.running import Design, Execution
from fairsift._config.settings import Settings
from fairsift._errors import suggestion

# The settings that each job takes, beside those for reading files.
SELECT_SETTINGS = tuple(
    name for owner in (Roles, Execution, Design, Settings) for name in declared(owner)
)
_REVIEW_SETTINGS = (
    *("target", "favourable", "sensitive", "exclude", "keep_sensitive", "weight", "person"),
    *("where", "reference", "merge", "count_unlabelled", "sensitive_probabilities"),
    *("approved", "lower_is_better", "approval_rate", "scale_neighbours", "out"),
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
    """All that a user can say to a job. What the job does not take stays at its default."""

    roles: Roles = field(default_factory=Roles)
    scored: Scored = field(default_factory=Scored)
    settings: Settings = field(default_factory=Settings)
    design: Design = field(default_factory=Design)
    execution: Execution = field(default_factory=Execution)
    reading: ReadOptions = field(default_factory=ReadOptions)

    defaults_for = staticmethod(Settings.defaults_for)


def request_from(given: Mapping[str, Any], takes: Collection[str]) -> Request:
    """From keywords, which may name the settings in `takes` and those for reading files."""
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
    """Return the data and the changed settings as a command's words, or None for Python objects."""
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
    """Those that acted, and are not at their default."""
    values, defaults = values_of(group), {}
    if isinstance(group, Settings):
        values = group.acting()
        defaults = Settings.defaults_for(values)
    owner: type = type(group)
    for name, each in declared(owner).items():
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
    """A frame is written as its argument's name."""
    if _is_path(value):
        return repr(os.fspath(value))
    return name if name in ("data", "test") else written(value)


def written(value: Any) -> str:
    """On one line and whole, and without the address that a function's own repr has."""
    if hasattr(value, "__qualname__"):
        return value.__name__
    shortens = "N_CHAR_MAX" in inspect.signature(value.__repr__).parameters  # As scikit-learn does.
    text = value.__repr__(N_CHAR_MAX=100_000) if shortens else repr(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", re.sub(r"\n +", " ", text))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
