"""Is the verdict right, do the intervals cover, and what does the evidence cost?

    python -m benchmarks.verdict [--runs 100] [--jobs 2] [--german FILE] [--only NAME]...

Each finished run is saved, so the same command carries on; --fresh starts again, as a change to
the search or the verdict needs. docs/reliability.md has the method.
"""

import argparse
import json
import math
import os
import platform
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

import fairsift
from benchmarks.pages import RESULTS, WORK, fill_page, markdown_table, read_results, write_results
from benchmarks.workers import as_finished
from fairsift._config.settings import DEFAULT_STRATEGY, STRATEGIES, settings_from
from fairsift._data.problem import Attribute, Problem
from fairsift._data.roles import build_problem
from fairsift._data.synthetic import LENDING_ROLES, PROXY, lending_table
from fairsift._documents.figures import HEADLINES, Estimate
from fairsift._io.files.write import write_atomically
from fairsift._jobs import select as workflow
from fairsift._metrics.measures import Measures, auc
from fairsift._metrics.neighbours import find_neighbours
from fairsift._metrics.rates import GroupRates
from fairsift._models.candidate import Candidate
from fairsift._models.named import make_learner
from fairsift._models.trainer import Trainer
from fairsift._search.run import Search
from fairsift._stats.comparison import Predictions, compare
from fairsift._stats.overall import auc_figure
from fairsift._stats.resampling import Resampler
from tests.support.searches import (
    LENDING,
    NOISE,
    TREES,
    Record,
    planted_proxy,
    random_groups,
    selected,
)

SAMPLES_PER_RUN = 2
# The largest experiment costs as much as all the random groups, and leaves little doubt.
SHARE_OF_RUNS = {"proxy-20000": 0.3}
# As many as a table of 20,000 rows holds out. Neighbours cost more, so consistency takes fewer.
SAMPLE_ROWS, CONSISTENCY_ROWS = 6_000, 1_000


def reversed_gap(seed: int, strategy: str, n_rows: int = 5_000) -> Record:
    """The only column allowed favours one group by as much as the baseline favours the other.

    Two equally good measures of merit lean by -1 and +3 steps, so together they lean by +1.
    """
    rng = np.random.default_rng(seed)
    lean = rng.choice([-0.05, 0.05], n_rows)
    merit, luck, first, second = rng.standard_normal((4, n_rows))
    data = pl.DataFrame(
        {
            "kept": merit + 0.3 * first - lean,
            PROXY: merit + 0.3 * second + 3 * lean,
            "group": np.where(lean > 0, "a", "b"),
            "repaid": np.where(merit + 0.6 * luck > 0, "yes", "no"),
        }
    )
    forced = {"require": "kept", "max_features": 1, "learner": "logistic"}
    return selected(data, seed, **LENDING, sensitive="group", strategy=strategy, **forced)


class Population:
    """Forests trained once, whose true scores are known from very many new rows."""

    def __init__(self, n_train: int = 3_000, n_rows: int = 100_000) -> None:
        problem = build_problem(lending_table(n_train + n_rows, 0), LENDING_ROLES).problem
        train = problem.take(np.arange(n_train))
        self.rows = problem.take(np.arange(n_train, problem.n_rows))
        names = problem.features.names
        candidates = [
            Candidate(tuple(name for name in names if name != dropped))
            for dropped in (PROXY, NOISE, None)
        ]
        settings = settings_from()
        with ThreadPoolExecutor(1) as thread:
            trainer = Trainer(train, make_learner(settings.model), 0, 3, thread)
            found = trainer.predict(candidates, self.rows.features)
        self._probabilities, self._decisions = (
            np.array([[found[each][part]] for each in candidates], np.float64) for part in (0, 1)
        )

    def scenarios(self) -> Iterator[tuple[str, Problem, list[int]]]:
        """Each with its rows, and the positions of its two models."""
        rng, real = np.random.default_rng(0), self.rows.attributes[0]
        halves = Attribute("halves", ("a", "b"), rng.integers(2, size=self.rows.n_rows))
        quarters = Attribute("quarters", tuple("abcd"), 2 * real.codes + halves.codes)
        yield "gap closes", self.rows, [0, 2]
        yield "gap stays", self.rows, [1, 2]
        yield "four groups", replace(self.rows, attributes=(quarters,)), [0, 2]
        yield "no gap in either model", replace(self.rows, attributes=(halves,)), [0, 2]

    def coverage(self, problem: Problem, models: list[int], n_samples: int, n_rows: int) -> Record:
        """For each quantity, the share of samples whose interval holds the true change."""
        rng = np.random.default_rng(1)
        everything = Predictions(self._probabilities[models], self._decisions[models])
        samples = [_sampled_changes(problem, everything, n_rows, rng) for _ in range(n_samples)]
        truth = _true_changes(problem, everything)
        # Neighbours are found within each sample, so the truth is the mean over samples.
        truth["consistency"] = float(np.mean([each["consistency"].value for each in samples]))
        return {
            name: float(np.mean([each[name].low <= true <= each[name].high for each in samples]))
            for name, true in truth.items()
        }


