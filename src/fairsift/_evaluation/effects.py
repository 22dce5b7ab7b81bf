"""What each column costs or gains: the selection with it, less the selection without it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fairsift._data.seeds import Purpose
from fairsift._documents.selection import ColumnEffect
from fairsift._evaluation.gaps import gap_change
from fairsift._evaluation.groups import GroupDraws
from fairsift._evaluation.holdout import FEWEST_SEEDS, Holdout
from fairsift._evaluation.overall import gmean_figure
from fairsift._evaluation.resampling import Resampler
from fairsift._models.candidate import Candidate
from fairsift._scores import GROUP_MEASURES

# There are many columns, and no verdict rests on them.
DRAWS = 500
MOST_EFFECTS = 30


def column_effects(
    holdout: Holdout, selected: Candidate, warned: Collection[str | None]
) -> tuple[ColumnEffect, ...]:
    """Of a wide table: columns that were warned of, then kept ones, then dropped ones.

    A selection's only column cannot be taken out, so it has no effect to report.
    """
    test, kept = holdout.test, set(selected.columns)
    names = test.features.names
    shown = sorted(names, key=lambda name: (name not in warned, name not in kept))[:MOST_EFFECTS]
    toggled = {
        name: replace(selected, columns=tuple(c for c in names if (c in kept) != (c == name)))
        for name in names
        if name in shown and kept != {name}
    }
    if not toggled:
        return ()
    predictions = holdout.predict([selected, *toggled.values()], holdout.seeds(FEWEST_SEEDS))
    selection, *others = predictions.at_rate(holdout.settings.approval_rate, test.weights).decisions
    resampler = Resampler(test, len(selection), holdout.rng(Purpose.EFFECTS), most_draws=DRAWS)
    effects = []
    for name, other in zip(toggled, others, strict=True):
        decisions = np.array([selection, other] if name in kept else [other, selection])
        gmean = gmean_figure(resampler.shares(decisions, test.outcome.astype(np.intp), 2))
        draws = [GroupDraws(each, test.outcome, decisions, resampler) for each in test.attributes]
        gaps = {m: gap_change([each.rates[m] for each in draws]) for m in GROUP_MEASURES}
        effects.append(ColumnEffect(name, name in kept, gmean.change, gaps))
    return tuple(effects)
