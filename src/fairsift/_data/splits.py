"""Train-test splits that keep each cluster's rows together: stratified, or in time order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._errors import InputError


class Split(NamedTuple):
    """The positions of the training rows and of the test rows."""

    train: Ints
    test: Ints


def holdout_split(problem: Problem, share: float, seed: int) -> Split:
    """Hold out `share` of the rows: a stratified sample, or the latest if there are dates.

    The strata are the outcomes and, unless rows are clustered, the groups.
    """
    if problem.times is not None:
        return _latest_held_out(problem, share)
    groups = [attribute.codes for attribute in problem.attributes]
    held_out = _positions(problem, groups, generator(seed, Stream.HOLDOUT), share) < share
    return _checked(problem, held_out, f"to hold out {share:.0%} of them")


def inner_folds(problem: Problem, n_folds: int, seed: int, repeat: int = 0) -> tuple[Split, ...]:
    """Return cross-validation folds, stratified by outcome. Each `repeat` gives new ones.

    The folds do not depend on the groups, so problems that differ only in their groups share them.
    With dates, the folds are expanding windows: the earliest rows are never tested, and there may
    be fewer than `n_folds`.
    """
    if problem.times is not None and np.ptp(_times(problem)) > 0:
        return _folds_in_time(problem, n_folds, generator(seed, Stream.FOLDS, repeat), repeat > 0)
    positions = _positions(problem, [], generator(seed, Stream.FOLDS, repeat), 1 / n_folds)
    folds = (positions * n_folds).astype(int)
    return tuple(_checked(problem, folds == k, f"for {n_folds} folds") for k in range(n_folds))


def _times(problem: Problem) -> Floats:
    """Return each row's date, or the latest date in its cluster.

    A cluster then falls on one side of a split, and no model is trained on the future.
    """
    assert problem.times is not None
    if problem.clusters is None:
        return problem.times
    people = problem.people
    latest = np.full(people.max() + 1, -np.inf)
    np.maximum.at(latest, people, problem.times)
    return latest[people]


def _starts(times: Floats, shares: Floats) -> Floats:
    """Return the distinct dates before which about these `shares` of the rows lie.

    Rows of the same date are never separated.
    """
    dates, counts = np.unique(times, return_counts=True)
    before = np.cumsum(counts)[:-1] / len(times)
    return np.unique([dates[1 + np.abs(before - share).argmin()] for share in shares])


def _latest_held_out(problem: Problem, share: float) -> Split:
    times = _times(problem)
    if np.ptp(times) == 0:
        who = "row has the same" if problem.clusters is None else "person has the same latest"
        raise InputError(f"Every {who} date, so --split-by finds no later rows to hold out.")
    held_out = times >= _starts(times, np.array([1 - share]))[0]
    return _checked(problem, held_out, f"to hold out the latest {share:.0%} of them")


def _folds_in_time(
    problem: Problem, n_folds: int, rng: np.random.Generator, shifted: bool
) -> tuple[Split, ...]:
    """Return expanding-window folds, each of which tests a period and trains on all before it.

    The latest period comes first, because screening uses only the first fold. If `shifted`, the
    boundaries move at random by up to 0.4 of a period.
    """
    times = _times(problem)
    shifts = rng.uniform(-0.4, 0.4, n_folds) * shifted
    starts = _starts(times, (np.arange(1, n_folds + 1) + shifts) / (n_folds + 1))
    period = np.searchsorted(starts, times, side="right")
    sides = [(period < k, period == k) for k in range(len(starts), 0, -1)]
    # Skip a fold in which either side has only one outcome, as the oldest rows may.
    usable = [pair for pair in sides if _has_both_outcomes(problem, *pair)] or sides[:1]
    purpose = "for folds in time order"
    return tuple(_checked(problem, test, purpose, train) for train, test in usable)


def _positions(
    problem: Problem, groups: Sequence[Ints], rng: np.random.Generator, share: float
) -> np.ndarray:
    """Give each row a position in [0, 1), so that those below `share` are a stratified sample.

    Without clusters this is systematic sampling within strata of outcome and group. With clusters,
    each stratum's clusters are shuffled and laid end to end, and each gets its midpoint.
    """
    if problem.clusters is None:
        # Sort the rows by stratum, in random order within each, and step through them modulo 1.
        order = np.lexsort((rng.random(problem.n_rows), *groups, problem.strata))
        step = min(share, 1 - share)
        positions = np.empty(problem.n_rows)
        positions[order] = (np.arange(problem.n_rows) + 0.5) * step % 1
        return positions
    _, person, sizes = np.unique(problem.clusters, return_inverse=True, return_counts=True)
    favourable = np.bincount(person, weights=problem.outcome)
    known = np.bincount(person, weights=problem.labelled)
    # A cluster's outcomes are all unfavourable (0), mixed (1), all favourable (2) or unknown (3).
    stratum = np.where(known > 0, (favourable > 0).astype(int) + (favourable == known), 3)
    positions = np.empty(len(sizes))
    for kind in np.unique(stratum):
        people = rng.permutation(np.flatnonzero(stratum == kind))
        ends = np.cumsum(sizes[people])
        positions[people] = (ends - sizes[people] / 2) / ends[-1]
    return positions[person]


def _has_both_outcomes(problem: Problem, *sides: Bools) -> bool:
    """Return whether each side has both outcomes, or at least two different amounts."""
    counted = problem.outcome_weights > 0
    outcome = problem.amounts.rates if problem.amounts else problem.outcome
    return all(len(np.unique(outcome[side & counted])) > 1 for side in sides)


def _checked(
    problem: Problem, is_test: Bools, purpose: str, is_train: Bools | None = None
) -> Split:
    """Return the split, or raise an error that says why a side lacks one of the outcomes."""
    is_train = ~is_test if is_train is None else is_train
    if _has_both_outcomes(problem, is_test, is_train):
        return Split(np.flatnonzero(is_train), np.flatnonzero(is_test))
    outcome = problem.outcome[problem.outcome_weights > 0]
    if problem.times is not None and _has_both_outcomes(problem, is_test | is_train):
        side = "earlier" if _has_both_outcomes(problem, is_test) else "later"
        raise InputError(
            f"The dates do not allow a split {purpose}: the {side} rows all have the same outcome. "
            "If the latest outcomes are not known yet, leave those rows out with --where."
        )
    people = ""
    if problem.clusters is not None:
        people = f" from {len(np.unique(problem.clusters)):,} people"
    if problem.amounts:
        raise InputError(
            f"There are too few rows {purpose}: {len(outcome):,} with an outcome{people}, of which "
            f"{outcome.sum():,} are above the median, and the amounts must vary in every part. "
            "Bring more rows."
        )
    raise InputError(
        f"There are too few rows {purpose}: {outcome.sum():,} favourable and "
        f"{(~outcome).sum():,} unfavourable{people}, and every part needs both outcomes. "
        "Bring more rows."
    )
