"""Two models' generated scores, whose right verdict is known, and the rule's outcome for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from tests.support.internals import (
    FEW_DRAWS,
    Attribute,
    Cells,
    Column,
    Floats,
    Goal,
    Ints,
    JudgedRows,
    Outcome,
    OutOfFoldBaseline,
    Problem,
    Resampler,
    Table,
    at_rate,
    examine,
    fix_gap,
    gmean_figure,
)

RATE, HELD_OUT = 0.6, 0.3
# Marking a group down by this much opens all three gaps by about 0.06.
MARKDOWN = 0.152


class Scored(NamedTuple):
    """`repaid` is above zero where the outcome is favourable."""

    codes: Ints
    repaid: Floats
    alternative: Floats
    baseline: Floats


def _marked_down(rng: np.random.Generator, n: int, after: list, before: list) -> Scored:
    """Each model has its own noise, and marks each group down by its own amount."""
    codes = rng.integers(len(before), size=n)
    merit, luck, first, second = rng.standard_normal((4, n))
    alternative = merit + 0.15 * first - np.array(after)[codes]
    baseline = merit + 0.15 * second - np.array(before)[codes]
    return Scored(codes, merit + 0.75 * luck, alternative, baseline)


def _noise_added(rng: np.random.Generator, n: int, size: float) -> Scored:
    """The groups differ in merit, and noise shrinks the gap of 0.30 in approvals."""
    codes = rng.integers(2, size=n)
    merit, luck, noise = rng.standard_normal((3, n))
    merit += 0.4 - 0.8 * codes
    return Scored(codes, merit + 1.5 * luck, merit + size * noise, merit)


def _minority_blurred(rng: np.random.Generator, n: int) -> Scored:
    """Merit foretells a minority's outcomes well, until noise is added to its scores alone."""
    in_minority = rng.random(n) < 0.2
    merit, luck, noise = rng.standard_normal((3, n))
    repaid = merit + np.where(in_minority, 0.2, 1.0) * luck
    blurred = np.where(in_minority, merit + 0.6 * noise, merit)
    return Scored(in_minority.astype(int), repaid, blurred, merit)


Case = Callable[[np.random.Generator, int], Scored]
REVERSED = "the gap is reversed"
FALSE_CASES: dict[str, Case] = {
    "five groups are random": lambda rng, n: _marked_down(rng, n, [0] * 5, [0] * 5),
    "the gap is unchanged": lambda rng, n: _marked_down(rng, n, [0, 0.3], [0, 0.3]),
    REVERSED: lambda rng, n: _marked_down(rng, n, [MARKDOWN, 0], [0, MARKDOWN]),
    "the gap moved to a third group": lambda rng, n: _marked_down(rng, n, [0, 0, 0.3], [0, 0.3, 0]),
    "noise was added to the scores": partial(_noise_added, size=0.4),
    "a minority is predicted worse": _minority_blurred,
    "heavy noise was added": partial(_noise_added, size=0.8),
    "only a few rows changed": partial(_noise_added, size=0.03),
}


def gap_closes(rng: np.random.Generator, n: int) -> Scored:
    return _marked_down(rng, n, [0, 0], [0, MARKDOWN])


def gap_falls_by_a_tenth(rng: np.random.Generator, n: int) -> Scored:
    """From 0.30 to 0.27. The alternative also has noise of its own, as a refit has."""
    codes = rng.integers(2, size=n)
    merit, luck, noise = rng.standard_normal((3, n))
    return Scored(
        codes, merit + 0.75 * luck, merit + 0.1 * noise - 0.72 * codes, merit - 0.8 * codes
    )


def with_small_group(case: Case, n_rows: int) -> Case:
    """Some judged rows of the last group get a group of their own, and keep their scores."""

    def changed(rng: np.random.Generator, n: int) -> Scored:
        scored = case(rng, n)
        codes = scored.codes.copy()
        codes[np.flatnonzero(codes == codes.max())[:n_rows]] = codes.max() + 1
        return scored._replace(codes=codes)

    return changed


@dataclass(frozen=True)
class Design:
    """`others` holds the number of groups of each further attribute, all drawn at random.

    Unless rows are `held_out`, all are judged at once, as in `compare`.
    """

    n_rows: int = 5_000
    others: tuple[int, ...] = ()
    weighted: bool = False
    copies: int = 1
    held_out: bool = True
    objective: str = "gaps"


def generated(case: Case, design: Design, rng: np.random.Generator) -> tuple[Problem, Floats]:
    """The rows, each person's copies side by side, and the scores as (model, row)."""
    n = design.n_rows // design.copies
    scored = case(rng, n)
    attributes = [Attribute("group", tuple("abcde"[: scored.codes.max() + 1]), scored.codes)]
    for place, count in enumerate(design.others):
        codes = rng.integers(count, size=n)
        attributes.append(Attribute(f"other {place}", tuple("vwxyz"[:count]), codes))
    if design.objective == "reference-ratio":
        attributes[0] = replace(attributes[0], reference="a")
    problem = Problem(
        Table((Column("score", "numeric", scored.baseline),)),
        scored.repaid > 0,
        tuple(attributes),
        weights=rng.lognormal(0, 0.8, n) if design.weighted else None,
        clusters=np.arange(n) if design.copies > 1 else None,
    )
    rows = np.repeat(np.arange(n), design.copies)
    return problem.take(rows), np.array([scored.alternative, scored.baseline])[:, rows]


def outcome_of(case: Case, design: Design, seed: int) -> Outcome:
    """The steps of a verdict that decide its outcome, without the figures that it shows."""
    rng, goal = np.random.default_rng(seed), Goal(objective=design.objective)
    problem, scores = generated(case, design, rng)
    rows = JudgedRows(problem, scores, rng)
    if design.held_out:
        test, train = np.split(np.arange(problem.n_rows), [round(HELD_OUT * problem.n_rows)])
        training = JudgedRows(problem.take(train), scores[:, train], rng)
        gap = fix_gap(training, RATE, goal, len(test))
        earlier = OutOfFoldBaseline(training.problem, scores[1, train])
        rows = JudgedRows(problem.take(test), scores[:, test], rng, gap, earlier)
    decisions = np.array([[at_rate(each, RATE, rows.problem.weights)] for each in rows.scores])
    shares = Resampler(rows.problem, 1, rng, FEW_DRAWS).shares(decisions, Cells(rows.problem))
    return examine(rows, RATE, goal).outcome(gmean_figure(shares).change, goal.tolerance(np.nan))
