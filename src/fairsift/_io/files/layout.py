"""Find the header, and the titles and units around it, among the first rows of a file or sheet.

The counts and shares in these rules are heuristics, with no recorded measurement behind them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from fairsift._errors import InputError
from fairsift._scoring import ALWAYS_MISSING, PLACEHOLDERS, fold

# The layout is inferred from at most this many rows.
SAMPLE_ROWS = 300
# A cell is blank if it holds only spaces, a ruled line or a Markdown code fence.
BLANK = re.compile(r"^\s*(?:[-=_`]{3,})?\s*$")

_VALUE = re.compile(r"[^\w<>]{0,3}\d[-+\d.,:/'\sTZe]*[^\w+]{0,3}")
_NO_VALUE = {*PLACEHOLDERS, *map(str.lower, ALWAYS_MISSING)}
_MOST_TITLE_ROWS = 50
# Qualtrics and SurveyMonkey write these texts in a row under the column names.
_SURVEY_MARK = re.compile(r'\{"ImportId".*|(?:Open-Ended )?Response')
_QUESTION = re.compile(r"(?is).*\w[\s)]?[?\uff1f].*|(?:please|what|which|how|why|select) .+")


class Line(NamedTuple):
    line: int
    fields: list[str]


@dataclass(frozen=True)
class Layout:
    """The position of a table's header and of its first row.

    `skipped` holds the rows before `first_line` that have text but are not the header.
    `may_describe_columns` says that the first row is kept as data, although it may be a second
    header.
    """

    header: Line | None
    first_line: int
    skipped: list[Line]
    may_describe_columns: bool = False


def is_blank(fields: Sequence[str]) -> bool:
    return all(map(BLANK.match, fields))


def commonest(numbers: Sequence[int]) -> int:
    """Return the commonest number, or the earliest of those that tie."""
    return Counter(numbers).most_common(1)[0][0]


def find_layout(
    sample: Sequence[Line], has_header: bool | None, starts_at_top: bool, known: Sequence[str] = ()
) -> Layout:
    """Infer the layout. `known` holds any names that the columns are expected to have."""
    rows = [row for row in sample if not is_blank(row.fields)]
    if not rows:
        raise InputError("The table is empty. Check that it was saved in full.")
    start = 0 if starts_at_top else _table_start(rows)
    if not starts_at_top and has_header is not False and _titles_groups(rows[start:]):
        start += 1
    above, (header, *body) = rows[:start], rows[start:]
    if has_header is None:
        has_header = _names_any(header, known) or not _is_data(header, body, _typed_positions(body))
    if not has_header:
        return Layout(None, header.line, above)
    if above and above[-1].line == header.line - 1 and _spans(above[-1], header):
        # A name that belongs to no group stands in the upper row.
        pairs = zip(header.fields, above[-1].fields, strict=True)
        header = Line(header.line, [own if own.strip() else upper for own, upper in pairs])
    n = 0
    while n < 3 and len(body) > n + 2 and _describes(body[n], body[n + 1 :]):
        n += 1
    first_line = [header, *body][n].line + 1
    if len(body) > 20 and not n and _is_novel(body[0], body[1:]):
        return Layout(header, body[0].line, above, may_describe_columns=True)
    return Layout(header, first_line, above + body[:n])


def _filled(row: Line) -> int:
    return sum(1 for field in row.fields if field.strip())


def is_value(field: str) -> bool:
    """Return whether a cell looks like a number or a date, and not like a name."""
    return len(field) < 60 and _VALUE.fullmatch(field.strip()) is not None


def is_name(field: str) -> bool:
    return field.strip().lower() not in _NO_VALUE and not is_value(field)


def _cells(rows: Sequence[Line], position: int) -> list[str]:
    return [row.fields[position] for row in rows if position < len(row.fields)]


def _typed_positions(rows: Sequence[Line]) -> list[int]:
    """Return the positions of the columns that mostly hold numbers or dates."""
    rows = rows[:_MOST_TITLE_ROWS]
    typed = []
    for position in range(max((len(row.fields) for row in rows), default=0)):
        cells = _cells(rows, position)
        if sum(map(is_value, cells)) > 2 * sum(map(is_name, cells)):
            typed.append(position)
    return typed


def _table_start(rows: list[Line]) -> int:
    """Return the position of the first row that is neither a title nor a note.

    Titles and notes fill fewer cells than a header does, even where a spreadsheet has padded them.
    """
    width = commonest([len(row.fields) for row in reversed(rows)])
    usual = commonest([_filled(row) for row in reversed(rows) if len(row.fields) == width])
    typed = _typed_positions([row for row in rows if len(row.fields) == width])
    best = None
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = _filled(row)
        unnamed_index = len(row.fields) == 2 and not row.fields[0].strip()
        if filled <= usual / 2 and not unnamed_index:
            continue
        if row.fields[0].startswith("#") and len(row.fields) != width:
            continue
        if best is None or _outranks(row, rows[best], rows[position:], typed):
            best = position
        elif filled >= usual and len(row.fields) == width:
            break
    return best or 0


def _outranks(row: Line, earlier: Line, below: list[Line], typed: list[int]) -> bool:
    """Return whether a fuller row is the header, and not data under a header with empty names."""
    if _filled(row) <= _filled(earlier):
        return False
    if typed:
        cells = [field for i in typed for field in row.fields[i : i + 1] if field.strip()]
        return bool(cells) and all(map(is_name, cells))
    return _filled(row) > _filled(earlier) + 1 and not _recurs(row, below, range(len(row.fields)))


def _names_any(row: Line, known: Sequence[str]) -> bool:
    names = {fold(name) for name in known if is_name(name)}
    return any(fold(field) in names for field in row.fields)


def _recurs(row: Line, below: Sequence[Line], positions: Sequence[int]) -> bool | None:
    """Return whether a row's text recurs in its categorical columns, or None if it has none."""
    # A few exact copies of the row are ignored, since concatenated files repeat their header.
    others = [other for other in below if other.fields != row.fields]
    if len(below) - len(others) <= 1 + len(below) / 10:
        below = others
    votes = []
    for position in positions:
        cells = [cell.strip().lower() for cell in _cells(below, position) if cell.strip()]
        own = row.fields[position].strip().lower()
        if own and cells and (own in cells or len(set(cells)) <= len(cells) / 3):
            votes.append(own in cells)
    return sum(votes) > len(votes) / 2 if votes else None


