"""The document that a run of `select` stores."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from fairsift._config.declaration import values_of
from fairsift._config.learner import BOOSTERS
from fairsift._config.request import Request, written
from fairsift._data.holdout import HoldoutSplit
from fairsift._documents.amount_runs import AmountSelectionDocument
from fairsift._documents.amounts import AmountComparison
from fairsift._documents.selection import (
    ModelScores,
    Origin,
    RowCounts,
    SelectionDocument,
)
from fairsift._evaluation.evidence import Validation
from fairsift._evaluation.trials import amount_scores
from fairsift._jobs.job import origin_fields
from fairsift._jobs.loading import Data, file_name
from fairsift._measures import UNSCORED
from fairsift._models.candidate import Candidate

if TYPE_CHECKING:
    from fairsift._models.model_files import GivenModel


def selection_document(
    data: Data,
    request: Request,
    split: HoldoutSplit,
    validation: Validation,
    coding: str,
    day: str,
    given: "GivenModel | None",
) -> SelectionDocument:
    """Put a run's answer, its evidence and its origin into one document."""
    found, settings = validation.search, request.settings
    final = validation.models.selected.final if validation.models else None
    make: Callable[..., SelectionDocument] = SelectionDocument
    if amounts := split.search.amounts:
        make = partial(AmountSelectionDocument, power=amounts.power)
        searched, held_out = _scores_of_amounts(validation)
    else:
        searched, held_out = _scores_of_decisions(validation, split.search.features.names)
    learner = given.name if given else settings.model.learner
    params = {name: _described(value) for name, value in settings.model.params.items()}
    groups = settings, replace(request.design, seed=found.seed), request.reading
    engine = "numba" if settings.model.is_one_of("forest") else "scikit-learn"
    origin = origin_fields("select", data, request.roles, groups, day, ("numpy", "polars", engine))
    for name in BOOSTERS:
        if final and name in str(final.describe(final)):
            origin["versions"][name] = sys.modules[name].__version__
    return make(
        format_version=SelectionDocument.FORMAT,
        seed=found.seed,
        selected=found.best.columns,
        dropped=tuple(
            name for name in split.search.features.names if name not in found.best.columns
        ),
        excluded=split.excluded,
        verdict=validation.verdict,
        evaluations=len(found.by_candidate),
        rows=RowCounts(split.search.n_rows, split.test.n_rows),
        search=searched,
        holdout=held_out,
        interrupted=found.stopped is not None,
        stopped=found.stopped,
        settings=values_of(settings)
        | {
            "learner": _described(learner),
            "coding": coding,
            "params": params,
            "model": given and given.name,
        },
        warnings=(*data.notices, *split.notices, *found.notices),
        columns=split.column_order,
        evidence=validation.evidence,
        origin=Origin(
            **origin,
            settings=tuple(settings.acting()),
            remark=data.remark,
            model=given.name if given else None,
            unseen=request.design.unseen,
            current=split.search.current,
            current_score=request.roles.current_score,
            test_data=file_name(request.design.test),
            where=request.roles.where,
            split_by=request.roles.split_by,
            screening_draws=next((t.budget.draws for t in found.trials if t.budget.draws), None),
            screening_rows=next((t.budget.rows for t in found.trials if t.budget.rows), None),
        ),
        model=final.record(found.seed) if final else None,
    )


def _scores_of_decisions(
    validation: Validation, columns: tuple[str, ...]
) -> tuple[ModelScores, ModelScores]:
    """Return the models' scores in the search, and on the held-out rows."""
    found, compared = validation.search, validation.evidence.holdout
    searched = (
        found.scores_of(found.best),
        validation.searched_baseline,
        found.scores_of(Candidate(columns)),
    )
    held_out = [
        compared.delivered.scores_of(model) if compared else UNSCORED
        for model in ("selected", "baseline", "all_features")
    ]
    return (
        ModelScores(*(scores._asdict() for scores in searched)),
        ModelScores(*(scores._asdict() for scores in held_out)),
    )


def _scores_of_amounts(validation: Validation) -> tuple[ModelScores, ModelScores]:
    found, compared = validation.search, validation.evidence.holdout
    trials = (found.trials_of(each) for each in (found.best, found.baseline))
    selected, baseline = (amount_scores(each[0]) if each else {} for each in trials)
    held_out = ModelScores({}, {}, {})
    if isinstance(compared, AmountComparison):
        held_out = ModelScores(**compared.summary.by_side(), all_features={})
    return ModelScores(selected, baseline, {}), held_out


def _described(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else written(value)
