"""Detecting binary columns that are the dummies (one-hot coding) of one categorical variable."""

import re
from collections.abc import Sequence

import numpy as np

from fairsift._arrays import Bools
from fairsift._config.entries import names_text
from fairsift._data.problem import Attribute
from fairsift._errors import Notice, quoted
from fairsift._io.table.columns import Column, Table
from fairsift._scoring import label_key

_NO_AND_YES = (["0", "1"], ["false", "true"], ["no", "yes"], ["n", "y"])
_MARKS = r"[_=.:\- ]+"
# Two flags of one set may both be true, as when people tick two boxes, but in at most this share of
# the rows expected if they were independent. The share is a judgement.
_MOST_OVERLAP = 0.25
# The square root of a Poisson count has a standard error of about 0.5, so a difference of 2.5
# between the roots of the expected and the observed count is five standard errors.
_BEYOND_CHANCE = 2.5


def dummy_notices(table: Table, together: Sequence[Sequence[str]] = ()) -> list[Notice]:
    """Warn of binary columns that share a name prefix and are mutually exclusive.

    Columns that are already in a set of `together` are skipped.
    """
    grouped = {name for names in together for name in names}
    by_prefix: dict[str, dict[str, np.ndarray]] = {}
    for column in table.columns:
        if column.name not in grouped and (is_on := _as_flags(column)) is not None:
            for mark in re.finditer(_MARKS, column.name):
                by_prefix.setdefault(column.name[: mark.start()], {})[column.name] = is_on
    notices = []
    for prefix in sorted(by_prefix, key=len):
        members = {name: flags for name, flags in by_prefix[prefix].items() if name not in grouped}
        counts = np.sum(list(members.values()), axis=0)
        # Rare flags can be mutually exclusive by chance, so the set must cover over 30% of the
        # rows.
        if len(members) > 1 and counts.max() == 1 and counts.mean() > 0.3:
            grouped.update(members)
            message = (
                f"{quoted(list(members))} look like the dummies of one column. To keep or drop "
                f"them as one, add --together {names_text(list(members))!r}."
            )
            notices.append(Notice("dummies", next(iter(members)), message))
    return notices


def siblings_of(attribute: Attribute, table: Table) -> list[str]:
    """Name the other dummies of the same variable, if the attribute is itself a dummy.

    They are the binary columns that are seldom true together with it. That must be beyond chance,
    unless their names share its prefix.
    """
    members = _flagged(attribute)
    if members is None or attribute.column is None:
        return []
    flags = {c.name: _as_flags(c) for c in table.columns if c.name != attribute.column}
    others = {name: is_on for name, is_on in flags.items() if is_on is not None and is_on.any()}
    prefix, found = _prefix(attribute.column), set()
    # Take the most common flags first. Each one found joins `members`, which gives the test of a
    # rarer flag more rows to work with.
    for name in sorted(others, key=lambda name: -others[name].sum()):
        met, by_chance = (members & others[name]).sum(), members.mean() * others[name].sum()
        is_sure = np.sqrt(by_chance) - np.sqrt(met) >= _BEYOND_CHANCE
        if met <= _MOST_OVERLAP * by_chance and (is_sure or (prefix and _prefix(name) == prefix)):
            found.add(name)
            members = members | others[name]
    return [name for name in table.names if name in found]


def _prefix(name: str) -> str:
    first, *rest = re.split(_MARKS, name, maxsplit=1)
    return first if rest else ""


def _flagged(attribute: Attribute) -> Bools | None:
    """Return a mask of the rows where a yes-or-no attribute is yes, or None for any other.

    Its groups may be the column's own values, or come from a rule such as "flag=1".
    """
    if len(attribute.groups) != 2:
        return None
    first = attribute.groups[0].removeprefix(str(attribute.column))
    value = label_key(first.lstrip("!<>="))
    for no, yes in _NO_AND_YES:
        if value in (no, yes):
            is_opposite = first.startswith(("!=", ">", "<")) and not first.startswith((">=", "<="))
            return attribute.codes == (0 if (value == yes) != is_opposite else 1)
    return None


def _as_flags(column: Column) -> Bools | None:
    """Return a yes-or-no column as booleans, or None for any other column."""
    if column.is_categorical:
        is_flag = [level.lower() for level in column.levels] in _NO_AND_YES
    else:
        is_flag = bool(((column.values == 0) | (column.values == 1) | column.missing).all())
    return column.values == 1 if is_flag else None
