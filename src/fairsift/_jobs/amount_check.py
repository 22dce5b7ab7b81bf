"""What `check` does for a model of amounts, once it has read and scored the new rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats
from fairsift._checks.columns import small_group_notices
from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._documents.amount_runs import (
    AmountCheckDocument,
    AmountSelectionDocument,
    EarlierAmounts,
)
from fairsift._documents.amounts import AmountSummary, ComparedAmounts
from fairsift._documents.audit import ReviewOrigin
from fairsift._documents.production import Drift
from fairsift._documents.selection import ModelRecord
from fairsift._errors import Notice
from fairsift._jobs.amount_search import problem_with_power
from fairsift._report.amount_selection import AmountAccount
from fairsift._report.check import ALTERNATIVE
from fairsift._stats.amounts import summarise_amounts
from fairsift._stats.drift import drift_notices
from fairsift._verdict.circumstances import Circumstances, Fall
from fairsift._verdict.fall import exceeds
from fairsift._verdict.judge import judge


class NewAmounts(NamedTuple):
    """The new rows, with the `rates` of the alternative and of the baseline, and their drift."""

    problem: Problem
    rates: Sequence[Floats]
    score_drift: Drift
    drift: Sequence[Drift]
    seen_rows: int


def checked_amounts(
    run: AmountSelectionDocument,
    alternative: int | None,
    record: ModelRecord,
    earlier: EarlierAmounts,
    new: NewAmounts,
    goal: Goal,
    seed: int,
    notices: Sequence[Notice],
    origin: ReviewOrigin,
) -> AmountCheckDocument:
    """Judge the run's answer, or an entry of its frontier, against its baseline.

    `record` describes that model, and `earlier` has its figures on the held-out rows.
    """
    problem = problem_with_power(new.problem, run.power)
    now = summarise_amounts(problem, new.rates, np.random.default_rng(seed))
    fall = _fall(earlier.summary, now, run.verdict.accuracy_tolerance)
    known = Circumstances(rows="new rows", sensitive=record.sensitive, is_check=True, fall=fall)
    rng = np.random.default_rng(seed)
    compared, verdict = judge(problem, new.rates, goal, None, rng, known, gap=run.verdict.tested)
    return AmountCheckDocument(
        format_version=AmountCheckDocument.FORMAT,
        job="check",
        task="amount",
        text=verdict.text,
        rows=problem.n_rows,
        current_score=AmountAccount(run).baseline_name,
        comparisons=(ComparedAmounts(ALTERNATIVE, verdict, compared.summary.by_side(), compared),),
        warnings=(
            *notices,
            *small_group_notices(problem.attributes, fate="their means have wide intervals"),
            *drift_notices(new.score_drift, new.drift),
        ),
        origin=origin,
        alternative=alternative,
        summary=compared.summary,
        earlier=earlier,
        score_psi=new.score_drift.psi,
        drift=tuple(new.drift),
        score_shift=new.score_drift.shift,
        seen_rows=new.seen_rows,
    )


def _fall(then: AmountSummary | None, now: AmountSummary, tolerance: float) -> Fall | None:
    """Return any significant fall in the explained deviance that is beyond the tolerance."""
    if then is None:
        return None
    before, after = then.explained.selected, now.explained.selected
    if exceeds(before, after, tolerance * abs(before.value)):
        return Fall("explained deviance", before.value, after.value)
    return None
