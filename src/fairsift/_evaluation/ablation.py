"""What each lever bought: the answer on the held-out rows, with that lever's changes undone."""

from typing import Any

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem
from fairsift._documents.explanation import Weighting
from fairsift._documents.figures import FixedGapTest
from fairsift._documents.selection import LeverStep, ModelScores
from fairsift._evaluation.holdout import HeldOutModel, Holdout
from fairsift._evaluation.judging import Validation
from fairsift._measures import GROUP_MEASURES, REFERENCE_RATIO
from fairsift._metrics.decisions import DecisionRule, at_rate
from fairsift._metrics.rates import GroupRates, gap
from fairsift._models.candidate import Candidate
from fairsift._models.levers import LEVERS, training_for


def ablation(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Score the answer without each lever in turn. Each model approves as many rows as it does."""
    found, compared, test = validation.search, validation.evidence.holdout, holdout.test
    assert validation.models is not None
    assert compared is not None
    selected, baseline, _ = validation.models
    undone = {lever.name: lever.undone(found.best, found.baseline) for lever in LEVERS.values()}
    undone = {name: candidate for name, candidate in undone.items() if candidate != found.best}
    if not undone:
        return {}
    scores_of = compared.delivered.scores_of
    models = {found.baseline: baseline} if baseline.final else {}
    scores = dict.fromkeys(models, scores_of("baseline"))
    if others := [each for each in undone.values() if each not in models]:
        approved = float(np.average(selected.decisions, weights=test.weights))
        rule, measures = DecisionRule(rate=approved if found.rate else None), holdout.measures()
        for candidate, fit in holdout.trainer.predict(others, needed=0).items():
            decisions = rule.decide(fit.scores, test.weights, fit.decisions).astype(np.float64)
            models[candidate] = HeldOutModel(fit.scores, decisions, decisions, rule)
            scores[candidate] = measures.scores(decisions)
    undone = {name: candidate for name, candidate in undone.items() if candidate in models}
    rivals = [scores_of(name)._asdict() for name in ("baseline", "all_features")]
    figures = holdout.summaries([models[each] for each in undone.values()], baseline)
    rate, tested = compared.control.approval_rate.baseline.value, validation.verdict.tested
    return {
        "steps": tuple(
            LeverStep(name, ModelScores(scores[each].where_defined(rivals[0]), *rivals))
            for name, each in undone.items()
        ),
        "step_figures": dict(zip(undone, figures, strict=True)),
        "step_tested": {
            name: _fixed_figure(tested, test, at_rate(models[each].scores, rate, test.weights))
            for name, each in undone.items()
            if tested
        },
        "weighting": _weighting(found.best, holdout.train.with_outcome()),
    }


def _fixed_figure(fixed: FixedGapTest, test: Problem, decisions: Floats) -> float:
    (attribute,) = (each for each in test.attributes if each.name == fixed.attribute)
    rates = GroupRates(test, attribute)
    if fixed.among:
        rates.counted = dict.fromkeys(GROUP_MEASURES, np.isin(attribute.groups, fixed.among))
    if fixed.measure in GROUP_MEASURES:
        return float(gap(rates.without_tiny(decisions)[fixed.measure]))
    return rates.lowest_impact_ratio(decisions, fixed.measure == REFERENCE_RATIO)


def _weighting(candidate: Candidate, train: Problem) -> Weighting | None:
    if not candidate.weights:
        return None
    before, after = train.row_weights, training_for(candidate, train).rows.row_weights
    factors = ratio(after, before)
    lowest, highest = float(np.nanmin(factors)), float(np.nanmax(factors))
    return Weighting(lowest, highest, train.n_rows, _effective_size(before), _effective_size(after))


def _effective_size(weights: Floats) -> float:
    """Return Kish's effective sample size."""
    return float(weights.sum() ** 2 / np.square(weights).sum())
