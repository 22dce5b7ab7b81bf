"""What a user can tell us about a file. Light to import, for the command line's sake."""

from collections.abc import Mapping
from dataclasses import dataclass, field

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left as None is inferred.

    `skip` is the number of lines above the table. `header` says whether the table's first line
    names the columns. `sheet` is a name, or a position counted from 1. `missing` holds texts that
    stand for a missing value in any column, and `kinds` maps column names to kinds.
    """

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    skip: int | None = None
    missing: tuple[str, ...] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