def _is_data(row: Line, below: list[Line], typed: list[int]) -> bool:
    """Return whether the first row holds data, which means that the table has no header."""
    cells = [field.strip() for i in typed for field in row.fields[i : i + 1]]
    if not below:
        return sum(map(is_value, row.fields)) > len(row.fields) / 2
    values, n_names = list(filter(is_value, cells)), sum(map(is_name, cells))
    if n_names and n_names >= len(values) / 4:
        return False
    recurs = _recurs(row, below, [i for i in range(len(row.fields)) if i not in typed])
    if recurs or not values:
        return bool(recurs)
    if _numbers_columns(values) or [field.strip() for field in row.fields[:3]] == ["", "0", "1"]:
        return False
    if recurs is None or any(re.fullmatch(r"-?[0-9]*[.,][0-9]+", value) for value in values):
        return True
    return not n_names and _fits(row, below, typed)


def _numbers_columns(cells: list[str]) -> bool:
    """Return whether the cells count upward, as the column names 0, 1, 2 or 2021, 2022 do."""
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,4}", cell) for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if all(1900 <= number <= 2100 for number in numbers):
        return numbers == sorted(set(numbers))
    counts_up = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return counts_up and numbers[0] <= 1 and len(numbers) > 2


def _fits(row: Line, below: list[Line], typed: list[int]) -> bool:
    """Return whether a number in the row recurs in its column, which a name would not."""
    return any(row.fields[i] in _cells(below, i) for i in typed if i < len(row.fields))


