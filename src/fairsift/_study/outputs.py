"""The files that show a study: JSON, CSV and a page. Each call writes them afresh."""

import os
from pathlib import Path

from fairsift._documents.storage import json_text, read_json
from fairsift._documents.study import STUDY_FORMAT, StudyDocument
from fairsift._errors import InputError
from fairsift._io.files.write import refuse_overwriting_input, write_atomically, write_csv
from fairsift._report.study_files import HEADERS, csv_rows, study_page
from fairsift._study.files import data_files
from fairsift._study.folder import holds_a_study
from fairsift._study.spec import Study

DOCUMENT_NAME, PAGE_NAME = "study.json", "study.html"


def refuse_overwriting(out: Path, study: Study, data_dir: Path | None) -> None:
    files = (file for name in study.datasets for file in data_files(study, name, data_dir))
    inputs = [file.local() for file in files]
    for name in DOCUMENT_NAME, PAGE_NAME, *HEADERS:
        refuse_overwriting_input(out / name, inputs)
        if os.path.exists(out / name) and not holds_a_study(out):
            raise InputError(
                f"{out} holds a {name} that is not from a study. Nothing was overwritten. "
                "Choose another --out."
            )
    if os.path.isfile(out / DOCUMENT_NAME):
        read_json(out / DOCUMENT_NAME, STUDY_FORMAT)  # Refuses a later format.


def write_outputs(document: StudyDocument, out: Path) -> Path:
    """Gives the page's place."""
    write_atomically(out / DOCUMENT_NAME, json_text(document))
    for name, rows in csv_rows(document).items():
        write_csv(out / name, HEADERS[name], ([row[key] for key in HEADERS[name]] for row in rows))
    write_atomically(out / PAGE_NAME, study_page(document))
    return out / PAGE_NAME
