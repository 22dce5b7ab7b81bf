"""The evidence about a search's answer, for a model of amounts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._data.seeds import Purpose
from fairsift._documents.amount_runs import AmountFrontierEntry
from fairsift._documents.figures import FixedGap
from fairsift._documents.selection import ModelScores
from fairsift._evaluation.circumstances import circumstances_of
from fairsift._evaluation.holdout import FIXING, HeldOutModel, HeldOutModels, Holdout
from fairsift._evaluation.judging import Validation
from fairsift._evaluation.trials import frontier
from fairsift._metrics.amounts import at_total_of
from fairsift._models.candidate import Candidate
from fairsift._search.result import SearchResult
from fairsift._stats.amounts import summarise_amounts
from fairsift._verdict.judge import judge
from fairsift._verdict.rule import JudgedRows, fix_gap


def judged_amounts(
    holdout: Holdout, validation: Validation, at_random: bool, levers: tuple[str, ...]
) -> Validation:
    """Give the verdict. The models, totals and tested gap are fixed on the training rows."""
    found, test = validation.search, holdout.test
    in_haste = found.stopped == "interrupt"
    others = () if in_haste else frontier(found)
    fitted = _held_out(holdout, [found.best, *others])
    models = HeldOutModels(fitted[found.best], fitted[found.baseline])
    gap = earlier = None
    if not (in_haste or found.best == found.baseline):
        gap = _fixed_gap(holdout, found)
        earlier = holdout.out_of_fold(models.baseline) if at_random else None
    assert models.selected.final is not None
    record = models.selected.final.record(found.seed)
    known = circumstances_of(holdout.train, found, record, levers, None)
    rates, rng = [each.scores for each in models.present], holdout.rng(Purpose.COMPARISON)
    compared, validation.verdict = judge(
        test, rates, holdout.goal, None, rng, known, gap=gap, earlier=earlier
    )
    validation.models = models
    validation.add(holdout=compared)
    validation.note(*holdout.trainer.learner.notices_about(found.best))

    entries, offered = [], [fitted[each] for each in others if each in fitted]
    for each in offered:
        assert each.final is not None
        pair, rng = [each.scores, models.baseline.scores], holdout.rng(Purpose.COMPARISON)
        figures = summarise_amounts(test, pair, rng, alternatives=len(offered))
        scores = ModelScores(**figures.by_side(), all_features={})
        validation.frontier = [*validation.frontier, each.final]
        entries.append(AmountFrontierEntry(each.final.record(found.seed), scores, figures))
    validation.add(frontier=tuple(entries))
    return validation


def _held_out(holdout: Holdout, candidates: Sequence[Candidate]) -> dict[Candidate, HeldOutModel]:
    """Return the final models with their held-out amounts, and how far retuning moved those."""
    finals = holdout.trainer.final_regressors(candidates)
    found = {}
    for candidate, final in finals.items():
        rates = final.predict(holdout.test.features).scores
        if candidate.retune:
            plain = replace(candidate, retune=None)
            moves = np.abs(rates - holdout.trainer.predict([plain])[plain].scores)
            final = replace(final, largest_change=float(moves.max()))
        nobody = np.zeros(len(rates))
        found[candidate] = HeldOutModel(rates, nobody, nobody, final.rule, final)
    return found


def _fixed_gap(holdout: Holdout, found: SearchResult) -> FixedGap | None:
    """Choose the gap that the verdict will test, on the training rows alone."""
    crossed = holdout.trainer.out_of_fold([found.best, found.baseline])
    if len(crossed) < 2:
        return None
    rows = holdout.train.take(holdout.trainer.cross_validator.tested)
    rates, usual = crossed[found.best].scores, crossed[found.baseline].scores
    both = np.array([at_total_of(rates, usual, rows.row_weights), usual])
    training = JudgedRows(rows, both, holdout.rng(Purpose.COMPARISON, FIXING))
    return fix_gap(training, np.nan, holdout.goal, holdout.test.n_rows)