def _titles_groups(rows: list[Line]) -> bool:
    """Return whether the first row holds titles for groups of the columns that the second names."""
    if len(rows) < 4 or not _spans(rows[0], rows[1]) or any(map(_is_question, rows[1].fields)):
        return False
    names, below = rows[1], rows[2:]
    if any(map(is_value, names.fields)) or _is_familiar(names, below):
        return False
    typed = [field for i in _typed_positions(below) for field in names.fields[i : i + 1]]
    return all(map(is_name, filter(None, typed))) if any(typed) else _is_novel(names, below)


def _spans(upper: Line, lower: Line) -> bool:
    """Return whether merged or repeated cells of the upper row cover several names in the lower."""
    if len(upper.fields) != len(lower.fields) or _filled(upper) < 2:
        return False
    titles, names = ([field.strip() for field in row.fields] for row in (upper, lower))
    first = next(i for i, title in enumerate(titles) if title)
    covered = [i for i in range(first + 1, len(titles)) if titles[i] in ("", titles[i - 1])]
    covered = [i for i in covered if names[i] or titles[i]]
    return bool(covered) and all("" != names[i] != names[i - 1] != "" for i in covered)


def _columns(row: Line, below: list[Line]) -> list[tuple[str, list[str]]]:
    """Pair each name in a row with the filled cells under it."""
    columns = zip_longest(row.fields, *(other.fields for other in below), fillvalue="")
    return [
        (own.strip(), [cell.strip() for cell in cells if cell.strip()])
        for own, *cells in columns
        if is_name(own)
    ]


def _is_familiar(row: Line, below: list[Line]) -> bool:
    """Return whether any of a row's text recurs in its column, apart from copies of the row."""
    others = [other for other in below if other.fields != row.fields]
    if len(below) - len(others) <= 1 + len(below) / 10:
        below = others
    return any(own.lower() in map(str.lower, cells) for own, cells in _columns(row, below))


def _is_novel(row: Line, below: list[Line]) -> bool:
    """Return whether a row is all text, with an unseen value in several categorical columns."""
    if any(map(is_value, row.fields)) or _is_familiar(row, below):
        return False
    own = {own for own, cells in _columns(row, below) if 0 < len(set(cells)) <= len(cells) / 4}
    return len(own) > 1


def _is_question(field: str) -> bool:
    return bool(_SURVEY_MARK.fullmatch(field) or _QUESTION.fullmatch(field[:1000]))


def _describes(row: Line, below: list[Line]) -> bool:
    """Return whether a row under the header holds units, more names or a survey's questions.

    Unusual values are not enough: the row needs words above numbers, or questions above answers.
    """
    if len(row.fields) > 1 and {field.strip() for field in row.fields} <= {"", "-"}:
        return True
    if any(map(is_value, row.fields)):
        return False
    # The next row is ignored, because it may describe the columns too.
    below = below[1:] if len(below) > 10 else below
    if _is_familiar(row, below):
        return False
    typed = [i for i in _typed_positions(below) if i < len(row.fields) and is_name(row.fields[i])]
    if _filled(row) == len(typed) > 0 and len(row.fields) > 1:
        return True
    columns = _columns(row, below)
    questions = sum(
        _is_question(own) and sum(map(_is_question, cells)) <= len(cells) / 20
        for own, cells in columns
    )
    phrases = sum(
        len(own.split()) > 2 and len(set(cells)) <= len(cells) / 3 and not _is_question(own)
        for own, cells in columns
    )
    proofs = len(typed) + questions
    is_backed = phrases > 1 or (questions > 0 and (phrases > 0 or _is_novel(row, below)))
    return proofs > 1 or (proofs == 1 and is_backed)
