"""Writing an export's folder without losing anything that the user wrote there."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairsift._documents.storage import check_version, read_json, result_digest
from fairsift._errors import InputError, Notice, quoted
from fairsift._export.files import FORMAT_VERSION, WRITER, export_of, json_text, readme_text
from fairsift._export.mlflow import MLFLOW_FILES
from fairsift._export.requirements import checked_requirements, requirements_text, users_lines
from fairsift._io.files.source import detect_encoding
from fairsift._io.files.write import keep_earlier
from fairsift._migrations.exports import upgraded_export
from fairsift._models.delivered import SelectedModel

_DOCUMENT, _REQUIREMENTS = "model.json", "requirements.txt"
# The service runs without these sets of files, so a user's own file of such a name is no obstacle.
_OPTIONAL = ("README.md",), MLFLOW_FILES, ("points.csv",)


def export_model(model: SelectedModel, folder: Path, origin: Mapping[str, Any]) -> list[Notice]:
    """Export the model to a folder, and return notices about edited files that were replaced.

    The files are written and checked in a temporary folder first, so a failed check leaves the
    folder as it was. `origin` goes into model.json, and says which run the model came from.
    """
    try:
        earlier = _earlier_export(folder)
        files, document, packages = export_of(model)
        document, known = {**origin, **document}, earlier.get("files", ())
        files["README.md"] = readme_text(document).encode()
        names = {*document["files"], *files}
        own = {name for name in names if name not in known and os.path.lexists(folder / name)}
        left_out = {name for group in _OPTIONAL if own.intersection(group) for name in group}
        files = {name: content for name, content in files.items() if name not in left_out}
        document["files"] = sorted(names - left_out)
        if taken := sorted(own - left_out):
            raise InputError(f"{folder} has your own {quoted(taken)}. Choose another folder.")
        # The draft is on the folder's own file system, so that each file moves atomically.
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as name:
            draft = Path(name)
            _write(draft, files | {_DOCUMENT: json_text(document).encode()})
            document["requirements"] = checked_requirements(draft, packages)
            last = _last_files(files, document, _users_requirements(folder, earlier, document))
            _write(draft, last)
            notices = _keep_edits(folder, earlier, files | last)
            folder.mkdir(parents=True, exist_ok=True)
            for file in files | last:
                (draft / file).replace(folder / file)
        for file in set(known).difference(document["files"]):
            (folder / file).unlink()
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written: {error.strerror or error}. Choose another place."
        ) from None
    if left_out:
        message = (
            f"{folder} has your own {quoted(sorted(own))}, so this export lacks its "
            f"{quoted(sorted(left_out))}. To get that, move yours and export again."
        )
        notices.append(Notice("own_files", None, message))
    return notices


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _last_files(
    files: dict[str, bytes], document: dict[str, Any], own_lines: list[str]
) -> dict[str, bytes]:
    """Build requirements.txt, and model.json with the digests by which later edits are detected."""
    requirements = requirements_text(document["requirements"], own_lines).encode()
    digests = {n: _digest(n, each) for n, each in (files | {_REQUIREMENTS: requirements}).items()}
    digests[_DOCUMENT] = _digest(_DOCUMENT, json_text(document).encode())
    text = json_text(document | {"digests": digests}, indent=1) + "\n"
    return {_REQUIREMENTS: requirements, _DOCUMENT: text.encode()}


def _digest(name: str, content: bytes) -> str:
    """Hash a file. For model.json, the digests that it holds are left out."""
    if name != _DOCUMENT:
        return hashlib.sha256(content).hexdigest()
    return result_digest(json.loads(content) | {"digests": None})


def _earlier_export(folder: Path) -> dict[str, Any]:
    """Read the model.json of the export in this folder, or return {} if there are no files.

    Its "files" are cut down to those that still exist. A folder that holds files but no export is
    refused.
    """
    present = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if not present:
        return {}
    stored = read_json(folder / _DOCUMENT) if _DOCUMENT in present else {}
    if stored.get("written_by") != WRITER:
        raise InputError(
            f"{folder} holds other files than an export. Nothing was overwritten. Choose a new or "
            "empty folder."
        )
    check_version(folder / _DOCUMENT, stored.get("format_version"), FORMAT_VERSION)
    return upgraded_export(stored) | {"files": sorted(present.intersection(stored["files"]))}


def _users_requirements(
    folder: Path, earlier: Mapping[str, Any], document: Mapping[str, Any]
) -> list[str]:
    """Return the lines that the user added to the earlier export's requirements.txt."""
    if _REQUIREMENTS not in earlier.get("files", ()):
        return []
    content = (folder / _REQUIREMENTS).read_bytes()
    text = content.decode(detect_encoding(content), errors="replace").lstrip("\ufeff")
    return users_lines(text, {*earlier["requirements"], *document["requirements"]})


def _keep_edits(folder: Path, earlier: Mapping[str, Any], new: Mapping[str, bytes]) -> list[Notice]:
    """Back up the files that the user has edited, unless the new export has the same content."""
    edited = []
    for name in filter(earlier.get("digests", {}).get, earlier.get("files", ())):
        content = (folder / name).read_bytes()
        if _digest(name, content) != earlier["digests"][name] and content != new.get(name):
            edited.append(name)
    if not edited:
        return []
    message = (
        f"This export replaced {quoted(edited)}, which may hold edits of yours. Copies are in "
        f"{keep_earlier(folder, edited)}. Lines that you added to {_REQUIREMENTS} were carried "
        "over. Carry over any other edit, and then delete the copies."
    )
    return [Notice("edited_export", None, message)]
