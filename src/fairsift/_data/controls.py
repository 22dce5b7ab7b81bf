"""Controls: the columns in which rows must be alike for an audit's adjusted gaps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Table

# The limits on a regression's columns, and on its rows times columns, which is 400 MB of floats.
MOST_TERMS, MOST_CELLS = 500, 50_000_000


class Control(NamedTuple):
    """A control's numbers, or its categories' codes, with NaN where it is blank.

    A column of only two numbers counts as categorical, which changes no fit.
    """

    name: str
    values: Floats
    is_categorical: bool


def read_controls(
    table: Table, names: Sequence[str], rows: Ints, prediction: str
) -> tuple[list[Control], list[Notice]]:
    """Read the controls of these rows, with a warning about the rows that lack any of them."""
    controls = []
    for name in dict.fromkeys(table.column(name).name for name in names):
        if name == prediction:
            raise InputError(f"{name!r} is the column that is audited, so it cannot be a control.")
        column = table.column(name).take(rows)
        values = np.where(column.missing | np.isinf(column.values), np.nan, column.values)
        controls.append(Control(name, values, column.is_categorical or column.distinct <= 2))
    blank = {each.name: np.isnan(each.values) for each in controls if np.isnan(each.values).any()}
    if not blank:
        return controls, []
    lost = int(np.any([*blank.values()], axis=0).sum())
    if lost == len(rows):
        raise InputError(f"No row has every control. Check the blanks in {quoted([*blank])}.")
    message = (
        f"{lost:,} of the {len(rows):,} rows are blank in a control ({quoted([*blank])}). They are "
        "left out of the adjusted figures, and of the crude ones beside them."
    )
    return controls, [Notice("blank_control", next(iter(blank)), message)]


def design_of(controls: Sequence[Control], rows: Ints, n_groups: int) -> tuple[Floats, list[str]]:
    """Return the design matrix of these rows, and the name of each column's control.

    It has an intercept, each number standardised, and a dummy for each category but the first.
    Raises if it would be too large with the dummies of `n_groups` beside it.
    """
    levels = {c.name: np.unique(c.values[rows])[1:] for c in controls if c.is_categorical}
    sources = ["", *(c.name for c in controls for _ in levels.get(c.name, [None]))]
    n_terms, most = len(sources) + n_groups, min(MOST_TERMS, MOST_CELLS // len(rows))
    if n_terms > most:
        widest = max(levels, key=lambda name: len(levels[name]), default=None)
        cause = f" {widest!r} has {len(levels[widest]) + 1:,} values." if widest else ""
        raise InputError(
            f"The controls and the groups make {n_terms:,} terms, and the limit for these rows is "
            f"{most:,}.{cause} Give --control fewer columns or coarser ones, or merge groups."
        )
    parts = [np.ones(len(rows))]
    for control in controls:
        values = control.values[rows]
        if control.is_categorical:
            parts.append(1.0 * (values[:, None] == levels[control.name]))
        else:
            parts.append((values - values.mean()) / (values.std() or 1))
    return np.column_stack(parts), sources
