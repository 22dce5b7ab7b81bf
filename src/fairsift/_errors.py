"""What we tell users when something is wrong, or worth knowing."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class FairsiftError(Exception):
    """Any failure whose message names the cause and the fix."""


class InputError(FairsiftError, ValueError):
    """The data or the settings cannot be used as they are."""


class FairsiftWarning(UserWarning):
    """Something about the data that may change how a result should be read."""


@dataclass(frozen=True)
class Notice:
    """A warning as plain data: one entry of a JSON document's `warnings`."""

    code: str
    column: str | None
    message: str


def suggestion(wanted: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the nearest known name, or lists some when none is near."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(wanted.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from {', '.join(map(repr, names[:most]))}{rest}."
