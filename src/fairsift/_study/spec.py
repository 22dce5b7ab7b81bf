"""The schema of a study file, and reading one. Every mistake is reported with its key."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from fairsift._config.entries import missing_codes
from fairsift._config.options import labels_text
from fairsift._errors import InputError, suggestion
from fairsift._study.methods import ALL_FEATURES, Method, judge_from, method_from

STUDY_FORMAT = 1
PAPER = "paper"
# Names become parts of file names.
_NAME = re.compile(r"\w[\w.-]{0,63}")
# Plain wording for pydantic's types of error.
_TYPE_WORDS = {
    "missing": "it is missing",
    "int_type": "it must be a whole number",
    "string_type": "it must be text, in quotes",
    "bool_type": "it must be true or false",
    "list_type": "it must be a list, in square brackets",
    "dict_type": "it must be a table",
    "model_type": "it must be a table",
    "too_short": "it must not be empty",
    "string_too_short": "it must not be empty",
}


def _as_text(value: object) -> object:
    """Convert a number or a boolean to text, since TOML lets a label be written as 1 or true."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_labels(value: object) -> object:
    return labels_text([*map(_as_text, value)]) if isinstance(value, list) else _as_text(value)


def _as_codes(value: object) -> object:
    return [*map(str, missing_codes(value))]


Label = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[str], BeforeValidator(_as_list)]


class Section(BaseModel):
    """A table of the study file, which allows no unknown keys and no implicit conversions."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Source(Section):
    """A data file, and optionally its download address and checksum."""

    file: str = Field(min_length=1)
    url: str | None = None
    sha256: str | None = None


class Reading(Section):
    """The `read` table of a data set: how to parse its files."""

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: Label | None = None
    header: bool | None = None
    skip: int | None = Field(default=None, ge=0)
    missing: Annotated[list[str], BeforeValidator(_as_codes)] = []
    kinds: dict[str, Literal["numeric", "categorical", "date"]] = {}


class DataSet(Source):
    """A data set's files, and the roles of its columns."""

    test: Source | None = None
    target: str
    favourable: Annotated[str, BeforeValidator(_as_labels)]
    sensitive: Names = Field(min_length=1)
    exclude: Names = []
    require: Names = []
    max_features: int | None = Field(default=None, ge=1)
    weight: str | None = None
    person: str | None = None
    read: Reading = Reading()
    first_folds: int | None = Field(default=None, ge=1)
    note: str = ""


class MethodPairing(Section):
    """A comparison of one method against another."""

    method: str
    against: str


class StudyFile(Section):
    """The study file as it is written."""

    format_version: int = Field(default=STUDY_FORMAT, ge=1)
    title: str = ""
    seed: int = Field(default=0, ge=0)
    outer_folds: int = Field(default=10, ge=2)
    keep_sensitive: bool = False
    scale_neighbours: bool = True
    judge: dict[str, Any] | None = None
    methods: dict[str, dict[str, Any]] = Field(min_length=1)
    comparisons: list[MethodPairing] | None = None
    datasets: dict[str, DataSet] = Field(min_length=1)


@dataclass(frozen=True)
class Study:
    """A validated study, with its methods and comparisons resolved.

    `folder` is that of the study file, where its data is looked for. It is None for the shipped
    study.
    """

    title: str
    seed: int
    outer_folds: int
    keep_sensitive: bool
    scale_neighbours: bool
    methods: Mapping[str, Method]
    comparisons: tuple[MethodPairing, ...]
    datasets: Mapping[str, DataSet]
    folder: Path | None

    def n_folds(self, dataset: str) -> int:
        """Return the number of outer folds, which is 1 for a data set with its own test file."""
        return 1 if self.datasets[dataset].test else self.outer_folds


