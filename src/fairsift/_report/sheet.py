"""The contents of a report's first printed sheet, and how it is made to fit one page."""

import math
import re
from collections.abc import Iterable, Sequence

from fairsift._documents.audit import ReviewOrigin
from fairsift._errors import Notice
from fairsift._report.charts import text_width
from fairsift._report.labels import listed
from fairsift._report.pair import ModelPair

# The most attributes and groups that the sheet shows.
MOST_ATTRIBUTES, MOST_GROUPS = 4, 30
_GROUPS_IN_A_LINE = 2
# Heights in pixels: of the paper, of the sheet's fixed parts, and of one attribute's figures. The
# last two are estimates that err on the high side.
_PAPER, _FIXED, _ATTRIBUTE = 1010, 520, 50
# The height of a line of text in pixels, and its length in ems.
_LINE, _EMS_IN_A_LINE = 16, 60
# The most characters in a list of names.
ROOM_FOR_NAMES = 110
# The codes of the warnings that could invalidate every figure, and so go on the sheet.
_ALARMING = {
    *("score_direction", "duplicate_rows", "bare_number", "idle_rule", "constant_score"),
    *("few_training_rows", "early_test_rows", "shared_rows", "shared_person", "unknown_outcome"),
}
_MOST_ALERTS = 3
# The length of the alerts and findings that fit on an audit's first sheet, in ems.
_MOST_EMS = 1_150
_SENTENCE_END, _FLAG = re.compile(r"(?<=[.?]) (?=[A-Z])"), re.compile(r"(?<![^ (])--(?=[a-z])")


def zoom(pair: ModelPair, texts: Iterable[str]) -> float:
    """Return the CSS zoom, at most 1, at which the sheet is estimated to fit on one page.

    `texts` are its paragraphs, apart from those of the pair and its verdict.
    """
    verdict = pair.verdict
    texts = (*texts, pair.tie_note, pair.test_note, verdict.summary, *verdict.cautions)
    lines = 1 + math.ceil(min(len(pair.first_groups), MOST_GROUPS + 1) / _GROUPS_IN_A_LINE)
    return fitting_zoom(texts, lines, min(len(pair.attributes), MOST_ATTRIBUTES))


def fitting_zoom(texts: Iterable[str], lines: float, n_attributes: int = 0) -> float:
    """Return the zoom for a sheet of these paragraphs, further `lines` and attributes' figures."""
    lines += sum(math.ceil(text_width(text) / _EMS_IN_A_LINE) for text in texts if text)
    return round(min(1, _PAPER / (_FIXED + _ATTRIBUTE * n_attributes + _LINE * lines)), 2)


def first_findings(
    findings: Sequence[str], warned: Sequence[str]
) -> tuple[Sequence[str], Sequence[str]]:
    """Divide an audit's findings into those that fit on its first sheet, and the rest."""
    n_first, used = 0, sum(map(text_width, warned))
    for text in findings:
        used += text_width(text)
        if used <= _MOST_EMS or n_first < 2:
            n_first += 1
    return findings[:n_first], findings[n_first:]


def first_sentence(message: str) -> str:
    return _SENTENCE_END.split(message)[0]


def without_flags(message: str) -> str:
    """Reword a warning for a reader who runs no commands.

    Flags in the first sentence lose their dashes, and later sentences that name one are dropped.
    The page's list of warnings still has the whole message.
    """
    first, *others = _SENTENCE_END.split(message)
    return " ".join([_FLAG.sub("", first), *(each for each in others if not _FLAG.search(each))])


def data_facts(origin: ReviewOrigin, rows: int, attributes: list[str]) -> list[tuple[str, str]]:
    """Return the sheet's labelled lines on the data, decisions, outcome, groups and date."""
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


def amount_facts(origin: ReviewOrigin, rows: int, attributes: list[str]) -> list[tuple[str, str]]:
    """Return the lines of `data_facts` in the words for amounts."""
    data, _, _, *rest = data_facts(origin, rows, attributes)
    return [data, ("Amounts", origin.decisions), ("Outcome", origin.target or ""), *rest]


def alerts(notices: Iterable[Notice]) -> list[str]:
    """Return the messages of the first few warnings that could invalidate every figure."""
    return [notice.message for notice in notices if notice.code in _ALARMING][:_MOST_ALERTS]
