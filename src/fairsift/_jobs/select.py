"""`select`, from tables to a result and its models."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from fairsift._checks.columns import detectable_gaps, screened
from fairsift._config.options import Roles
from fairsift._config.request import Request
from fairsift._config.running import DEFAULT_HOLDOUT, Design, Execution
from fairsift._data.fingerprint import table_digest
from fairsift._data.holdout import HoldoutSplit, hold_out, with_test_table
from fairsift._data.roles import build_problem, without_columns
from fairsift._documents.amount_runs import AmountSelectionDocument
from fairsift._documents.selection import (
    SelectionDocument,
    StopReason,
)
from fairsift._documents.storage import HOLDOUT_NAME, SUBSETS_NAME, plain, result_digest, run_digest
from fairsift._errors import InputError, Notice
from fairsift._evaluation.evidence import Repeats, Validation, gather_evidence
from fairsift._evaluation.repeats import outer_splits
from fairsift._evaluation.rows import holdout_rows
from fairsift._evaluation.trials import AMOUNT_CSV_HEADER, CSV_HEADER, amount_csv_rows, csv_rows
from fairsift._io.files.write import csv_text, frame_text
from fairsift._jobs.amount_search import check_amount_search, own_loss, with_power
from fairsift._jobs.archive import store_models
from fairsift._jobs.job import Answer, Observer
from fairsift._jobs.loading import Data, load
from fairsift._jobs.run_models import (
    BASELINE,
    FittedModels,
    RunModels,
    key_of,
)
from fairsift._jobs.run_record import fitted_models
from fairsift._jobs.saving import check_place, save_content, save_model
from fairsift._jobs.selection_document import selection_document
from fairsift._jobs.workspace import STOPPED, Workspace
from fairsift._parallel.threads import interruptibly
from fairsift._search.result import SearchResult
from fairsift._search.run import Search

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel
    from fairsift._models.model_files import GivenModel


_CALIBRATION_CAVEAT = (
    "One sigmoid for everyone gives this model's probabilities. It changes no decision and no "
    "ranking, and it cannot mend each group's calibration."
)
_PICKLE_CAVEAT = (
    "It is a pickle: load it only if you trust its source, with the same package versions."
)


@dataclass(frozen=True, eq=False)
class SelectionAnswer(Answer):
    """Of a run in this process, or of one that was read from its `folder`."""

    document: SelectionDocument
    models: RunModels
    holdout_rows: pl.DataFrame | None = None
    search: SearchResult | None = None
    folder: Path | None = None
    given: "GivenModel | None" = None

    @property
    def stopped(self) -> StopReason | None:
        return self.document.stopped

    def files(self) -> dict[str, str]:
        assert self.search is not None
        if isinstance(self.document, AmountSelectionDocument):
            trials = csv_text(AMOUNT_CSV_HEADER, amount_csv_rows(self.search))
        else:
            trials = csv_text(CSV_HEADER, csv_rows(self.search))
        return {
            SUBSETS_NAME: trials,
            HOLDOUT_NAME: "" if self.holdout_rows is None else frame_text(self.holdout_rows),
        }

    def hand_over(self, folder: Path | None, request: Request, observer: Observer) -> None:
        if folder and self.search:
            count = self.search.reused
            reused = f" {count:,} scores came from its log." if count else ""
            carry_on = " Run the same command to carry on." if self.stopped else ""
            observer.tell(f"Saved in {folder}.{reused}{carry_on}")
        if self.document.model is None:
            return
        if self.document.model.calibration and request.design.calibrate:
            observer.tell(_CALIBRATION_CAVEAT)
        # After Ctrl-C, nobody wants to wait for models that the next run will replace.
        if folder and self.stopped != "interrupt":
            self._store_models(folder, request.execution, observer)
        if request.execution.save_model:
            self._save_model(request.execution.save_model, request.execution.alternative, observer)

    def model(self, alternative: int | None = None) -> "SelectedModel":
        return self.models.model(key_of(self.document, alternative))

    def notices_for_use(self) -> list[Notice]:
        if not self.stopped:
            return []
        message = "That run was stopped early, so this model is only its best so far."
        return [Notice("interrupted", None, message)]

    def _store_models(self, folder: Path, execution: Execution, observer: Observer) -> None:
        assert isinstance(self.models, FittedModels)
        asked = list(self.models.finals) if execution.store_models else []
        if asked and execution.alternative is not None:
            asked = [key_of(self.document, execution.alternative), BASELINE]
        digest = result_digest(plain(self.document))
        observer.warn(interruptibly(partial(store_models, self.models, folder, digest, asked)))

    def _save_model(self, wanted: Path, alternative: int | None, observer: Observer) -> None:
        path = wanted
        if self.stopped and os.path.lexists(wanted):
            path = wanted.with_suffix(f".{STOPPED}{wanted.suffix}")
        model = self.model(alternative)
        if self.given:
            save_content(self.given.file_content(model._state["estimator"]), path)
        else:
            save_model(model, path)
        is_pickle = self.given is None or self.given.file_format == "pickle"
        observer.tell(f"Saved the model as {path}. {_PICKLE_CAVEAT * is_pickle}".strip())
        if kept := model._state["personal_data"]:
            message = f"The model in {path} {kept}. Guard that file as you guard the data."
            observer.warn([Notice("personal_data", None, message)])
        if path != wanted:
            message = (
                f"This run was stopped early, so it left {wanted} as it was. Its own model is in "
                f"{path}."
            )
            observer.warn([Notice("interrupted", None, message)])


def select(source: Any, request: Request, workspace: Workspace, observer: Observer) -> Answer:
    """Split the rows, search, and judge the answer. After Ctrl-C, that is the best so far."""
    roles, settings, design = request.roles, request.settings, request.design
    _check(request)
    given_model = settings.model.model
    scripts = (str(each).rpartition(":")[0] for each in (settings.model.learner, given_model))
    workspace.protect(source, design.test, given_model, *scripts)
    check_place(request.execution, workspace.paths)
    given = in_use = None
    if given_model is not None:
        from fairsift._jobs import model_in_use

        given = model_in_use.load_fitted(request)
    data = source if isinstance(source, Data) else load(source, request.reading, design.test)
    if given:
        in_use = model_in_use.model_in_use(given, data, request)
        data, roles = in_use.data, in_use.roles
    seed = workspace.seed(design.seed)
    if roles.amount and roles.loss is None:
        loss, power = own_loss(request, given)
        roles = replace(roles, loss=loss)
        split = with_power(screened(_split(data, roles, design, seed)), power)
    else:
        split = screened(_split(data, roles, design, seed))
    repeats = _repeats(data, roles, design, split, seed)
    learner = in_use.suited_to(split, seed, settings.search.vary) if in_use else None
    search = Search(split.search, settings, seed, learner)
    if request.execution.save_model:
        search.scorer.learner.check_savable()
    controls = workspace.controls()
    if workspace.folder:
        asked = request.roles, request.reading, Design(holdout=design.holdout)
        workspace.claim(search, _tables(data, design), data.digests, *asked)
    split = replace(split, notices=(*split.notices, *_model_notices(search, roles, design)))
    observer.warn((*data.notices, *split.notices))
    observer.checked(() if roles.amount else detectable_gaps(split.test))

    # A drop-in replacement has nothing outside the estimator, unless the user asks for a sigmoid.
    calibrates = bool(design.calibrate) if given else design.calibrate
    with observer.watching(request) as on_progress:
        controls = replace(controls, on_progress=on_progress)
        found = search.run(controls)
        validation = gather_evidence(
            split, search, found, controls, repeats, observer.starting, calibrates
        )
    validation.note(*_calibration_notices(request, validation))

    coding = search.scorer.learner.coding
    document = selection_document(data, request, split, validation, coding, workspace.day, given)
    document = replace(document, run=run_digest(plain(document)))
    if validation.models is None:
        return SelectionAnswer(document, FittedModels({}, split, request), None, validation.search)
    return SelectionAnswer(
        document,
        fitted_models(validation, split, replace(request, roles=roles), data),
        holdout_rows(split.test, validation.models),
        validation.search,
        given=given,
    )


def _calibration_notices(request: Request, validation: Validation) -> Iterator[Notice]:
    final = validation.models.selected.final if validation.models else None
    if request.design.calibrate and final and final.calibration is None:
        message = (
            "The model was not calibrated. That needs scores, and not only decisions, which rise "
            "with the favourable outcome out of fold."
        )
        yield Notice("not_calibrated", None, message)


def _check(request: Request) -> None:
    roles, rate = request.roles, request.settings.goal.approval_rate
    roles.check_groups()
    roles.check_task()
    _check_model(request)
    if roles.amount:
        check_amount_search(request)
        return
    is_inverted = roles.lower_is_better and request.settings.model.model is None
    if roles.current_score is None and (roles.approved is not None or is_inverted):
        raise InputError(
            "--approved and --lower-is-better describe a --current-score. Name that too."
        )
    if roles.current_score is not None and (roles.approved is None) == (rate is None):
        raise InputError("--current-score needs its cut-off: either --approval-rate or --approved.")
    if not isinstance(request.settings.model.cutoff, str):
        if roles.current_score is not None:
            raise InputError(
                "--cutoff is the baseline's own, and with --current-score no baseline is fitted. "
                'Give the cut-off of those scores with --approved, as in --approved ">=0.8".'
            )
        if rate is not None:
            raise InputError("--cutoff and --approval-rate both set the cut-off. Give only one.")


def _check_model(request: Request) -> None:
    """Refuse a fitted model unless the user says which rows it never saw."""
    design, has_scores = request.design, request.roles.current_score is not None
    if request.settings.model.model is None:
        if design.unseen and not has_scores:
            raise InputError("--unseen is about a --model or a --current-score. Name that too.")
        return
    if has_scores:
        raise InputError("--model and --current-score both give the model in use. Give only one.")
    if design.test is None and not design.unseen:
        raise InputError(
            "A model looks too accurate on rows that it was trained on. Give rows that it never "
            "saw as --test (test=), or say with --unseen (unseen=True) that it saw none of these."
        )
    if design.outer_folds and not design.unseen:
        raise InputError(
            "--outer-folds judges the model on the rows of DATA. Say with --unseen that it was "
            "trained on none of them, or leave --outer-folds out."
        )


def _model_notices(search: Search, roles: Roles, design: Design) -> Iterator[Notice]:
    yield from search.scorer.learner.notices
    if search.scorer.learner.fitted_source is not None:
        message = (
            "The learner came fitted, and is fitted afresh, so the baseline is a refit. To start "
            "from that very model, give it as --model (model=)."
        )
        yield Notice("refitted", None, message)
    if roles.current_score is not None and design.test is None and not design.unseen:
        message = (
            "The model in use may have been trained on the held-out rows, and then its scores in "
            f"{roles.current_score!r} look more accurate than they are. To rule that out, give "
            "rows that it never saw as --test, or say with --unseen that it saw none of these."
        )
        yield Notice("in_sample_score", roles.current_score, message)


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
