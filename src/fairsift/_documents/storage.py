"""Documents to JSON, and back."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from fairsift._documents.audit import AuditDocument
from fairsift._documents.comparison import ComparisonDocument
from fairsift._documents.selection import SelectionDocument, migrated
from fairsift._errors import InputError

RESULT_NAME, REPORT_NAME, SUBSETS_NAME = "result.json", "report.html", "subsets.csv"
HOLDOUT_NAME = "holdout.csv"

ReviewDocument: TypeAlias = AuditDocument | ComparisonDocument
_KINDS: dict[str, Any] = {"audit": AuditDocument, "compare": ComparisonDocument}


def plain(document: Any) -> Any:
    """In JSON's own types, with None for a number that is undefined."""
    text = json.dumps(document, default=lambda v: v.tolist() if hasattr(v, "tolist") else vars(v))
    return json.loads(text, parse_constant=lambda _: None)


def json_text(document: Any) -> str:
    return json.dumps(plain(document), indent=2) + "\n"


def check_version(where: object, version: object, known: int) -> None:
    if isinstance(version, int) and version > known:
        raise InputError(
            f"{where} has format {version}, and this fairsift reads format {known}. Nothing was "
            "overwritten. Upgrade to a newer fairsift."
        )


def job_of(stored: dict[str, Any]) -> str:
    """Only the result of `select` does not name its job."""
    return str(stored.get("job", "select"))


def read_json(path: Path, known: int | None = None) -> dict[str, Any]:
    """A stored document of a format that we know, or an empty one for a file that is none."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the folder that was given as --out."
        ) from None
    except (ValueError, RecursionError):
        return {}
    stored = stored if isinstance(stored, dict) else {}
    known = known or _KINDS.get(job_of(stored), SelectionDocument).FORMAT
    check_version(path, stored.get("format_version"), known)
    return stored


def read_document(place: Path) -> SelectionDocument | ReviewDocument:
    """From a run's folder, or from the file itself."""
    from pydantic import TypeAdapter, ValidationError

    path = place if place.is_file() else place / RESULT_NAME
    stored = read_json(path)
    kind = _KINDS.get(job_of(stored), SelectionDocument)
    try:
        return TypeAdapter(kind).validate_python(
            migrated(stored) if kind is SelectionDocument else stored
        )
    except (ValidationError, RecursionError):
        raise InputError(
            f"{path} is damaged, or is no result of select, audit or compare. Run it again."
        ) from None


def read_result(place: Path) -> SelectionDocument:
    if isinstance(document := read_document(place), SelectionDocument):
        return document
    raise InputError(
        f"{place} holds the result of {document.job}, which chooses no columns. Name the folder "
        "of a select."
    )
