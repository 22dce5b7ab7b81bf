"""Every subset that a search scored, as accuracy against one figure for the group gaps."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass

from fairsift._arrays import Subset
from fairsift._metrics.scores import GROUP_MEASURES, Scores
from fairsift._search.result import SearchResult, Trial, mean_scores

MOST_ALTERNATIVES = 5
# An alternative may have this much less G-mean than the selection.
NEAR = 0.01
CSV_HEADER = (
    *("step", "repeat", "selected", "on_frontier", "n_columns"),
    *(*Scores._fields, "mean_gap", "columns"),
)


@dataclass(frozen=True)
class Point:
    subset: Subset
    gmean: float
    gap: float
    n_repeats: int


@dataclass(frozen=True)
class Tried:
    """No subset is both more accurate than one on the `frontier` and has a smaller gap."""

    points: tuple[Point, ...]
    frontier: tuple[Point, ...]
    alternatives: tuple[Point, ...]
    selected: Point
    all_features: Point


def mean_gap(scores: Scores) -> float:
    """The mean of the three group gaps, or of those that are defined."""
    gaps = [1 - score for name in GROUP_MEASURES if not math.isnan(score := getattr(scores, name))]
    return sum(gaps) / len(gaps) if gaps else math.nan


def tried_subsets(search: SearchResult) -> Tried:
    """A subset that was scored on several sets of folds has the mean of its scores."""
    by_subset = {
        subset: _point(subset, trials) for subset, trials in search.trials_by_subset().items()
    }
    points = [point for point in by_subset.values() if not math.isnan(point.gmean + point.gap)]
    selected, everything = (
        by_subset.get(subset, _point(subset, []))
        for subset in (search.best, tuple(range(len(search.names))))
    )
    ordered = sorted(points, key=lambda point: (point.gap, -point.gmean, len(point.subset)))
    frontier: list[Point] = []
    for point in ordered:
        if not frontier or point.gmean > frontier[-1].gmean:
            frontier.append(point)
    near = [p for p in ordered if p.gmean >= selected.gmean - NEAR and p.subset != search.best]
    return Tried(
        tuple(points), tuple(frontier), tuple(near[:MOST_ALTERNATIVES]), selected, everything
    )


def csv_rows(search: SearchResult) -> Iterator[tuple[object, ...]]:
    """One for each trial. The columns are a JSON list, since a name may hold any separator."""
    frontier = {point.subset for point in tried_subsets(search).frontier}
    names = [json.dumps(name, ensure_ascii=False) for name in search.names]
    for trial in search.trials:
        numbers = (*trial.scores, mean_gap(trial.scores))
        yield (
            *(trial.step + 1, trial.repeat, int(trial.subset == search.best)),
            *(int(trial.subset in frontier), len(trial.subset)),
            *(None if math.isnan(number) else number for number in numbers),
            f"[{', '.join(names[position] for position in trial.subset)}]",
        )


def _point(subset: Subset, trials: list[Trial]) -> Point:
    scores = mean_scores(trials)
    return Point(subset, scores.gmean, mean_gap(scores), len(trials))
