"""`select`, from tables to a stored result."""

import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairsift._checks.columns import detectable_gaps, screened
from fairsift._config.declaration import values_of
from fairsift._config.learner import BOOSTERS
from fairsift._config.options import DEFAULT_HOLDOUT, Design, Execution, ReadOptions, Roles
from fairsift._config.replay import replay_text, written
from fairsift._config.settings import Settings
from fairsift._data.fingerprint import table_digest
from fairsift._data.holdout import HoldoutSplit, hold_out, with_test_table
from fairsift._data.roles import build_problem, without_columns
from fairsift._documents.selection import Detectable, ModelScores, Origin, Rows, SelectionDocument
from fairsift._documents.storage import (
    HOLDOUT_NAME,
    REPORT_NAME,
    RESULT_NAME,
    SUBSETS_NAME,
    json_text,
)
from fairsift._errors import InputError, Notice
from fairsift._io.files.write import (
    csv_text,
    frame_text,
    refuse_overwriting_input,
)
from fairsift._jobs.loading import Data, file_name, is_path, load
from fairsift._jobs.saving import check_saving, save_model
from fairsift._jobs.workspace import Workspace
from fairsift._measures import UNSCORED
from fairsift._models.candidate import Candidate
from fairsift._models.learner import FinalModel
from fairsift._report.selection import report_page
from fairsift._search.result import Progress, SearchResult
from fairsift._search.run import Search
from fairsift._search.score_log import LOG_NAME
from fairsift._validation.evidence import Repeats, Validation, gather_evidence
from fairsift._validation.repeats import outer_splits
from fairsift._validation.rows import holdout_rows
from fairsift._validation.trials import CSV_HEADER, csv_rows
from fairsift._version import __version__

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

OUTPUT_NAMES = (RESULT_NAME, REPORT_NAME, SUBSETS_NAME, HOLDOUT_NAME)


@dataclass(frozen=True)
class Request:
    roles: Roles
    settings: Settings
    design: Design
    execution: Execution
    reading: ReadOptions


@dataclass(frozen=True, eq=False)
class Selection:
    """`models` holds the answer and then the frontier. A run that was stopped may have none.

    `missing` holds the values that stood for missing ones in the data.
    """

    document: SelectionDocument
    models: Sequence[FinalModel] = ()
    holdout_rows: pl.DataFrame | None = None
    missing: tuple[str, ...] = ()

    def model(self, alternative: int | None = None) -> "SelectedModel":
        from fairsift._models.delivered import SelectedModel

        if not self.models:
            raise InputError(
                "This result holds no fitted model, since it was stored or stopped early. Run "
                "select again with its folder, which is quick, and add --save-model."
            )
        if alternative is not None and not 0 <= alternative < len(self.models) - 1:
            count = len(self.models) - 1
            raise InputError(
                f"There is no alternative {alternative}: the frontier has {count}, counted from 0."
            )
        return SelectedModel.of(
            self.models[0 if alternative is None else alternative + 1], self.missing
        )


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

    def saved_model(self, path: Path) -> None: ...

    def saved(self, folder: Path, found: SearchResult) -> None: ...


def select(source: Any, request: Request, observer: Observer) -> Selection:
    """Ctrl-C shows and saves the best so far, and then raises KeyboardInterrupt."""
    roles, settings, design = request.roles, request.settings, request.design
    _check(request)
    data = source if isinstance(source, Data) else _read(source, request)
    with Workspace(request.execution, OUTPUT_NAMES) as workspace:
        seed = workspace.seed(design.seed)
        split = screened(_split(data, roles, design, seed))
        repeats = _repeats(data, roles, design, split, seed)
        search = Search(split.search, settings, seed)
        check_saving(request.execution, search.scorer.learner)
        controls = workspace.controls()
        if workspace.folder:
            workspace.claim(search, _tables(data, design), data.digests, *_given(request))
        split = replace(split, notices=(*split.notices, *_model_notices(search, roles)))
        observer.warn((*data.notices, *split.notices))
        observer.checked(detectable_gaps(split.test))

        with observer.watching(request) as on_progress:
            controls = replace(controls, on_progress=on_progress)
            found = search.run(controls)
            validation = gather_evidence(split, search, found, controls, repeats, observer.starting)

        coding = search.scorer.learner.coding
        document = _document(data, request, split, validation, coding, workspace.day)
        selection = _selection(document, split, validation, request.reading)
        try:
            if workspace.folder:
                folder = workspace.save(dict(_files(selection, found)), not document.interrupted)
        finally:
            # Neither a full disk nor a closed pipe may cost the user the other copy.
            observer.warn(validation.search.notices)
            observer.show(document)
        if workspace.folder:
            observer.saved(folder, validation.search)
    if (path := request.execution.save_model) and selection.models:
        save_model(selection.model(request.execution.alternative), path)
        observer.saved_model(path)
    if document.stopped == "interrupt":
        raise KeyboardInterrupt
    return selection


def _check(request: Request) -> None:
    roles, rate = request.roles, request.settings.goal.approval_rate
    roles.check_groups()
    if roles.current_score is None and (roles.approved is not None or roles.lower_is_better):
        raise InputError(
            "--approved and --lower-is-better describe a --current-score. Name that too."
        )
    if roles.current_score is not None and (roles.approved is None) == (rate is None):
        raise InputError("--current-score needs its cut-off: either --approval-rate or --approved.")