def load_study(source: str | Path) -> Study:
    """Read a study file, or the shipped study if `source` is the word `paper`."""
    shipped = source == PAPER
    path = Path(__file__).with_name("paper.toml") if shipped else Path(source)
    try:
        document = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name a study file, or {PAPER!r}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None
    try:
        return _study(_validated(document), path.stem, None if shipped else path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _validated(document: dict[str, Any]) -> StudyFile:
    version = document.get("format_version")
    if isinstance(version, int) and version > STUDY_FORMAT:
        raise InputError(
            f"format_version: it is {version}, and this fairsift reads format {STUDY_FORMAT}. "
            "Upgrade to a newer fairsift."
        )
    try:
        return StudyFile.model_validate(document)
    except ValidationError as error:
        # A misspelt key is reported as both unknown and missing, and the first is more helpful.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise InputError(_in_words(faults[0])) from None


def _in_words(fault: Mapping[str, Any]) -> str:
    """Turn one of pydantic's errors into a message that begins with its key."""
    place = fault["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if fault["type"] == "extra_forbidden":
        return f"{key}: there is no such key. {suggestion(place[-1], _keys_at(place[:-1]))}"
    words = _TYPE_WORDS.get(fault["type"], fault["msg"].replace("Input should", "it must"))
    return f"{key}: {words}."


def _keys_at(place: Iterable[str | int]) -> list[str]:
    """Return the keys that are allowed in the table at this place in the file."""
    section: Any = StudyFile
    parts = iter(place)
    for part in parts:
        annotation = section.model_fields[part].annotation
        section = _section_in(annotation)
        if part in ("datasets", "comparisons"):
            next(parts)
    return list(section.model_fields)


def _section_in(annotation: Any) -> Any:
    """Return the pydantic model within a type annotation, or None if there is none."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _study(file: StudyFile, stem: str, folder: Path | None) -> Study:
    _check_names("datasets", file.datasets)
    _check_names("methods", file.methods)
    for name, dataset in file.datasets.items():
        _check_dataset(f"datasets.{name}", dataset)
    judge = None if file.judge is None else judge_from(file.judge)
    methods = {
        name: method_from(name, table, scale_neighbours=file.scale_neighbours, judge=judge)
        for name, table in file.methods.items()
    }
    return Study(
        title=file.title or stem,
        seed=file.seed,
        outer_folds=file.outer_folds,
        keep_sensitive=file.keep_sensitive,
        scale_neighbours=file.scale_neighbours,
        methods=methods,
        comparisons=_comparisons(file.comparisons, methods),
        datasets=file.datasets,
        folder=folder,
    )


def _check_names(key: str, names: Iterable[str]) -> None:
    """Refuse names that could not be used in file names, or that differ only in case."""
    seen: dict[str, str] = {}
    for name in names:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"{key}.{name!r}: a name has up to 64 letters, digits, full stops, hyphens and "
                "underscores, and begins with a letter or digit."
            )
        if seen.setdefault(name.casefold(), name) != name:
            raise InputError(f"{key}.{name}: only letter case tells it from another. Rename it.")


def _check_dataset(key: str, dataset: DataSet) -> None:
    _check_source(key, dataset)
    if dataset.test:
        _check_source(f"{key}.test", dataset.test)
    if len(set(dataset.sensitive)) < len(dataset.sensitive):
        raise InputError(f"{key}.sensitive: it names an attribute twice. Name each once.")


def _check_source(key: str, source: Source) -> None:
    if source.sha256 is not None and not re.fullmatch(r"[0-9a-fA-F]{64}", source.sha256):
        raise InputError(f"{key}.sha256: it must be 64 hexadecimal digits.")
    if source.url is None:
        return
    if not source.url.startswith(("https://", "http://")):
        raise InputError(f"{key}.url: it must begin with https:// or http://.")
    if source.sha256 is None:
        raise InputError(f"{key}.sha256: it is missing. A download needs a checksum.")


def _comparisons(
    given: list[MethodPairing] | None, methods: Mapping[str, Method]
) -> tuple[MethodPairing, ...]:
    """Check the given comparisons, or make the default ones.

    By default each method is compared with all-features or, if the study lacks that, with its first
    method.
    """
    if given is None:
        baseline = ALL_FEATURES if ALL_FEATURES in methods else next(iter(methods))
        return tuple(MethodPairing(method=m, against=baseline) for m in methods if m != baseline)
    for number, comparison in enumerate(given, 1):
        for side, name in comparison:
            if name not in methods:
                raise InputError(
                    f"comparisons[{number}].{side}: there is no method {name!r}. "
                    f"{suggestion(name, methods)}"
                )
        if comparison.method == comparison.against:
            raise InputError(f"comparisons[{number}].against: it must differ from the method.")
    return tuple(given)
