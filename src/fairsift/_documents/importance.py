"""The document of `importance`."""

from typing import Any, NotRequired, TypedDict

IMPORTANCE_FORMAT = 1


class Gap(TypedDict):
    value: float | None
    low: float | None
    high: float | None


class Disparity(TypedDict):
    """`gaps` are those with the column as it is, less those with it shuffled.

    `reveals` is the AUC with which the column alone picks out a group; of a set, the highest.
    """

    attribute: str
    gaps: dict[str, Gap]
    reveals: float | None


class Importance(TypedDict):
    column: str
    columns: list[str]
    value: float
    low: float
    high: float
    p_value: NotRequired[float]
    sensitive: NotRequired[list[Disparity]]


class ImportanceDocument(TypedDict):
    format_version: int
    method: str
    measure: str
    seed: int
    importances: list[Importance]
    related: list[list[str]]
    excluded: list[str]
    classes: list[str]
    rows: dict[str, int | None]
    settings: dict[str, int | str | None]
    warnings: list[dict[str, Any]]
