"""Are the figures right for applicants with no outcome, and for groups that are only estimated?

    python -m benchmarks.applicants [--runs 100] [--only NAME]... [--fresh]

Each finished run is saved, so the same command carries on. docs/reliability.md has the method.
"""

import argparse
import json
import math
import platform
import time
from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.pages import RESULTS, WORK, read_results, write_results
from fairsift._config.settings import settings_from
from fairsift._data.problem import Problem
from fairsift._data.synthetic import PROXY
from fairsift._io.files.write import write_atomically
from fairsift._search.run import Controls, Search
from fairsift._stats.groups import GroupDraws
from fairsift._stats.resampling import Resampler
from tests.support.applicants import GROUPS, applicants, estimated, planted_proxy, problem_of
from tests.support.searches import NULL_TREES, Record, selected

SAMPLE_ROWS, SAMPLES_PER_RUN = 3_000, 4


@cache
def _population() -> tuple[Problem, np.ndarray, dict[str, np.ndarray]]:
    """Its decisions, and what each estimate tends to."""
    problem = problem_of(applicants(300_000, 0, 3), **estimated(3))
    columns = problem.features
    decisions = (columns.column("income").values + columns.column(PROXY).values > -0.5) * 1.0
    probabilities = problem.attributes[0].probabilities
    refused_well = (1 - decisions) * problem.outcome
    targets = {
        "selection_rate": decisions @ probabilities / probabilities.sum(axis=0),
        "selection_rate_linear": np.linalg.lstsq(probabilities, decisions)[0],
        "fnr": refused_well @ probabilities / (problem.outcome @ probabilities),
    }
    return problem, decisions, targets


def covered(seed: int) -> Record:
    """For one sample, whether each interval of group B, or of a gap, holds its own target."""
    population, decisions, targets = _population()
    rng = np.random.default_rng([1, seed])
    rows = rng.integers(population.n_rows, size=SAMPLE_ROWS)
    sample, decided = population.take(rows), decisions[None, None, rows]
    draws = GroupDraws(sample, sample.attributes[0], decided, Resampler(sample, 1, rng))
    table, weighted = draws.table(decided, intersection=False), targets["selection_rate"]
    found = {name: (getattr(table.groups[1], name), each[1]) for name, each in targets.items()}
    found["gap"] = table.judged_gap("discrimination_score"), np.ptp(weighted)
    found["impact_ratio"] = table.lowest_impact_ratio, weighted.min() / weighted.max()
    found["linear_gap"] = table.linear.gap, np.ptp(targets["selection_rate_linear"])
    return {k: bool(f.selected.low <= true <= f.selected.high) for k, (f, true) in found.items()}


def unrelated_groups(seed: int) -> Record:
    data = applicants(1_500, seed, markdown=0)
    return selected(data, seed, **estimated(), vary=("columns", "weights"), n_trees=NULL_TREES)


def cost(seed: int) -> Record:
    """CPU seconds of a default search of the same rows. Every other one varies weights too."""
    data, roles = applicants(8_000, seed, 6), estimated(6)
    exclude = ["old_score", *(f"p_{group}" for group in GROUPS)]
    as_column = roles | {"sensitive_probabilities": None, "sensitive": "group", "exclude": exclude}
    settings = settings_from(vary=("columns", "weights")[: 1 + seed % 2])
    record = {}
    for name, given in ("column", as_column), ("probabilities", roles):
        problem = problem_of(data, **given)
        Search(problem, settings_from(max_evaluations=2), seed).run(Controls())  # Loads the forest.
        began = time.process_time()
        found = Search(problem, settings, seed).run(Controls())
        record[f"{name}_seconds"] = round(time.process_time() - began, 2)
        record[f"{name}_scores"] = len(found.trials)
    return record


# Each with its runs, as a share of --runs.
EXPERIMENTS: dict[str, tuple[Callable[[int], Record], float]] = {
    "coverage": (covered, SAMPLES_PER_RUN),
    "planted-proxy": (planted_proxy, 0.2),
    "unrelated-groups": (unrelated_groups, 1),
    "cost": (cost, 0.04),
}


def summary(records: list[Record]) -> Record:
    """Outcomes are counted, and whatever else is a number is added up."""
    totals = {
        key: round(sum(record[key] for record in records), 2)
        for key, value in records[0].items()
        if isinstance(value, int | float)
    }
    outcomes = Counter(record["outcome"] for record in records if "outcome" in record)
    return {"runs": len(records), **outcomes, **totals}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", action="append", choices=EXPERIMENTS)
    parser.add_argument("--fresh", action="store_true", help="forget the saved runs")
    options = parser.parse_args()
    log, out = WORK / "applicants-runs.json", RESULTS / "applicants.json"
    done = {} if options.fresh else read_results(log)
    results = read_results(out) | {"machine": f"{platform.machine()}, one thread"}
    for name in options.only or EXPERIMENTS:
        experiment, share = EXPERIMENTS[name]
        keys = [f"{name} {seed}" for seed in range(math.ceil(options.runs * share))]
        for seed, key in enumerate(keys):
            if key not in done:
                with threadpool_limits(1):
                    done[key] = experiment(seed)
                write_atomically(log, json.dumps(done))
        results[name] = summary([done[key] for key in keys])
        write_results(out, results)
        print(name, results[name], flush=True)


if __name__ == "__main__":
    main()
