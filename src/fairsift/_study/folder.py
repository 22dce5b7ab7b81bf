"""A study's folder: the stored results that match the current study file, and its outputs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairsift._documents.storage import json_text, read_json
from fairsift._documents.study import STUDY_FORMAT, StudyDocument
from fairsift._errors import InputError
from fairsift._io.files.write import refuse_overwriting_input, write_atomically, write_csv
from fairsift._report.study import HEADERS, csv_rows, study_page
from fairsift._search import score_log
from fairsift._study.files import data_files
from fairsift._study.pairs import Pair
from fairsift._study.records import FoldRecord, PooledRecord, Store, judge_key, selection_key
from fairsift._study.spec import Study

LOGS = "logs"
DOCUMENT_NAME, PAGE_NAME = "study.json", "study.html"


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Lock the folder against other runs, for the length of a `with` block."""
    advice = " To see its results so far, pass --report-only."
    with score_log.locked(out, out / LOGS / "study.lock", advice):
        write_atomically(out / LOGS / ".gitignore", "*\n")
        yield


def holds_a_study(out: Path) -> bool:
    return any(
        any(out.glob(sign))
        for sign in (f"{LOGS}/.gitignore", f"{LOGS}/study.lock", "results/*.jsonl")
    )


class Results:
    """One data set's stored results, by attribute and method.

    A data file is needed only if the study file gives no checksum for it.
    """

    def __init__(self, study: Study, dataset: str, out: Path, data_dir: Path | None = None) -> None:
        self.study, self.dataset = study, dataset
        self.store = Store(out, dataset)
        checksums = [file.checksum() for file in data_files(study, dataset, data_dir)]
        self.keys = {
            (attribute, name): selection_key(study, dataset, checksums, attribute, method)
            for attribute in study.datasets[dataset].sensitive
            for name, method in study.methods.items()
        }
        self._judges = {name: judge_key(method.judge) for name, method in study.methods.items()}

    def selected(self, attribute: str, method: str) -> dict[int, FoldRecord]:
        """Return the method's records by fold, whichever final learner judged them."""
        return self.store.folds(self.keys[attribute, method])

    def judged(self, attribute: str, method: str) -> dict[int, FoldRecord]:
        """Return the method's records by fold, as scored by the judge that the study names."""
        return self.store.folds(self.keys[attribute, method], self._judges[method])

    def comparable(self, attribute: str) -> dict[str, list[FoldRecord]]:
        """Return each started method's records, for the folds that all of those have finished."""
        begun = {m: found for m in self.study.methods if (found := self.judged(attribute, m))}
        folds = sorted(set.intersection(*map(set, begun.values()))) if begun else []
        return {method: [found[n] for n in folds] for method, found in begun.items() if folds}

    def pooled(self, records: list[FoldRecord]) -> PooledRecord | None:
        """Return the stored record that pools exactly these folds, if there is one."""
        folds = tuple(record.fold for record in records)
        return self.store.pooled(records[0].key, records[0].judge, folds)

    def count_foreign(self) -> int:
        """Count the stored folds that come from other data, settings or versions."""
        keys = set(self.keys.values())
        return sum(isinstance(r, FoldRecord) and r.key not in keys for r in self.store.records)

    def has_other_rows(self, pair: Pair) -> bool:
        """Return whether any stored result of the pair was made from other rows or splits."""
        keys = {self.keys[pair.attribute, method] for method in self.study.methods}
        return bool({r.rows for r in self.store.records if r.key in keys} - {pair.rows_digest()})

    def check_rows(self, pair: Pair) -> None:
        if self.has_other_rows(pair):
            raise InputError(
                f"The results in {self.store.path} come from a version of fairsift that read or "
                "split the same file differently. Nothing was overwritten. Use another --out."
            )


def stored_selections(
    study: Study, pair: Pair, method: str, out: Path, data_dir: Path | None = None
) -> dict[int, FoldRecord]:
    """Return a method's records by outer fold, so that its selections can be judged again.

    `record.selection.columns` holds the names of the selected columns.
    """
    results = Results(study, pair.dataset, out, data_dir)
    results.check_rows(pair)
    return results.selected(pair.attribute, method)


def refuse_overwriting(out: Path, study: Study, data_dir: Path | None) -> None:
    """Refuse a folder where the outputs would replace data, other files, or a later format."""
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
    """Write the study's JSON, its CSV tables and its page, and return the page's path."""
    write_atomically(out / DOCUMENT_NAME, json_text(document))
    for name, rows in csv_rows(document).items():
        write_csv(out / name, HEADERS[name], ([row[key] for key in HEADERS[name]] for row in rows))
    write_atomically(out / PAGE_NAME, study_page(document))
    return out / PAGE_NAME
