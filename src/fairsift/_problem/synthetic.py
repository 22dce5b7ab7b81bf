"""A made-up lending table with a planted proxy, for the demo, tests and benchmarks."""

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._problem.build import Roles
from fairsift._table.columns import Column, Table

PROXY = "area_score"
SIGNALS = ("income", "credit_score", "debt_ratio")
LENDING_ROLES = Roles(target="repaid", favourable="yes", sensitive=("group=B",))


def lending_table(n_rows: int = 20_000, seed: int = 0, proxy_strength: float = 1.0) -> Table:
    """Groups A and B repay equally often, but `area_score` marks group B down.

    Three columns drive repayment, and three are noise. `area_score` mostly echoes the first three,
    so a forest leans on it and approves less of group B, yet loses little without it.
    `proxy_strength` scales how far B is marked down; at 0 the groups are alike in every column.
    """
    rng = np.random.default_rng(seed)
    in_b = rng.random(n_rows) < 0.5
    income, credit, debt, area, luck = rng.standard_normal((5, n_rows))
    merit = 0.55 * income + 0.65 * credit - 0.52 * debt
    repaid = merit + 0.08 * area + 0.75 * luck > 0
    area_score = 1.4 * merit + area - 1.5 * proxy_strength * in_b
    purposes = ("car", "education", "furniture", "repairs")
    return Table(
        (
            _numbers("income", np.round(42_000 * np.exp(0.35 * income), -2)),
            _numbers("credit_score", np.round(660 + 55 * credit)),
            _numbers("debt_ratio", np.round(1 / (1 + np.exp(0.8 - 0.5 * debt)), 2)),
            _numbers(PROXY, np.round(60 + 8 * area_score)),
            _numbers("months_at_address", rng.integers(1, 240, n_rows)),
            _categories("purpose", rng.integers(len(purposes), size=n_rows), purposes),
            _categories("channel", rng.integers(3, size=n_rows), ("branch", "online", "phone")),
            _categories("group", in_b.astype(int), ("A", "B")),
            _categories("repaid", repaid.astype(int), ("no", "yes")),
        )
    )


def _numbers(name: str, values: Floats | Ints) -> Column:
    return Column(name, "numeric", values.astype(np.float64))


def _categories(name: str, codes: Ints, levels: tuple[str, ...]) -> Column:
    return Column(name, "categorical", codes.astype(np.int32), levels)
