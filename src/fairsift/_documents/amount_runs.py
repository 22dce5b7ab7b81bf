"""The documents of `select` and `check` for a model of amounts."""

from dataclasses import dataclass, field
from typing import Literal

from fairsift._documents.amounts import AmountComparison, AmountComparisonDocument, AmountSummary
from fairsift._documents.figures import Number
from fairsift._documents.production import Drift, EarlierRun, Shift
from fairsift._documents.selection import Evidence, FrontierEntry, SelectionDocument


@dataclass(frozen=True)
class AmountFrontierEntry(FrontierEntry):
    figures: AmountSummary | None = None  # type: ignore[assignment]


@dataclass(frozen=True)
class AmountEvidence(Evidence):
    """The parts of the evidence that are about approvals are empty."""

    holdout: AmountComparison | None = None  # type: ignore[assignment]
    frontier: tuple[AmountFrontierEntry, ...] = ()


@dataclass(frozen=True)
class AmountSelectionDocument(SelectionDocument):
    """The result of `select --amount`. `power` is that of the Tweedie deviance that was used."""

    evidence: AmountEvidence
    task: Literal["amount"] = field(default="amount", kw_only=True)
    power: float = field(default=0.0, kw_only=True)


@dataclass(frozen=True)
class EarlierAmounts(EarlierRun):
    summary: AmountSummary | None  # type: ignore[assignment]


@dataclass(frozen=True)
class AmountCheckDocument(AmountComparisonDocument):
    """The result of `check` for amounts. The further fields are those of `CheckDocument`."""

    job: Literal["check"]  # type: ignore[assignment]
    alternative: int | None
    summary: AmountSummary
    earlier: EarlierAmounts
    score_psi: Number
    drift: tuple[Drift, ...]
    score_shift: Shift
    seen_rows: int
