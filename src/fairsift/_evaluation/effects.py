"""What each column costs or gains: the selection with it, less the selection without it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._arrays import Floats, Subset
from fairsift._data.problem import Problem
from fairsift._evaluation.comparison import Predictions
from fairsift._evaluation.estimates import Estimate
from fairsift._evaluation.gaps import gap_change
from fairsift._evaluation.groups import GroupDraws
from fairsift._evaluation.overall import gmean_figure
from fairsift._evaluation.resampling import Resampler
from fairsift._metrics.scores import GROUP_MEASURES

# There are many columns, and no verdict rests on them.
DRAWS = 500


@dataclass(frozen=True)
class ColumnEffect:
    """The change in G-mean, and in each group measure's gap, that having the column makes."""

    name: str
    kept: bool
    gmean: Estimate
    gaps: dict[str, Estimate]


def column_effects(
    test: Problem,
    subset: Subset,
    columns: Sequence[int],
    predict: Callable[[Sequence[Subset]], Predictions],
    approval_rate: float | None,
    rng: np.random.Generator,
) -> tuple[ColumnEffect, ...]:
    """A selection's only column cannot be taken out, so it has no effect to report."""
    toggled = {c: tuple(sorted({*subset} ^ {c})) for c in columns if subset != (c,)}
    if not toggled:
        return ()
    predictions = predict([subset, *toggled.values()])
    if approval_rate is not None:
        predictions = predictions.at_rate(approval_rate, test.weights)
    selection, *others = predictions.decisions
    resampler = Resampler(test, len(selection), rng, most_draws=DRAWS)
    effects = []
    for column, other in zip(toggled, others, strict=True):
        kept = column in subset
        decisions = np.array([selection, other] if kept else [other, selection])
        changes = _changes(test, decisions, resampler)
        effects.append(ColumnEffect(test.features.names[column], kept, *changes))
    return tuple(effects)


def _changes(
    test: Problem, decisions: Floats, resampler: Resampler
) -> tuple[Estimate, dict[str, Estimate]]:
    by_outcome = resampler.shares(decisions, test.outcome.astype(np.intp), 2)
    draws = [GroupDraws(each, test.outcome, decisions, resampler) for each in test.attributes]
    gaps = {m: gap_change([each.rates[m] for each in draws]) for m in GROUP_MEASURES}
    return gmean_figure(by_outcome).change, gaps
