"""A study's folder: the stored results that belong to the study as it is, and its outputs."""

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
    """One data set's stored results, by attribute and method. It needs no pinned data file."""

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
        """By fold, whichever final learner judged them."""
        return self.store.folds(self.keys[attribute, method])

    def judged(self, attribute: str, method: str) -> dict[int, FoldRecord]:
        """By fold, as the study's present judge found them."""
        return self.store.folds(self.keys[attribute, method], self._judges[method])

    def comparable(self, attribute: str) -> dict[str, list[FoldRecord]]:
        """The methods that have begun on a pair, each on the folds that all of them have done."""
        begun = {m: found for m in self.study.methods if (found := self.judged(attribute, m))}
        folds = sorted(set.intersection(*map(set, begun.values()))) if begun else []
        return {method: [found[n] for n in folds] for method, found in begun.items() if folds}

    def pooled(self, records: list[FoldRecord]) -> PooledRecord | None:
        folds = tuple(record.fold for record in records)
        return self.store.pooled(records[0].key, records[0].judge, folds)

    def count_foreign(self) -> int:
        keys = set(self.keys.values())
        return sum(isinstance(r, FoldRecord) and r.key not in keys for r in self.store.records)

    def has_other_rows(self, pair: Pair) -> bool:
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
    """By outer fold, ready to be judged again: `record.selection.columns` are the names."""
    results = Results(study, pair.dataset, out, data_dir)
    results.check_rows(pair)
    return results.selected(pair.attribute, method)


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
