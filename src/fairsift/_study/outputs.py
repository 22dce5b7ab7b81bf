"""The files that show a study: JSON, CSV and a page. Each call writes them afresh."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from fairsift._data.files.write import refuse_overwriting_input, write_atomically, write_csv
from fairsift._documents.storage import json_text
from fairsift._errors import InputError
from fairsift._report.charts import axis_over
from fairsift._report.pages import render
from fairsift._report.terminal_progress import duration
from fairsift._scores import Scores
from fairsift._study import views, wording
from fairsift._study.files import data_files
from fairsift._study.folder import holds_a_study
from fairsift._study.spec import Study
from fairsift._study.statistics import Correlation, Tally
from fairsift._study.summary import BASES, COSTS, Entry

DOCUMENT_NAME, PAGE_NAME = "study.json", "study.html"

_PAIR = ("dataset", "attribute", "method")
_HEADERS = {
    "pairs.csv": (*_PAIR, "basis", "folds", *Scores._fields, "columns", "candidates", *COSTS),
    "folds.csv": (*_PAIR, "fold", *Scores._fields, *COSTS, "selected"),
    "comparisons.csv": ("method", "against", "basis", "measure", *Tally._fields),
    "correlations.csv": ("method", "basis", "first", "second", *Correlation._fields),
}


def refuse_overwriting(out: Path, study: Study, data_dir: Path | None) -> None:
    files = (file for name in study.datasets for file in data_files(study, name, data_dir))
    inputs = [file.local() for file in files]
    for name in DOCUMENT_NAME, PAGE_NAME, *_HEADERS:
        refuse_overwriting_input(out / name, inputs)
        if os.path.exists(out / name) and not holds_a_study(out):
            raise InputError(
                f"{out} holds a {name} that is not from a study. Nothing was overwritten. "
                "Choose another --out."
            )


def write_outputs(document: Entry, out: Path) -> None:
    write_atomically(out / DOCUMENT_NAME, json_text(document))
    tables: tuple[Iterable[Entry], ...] = (
        _pair_rows(document),
        _fold_rows(document),
        document["comparisons"],
        document["correlations"],
    )
    for (name, header), rows in zip(_HEADERS.items(), tables, strict=True):
        write_csv(out / name, header, ([row[key] for key in header] for row in rows))
    write_atomically(out / PAGE_NAME, page(document))


def page(document: Entry) -> str:
    return render(
        "study.html",
        study=document,
        pairs=[pair for pair in document["pairs"] if pair["methods"]],
        measures=Scores._fields,
        wording=wording,
        views=views,
        differences=_differences,
        kept=_times_kept,
        axis_over=axis_over,
        duration=duration,
        nan=math.nan,
    )


def _methods(document: Entry) -> Iterator[Entry]:
    for pair in document["pairs"]:
        for name, found in pair["methods"].items():
            yield {
                "dataset": pair["dataset"],
                "attribute": pair["attribute"],
                "method": name,
            } | found


def _pair_rows(document: Entry) -> Iterator[Entry]:
    for found in _methods(document):
        for basis in BASES:
            yield found | found[basis] | {"basis": basis, "folds": len(found["folds"])}


def _fold_rows(document: Entry) -> Iterator[Entry]:
    for found in _methods(document):
        for fold in found["folds"]:
            # As a JSON list, since a name may hold any separator.
            names = fold["selected"] and json.dumps(fold["selected"], ensure_ascii=False)
            yield found | fold | fold["scores"] | {"selected": names}


def _differences(pairs: Sequence[Entry], row: Entry) -> list[tuple[Entry, float]]:
    """For a row of a comparison, each pair that takes part in it, and the difference there."""
    found = []
    for pair in pairs:
        sides = [pair["methods"].get(row[side]) for side in ("method", "against")]
        ours, theirs = (side and side[row["basis"]][row["measure"]] for side in sides)
        if ours is not None and theirs is not None:
            found.append((pair, ours - theirs))
    return found


def _times_kept(found: Entry) -> list[tuple[str, int]]:
    return Counter(name for fold in found["folds"] for name in fold["selected"] or ()).most_common()
