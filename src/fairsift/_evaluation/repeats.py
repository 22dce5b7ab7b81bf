"""Evidence that repeats the whole search: outer cross-validation, and a placebo."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fairsift._arrays import Ints
from fairsift._data.problem import Problem
from fairsift._data.seeds import Purpose, Stream, child_seed
from fairsift._data.splits import Split, inner_folds
from fairsift._documents.selection import Gains, Outer, Placebo
from fairsift._evaluation.holdout import HeldOutModel, HeldOutModels, Holdout
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.candidate import Candidate
from fairsift._parallel.threads import interruptibly
from fairsift._search.result import SearchResult
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.judge import judge

# A function that searches a problem. The text tells a waiting user which search this is.
SearchAgain: TypeAlias = Callable[[Problem, str], SearchResult]


def outer_splits(problem: Problem, n_folds: int, seed: int) -> tuple[Split, ...]:
    return inner_folds(problem, n_folds, child_seed(seed, Stream.FINAL_LEARNER, Purpose.OUTER))


def cross_validate(
    holdout: Holdout,
    problem: Problem,
    splits: Sequence[Split],
    search: SearchAgain,
    levers: tuple[str, ...],
) -> Outer:
    """Repeat the search on each outer fold of `problem`, and judge the pooled test rows.

    Every row trains some fold, so no gap can be fixed on other rows, and the rule is `compare`'s.
    """
    chosen, unchanged = dict.fromkeys(problem.features.names, 0), problem.incumbent is None
    by_fold = []
    for number, split in enumerate(splits):
        fold = holdout.on(problem.take(split.train), problem.take(split.test))
        found = search(fold.train, f"Outer fold {number + 1} of {len(splits)}")
        found, models, _ = interruptibly(partial(fold.held_out_models, found))
        chosen |= {name: chosen[name] + 1 for name in found.best.columns}
        unchanged &= found.best == found.baseline
        by_fold.append(models.present)
    # In time order, the earliest rows are never tested.
    tested = np.concatenate([split.test for split in splits])
    order = np.argsort(tested)
    pooled = HeldOutModels(*(_pooled(folds, order) for folds in zip(*by_fold, strict=True)))
    whole = replace(holdout, test=problem.take(tested[order]))
    circumstances, rng = (
        Circumstances("held-out rows", levers, unchanged),
        whole.rng(Purpose.COMPARISON),
    )
    compared, verdict = interruptibly(
        lambda: judge(
            whole.test, pooled.scored, whole.goal, whole.measures().neighbours, rng, circumstances
        )
    )
    return Outer(len(splits), chosen, verdict, compared)


def _pooled(folds: Sequence[HeldOutModel], order: Ints) -> HeldOutModel:
    """Join the folds' rows. If ties keep one fold's model from its rate, that holds for all."""
    return HeldOutModel(
        np.concatenate([each.scores for each in folds])[order],
        np.concatenate([each.decisions for each in folds])[order],
        np.concatenate([each.own_decisions for each in folds])[order],
        max((each.rule for each in folds), key=lambda rule: rule.is_held_off_by_ties),
    )


def placebo(
    holdout: Holdout, problem: Problem, found: SearchResult, count: int, search: SearchAgain
) -> Placebo:
    """Repeat the search with shuffled groups: a permutation test of the real search, `found`."""
    measures = interruptibly(holdout.measures)

    def held_out_gap(trained_on: Holdout, candidate: Candidate) -> float:
        fit, rule = (
            trained_on.trainer.predict([candidate])[candidate],
            DecisionRule(rate=found.rate),
        )
        return measures.scores(
            rule.decide(fit.scores, holdout.test.weights, fit.decisions)
        ).mean_gap

    searches = [found]
    before, *afters = (
        interruptibly(partial(held_out_gap, holdout, c)) for c in (found.baseline, found.best)
    )
    for number in range(count):
        shuffled, train = (
            with_shuffled_groups(each, holdout.rng(Purpose.PLACEBO, number))
            for each in (problem, holdout.train)
        )
        searches.append(search(shuffled, f"Placebo {number + 1} of {count}"))
        afters.append(
            interruptibly(partial(held_out_gap, holdout.on(train, holdout.test), searches[-1].best))
        )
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
    """Give each person another's groups, in all attributes together."""
    people = problem.people
    donors = rng.permutation(np.unique(people, return_index=True)[1])[people]
    return replace(problem, attributes=tuple(each.take(donors) for each in problem.attributes))


def _p_value(real: float, placebos: Sequence[float]) -> float:
    """Return the permutation p-value. An undefined gain counts against the real search."""
    return (1 + sum(not gain < real for gain in placebos)) / (1 + len(placebos))
