"""Columns as an estimator is to see them: as the user had them, or coded from our typed ones."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
from scipy import sparse

from fairsift._arrays import Floats
from fairsift._data.problem import Problem
from fairsift._data.raw import frame_library
from fairsift._documents.selection import Input
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.labels import as_categorical
from fairsift._io.table.names import distinct_names
from fairsift._scoring import MICROSECONDS_A_DAY

# Trees in scikit-learn are several times faster on dense input, so only large ones stay sparse.
_MOST_DENSE_CELLS = 50_000_000
_MISSING = "nan"
_RECORDED_AS = {"numbers": "number", "booleans": "boolean", "dates": "date", "text": "text"}

# Natively, categories are the user's own values, or of the frame's categorical type, or that with
# "nan" as a category, or that type's codes. The other two forms know no categories.
Form: TypeAlias = Literal["values", "categories", "complete categories", "codes", "frame", "array"]
NATIVE_FORMS = ("values", "categories", "complete categories", "codes")
_Coder: TypeAlias = tuple[Callable[[Column], Any], dict[str, Any]]


@dataclass(frozen=True)
class Coding:
    """With `as_given`, the model's own columns pass untouched, and `form` is for the others.

    `refused` holds the characters that the estimator does not take in a column's name. XGBoost
    needs `ascii_levels`, since it confuses some categories whose names have other letters.
    """

    form: Form = "array"
    one_hot: bool = True
    allows_nan: bool = False
    allows_sparse: bool = False
    refused: str = ""
    as_polars: bool = False
    as_given: bool = False
    allows_new_categories: bool = True
    ascii_levels: bool = False

    @property
    def name(self) -> str:
        if self.form in NATIVE_FORMS:
            return "native"
        return "one-hot" if self.one_hot else "integer"

    @property
    def library(self) -> Any:
        return pl if self.as_polars else frame_library()

    def passes(self, column: Column, is_added: bool = False, is_code: bool = False) -> bool:
        """Whether the estimator gets the user's own cells."""
        original = column.original
        if not self.as_given or original is None or original.suits == "none":
            return False
        if is_added:
            is_plain = original.is_category or original.dtype_name.startswith(("float", "int"))
            return is_plain and original.suits == "any" and self.form in ("values", "categories")
        if self.form == "values":
            return True
        # A booster would take any text for categories, although these are numbers or dates.
        is_misread = original.holds == "text" and not (column.is_categorical or is_code)
        return original.suits == "any" and not (is_misread and self.form in NATIVE_FORMS)


class Encoder:
    """Fitted on the training rows. `owners` maps each column that it makes to the one behind it.

    The `added` columns are new to the estimator, and it takes the `codes` for categories.
    `passed` names the columns that it gets as the user had them.
    """

    passed: tuple[str, ...] = ()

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
        self.passed = tuple(n for n in columns if coding.passes(by_name[n], n in added, n in codes))
        facts, made = {}, {}
        for name in columns:
            column = by_name[name]
            if name in self.passed:
                coder = _untouched(coding, column, name in added)
            elif coding.form not in NATIVE_FORMS:
                coder = _as_numbers(coding, column)
            elif column.is_categorical:
                coder = _native_text(coding, column, name in codes)
            else:
                coder = _native_number(coding, column, name in added, name in codes)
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
        if is_large and coding.allows_sparse and len(self.passed) < len(blocks):
            blocks = [b if b.shape[1:] else np.asarray(b, np.float64)[:, None] for b in blocks]
            if not any(np.isnan(b).any() for b in blocks if not sparse.issparse(b)):
                return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        blocks = [block.toarray() if sparse.issparse(block) else block for block in blocks]
        if self.passed:
            parts = (part for block in blocks for part in (block.T if block.shape[1:] else [block]))
            return coding.library.DataFrame(dict(zip(self.owners, parts, strict=True)))
        matrix = np.hstack(blocks)
        if coding.form == "array":
            return matrix
        if coding.library is pl:
            return pl.DataFrame(matrix, list(self.owners), orient="row")
        return coding.library.DataFrame(matrix, columns=list(self.owners), copy=False)


def _untouched(coding: Coding, train: Column, is_added: bool) -> _Coder:
    original = train.original
    assert original is not None
    dtype = original.source.dtype if original.is_polars == (coding.library is pl) else None
    facts: dict[str, Any] = {"coding": _RECORDED_AS.get(original.holds, "number")}
    if original.is_category:
        levels = _categories_of(dtype) or train.level_values()
        facts = {"coding": "category", "ordered": getattr(dtype, "ordered", False)}
        facts["levels"] = tuple(v if isinstance(v, str | int | float) else str(v) for v in levels)
    fill = np.nan if is_added and not train.is_categorical else None
    is_complete = coding.form == "complete categories" and train.is_categorical
    takes_no_gap = coding.form not in NATIVE_FORMS and not coding.allows_nan
    if takes_no_gap or (is_complete and not train.missing.any()):
        # Training had no gap here, but a new row may.
        fill = _usual_value(train)
        facts["fill"] = None if train.is_categorical else fill
    return partial(_given, coding, dtype, original.holds, train.level_values(), fill), facts


