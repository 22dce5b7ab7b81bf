"""Every candidate that a search scored, as accuracy against one figure for the group gaps."""

import json
import math
from collections.abc import Iterable, Iterator
from statistics import fmean

import numpy as np

from fairsift._config.settings import Goal
from fairsift._documents.explanation import TradeOff
from fairsift._documents.selection import Alternative, Points, TradeOffs, Trials
from fairsift._measures import EXPLAINED, IMPACT_RATIO, STANDARDISED_GAP, Scores
from fairsift._models.candidate import Candidate, stored_weights
from fairsift._search.objective import pareto_front
from fairsift._search.result import SearchResult
from fairsift._search.strategy import MOST_ALTERNATIVES, Trial

# An alternative may have this much less G-mean than the selection.
NEAR = 0.01
# A frontier that is not the strategy's own ends at this loss of G-mean.
MOST_LOSS = 0.05
CSV_HEADER = (
    *("step", "repeat", "selected", "on_frontier", "n_columns"),
    *(*Scores._fields, "mean_gap", "columns"),
    *("weights", "settings", "sampled_rows", "approval_rate", "failure", "influence", "screened"),
    "retune",
)
AMOUNT_CSV_HEADER = (
    *("step", "selected", "n_columns", EXPLAINED.key, STANDARDISED_GAP.key),
    *("columns", "influence", "retune", "failure"),
)


def alternatives(found: SearchResult) -> tuple[Alternative, ...]:
    least = found.scores_of(found.best).gmean - NEAR
    only_screened = found.is_only_screened(found.best)
    scored = {c: s for c, s in _by_gap(found).items() if found.is_only_screened(c) == only_screened}
    near = [c for c, scores in scored.items() if scores.gmean >= least and c != found.best]
    return tuple(_alternative(found, candidate) for candidate in near[:MOST_ALTERNATIVES])


