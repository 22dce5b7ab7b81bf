"""The documents of `audit` and `inspect`."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

from fairsift._documents.figures import Number
from fairsift._documents.selection import ColumnFacts, Detectable
from fairsift._errors import Notice


@dataclass(frozen=True)
class Inspection:
    """`detectable` is for the share of rows that `select` holds out by default."""

    FORMAT: ClassVar[int] = 1

    format_version: int
    rows: int
    columns: tuple[ColumnFacts, ...]
    detectable: tuple[Detectable, ...]
    warnings: tuple[Notice, ...]
    inferred: dict[str, Any]


@dataclass(frozen=True)
class Interval:
    low: Number
    high: Number


@dataclass(frozen=True)
class AuditedGroup:
    """The fields of `GroupFigures` as plain values, with `intervals` under the same names."""

    attribute: str
    group: str
    rows: int
    small: bool
    outcome_rate: Number
    selection_rate: Number
    fpr: Number
    fnr: Number
    selection_gap: Number
    fpr_gap: Number
    fnr_gap: Number
    impact_ratio: Number
    shortfall: Number
    mean_score: Number
    standardised_mean_difference: Number
    intervals: dict[str, Interval]
    ratio_to_reference: Number = math.nan


@dataclass(frozen=True)
class AuditedAttribute:
    name: str
    reference: str
    unknown_rows: int


@dataclass(frozen=True)
class AuditDocument:
    FORMAT: ClassVar[int] = 1

    format_version: int
    scores: dict[str, Number]
    intervals: dict[str, Interval]
    groups: tuple[AuditedGroup, ...]
    intersections: tuple[AuditedGroup, ...]
    attributes: tuple[AuditedAttribute, ...]
    warnings: tuple[Notice, ...]
