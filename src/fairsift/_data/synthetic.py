"""A made-up lending table with a planted proxy, for the demo, tests and benchmarks."""

import numpy as np

from fairsift._arrays import Floats, Ints
from fairsift._config.options import Roles
from fairsift._io.table.columns import Column, Table

PROXY = "area_score"
SIGNALS = ("income", "credit_score", "debt_ratio", "savings")
LENDING_ROLES = Roles(target="repaid", favourable="yes", sensitive=("group=B",))


def lending_table(n_rows: int = 20_000, seed: int = 0, proxy_strength: float = 1.0) -> Table:
    """Generate loans that groups A and B repay equally often, with a proxy that penalises B.

    Four columns measure a borrower's latent merit, and four are noise. `area_score` is a weaker
    measure of merit that is also lower for group B. A model that uses it approves less of B, yet
    loses little accuracy without it. `proxy_strength` scales the penalty, and at 0 the groups are
    alike in every column.
    """
    rng = np.random.default_rng(seed)
    in_b = rng.random(n_rows) < 0.5
    merit, area, noise = rng.standard_normal((3, n_rows))
    income, credit, thrift, savings = merit + 1.4 * rng.standard_normal((4, n_rows))
    area_score = 0.48 * merit + area - 2 * proxy_strength * in_b
    repaid = merit + 0.7 * noise > 0
    purposes = ("car", "education", "furniture", "repairs")
    return Table(
        (
            _numbers("income", np.round(42_000 * np.exp(0.22 * income), -2)),
            _numbers("credit_score", np.round(640 + 35 * credit)),
            _numbers("debt_ratio", np.round(1 / (1 + np.exp(0.8 + 0.35 * thrift)), 2)),
            _numbers(PROXY, np.round(60 + 8 * area_score)),
            _numbers("savings", np.round(6_000 * np.exp(0.5 * savings), -2)),
            _numbers("months_at_address", rng.integers(1, 240, n_rows)),
            _numbers("days_to_sign", rng.integers(1, 90, n_rows)),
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
