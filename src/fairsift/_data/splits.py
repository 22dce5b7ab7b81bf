"""Stratified splits that keep each person's rows together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsift._arrays import Bools, Ints
from fairsift._data.problem import Problem
from fairsift._data.seeds import Stream, generator
from fairsift._errors import InputError


class Split(NamedTuple):
    train: Ints
    test: Ints


def holdout_split(problem: Problem, share: float, seed: int) -> Split:
    """Set aside `share` of the rows, in proportion for each outcome and each group."""
    groups = [attribute.codes for attribute in problem.attributes]
    held_out = _positions(problem, groups, generator(seed, Stream.HOLDOUT), share) < share
    return _checked(problem, held_out, f"to hold out {share:.0%} of them")


def inner_folds(problem: Problem, n_folds: int, seed: int, repeat: int = 0) -> tuple[Split, ...]:
    """Folds whose test rows cover every row once. Each `repeat` gives fresh ones.

    They do not depend on the groups, so problems that differ only in those share their folds.
    """
    positions = _positions(problem, [], generator(seed, Stream.FOLDS, repeat), 1 / n_folds)
    folds = (positions * n_folds).astype(int)
    return tuple(_checked(problem, folds == k, f"for {n_folds} folds") for k in range(n_folds))


def _positions(
    problem: Problem, groups: Sequence[Ints], rng: np.random.Generator, share: float
) -> np.ndarray:
    """A place in [0, 1) for each row. Those below `share` are that share of each stratum."""
    if problem.clusters is None:
        # Deal the rows, stratum after stratum, in even steps round a circle.
        order = np.lexsort((rng.random(problem.n_rows), *groups, problem.outcome))
        step = min(share, 1 - share)
        positions = np.empty(problem.n_rows)
        positions[order] = (np.arange(problem.n_rows) + 0.5) * step % 1
        return positions
    _, person, sizes = np.unique(problem.clusters, return_inverse=True, return_counts=True)
    favourable = np.bincount(person, weights=problem.outcome)
    # People have only unfavourable rows, both kinds, or only favourable ones.
    stratum = (favourable > 0).astype(int) + (favourable == sizes)
    positions = np.empty(len(sizes))
    for kind in np.unique(stratum):
        people = rng.permutation(np.flatnonzero(stratum == kind))
        ends = np.cumsum(sizes[people])
        positions[people] = (ends - sizes[people] / 2) / ends[-1]
    return positions[person]


def _checked(problem: Problem, is_test: Bools, purpose: str) -> Split:
    counted = np.ones_like(is_test) if problem.weights is None else problem.weights > 0
    if all(len(np.unique(problem.outcome[side & counted])) == 2 for side in (is_test, ~is_test)):
        return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))
    outcome = problem.outcome[counted]
    people = ""
    if problem.clusters is not None:
        people = f" from {len(np.unique(problem.clusters)):,} people"
    raise InputError(
        f"There are too few rows {purpose}: {outcome.sum():,} favourable and "
        f"{(~outcome).sum():,} unfavourable{people}, and every part needs both outcomes. "
        "Bring more rows."
    )
