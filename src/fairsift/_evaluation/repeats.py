"""Evidence that repeats the whole search: outer cross-validation, and a placebo."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, child_seed
from fairsift._data.splits import Split, inner_folds
from fairsift._documents.selection import Gains, Outer, Placebo
from fairsift._evaluation.comparison import Predictions
from fairsift._evaluation.holdout import FEWEST_SEEDS, SEEDS, Holdout
from fairsift._parallel.threads import interruptibly
from fairsift._search.result import SearchResult

# Searches a problem. The text tells a waiting user which search this is.
SearchAgain: TypeAlias = Callable[[Problem, str], SearchResult]


def outer_splits(problem: Problem, n_folds: int, seed: int) -> tuple[Split, ...]:
    return inner_folds(problem, n_folds, child_seed(seed, Stream.FINAL_LEARNER, Purpose.OUTER))


def cross_validate(
    holdout: Holdout, problem: Problem, splits: Sequence[Split], search: SearchAgain
) -> Outer:
    """The folds of `problem` take the place of the rows of `holdout`."""
    scores, decisions = np.empty((2, 2, SEEDS, problem.n_rows))
    chosen, unchanged = dict.fromkeys(problem.features.names, 0), True
    for number, split in enumerate(splits):
        fold = replace(holdout, train=problem.take(split.train), test=problem.take(split.test))
        found = search(fold.train, f"Outer fold {number + 1} of {len(splits)}")
        chosen |= {name: chosen[name] + 1 for name in found.best.columns}
        unchanged &= found.best == found.baseline
        models, seeds = (found.best, found.baseline), fold.seeds(SEEDS, number)
        predicted = interruptibly(partial(fold.predict, models, seeds))
        scores[:, :, split.test], decisions[:, :, split.test] = predicted
    judge = partial(replace(holdout, test=problem).judge, Predictions(scores, decisions), unchanged)
    compared, verdict = interruptibly(judge)
    return Outer(len(splits), chosen, verdict, compared)


def placebo(
    holdout: Holdout, problem: Problem, found: SearchResult, count: int, search: SearchAgain
) -> Placebo:
    """`found` is the search of `problem` with its real groups."""
    searches = [found]
    for number in range(count):
        shuffled = with_shuffled_groups(problem, holdout.rng(Purpose.PLACEBO, number))
        searches.append(search(shuffled, f"Placebo {number + 1} of {count}"))

    def held_out_gaps() -> list[float]:
        models = [found.baseline, *(each.best for each in searches)]
        predictions = holdout.predict(models, holdout.seeds(2 * FEWEST_SEEDS))
        predictions = predictions.at_rate(holdout.settings.approval_rate, holdout.test.weights)
        measures = holdout.measures()
        return [measures.scores(shares).mean_gap for shares in predictions.decisions.mean(axis=1)]

    before, *afters = interruptibly(held_out_gaps)
    real, *others = (
        Gains(s.scores_of(s.baseline).mean_gap - s.scores_of(s.best).mean_gap, before - after)
        for s, after in zip(searches, afters, strict=True)
    )
    return Placebo(
        real,
        tuple(others),
        _p_value(real.search, [gains.search for gains in others]),
        _p_value(real.holdout, [gains.holdout for gains in others]),
    )


def with_shuffled_groups(problem: Problem, rng: np.random.Generator) -> Problem:
    """Each person takes another's groups, all attributes together."""
    people = problem.people
    donors = rng.permutation(np.unique(people, return_index=True)[1])[people]
    return replace(problem, attributes=tuple(each.take(donors) for each in problem.attributes))


def _p_value(real: float, placebos: Sequence[float]) -> float:
    """An undefined gain counts against the real search."""
    return (1 + sum(not gain < real for gain in placebos)) / (1 + len(placebos))
