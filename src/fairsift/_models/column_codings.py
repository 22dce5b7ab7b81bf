"""Learning from a column's training rows how it is to be coded for an estimator.

The `_given_*` functions pass the user's own cells on. The `_native_*` functions serve an estimator
that handles categories itself, and the others one that takes only numbers.
"""

import datetime as dt
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairsift._arrays import Floats, Ints
from fairsift._io.table.columns import Column, Original
from fairsift._io.table.names import distinct_names
from fairsift._models.column_specs import reading_spec, text_format
from fairsift._models.input_forms import NATIVE_FORMS, Coding
from fairsift._models.personal import OTHER, KnownLevels, is_email, level_counts
from fairsift._scoring import (
    ALWAYS_MISSING,
    PLACEHOLDERS,
    ColumnSpec,
    distinct_cells,
    label_key,
    label_text,
    type_of,
)

# The category that stands for a missing value, for an estimator that accepts no missing category.
_MISSING = "nan"
# The most unused categories that an unordered and an ordered type may keep. Both are judgements.
_MOST_UNUSED, _MOST_UNUSED_ORDERED = 5, 20
_RECORDED_AS = {"numbers": "number", "booleans": "boolean", "dates": "date", "text": "text"}


class Learnt(NamedTuple):
    """One column's learnt coding. `record` holds the fields of its `Input` in the result.

    `levels` has the training column's code for each of the spec's levels. It is None for numbers,
    for dates, and for categories that the estimator gets as the user spelt them.
    """

    spec: ColumnSpec
    record: dict[str, Any]
    levels: Ints | None = None


def coding_of(
    coding: Coding, train: Column, known: KnownLevels | None, is_added: bool, is_code: bool
) -> Learnt:
    """Learn how to code one column for an estimator.

    `is_added` says that the column is not one of the estimator's own, and `is_code` that the
    estimator treats its numbers as categories. `known` limits the levels that the model may know;
    by default it knows all of the table's.
    """
    is_given = coding.passes(train, is_added, is_code)
    if not train.is_categorical:
        if is_given:
            return _given_number(coding, train, is_added, is_code)
        if coding.form in NATIVE_FORMS:
            return _native_number(coding, train, is_added, is_code)
        return _filled_number(coding, train)
    levels, is_personal = known or (np.arange(len(train.levels)), False)
    if is_given:
        return _given_category(coding, train, known)
    if coding.form not in NATIVE_FORMS and coding.one_hot:
        levels = levels[level_counts(train)[levels] > 0]
    if coding.form in NATIVE_FORMS:
        fields, record = _native_category(coding, train, levels, is_code)
    else:
        fields, record = _numbered_category(coding, train, levels)
    names = tuple(train.levels[code] for code in levels)
    return Learnt(
        reading_spec(train, levels=names, is_personal=is_personal, **fields), record, levels
    )


def listed_category(train: Column, categories: Sequence[Any]) -> Learnt:
    """Code a category by a fitted model's own list of levels. Any other level counts as missing."""
    spec = reading_spec(
        train,
        levels=tuple(map(label_text, categories)),
        coding="lookup",
        values=(*categories, None, None),
        dtype=_category_type(list(categories), ordered=False),
    )
    return Learnt(spec, {"coding": "category", "levels": tuple(map(_plain_level, categories))})


def forest_coding(train: Column, known: KnownLevels | None) -> Learnt:
    """Learn how to code a column for our forest, whose trees compare the column's own codes.

    A level that the model may not know gets the code after the last, and a missing value gets -1.
    """
    if not train.is_categorical:
        return Learnt(reading_spec(train), {"coding": "number"})
    levels, is_personal = known or (np.arange(len(train.levels)), False)
    names, values = (
        tuple(train.levels[code] for code in levels),
        (*levels.tolist(), len(train.levels), -1),
    )
    spec = reading_spec(
        train, levels=names, is_personal=is_personal, coding="lookup", values=values
    )
    return Learnt(spec, {"coding": "integer"}, levels)


