"""The estimated frontier: how far any model could go that does not see the groups.

The best such rule (Menon and Williamson, 2018) ranks rows by their chance of the favourable
outcome, tilted by a price on each cell of group and outcome that they may be in. The prices are set
on training rows that were scored out of fold, and the rankings that they give are judged on the
held-out rows. This estimates each row's group, so it is evidence and never a model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from fairsift._arrays import Floats
from fairsift._checks.association import sample_rows
from fairsift._config.settings import Goal
from fairsift._data.problem import Problem
from fairsift._documents.explanation import TradeOff
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation
from fairsift._measures import APPROVALS, FAVOURABLE, GROUP_MEASURES, IMPACT_RATIO
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import at_rate, smoothing_bandwidth
from fairsift._metrics.measures import auc
from fairsift._metrics.rates import GroupRates, gap, is_large
from fairsift._models.candidate import Candidate
from fairsift._models.group_model import GroupClasses, cell_probabilities
from fairsift._search.foresight.smoothed import SmoothedObjective
from fairsift._search.objective import Objective, pareto_front

# Limits on the work: the folds, the training rows, and the cells that get a price.
_MOST_FOLDS, _MOST_ROWS, _MOST_TILTS = 3, 8_000, 24
# What accuracy costs, in disparity: it is dear at first, and then ever cheaper.
_PRICES = (12, 6, 3, 1.5, 0.8, 0.4, 0.2)
_MOVES_AT_A_PRICE = 3
# In standard deviations of the ranking: a move that finds the slope, and those tried along it.
_PROBE, _LENGTHS = 0.05, np.array([0.02, 0.05, 0.1, 0.2, 0.4])
_LEAST_GAIN = 1e-4
# P(group | row, outcome) is shrunk towards P(group | row), by half where the outcome is this rare.
_RARE_OUTCOME = 0.05


class _Estimates(NamedTuple):
    """Some rows' scores, and each attribute's probabilities as [row, outcome, class]."""

    scores: Floats
    cells: Sequence[Floats]


def estimated_frontier(holdout: Holdout, validation: Validation) -> dict[str, Any]:
    """Trace the frontier at the baseline's approval rate, with one small forest for each fold."""
    compared, test = validation.evidence.holdout, holdout.test
    assert compared is not None
    rate = compared.control.approval_rate.baseline.value
    sensitive = {each.column for each in test.attributes}
    sensitive.update(name for each in test.attributes for name in each.sources)
    blind = Candidate(tuple(name for name in test.features.names if name not in sensitive))
    has_groups = any(is_large(each.sizes, each.sizes).sum() > 1 for each in test.attributes)
    if compared.lacks_refused_outcomes or not (has_groups and blind.columns and 0 < rate < 1):
        return {}
    rows, unseen, cells = _cross_fitted(holdout, blind)
    held_out = _Estimates(_held_out_scores(holdout, validation, blind), cells)
    blend = _fitted_blend(_signals(unseen), rows)
    start, tilts = _signals(unseen) @ blend, _tilts(unseen)
    objective = Objective(
        holdout.goal.objective,
        holdout.goal.accuracy,
        dict.fromkeys(GROUP_MEASURES if holdout.goal.objective == "gaps" else [IMPACT_RATIO], 1.0),
        tolerance=0,
    )
    unfocused = replace(
        rows, attributes=tuple(replace(each, focus=None) for each in rows.attributes)
    )
    path = _price_path(
        SmoothedObjective(
            unfocused, rate, smoothing_bandwidth(rate, rows.n_rows), objective, start
        ),
        start,
        tilts,
    )
    rankings = _signals(held_out) @ blend + path @ _tilts(held_out)
    points = list(_judged(test, rankings, rate, holdout.goal))
    front = pareto_front(np.array([e.gap for e in points]), -np.array([e.accuracy for e in points]))
    sampled = (
        validation.with_sample("reach", rows.n_rows, holdout.train.n_rows)
        if holdout.train.n_rows > _MOST_ROWS
        else validation.evidence.sampled_rows
    )
    return {"reach": tuple(points[place] for place in front), "sampled_rows": sampled}


