"""Documents to JSON, and back."""

import json
from pathlib import Path
from typing import Any

from fairsift._documents.selection import SelectionDocument, migrated
from fairsift._errors import InputError

RESULT_NAME, REPORT_NAME, SUBSETS_NAME = "result.json", "report.html", "subsets.csv"
HOLDOUT_NAME = "holdout.csv"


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


def read_json(path: Path, known: int = SelectionDocument.FORMAT) -> dict[str, Any]:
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
    check_version(path, stored.get("format_version"), known)
    return stored


def read_result(place: Path) -> SelectionDocument:
    """From a run's folder, or from the file itself."""
    from pydantic import TypeAdapter, ValidationError

    path = place if place.is_file() else place / RESULT_NAME
    try:
        return TypeAdapter(SelectionDocument).validate_python(migrated(read_json(path)))
    except (ValidationError, RecursionError):
        raise InputError(f"{path} is damaged, or is no result of select. Run it again.") from None