def _filled_number(coding: Coding, train: Column) -> Learnt:
    """Code a number or a date as a float.

    If the estimator accepts no NaN, the median is imputed, with a missing indicator if the training
    rows had missing values.
    """
    record = {"coding": "days" if train.kind == "date" else "number"}
    if coding.allows_nan:
        return Learnt(reading_spec(train), record)
    inputs = (train.name, f"{train.name}_missing")[: 1 + bool(train.missing.any())]
    return Learnt(
        reading_spec(train, fill=_median(train), inputs=inputs), record | {"fill": _median(train)}
    )


def _native_number(coding: Coding, train: Column, is_added: bool, is_code: bool) -> Learnt:
    """Code a number or a date as the text, date, integer or float that the estimator expects."""
    is_own = coding.form == "values" and not is_added
    if is_code or (is_own and train.kind != "date" and _frames_type(train).startswith("str")):
        fill, dtype = _MISSING if is_code else None, _type_for(coding, [_MISSING])
        spec = reading_spec(train, coding="text", holds="text", fill=fill, dtype=dtype)
        return Learnt(spec, {"coding": "text", "fill": fill})
    if train.kind == "date":
        if not is_own:
            return Learnt(reading_spec(train), {"coding": "days"})
        dtype = _type_for(coding, np.zeros(1, "datetime64[us]"))
        return Learnt(reading_spec(train, coding="date", dtype=dtype), {"coding": "date"})
    is_float = train.original and train.original.dtype_name.startswith("float")
    whole = (
        _type_for(coding, np.zeros(1, np.int64))
        if not is_float and _is_whole(train.values)
        else None
    )
    return Learnt(reading_spec(train, dtype=whole), {"coding": "number"})


def _given_number(coding: Coding, train: Column, is_added: bool, is_code: bool) -> Learnt:
    """Pass a column of numbers or dates on in the user's own type and spelling."""
    original = train.original
    assert original is not None
    record: dict[str, Any] = {"coding": _RECORDED_AS.get(original.holds, "number")}
    fields: dict[str, Any] = {
        "coding": "given",
        "holds": original.holds,
        "dtype": _own_type(coding, train),
    }
    takes_no_missing = coding.form not in NATIVE_FORMS and not coding.allows_nan
    if takes_no_missing or (is_code and not train.missing.any()):
        # The estimator may not accept a missing value, which a new row can have.
        usual = _median(train, "nearest" if is_code else "linear")
        record["fill"] = fields["fill"] = usual
    elif original.holds == "text" and not original.is_from_file:
        # The user's pipeline parses this text, so its usual words for a missing value pass as is.
        missing_cells = original.take(np.flatnonzero(train.missing)).objects
        words = {*ALWAYS_MISSING, *PLACEHOLDERS, *map(str.lower, train.shared_strays)}
        texts = {cell for cell in missing_cells if isinstance(cell, str)}
        fields["values"] = tuple(sorted(t for t in texts if {t.strip(), t.strip().lower()} & words))
    if original.holds == "text":
        fields["text_format"] = text_format(train)
    if fields["dtype"]["name"] == "object" and type(_first_cell(train)) is dt.date:
        fields["dtype"] |= {"has_times": False}
    return Learnt(reading_spec(train, passes_new=not is_added, **fields), record)


def _numbered_category(coding: Coding, train: Column, levels: Ints) -> tuple[Any, Any]:
    """Code a category by one-hot or ordinal encoding. Return the spec's and the record's fields."""
    all_values = [*map(_plain_level, train.level_values())]
    values = [all_values[code] for code in levels]
    if not coding.one_hot:
        # A level keeps its code in the table, so the codes of unknown levels go unused.
        by_code = dict(zip(levels.tolist(), values, strict=True))
        fields = {"coding": "lookup", "values": (*by_code, len(all_values), -1)}
        listed = tuple(map(by_code.get, range(len(all_values))))
        return fields, {"coding": "integer", "levels": listed, "fill": -1}
    # An estimator needs at least one input, even if no level may be known.
    has_missing = bool(train.missing.any() or not len(levels))
    suffixes = [*["missing"] * has_missing, *(train.levels[code] for code in levels)]
    inputs, dummies = (
        [f"{train.name}_{each}" for each in suffixes],
        range(-has_missing, len(levels)),
    )
    fields = {"coding": "one-hot", "values": tuple(dummies), "inputs": inputs}
    return fields, {"coding": "one-hot", "levels": (*[None] * has_missing, *values)}


