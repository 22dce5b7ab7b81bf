"""What the first sheet of an audit or a comparison says about its data."""

from collections.abc import Iterable

from fairsift._documents.audit import ReviewOrigin
from fairsift._errors import Notice
from fairsift._report.account import listed

ROOM_FOR_NAMES = 110
_ALARMING, _MOST_ALERTS = ("score_direction", "duplicate_rows"), 2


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
