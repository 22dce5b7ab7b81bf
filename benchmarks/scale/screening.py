"""The answer of a default search on held-out rows, with screening or at the full price."""

from pathlib import Path
from time import process_time

import fairsift
from benchmarks.tables import ROLES, gap_and_gmean, public_case
from fairsift._metrics.decisions import at_rate

PAIRS = ("coverage DIS=1", "mobility DIS=1", "adult sex=Female", "credit SEX=2")
SEEDS, SEARCHED_ROWS, MOST_HELD_OUT = range(3), 14_000, 40_000


def answer(pair: str, seed: int, screening: bool, data_dir: Path) -> dict[str, object]:
    case = public_case(*pair.split(), data_dir)
    train, test = case.split(seed, round(SEARCHED_ROWS / 0.7), test_on_rest=True)
    test, began = test[:MOST_HELD_OUT], process_time()
    result = fairsift.select(train, test=test, **ROLES, screening=screening, seed=seed, jobs=1)
    seconds, rows = process_time() - began, result.holdout_scores()
    rate = rows["baseline_decision"].mean()
    return {
        model: gap_and_gmean(test, at_rate(rows[f"{model}_score"].to_numpy(), rate))
        for model in ("baseline", "selected")
    } | {"seconds": round(seconds, 1)}
