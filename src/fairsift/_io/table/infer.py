"""Infer the types of a table's columns together, and detect sentinel values such as -999.

The columns are typed together because one can settle another's decimal mark or order of dates.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from fairsift._arrays import Floats, Ints
from fairsift._config.entries import MissingCode
from fairsift._errors import InputError, Notice, with_and
from fairsift._io.table.codes import blanked, coded_rows, codes_for
from fairsift._io.table.columns import KINDS, Column, Kind, Table
from fairsift._io.table.dates import days_from
from fairsift._io.table.labels import spelt_like
from fairsift._io.table.names import find_name, match_name
from fairsift._io.table.numbers import as_floats
from fairsift._io.table.text import AmbiguousError, Hints, Inferred, infer_text, spelt_as
from fairsift._scoring import DURATION_UNIT, MICROSECONDS_A_DAY, is_known_unit, label_text

# This is called with a column's name and an ambiguity that no other column settles. It returns a
# decimal mark, or raises an error.
LastResort: TypeAlias = Callable[[str, AmbiguousError], str]
# This matches the usual sentinels: runs of nines, their neighbours that surveys use for "refused"
# and "not asked", and the limits of integer types.
_CODE = re.compile(
    r"-1|-?(?:[789]|9+[6-9]|99+\.9+|(?:66+6|77+|88+))|-1111+|-3276[78]|32767|65535|-?214748364[78]"
)
# These count as sentinels even within the range of real values, if enough rows hold them.
_NINES = [sign * (10.0**digits - 1) for digits in range(3, 10) for sign in (1, -1)] + [-99.0]
_DATES = np.array(["0001-01-01", "1899-12-30", "1900-01-01", "9999-12-31"], dtype="datetime64[D]")
# A sentinel must fill `_FAR_SHARE` of the rows if it lies far from the other values, and
# `_SPIKE_SHARE` if it does not. These and the other thresholds for sentinels are heuristics, with
# no recorded measurement behind them. They decide only whether there is a warning.
_FAR_SHARE, _SPIKE_SHARE = 0.01, 0.04
_SAMPLE = 5000


def infer_columns(
    cells: Mapping[str, pl.Series],
    hints: Hints,
    last_resort: LastResort,
    kinds: Mapping[str, str] | None = None,
    like: Table | None = None,
    missing: Sequence[str | MissingCode] = (),
) -> list[Inferred]:
    """Infer each column's type. `missing` holds the user's codes for missing values.

    A column that `like` also has takes its name, its kind and the spelling of its labels from that
    template.
    """
    templates = _templates(list(cells), like)
    wanted = _wanted_kinds(list(cells), kinds or {}, strict=like is None)
    done: dict[str, Inferred] = {}
    undecided: dict[str, tuple[Hints, AmbiguousError]] = {}
    names = list(cells)
    codes = {n: codes_for(n, missing, names, hints.value_labels.get(n, {})) for n in names}
    for name, series in cells.items():
        kind = templates[name].kind if name in templates else wanted.get(name)
        own = replace(hints, kind=kind, missing=tuple(codes[name]))
        try:
            done[name] = infer_column(name, series, own)
        except AmbiguousError as ambiguity:
            undecided[name] = own, ambiguity

    settled = [inferred.column for inferred in done.values()]
    for name, (own, error) in undecided.items():
        template = [templates[name]] if name in templates else []
        witnesses = (settled, template, like.columns if like else ())
        choice = next((c for w in witnesses if (c := _agreed(w, error.about)) is not None), None)
        if choice is None:
            choice = last_resort(name, error)
        if isinstance(choice, bool):
            done[name] = infer_column(name, cells[name], replace(own, day_first=choice))
        else:
            done[name] = infer_column(name, cells[name], replace(own, decimal=choice))
    for name, one in done.items():
        column = _counting_codes(one, nameless(cells[name]), codes[name])
        one.notices.extend(sentinel_notices(column, templates.get(name)))
        ranges = hints.missing_ranges.get(name, ())
        known = *codes[name], *(label_text(first) for first, last in ranges if first == last)
        column = one.column if hints.keeps_codes else column
        done[name] = replace(
            one, column=replace(column, missing_codes=known, missing_ranges=ranges)
        )
    return [_like_template(done[name], templates.get(name)) for name in cells]


def infer_column(name: str, series: pl.Series, hints: Hints) -> Inferred:
    series = nameless(series)
    dtype = series.dtype
    if hints.kind is None and (dtype == pl.Boolean or isinstance(dtype, pl.Categorical | pl.Enum)):
        hints = replace(hints, kind="categorical")
    if dtype == pl.Boolean and hints.kind == "numeric":
        series = series.cast(pl.Int8)
    column = _typed(name, series)
    if column is None or hints.kind not in (None, column.kind):
        if column is not None:
            hints = replace(hints, spelt_by_us=frozenset({name}))
        inferred = infer_text(name, as_text(series), hints)
    else:
        inferred = Inferred(column)
    return without_infinities(inferred)


def nameless(series: pl.Series) -> pl.Series:
    """Remove a series' name, because Polars takes a name such as `*` or `^a$` for a pattern."""
    return series.alias("")


