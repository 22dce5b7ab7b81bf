"""What goes on the first printed sheet. Heights are in pixels, and err on the high side."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from fairsift._documents.audit import ReviewOrigin
from fairsift._documents.figures import GroupTable
from fairsift._errors import Notice
from fairsift._report.charts import text_width
from fairsift._report.labels import listed
from fairsift._report.pair import ModelPair, verdict_texts

MOST_ATTRIBUTES = 4
_PAPER, _FIXED, _ATTRIBUTE = 1010, 550, 54
_LINE, _EMS_IN_A_LINE, _SMALL_PRINT = 16, 60, 0.85
ROOM_FOR_NAMES = 110
_ALARMING, _MOST_ALERTS = ("score_direction", "duplicate_rows"), 2


class SheetLayout(NamedTuple):
    """The later parts follow the sheet. `zoom` shrinks a sheet that is too full even so."""

    attributes: list[GroupTable]
    later_attributes: list[GroupTable]
    notes: tuple[str, ...]
    later_notes: tuple[str, ...]
    zoom: float


def fit(pair: ModelPair, texts: Iterable[str]) -> SheetLayout:
    """`texts` are the sheet's paragraphs, other than the verdict's."""
    tables, notes = pair.by_concern, pair.verdict.notes
    height: float = _FIXED + _ATTRIBUTE * min(len(tables), MOST_ATTRIBUTES)
    height += sum(
        _height(text) for text in (*texts, pair.tie_note, *verdict_texts(pair.verdict)) if text
    )
    zoom, count = min(1, _PAPER / height), 0
    for note in notes:
        height += _height(note, _SMALL_PRINT)
        if height <= _PAPER:
            count += 1
    first, later = tables[:MOST_ATTRIBUTES], tables[MOST_ATTRIBUTES:]
    return SheetLayout(first, later, notes[:count], notes[count:], round(zoom, 2))


def _height(text: str, size: float = 1) -> float:
    return _LINE * size * math.ceil(text_width(text) * size / _EMS_IN_A_LINE)


def data_facts(origin: ReviewOrigin, rows: int, attributes: list[str]) -> list[tuple[str, str]]:
    name = f"{origin.data}: " if origin.data else ""
    weighted = f", weighted by {origin.weight}" if origin.weight else ""
    outcome = f"{origin.target}, where {origin.favourable} is favourable." if origin.target else ""
    return [
        ("Data", f"{name}{rows:,} rows{weighted}. {origin.filter or ''}".strip()),
        ("Decisions", origin.decisions),
        ("Outcome", outcome),
        ("Groups", listed(attributes, ROOM_FOR_NAMES)),
        ("Date", origin.date),
    ]


def alerts(notices: Iterable[Notice]) -> list[str]:
    """The warnings that put every figure in doubt."""
    return [notice.message for notice in notices if notice.code in _ALARMING][:_MOST_ALERTS]
