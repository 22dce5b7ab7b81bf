"""Evidence that repeats the whole search: outer cross-validation, and a placebo."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fairsift._arrays import Floats, Subset
from fairsift._config.settings import RunSettings, learner_of
from fairsift._data.holdout import Parts
from fairsift._data.problem import Problem
from fairsift._data.splits import Split, inner_folds
from fairsift._evaluation.comparison import Comparisons, Predictions
from fairsift._evaluation.holdout import FEWEST_SEEDS, SEEDS, judge_predictions
from fairsift._evaluation.predicting import predict
from fairsift._evaluation.streams import Purpose, model_seeds, stream
from fairsift._evaluation.trials import mean_gap
from fairsift._evaluation.verdict import Verdict
from fairsift._evaluation.workers import Workers
from fairsift._metrics.measures import Measures
from fairsift._parallel.threads import interruptibly
from fairsift._search.result import SearchResult

# Searches a problem. The text tells a waiting user which search this is.
Search: TypeAlias = Callable[[Problem, str], SearchResult]


@dataclass(frozen=True)
class Outer:
    """Judges the search as a method: each row is predicted by the selection made without it."""

    folds: int
    times_chosen: dict[str, int]
    comparisons: Comparisons
    verdict: Verdict


@dataclass(frozen=True)
class Gains:
    """How much smaller a selection's mean gap is than that of all features.

    `search` is on the folds and groups that its search saw; `holdout` is for the real groups.
    """

    search: float
    holdout: float


@dataclass(frozen=True)
class Placebo:
    """A p-value is the share of all searches, the real one too, that gained as much as it did."""

    real: Gains
    shuffled: tuple[Gains, ...]
    search_p_value: float
    holdout_p_value: float


def outer_splits(problem: Problem, n_folds: int, seed: int) -> tuple[Split, ...]:
    return inner_folds(problem, n_folds, int(stream(seed, Purpose.OUTER).integers(2**31)))


def cross_validate(
    problem: Problem,
    splits: tuple[Split, ...],
    settings: RunSettings,
    search: Search,
    workers: Workers,
) -> Outer:
    names, learner, n_folds = problem.features.names, learner_of(settings), len(splits)
    probabilities, decisions = np.empty((2, 2, SEEDS, problem.n_rows))
    chosen = np.zeros(len(names), dtype=int)
    for fold, split in enumerate(splits):
        train, test = problem.take(split.train), problem.features.take(split.test)
        best = search(train, f"Outer fold {fold + 1} of {n_folds}").best
        chosen[list(best)] += 1
        models, seeds = (best, tuple(range(len(names)))), model_seeds(settings.seed, SEEDS, fold)
        predicted = interruptibly(partial(predict, learner, train, test, models, seeds, workers))
        probabilities[:, :, split.test] = predicted.probabilities
        decisions[:, :, split.test] = predicted.decisions
    pooled, unchanged = Predictions(probabilities, decisions), bool((chosen == n_folds).all())
    judged = interruptibly(partial(judge_predictions, problem, pooled, settings, unchanged))
    times_chosen = dict(zip(names, chosen.tolist(), strict=True))
    return Outer(n_folds, times_chosen, judged.comparisons, judged.verdict)


def placebo(
    parts: Parts,
    found: SearchResult,
    count: int,
    settings: RunSettings,
    search: Search,
    workers: Workers,
) -> Placebo:
    searches = [found]
    for number in range(count):
        shuffled = with_shuffled_groups(
            parts.search, stream(settings.seed, Purpose.PLACEBO, number)
        )
        searches.append(search(shuffled, f"Placebo {number + 1} of {count}"))
    subsets = [tuple(range(len(found.names))), *(each.best for each in searches)]
    before, *afters = interruptibly(partial(_holdout_gaps, parts, subsets, settings, workers))
    real, *others = (
        Gains(mean_gap(each.scores.all_features) - mean_gap(each.scores.selected), before - after)
        for each, after in zip(searches, afters, strict=True)
    )
    return Placebo(
        real,
        tuple(others),
        _p_value(real.search, np.array([gains.search for gains in others])),
        _p_value(real.holdout, np.array([gains.holdout for gains in others])),
    )


def with_shuffled_groups(problem: Problem, rng: np.random.Generator) -> Problem:
    """Each person takes another's groups, all attributes together."""
    people = np.arange(problem.n_rows) if problem.clusters is None else problem.clusters
    _, first_rows, person = np.unique(people, return_index=True, return_inverse=True)
    donors = rng.permutation(first_rows)[person]
    return replace(problem, attributes=tuple(each.take(donors) for each in problem.attributes))


def _holdout_gaps(
    parts: Parts, subsets: list[Subset], settings: RunSettings, workers: Workers
) -> list[float]:
    test, seeds = parts.test, model_seeds(settings.seed, 2 * FEWEST_SEEDS)
    predictions = predict(learner_of(settings), parts.train, test.features, subsets, seeds, workers)
    if settings.approval_rate is not None:
        predictions = predictions.at_rate(settings.approval_rate, test.weights)
    measures = Measures(test, scale_neighbours=settings.scale_neighbours, seed=settings.seed)
    return [mean_gap(measures.scores(shares)) for shares in predictions.decisions.mean(axis=1)]


def _p_value(real: float, placebos: Floats) -> float:
    """An undefined gain counts against the real search."""
    return float(1 + np.sum(~(placebos < real))) / (1 + len(placebos))
