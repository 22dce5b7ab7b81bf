"""An outcome as classes."""

from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.rules import favourable_rows, labels_of
from fairsift._errors import InputError
from fairsift._io.table.columns import Column
from fairsift._io.table.labels import as_categorical

MOST_CLASSES = 100
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row's position in `classes`. The favourable class, if one was named, is the second.

    `merged` says that a rule put several values into one class.
    """

    classes: tuple[str, ...]
    labels: Ints
    has_favourable: bool = False
    merged: bool = False


def outcome_from(target: Column, favourable: str | None) -> Outcome:
    """From a column without missing values."""
    labelled = as_categorical(target)
    present, labels = np.unique(labelled.values, return_inverse=True)
    classes = tuple(labelled.levels[level] for level in present)
    if len(classes) < 2:
        raise InputError(
            f"The outcome {target.name!r} has only the value {classes[0]!r}, so no column can "
            "matter to it. Check that this is the right column."
        )
    if favourable is not None:
        chosen = favourable_rows(target, favourable)
        if len(classes) > 2:
            return Outcome((f"not {favourable}", favourable), chosen.astype(np.intp), True, True)
        second = labels[chosen.argmax()]
        return Outcome((classes[1 - second], classes[second]), chosen.astype(np.intp), True)
    if len(classes) > min(MOST_CLASSES, len(labels) // 2):
        example = f"={classes[0]}" if target.is_categorical else f">={classes[len(classes) // 2]}"
        raise InputError(
            f"The outcome {target.name!r} has {len(classes):,} values in {len(labels):,} rows, too "
            "many to take as classes. To split it in two, give the favourable value as a rule, "
            f"such as {example!r}."
        )
    return Outcome(classes, labels)


def rows_with_outcome(target: Column, weight: Column | None = None) -> Ints:
    """Those of no weight count for nothing, so they go too."""
    is_weightless = weight is not None and not weight.is_categorical and weight.values == 0
    rows = np.flatnonzero(~(target.missing | is_weightless))
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Importances need at least {FEWEST_ROWS} rows with a value of {target.name!r}, and "
            f"here are {len(rows)}{' that have any weight' if weight else ''}. Bring more rows."
        )
    return rows


def any_split(target: Column) -> str:
    """A rule that splits any outcome in two, for building a problem whose outcome is not read."""
    return "=" + labels_of(target.take(np.flatnonzero(~target.missing)[:1]))[0]
