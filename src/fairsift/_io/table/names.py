"""Make column names unique, and find a column by the name that a user typed."""

from collections.abc import Sequence

from fairsift._errors import InputError, suggestion
from fairsift._scoring import fold


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """Return the name that equals `wanted`, or else the only one that does so after `fold`."""
    if wanted in names:
        return wanted
    folded = fold(wanted)
    matches = [name for name in names if fold(name) == folded]
    return matches[0] if len(matches) == 1 else None


def find_name(wanted: str, names: Sequence[str]) -> str:
    found = match_name(wanted, names)
    if found is None:
        raise InputError(f"There is no column {wanted!r}. {suggestion(wanted, names)}")
    return found


def distinct_names(names: Sequence[str]) -> list[str]:
    """Append `_2`, `_3` and so on to each repeat of a name."""
    taken = set(names)
    repeats: dict[str, int] = {}
    result = []
    for name in names:
        new_name = name
        if name in repeats:
            while new_name in taken:
                repeats[name] += 1
                new_name = f"{name}_{repeats[name]}"
            taken.add(new_name)
        repeats.setdefault(name, 1)
        result.append(new_name)
    return result