def as_text(series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if dtype == pl.Boolean:
        return series.cast(pl.String).str.to_titlecase()
    if dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Null):
        return series.cast(pl.String)
    series = series.cast(pl.String).cast(pl.Float64) if dtype == pl.Float32 else series
    texts = [None if value is None else label_text(value) for value in series.to_list()]
    return pl.Series(series.name, texts, dtype=pl.String)


def without_infinities(inferred: Inferred) -> Inferred:
    """Make infinities missing, since most learners refuse them."""
    column = inferred.column
    infinite = np.isinf(column.values)
    if not infinite.any():
        return inferred
    message = (
        f"Column {column.name!r} is infinite in {infinite.sum():,} of its cells, which count as "
        "missing. Replace them with a large number to keep their order."
    )
    return replace(
        inferred,
        column=replace(column, values=np.where(infinite, np.nan, column.values)),
        notices=[*inferred.notices, Notice("infinite_value", column.name, message)],
    )


def _typed(name: str, series: pl.Series) -> Column | None:
    """Convert a series of numbers, dates or durations, or return None for any other."""
    dtype = series.dtype
    if dtype == pl.Date:
        return Column(name, "date", as_floats(series.to_physical()))
    if dtype == pl.Datetime:
        ticks = series.dt.epoch("us")
        days, rest = ticks // MICROSECONDS_A_DAY, ticks % MICROSECONDS_A_DAY
        return Column(name, "date", days_from(as_floats(days), as_floats(rest)))
    if dtype == pl.Duration:
        spans = as_floats(series.dt.total_microseconds()) / MICROSECONDS_A_DAY
        return Column(name, "numeric", spans, units=(DURATION_UNIT,))
    if not dtype.is_numeric():
        return None
    if dtype in (pl.Float32, pl.Decimal):
        # Casting through text keeps 0.1 equal to the 0.1 in a rule or a CSV file.
        series = series.cast(pl.String)
    values = as_floats(series)
    too_long = dtype.is_integer() and bool((np.abs(values) >= 2.0**53).any())
    if too_long and series.cast(pl.Float64).n_unique() < series.n_unique():
        return None
    return Column(name, "numeric", values)


def _agreed(columns: Sequence[Column], about: str) -> str | bool | None:
    seen = {getattr(column, about) for column in columns} - {None}
    return seen.pop() if len(seen) == 1 else None


def _templates(names: list[str], like: Table | None) -> dict[str, Column]:
    if like is None:
        return {}
    exact = {column.name: column for column in like.columns}
    templates = {name: exact.pop(name) for name in names if name in exact}
    others = [name for name in names if name not in templates]
    for column in exact.values():
        if (name := match_name(column.name, others)) is not None:
            templates[name] = column
    return templates