def _native_category(coding: Coding, train: Column, levels: Ints, is_code: bool) -> tuple[Any, Any]:
    """Code a category for an estimator that handles categories. A new level counts as missing.

    Returns the fields of the spec, and those of the record.
    """
    all_values, has_missing = train.level_values(), train.missing.any()
    values, is_category = [all_values[code] for code in levels], _frames_type(train) == "category"

    def lookup(table: list[Any], dtype: Any, for_missing: Any = None) -> dict[str, Any]:
        return {"coding": "lookup", "values": (*table, for_missing, for_missing), "dtype": dtype}

    is_boolean = [*map(repr, all_values)] == ["False", "True"] and not is_category
    if is_boolean and not is_code and not (coding.form == "values" and has_missing):
        return lookup(values, None if has_missing else _type_for(coding, [True])), {
            "coding": "boolean"
        }
    if coding.form == "values" and not is_category:
        objects = (
            all_values if coding.container == "polars" else np.array([*all_values, np.nan], object)
        )
        return lookup(values, _type_for(coding, objects)), {"coding": "text"}

    # Levels are in the order of the user's own type, or that which `astype("category")` gives.
    declared = _declared_categories(train.original) if is_category else []
    places = {value: place for place, value in enumerate(declared)}
    order = sorted(
        range(len(values)), key=lambda n: (places.get(values[n], len(places)), str(values[n]))
    )
    names, record, for_missing = (
        [_plain_level(values[n]) for n in order],
        dict[str, Any](coding="category"),
        None,
    )
    ranks = np.argsort(order).tolist()
    if coding.form == "codes":
        return lookup(ranks, None), {"coding": "integer", "levels": tuple(names)}
    if coding.form == "complete categories":
        names = distinct_names([*map(str, names), _MISSING])
        for_missing = record["fill"] = names[-1]
    if coding.ascii_levels:
        names = [name if str(name).isascii() else ascii(name)[1:-1] for name in names]
    ordered = bool(train.original and getattr(train.original.source.dtype, "ordered", False))
    record |= {"levels": tuple(names), "ordered": ordered}
    names = [*map(str, names)] if coding.container == "polars" else names
    return lookup(
        [names[rank] for rank in ranks], _category_type(names, ordered), for_missing
    ), record


def _given_category(coding: Coding, train: Column, allowed: KnownLevels | None) -> Learnt:
    """Pass a categorical column on in the user's own type and spelling.

    Each spelling in the training rows is a level of its own. Among the spellings of one label, the
    commonest comes first.
    """
    original = train.original
    assert original is not None
    record: dict[str, Any] = {"coding": _RECORDED_AS.get(original.holds, "number")}
    if (
        isinstance(_first_cell(train), list | tuple | set | dict | np.ndarray)
        and not original.is_category
    ):
        return Learnt(
            reading_spec(train, kind="other", coding="given", holds=original.holds), record
        )

    cells, places = distinct_cells(original.cells)
    counts, codes = (
        np.bincount(places + 1, minlength=len(cells) + 1)[1:],
        np.zeros(len(cells) + 1, int),
    )
    codes[places] = train.values
    order = sorted(range(len(cells)), key=lambda n: (codes[n], -counts[n], label_text(cells[n])))
    is_personal = bool(allowed and allowed.is_personal)
    is_known = np.isin(codes, allowed.codes) if allowed else codes >= 0
    known, for_missing = [cells[n] for n in order if is_known[n]], None
    is_complete = coding.form == "complete categories"
    takes_no_missing = coding.form not in NATIVE_FORMS and not coding.allows_nan
    if takes_no_missing or (is_complete and not train.missing.any()):
        # The estimator may not accept a missing value, so the commonest level is imputed.
        usual = np.bincount(codes[:-1] + 1, counts * is_known[:-1]).argmax() - 1
        for_missing = next((cells[n] for n in order if codes[n] == usual and is_known[n]), OTHER)
    elif not original.is_from_file:
        # The frame may spell a missing value as text, such as "N/A", which the estimator then
        # knows.
        spelt = [cells[n] for n in order if codes[n] < 0 and isinstance(cells[n], str)]
        known, for_missing = known + spelt, spelt[0] if spelt and (places >= 0).all() else None

    # A library's own classifier would store a personal value, so it never gets one.
    passes_new = coding.allows_new_categories and not (is_personal and coding.is_bare)
    new = OTHER if is_personal and is_complete and original.holds == "text" else for_missing
    dtype = _own_type(coding, train)
    if original.is_category:
        ordered = bool(getattr(original.source.dtype, "ordered", False))
        categories = _kept_categories(train, known, allowed, ordered)
        spelt_out = {*known}
        known += [each for each in categories if each not in spelt_out]
        record = {
            "coding": "category",
            "ordered": ordered,
            "levels": tuple(map(_plain_level, categories)),
        }
        if original.is_polars == (coding.container == "polars"):
            dtype = _category_type(categories, ordered)
    spec = reading_spec(
        train,
        levels=tuple(map(label_text, known)),
        is_personal=is_personal,
        coding="lookup",
        values=(*known, new, for_missing),
        dtype=dtype,
        passes_new=passes_new,
        holds=original.holds,
    )
    return Learnt(spec, record)