def _model_notices(search: Search, roles: Roles) -> Iterator[Notice]:
    yield from search.scorer.learner.notices
    if roles.current_score is not None:
        message = (
            "The model in use may have been trained on the held-out rows, and then its scores in "
            f"{roles.current_score!r} look more accurate than they are. To rule that out, give "
            "rows that it never saw as --test."
        )
        yield Notice("in_sample_score", roles.current_score, message)


def _read(source: Any, request: Request) -> Data:
    out, saved = request.execution.out, request.execution.save_model
    outputs = [out / name for name in (*OUTPUT_NAMES, LOG_NAME)] if out else []
    script = str(request.settings.model.learner).rpartition(":")[0]
    for path in filter(None, (*outputs, saved)):
        refuse_overwriting_input(path, filter(is_path, [source, request.design.test, script]))
    if saved and (saved.is_dir() or saved.resolve() in [path.resolve() for path in outputs]):
        raise InputError(
            f"{saved} is a folder, or a file of the run's. Save the model under another name."
        )
    return load(source, request.reading, request.design.test)


def _split(data: Data, roles: Roles, design: Design, seed: int) -> HoldoutSplit:
    if data.test_table is None:
        return hold_out(data.table, roles, design.holdout or DEFAULT_HOLDOUT, seed, data.originals)
    return with_test_table(data.table, data.test_table, roles, data.originals)


def _repeats(data: Data, roles: Roles, design: Design, split: HoldoutSplit, seed: int) -> Repeats:
    if design.outer_folds is None:
        return Repeats(None, design.placebos)
    problem = without_columns(
        build_problem(data.table, roles, (), data.originals).problem, split.excluded
    )
    # Too many folds are refused now, and not after the first search.
    return Repeats((problem, outer_splits(problem, design.outer_folds, seed)), design.placebos)


def _tables(data: Data, design: Design) -> dict[str, str]:
    share = str(design.holdout or DEFAULT_HOLDOUT)
    held_out = table_digest(data.test_table) if data.test_table else share
    return {"data": table_digest(data.table), "held-out rows": held_out}


def _given(request: Request) -> tuple[object, ...]:
    return request.roles, request.reading, Design(holdout=request.design.holdout)


def _document(
    data: Data, request: Request, split: HoldoutSplit, validation: Validation, coding: str, day: str
) -> SelectionDocument:
    found, settings, compared = validation.search, request.settings, validation.evidence.holdout
    searched = (
        found.scores_of(found.best),
        validation.searched_baseline,
        found.scores_of(Candidate(split.search.features.names)),
    )
    final = validation.models.selected.final if validation.models else None
    held_out = [
        compared.delivered.scores_of(model) if compared else UNSCORED
        for model in ("selected", "baseline", "all_features")
    ]
    groups = request.roles, settings, replace(request.design, seed=found.seed), request.reading
    learner = (
        settings.model.learner
        if isinstance(settings.model.learner, str)
        else written(settings.model.learner)
    )
    engine = "numba" if settings.model.learner == "forest" else "scikit-learn"
    libraries = {name: version(name) for name in ("numpy", "polars", engine)}
    libraries |= {
        name: sys.modules[name].__version__
        for name in BOOSTERS
        if final and name in str(final.model.recipe())
    }
    return SelectionDocument(
        format_version=SelectionDocument.FORMAT,
        seed=found.seed,
        selected=found.best.columns,
        dropped=tuple(
            name for name in split.search.features.names if name not in found.best.columns
        ),
        excluded=split.excluded,
        verdict=validation.verdict,
        evaluations=len(found.by_candidate),
        rows=Rows(split.search.n_rows, split.test.n_rows),
        search=ModelScores(*(scores._asdict() for scores in searched)),
        holdout=ModelScores(*(scores._asdict() for scores in held_out)),
        interrupted=found.stopped is not None,
        stopped=found.stopped,
        settings=values_of(settings)
        | {"learner": learner, "coding": coding, "params": _described(settings.model.params)},
        warnings=(*data.notices, *split.notices, *found.notices),
        columns=split.column_order,
        evidence=validation.evidence,
        origin=Origin(
            target=request.roles.target,
            favourable=request.roles.favourable,
            command=data.command or replay_text("select", data.source, *groups),
            settings=tuple(settings.acting()),
            digests=data.digests,
            versions={"fairsift": __version__, "Python": platform.python_version(), **libraries},
            remark=data.remark,
            current=split.search.current,
            current_score=request.roles.current_score,
            data=file_name(data.source),
            test_data=file_name(request.design.test),
            date=day,
            where=request.roles.where,
            split_by=request.roles.split_by,
            screening_rows=next((t.budget.rows for t in found.trials if t.budget.rows), None),
        ),
        model=final.record(found.seed) if final else None,
    )


def _described(params: Mapping[str, Any]) -> dict[str, Any]:
    return {
        k: v if isinstance(v, str | int | float | None) else written(v) for k, v in params.items()
    }


def _selection(
    document: SelectionDocument, split: HoldoutSplit, validation: Validation, reading: ReadOptions
) -> Selection:
    if not (validation.models and (final := validation.models.selected.final)):
        return Selection(document)
    rows = holdout_rows(split.test, validation.models)
    return Selection(document, [final, *validation.frontier], rows, reading.missing)


def _files(selection: Selection, found: SearchResult) -> Iterator[tuple[str, str]]:
    yield RESULT_NAME, json_text(selection.document)
    yield REPORT_NAME, report_page(selection.document)
    yield SUBSETS_NAME, csv_text(CSV_HEADER, csv_rows(found))
    yield HOLDOUT_NAME, "" if selection.holdout_rows is None else frame_text(selection.holdout_rows)
