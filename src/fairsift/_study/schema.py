"""The keys of a study file, and their types."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

STUDY_FORMAT = 1


def _as_text(value: object) -> object:
    """TOML lets a label be written as 1 or true."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Label = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[str], BeforeValidator(_as_list)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Source(Section):
    file: str = Field(min_length=1)
    url: str | None = None
    sha256: str | None = None


class Reading(Section):
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: Label | None = None
    header: bool | None = None
    skip: int | None = Field(default=None, ge=0)
    missing: Names = []
    kinds: dict[str, Literal["numeric", "categorical", "date"]] = {}


class DataSet(Source):
    test: Source | None = None
    target: str
    favourable: Label
    sensitive: Names = Field(min_length=1)
    exclude: Names = []
    require: Names = []
    max_features: int | None = Field(default=None, ge=1)
    weight: str | None = None
    person: str | None = None
    read: Reading = Reading()
    first_folds: int | None = Field(default=None, ge=1)
    note: str = ""


class Comparison(Section):
    method: str
    against: str


class StudyFile(Section):
    format_version: int = Field(default=STUDY_FORMAT, ge=1)
    title: str = ""
    seed: int = Field(default=0, ge=0)
    outer_folds: int = Field(default=10, ge=2)
    keep_sensitive: bool = False
    scale_neighbours: bool = True
    judge: dict[str, Any] | None = None
    methods: dict[str, dict[str, Any]] = Field(min_length=1)
    comparisons: list[Comparison] | None = None
    datasets: dict[str, DataSet] = Field(min_length=1)
