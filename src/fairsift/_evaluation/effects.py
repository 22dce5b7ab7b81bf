"""What each column costs or gains: the selection with it, less the selection without it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fairsift._data.seeds import Purpose
from fairsift._documents.explanation import RATIO_OF
from fairsift._documents.selection import ColumnEffect
from fairsift._evaluation.holdout import Holdout
from fairsift._measures import GROUP_MEASURES
from fairsift._metrics.cells import Cells
from fairsift._models.candidate import FULL, Budget, Candidate
from fairsift._stats.gaps import gap_change
from fairsift._stats.groups import GroupDraws, judged_rates
from fairsift._stats.overall import auc_figure, gmean_figure
from fairsift._stats.resampling import FEW_DRAWS, Resampler

MOST_EFFECTS = 30
_LIGHT_TREES = 50


def effects_budget(screening: Budget | None, selected: Candidate) -> Budget:
    """A search with light forests has them here too. Influence acts only on a whole forest."""
    if screening is None or screening.draws is None or selected.influence:
        return FULL
    return Budget(trees=_LIGHT_TREES, draws=screening.draws)


def column_effects(
    holdout: Holdout,
    selected: Candidate,
    rate: float | None,
    warned: Collection[str | None],
    budget: Budget = FULL,
) -> tuple[ColumnEffect, ...]:
    """Of a wide table: columns that were warned of, then kept ones, then dropped ones.

    A selection's only column cannot be taken out, so it has no effect to report.
    """
    test, kept = holdout.test, set(selected.columns)
    names, sets = test.features.names, {name: each for each in test.together for name in each}
    genes = list(dict.fromkeys(sets.get(name, (name,)) for name in names))
    shown = sorted(genes, key=lambda gene: (gene[0] not in warned, gene[0] not in kept))[
        :MOST_EFFECTS
    ]
    toggled = {
        gene: replace(selected, columns=tuple(c for c in names if (c in kept) != (c in gene)))
        for gene in genes
        if gene in shown and kept != set(gene)
    }
    predicted = holdout.over_seeds([selected, *toggled.values()], rate, budget)
    selection, goal = predicted[selected], holdout.goal
    n_seeds = selection.scores.shape[1]
    resampler = Resampler(test, n_seeds, holdout.rng(Purpose.EFFECTS), most_draws=FEW_DRAWS)
    effects = []
    for gene in (gene for gene in toggled if toggled[gene] in predicted):
        other, is_kept = predicted[toggled[gene]], gene[0] in kept
        with_and_without = (selection, other) if is_kept else (other, selection)
        scores, decisions = map(np.vstack, zip(*with_and_without, strict=True))
        gmean = gmean_figure(resampler.shares(decisions, Cells(test)))
        draws = [GroupDraws(test, each, decisions, resampler) for each in test.attributes]
        gaps = {m: gap_change(judged_rates(draws, m)) for m in GROUP_MEASURES}
        auc = auc_figure(test, scores, resampler).change if goal.accuracy == "auc" else None
        ratio = RATIO_OF.get(goal.objective)
        ratio_gap = gap_change(judged_rates(draws, ratio)) if ratio else None
        effects.append(ColumnEffect(" + ".join(gene), is_kept, gmean.change, gaps, auc, ratio_gap))
    return tuple(effects)