def _usual_value(train: Column) -> float:
    known = train.values[~train.missing]
    if train.is_categorical:
        return int(np.bincount(known, minlength=1).argmax())
    return float(np.percentile(known, 50)) if len(known) else 0.0


def _as_numbers(coding: Coding, train: Column) -> _Coder:
    """For an estimator that takes no NaN, the median is filled in, and a marker says where."""
    levels = train.level_values()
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
    fill, marked = _usual_value(train), bool(train.missing.any())
    facts |= {"fill": fill, "suffixes": ["", "_missing"] if marked else [""]}
    return partial(_numbers, fill, marked), facts


def _frames_type(train: Column) -> str:
    """Empty for a file's column, and for one whose kind the user stated to be another."""
    original = train.original
    is_overruled = original and original.suits != "any" and not train.is_categorical
    return "" if original is None or is_overruled else original.dtype_name


def _native_number(coding: Coding, train: Column, is_added: bool, is_code: bool) -> _Coder:
    if is_code:
        return partial(_spelt, coding, _MISSING), {"coding": "text", "fill": _MISSING}
    is_own = coding.form == "values" and not is_added
    if train.kind == "date":
        return (_dates, {"coding": "date"}) if is_own else (_floats, {"coding": "days"})
    if is_own and _frames_type(train).startswith("str"):
        return partial(_spelt, coding, None), {"coding": "text"}
    is_float = train.original and train.original.dtype_name.startswith("float")
    is_whole = not is_float and _is_whole(train.values)
    return _whole_numbers if is_whole else _floats, {"coding": "number"}


def _native_text(coding: Coding, train: Column, is_code: bool) -> _Coder:
    values = train.level_values()
    dtype = train.original.source.dtype if train.original else None
    is_category = _frames_type(train) == "category"
    is_boolean = [*map(repr, values)] == ["False", "True"] and not is_category
    if is_boolean and not is_code and not (coding.form == "values" and train.missing.any()):
        return partial(_booleans, bool(train.missing.any())), {"coding": "boolean"}
    if coding.form == "values" and not is_category:
        return partial(_values, coding, values), {"coding": "text"}
    facts: dict[str, Any] = {"coding": "category"}
    # The order of the user's own type, or the one that `astype("category")` gives.
    places = {v: place for place, v in enumerate(_categories_of(dtype) if is_category else ())}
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
    ordered = bool(getattr(dtype, "ordered", False))
    if coding.ascii_levels:
        levels = [v if str(v).isascii() else ascii(v)[1:-1] for v in levels]
    coder = partial(_categories, coding, levels, recode, ordered)
    return coder, facts | {"levels": tuple(levels), "ordered": ordered}


def _given(
    coding: Coding, dtype: Any, holds: str, values: list[Any], fill: float | None, column: Column
) -> Any:
    """The user's own cells. If they are of another type than in training, they get that type."""
    original = column.original
    if original and original.holds != holds:
        original = None
    gaps = column.missing
    if column.is_categorical and original is None:
        gaps = gaps | (column.values == len(values))
    if fill is not None and gaps.any():
        column, original = replace(column, values=np.where(gaps, fill, column.values)), None
    if original is None:
        return _of_type(coding, dtype, _own_values(column, dtype, holds, values))
    if dtype is None or original.suits != "any":
        return _of_type(coding, dtype, np.where(gaps, None, original.objects))  # type: ignore[call-overload]
    theirs = original.source.dtype
    is_same = type(theirs) is type(dtype) and theirs == dtype
    if is_same and (theirs is dtype or _categories_of(theirs) == _categories_of(dtype)):
        return original.cells
    return _of_type(coding, dtype, original.objects)


def _own_values(column: Column, dtype: Any, holds: str, values: list[Any]) -> Any:
    """Typed values as objects like those that the user trained on."""
    if holds == "text" and not column.is_categorical:
        column = as_categorical(column)
        values = list(column.levels)
    if column.is_categorical:
        return np.fromiter([*values, None, None], object)[column.values]
    if column.kind == "numeric":
        return [None if np.isnan(value) else value for value in _whole_numbers(column).tolist()]
    zone = dt.UTC if getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None) else None
    return [time and time.replace(tzinfo=zone) for time in _dates(column).tolist()]


def _of_type(coding: Coding, dtype: Any, cells: Iterable[Any]) -> Any:
    """A series of this type, or of whichever holds these values. None marks a missing one."""
    cells, library = list(cells), coding.library
    if known := _categories_of(dtype):
        new = {cell for cell in cells if cell is not None}.difference(known)
        if not coding.allows_new_categories:
            cells = [None if cell in new else cell for cell in cells]
        elif new:
            wider = [*known, *sorted(new, key=str)]
            dtype = pl.Enum(wider) if library is pl else _categorical_type(dtype.ordered, *wider)
    if library is not pl:
        if str(dtype) == "bool" and None in cells:
            dtype = float  # pandas would take a gap for True.
        cells = [np.nan if cell is None else cell for cell in cells]
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return library.Series(cells, dtype=dtype)
    return pl.Series(cells, strict=False) if library is pl else library.Series(cells)


def _categories_of(dtype: Any) -> list[Any]:
    """Of a type that lists them."""
    is_listed = isinstance(dtype, pl.Enum) or str(dtype) == "category"
    return dtype.categories.to_list() if is_listed else []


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
