"""Typed columns, as an estimator is to see them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from fairsift._arrays import Floats
from fairsift._data.problem import Original, Problem
from fairsift._data.raw import frame_library
from fairsift._documents.selection import Input
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.dates import MICROSECONDS_A_DAY
from fairsift._io.table.labels import as_categorical
from fairsift._io.table.names import distinct_names

# Trees in scikit-learn are several times faster on dense input, so only large ones stay sparse.
_MOST_DENSE_CELLS = 50_000_000
_MISSING = "nan"

# Natively, categories are the user's own values, or of the frame's categorical type, or that with
# "nan" as a category, or that type's codes. The other two forms know no categories.
Form: TypeAlias = Literal["values", "categories", "complete categories", "codes", "frame", "array"]
NATIVE_FORMS = ("values", "categories", "complete categories", "codes")
_Coder: TypeAlias = tuple[Callable[[Column], Any], dict[str, Any]]


@dataclass(frozen=True)
class Coding:
    """`refused` holds the characters that the estimator does not take in a column's name."""

    form: Form = "array"
    one_hot: bool = True
    allows_nan: bool = False
    allows_sparse: bool = False
    refused: str = ""
    as_polars: bool = False

    @property
    def name(self) -> str:
        return "native" if self.form in NATIVE_FORMS else "one-hot" if self.one_hot else "integer"

    @property
    def library(self) -> Any:
        return pl if self.as_polars else frame_library()


class Encoder:
    """Fitted on the training rows. `owners` maps each column that it makes to the one behind it.

    The `added` columns are new to the estimator, and it takes the `codes` for categories.
    """

    def __init__(
        self,
        coding: Coding,
        columns: Sequence[str],
        train: Problem,
        added: Collection[str] = (),
        codes: Collection[str] = (),
    ) -> None:
        self.coding = coding
        self._coders: dict[str, Callable[[Column], Any]] = {}
        by_name = dict(zip(train.features.names, train.features.columns, strict=True))
        facts, made = {}, {}
        for name in columns:
            column, original = by_name[name], train.originals.get(name, Original())
            if coding.form not in NATIVE_FORMS:
                coder = _as_numbers(coding, column, original)
            elif column.is_categorical:
                coder = _native_text(coding, column, original, name in codes)
            else:
                coder = _native_number(coding, column, original, name in added, name in codes)
            self._coders[name], facts[name] = coder
            made[name] = [name + suffix for suffix in facts[name].pop("suffixes", [""])]
        spelt = str.maketrans(dict.fromkeys(coding.refused, "_"))
        names = iter(distinct_names([n.translate(spelt) for each in made.values() for n in each]))
        self.inputs = tuple(
            Input(name, tuple(next(names) for _ in made[name]), **facts[name]) for name in columns
        )
        self.owners = {name: each.column for each in self.inputs for name in each.names}

    def __call__(self, rows: Table) -> Any:
        by_name = dict(zip(rows.names, rows.columns, strict=True))
        blocks = [coder(by_name[name]) for name, coder in self._coders.items()]
        coding = self.coding
        if coding.form in NATIVE_FORMS:
            return coding.library.DataFrame(dict(zip(self.owners, blocks, strict=True)))
        is_large = rows.n_rows * len(self.owners) > _MOST_DENSE_CELLS
        complete = not any(np.isnan(b).any() for b in blocks if not sparse.issparse(b))
        if is_large and coding.allows_sparse and complete:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        matrix = np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks])
        if coding.form == "array":
            return matrix
        if coding.library is pl:
            return pl.DataFrame(matrix, list(self.owners), orient="row")
        return coding.library.DataFrame(matrix, columns=list(self.owners), copy=False)


def _as_numbers(coding: Coding, train: Column, original: Original) -> _Coder:
    """For an estimator that takes no NaN, the median is filled in, and a marker says where."""
    levels = original.values_of(train.levels)
    if train.is_categorical and coding.one_hot:
        seen = np.unique(train.values)
        return partial(_dummies, seen), {
            "coding": "one-hot",
            "levels": tuple(levels[code] if code >= 0 else None for code in seen),
            "suffixes": [f"_{train.levels[code] if code >= 0 else 'missing'}" for code in seen],
        }
    if train.is_categorical:
        facts = {"coding": "integer", "levels": tuple(levels), "fill": -1}
        return partial(_numbers, np.nan, False), facts
    facts = {"coding": "days" if train.kind == "date" else "number"}
    if coding.allows_nan:
        return partial(_numbers, np.nan, False), facts
    known, marked = train.values[~train.missing], bool(train.missing.any())
    fill = float(np.percentile(known, 50)) if len(known) else 0.0
    facts |= {"fill": fill, "suffixes": ["", "_missing"][: 1 + marked]}
    return partial(_numbers, fill, marked), facts


