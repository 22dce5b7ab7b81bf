"""The gap and the G-mean of a default search's answer, on rows that it never saw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.scale.command import run_select
from benchmarks.tables import gap_and_gmean, generated_case, public_case, rare_outcome_case
from fairsift._metrics.decisions import at_rate

# Of each table, the search gets 70% of this many rows.
TABLES = {
    "credit SEX=2": 20_000,
    "coverage DIS=1": 20_000,
    "mobility DIS=1": 20_000,
    "adult sex=Female": 20_000,
    "rare": 21_000,
    "generated": 10_000,
    "compas race!=Caucasian": 3_000,
}
SEEDS, MOST_HELD_OUT = range(6), 40_000
_MADE_UP = {"rare": rare_outcome_case, "generated": generated_case}


def gain(
    table: str, seed: int, checkout: Path, flags: Sequence[str], data_dir: Path
) -> dict[str, Any]:
    """Both models approve as many rows as the baseline does by itself."""
    if table in _MADE_UP:
        case = _MADE_UP[table](TABLES[table] + MOST_HELD_OUT, seed=seed)
    else:
        case = public_case(*table.split(), data_dir)
    train, rest = case.split(seed, TABLES[table], test_on_rest=True)
    test = rest[:MOST_HELD_OUT]
    rows = run_select(checkout, train, flags, seed, test).holdout
    rate = rows["baseline_decision"].mean()
    return {
        model: gap_and_gmean(test, at_rate(rows[f"{model}_score"].to_numpy(), rate))
        for model in ("baseline", "selected")
    }
