"""What a search needs before it starts: a learner that suits the problem, and its space."""

from dataclasses import replace

import numpy as np

from fairsift._checks.association import column_aucs, group_targets
from fairsift._checks.columns import DETECTABLE_ERRORS, PROXY_AUC, detectable_gaps
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._errors import InputError
from fairsift._measures import GROUP_MEASURES, STANDARDISED_GAP
from fairsift._metrics.amounts import AmountMeasures
from fairsift._models.candidate import KEPT
from fairsift._models.learner import Learner
from fairsift._models.named import for_influence, make_learner
from fairsift._models.space import Noise, Space
from fairsift._search.objective import gap_error
from fairsift._search.screening import final_budget, screening_budget

# The standard error of a gap between two groups of 30 rows. It stands in where there are fewer.
_ERROR_OF_TINY_GROUPS = 0.13
# A column of pure noise seems related to one group, at this level, about once in 100 times.
_SIGNIFICANT_Z = 2.5
# The relative standard error of the explained deviance is about this over sqrt(rows). It is
# 2 sqrt((1 - R2) / R2), for a model whose R2 is a fifth.
_EXPLAINED_NOISE = 4.0
# Columns are tested against this many of each attribute's largest groups.
_MOST_GROUPS = 12


def suited_learner(problem: Problem, settings: Settings, seed: int) -> Learner:
    """Make the learner, and refuse at once one on which a lever cannot act."""
    model, vary = settings.model, settings.search.vary
    model = for_influence(model) if problem.amounts or {"influence", "retune"} & {*vary} else model
    learner = make_learner(model, problem.amounts.loss if problem.amounts else None)
    return learner.suited_to(problem.with_outcome(), seed, vary)


def search_space(
    problem: Problem, settings: Settings, learner: Learner, has_own_folds: bool
) -> Space:
    """Return the candidates that may be proposed and, for the default strategy, their budgets."""
    space, search = _columns_space(problem, settings), settings.search
    if not search.entry.has_details:
        return space
    space = replace(space, settings=settings.settings_space, can_drop=learner.can_drop, final=KEPT)
    if problem.amounts:
        space = replace(space, of_amounts=True, final=final_budget(problem))
    elif search.screening and not has_own_folds:
        space = _with_screening(space, problem, learner)
    space = _with_associations(space, problem)
    tested = (space.final.folds or search.folds) / search.folds
    has_focus = any(each.focus is not None for each in problem.attributes)
    noise = _noise_of_amounts(problem, tested) if problem.amounts else _noise(problem, tested)
    return replace(space, noise=noise, has_focus=has_focus)


def _columns_space(problem: Problem, settings: Settings) -> Space:
    names = problem.features.names
    if not names:
        raise InputError(
            "No candidate columns are left: each is the outcome, sensitive or excluded. "
            "Exclude fewer, or bring more columns."
        )
    sets = {name: each for each in problem.together for name in each}
    genes = tuple(dict.fromkeys(sets.get(name, (name,)) for name in names))
    fixed = tuple(names[place] for place in problem.required)
    in_use, needed, limit = set(problem.baseline_columns), set(fixed), problem.max_features
    if "columns" not in settings.search.vary:
        needed |= in_use
        if limit is not None and limit < len(needed):
            raise InputError(
                f"To keep at most {limit} of {len(needed)} columns, add columns to --vary."
            )
        limit = len(needed)
    if limit is not None and limit < min(map(len, genes)):
        raise InputError(f"No set of --together fits within {limit} columns. Allow more.")
    baseline, required = (
        tuple(g for g, gene in enumerate(genes) if gene[0] in kept) for kept in (in_use, needed)
    )
    return Space(names, genes, baseline, required, limit, fixed)


def _with_associations(space: Space, problem: Problem) -> Space:
    """Mark the strong proxies, and the columns whose AUC for every group is within chance."""
    targets = [each for a in problem.attributes for each in group_targets(a, _MOST_GROUPS)]
    found = column_aucs(problem.features, targets) if targets else []
    related = {each.column for each in found if each.auc > 0.5 + _SIGNIFICANT_Z * each.error}
    return replace(
        space,
        proxies=tuple(
            each.column for each in found if each.auc >= PROXY_AUC and each.column in related
        ),
        unrelated=tuple(name for name in space.columns if name not in related),
    )


def _with_screening(space: Space, problem: Problem, learner: Learner) -> Space:
    """Let light forests screen the columns, whatever the learner, unless the learner is the point.

    It is the point where its settings are searched, or where a limit on the columns makes the
    search one for those that this very learner predicts best from.
    """
    from fairsift._models.forest_learner import STAND_IN

    stands_in = learner.fewest_draws is None and space.allows(space.baseline) and not space.settings
    fewest_draws = None if space.settings else (STAND_IN if stands_in else learner).fewest_draws
    budget = screening_budget(problem, fewest_draws)
    screening = budget and replace(budget, stand_in=stands_in)
    return replace(space, screening=screening, final=final_budget(problem))


def _noise(problem: Problem, tested: float) -> Noise:
    """Return the binomial standard errors of the scores on this share of the rows."""
    focused = [
        each.focus_against_the_rest() for each in problem.attributes if each.focus is not None
    ]
    searched = replace(problem, attributes=(*focused, *problem.attributes))
    gaps = []
    for detectable in detectable_gaps(searched, tested):
        sizes = [getattr(detectable, measure.rate) for measure in GROUP_MEASURES.values()]
        errors = np.nan_to_num(np.divide(sizes, DETECTABLE_ERRORS), nan=_ERROR_OF_TINY_GROUPS)
        gaps.append(dict(zip(GROUP_MEASURES, errors.tolist(), strict=True)))
    by_outcome = tested * np.bincount(problem.kinds, minlength=2)[:2]
    accuracy = float(np.sqrt(np.sum(1 / np.maximum(by_outcome, 1)))) / 4
    return Noise(accuracy, gaps, round(tested * problem.n_rows))


def _noise_of_amounts(problem: Problem, tested: float) -> Noise:
    """Return the standard errors of the standardised gaps and of the explained deviance."""
    assert problem.amounts is not None
    errors = AmountMeasures(problem).errors(problem.amounts.rates)
    gaps = [{STANDARDISED_GAP.key: gap_error(each) / np.sqrt(tested)} for each in errors]
    n_rows = round(tested * problem.n_rows)
    return Noise(_EXPLAINED_NOISE / np.sqrt(n_rows), gaps, n_rows)
