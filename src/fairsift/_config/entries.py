"""The entries of the settings that Python gives as dicts, such as `reference={"race": "White"}`.

A dict already says which part is the attribute and which is the group, so it becomes these records
and is never parsed. A flag's text, such as "race=White", stays text until the table is known,
because a name may itself hold "=" or ":".
"""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairsift._config.declaration import SettingError, listed, texts


def names_in(text: str) -> list[str]:
    """Split "A,B" into names. A name that holds a comma goes in double quotes."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def names_text(names: Sequence[str]) -> str:
    """Join names with commas, so that `names_in` returns them again."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


class Entry:
    """An entry prints as its flag's value, for messages and for the command that repeats a run."""

    def __repr__(self) -> str:
        return repr(str(self))


@dataclass(frozen=True, repr=False)
class NamedGroup(Entry):
    """One group of a sensitive attribute, for `reference` or `focus`."""

    attribute: str
    group: str

    def __str__(self) -> str:
        return f"{self.attribute}={self.group}"


@dataclass(frozen=True, repr=False)
class Merge(Entry):
    """The `old` groups of an attribute count as the one group `new`."""

    attribute: str
    new: str
    old: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.attribute}:{self.new}={names_text(self.old)}"


@dataclass(frozen=True, repr=False)
class ProbabilityColumns(Entry):
    """`pairs` holds each group of an estimated attribute, with the column of its probability."""

    attribute: str
    pairs: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return f"{self.attribute}:{names_text(['='.join(pair) for pair in self.pairs])}"


@dataclass(frozen=True, repr=False)
class MissingCode(Entry):
    """A value that means "missing" in one column."""

    column: str
    code: str

    def __str__(self) -> str:
        return f"{self.column}={self.code}"


def named_groups(given: Any) -> tuple[str | NamedGroup, ...]:
    if not isinstance(given, Mapping):
        return texts(given)
    return tuple(NamedGroup(str(attribute), str(group)) for attribute, group in given.items())


def merges(given: Any) -> tuple[str | Merge, ...]:
    if not isinstance(given, Mapping):
        return texts(given)
    if not all(
        isinstance(each, Mapping) and all(map(listed, each.values())) for each in given.values()
    ):
        raise SettingError('Write merge={"race": {"Other": ["A", "B"]}}.', "merge")
    return tuple(
        Merge(str(attribute), str(new), texts(old))
        for attribute, by_name in given.items()
        for new, old in by_name.items()
    )


def probability_columns(given: Any) -> tuple[str | ProbabilityColumns, ...]:
    if not isinstance(given, Mapping):
        return texts(given)
    # The command that repeats the run could not express a name with a colon.
    if not all(isinstance(each, Mapping) and ":" not in str(key) for key, each in given.items()):
        form = '{"race": {"Black": "p_black", "White": "p_white"}}'
        fault = f'Write sensitive_probabilities={form}, with no ":" in an attribute\'s name.'
        raise SettingError(fault, "sensitive_probabilities")
    return tuple(
        ProbabilityColumns(str(attribute), tuple((str(g), str(c)) for g, c in columns.items()))
        for attribute, columns in given.items()
    )


def missing_codes(given: Any) -> tuple[str | MissingCode, ...]:
    if not isinstance(given, Mapping):
        return texts(given)
    return tuple(
        MissingCode(str(column), str(code))
        for column, codes in given.items()
        for code in listed(codes)
    )
