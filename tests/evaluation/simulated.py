"""Predictions with known properties, made without any forest."""

from unittest.mock import patch

import numpy as np

from tests.support.internals import (
    NO_SEARCH,
    Attribute,
    Column,
    Goal,
    OutOfFoldBaseline,
    Predictions,
    Problem,
    Table,
    compare_all,
    find_neighbours,
    judging,
)


def simulate(rng, n_rows, selected=(), all_features=(), n_groups=2, n_seeds=3):
    """Each model may have a `markdown` of group 1, a `shift` for everyone, and its own `noise`."""
    codes = rng.integers(n_groups, size=n_rows)
    merit, luck = rng.standard_normal((2, n_rows))

    def scores(markdown=0.0, shift=0.0, noise=0.15):
        own = merit + shift + noise * rng.standard_normal(n_rows)
        own -= markdown * ((codes == 1) - 1 / n_groups)
        return own + 0.06 * rng.standard_normal((n_seeds, n_rows))

    both = np.array([scores(**dict(selected)), scores(**dict(all_features))])
    problem = Problem(
        Table((Column("merit", "numeric", merit),)),
        merit + 0.75 * luck > 0,
        (Attribute("group", tuple("abcdefghijkl"[:n_groups]), codes),),
    )
    return problem, Predictions(1 / (1 + np.exp(-2 * both)), (both > 0).astype(float))


def held_out(problem, predictions, share=0.3):
    """The first rows, and the baseline's scores for the others."""
    rows, others = np.split(np.arange(problem.n_rows), [round(share * problem.n_rows)])
    earlier = OutOfFoldBaseline(problem.take(others), predictions.scores[1, 0, others])
    return problem.take(rows), Predictions(*(each[..., rows] for each in predictions)), earlier


def compared(problem, predictions, seed=0, approval_rate=None, neighbour_rows=0, **options):
    """Consistency, the costly measure, is undefined unless `neighbour_rows` says otherwise."""
    neighbours = find_neighbours(problem.features.take(np.arange(neighbour_rows)))
    rng = np.random.default_rng(seed)
    return compare_all(problem, predictions, neighbours, rng, approval_rate, **options)


def judge(problem, predictions, known=NO_SEARCH, gap=None, earlier=None, found=None, **goal):
    """The whole verdict. `found` takes the place of the rows' own figures."""
    found = found or compared(problem, predictions, approval_rate=goal.get("approval_rate"))
    models = [*map(judging.ScoredModel, predictions.scores[:, 0], predictions.decisions[:, 0])]
    more = {"gap": gap, "earlier": earlier, "alternatives": found.alternatives}
    with patch.object(judging, "compare_models", return_value=found):
        rng = np.random.default_rng(1)
        return judging.judge(problem, models, Goal(**goal), None, rng, known, **more)[1]