def _kept_categories(
    train: Column, known: list[Any], allowed: KnownLevels | None, ordered: bool
) -> list[Any]:
    """Return the categories of the user's type, except those that are personal or only held out."""
    declared = _declared_categories(train.original) or known
    if allowed is None:
        return declared
    kept, labels = {*known}, {*map(label_key, train.levels)}
    # The levels of an ordered scale identify nobody, even if only held-out rows have them.
    unused = [v for v in declared if v not in kept and (ordered or label_key(v) not in labels)]
    # Many unused categories suggest the values of rows that the user has filtered out.
    is_few = len(unused) <= (_MOST_UNUSED_ORDERED if ordered else _MOST_UNUSED)
    if is_few and not allowed.is_personal and not any(is_email(str(each)) for each in unused):
        kept.update(unused)
    return [each for each in declared if each in kept]


def _first_cell(train: Column) -> Any:
    """Return the user's first cell that is not missing, or None."""
    assert train.original is not None
    return next(iter(train.original.take(np.flatnonzero(~train.missing)[:1]).objects), None)


def _plain_level(value: Any) -> Any:
    """Return a level in a type that JSON can hold. An interval or a time becomes its text."""
    return value if isinstance(value, str | int | float | None) else label_text(value)


def _own_type(coding: Coding, train: Column) -> dict[str, Any]:
    """Return the dtype of the user's column.

    If the estimator gets a frame of the other library, pandas or Polars, it is the dtype that this
    library infers from the cells.
    """
    original = train.original
    assert original is not None
    if original.is_polars == (coding.container == "polars"):
        return type_of(original.source)
    return _type_for(coding, original.take(np.flatnonzero(~train.missing)[:100]).objects.tolist())


def _type_for(coding: Coding, values: Any) -> dict[str, Any]:
    """Return the dtype that the estimator's frame library infers for these values."""
    if coding.container == "polars":
        return type_of(pl.Series(values, strict=False))
    return type_of(import_module("pandas").Series(values))


def _category_type(categories: list[Any], ordered: bool) -> dict[str, Any]:
    """Describe a categorical dtype.

    In Polars it becomes an Enum, because all Categorical columns share one table of values.
    """
    return {"name": "category", "categories": tuple(categories), "ordered": ordered}


def _declared_categories(original: Original | None) -> list[Any]:
    """Return the categories that a pandas category or a Polars Enum declares, or else []."""
    dtype: Any = original and original.source.dtype
    is_listed = isinstance(dtype, pl.Enum) or str(dtype) == "category"
    return dtype.categories.to_list() if is_listed else []


def _frames_type(train: Column) -> str:
    """Return the name of the column's dtype in the user's frame.

    It is empty for a column from a file, and for one that the user declared to be of another kind.
    """
    original = train.original
    is_overruled = original and original.suits != "any" and not train.is_categorical
    return "" if original is None or is_overruled else original.dtype_name


def _median(train: Column, method: Any = "linear") -> float:
    known = train.values[~train.missing]
    return float(np.percentile(known, 50, method=method)) if len(known) else 0.0


def _is_whole(values: Floats) -> bool:
    return bool(((values == values.round()) & (np.abs(values) < 2**53)).all())
