"""Typed columns, as an estimator is to see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from fairsift._arrays import Floats
from fairsift._data.problem import Original, Problem
from fairsift._data.raw import frame_library
from fairsift._data.table.columns import Column, Table
from fairsift._data.table.dates import MICROSECONDS_A_DAY
from fairsift._data.table.names import distinct_names

# Trees in scikit-learn are several times faster on dense input, so only large ones stay sparse.
_MOST_DENSE_CELLS = 50_000_000

# Natively, categories are the user's own values, or of the frame's categorical type, or that with
# "missing" as a category. The other two forms hold numbers alone.
Form: TypeAlias = Literal["values", "categories", "complete categories", "frame", "array"]
NATIVE_FORMS = ("values", "categories", "complete categories")


@dataclass(frozen=True)
class Coding:
    """`refused` holds the characters that the estimator does not take in a column's name."""

    form: Form = "array"
    one_hot: bool = True
    allows_nan: bool = False
    allows_sparse: bool = False
    refused: str = ""

    @property
    def name(self) -> str:
        return "native" if self.form in NATIVE_FORMS else "one-hot" if self.one_hot else "integer"


class Encoder:
    """Fitted on the training rows. `owners` maps each column that it makes to the one behind it."""

    def __init__(self, coding: Coding, columns: Sequence[str], train: Problem) -> None:
        self._coding = coding
        self._coders: dict[str, Callable[[Column], Any]] = {}
        self.categorical: set[str] = set()
        made: list[tuple[str, str]] = []
        for column in train.features.select(columns).columns:
            coder, suffixes = self._coder(column, train.originals.get(column.name, Original()))
            self._coders[column.name] = coder
            made += [(column.name + suffix, column.name) for suffix in suffixes]
        spelt = str.maketrans(dict.fromkeys(coding.refused, "_"))
        names = distinct_names([name.translate(spelt) for name, _ in made])
        self.owners = dict(zip(names, (owner for _, owner in made), strict=True))

    def __call__(self, rows: Table) -> Any:
        by_name = dict(zip(rows.names, rows.columns, strict=True))
        blocks = [coder(by_name[name]) for name, coder in self._coders.items()]
        if self._coding.form in NATIVE_FORMS:
            return frame_library().DataFrame(dict(zip(self.owners, blocks, strict=True)))
        is_large = rows.n_rows * len(self.owners) > _MOST_DENSE_CELLS
        complete = not any(np.isnan(b).any() for b in blocks if not sparse.issparse(b))
        if is_large and self._coding.allows_sparse and complete:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        matrix = np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks])
        if self._coding.form == "array":
            return matrix
        if frame_library() is pl:
            return pl.DataFrame(matrix, list(self.owners), orient="row")
        return frame_library().DataFrame(matrix, columns=list(self.owners), copy=False)

    def _coder(self, train: Column, original: Original) -> tuple[Callable[..., Any], list[str]]:
        coding = self._coding
        if coding.form in NATIVE_FORMS:
            if not train.is_categorical:
                return partial(_native_numbers, original.dtype, coding.form == "values"), [""]
            values = original.values_of(train.levels)
            if values != [False, True] or train.missing.any() or original.dtype == "category":
                self.categorical.add(train.name)
                return partial(_native_categories, values, original, coding.form), [""]
            return _native_booleans, [""]
        if train.is_categorical and coding.one_hot:
            seen = np.unique(train.values)
            levels = [*train.levels, "missing"]
            return partial(_dummies, seen), [f"_{levels[code]}" for code in seen]
        known = train.values[np.isfinite(train.values)]
        low, middle, high = np.percentile(known, [0, 50, 100]) if len(known) else (0, 0, 0)
        marked = not (coding.allows_nan or train.is_categorical) and bool(train.missing.any())
        stand_ins = np.nan if coding.allows_nan else middle, high, low
        return partial(_numbers, stand_ins, marked), ["", "_missing"][: 1 + marked]


def _dummies(seen: Any, column: Column) -> Any:
    rows = np.flatnonzero(np.isin(column.values, seen)).astype(np.int32)
    levels = np.searchsorted(seen, column.values[rows]).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels)), (len(column.values), len(seen)))


def _numbers(stand_ins: Sequence[float], marked: bool, column: Column) -> Floats:
    """For an estimator that takes no NaN, with the median filled in and a marker."""
    values = np.nan_to_num(column.values.astype(np.float64), True, *stand_ins)
    return np.column_stack([values, column.missing] if marked else [values])


def _native_numbers(dtype: str, takes_dates: bool, column: Column) -> Any:
    values = column.values
    if column.kind == "date":
        if takes_dates and dtype.startswith("date"):
            return np.round(values * MICROSECONDS_A_DAY).astype("datetime64[us]")
        return values
    is_whole = not dtype.startswith("float") and (values == values.round()).all()
    return values.astype(np.int64) if is_whole and np.abs(values).max() < 2**53 else values


def _native_booleans(column: Column) -> Any:
    is_known = np.isin(column.values, (0, 1))
    return column.values == 1 if is_known.all() else np.where(is_known, column.values, np.nan)


def _native_categories(values: list[Any], original: Original, form: Form, column: Column) -> Any:
    """A level that training never knew counts as missing."""
    codes = np.where(column.values < len(values), column.values, -1)
    if form == "complete categories":
        values = [*map(str, values), "nan"]
        values, codes = distinct_names(values), codes % len(values)
    library = frame_library()
    if library is pl:
        texts = pl.Series([*map(str, values), None]).gather(codes % (len(values) + 1))
        return texts if form == "values" else texts.cast(pl.Enum([*map(str, values)]))
    coded = library.Categorical.from_codes(codes, values, validate=False)
    if form == "values" and original.dtype != "category":
        return np.asarray(coded)
    # In the order of the user's own type, or in the one that `astype("category")` gives.
    places = {value: place for place, value in enumerate(original.order)}
    order = sorted(values, key=lambda value: (places.get(value, len(places)), str(value)))
    return coded.reorder_categories(order, ordered=original.ordered)
