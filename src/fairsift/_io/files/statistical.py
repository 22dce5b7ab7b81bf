"""SAS, Stata and SPSS files, with their value labels and declared missing values."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

from fairsift._errors import InputError
from fairsift._io.files.cells import Cells, typed_cells
from fairsift._io.table.infer import as_text, nameless
from fairsift._io.table.labels import label_text
from fairsift._io.table.limits import MAX_CELLS, MAX_ROWS, check_shape, check_size

# For each format, its maker and pyreadstat's function.
READERS = {
    "stata": ("Stata", "read_dta"),
    "spss": ("SPSS", "read_sav"),
    "spss portable": ("SPSS", "read_por"),
    "sas": ("SAS", "read_sas7bdat"),
    "sas transport": ("SAS", "read_xport"),
}


def read_statistical(data: bytes, format_name: str, encoding: str | None) -> Cells:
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
        about = read(io.BytesIO(data), metadataonly=True, output_format="dict", **options)[1]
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
    labels = about.variable_value_labels
    columns = [_labelled(column, labels.get(column.name, {})) for column in frame]
    return typed_cells(columns, format_name)


def _check_limits(about: Any, n_bytes: int) -> int:
    """Gives the most rows allowed, since a file need not say how many it has."""
    row_bytes = max(1, sum(about.variable_storage_width.values()))
    # A transport file is its rows, after a header of at most 1,000 bytes a column.
    n_rows = about.number_rows or max(0, n_bytes - 1000 * (about.number_columns + 1)) // row_bytes
    check_shape(n_rows, about.number_columns)
    check_size(n_rows * row_bytes)
    return int(min(MAX_ROWS, MAX_CELLS // max(1, about.number_columns)))


def _labelled(column: pl.Series, labels: Mapping[object, str]) -> pl.Series:
    """Categories, if most values have a label. An age or a scale has labels for just a few."""
    if not labels:
        return column
    names = {label_text(value): label for value, label in labels.items() if label.strip()}
    values = nameless(column).drop_nulls().unique()
    texts = [label_text(value) for value in values]
    if sum(text in names for text in texts) <= len(texts) / 2:
        return column
    levels = pl.Enum(sorted({names.get(text, text) for text in texts}))
    return as_text(nameless(column)).replace(names).cast(levels).alias(column.name)
