"""Intersectional groups, made by crossing sensitive attributes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Attribute
from fairsift._io.table.limits import MAX_GROUPS

# Enough for four attributes: the crossing of them all, and their six pairs.
MOST_INTERSECTIONS = 7
# The limit on rows times groups in an intersection of estimated groups, which is 240 MB of floats.
MOST_PROBABILITIES = 30_000_000


def intersections(attributes: Sequence[Attribute]) -> list[Attribute]:
    """Cross all the attributes, and then each pair of them.

    Only the first MOST_INTERSECTIONS crossings are tried. One is left out if it has a single group,
    or more than MAX_GROUPS.
    """
    crossings = [tuple(attributes)] if len(attributes) > 2 else []
    crossings += combinations(attributes, 2)
    crossed = [_crossed(parts) for parts in crossings[:MOST_INTERSECTIONS]]
    return [each for each in crossed if each and 1 < len(each.groups) <= MAX_GROUPS]


def _crossed(parts: Sequence[Attribute]) -> Attribute | None:
    """Build an attribute with a group for each combination of the parts' groups that occurs.

    A row's group is unknown if it is unknown in any part.
    """
    name = " & ".join(part.name for part in parts)
    references = [part.reference for part in parts if part.reference is not None]
    reference = " & ".join(references) if len(references) == len(parts) else None
    if any(part.probabilities is not None for part in parts):
        crossed = _multiplied(parts)
        return crossed and replace(crossed, name=name, reference=reference)
    known = np.flatnonzero(np.all([part.codes >= 0 for part in parts], axis=0))
    found: Ints = np.zeros(len(known), dtype=np.intp)
    for part in parts:
        keys = found * len(part.groups) + part.codes[known]
        _, examples, found = np.unique(keys, return_index=True, return_inverse=True)
    codes = np.full(len(parts[0].codes), -1)
    codes[known] = found
    names = (" & ".join(part.groups[part.codes[row]] for part in parts) for row in known[examples])
    return Attribute(name, tuple(names), codes, reference=reference)


def _multiplied(parts: Sequence[Attribute]) -> Attribute | None:
    """Cross attributes by multiplying their probabilities, which assumes independence.

    Returns None if that gives no group, or too many.
    """
    n_rows = len(parts[0].codes)
    found: list[tuple[tuple[str, ...], Floats]] = [((), np.ones(n_rows))]
    for part in parts:
        before, found = found, []
        for (names, shares), (place, group) in product(before, enumerate(part.groups)):
            if (both := shares * part.share_in(place)).any():
                found.append(((*names, group), both))
            if len(found) > min(MAX_GROUPS, MOST_PROBABILITIES // max(1, n_rows)):
                return None
    if not found:
        return None
    probabilities = np.column_stack([shares for _, shares in found])
    groups = tuple(" & ".join(names) for names, _ in found)
    return Attribute("", groups, probabilities.argmax(axis=1), probabilities=probabilities)
