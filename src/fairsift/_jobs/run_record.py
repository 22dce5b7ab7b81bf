"""Collect what a run keeps beside its models, so that `check` can read later rows as it did."""

import numpy as np

from fairsift._config.options import Roles
from fairsift._config.request import Request
from fairsift._data.frozen import known_outcomes
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.rules import median_cutoff
from fairsift._data.seen_rows import RowHashes
from fairsift._evaluation.judging import Validation
from fairsift._io.table.columns import Table
from fairsift._io.table.names import match_name
from fairsift._jobs.loading import Data
from fairsift._jobs.run_models import ANSWER, BASELINE, FittedModels, frontier_key
from fairsift._models.fitted_model import FittedModel

# If more than this share of the rows is duplicated in the models' columns, those columns identify
# rows poorly, so the other columns are hashed too. The share is a heuristic.
_FEW_TWINS = 0.01


def fitted_models(
    validation: Validation, split: HoldoutSplit, request: Request, data: Data
) -> FittedModels:
    assert validation.models is not None
    finals, roles = _finals(validation), request.roles
    cutoff = validation.models.baseline.rule.cutoff
    if roles.current_score and roles.approved:
        has_median = (
            median_cutoff(data.table.column(roles.current_score), roles.approved) is not None
        )
        cutoff = _cutoff_in_use(split) if has_median else None
    targets = [table.columns[0] for table in _used(data, split, [roles.target])]
    outcomes = {} if roles.amount else known_outcomes(targets, roles.favourable)
    columns = finals.get(BASELINE, finals[ANSWER]).candidate.columns
    hashes = _row_hashes(data, split, roles, [*columns, *filter(None, [roles.current_score])])
    return FittedModels(finals, split, request, cutoff, outcomes, hashes)


def _finals(validation: Validation) -> dict[str, FittedModel]:
    """Return the fitted models by key, the answer first. A model known only by scores is absent."""
    assert validation.models is not None
    finals = {
        ANSWER: validation.models.selected.final,
        **{frontier_key(place): each for place, each in enumerate(validation.frontier)},
        BASELINE: validation.models.baseline.final,
    }
    return {key: final for key, final in finals.items() if final}


def _used(data: Data, split: HoldoutSplit, names: list[str]) -> list[Table]:
    """Return these columns of the training rows, and of the held-out rows."""
    assert split.train.rows is not None
    assert split.test.rows is not None
    held_out = data.test_table or data.table
    return [
        data.table.select(names).take(split.train.rows),
        held_out.select(names).take(split.test.rows),
    ]


def _cutoff_in_use(split: HoldoutSplit) -> float:
    """Return the midpoint of the lowest approved score and the highest refused one."""
    models = [each.incumbent for each in (split.train, split.test) if each.incumbent]
    scores = np.concatenate([each.scores for each in models])
    approved = np.concatenate([np.asarray(each.decisions) for each in models])
    return float(scores[approved].min() / 2 + scores[~approved].max() / 2)


def _row_hashes(
    data: Data, split: HoldoutSplit, roles: Roles, columns: list[str]
) -> list[RowHashes]:
    """Hash the run's rows, so that `check` can recognise them.

    No hash covers an outcome or a group, because either could be recovered by trying each value.
    """
    private = {data.table.column(roles.target).name}
    for attribute in split.train.attributes:
        private |= {*attribute.sources, *filter(None, [attribute.column])}
    if not (columns := [name for name in columns if name not in private]):
        return []
    narrow = RowHashes.of(_used(data, split, columns))
    held_out = (data.test_table or data.table).names
    others = [n for n in data.table.names if n not in private and match_name(n, held_out)]
    if narrow.twin_share <= _FEW_TWINS or len(others) == len(columns):
        return [narrow]
    return [RowHashes.of(_used(data, split, others)), narrow]
