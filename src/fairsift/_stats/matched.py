"""Bootstrapping two models' group rates at one approval rate or total, for the tests of gaps."""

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
    STANDARDISED_GAP,
    UNFAVOURABLE,
)
from fairsift._metrics.cells import Cells
from fairsift._metrics.decisions import at_rate, smoothed
from fairsift._metrics.outcomes import MOSTLY_APPROVED, relative_coverage
from fairsift._stats.amount_draws import AmountDraws, GroupAmounts
from fairsift._stats.calibration import percentiles
from fairsift._stats.gap_tests import RateDraws
from fairsift._stats.gaps import z_statistics
from fairsift._stats.groups import FEWEST_INDEPENDENT, GroupDraws
from fairsift._stats.resampling import DRAWS, Resampler

# The baseline's Youden's J is used as a denominator only if it is this many standard errors above
# zero. The number is a judgement.
_LEAST_Z_OF_J = 4.0
# The ratio of the two models' J is raised to this power, because noise shrinks a gap only roughly
# in proportion to J. It was chosen by simulation (benchmarks/verdict.py), to hold false gains from
# added noise to about 5%. docs/reliability.md has the measured rates.
_BLURRING_EXPONENT = 1.1
# The exponent for amounts, whose correlations are noisier. It was chosen by simulation with normal,
# Poisson, gamma and lognormal outcomes, to hold false gains to about 3%.
_AMOUNT_BLURRING_EXPONENT = 1.3
# The bandwidth for the baseline's out-of-fold decisions, as a share of min(rate, 1 - rate). They
# are averaged over all approval rates within it, which lowers their variance by about a fifth and a
# gap by about 2%.
_SMOOTHING = 0.3


class OutOfFoldBaseline(NamedTuple):
    """The baseline's out-of-fold scores for the training rows, which are in `problem`."""

    problem: Problem
    scores: Floats


class MatchedDraws(NamedTuple):
    """The bootstrap draws that the tests of gaps need.

    `rates` has an entry for each attribute and measure that can be tested. `blurring` is, in each
    draw, the share of a gap that would remain if the alternative were only the baseline with noise
    added to its scores.
    """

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
    """Bootstrap both models' group rates, with each approving the share `rate` of the rows.

    `scores` has shape (model, row), with the alternative first and the baseline second. The
    baseline's rates are pooled with those of the `earlier` rows, if given, while the change between
    the models comes from these rows alone. A group is included if it would not be tiny in a table
    with `size` times as many rows.

    For amounts, the scores are predicted rates, and `rate` is not used.
    """
    if problem.amounts:
        return _of_amounts(
            AmountDraws(problem, scores, rng, most_draws), earlier, rng, size, most_draws
        )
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


def _of_amounts(
    draws: AmountDraws,
    earlier: OutOfFoldBaseline | None,
    rng: np.random.Generator,
    size: float,
    most_draws: int,
) -> MatchedDraws:
    """Bootstrap both models' standardised group means, which do not depend on their totals.

    Noise shrinks a standardised gap by the factor by which it shrinks the correlation with the
    outcome, so that correlation takes the place of Youden's J. If the baseline's is too near zero,
    each model's correlation with the baseline is used.
    """
    others = earlier and AmountDraws(earlier.problem, earlier.scores[None], rng, most_draws)
    rates = []
    for place, attribute in enumerate(draws.problem.attributes):
        groups = GroupAmounts(draws, attribute)
        if (large := groups.large(size)).sum() < 2:
            continue
        judged = groups.favour
        before = baseline = judged[:, 1]
        if others:
            other = GroupAmounts(others, others.problem.attributes[place])
            share = ratio(other.weight, other.weight + groups.weight)
            before = baseline + np.nan_to_num(share * (other.favour[:, 0] - baseline))
        found = RateDraws(
            attribute.name,
            STANDARDISED_GAP.key,
            attribute.groups,
            before,
            before + (judged[:, 0] - baseline),
            judged,
            size * groups.rows,
            size * groups.effective_sizes >= FEWEST_INDEPENDENT,
        )
        rates.append(found.among(large))
    correlations = draws.correlations(draws.amounts.rates, draws.known)
    if z_statistics(correlations)[1] < _LEAST_Z_OF_J:
        correlations = draws.correlations(draws.rates[1], np.ones_like(draws.known))
    shares = np.nan_to_num(ratio(correlations[:, 0], correlations[:, 1]), nan=1)
    # The draws are shifted to cap the estimate at 1. Capping each draw would hide their spread just
    # when the estimate is high by chance, which doubled the false gains in simulation.
    shares = (shares - max(0, shares[0] - 1)).clip(0)
    return MatchedDraws(rates, shares**_AMOUNT_BLURRING_EXPONENT)


def _blurring(
    problem: Problem, baseline: Floats, decisions: Floats, resampler: Resampler
) -> Floats:
    """Estimate, in each draw, the factor by which noise alone would have shrunk a gap.

    Noise in the scores shrinks every difference in approval rate by about the same factor. That
    includes Youden's J = TPR - FPR, so the estimate is the alternative's J over the baseline's,
    clipped to [0, 1] and raised to _BLURRING_EXPONENT.

    If J is too near zero, or outcomes are known mostly for approved rows, J is replaced by the
    covariance of each model's decisions with the baseline's percentile ranks.
    """
    cells = Cells(problem)
    approved = ratio(resampler.totals(decisions, cells), resampler.whole(cells))[:, :, 0]
    j = approved[:, :, FAVOURABLE] - approved[:, :, UNFAVOURABLE]
    is_selective = relative_coverage(problem, decisions) < MOSTLY_APPROVED
    if is_selective or z_statistics(j)[1] < _LEAST_Z_OF_J:
        ranks = (percentiles(baseline, problem.row_weights) - 0.5) * problem.row_weights
        j = np.broadcast_to(decisions[:, 0] @ ranks, j.shape)
    return np.nan_to_num(ratio(j[:, 0], j[:, 1]), nan=1).clip(0, 1) ** _BLURRING_EXPONENT


def _of_attribute(draws: GroupDraws, other: GroupDraws | None, size: float) -> Iterator[RateDraws]:
    """Yield one attribute's draws for each rate and ratio that has two groups to compare.

    `other` holds the baseline's draws on the earlier rows, which are pooled in by weight.
    """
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
            size * draws.effective_sizes[measure] >= FEWEST_INDEPENDENT,
        ).among(large)
        yield found
        if measure == APPROVALS.key:
            yield replace(found, measure=IMPACT_RATIO)
            if attribute.reference in found.groups:
                yield replace(found, measure=REFERENCE_RATIO, reference=attribute.reference)
