"""The document of `importance`."""

from typing import Any, NotRequired, TypedDict

IMPORTANCE_FORMAT = 1


class Gap(TypedDict):
    """A change in a gap, with its 95% interval. None stands for undefined."""

    value: float | None
    low: float | None
    high: float | None


class Disparity(TypedDict):
    """What a column adds to one attribute's gaps, and how much it reveals about the groups.

    `gaps` are those with the column intact, less those with it permuted. `reveals` is the AUC with
    which the column alone predicts a group. For a set of columns, it is the highest of their AUCs.
    """

    attribute: str
    gaps: dict[str, Gap]
    reveals: float | None


class Importance(TypedDict):
    """The importance of one column or set of columns, with its 95% interval."""

    column: str
    columns: list[str]
    value: float
    low: float
    high: float
    p_value: NotRequired[float]
    sensitive: NotRequired[list[Disparity]]


class ImportanceDocument(TypedDict):
    """The result of `importance`."""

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