def _sampled_changes(
    problem: Problem, everything: Predictions, n_rows: int, rng: np.random.Generator
) -> dict[str, Estimate]:
    rows = rng.integers(problem.n_rows, size=n_rows)
    drawn = Predictions(*(whole[..., rows] for whole in everything))
    sample = problem.take(rows)
    resampler = Resampler(sample, 1, rng)
    few = sample.features.take(np.arange(min(n_rows, CONSISTENCY_ROWS)))
    found = compare(sample, drawn, find_neighbours(few), resampler)
    return {
        **{name: score.change for name, score in found.scores.items()},
        "auc": auc_figure(sample, drawn.scores, resampler).change,
        "one group's approval rate": found.tables[0].groups[0].selection_rate.change,
    }


def _true_changes(problem: Problem, everything: Predictions) -> dict[str, float]:
    measures = Measures(problem, neighbours=find_neighbours(problem.features.take(np.arange(9))))
    selected, all_features = (
        measures.scores(shares)._asdict()
        | {
            "auc": np.mean([auc(problem.outcome, each) for each in probabilities]),
            "one group's approval rate": GroupRates(problem, problem.attributes[0]).of(shares)[
                "discrimination_score"
            ][0],
        }
        for shares, probabilities in zip(
            everything.decisions.mean(axis=1), everything.scores, strict=True
        )
    )
    return {name: float(selected[name] - all_features[name]) for name in selected}


def coverage(n_samples: int) -> Record:
    population = Population()
    return {
        name: population.coverage(problem, models, n_samples, n_rows=SAMPLE_ROWS)
        for name, problem, models in population.scenarios()
    }


