"""Reading back what a run decided."""

import json
from dataclasses import dataclass
from pathlib import Path

from fairsift._errors import InputError, Notice


@dataclass(frozen=True)
class StoredResult:
    """`columns` are those of the file that was searched, in its order."""

    selected: list[str]
    columns: list[str]
    notices: tuple[Notice, ...]


def read_result(path: Path, known_format: int) -> StoredResult:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Name the folder that select was given as "
            "--out."
        ) from None
    except (ValueError, RecursionError):
        document = None
    fields = document if isinstance(document, dict) else {}
    version = fields.get("format_version")
    if isinstance(version, int) and version > known_format:
        raise InputError(
            f"{path} has format {version}, and this fairsift reads format {known_format}. "
            "Upgrade to a newer fairsift."
        )
    selected, columns = fields.get("selected"), fields.get("columns", [])
    if not (isinstance(version, int) and selected and _names(selected) and _names(columns)):
        raise InputError(f"{path} is damaged, or is no result of select. Run select again.")
    message = "That run was stopped early, so these columns are only its best so far."
    notices = (Notice("interrupted", None, message),) if fields.get("interrupted") else ()
    return StoredResult(selected, columns, notices)


def _names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
