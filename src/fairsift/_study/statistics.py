"""A study's statistics: scores over folds, and tests and correlations over pairs.

Undefined scores are left out of all of them.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._documents.study import ALPHA
from fairsift._measures import MEASURES, Scores
from fairsift._metrics.measures import gmean
from fairsift._metrics.rates import by_measure, gap, group_rates
from fairsift._study.records import FoldRecord, PooledRecord, scores_of

# Two points always lie on a line.
FEWEST_TO_CORRELATE = 3

# Stored scores are rounded, so differences finer than this are ties.
_DECIMALS = 7


class Tally(NamedTuple):
    """One method against another, over the pairs, on one measure.

    `significant` says whether the method is better or worse, and is None unless `p` is below ALPHA.
    """

    pairs: int
    wins: int
    ties: int
    losses: int
    mean_difference: float
    p: float
    significant: Literal["better", "worse"] | None


class Correlation(NamedTuple):
    """Pearson's r, and the number of pairs that it rests on."""

    pairs: int
    r: float


def mean_scores(records: Sequence[FoldRecord]) -> Scores:
    """Average each score over the folds where it is defined, which are the same for all methods."""
    by_fold = [scores_of(record.held_out.scores)._asdict() for record in records]
    means = {}
    for key in MEASURES:
        defined = [scores[key] for scores in by_fold if not math.isnan(scores[key])]
        means[key] = math.fsum(defined) / len(defined) if defined else math.nan
    return Scores(**means)


def pooled_groups(records: Sequence[FoldRecord]) -> tuple[Floats, dict[str, Floats]]:
    """Return each group's total weight and its rates by measure, over all the folds together."""
    tables = [[each.held_out.unknown, *each.held_out.groups.values()] for each in records]
    true_positives, false_positives, true_negatives, false_negatives = np.sum(tables, 0, float).T
    approved = np.column_stack([false_positives, true_positives])
    whole = approved + np.column_stack([true_negatives, false_negatives])
    return whole[1:].sum(axis=1), group_rates(by_measure(approved), by_measure(whole))


def scores_from_counts(records: Sequence[FoldRecord], pooled: PooledRecord | None) -> Scores:
    """Score all the folds' held-out decisions together, from their summed confusion matrices.

    Consistency cannot be computed from counts, so it comes from `pooled`, or is NaN without that.
    """
    if len(records) == 1:
        return scores_of(records[0].held_out.scores)
    _, rates = pooled_groups(records)
    confusions = [c for r in records for c in (r.held_out.unknown, *r.held_out.groups.values())]
    # The four cells of the confusion table, as four weighted rows.
    outcome, decisions = np.array([[1, 0, 0, 1], [1, 1, 0, 0]], dtype=bool)
    consistency = pooled.consistency if pooled else None
    return Scores(
        gmean=gmean(outcome, decisions, np.sum(confusions, 0, np.float64)),
        consistency=math.nan if consistency is None else consistency,
        **{key: 1 - float(gap(each)) for key, each in rates.items()},
    )


def tally(scores: Sequence[float], against: Sequence[float]) -> Tally:
    """Count wins, ties and losses, and apply the two-sided Wilcoxon signed-rank test.

    The test leaves out the ties.
    """
    from scipy.stats import rankdata, wilcoxon

    ours, theirs = _both_defined(scores, against)
    differences = np.round(ours - theirs, _DECIMALS)
    if not len(differences):
        return Tally(0, 0, 0, 0, math.nan, math.nan, None)
    untied = differences[differences != 0]
    p = float(wilcoxon(untied).pvalue) if len(untied) else 1.0
    is_ahead = (np.sign(untied) * rankdata(np.abs(untied))).sum() > 0
    return Tally(
        pairs=len(differences),
        wins=int((untied > 0).sum()),
        ties=len(differences) - len(untied),
        losses=int((untied < 0).sum()),
        mean_difference=float(differences.mean()),
        p=p,
        significant=None if p >= ALPHA else "better" if is_ahead else "worse",
    )


def correlation(first: Sequence[float], second: Sequence[float]) -> Correlation:
    """Return Pearson's r, which is NaN if there are too few pairs or either score is constant."""
    x, y = _both_defined(first, second)
    if len(x) < FEWEST_TO_CORRELATE or not round(min(np.ptp(x), np.ptp(y)), _DECIMALS):
        return Correlation(len(x), math.nan)
    return Correlation(len(x), float(np.corrcoef(x, y)[0, 1]))


def _both_defined(first: Sequence[float], second: Sequence[float]) -> Floats:
    """Return the two sequences as rows, without the positions where either is NaN."""
    both = np.array([first, second], dtype=np.float64)
    return both[:, ~np.isnan(both).any(axis=0)]