def _wanted_kinds(names: list[str], kinds: Mapping[str, str], strict: bool) -> dict[str, Kind]:
    wanted = {}
    for name, kind in kinds.items():
        if kind not in KINDS:
            raise InputError(f"{kind!r} is no kind of column. Choose from {', '.join(KINDS)}.")
        found = find_name(str(name), names) if strict else match_name(str(name), names)
        if found is not None:
            wanted[found] = KINDS[KINDS.index(kind)]
    return wanted


def _like_template(inferred: Inferred, template: Column | None) -> Inferred:
    if template is None:
        return inferred
    column = replace(inferred.column, name=template.name)
    if not column.is_categorical:
        if other := [
            u for u in column.units or () if u != "%" and not is_known_unit(u, template.units)
        ]:
            before = f"is in {' or '.join(template.units)}" if template.units else "has no unit"
            raise InputError(
                f"Column {template.name!r} is in {other[0]}, where the first table's {before}. "
                "Give both in the same unit."
            )
        return replace(inferred, column=column)
    respelt = spelt_like(column, template)
    remarks = inferred.remarks
    if changed := sorted(set(column.levels) - set(respelt.levels)):
        remarks = [*remarks, f"labels such as {changed[0]!r} matched to the first table's"]
    return replace(inferred, column=respelt, remarks=remarks)


def _counting_codes(
    inferred: Inferred, series: pl.Series, codes: Mapping[str, str | MissingCode]
) -> Column:
    """Make the codes missing, and count the cells that each matched in `inferred.coded`.

    A code that is text may already have become missing when the column was typed.
    """
    column = inferred.column
    if not codes:
        return column
    gone = as_text(series.filter(column.missing)).fill_null("")
    for code, entry in codes.items():
        rows = coded_rows(column, [code])
        inferred.coded[entry] += int(rows.sum() + spelt_as(gone, [code]).sum())
        column = blanked(column, rows)
    return column


def sentinel_notices(column: Column, template: Column | None = None) -> list[Notice]:
    """Warn of values that look like codes for missing values, and that the template lacks.

    A template without rows is a fitted estimator's record of its columns, and `fit` has already
    warned.
    """
    if column.is_categorical or (template is not None and not len(template.values)):
        return []
    found = _date_codes(column.values) if column.kind == "date" else _number_codes(column.values)
    if template is not None:
        found = [code for code in found if code not in template.values]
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
    # This quick test spares most columns the sort below.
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
    # If most values end in 9, as prices do, only negative sentinels count.
    others = [label_text(value) for value in np.setdiff1d(distinct[:100], list(found))]
    if sum(text.endswith("9") for text in others) > len(others) / 2:
        return sorted(code for code in found if code < 0)
    return sorted(found)


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(label_text(value)) is not None


def _ends_a_run(end: float, values: Floats) -> bool:
    """Return whether the largest value merely ends a sequence, as 999 does among row numbers."""
    return end > 0 and np.count_nonzero(values == end) == np.count_nonzero(values == end - 1) == 1


def _outlying(distinct: Floats, counts: Ints) -> int:
    """Count the leading values that look like sentinels and lie apart from all the others."""
    most = next((i for i, value in enumerate(distinct) if not _is_code(value)), 0)
    for n in range(most, 0, -1):
        codes, rest, rows = distinct[:n], distinct[n:], counts[:n].sum()
        size = np.abs(codes).max()
        if len(rest) == 1 and size < 99:
            continue
        gap, spread = abs(rest[0] - codes[-1]), abs(rest[-1] - rest[0])
        is_common = rows >= max(3, _FAR_SHARE * counts.sum())
        if codes.max() < 0 <= rest.min():
            # -1 is no sentinel on a short scale, such as one from -1 to 1.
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
