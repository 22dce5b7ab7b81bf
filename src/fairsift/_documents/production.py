"""The documents of the jobs that use a run's models later: `predict`, `export` and `check`."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from fairsift._documents.audit import ComparisonDocument
from fairsift._documents.figures import Figure, Number, Outcome, Summary
from fairsift._errors import Notice

# Lenders' conventions for a population stability index, and no verdict.
MODERATE_SHIFT, LARGE_SHIFT = 0.1, 0.25
Shift: TypeAlias = Literal["none", "moderate", "large"]


@dataclass(frozen=True)
class PredictionDocument:
    """`columns` are those that were written to the file `out`."""

    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["predict"]
    rows: int
    approved: int
    out: str
    columns: tuple[str, ...]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class ExportDocument:
    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["export"]
    out: str
    files: tuple[str, ...]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class Drift:
    """A `shift` is one that the size of the batch does not explain.

    `outside` is the share of the rows beyond all that the run saw, if there are many. `risen` has
    the categories that were rare or absent, and are now common.
    """

    column: str
    psi: Number
    shift: Shift
    outside: float = 0.0
    risen: tuple[str, ...] = ()


@dataclass(frozen=True)
class GroupApprovals:
    """The figures of `GroupFigures` that need no outcome."""

    attribute: str
    group: str
    rows: int
    small: bool
    selection_rate: Figure
    impact_ratio: Figure
    ratio_to_reference: Figure


@dataclass(frozen=True)
class EarlierRun:
    """What `select` found on its held-out `rows`. An entry of the frontier had no `outcome`."""

    date: str | None
    data: str | None
    rows: int
    change: str
    outcome: Outcome | None
    summary: Summary | None
    title: str = ""


@dataclass(frozen=True)
class CheckDocument(ComparisonDocument):
    """Until both outcomes have occurred, `comparisons` is empty, and `summary` has no accuracy.

    `current_score` names the baseline, and `alternative` the entry of the frontier, if any.
    `drift` has the largest index first. `seen_rows` counts the run's own rows, which were
    left out.
    """

    job: Literal["check"]  # type: ignore[assignment]
    alternative: int | None
    summary: Summary
    groups: tuple[GroupApprovals, ...]
    earlier: EarlierRun
    score_psi: Number
    drift: tuple[Drift, ...]
    score_shift: Shift
    seen_rows: int = 0
