"""What each column adds to the gaps between groups, and how well it predicts the groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairsift._arrays import Floats
from fairsift._checks.association import group_targets, strengths
from fairsift._checks.columns import MOST_PROXY_GROUPS
from fairsift._data.problem import Attribute, Problem
from fairsift._documents.importance import Disparity, Gap
from fairsift._importance.permutation import Shuffled
from fairsift._measures import GROUP_MEASURES
from fairsift._stats.gaps import gap_change
from fairsift._stats.groups import GroupDraws, judged_rates
from fairsift._stats.resampling import FEW_DRAWS, Resampler


def disparities(
    problem: Problem,
    units: Sequence[tuple[int, ...]],
    shuffled: Shuffled,
    targets: Floats,
    rng: np.random.Generator,
) -> list[list[Disparity]]:
    """Return [unit][attribute]: how much each gap falls when the unit is permuted.

    The changes have bootstrap intervals. With several classes, each gap is that of the class where
    it is widest. `reveals` is the highest AUC with which one of the unit's columns predicts a
    group.
    """
    held_out = problem.take(shuffled.rows)
    outcomes = targets[shuffled.rows].T > 0
    resampler = Resampler(held_out, 1, rng, most_draws=FEW_DRAWS)
    revealed = [_revealed(problem, attribute) for attribute in problem.attributes]

    def gaps(unit: int, attribute: Attribute) -> dict[str, Gap]:
        both = np.array([shuffled.decisions.T, shuffled.shuffled_decisions[:, unit].T])
        draws = [
            GroupDraws(
                replace(held_out, outcome=outcome), attribute, both[:, output, None], resampler
            )
            for output, outcome in enumerate(outcomes)
        ]
        return {
            measure.rate: Gap(value=change.value, low=change.low, high=change.high)
            for key, measure in GROUP_MEASURES.items()
            for change in [gap_change(judged_rates(draws, key))]
        }

    return [
        [
            Disparity(
                attribute=attribute.name,
                gaps=gaps(position, attribute),
                reveals=float(aucs[list(unit)].max()),
            )
            for attribute, aucs in zip(held_out.attributes, revealed, strict=True)
        ]
        for position, unit in enumerate(units)
    ]


def _revealed(problem: Problem, attribute: Attribute) -> Floats:
    """Return the AUC with which each column predicts a group of the attribute.

    It is NaN if every group is too small to test.
    """
    found = strengths(problem.features, group_targets(attribute, MOST_PROXY_GROUPS))
    aucs = {each.column: each.auc for each in found}
    return np.array([aucs.get(name, np.nan) for name in problem.features.names])
