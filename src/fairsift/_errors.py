"""The exceptions and warnings that users see, and helpers that word their messages."""

import inspect
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches


class FairsiftError(Exception):
    """Any failure whose message names the cause and the fix.

    Examples
    --------
    >>> issubclass(InputError, FairsiftError)
    True
    """


class InputError(FairsiftError, ValueError):
    """The data or the settings cannot be used as they are.

    Examples
    --------
    >>> fairsift.select(loans, target="repayd", favourable="yes", sensitive="group")
    Traceback (most recent call last):
    fairsift._errors.InputError: There is no column 'repayd'. Did you mean 'repaid'?
    """


class FairsiftWarning(UserWarning):
    """Something about the data that may change how a result should be read.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("ignore", FairsiftWarning)
    """


@dataclass(frozen=True)
class Notice:
    """A warning as plain data: one entry of a JSON document's `warnings`."""

    code: str
    column: str | None
    message: str


def warn(notices: Iterable[Notice]) -> None:
    """Issue each notice as a `FairsiftWarning`, attributed to the caller's own line of code."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("fairsift."):
        frame, level = frame.f_back, level + 1
    for notice in notices:
        warnings.warn(notice.message, FairsiftWarning, stacklevel=level)


def suggestion(wanted: str, known: Iterable[str], most: int = 12) -> str:
    """Return a sentence that suggests the nearest known name, or lists some if none is near."""
    names = list(known)
    by_folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(wanted.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {quoted(names, most)}."


def quoted(names: Sequence[str], most: int = 8) -> str:
    """List at most `most` names in quotes, as in "'a', 'b' and 3 more"."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def with_and(items: Sequence[str]) -> str:
    """Join the items as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
