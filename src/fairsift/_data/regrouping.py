"""Groups merged into one, and the group that the others are compared with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._config.options import names_in
from fairsift._data.problem import Attribute
from fairsift._errors import InputError, suggestion
from fairsift._io.table.labels import label_key
from fairsift._io.table.names import fold

_FORMS = {"--merge": "ATTRIBUTE:NEW=OLD,OLD", "--reference": "ATTRIBUTE=GROUP"}


def regrouped(
    attributes: Sequence[Attribute], merges: Sequence[str], references: Sequence[str]
) -> tuple[Attribute, ...]:
    """Merges come first, in their order, so a merged group can be the reference."""
    found = list(attributes)
    for text in merges:
        place, rest = _addressed(found, "--merge", text, ":")
        found[place] = _merged(found[place], rest, text)
    for text in references:
        place, rest = _addressed(found, "--reference", text, "=")
        attribute = found[place]
        group = attribute.groups[_position(attribute, rest, "--reference")]
        if attribute.reference not in (None, group):
            raise InputError(f"--reference names two groups of {attribute.name!r}. Give one.")
        found[place] = replace(attribute, reference=group)
    return tuple(found)


def _addressed(attributes: Sequence[Attribute], flag: str, text: str, sign: str) -> tuple[int, str]:
    """The attribute that the text begins with, and what follows. A name may hold the sign."""
    cuts = [place for place, letter in enumerate(text) if letter == sign]
    if not cuts:
        raise InputError(f"Write {flag} {_FORMS[flag]}, and not {text!r}.")
    for names in [a.name for a in attributes], [a.column or a.name for a in attributes]:
        folded = [*map(fold, names)]
        for cut in reversed(cuts):
            if folded.count(fold(text[:cut])) == 1:
                return folded.index(fold(text[:cut])), text[cut + 1 :].strip()
    wanted = text[: cuts[0]].strip()
    fix = suggestion(wanted, [attribute.name for attribute in attributes])
    raise InputError(f"{flag} names {wanted!r}, which is no sensitive attribute. {fix}")


def _find(attribute: Attribute, group: str) -> int | None:
    keys = [*map(label_key, attribute.groups)]
    # The group of the rule sex=Female is also known as Female.
    spellings = label_key(group), label_key(f"{attribute.column}={group}")
    return next((keys.index(key) for key in spellings if key in keys), None)


def _position(attribute: Attribute, group: str, flag: str) -> int:
    position = _find(attribute, group)
    if position is None:
        fix = suggestion(group, attribute.groups)
        raise InputError(f"{flag} names {group!r}, which is no group of {attribute.name!r}. {fix}")
    return position


def _merged(attribute: Attribute, rest: str, text: str) -> Attribute:
    readings = [
        (rest[:cut].strip(), [name.strip() for name in names_in(rest[cut + 1 :])])
        for cut, letter in enumerate(rest)
        if letter == "=" and rest[:cut].strip() and rest[cut + 1 :].strip()
    ]
    if not readings:
        raise InputError(f"Write --merge {_FORMS['--merge']}, and not {text!r}.")
    # A group such as ">=65" holds the sign itself.
    sound = (r for r in readings if all(_find(attribute, old) is not None for old in r[1]))
    new, olds = next(sound, readings[0])
    members = {_position(attribute, old, "--merge") for old in olds}
    members |= {_find(attribute, new)} - {None}  # type: ignore[arg-type]
    renamed = [new if g in members else group for g, group in enumerate(attribute.groups)]
    groups = tuple(dict.fromkeys(renamed))
    if len(groups) < 2:
        raise InputError(f"--merge {text!r} leaves one group, and two are needed to compare.")
    recode = np.array([*map(groups.index, renamed), -1], np.int32)
    chances = attribute.chances
    if chances is not None:
        chances = np.column_stack(
            [chances[:, recode[:-1] == g].sum(axis=1) for g in range(len(groups))]
        )
    return replace(attribute, groups=groups, codes=recode[attribute.codes], chances=chances)
