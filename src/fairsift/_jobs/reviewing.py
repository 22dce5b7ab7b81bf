"""What `audit` and `compare` share: their request, their provenance and their folder."""

import os
import platform
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairsift._config.options import Design, ReadOptions, Roles, Scored
from fairsift._config.replay import replay_text
from fairsift._config.settings import Goal
from fairsift._documents.audit import Provenance
from fairsift._documents.storage import (
    REPORT_NAME,
    RESULT_NAME,
    ReviewDocument,
    job_of,
    json_text,
    read_json,
)
from fairsift._errors import InputError, with_and
from fairsift._io.files.write import refuse_overwriting_input, write_atomically
from fairsift._jobs.loading import Data, file_name, is_path, load
from fairsift._jobs.workspace import keep_earlier
from fairsift._report.review import review_page
from fairsift._search.score_log import LOG_NAME
from fairsift._version import __version__

_OUTPUTS = RESULT_NAME, REPORT_NAME


@dataclass(frozen=True)
class Request:
    roles: Roles
    scored: Scored
    goal: Goal
    design: Design
    reading: ReadOptions
    out: Path | None = None


def read(source: Any, request: Request) -> Data:
    """A folder that cannot be used is refused before any work is done."""
    request.roles.check_groups()
    if request.out is not None:
        _check_folder(request.out, source)
    return load(source, request.reading)


def provenance(job: str, data: Data, request: Request, decided_by: str) -> Provenance:
    roles, rules = request.roles, [repr(rule) for rule in request.roles.where]
    groups = roles, request.scored, request.goal, request.design, request.reading
    libraries = {name: version(name) for name in ("numpy", "scipy", "polars")}
    return Provenance(
        data=file_name(data.source),
        date=date.today().isoformat(),
        target=roles.target or None,
        favourable=roles.favourable or None,
        decisions=decided_by,
        filter=f"Only rows that meet {with_and(rules)}." if rules else None,
        weight=roles.weight,
        command=replay_text(job, data.source, *groups),
        digests=data.digests,
        versions={"fairsift": __version__, "Python": platform.python_version(), **libraries},
    )


def top_share(request: Request) -> str:
    end = "lowest" if request.roles.lower_is_better else "highest"
    return f"the {100 * (request.goal.approval_rate or 0):.4g}% of rows with the {end} scores"


def store(document: ReviewDocument, folder: Path) -> None:
    """Whatever had these files' names is kept in a numbered folder."""
    files = dict(zip(_OUTPUTS, (json_text(document), review_page(document)), strict=True))
    there = [name for name in files if (folder / name).is_file()]
    if any((folder / name).read_bytes() != files[name].encode() for name in there):
        keep_earlier(folder, _OUTPUTS)
    for name, content in files.items():
        write_atomically(folder / name, content)


def _check_folder(folder: Path, source: Any) -> None:
    for path in folder, *(folder / name for name in _OUTPUTS):
        refuse_overwriting_input(path, filter(is_path, [source]))
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError(f"{folder} is a file, and --out needs a folder. Nothing was overwritten.")
    result = folder / RESULT_NAME
    stored = read_json(result) if os.path.exists(result) else {}
    if os.path.exists(folder / LOG_NAME) or ("selected" in stored and job_of(stored) == "select"):
        raise InputError(
            f"{folder} holds a run of select. Nothing was overwritten. Use another folder."
        )
