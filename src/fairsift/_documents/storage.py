"""Documents to JSON, and back."""

import hashlib
import json
from pathlib import Path
from typing import Any

from fairsift._errors import InputError

RESULT_NAME, REPORT_NAME, SUBSETS_NAME = "result.json", "report.html", "subsets.csv"
HOLDOUT_NAME, MODELS_NAME = "holdout.csv", "models.zip"
# The page of an entry of the frontier, by its position.
ENTRY_PAGE = "alternative-{}.html"


def plain(document: Any) -> Any:
    """In JSON's own types, with None for a number that is undefined.

    A document of an older format also gets every key that it had `as_stored`.
    """
    text = json.dumps(document, default=lambda v: v.tolist() if hasattr(v, "tolist") else vars(v))
    found = json.loads(text, parse_constant=lambda _: None)
    return (
        _with_retired_keys(found, found.pop("as_stored", None))
        if isinstance(found, dict)
        else found
    )


def _with_retired_keys(document: Any, stored: Any) -> Any:
    if isinstance(document, list) and isinstance(stored, list) and len(document) == len(stored):
        return [*map(_with_retired_keys, document, stored)]
    if isinstance(document, dict) and isinstance(stored, dict):
        return stored | {key: _with_retired_keys(v, stored.get(key)) for key, v in document.items()}
    return document


def json_text(document: Any) -> str:
    return json.dumps(plain(document), indent=2) + "\n"


def result_digest(stored: Any) -> str:
    """Of a result as plain data, whatever the layout of its file."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def run_digest(stored: Any) -> str:
    """Name a run by its data and all that it found, whenever and however it was asked for.

    The name is short enough to compare by eye.
    """
    data = (stored.get("origin") or {}).get("digests")
    return result_digest(stored | {"origin": data, "run": None})[:16]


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
    """A stored document, or an empty one for a file that is none. `known` is the latest format."""
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the folder that was given as --out."
        ) from None
    except (ValueError, RecursionError):
        return {}
    stored = stored if isinstance(stored, dict) else {}
    if known is not None:
        check_version(path, stored.get("format_version"), known)
    return stored
