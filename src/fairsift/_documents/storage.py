"""Converting documents to JSON, reading stored ones, and the names of a run's files."""

import hashlib
import json
from pathlib import Path
from typing import Any

from fairsift._errors import InputError

RESULT_NAME, REPORT_NAME, SUBSETS_NAME = "result.json", "report.html", "subsets.csv"
HOLDOUT_NAME, MODELS_NAME = "holdout.csv", "models.zip"
# The file name of a frontier entry's page. It takes the entry's position.
ENTRY_PAGE = "alternative-{}.html"


def plain(document: Any) -> Any:
    """Convert a document to JSON's own types, with None for NaN and infinities.

    A document that was read from an older format also gets back the keys in its `as_stored` that
    the current format lacks.
    """
    text = json.dumps(document, default=lambda v: v.tolist() if hasattr(v, "tolist") else vars(v))
    found = json.loads(text, parse_constant=lambda _: None)
    return (
        _with_retired_keys(found, found.pop("as_stored", None))
        if isinstance(found, dict)
        else found
    )


def _with_retired_keys(document: Any, stored: Any) -> Any:
    """Add to `document`, at every depth, the keys that only `stored` has."""
    if isinstance(document, list) and isinstance(stored, list) and len(document) == len(stored):
        return [*map(_with_retired_keys, document, stored)]
    if isinstance(document, dict) and isinstance(stored, dict):
        return stored | {key: _with_retired_keys(v, stored.get(key)) for key, v in document.items()}
    return document


def json_text(document: Any) -> str:
    return json.dumps(plain(document), indent=2) + "\n"


def result_digest(stored: Any) -> str:
    """Return the SHA-256 of a result's plain data, whatever its key order and whitespace."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def run_digest(stored: Any) -> str:
    """Return a short id for a run: 16 hex digits of a hash of its data and its results.

    The rest of its origin, such as the date and the command, does not affect the id.
    """
    data = (stored.get("origin") or {}).get("digests")
    return result_digest(stored | {"origin": data, "run": None})[:16]


def check_version(where: object, version: object, known: int) -> None:
    """Raise if a stored format `version` is newer than the latest `known` one."""
    if isinstance(version, int) and version > known:
        raise InputError(
            f"{where} has format {version}, and this fairsift reads format {known}. Nothing was "
            "overwritten. Upgrade to a newer fairsift."
        )


def job_of(stored: dict[str, Any]) -> str:
    """Return the job that wrote a stored document. That of `select` has no "job" key."""
    return str(stored.get("job", "select"))


def read_json(path: Path, known: int | None = None) -> dict[str, Any]:
    """Read a stored document, or return an empty dict if the file holds no JSON object.

    Raises if the file cannot be read, or if its format is newer than `known`.
    """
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
