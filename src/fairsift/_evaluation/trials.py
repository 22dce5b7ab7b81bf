"""Every candidate that a search scored, as accuracy against one figure for the group gaps."""

import json
import math
from collections.abc import Iterable, Iterator

from fairsift._documents.selection import Alternative, Points, Trials
from fairsift._models.candidate import Candidate
from fairsift._scores import Scores
from fairsift._search.result import SearchResult

MOST_ALTERNATIVES = 5
# An alternative may have this much less G-mean than the selection.
NEAR = 0.01
CSV_HEADER = (
    *("step", "repeat", "selected", "on_frontier", "n_columns"),
    *(*Scores._fields, "mean_gap", "columns"),
)


def alternatives(found: SearchResult) -> tuple[Alternative, ...]:
    least = found.scores_of(found.best).gmean - NEAR
    near = [c for c, scores in _by_gap(found).items() if scores.gmean >= least and c != found.best]
    return tuple(_alternative(found, candidate) for candidate in near[:MOST_ALTERNATIVES])


def summarise_trials(found: SearchResult) -> Trials:
    scored = _by_gap(found)
    first = [trial.scores for trial in found.by_candidate.get(found.baseline, ())[:1]]
    return Trials(
        selected=_alternative(found, found.best),
        baseline=_alternative(found, found.baseline),
        points=_points(scored.values()),
        pareto_front=_points(scored[candidate] for candidate in _pareto_front(scored)),
        steps=_points([*first, *(step.scores for step in found.steps)] if first else []),
        near=NEAR,
    )


def csv_rows(found: SearchResult) -> Iterator[tuple[object, ...]]:
    """One for each trial. The columns are a JSON list, since a name may hold any separator."""
    front = set(_pareto_front(_by_gap(found)))
    for trial in found.trials:
        candidate, scores = trial.candidate, trial.scores
        yield (
            *(trial.step + 1, trial.budget.repeat, int(candidate == found.best)),
            *(int(candidate in front), len(candidate.columns), *scores, scores.mean_gap),
            json.dumps(candidate.columns, ensure_ascii=False),
        )


def _by_gap(found: SearchResult) -> dict[Candidate, Scores]:
    """The mean scores of the candidates that have them, the smallest gap first."""
    means = [(candidate, found.scores_of(candidate)) for candidate in found.by_candidate]
    defined = [(c, scores) for c, scores in means if not math.isnan(scores.gmean + scores.mean_gap)]
    return dict(sorted(defined, key=lambda e: (e[1].mean_gap, -e[1].gmean, len(e[0].columns))))


def _pareto_front(by_gap: dict[Candidate, Scores]) -> list[Candidate]:
    front: list[Candidate] = []
    for candidate, scores in by_gap.items():
        if not front or scores.gmean > by_gap[front[-1]].gmean:
            front.append(candidate)
    return front


def _alternative(found: SearchResult, candidate: Candidate) -> Alternative:
    scores, times = found.scores_of(candidate), len(found.by_candidate.get(candidate, ()))
    return Alternative(candidate.columns, scores.gmean, scores.mean_gap, times)


def _points(scores: Iterable[Scores]) -> Points:
    """No finer than a picture needs."""
    pairs = [(round(each.gmean, 5), round(each.mean_gap, 5)) for each in scores]
    return Points(tuple(gmean for gmean, _ in pairs), tuple(gap for _, gap in pairs))
