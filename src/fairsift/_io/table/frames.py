"""Build typed tables from pandas and Polars frames, NumPy arrays and lists."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fairsift._config.entries import MissingCode
from fairsift._errors import FairsiftWarning, InputError, Notice
from fairsift._io.table.codes import code_notices
from fairsift._io.table.columns import Column, Table
from fairsift._io.table.infer import as_text, infer_columns
from fairsift._io.table.names import distinct_names
from fairsift._io.table.text import AmbiguousError, Hints
from fairsift._scoring import label_text


def table_from(
    data: Any,
    kinds: Mapping[str, str] | None = None,
    like: Table | None = None,
    notices: list[Notice] | None = None,
    missing: Sequence[str | MissingCode] = (),
) -> Table:
    """Infer typed columns from `data`, in their order. An index is ignored.

    Unnamed columns are x0, x1 and so on, other names become text, and repeats get `_2`, `_3`.
    `kinds` overrules what would be inferred. A column that `like` has too is read as it was
    there, which is what new rows need: a few rows alone can look like another kind. Warnings
    go to `notices` if it is given, and are otherwise raised. The `missing` codes do not sway a
    column's kind, and are left for `without_codes` to remove.
    """
    return Table(_infer(series_of(data), kinds, like, notices, missing))


def series_of(data: Any) -> dict[str, pl.Series]:
    """Return the columns of `data` by name, as Polars series."""
    names, columns, n_rows = _split(data)
    if not names or not n_rows:
        what = "sample(s)" if names else "feature(s)"
        raise InputError(
            f"The table has 0 {what} (shape={(n_rows, len(names))}) "
            "while a minimum of 1 is required."
        )
    return {
        name: _series(column, name)
        for name, column in zip(distinct_names(names), columns, strict=True)
    }


def column_from(values: Any, name: str) -> Column:
    """Infer one typed column from a series, a list, or an array or frame with a single column."""
    if _is_pandas(values, "MultiIndex"):
        # A row's label is the combination of its levels.
        labels = (", ".join(map(label_text, levels)) for levels in values)
        values = pl.Series(list(labels), dtype=pl.Categorical)
    if isinstance(values, pl.DataFrame) or _is_pandas(values, "DataFrame"):
        columns = _split(values)[1]
        values = columns[0] if len(columns) == 1 else values
    if not (isinstance(values, pl.Series) or _is_pandas(values, "Series", "Index", "Categorical")):
        values = _array(values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        if values.ndim != 1:
            raise InputError(f"{name} should be one column, but has shape {values.shape}.")
    return _infer({name: _series(values, name)}, None, None, None)[0]


def with_tuples_as_names(wanted: Any, names: Iterable[object]) -> Any:
    """Turn tuples into column names, since under a MultiIndex a tuple is one name."""
    if not isinstance(wanted, tuple | list):
        return wanted
    known = set(map(str, names))
    several = [wanted] if isinstance(wanted, tuple) and str(wanted) in known else wanted
    return [str(one) if isinstance(one, tuple) else one for one in several]


def _infer(
    cells: dict[str, pl.Series],
    kinds: Mapping[str, str] | None,
    like: Table | None,
    notices: list[Notice] | None,
    missing: Sequence[str | MissingCode] = (),
) -> tuple[Column, ...]:
    hints = Hints(keeps_codes=True)
    inferred = infer_columns(cells, hints, _as_python_writes, kinds, like, missing)
    found = [notice for one in inferred for notice in one.notices]
    if like is None:
        found += code_notices(missing, inferred)
    for notice in found:
        if notices is None:
            warnings.warn(notice.message, FairsiftWarning, stacklevel=3)
        else:
            notices.append(notice)
    return tuple(one.column for one in inferred)


def _as_python_writes(name: str, error: AmbiguousError) -> str:
    """Settle an ambiguous number with a decimal point, and refuse an ambiguous date."""
    if error.about == "decimal":
        return "."
    raise InputError(f"{error} Convert the column to dates first, stating their format.")


def _split(data: Any) -> tuple[list[str], list[Any], int]:
    """Return the names, the columns and the number of rows of any kind of table."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return data.columns, data.get_columns(), data.height
    if _is_pandas(data, "DataFrame"):
        return [str(name) for name in data.columns], [c for _, c in data.items()], len(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        return _split(pl.DataFrame(data))
    array = _array(data)
    if array.ndim == 1 and array.dtype.names:
        return list(array.dtype.names), [array[name] for name in array.dtype.names], len(array)
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D table with rows of equal length, but got shape {array.shape}. "
            "Reshape your data: reshape(-1, 1) makes one column, and reshape(1, -1) one row."
        )
    return [f"x{position}" for position in range(array.shape[1])], list(array.T), len(array)


def _is_pandas(data: Any, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, c) for c in classes))


def _array(data: Any) -> np.ndarray:
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(data):
        raise InputError("Sparse input is not supported. Make it dense with its toarray method.")
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data.astype(object))
    if isinstance(data, list | tuple):
        # An array of objects keeps one text among numbers from turning them all into text.
        return np.array(data, dtype=object)
    return np.asarray(data)


def _series(values: Any, name: str) -> pl.Series:
    if isinstance(values, pl.Series):
        if values.dtype != pl.Object:
            return values
        return _from_objects(values.to_list(), name)
    if isinstance(values, np.ndarray):
        return _from_array(values, name)
    return _from_pandas(sys.modules["pandas"].Series(values), name)


def _from_pandas(series: Any, name: str) -> pl.Series:
    """Convert a pandas series without PyArrow, which need not be installed."""
    if series.dtype.name == "category":
        levels = as_text(_series(series.cat.categories, name))
        codes = pl.Series(series.cat.codes.to_numpy().astype(np.int64)).replace(-1, None)
        texts = levels.gather(codes) if len(levels) else codes.cast(pl.String)
        return texts.cast(pl.Enum(levels.drop_nulls().unique()))
    if getattr(series.dtype, "tz", None) is not None:
        series = series.dt.tz_convert(None)
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return _from_array(series.to_numpy(), name)
    objects = series.to_numpy(dtype=object, copy=True)
    objects[series.isna().to_numpy()] = None
    return _from_objects(objects.tolist(), name)


def _from_array(array: np.ndarray, name: str) -> pl.Series:
    kind = array.dtype.kind
    if kind == "c":
        raise _complex_error(name)
    if kind in "Mm":
        return pl.Series(array.astype(f"{kind}8[us]"))
    if kind == "f" and array.itemsize != 4:
        return pl.Series(array.astype(np.float64))
    if kind in "biuf":
        return pl.Series(np.ascontiguousarray(array, dtype=array.dtype.newbyteorder("=")))
    return _from_objects(array.tolist(), name)


def _from_objects(objects: list[Any], name: str) -> pl.Series:
    types = set(map(type, objects)) - {type(None)}
    if any(issubclass(one, complex | np.complexfloating) for one in types):
        raise _complex_error(name)
    if types == {float}:
        return pl.Series(objects, dtype=pl.Float64)
    texts = objects if types <= {str} else [label_text(value) for value in objects]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        mended = [text and text.encode(errors="backslashreplace").decode() for text in texts]
        return pl.Series(mended, dtype=pl.String)


def _complex_error(name: str) -> InputError:
    return InputError(f"Complex data not supported: split {name!r} into two real columns.")