def cost(german: Path, n_runs: int = 5) -> Record:
    """Medians of default runs with their reports, after one that loads the compiled forest."""
    warnings.simplefilter("ignore", fairsift.FairsiftWarning)
    roles: Record = {"target": "CreditStatus", "favourable": 1, "sensitive": "Age<=25"}
    run = partial(fairsift.select, german, **roles, exclude="Gender", seed=0)
    run(strategy="random", max_evaluations=1)
    seconds: dict[str, list[float]] = {"reading": [], "search": [], "whole": []}

    def timed(part: str, work: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            began = time.perf_counter()
            result = work(*arguments, **keywords)
            seconds[part].append(time.perf_counter() - began)
            return result

        return call

    with (
        patch.object(Search, "run", timed("search", Search.run)),
        patch.object(workflow, "load", timed("reading", workflow.load)),
    ):
        for _ in range(n_runs):
            with tempfile.TemporaryDirectory() as folder:
                timed("whole", run)(out=folder)
    reading, searching, whole = map(np.array, seconds.values())
    evidence = whole - searching - reading
    return {
        "reading_seconds": np.median(reading),
        "search_seconds": np.median(searching),
        "evidence_seconds": np.median(evidence),
        "added_share": np.median(evidence / searching),
    }


SEARCHES: dict[str, Callable[[int, str], Record]] = {
    "random-2-groups": partial(random_groups, n_groups=2),
    "random-5-groups": partial(random_groups, n_groups=5),
    "random-groups-weights": partial(random_groups, n_groups=2, vary=("columns", "weights")),
    "random-groups-copied": partial(random_groups, n_groups=2, n_rows=400, copies=5),
    "reversed-gap": reversed_gap,
    **{f"proxy-{n}": partial(planted_proxy, n_rows=n) for n in (2_000, 5_000, 20_000)},
}


def summary(records: list[Record]) -> Record:
    return {
        "runs": len(records),
        "outcomes": dict(Counter(record["outcome"] for record in records)),
        "changed": sum(record["changed"] for record in records),
        "cpu_seconds": round(sum(record["cpu_seconds"] for record in records)),
        "dropped_proxy": sum(record["dropped_proxy"] for record in records),
        "mean_changes": {
            name: round(
                float(np.nanmean([record["changes"].get(name, np.nan) for record in records])), 4
            )
            for name in records[0]["changes"]
        },
    }


def page_parts(results: Record) -> dict[str, str]:
    released = read_results(RESULTS / "verdict-first-release.json")
    rows = [
        [
            f"`{name}`",
            *(found[key] for key in ("runs", "changed")),
            *(found["outcomes"].get(outcome, 0) for outcome in HEADLINES),
            released[name]["outcomes"].get("improved", 0) if name in released else "",
        ]
        for name in SEARCHES
        if (found := results.get(name))
    ]
    header = ["experiment", "runs", "changed the model", *(f"`{each}`" for each in HEADLINES)]
    parts = {"verdicts": markdown_table([*header, "`improved` in the first release, of 100"], rows)}
    if covered := {k: v for k, v in (results["coverage"] or {}).items() if isinstance(v, dict)}:
        parts["coverage"] = markdown_table(
            [f"of {results['coverage_samples']} samples", *next(iter(covered.values()))],
            ([name, *(f"{v:.1%}" for v in shares.values())] for name, shares in covered.items()),
        )
    return parts


def _timed(task: Callable[[], Record]) -> Record:
    began = time.process_time()
    return task() | {"cpu_seconds": round(time.process_time() - began, 2)}


def main() -> None:
    names = [*SEARCHES, "coverage", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--strategy", choices=STRATEGIES, default=DEFAULT_STRATEGY)
    parser.add_argument("--only", action="append", choices=names)
    parser.add_argument("--german", type=Path, help="german.csv, for the cost of the evidence")
    parser.add_argument("--out", type=Path, default=RESULTS / "verdict.json")
    parser.add_argument("--fresh", action="store_true", help="forget the saved runs")
    options = parser.parse_args()
    wanted = options.only or names
    if "weights" not in STRATEGIES[options.strategy].levers:
        wanted = [name for name in wanted if "weights" not in name]
    log = WORK / f"{options.out.stem}.{options.strategy}-selections.json"
    done: dict[str, Record] = {} if options.fresh else read_results(log)

    n_samples = SAMPLES_PER_RUN * options.runs
    tasks = {f"coverage {n_samples}": partial(coverage, n_samples)} if "coverage" in wanted else {}
    for name in filter(SEARCHES.__contains__, wanted):
        tasks |= {
            f"{name} {seed}": partial(SEARCHES[name], seed, options.strategy)
            for seed in range(math.ceil(options.runs * SHARE_OF_RUNS.get(name, 1)))
        }
    # Compile once, and not in every process.
    random_groups(0, options.strategy, n_groups=2, n_rows=100)
    lacking = {key: partial(_timed, task) for key, task in tasks.items() if key not in done}
    for key, record in as_finished(lacking, options.jobs, fairsift.FairsiftWarning):
        done[key] = record
        write_atomically(log, json.dumps(done))
    if "cost" in wanted and options.german:
        done["cost"] = cost(options.german)
        write_atomically(log, json.dumps(done))

    results: Record = {
        "machine": f"{platform.machine()}, {os.cpu_count()} cores",
        "strategy": options.strategy,
        "trees": TREES,
    }
    for name in SEARCHES:
        if records := [done[k] for s in range(options.runs) if (k := f"{name} {s}") in done]:
            results[name] = summary(records)
    results |= {"coverage": done.get(f"coverage {n_samples}"), "coverage_samples": n_samples}
    results["cost"] = done.get("cost")
    write_results(options.out, results)
    if options.out == RESULTS / "verdict.json":
        fill_page("reliability.md", page_parts(results))
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
