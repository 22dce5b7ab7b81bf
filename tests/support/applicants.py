"""Made-up applicants, many with no outcome, whose groups are known as probabilities."""

from typing import Any

import numpy as np
import polars as pl

from tests.support.internals import PROXY, Problem, Roles, build, build_problem, table_from
from tests.support.searches import LENDING, Record, selected

GROUPS = "ABCDEF"


def applicants(
    n_rows: int, seed: int, n_groups: int = 2, markdown: float = 2.0, lean: float = 0.5
) -> pl.DataFrame:
    """All groups repay equally often, but `area_score` marks group B down.

    Each true `group` is drawn by the row's probabilities, so those are calibrated. An `old_score`
    with this `lean` on the area booked half of the rows, and only they have an outcome.
    """
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.full(n_groups, 0.6 / n_groups), n_rows)
    group = (
        (probabilities.cumsum(axis=1) <= rng.random((n_rows, 1))).sum(axis=1).clip(max=n_groups - 1)
    )
    merit, area, luck, slip = rng.standard_normal((4, n_rows))
    area_score = 0.48 * merit + area - markdown * (group == 1)
    old_score = merit + lean * area_score + 1.5 * slip
    repaid = np.where(merit + 0.7 * luck > 0, "yes", "no")
    return pl.DataFrame(
        {
            **{
                name: merit + 1.4 * rng.standard_normal(n_rows)
                for name in ("income", "savings", "credit", "thrift")
            },
            PROXY: area_score,
            "noise": rng.standard_normal(n_rows),
            "old_score": old_score,
            "group": np.array([*GROUPS])[group],
            **{f"p_{GROUPS[g]}": probabilities[:, g] for g in range(n_groups)},
            "repaid": np.where(old_score > np.median(old_score), repaid, None).tolist(),
        }
    )


def estimated(n_groups: int = 2) -> dict[str, Any]:
    """The roles of a lender who has neither the true groups nor most outcomes."""
    return {
        **LENDING,
        "count_unlabelled": True,
        "sensitive_probabilities": {"race": {g: f"p_{g}" for g in GROUPS[:n_groups]}},
        "exclude": ["group", "old_score"],
    }


def problem_of(data: pl.DataFrame, **roles: Any) -> Problem:
    return build_problem(table_from(data), build(Roles, **roles)).problem


def planted_proxy(seed: int) -> Record:
    """Booking by the area would teach a new model to all but ignore it, and leave little gap."""
    return selected(
        applicants(20_000, seed, lean=0), seed, **estimated(), learner="logistic", n_trees=None
    )