def _cross_fitted(holdout: Holdout, blind: Candidate) -> tuple[Problem, _Estimates, list[Floats]]:
    """Return some training rows with their estimates, and the held-out rows' cell probabilities."""
    validator, held_out = (
        holdout.trainer.cross_validator,
        holdout.test.features.select(blind.columns),
    )
    # Not the search's copy of these rows, which lacks the levels that only a test file has.
    problem, splits = holdout.train, validator.splits[:_MOST_FOLDS]
    classes = [GroupClasses.largest(attribute) for attribute in problem.attributes]
    ends = np.cumsum([len(split.test) for split in validator.splits])
    by_fold = np.split(validator.scores(blind).scores, ends)
    places, scores, unseen, later = [], [], [], []
    for number, split in enumerate(splits):
        kept = np.sort(sample_rows(len(split.test), _MOST_ROWS // len(splits)))
        train = problem.with_outcome(split.train[sample_rows(len(split.train), _MOST_ROWS)])
        places.append(split.test[kept])
        scores.append(by_fold[number][kept])
        asked = problem.features.select(blind.columns).take(places[-1]), held_out
        own, other = cell_probabilities(classes, train, asked, holdout.trainer.seed + number)
        unseen.append(own)
        later.append(other)
    by_attribute = [np.concatenate(each) for each in zip(*unseen, strict=True)]
    averaged = [np.mean(each, axis=0) for each in zip(*later, strict=True)]
    rows = problem.take(np.concatenate(places))
    return rows, _Estimates(np.concatenate(scores), by_attribute), averaged


def _held_out_scores(holdout: Holdout, validation: Validation, blind: Candidate) -> Floats:
    assert validation.models is not None
    for model in validation.models.present:
        if model.final and model.final.candidate == blind:
            return model.scores
    return holdout.trainer.predict([blind])[blind].scores


def _signals(estimates: _Estimates) -> Floats:
    """Return a constant, the learner's log-odds and the forest's, as [row, predictor]."""
    scores, forest = estimates.scores, estimates.cells[0][:, FAVOURABLE].sum(axis=1)
    if scores.min() >= 0 and scores.max() <= 1:
        scores = logit(scores.clip(1e-3, 1 - 1e-3))
    return np.column_stack([np.ones(len(scores)), scores, logit(forest.clip(0.01, 0.99))])


def _fitted_blend(signals: Floats, rows: Problem) -> Floats:
    """Fit a logistic regression of the outcome, with a light ridge, by Newton's method."""
    weights, blend = rows.outcome_weights / rows.outcome_weights.mean(), np.zeros(signals.shape[1])
    for _ in range(8):
        probabilities = expit(signals @ blend)
        slope = signals.T @ (weights * (rows.outcome - probabilities)) - blend
        curvature = (signals.T * weights * probabilities * (1 - probabilities)) @ signals + np.eye(
            len(blend)
        )
        blend += np.linalg.solve(curvature, slope)
    return blend


def _tilts(estimates: _Estimates) -> Floats:
    """Return P(group | row, outcome) as [cell, row], for every group but the largest."""
    tilts = []
    for cells in estimates.cells:
        cells = cells + _RARE_OUTCOME * cells.sum(axis=1, keepdims=True)
        given = cells / cells.sum(axis=2, keepdims=True)
        tilts += [(place, given[:, :, place].T) for place in range(1, cells.shape[2] - 1)]
    # Of very many groups, each attribute's largest have a price.
    largest_first = [pair for _, pair in sorted(tilts, key=lambda each: each[0])]
    return np.vstack([np.zeros((0, len(estimates.scores))), *largest_first])[:_MOST_TILTS]


def _price_path(smoothed: SmoothedObjective, start: Floats, tilts: Floats) -> Floats:
    """Find the cells' prices as accuracy gets cheaper, by steepest descent, as [move, cell]."""
    units = np.diag(start.std() / np.maximum(tilts.std(axis=1), 0.01))
    probes = _PROBE * np.vstack([units, -units])

    def costs(states: Floats, price: float) -> Floats:
        found = smoothed(start + states @ tilts)
        # The widest attribute sets the gap, and the others must not be let go meanwhile.
        disparity = 0.8 * found[:, 1:].max(axis=1) + 0.2 * found[:, 1:].mean(axis=1)
        return disparity - price * found[:, 0]

    path = [np.zeros(len(tilts))]
    for price in _PRICES if len(tilts) else ():
        for _ in range(_MOVES_AT_A_PRICE):
            state = path[-1]
            near = np.vstack([state, state + probes])
            near_costs = costs(near, price)
            ahead, behind = np.split(near_costs[1:], 2)
            downhill = (behind - ahead) / (np.linalg.norm(behind - ahead) or 1) @ units
            far = state + np.outer(_LENGTHS, downhill)
            found = np.append(near_costs, costs(far, price))
            if not found.min() < found[0] - _LEAST_GAIN:
                break
            path.append(np.vstack([near, far])[found.argmin()])
    return np.array(path)


def _judged(test: Problem, rankings: Floats, rate: float, goal: Goal) -> Iterator[TradeOff]:
    """Measure each ranking as a `Summary` does, so that the two can share a chart."""
    groups = [GroupRates(test, attribute) for attribute in test.attributes]
    cells, weights = Cells(test), test.row_weights

    def judged_on(key: str) -> list[GroupRates]:
        large = [each for each in groups if is_large(each.rows[key], each.whole[key]).sum() > 1]
        return large or groups

    for ranking in rankings:
        decisions = at_rate(ranking, rate, test.weights)
        if goal.accuracy == "auc":
            accuracy = auc(test.outcome, ranking, test.outcome_weights)
        else:
            wrongly, rightly = cells.sums(decisions * weights)[0, :2] / cells.sums(weights)[0, :2]
            accuracy = float(np.sqrt(rightly * max(1 - wrongly, 0)))
        if goal.objective == "gaps":
            widest = [
                np.fmax.reduce([gap(each.without_tiny(decisions)[key]) for each in judged_on(key)])
                for key in GROUP_MEASURES
            ]
            yield TradeOff(accuracy, float(np.nanmean(widest)))
        else:
            to_reference = goal.objective == "reference-ratio"
            ratios = [
                e.lowest_impact_ratio(decisions, to_reference) for e in judged_on(APPROVALS.key)
            ]
            yield TradeOff(accuracy, 1 - float(np.fmin.reduce(ratios)))
