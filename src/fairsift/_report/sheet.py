"""What goes on the first printed sheet. Heights are in pixels, and err on the high side."""

import math
import re
from collections.abc import Iterable

from fairsift._documents.audit import ReviewOrigin
from fairsift._errors import Notice
from fairsift._report.charts import text_width
from fairsift._report.labels import listed
from fairsift._report.pair import ModelPair

MOST_ATTRIBUTES, MOST_GROUPS = 4, 30
_GROUPS_IN_A_LINE = 2
_PAPER, _FIXED, _ATTRIBUTE = 1010, 520, 50
_LINE, _EMS_IN_A_LINE = 16, 60
ROOM_FOR_NAMES = 110
_ALARMING = {
    *("score_direction", "duplicate_rows", "bare_number", "idle_rule", "constant_score"),
    *("few_training_rows", "early_test_rows", "shared_rows", "shared_person", "unknown_outcome"),
}
_MOST_ALERTS = 3
_SENTENCE_END, _FLAG = re.compile(r"(?<=[.?]) (?=[A-Z])"), re.compile(r"(?<![^ (])--(?=[a-z])")


def zoom(pair: ModelPair, texts: Iterable[str]) -> float:
    """What shrinks a sheet that is too full. `texts` are its paragraphs, but for the verdict's."""
    verdict = pair.verdict
    texts = (*texts, pair.tie_note, pair.test_note, verdict.summary, *verdict.cautions)
    lines = sum(math.ceil(text_width(text) / _EMS_IN_A_LINE) for text in texts if text)
    lines += 1 + math.ceil(min(len(pair.first_groups), MOST_GROUPS + 1) / _GROUPS_IN_A_LINE)
    height = _FIXED + _ATTRIBUTE * min(len(pair.attributes), MOST_ATTRIBUTES) + _LINE * lines
    return round(min(1, _PAPER / height), 2)


def first_sentence(message: str) -> str:
    return _SENTENCE_END.split(message)[0]


def without_flags(message: str) -> str:
    """Whoever signs runs no command. The list of warnings has the whole message."""
    first, *others = _SENTENCE_END.split(message)
    return " ".join([_FLAG.sub("", first), *(each for each in others if not _FLAG.search(each))])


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
