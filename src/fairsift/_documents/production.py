"""The documents of the jobs that use a run's models later: `predict`, `export` and `check`."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from fairsift._documents.audit import ComparisonDocument
from fairsift._documents.figures import Figure, Number, Outcome, Summary
from fairsift._errors import Notice

# The thresholds that credit scoring conventionally uses for the population stability index.
MODERATE_SHIFT, LARGE_SHIFT = 0.1, 0.25
Shift: TypeAlias = Literal["none", "moderate", "large"]


@dataclass(frozen=True)
class UnsignedCutoff:
    """A cut-off that was asked for after the run, by a `baseline_cutoff` or an `approval_rate`.

    The model approves a score above `cutoff`, in place of the `signed_cutoff`, which is None if it
    had a rule of its own. It is expected to approve the share `expected_rate` of new rows.
    """

    baseline_cutoff: float | None
    approval_rate: float | None
    cutoff: float
    signed_cutoff: float | None
    expected_rate: float

    @property
    def text(self) -> str:
        signed = "its own rule" if self.signed_cutoff is None else f"{self.signed_cutoff:.4g}"
        matched = f", as the baseline does above {self.baseline_cutoff}"
        return (
            "This is not the cut-off that was signed, so the run's verdict does not cover it. The "
            f"model approves a score above {self.cutoff:.4g}, in place of {signed}. It then "
            f"approves about {self.expected_rate:.1%} of rows like the training rows"
            f"{matched if self.baseline_cutoff else ''}."
        )


@dataclass(frozen=True)
class PredictionDocument:
    """The result of `predict`. `columns` are those that were written to the file `out`.

    For amounts, `approved` is None.
    """

    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["predict"]
    rows: int
    approved: int | None
    out: str
    columns: tuple[str, ...]
    warnings: tuple[Notice, ...]
    unsigned_cutoff: UnsignedCutoff | None = None


@dataclass(frozen=True)
class ExportDocument:
    """The result of `export`: the `files` that were written to the folder `out`."""

    FORMAT: ClassVar[int] = 1

    format_version: int
    job: Literal["export"]
    out: str
    files: tuple[str, ...]
    warnings: tuple[Notice, ...]
    unsigned_cutoff: UnsignedCutoff | None = None


@dataclass(frozen=True)
class Drift:
    """How a column, or the score, differs between the run's rows and new ones.

    `psi` is the population stability index. `shift` grades it, and is "none" if sampling noise
    could explain it. `outside` is the share of the rows beyond the run's range, if that is
    significant. `risen` has the categories that were rare or absent in the run and are common in
    the new rows.
    """

    column: str
    psi: Number
    shift: Shift
    outside: float = 0.0
    risen: tuple[str, ...] = ()


@dataclass(frozen=True)
class GroupApprovals:
    """A group's figures from `GroupFigures` that can be computed without outcomes."""

    attribute: str
    group: str
    rows: int
    small: bool
    selection_rate: Figure
    impact_ratio: Figure
    ratio_to_reference: Figure


@dataclass(frozen=True)
class EarlierRun:
    """What `select` found on its held-out `rows`. `outcome` is None for a frontier entry."""

    date: str | None
    data: str | None
    rows: int
    change: str
    outcome: Outcome | None
    summary: Summary | None
    title: str = ""


@dataclass(frozen=True)
class CheckDocument(ComparisonDocument):
    """The result of `check`: a run's models compared on later rows, with drift.

    Until both outcomes have occurred, `comparisons` is empty and `summary` has no accuracy.
    `current_score` names the baseline, and `alternative` is the position of the frontier entry that
    was checked, if any. `drift` has the largest index first. `seen_rows` counts the rows that were
    left out because the run had already seen them.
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
    unsigned_cutoff: UnsignedCutoff | None = None
