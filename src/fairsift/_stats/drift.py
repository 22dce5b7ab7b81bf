"""Tests of whether new rows have drifted from a run's own by more than sampling noise."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtrc, chdtri

from fairsift._documents.production import LARGE_SHIFT, MODERATE_SHIFT, Drift, Shift
from fairsift._errors import Notice, quoted
from fairsift._io.table.columns import Column
from fairsift._stats.stability import Bins

# The significance level of each kind of test in a batch, divided among the columns (Bonferroni).
# This and the shares below are judgements.
_FALSE_ALARMS = 0.01
# The least share of the rows that gets a warning, however significant: for values outside the run's
# range, and for a category that was rare.
_MANY_OUTSIDE, _COMMON = 0.02, 0.05
# With no drift, a new value falls outside the range of n earlier ones with a probability of about 2
# / n. The test allows 7 / n, which that probability exceeds in under 1% of samples.
_MOST_MISSED = 7


def drift_of(column: Column, bins: Bins, n_before: int, n_columns: int) -> Drift:
    """Test a column for a shift in distribution, out-of-range values and risen categories.

    The `bins` were made from `n_before` rows, and `n_columns` are tested at once. With no drift,
    the population stability index of B bins is about (1/n + 1/m) times a chi-square with B - 1
    degrees of freedom, for samples of n and m rows (Yurdakul and Naranjo, 2020). The other two
    tests are one-sided binomial tests.
    """
    n_rows, level, psi = len(column.values), _FALSE_ALARMS / n_columns, bins.psi(column)
    freedom = max(1, np.count_nonzero(bins.shares) - 1)
    by_chance = (1 / n_rows + 1 / n_before) * chdtri(freedom, level)
    shift: Shift = "none"
    # An empty bin counts for half a row here, since a small batch leaves bins empty by chance.
    if bins.psi(column, 0.5 / min(n_rows, n_before)) > by_chance and psi > MODERATE_SHIFT:
        shift = "large" if psi > LARGE_SHIFT else "moderate"

    def is_above(count: int, share: float, least: float) -> bool:
        return count >= least * n_rows and bdtrc(count - 1, n_rows, min(share, 1)) < level

    n_outside = bins.count_outside(column)
    has_outside = is_above(n_outside, _MOST_MISSED / n_before, _MANY_OUTSIDE)
    # A level without a bin was below the rarest share in the run's rows. The test allows twice that
    # share, for sampling noise in those rows.
    risen = [
        name
        for name, count in bins.other_levels(column).items()
        if is_above(count, 2 * Bins.rarest_share(n_before), _COMMON)
    ]
    return Drift(column.name, psi, shift, has_outside * n_outside / n_rows, tuple(risen))


def drift_notices(score: Drift, drift: Sequence[Drift]) -> Iterator[Notice]:
    """Warn of large shifts, of out-of-range values and of categories that became common."""
    columns = [each.column for each in drift if each.shift == "large"]
    shifted = ["the score"] * (score.shift == "large") + [quoted(columns)] * bool(columns)
    if shifted:
        message = (
            f"The population stability index is above {LARGE_SHIFT} for {' and for '.join(shifted)}"
            ". These rows differ from those on which the model was chosen."
        )
        yield Notice("drift", next(iter(columns), None), message)
    for each in drift:
        if each.outside:
            message = (
                f"In {each.outside:.0%} of the rows, {each.column!r} lies outside all that the run "
                "saw. Check for a new unit, or a code for a missing value."
            )
            yield Notice("drift", each.column, message)
        if each.risen:
            message = (
                f"In {each.column!r}, {quoted(each.risen)} was rare or absent in the run, and is "
                "common in these rows. The model has learnt little about it."
            )
            yield Notice("drift", each.column, message)
