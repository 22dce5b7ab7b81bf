"""Learning how one column is coded for an estimator, from its training rows."""

import datetime as dt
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

_MISSING = "nan"
_MOST_UNUSED, _MOST_UNUSED_STEPS = 5, 20
_RECORDED_AS = {"numbers": "number", "booleans": "boolean", "dates": "date", "text": "text"}


class Learnt(NamedTuple):
    """`record` holds fields of the result's `Input`.

    `levels` has the training column's code for each of the spec's levels. It is None for numbers,
    for dates, and for categories that the estimator gets as the user spelt them.
    """

    spec: ColumnSpec
    record: dict[str, Any]
    levels: Ints | None = None


def coding_of(
    coding: Coding, train: Column, known: KnownLevels | None, is_added: bool, is_code: bool
) -> Learnt:
    """A column `is_added` if it is new to the estimator, and `is_code` if that wants categories.

    Without the `known` levels, all of the table's are known.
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


def forest_coding(train: Column, known: KnownLevels | None) -> Learnt:
    """Our trees compare a column's own codes. A level that they may not know has the next one."""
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
    """For an estimator that takes no NaN, the median is filled in, and a marker says where."""
    record = {"coding": "days" if train.kind == "date" else "number"}
    if coding.allows_nan:
        return Learnt(reading_spec(train), record)
    inputs = (train.name, f"{train.name}_missing")[: 1 + bool(train.missing.any())]
    return Learnt(
        reading_spec(train, fill=_median(train), inputs=inputs), record | {"fill": _median(train)}
    )


def _native_number(coding: Coding, train: Column, is_added: bool, is_code: bool) -> Learnt:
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
    original = train.original
    assert original is not None
    record: dict[str, Any] = {"coding": _RECORDED_AS.get(original.holds, "number")}
    fields: dict[str, Any] = {
        "coding": "given",
        "holds": original.holds,
        "dtype": _own_type(coding, train),
    }
    takes_no_gap = coding.form not in NATIVE_FORMS and not coding.allows_nan
    if takes_no_gap or (is_code and not train.missing.any()):
        # Training had no gap here, but a new row may.
        usual = _median(train, "nearest" if is_code else "linear")
        record["fill"] = fields["fill"] = usual
    elif original.holds == "text" and not original.is_from_file:
        # The user's own steps read this text, and may know what we take for missing.
        gaps = original.take(np.flatnonzero(train.missing)).objects
        words = {*ALWAYS_MISSING, *PLACEHOLDERS, *map(str.lower, train.shared_strays)}
        texts = {cell for cell in gaps if isinstance(cell, str)}
        fields["values"] = tuple(sorted(t for t in texts if {t.strip(), t.strip().lower()} & words))
    if original.holds == "text":
        fields["text_format"] = text_format(train)
    if fields["dtype"]["name"] == "object" and type(_first_cell(train)) is dt.date:
        fields["dtype"] |= {"has_times": False}
    return Learnt(reading_spec(train, passes_new=not is_added, **fields), record)


def _numbered_category(coding: Coding, train: Column, levels: Ints) -> tuple[Any, Any]:
    """Give the fields of the spec, and those of the record."""
    everyones = [*map(_plain_level, train.level_values())]
    values = [everyones[code] for code in levels]
    if not coding.one_hot:
        # A level keeps its position among the table's, so an unknown one leaves a gap.
        by_code = dict(zip(levels.tolist(), values, strict=True))
        fields = {"coding": "lookup", "values": (*by_code, len(everyones), -1)}
        listed = tuple(map(by_code.get, range(len(everyones))))
        return fields, {"coding": "integer", "levels": listed, "fill": -1}
    # An estimator needs at least one input, even if no level may be known.
    has_gap = bool(train.missing.any() or not len(levels))
    suffixes = [*["missing"] * has_gap, *(train.levels[code] for code in levels)]
    inputs, dummies = [f"{train.name}_{each}" for each in suffixes], range(-has_gap, len(levels))
    fields = {"coding": "one-hot", "values": tuple(dummies), "inputs": inputs}
    return fields, {"coding": "one-hot", "levels": (*[None] * has_gap, *values)}


def _native_category(coding: Coding, train: Column, levels: Ints, is_code: bool) -> tuple[Any, Any]:
    """Give the fields of the spec, and those of the record. A new level counts as missing."""
    everyones, has_gaps = train.level_values(), train.missing.any()
    values, is_category = [everyones[code] for code in levels], _frames_type(train) == "category"

    def lookup(table: list[Any], dtype: Any, gap: Any = None) -> dict[str, Any]:
        return {"coding": "lookup", "values": (*table, gap, gap), "dtype": dtype}

    is_boolean = [*map(repr, everyones)] == ["False", "True"] and not is_category
    if is_boolean and not is_code and not (coding.form == "values" and has_gaps):
        return lookup(values, None if has_gaps else _type_for(coding, [True])), {
            "coding": "boolean"
        }
    if coding.form == "values" and not is_category:
        objects = (
            everyones if coding.container == "polars" else np.array([*everyones, np.nan], object)
        )
        return lookup(values, _type_for(coding, objects)), {"coding": "text"}

    # The order of the user's own type, or the one that `astype("category")` gives.
    declared = _declared_categories(train.original) if is_category else []
    places = {value: place for place, value in enumerate(declared)}
    order = sorted(
        range(len(values)), key=lambda n: (places.get(values[n], len(places)), str(values[n]))
    )
    names, record, gap = (
        [_plain_level(values[n]) for n in order],
        dict[str, Any](coding="category"),
        None,
    )
    ranks = np.argsort(order).tolist()
    if coding.form == "codes":
        return lookup(ranks, None), {"coding": "integer", "levels": tuple(names)}
    if coding.form == "complete categories":
        names = distinct_names([*map(str, names), _MISSING])
        gap = record["fill"] = names[-1]
    if coding.ascii_levels:
        names = [name if str(name).isascii() else ascii(name)[1:-1] for name in names]
    ordered = bool(train.original and getattr(train.original.source.dtype, "ordered", False))
    record |= {"levels": tuple(names), "ordered": ordered}
    names = [*map(str, names)] if coding.container == "polars" else names
    return lookup([names[rank] for rank in ranks], _category_type(names, ordered), gap), record


