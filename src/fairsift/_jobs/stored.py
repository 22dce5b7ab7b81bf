"""Open the result that a job stored in its folder, in this release or an earlier one."""

from pathlib import Path
from typing import Any

from fairsift._documents.selection import SelectionDocument
from fairsift._documents.storage import (
    RESULT_NAME,
    check_version,
    job_of,
    read_json,
    result_digest,
)
from fairsift._errors import InputError
from fairsift._jobs.archive import StoredModels
from fairsift._jobs.select import SelectionAnswer
from fairsift._jobs.table import REPORTS


def folder_of(place: Path) -> Path:
    """Return a stored run's folder, given either that folder or its result.json."""
    return place.parent if place.is_file() else place


def read_document(place: Path) -> Any:
    path = _result_path(place)
    return _validated(read_json(path), path)


def read_run(place: Path) -> SelectionAnswer:
    """Open a stored run of `select`. Its models are loaded only when they are asked for."""
    path, folder = _result_path(place), folder_of(place)
    stored = read_json(path)
    if not isinstance(document := _validated(stored, path), SelectionDocument):
        raise InputError(
            f"{place} holds the result of {document.job}, which chooses no columns. Name the "
            "folder of a select."
        )
    return SelectionAnswer(document, StoredModels(folder, result_digest(stored)), folder=folder)


def read_selection(place: Path) -> SelectionDocument:
    return read_run(place).document


def _result_path(place: Path) -> Path:
    return place if place.is_file() else place / RESULT_NAME


def _validated(stored: dict[str, Any], path: Path) -> Any:
    from pydantic import TypeAdapter, ValidationError

    report = REPORTS.get(job_of(stored), REPORTS["select"])
    check_version(path, stored.get("format_version"), report.latest_format)
    try:
        return TypeAdapter(report.class_of(stored)).validate_python(report.migrated(stored))
    except (ValidationError, RecursionError, KeyError, TypeError):
        *others, last = REPORTS
        raise InputError(
            f"{path} is damaged, or is no result of {', '.join(others)} or {last}. Run it again."
        ) from None
