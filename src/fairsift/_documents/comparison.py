"""The document of `compare`."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from fairsift._documents.audit import Provenance
from fairsift._documents.figures import Comparisons, Number, Verdict
from fairsift._documents.selection import Detectable
from fairsift._errors import Notice

_BEST_FIRST = ("improved", "trade_off", "no_reliable_change", "worse")


@dataclass(frozen=True)
class ComparedAlternative:
    """As in the document of `select`, the alternative is `selected` and the other `baseline`."""

    alternative: str
    verdict: Verdict
    scores: dict[str, dict[str, Number]]
    evidence: Comparisons


@dataclass(frozen=True)
class ComparisonDocument:
    """`similarity_columns` are those by which consistency finds similar rows."""

    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["compare"]
    text: str
    rows: int
    current_score: str
    similarity_columns: tuple[str, ...]
    comparisons: tuple[ComparedAlternative, ...]
    detectable: tuple[Detectable, ...]
    warnings: tuple[Notice, ...]
    origin: Provenance

    @property
    def best_first(self) -> list[ComparedAlternative]:
        """By verdict, and otherwise in the order in which they were named."""
        return sorted(self.comparisons, key=lambda each: _BEST_FIRST.index(each.verdict.outcome))
