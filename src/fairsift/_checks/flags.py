"""Columns that were plainly made from one categorical column."""

import re
from collections.abc import Sequence

import numpy as np

from fairsift._config.options import names_text
from fairsift._errors import Notice, quoted
from fairsift._io.table.columns import Column, Table


def dummy_notices(table: Table, together: Sequence[Sequence[str]] = ()) -> list[Notice]:
    """For yes-or-no columns whose names begin alike, and of which no row has two."""
    grouped = {name for names in together for name in names}
    by_prefix: dict[str, dict[str, np.ndarray]] = {}
    for column in table.columns:
        if column.name not in grouped and (is_on := _as_flags(column)) is not None:
            for mark in re.finditer(r"[_=.:\- ]+", column.name):
                by_prefix.setdefault(column.name[: mark.start()], {})[column.name] = is_on
    notices = []
    for prefix in sorted(by_prefix, key=len):
        members = {name: flags for name, flags in by_prefix[prefix].items() if name not in grouped}
        counts = np.sum(list(members.values()), axis=0)
        # Rare flags may well never meet, so the set must cover many of the rows.
        if len(members) > 1 and counts.max() == 1 and counts.mean() > 0.3:
            grouped.update(members)
            message = (
                f"{quoted(list(members))} look like the dummies of one column. To keep or drop "
                f"them as one, add --together {names_text(list(members))!r}."
            )
            notices.append(Notice("dummies", next(iter(members)), message))
    return notices


def _as_flags(column: Column) -> np.ndarray | None:
    if column.is_categorical:
        is_flag = [level.lower() for level in column.levels] in (["false", "true"], ["0", "1"])
    else:
        is_flag = bool(((column.values == 0) | (column.values == 1)).all())
    return column.values == 1 if is_flag else None
