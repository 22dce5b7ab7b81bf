"""`select`, from tables to a stored result."""

import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairsift._config.options import DEFAULT_HOLDOUT, Design, Execution, ReadOptions, Roles
from fairsift._config.replay import replay_text
from fairsift._config.settings import Settings
from fairsift._data.files.write import csv_text, refuse_overwriting_input
from fairsift._data.fingerprint import table_digest
from fairsift._data.holdout import HoldoutSplit, hold_out, with_test_table
from fairsift._data.roles import build_problem, without_columns
from fairsift._documents.selection import Detectable, ModelScores, Origin, Rows, SelectionDocument
from fairsift._documents.storage import REPORT_NAME, RESULT_NAME, SUBSETS_NAME, json_text
from fairsift._errors import InputError, Notice
from fairsift._evaluation.checks import detectable_gaps, screened
from fairsift._evaluation.evidence import Findings, Repeats, gather_evidence
from fairsift._evaluation.repeats import outer_splits
from fairsift._evaluation.trials import CSV_HEADER, csv_rows
from fairsift._report.selection import report_page
from fairsift._scores import UNSCORED
from fairsift._search.result import Progress, SearchResult
from fairsift._search.run import Search
from fairsift._search.score_log import LOG_NAME
from fairsift._version import __version__
from fairsift._workflow.loading import Data, is_path, load
from fairsift._workflow.workspace import Workspace

OUTPUT_NAMES = (RESULT_NAME, REPORT_NAME, SUBSETS_NAME)


@dataclass(frozen=True)
class Request:
    roles: Roles
    settings: Settings
    design: Design
    execution: Execution
    reading: ReadOptions


class Observer:
    """Keeps a user informed. This one says nothing."""

    def warn(self, notices: Sequence[Notice]) -> None: ...

    def checked(self, detectable: Sequence[Detectable]) -> None: ...

    def watching(
        self, request: Request
    ) -> AbstractContextManager[Callable[[Progress], None] | None]:
        return nullcontext()

    def starting(self, stage: str) -> None: ...

    def show(self, document: SelectionDocument) -> None: ...

    def saved(self, folder: Path, found: SearchResult) -> None: ...


def select(source: Any, request: Request, observer: Observer) -> SelectionDocument:
    """Ctrl-C shows and saves the best so far, and then raises KeyboardInterrupt."""
    roles, settings, design = request.roles, request.settings, request.design
    data = source if isinstance(source, Data) else _read(source, request)
    with Workspace(request.execution, OUTPUT_NAMES) as workspace:
        seed = workspace.seed(design.seed)
        split = screened(_split(data, roles, design, seed))
        repeats = _repeats(data, roles, design, split, seed)
        search = Search(split.search, settings, seed)
        controls = workspace.controls()
        if workspace.folder:
            workspace.claim(search, _tables(data, design), data.digests, *_given(request))
        observer.warn((*data.notices, *split.notices))
        observer.checked(detectable_gaps(split.test))

        with observer.watching(request) as on_progress:
            controls = replace(controls, on_progress=on_progress)
            found = search.run(controls)
            findings = gather_evidence(split, search, found, controls, repeats, observer.starting)

        document = _document(data, request, split, findings)
        try:
            if workspace.folder:
                folder = workspace.save(dict(_files(document, found)), not document.interrupted)
        finally:
            # Neither a full disk nor a closed pipe may cost the user the other copy.
            observer.warn(findings.search.notices)
            observer.show(document)
        if workspace.folder:
            observer.saved(folder, findings.search)
    if document.stopped == "interrupt":
        raise KeyboardInterrupt
    return document


def _read(source: Any, request: Request) -> Data:
    if not request.roles.sensitive:
        raise InputError('sensitive must name a column of groups or a rule, such as "age<=25".')
    if out := request.execution.out:
        for name in (*OUTPUT_NAMES, LOG_NAME):
            refuse_overwriting_input(out / name, filter(is_path, [source, request.design.test]))
    return load(source, request.reading, request.design.test)


def _split(data: Data, roles: Roles, design: Design, seed: int) -> HoldoutSplit:
    if data.test_table is None:
        return hold_out(data.table, roles, design.holdout or DEFAULT_HOLDOUT, seed)
    return with_test_table(data.table, data.test_table, roles)


def _repeats(data: Data, roles: Roles, design: Design, split: HoldoutSplit, seed: int) -> Repeats:
    if design.outer_folds is None:
        return Repeats(None, design.placebos)
    problem = without_columns(build_problem(data.table, roles).problem, split.excluded)
    # Too many folds are refused now, and not after the first search.
    return Repeats((problem, outer_splits(problem, design.outer_folds, seed)), design.placebos)


def _tables(data: Data, design: Design) -> dict[str, str]:
    share = str(design.holdout or DEFAULT_HOLDOUT)
    held_out = table_digest(data.test_table) if data.test_table else share
    return {"data": table_digest(data.table), "held-out rows": held_out}


def _given(request: Request) -> tuple[object, ...]:
    return request.roles, request.reading, Design(holdout=request.design.holdout)


def _document(
    data: Data, request: Request, split: HoldoutSplit, findings: Findings
) -> SelectionDocument:
    found, settings, compared = findings.search, request.settings, findings.evidence.holdout
    searched = found.scores_of(found.best), *[found.scores_of(found.baseline)] * 2
    held_out = [
        compared.headline.scores_of(model) if compared else UNSCORED
        for model in ("selected", "baseline", "all_features")
    ]
    groups = request.roles, settings, replace(request.design, seed=found.seed), request.reading
    engine = "numba" if settings.learner == "forest" else "scikit-learn"
    libraries = {name: version(name) for name in ("numpy", "polars", engine)}
    return SelectionDocument(
        format_version=SelectionDocument.FORMAT,
        seed=found.seed,
        selected=found.best.columns,
        dropped=tuple(
            name for name in split.search.features.names if name not in found.best.columns
        ),
        excluded=split.excluded,
        verdict=findings.verdict,
        evaluations=len(found.by_candidate),
        rows=Rows(split.search.n_rows, split.test.n_rows),
        search=ModelScores(*(scores._asdict() for scores in searched)),
        holdout=ModelScores(*(scores._asdict() for scores in held_out)),
        interrupted=found.stopped is not None,
        stopped=found.stopped,
        settings=vars(settings) | {"learner": str(settings.learner)},
        warnings=(*data.notices, *split.notices, *found.notices),
        columns=split.column_order,
        evidence=findings.evidence,
        origin=Origin(
            target=request.roles.target,
            favourable=request.roles.favourable,
            command=data.command or replay_text("select", data.source, *groups),
            settings=tuple(settings.acting()),
            digests=data.digests,
            versions={"fairsift": __version__, "Python": platform.python_version(), **libraries},
            remark=data.remark,
        ),
    )


def _files(document: SelectionDocument, found: SearchResult) -> Iterator[tuple[str, str]]:
    yield RESULT_NAME, json_text(document)
    yield REPORT_NAME, report_page(document)
    yield SUBSETS_NAME, csv_text(CSV_HEADER, csv_rows(found))
