"""Read the formats that store names and types: Parquet, Feather, SAS, Stata and SPSS."""

import io
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from fairsift._errors import InputError
from fairsift._io.files.cells import FileCells, typed_cells
from fairsift._io.files.stored_dates import with_dates
from fairsift._io.table.infer import as_text, nameless
from fairsift._io.table.limits import MAX_CELLS, MAX_ROWS, check_shape, check_size
from fairsift._io.table.names import match_name
from fairsift._scoring import label_text

# A Parquet file is read in about this many slices, so a refusal comes soon after the limit is
# passed. Each slice is a separate query, so a small file is not divided. Both are round numbers.
_SLICES, _FEWEST_ROWS_IN_SLICE = 16, 1_000
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
# This finds a compressed buffer in a Feather file: the last bytes of its eight-byte unpacked
# length, followed by the magic number of LZ4 or Zstandard.
_PACKED_BUFFER = re.compile(rb"\x00{3}(?:\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")
# Each statistical format has the name of its program and pyreadstat's function for it.
READERS = {
    "stata": ("Stata", "read_dta"),
    "spss": ("SPSS", "read_sav"),
    "spss portable": ("SPSS", "read_por"),
    "sas": ("SAS", "read_sas7bdat"),
    "sas transport": ("SAS", "read_xport"),
}


def read_columnar(data: bytes, format_name: str) -> FileCells:
    try:
        frame = _read_parquet(data) if format_name == "parquet" else _read_feather(data)
    except InputError:
        raise
    except (
        pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, LookupError,
        TypeError, RecursionError,
    ):  # fmt: skip
        raise InputError(
            f"The {format_name.title()} file is damaged, cut short or encrypted. "
            "Save or copy it again."
        ) from None
    # pandas writes an unnamed index last in these formats, and first in all others.
    indexes = [name for name in frame.columns if _PANDAS_INDEX.fullmatch(name)]
    columns = [frame[name].alias("") for name in indexes] + frame.drop(indexes).get_columns()
    return typed_cells(columns, format_name)


def _read_feather(data: bytes) -> pl.DataFrame:
    """Check the sizes that the file declares against the limits, and then read it."""
    starts = [found.start() - 5 for found in _PACKED_BUFFER.finditer(data)]
    check_size(sum(int.from_bytes(data[at : at + 8], "little") for at in starts if at % 8 == 0))
    scan = pl.scan_ipc(io.BytesIO(data))
    _checked_height(scan)
    return scan.collect()


def _read_parquet(data: bytes) -> pl.DataFrame:
    """Read the rows in slices, and stop as soon as they pass the limit on the unpacked size.

    Polars does not show the sizes that the file's footer declares.
    """
    scan = pl.scan_parquet(io.BytesIO(data))
    n_rows = _checked_height(scan)
    step = max(_FEWEST_ROWS_IN_SLICE, n_rows // _SLICES)
    slices, size = [], 0
    for start in range(0, n_rows or 1, step):
        slices.append(scan.slice(start, step).collect())
        size += int(slices[-1].estimated_size())
        check_size(size)
    return pl.concat(slices)


def _checked_height(scan: pl.LazyFrame) -> int:
    """Return the number of rows, after checking the table's shape against the limits."""
    n_rows: int = scan.select(pl.len()).collect().item()
    check_shape(n_rows, len(scan.collect_schema()))
    return n_rows


def read_statistical(
    data: bytes, format_name: str, encoding: str | None, numeric: Collection[str] = ()
) -> FileCells:
    """Read a SAS, Stata or SPSS file with pyreadstat.

    Value labels replace their codes, except in the `numeric` columns.
    """
    maker, function = READERS[format_name]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"Reading {maker} files needs pyreadstat. Install it with "
            "pip install 'fairsift[stats]', or save the table as CSV."
        ) from None
    read = getattr(pyreadstat, function)
    options = {"encoding": encoding} if encoding and function != "read_por" else {}
    try:
        # pyreadstat lists the missing values that an SPSS file declares only on request.
        listing = {"user_missing": True} if function == "read_sav" else {}
        about = read(
            io.BytesIO(data), metadataonly=True, output_format="dict", **options, **listing
        )[1]
        declared = about.missing_ranges
        most_rows = _check_limits(about, len(data) if format_name == "sas transport" else 0)
        frame, about = read(
            io.BytesIO(data), row_limit=most_rows + 1, output_format="polars", **options
        )
    except InputError:
        raise
    except (
        pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError
    ) as error:  # fmt: skip
        raise InputError(
            f"The {maker} file cannot be read ({error}). If it is damaged or cut short, save or "
            "copy it again. If its text is at fault, name the encoding with --encoding."
        ) from None
    check_shape(*frame.shape)
    labels = [_label_texts(about.variable_value_labels.get(name, {})) for name in frame.columns]
    displays = about.original_variable_types
    as_codes, columns = {match_name(name, frame.columns) for name in numeric}, []
    for column, names in zip(frame, labels, strict=True):
        stored = about.readstat_variable_types.get(column.name)
        column = with_dates(column, maker, displays.get(column.name) or "")
        if stored == "float" and column.dtype == pl.Float64:
            # Casting through text turns a single-precision 0.8 into the 0.8 that a rule means.
            decimals = nameless(column).cast(pl.Float32).cast(pl.String)
            column = decimals.cast(pl.Float64).alias(column.name)
        columns.append(column if column.name in as_codes else _labelled(column, names))
    cells = typed_cells(columns, format_name)
    ranges = {
        name: tuple(
            (each["lo"], each["hi"]) for each in declared[own] if not isinstance(each["lo"], str)
        )
        for name, own in zip(cells.frame.columns, frame.columns, strict=True)
        if own in declared
    }
    by_name = dict(zip(cells.frame.columns, labels, strict=True))
    return replace(cells, value_labels=by_name, missing_ranges=ranges)


def _check_limits(about: Any, n_bytes: int) -> int:
    """Check the declared size, and return the most rows to read in case the file declares none."""
    row_bytes = max(1, sum(about.variable_storage_width.values()))
    # A SAS transport file consists of its rows and a header of at most 1,000 bytes a column.
    n_rows = about.number_rows or max(0, n_bytes - 1000 * (about.number_columns + 1)) // row_bytes
    check_shape(n_rows, about.number_columns)
    check_size(n_rows * row_bytes)
    return int(min(MAX_ROWS, MAX_CELLS // max(1, about.number_columns)))


def _label_texts(labels: Mapping[object, str]) -> dict[str, str]:
    return {label_text(value): label for value, label in labels.items() if label.strip()}


def _labelled(column: pl.Series, names: dict[str, str]) -> pl.Series:
    """Replace codes by their labels if most values have one.

    A quantity such as an age has labels for only a few values, and stays numeric.
    """
    if not names:
        return column
    values = nameless(column).drop_nulls().unique()
    texts = [label_text(value) for value in values]
    if sum(text in names for text in texts) <= len(texts) / 2:
        return column
    levels = pl.Enum(sorted({names.get(text, text) for text in texts}))
    return as_text(nameless(column)).replace(names).cast(levels).alias(column.name)
