"""What fits on the first printed sheet. Heights are in pixels, and err on the high side."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from fairsift._documents.figures import GroupTable
from fairsift._report.charts import text_width
from fairsift._report.pair import Pair, verdict_texts

MOST_ATTRIBUTES = 4
_PAPER, _FIXED, _ATTRIBUTE = 1010, 550, 54
_LINE, _EMS_IN_A_LINE, _SMALL_PRINT = 16, 60, 0.85


class Fit(NamedTuple):
    """The later parts follow the sheet. `zoom` shrinks a sheet that is too full even so."""

    attributes: list[GroupTable]
    later_attributes: list[GroupTable]
    notes: tuple[str, ...]
    later_notes: tuple[str, ...]
    zoom: float


def fit(pair: Pair, texts: Iterable[str]) -> Fit:
    """`texts` are the sheet's paragraphs, other than the verdict's."""
    tables, notes = pair.by_concern, pair.verdict.notes
    height: float = _FIXED + _ATTRIBUTE * min(len(tables), MOST_ATTRIBUTES)
    height += sum(_height(text) for text in (*texts, *verdict_texts(pair.verdict)) if text)
    zoom, count = min(1, _PAPER / height), 0
    for note in notes:
        height += _height(note, _SMALL_PRINT)
        count += height <= _PAPER
    first, later = tables[:MOST_ATTRIBUTES], tables[MOST_ATTRIBUTES:]
    return Fit(first, later, notes[:count], notes[count:], round(zoom, 2))


def _height(text: str, size: float = 1) -> float:
    return _LINE * size * math.ceil(text_width(text) * size / _EMS_IN_A_LINE)
