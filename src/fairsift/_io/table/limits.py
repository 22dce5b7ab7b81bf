"""The limits on the size of an input, and the checks that refuse a larger one."""

from fairsift._errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
# This limits the categories of a candidate column. An id or free text may have more, because it is
# left out.
MAX_LEVELS = 10_000
# This limits the groups of one sensitive attribute.
MAX_GROUPS = 200
# These two lengths are in characters.
MAX_FIELD_LENGTH = 100_000
MAX_LINE_LENGTH = 2_000_000
MAX_UNPACKED_BYTES = 2**30


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS:
        raise InputError(
            f"The table has more rows than the limit of {MAX_ROWS:,}. Use a random sample of them."
        )
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save it without those that are not candidates."
        )
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"The table has more cells than the limit of {MAX_CELLS:,}. "
            "Use fewer columns, or a random sample of the rows."
        )


def check_size(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, the file is larger than the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB. "
            "Use fewer columns, or a random sample of the rows."
        )


def check_levels(name: str, n_levels: int) -> None:
    if n_levels > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {n_levels:,} categories, and the limit is {MAX_LEVELS:,}. "
            "Exclude it, or merge its rare categories."
        )
