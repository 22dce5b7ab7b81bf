"""Declare settings, and validate what a user gives against their declarations.

A setting is a field of a frozen dataclass. Its annotation holds its type and range, and `setting`
holds its default, its help and its other spellings. A class may instead be made of such classes,
whose settings then count as its own.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from annotated_types import Ge, Interval

from fairsift._errors import InputError, suggestion

Count = Annotated[int, Ge(1)]
Several = Annotated[int, Ge(2)]
Natural = Annotated[int, Ge(0)]
Amount = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, le=1)]
Part = Annotated[float, Interval(gt=0, lt=1)]

_IN_WORDS = {
    Count: "a whole number of at least 1",
    Several: "a whole number of at least 2",
    Natural: "a whole number of at least 0",
    Amount: "a number of at least 0",
    Share: "a number from 0 to 1",
    Part: "a number between 0 and 1, as 0.7 is",
    int: "a whole number",
    bool: "true or false",
    str: "text",
}
_T = TypeVar("_T")


class SettingError(InputError):
    """A setting has an invalid value. `name` is the setting at fault."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Declared:
    """The declaration of one setting.

    `kind` is the annotation without its None, and the first of `flags` is the usual one. `parse`
    turns what users write into a value, and `write` turns one item of that value back into text. A
    flag that `negates` sets the value to False. A setting that takes a value may be set to False by
    a second flag, and `off` holds that flag and its help.
    """

    name: str
    kind: Any
    default: Any
    help: str
    metavar: str | None
    flags: tuple[str, ...]
    panel: str | None = None
    aliases: tuple[str, ...] = ()
    noun: str | None = None
    negates: bool = False
    off: tuple[str, str] | None = None
    parse: Callable[[Any], Any] | None = None
    write: Callable[[Any], str] = str
    names_columns: bool = False

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()

    @property
    def is_repeated(self) -> bool:
        return get_origin(self.kind) in (tuple, Mapping)

    def checked(self, value: Any) -> Any:
        """Parse a value and validate it with pydantic, or raise a `SettingError`."""
        from pydantic import TypeAdapter, ValidationError

        if type(value).__module__ == "numpy" and value.ndim == 0:
            value = value.item()
        if self.off and value is False:
            return value
        if self.parse:
            value = self.parse(value)
        if self.kind is Any:
            return value
        if self.choices and value not in self.choices:
            fix = suggestion(str(value), self.choices)
            raise SettingError(f"There is no {self.name} {value!r}. {fix}", self.name)
        try:
            return TypeAdapter(self.kind).validate_python(value, strict=True)
        except ValidationError as error:
            wanted = _IN_WORDS.get(self.kind)
            fault = f"must be {wanted}" if wanted else f"is wrong ({error.errors()[0]['msg']})"
            subject = f"{self.noun or self.name} ({self.flags[0]})"
            raise SettingError(f"{subject} {fault}, but it is {value!r}.", self.name) from None


def setting(default: Any, metavar: str | None, text: str, *flags: str, **more: Any) -> Any:
    """Declare a dataclass field as a setting.

    Without `flags`, the flag is the setting's name. `more` holds other fields of `Declared`.
    """
    metadata = {"help": text, "metavar": metavar, "flags": flags, **more}
    if isinstance(default, dict):
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@cache
def declared(settings_class: type) -> dict[str, Declared]:
    """Return a class's settings by name, including those of the classes that it is made of."""
    found: dict[str, Declared] = {}
    for each in fields(settings_class):
        kind: Any = each.type
        if not each.metadata:
            found |= declared(kind)
            continue
        if get_origin(kind) in (Union, UnionType):
            kind = next(option for option in get_args(kind) if option is not NoneType)
        flags = each.metadata["flags"] or (f"--{each.name.replace('_', '-')}",)
        default = {} if each.default is MISSING else each.default
        found[each.name] = Declared(each.name, kind, default, **{**each.metadata, "flags": flags})
    return found


def spellings(*classes: type) -> dict[str, Declared]:
    """Map each name and alias of a setting of these classes to its declaration."""
    settings = [each for settings_class in classes for each in declared(settings_class).values()]
    return {word: each for each in settings for word in (each.name, *each.aliases)}


def checked(settings_class: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the given values, and key them by their settings' names. None means the default."""
    known = spellings(settings_class)
    values: dict[str, Any] = {}
    for word, value in given.items():
        if word not in known:
            raise SettingError(f"There is no setting {word!r}. {suggestion(word, known)}", word)
        if value is not None:
            name = known[word].name
            if name in values:
                raise SettingError(f"{word} is another name for {name}. Give it once.", word)
            values[name] = known[word].checked(value)
    return values


def build(settings_class: type[_T], **given: Any) -> _T:
    """Validate the keywords, fill in the defaults, and construct the class with its parts."""
    values = checked(settings_class, given)
    defaults_for: Any = getattr(settings_class, "defaults_for", lambda _: {})
    return _assembled(settings_class, defaults_for(values) | values)


def _assembled(settings_class: Any, values: Mapping[str, Any]) -> Any:
    own = {name: values[name] for name in declared(settings_class) if name in values}
    parts = {
        each.name: _assembled(each.type, own)
        for each in fields(settings_class)
        if not each.metadata
    }
    return settings_class(**(parts or own))


def values_of(settings: Any) -> dict[str, Any]:
    """Return the values of the settings by name, with those of any parts in the same dict."""
    values: dict[str, Any] = {}
    for each in fields(settings):
        value = getattr(settings, each.name)
        values |= {each.name: value} if each.metadata else values_of(value)
    return values


def listed(value: Any) -> list[Any]:
    """Turn None, one item or several items into a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, listed(value)))