def _native_number(
    coding: Coding, train: Column, original: Original, is_added: bool, is_code: bool
) -> _Coder:
    if is_code:
        return partial(_spelt, coding, _MISSING), {"coding": "text", "fill": _MISSING}
    is_own = coding.form == "values" and not is_added
    if train.kind == "date":
        return (_dates, {"coding": "date"}) if is_own else (_floats, {"coding": "days"})
    if is_own and original.dtype.startswith("str"):
        return partial(_spelt, coding, None), {"coding": "text"}
    is_whole = not original.dtype.startswith("float") and _is_whole(train.values)
    return _whole_numbers if is_whole else _floats, {"coding": "number"}


def _native_text(coding: Coding, train: Column, original: Original, is_code: bool) -> _Coder:
    values = original.values_of(train.levels)
    is_boolean = [*map(repr, values)] == ["False", "True"] and original.dtype != "category"
    if is_boolean and not is_code and not (coding.form == "values" and train.missing.any()):
        return partial(_booleans, bool(train.missing.any())), {"coding": "boolean"}
    if coding.form == "values" and original.dtype != "category":
        return partial(_values, coding, values), {"coding": "text"}
    facts: dict[str, Any] = {"coding": "category"}
    # The order of the user's own type, or the one that `astype("category")` gives.
    places = {value: place for place, value in enumerate(original.order)}
    keys = [(places.get(value, len(places)), str(value)) for value in values]
    order = sorted(range(len(values)), key=keys.__getitem__)
    levels, missing = [values[code] for code in order], -1
    if coding.form == "complete categories":
        levels, missing = distinct_names([*map(str, levels), _MISSING]), len(levels)
        facts["fill"] = levels[-1]
    # A level that training never knew counts as missing.
    recode = np.append(np.argsort(order), [missing, missing])
    if coding.form == "codes":
        numbers = np.where(recode < 0, np.nan, recode)
        return partial(_recoded, numbers), {"coding": "integer", "levels": tuple(levels)}
    coder = partial(_categories, coding, levels, recode, original.ordered)
    return coder, facts | {"levels": tuple(levels), "ordered": original.ordered}


def _dummies(seen: Any, column: Column) -> Any:
    rows = np.flatnonzero(np.isin(column.values, seen)).astype(np.int32)
    levels = np.searchsorted(seen, column.values[rows]).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows)), (rows, levels)), (len(column.values), len(seen)))


def _numbers(fill: float, marked: bool, column: Column) -> Floats:
    values = np.nan_to_num(column.values.astype(np.float64), nan=fill)
    return np.column_stack([values, column.missing] if marked else [values])


def _floats(column: Column) -> Floats:
    return column.values


def _is_whole(values: Floats) -> bool:
    return bool(((values == values.round()) & (np.abs(values) < 2**53)).all())


def _whole_numbers(column: Column) -> Any:
    return column.values.astype(np.int64) if _is_whole(column.values) else column.values


def _dates(column: Column) -> Any:
    return np.round(column.values * MICROSECONDS_A_DAY).astype("datetime64[us]")


def _booleans(as_floats: bool, column: Column) -> Any:
    is_known = np.isin(column.values, (0, 1))
    if is_known.all() and not as_floats:
        return column.values == 1
    return np.where(is_known, column.values, np.nan)


def _spelt(coding: Coding, fill: str | None, column: Column) -> Any:
    spelt = as_categorical(column)
    return _values(coding, list(spelt.levels), spelt, fill)


def _values(coding: Coding, values: list[Any], column: Column, fill: str | None = None) -> Any:
    codes = np.where(column.missing, len(values), column.values)
    if coding.library is pl:
        return pl.Series([*values, fill], strict=False).gather(codes)
    return np.array([*values, fill or np.nan], object)[codes]


def _recoded(numbers: Floats, column: Column) -> Floats:
    return numbers[column.values]


def _categories(
    coding: Coding, levels: list[Any], recode: Any, ordered: bool, column: Column
) -> Any:
    codes = recode[column.values]
    if coding.library is pl:
        texts = [*map(str, levels)]
        return pl.Series([*texts, None], dtype=pl.Enum(texts)).gather(codes % (len(texts) + 1))
    dtype = _categorical_type(ordered, *levels)
    return coding.library.Categorical.from_codes(codes, dtype=dtype, validate=False)


@lru_cache(256, typed=True)
def _categorical_type(ordered: bool, *levels: Any) -> Any:
    """Making one costs more than coding a column of a sample."""
    return frame_library().CategoricalDtype(list(levels), ordered)
