"""Numbers and dates that stand for a missing value, such as -999."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from fairsift._arrays import Floats, Ints
from fairsift._errors import Notice, with_and
from fairsift._io.table.columns import Column
from fairsift._io.table.labels import label_text, parse_value

# Runs of nines with their neighbours for "refused" and "not asked", and the ends of integer types.
_CODE = re.compile(
    r"-1|-?(?:[789]|9+[6-9]|99+\.9+|(?:66+6|77+|88+))|-1111+|-3276[78]|32767|65535|-?214748364[78]"
)
# These are codes even in the midst of real values, if enough rows hold them.
_NINES = [sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (1, -1)] + [-99.0]
_DATES = np.array(["0001-01-01", "1899-12-30", "1900-01-01", "9999-12-31"], dtype="datetime64[D]")
# The share of rows at which a code counts, if it lies far from other values and if it does not.
_FAR_SHARE, _SPIKE_SHARE = 0.01, 0.04
_SAMPLE = 5000


def without_codes(column: Column, codes: Sequence[str]) -> Column:
    """Numbers or dates with the user's codes as missing, however the cells spelt them."""
    values = [value for code in codes if (value := parse_value(code, column)) is not None]
    column.values[np.isin(column.values, values)] = np.nan
    return column


def sentinel_notices(column: Column, model: Column | None = None) -> list[Notice]:
    """Codes that `model` holds too were warned of when it was read.

    A model without rows is an estimator's record of its columns, and `fit` has warned already.
    """
    if column.is_categorical or (model is not None and not len(model.values)):
        return []
    found = _date_codes(column.values) if column.kind == "date" else _number_codes(column.values)
    if model is not None:
        found = [code for code in found if code not in model.values]
    if not found:
        return []
    spelt = pl.Series(found).cast(pl.Int32).cast(pl.Date) if column.kind == "date" else found
    codes = [label_text(code) for code in spelt]
    message = (
        f"Column {column.name!r} holds {with_and(codes)} in "
        f"{np.isin(column.values, found).sum():,} of its rows, which may be a code for a missing "
        f"value. If so, pass {' '.join(f'--missing {code}' for code in codes)}, or in Python "
        "replace it with NaN."
    )
    return [Notice("sentinel", column.name, message)]


def _date_codes(days: Floats) -> list[float]:
    least = max(3, _FAR_SHARE * len(days))
    codes = _DATES.astype(np.float64).tolist()
    return [code for code in codes if least <= (days == code).sum() < len(days)]


def _number_codes(values: Floats) -> list[float]:
    # Most columns are cleared without sorting them.
    ends = np.fmin.reduce(values), np.fmax.reduce(values)
    sample = values[:: 1 + len(values) // _SAMPLE]
    suspects = [end for end in ends if _is_code(end) and not _ends_a_run(end, values)]
    if not suspects and np.isin(sample, _NINES).mean() < _SPIKE_SHARE / 2:
        return []
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    low = _outlying(distinct, counts)
    high = _outlying(distinct[low:][::-1], counts[low:][::-1])
    found = {*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()}
    for position in np.flatnonzero(np.isin(distinct, _NINES)):
        near = np.r_[counts[:position][-10:], counts[position + 1 :][:10]]
        if len(near) >= 10 and _is_spike(counts[position], near, len(values)):
            found.add(float(distinct[position]))
    # Prices end in nines too.
    others = [label_text(value) for value in np.setdiff1d(distinct[:100], list(found))]
    if sum(text.endswith("9") for text in others) > len(others) / 2:
        return sorted(code for code in found if code < 0)
    return sorted(found)


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(label_text(value)) is not None


def _ends_a_run(end: float, values: Floats) -> bool:
    """As 999 does among row numbers."""
    return end > 0 and np.count_nonzero(values == end) == np.count_nonzero(values == end - 1) == 1


def _outlying(distinct: Floats, counts: Ints) -> int:
    """How many of the first values are codes that stand apart from all the others."""
    most = next((i for i, value in enumerate(distinct) if not _is_code(value)), 0)
    for n in range(most, 0, -1):
        codes, rest, rows = distinct[:n], distinct[n:], counts[:n].sum()
        size = np.abs(codes).max()
        if len(rest) == 1 and size < 99:
            continue
        gap, spread = abs(rest[0] - codes[-1]), abs(rest[-1] - rest[0])
        is_common = rows >= max(3, _FAR_SHARE * counts.sum())
        if codes.max() < 0 <= rest.min():
            # A scale may well run from -1 to 1.
            apart = size >= 99 or (is_common and (gap > 1 or len(rest) > 4))
        elif size < 9 or (size < 99 and (0 < codes[0] < rest[0] or rows > counts.sum() / 4)):
            apart = False
        else:
            step = np.abs(np.diff(rest)).min() if len(rest) > 1 else 0
            apart = gap >= 2 * step and (
                (abs(rest[0] - codes[0]) >= spread and is_common)
                or (gap >= 5 * spread > 0 and size >= 999 and len(rest) > 10)
                or _is_spike(rows, counts[n : n + 3], counts.sum())
            )
        if apart:
            return n
    return 0


def _is_spike(rows: int, near: Ints, n_rows: int) -> bool:
    return bool(rows >= max(_SPIKE_SHARE * n_rows, 3 * near.max(), 5))