def frontier(found: SearchResult) -> tuple[Candidate, ...]:
    """Return the strategy's own frontier, or else some of the Pareto front with smaller gaps."""
    if found.iterations and found.iterations[-1].frontier is not None:
        return found.iterations[-1].frontier
    scored, usual = _by_gap(found), found.scores_of(found.baseline)
    front = [
        candidate
        for candidate in reversed(_pareto_front(scored))
        if scored[candidate].mean_gap < usual.mean_gap and candidate != found.best
        if scored[candidate].gmean >= usual.gmean - MOST_LOSS
    ]
    return tuple(front[:: -(-len(front) // MOST_ALTERNATIVES) or 1])


def summarise_trials(found: SearchResult, goal: Goal) -> Trials:
    """Return the points of the search's chart, on which a screened candidate stays screened."""
    scored = _by_gap(found, screened=True)
    first = [trial.scores for trial in found.trials_of(found.baseline, screened=True)[:1]]
    iterations = found.iterations[
        : -1 if found.scores_of(found.best) != found.scores_of(found.best, screened=True) else None
    ]
    return Trials(
        selected=_alternative(found, found.best),
        baseline=_alternative(found, found.baseline),
        points=_points(scored.values()),
        pareto_front=_points(scored[candidate] for candidate in _pareto_front(scored)),
        steps=_points([*first, *(each.scores for each in iterations)] if first else []),
        near=NEAR,
        by_goal=_by_goal(found, goal, scored),
    )


def _by_goal(found: SearchResult, goal: Goal, scored: Iterable[Candidate]) -> TradeOffs | None:
    if goal.accuracy != "auc" and goal.objective == "gaps":
        return None

    def place(candidate: Candidate, screened: bool = False) -> TradeOff:
        scores = found.scores_of(candidate, screened=screened)
        accuracy, gap = scores.gmean, scores.mean_gap
        details = [t.details for t in found.trials_of(candidate, screened=screened) if t.details]
        if goal.accuracy == "auc":
            accuracy = fmean([each.overall["auc"] for each in details] or [math.nan])
        if goal.objective != "gaps":
            widest = [
                np.fmax.reduce([of[IMPACT_RATIO] for of in each.distances]) for each in details
            ]
            gap = fmean(widest or [math.nan])
        return TradeOff(round(accuracy, 5), round(gap, 5))

    points = tuple(place(candidate, screened=True) for candidate in scored)
    return TradeOffs(place(found.best), place(found.baseline), points)


def csv_rows(found: SearchResult) -> Iterator[tuple[object, ...]]:
    """Yield a row for each trial. Columns are a JSON list, as a name may hold any separator."""
    front = set(_pareto_front(_by_gap(found, screened=True)))
    for trial in found.trials:
        candidate, scores = trial.candidate, trial.scores
        yield (
            *(trial.step + 1, trial.budget.repeat, int(candidate == found.best)),
            *(int(candidate in front), len(candidate.columns), *scores, scores.mean_gap),
            json.dumps(candidate.columns, ensure_ascii=False),
            json.dumps(stored_weights(candidate.weights)) if candidate.weights else None,
            json.dumps(dict(candidate.settings)) if candidate.settings else None,
            *(trial.budget.rows, trial.budget.rate, trial.failure_text),
            json.dumps(dict(candidate.influence), ensure_ascii=False)
            if candidate.influence
            else None,
            int(trial.budget.is_screening),
            json.dumps(candidate.retune.lengths) if candidate.retune else None,
        )


def amount_scores(trial: Trial) -> dict[str, float]:
    """Return a trial's explained deviance and its widest standardised gap."""
    if trial.details is None:
        return dict.fromkeys((EXPLAINED.key, STANDARDISED_GAP.key), math.nan)
    gaps = [each[STANDARDISED_GAP.key] for each in trial.details.distances]
    return {**trial.details.overall, STANDARDISED_GAP.key: max(gaps)}


def amount_csv_rows(found: SearchResult) -> Iterator[tuple[object, ...]]:
    """Yield a row for each trial of a search of amounts."""
    for trial in found.trials:
        candidate = trial.candidate
        yield (
            *(trial.step + 1, int(candidate == found.best), len(candidate.columns)),
            *amount_scores(trial).values(),
            json.dumps(candidate.columns, ensure_ascii=False),
            json.dumps(dict(candidate.influence), ensure_ascii=False)
            if candidate.influence
            else None,
            json.dumps(candidate.retune.lengths) if candidate.retune else None,
            trial.failure_text,
        )


def _by_gap(found: SearchResult, *, screened: bool = False) -> dict[Candidate, Scores]:
    """Return the candidates' mean scores where they are defined, the smallest gap first."""
    means = [
        (candidate, found.scores_of(candidate, screened=screened))
        for candidate in found.by_candidate
    ]
    defined = [(c, scores) for c, scores in means if not math.isnan(scores.gmean + scores.mean_gap)]
    return dict(sorted(defined, key=lambda e: (e[1].mean_gap, -e[1].gmean, len(e[0].columns))))


def _pareto_front(scored: dict[Candidate, Scores]) -> list[Candidate]:
    """Return the candidates that none beats on both counts, the smallest gap first."""
    gaps, gmeans = np.reshape([(each.mean_gap, each.gmean) for each in scored.values()], (-1, 2)).T
    candidates = list(scored)
    return [candidates[place] for place in reversed(pareto_front(gaps, -gmeans))]


def _alternative(found: SearchResult, candidate: Candidate) -> Alternative:
    scores, times = found.scores_of(candidate), len(found.trials_of(candidate))
    return Alternative(candidate.columns, scores.gmean, scores.mean_gap, times)


def _points(scores: Iterable[Scores]) -> Points:
    """Round the scores to what a chart can show."""
    pairs = [(round(each.gmean, 5), round(each.mean_gap, 5)) for each in scores]
    return Points(tuple(gmean for gmean, _ in pairs), tuple(gap for _, gap in pairs))
