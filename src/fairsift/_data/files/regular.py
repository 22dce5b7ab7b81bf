"""A fast way to split the commonest files, in which each line is a row of the same width."""

import polars as pl

from fairsift._data.table.limits import MAX_FIELD_LENGTH, MAX_LINE_LENGTH, check_shape

_BYTES_A_BATCH = 1 << 23
# Each field is either bare, or quoted with no quote, separator or line break inside.
_SIMPLE_FIELD = r'^(?:"[^"]*"|[^"]*)$'


def split_regular(
    data: bytes, encoding: str, above: int, separator: str, width: int
) -> list[pl.Series] | None:
    """The columns under the first `above` lines; None at anything that needs the careful reader."""
    if not encoding.startswith("utf-8") or separator == " " or width == 1:
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    start = 0
    for _ in range(above):
        start = data.find(b"\n", start) + 1
        if not start:
            return None

    columns = [pl.Series(dtype=pl.String) for _ in range(width)]
    while start < len(data):
        end = data.find(b"\n", start + _BYTES_A_BATCH) + 1 or len(data)
        if end - start > _BYTES_A_BATCH + MAX_LINE_LENGTH:
            return None
        cells = _cells(data[start:end].decode(), separator, width)
        if cells is None:
            return None
        append_rows(columns, cells)
        check_shape(len(columns[0]), width)
        start = end
    return columns


def append_rows(columns: list[pl.Series], cells: pl.Series) -> None:
    """`cells` holds whole rows, one after another."""
    for position, column in enumerate(columns):
        column.append(cells.gather_every(len(columns), position))


def _cells(text: str, separator: str, width: int) -> pl.Series | None:
    if "\ufeff" in text or "\x1a" in text:
        return None
    text = text.replace("\r\n", "\n").removesuffix("\n")
    lines = pl.Series([text]).str.split("\n")[0]
    regular = lines.str.count_matches(separator, literal=True) == width - 1
    if not (regular & (lines.str.len_bytes() <= MAX_FIELD_LENGTH)).all():
        return None
    cells: pl.Series = pl.Series([text.replace("\n", separator)]).str.split(separator)[0]
    if '"' not in text:
        return cells
    return cells.str.strip_chars('"') if cells.str.contains(_SIMPLE_FIELD).all() else None
