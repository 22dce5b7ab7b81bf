"""Two models at one approval rate, bootstrapped for the tests of their gaps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Floats, ratio
from fairsift._data.problem import Problem
from fairsift._measures import (
    APPROVALS,
    FAVOURABLE,
    GROUP_MEASURES,
    IMPACT_RATIO,
    REFERENCE_RATIO,
    UNFAVOURABLE,
)
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import at_rate, smoothed
from fairsift._metrics.outcomes import MOSTLY_APPROVED, relative_coverage
from fairsift._stats.calibration import percentiles
from fairsift._stats.gap_tests import RateDraws
from fairsift._stats.gaps import z_statistics
from fairsift._stats.groups import FEWEST_INDEPENDENT, GroupDraws
from fairsift._stats.resampling import DRAWS, Resampler

# Youden's J must be this many standard errors above zero to serve as a denominator.
_LEAST_Z_OF_J = 4.0
# Noise shrinks a gap only about as it shrinks J. This power leaves a tenth more room for it, which
# keeps false gains from noise under 5 simulated runs of 100.
_CAUTION = 1.1
# On other rows, the baseline's decisions are averaged over the approval rates within this share of
# the smaller side. That takes a fifth off their variance, and about 2% off a gap.
_SMOOTHING = 0.3


class OutOfFoldBaseline(NamedTuple):
    """The baseline's scores for other rows of the same population, on which it was not fitted."""

    problem: Problem
    scores: Floats


class MatchedDraws(NamedTuple):
    """`blurring` is the share of any gap that mere noise would leave, in each draw."""

    rates: list[RateDraws]
    blurring: Floats


def matched_draws(
    problem: Problem,
    scores: Floats,
    rate: float,
    rng: np.random.Generator,
    earlier: OutOfFoldBaseline | None = None,
    *,
    size: float = 1.0,
    most_draws: int = DRAWS,
) -> MatchedDraws:
    """From scores as (model, row), the baseline's second, with both approving the share `rate`.

    The baseline's rates draw on the `earlier` rows too, and the changes on these rows alone. A
    group counts if it would be large enough in a table of `size` times as many rows.
    """

    decisions = np.array([[at_rate(each, rate, problem.weights)] for each in scores])
    resampler = Resampler(problem, 1, rng, most_draws)
    judged = [GroupDraws(problem, each, decisions, resampler) for each in problem.attributes]
    others = []
    if earlier and 0 < rate < 1:
        rows, width = earlier.problem, _SMOOTHING * min(rate, 1 - rate)
        shares = smoothed(earlier.scores, rate, width, rows.weights)[None, None]
        of_rows = Resampler(rows, 1, rng, most_draws)
        others = [GroupDraws(rows, each, shares, of_rows) for each in rows.attributes]
    rates = [
        each
        for draws, other in zip_longest(judged, others)
        for each in _of_attribute(draws, other, size)
    ]
    return MatchedDraws(rates, _blurring(problem, scores[1], decisions, resampler))


def _blurring(
    problem: Problem, baseline: Floats, decisions: Floats, resampler: Resampler
) -> Floats:
    """The alternative's Youden's J over the baseline's, from 0 to 1.

    Noise in the scores shrinks every difference between two sets of rows by about the same share.
    Where the outcomes cannot measure J, the difference is taken instead between the rows that the
    baseline ranks high and those that it ranks low.
    """
    cells = Cells(problem)
    approved = ratio(resampler.totals(decisions, cells), resampler.whole(cells))[:, :, 0]
    j = approved[:, :, FAVOURABLE] - approved[:, :, UNFAVOURABLE]
    is_selective = relative_coverage(problem, decisions) < MOSTLY_APPROVED
    if is_selective or z_statistics(j)[1] < _LEAST_Z_OF_J:
        ranks = (percentiles(baseline, problem.row_weights) - 0.5) * problem.row_weights
        j = np.broadcast_to(decisions[:, 0] @ ranks, j.shape)
    return np.nan_to_num(ratio(j[:, 0], j[:, 1]), nan=1).clip(0, 1) ** _CAUTION


def _of_attribute(draws: GroupDraws, other: GroupDraws | None, size: float) -> Iterator[RateDraws]:
    attribute = draws.attribute
    for measure in GROUP_MEASURES:
        large = draws.large(measure, size)
        if large.sum() < 2:
            continue
        judged = draws.rates[measure][:, :2]
        selected, baseline = judged.swapaxes(0, 1)
        before = baseline
        if other:
            share = ratio(other.weight[measure], other.weight[measure] + draws.weight[measure])
            before = baseline + np.nan_to_num(share * (other.rates[measure][:, 0] - baseline))
        found = RateDraws(
            attribute.name,
            measure,
            attribute.groups,
            before,
            before + (selected - baseline),
            judged,
            size * draws.rows[measure],
            size * draws.independent[measure] >= FEWEST_INDEPENDENT,
        ).among(large)
        yield found
        if measure == APPROVALS.key:
            yield replace(found, measure=IMPACT_RATIO)
            if attribute.reference in found.groups:
                yield replace(found, measure=REFERENCE_RATIO, reference=attribute.reference)
