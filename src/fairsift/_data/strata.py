"""Strata: the jobs, sites or years within which an audit compares groups."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Ints
from fairsift._errors import InputError, Notice, quoted
from fairsift._io.table.columns import Column
from fairsift._io.table.labels import as_categorical

# More strata than this are refused. The limit is a judgement.
MOST_STRATA = 20_000
BLANK = "(blank)"


class Strata(NamedTuple):
    """The strata's `names`, and in `codes` each row's position among them."""

    names: tuple[str, ...]
    codes: Ints


def strata_of(columns: Sequence[Column]) -> Strata:
    """Make a stratum of each combination of values that occurs in the columns.

    A missing value counts as a value of its own, and sorts last.
    """
    labelled = [*map(as_categorical, columns)]
    codes: Ints = np.zeros(len(columns[0].values), dtype=np.intp)
    for column in labelled:
        width = len(column.levels) + 1
        keys = codes * width + column.values % width
        _, examples, codes = np.unique(keys, return_index=True, return_inverse=True)
    if len(examples) > MOST_STRATA:
        raise InputError(
            f"{quoted([column.name for column in columns])} would make {len(examples):,} strata, "
            f"and the limit is {MOST_STRATA:,}. Give --within fewer columns, or coarser ones."
        )
    labels = [np.array([*each.levels, BLANK], object)[each.values[examples]] for each in labelled]
    return Strata(tuple(map(" & ".join, zip(*labels, strict=True))), codes)


def blank_notices(columns: Sequence[Column]) -> list[Notice]:
    """Warn of each stratifying column that has missing values."""
    notices = []
    for column in columns:
        if count := int(column.missing.sum()):
            message = (
                f"{column.name!r} is blank in {count:,} of the rows. They are compared with each "
                f"other, under the name {BLANK}, although they may not be alike."
            )
            notices.append(Notice("blank_stratum", column.name, message))
    return notices
