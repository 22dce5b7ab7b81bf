"""The ways in which an estimator may be given its columns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from fairsift._data.raw import frame_library
from fairsift._io.table.columns import Column

# How an estimator gets its categorical columns. "values" are the user's own values, "categories"
# have the frame's categorical dtype, "complete categories" also have "nan" as a category for
# missing values, and "codes" are that dtype's integer codes. In a "frame" or an "array", categories
# are encoded as numbers.
Form: TypeAlias = Literal["values", "categories", "complete categories", "codes", "frame", "array"]
NATIVE_FORMS = ("values", "categories", "complete categories", "codes")


@dataclass(frozen=True)
class Coding:
    """Describes the inputs that an estimator accepts.

    With `as_given`, the model's own columns are passed on unchanged, and `form` applies to the
    others. `refused` holds the characters that the estimator does not accept in a column's name.
    With `ascii_levels`, categories are renamed in ASCII. `is_bare` says that the estimator is a
    library's own classifier, with no step of the user's before it.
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
    is_bare: bool = False

    @property
    def name(self) -> str:
        if self.form in NATIVE_FORMS:
            return "native"
        return "one-hot" if self.one_hot else "integer"

    @property
    def container(self) -> str:
        """What holds the inputs: an "array", or a frame of "pandas" or of "polars"."""
        if self.form == "array":
            return "array"
        return str((pl if self.as_polars else frame_library()).__name__)

    def passes(self, column: Column, is_added: bool = False, is_code: bool = False) -> bool:
        """Return whether the estimator gets the user's own cells of this column, unchanged."""
        original = column.original
        if not self.as_given or original is None or original.suits == "none":
            return False
        if is_added:
            is_plain = original.is_category or original.dtype_name.startswith(("float", "int"))
            return is_plain and original.suits == "any" and self.form in ("values", "categories")
        if self.form == "values":
            return True
        # A booster would treat any text as categories, although these cells are numbers or dates.
        is_misread = original.holds == "text" and not (column.is_categorical or is_code)
        return original.suits == "any" and not (is_misread and self.form in NATIVE_FORMS)
