"""From a method's results in each fold to its scores on a pair."""

import math
from collections.abc import Sequence

import numpy as np

from fairsift._metrics.measures import gmean
from fairsift._metrics.rates import GroupRates, gap
from fairsift._scores import Scores
from fairsift._study.records import FoldRecord, PooledRecord, scores_of


def mean_scores(records: Sequence[FoldRecord]) -> Scores:
    """Each over the folds where it is defined, which are the same for every method."""
    means = []
    for scores in zip(*(record.held_out.scores for record in records), strict=True):
        defined = [score for score in scores if score is not None]
        means.append(math.fsum(defined) / len(defined) if defined else math.nan)
    return Scores(*means)


def pooled_rates(records: Sequence[FoldRecord]) -> GroupRates:
    """Only weights are stored, so the rows are not counted."""
    counts = np.array([list(record.held_out.groups.values()) for record in records], np.float64)
    groups = tuple(records[0].held_out.groups)
    return GroupRates(groups, np.zeros(len(groups), np.intp), 0, *counts.sum(axis=0).T)


def scores_from_counts(records: Sequence[FoldRecord], pooled: PooledRecord | None) -> Scores:
    """Of all the folds' held-out decisions together."""
    if len(records) == 1:
        return scores_of(records[0].held_out.scores)
    rates = pooled_rates(records)
    confusions = [c for r in records for c in (r.held_out.unknown, *r.held_out.groups.values())]
    # The four cells of the confusion table, as four weighted rows.
    outcome, decisions = np.array([[1, 0, 0, 1], [1, 1, 0, 0]], dtype=bool)
    consistency = pooled.consistency if pooled else None
    return Scores(
        gmean=gmean(outcome, decisions, np.sum(confusions, 0, np.float64)),
        discrimination_score=1 - gap(rates.selection_rate),
        consistency=math.nan if consistency is None else consistency,
        fpr_balance=1 - gap(rates.fpr),
        fnr_balance=1 - gap(rates.fnr),
    )