def _given_category(coding: Coding, train: Column, allowed: KnownLevels | None) -> Learnt:
    """Each spelling that training had is a level of its own. A label's commonest comes first."""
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
    known, gap = [cells[n] for n in order if is_known[n]], None
    is_complete = coding.form == "complete categories"
    takes_no_gap = coding.form not in NATIVE_FORMS and not coding.allows_nan
    if takes_no_gap or (is_complete and not train.missing.any()):
        # Training had no gap here, but a new row may.
        usual = np.bincount(codes[:-1] + 1, counts * is_known[:-1]).argmax() - 1
        gap = next((cells[n] for n in order if codes[n] == usual and is_known[n]), OTHER)
    elif not original.is_from_file:
        # The frame spelt a missing value, as "" or "N/A", and the estimator knows it so.
        spelt = [cells[n] for n in order if codes[n] < 0 and isinstance(cells[n], str)]
        known, gap = known + spelt, spelt[0] if spelt and (places >= 0).all() else None

    # A library's own classifier would store a person's value, and can do without it.
    passes_new = coding.allows_new_categories and not (is_personal and coding.is_bare)
    new = OTHER if is_personal and is_complete and original.holds == "text" else gap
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
        values=(*known, new, gap),
        dtype=dtype,
        passes_new=passes_new,
        holds=original.holds,
    )
    return Learnt(spec, record)


def _kept_categories(
    train: Column, known: list[Any], allowed: KnownLevels | None, ordered: bool
) -> list[Any]:
    """Those of the user's categorical type, without any that is personal or only held out."""
    declared = _declared_categories(train.original) or known
    if allowed is None:
        return declared
    kept, labels = {*known}, {*map(label_key, train.levels)}
    # The steps of an ordered scale are nobody's values, even if only held-out rows have them.
    unused = [v for v in declared if v not in kept and (ordered or label_key(v) not in labels)]
    # Many unused categories were left behind by rows that the user has filtered out.
    is_few = len(unused) <= (_MOST_UNUSED_STEPS if ordered else _MOST_UNUSED)
    if is_few and not allowed.is_personal and not any(is_email(str(each)) for each in unused):
        kept.update(unused)
    return [each for each in declared if each in kept]


def _first_cell(train: Column) -> Any:
    assert train.original is not None
    return next(iter(train.original.take(np.flatnonzero(~train.missing)[:1]).objects), None)


def _plain_level(value: Any) -> Any:
    """A level as JSON can hold it. An interval or a time becomes its text."""
    return value if isinstance(value, str | int | float | None) else label_text(value)


def _own_type(coding: Coding, train: Column) -> dict[str, Any]:
    """The type of the user's column or, in the other library's frame, the one for its cells."""
    original = train.original
    assert original is not None
    if original.is_polars == (coding.container == "polars"):
        return type_of(original.source)
    return _type_for(coding, original.take(np.flatnonzero(~train.missing)[:100]).objects.tolist())


def _type_for(coding: Coding, values: Any) -> dict[str, Any]:
    if coding.container == "polars":
        return type_of(pl.Series(values, strict=False))
    return type_of(import_module("pandas").Series(values))


def _category_type(categories: list[Any], ordered: bool) -> dict[str, Any]:
    """In Polars it is an Enum, because all Categorical columns share one table of values."""
    return {"name": "category", "categories": tuple(categories), "ordered": ordered}


def _declared_categories(original: Original | None) -> list[Any]:
    """Those of a type that lists them."""
    dtype: Any = original and original.source.dtype
    is_listed = isinstance(dtype, pl.Enum) or str(dtype) == "category"
    return dtype.categories.to_list() if is_listed else []


def _frames_type(train: Column) -> str:
    """Empty for a file's column, and for one whose kind the user stated to be another."""
    original = train.original
    is_overruled = original and original.suits != "any" and not train.is_categorical
    return "" if original is None or is_overruled else original.dtype_name


def _median(train: Column, method: Any = "linear") -> float:
    known = train.values[~train.missing]
    return float(np.percentile(known, 50, method=method)) if len(known) else 0.0


def _is_whole(values: Floats) -> bool:
    return bool(((values == values.round()) & (np.abs(values) < 2**53)).all())
