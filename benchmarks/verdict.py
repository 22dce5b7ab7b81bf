"""How often does the verdict claim a false gain, and how often does it confirm a true one?

    python -m benchmarks.verdict [--runs 100] [--jobs 2] [--only scores|proxy] [--fresh]

Finished runs are saved, so the same command carries on; --fresh starts again, as a change to the
search or the verdict needs. docs/reliability.md has the method.
"""

import argparse
import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean

import fairsift
from benchmarks.pages import RESULTS, WORK, fill_page, markdown_table, read_results, write_results
from benchmarks.workers import as_finished
from fairsift._config.settings import DEFAULT_STRATEGY
from fairsift._documents.figures import HEADLINES
from fairsift._io.files.write import write_atomically
from tests.support.scores import (
    FALSE_CASES,
    REVERSED,
    Design,
    gap_closes,
    gap_falls_by_a_tenth,
    outcome_of,
    with_small_group,
)
from tests.support.searches import Record, planted_proxy

CLOSES = "a gap of 0.06 closes"
TENTH = "a gap of 0.30 falls by a tenth"
CASES = FALSE_CASES | {CLOSES: gap_closes, TENTH: gap_falls_by_a_tenth}
SMALL_GROUP, TENTH_ROWS = 40, 6_000
DESIGNS = {
    "2,000 rows": Design(2_000),
    "the usual rows": Design(),
    "20,000 rows": Design(20_000),
    "four attributes": Design(others=(2, 3, 5)),
    "weights": Design(weighted=True),
    "copied rows": Design(copies=4),
    "all rows at once, as in `compare`": Design(held_out=False),
    "`impact-ratio`": Design(objective="impact-ratio"),
}
PROXY_CELLS = {f"the proxy / {n_rows:,} rows": n_rows for n_rows in (2_000, 5_000)}
# A run on scores is too short to be worth a task and a save of its own.
BATCH = 10


def on_scores(case: str, design: str, seed: int) -> Record:
    """Each cell has its own seeds, so that one unlucky draw does not show in all."""
    cell = list(CASES).index(case) * len(DESIGNS) + list(DESIGNS).index(design)
    own_seed, own = cell * 1_000_000 + seed, DESIGNS[design]
    if case == TENTH and own.n_rows == Design.n_rows:
        own = replace(own, n_rows=TENTH_ROWS)
    outcome = outcome_of(CASES[case], own, own_seed)
    if case in FALSE_CASES:
        return {"outcome": outcome}
    with_group = with_small_group(CASES[case], SMALL_GROUP // own.copies)
    return {"outcome": outcome, "changed": outcome_of(with_group, own, own_seed) != outcome}


def batch(run: Callable[[int], Record], seeds: range) -> dict[str, Record]:
    return {str(seed): run(seed) for seed in seeds}


def cells(only: str | None) -> dict[str, Callable[[int], Record]]:
    """By name, what makes one run from a seed."""
    found: dict[str, Callable[[int], Record]] = {}
    if only != "scores":
        for name, n_rows in PROXY_CELLS.items():
            found[name] = partial(planted_proxy, strategy=DEFAULT_STRATEGY, n_rows=n_rows)
    if only != "proxy":
        found |= {f"{c} / {d}": partial(on_scores, c, d) for c in CASES for d in DESIGNS}
    return found


def summary(records: list[Record]) -> Record:
    counts = Counter(record["outcome"] for record in records)
    found = {"runs": len(records)} | {outcome: counts[outcome] for outcome in HEADLINES}
    if "changed" in records[0]:
        found["changed"] = sum(record["changed"] for record in records)
    return found


def page_parts(results: dict[str, Record], n_runs: int) -> dict[str, str]:
    """The tables whose cells are all there."""

    def counts(case: str, *outcomes: str) -> dict[str, int]:
        by_design = {design: results[f"{case} / {design}"] for design in DESIGNS}
        return {design: sum(map(each.get, outcomes)) for design, each in by_design.items()}

    parts = {}
    if results.keys() >= cells("scores").keys():
        claims = {case: counts(case, "improved", "trade_off").values() for case in FALSE_CASES}
        parts["false"] = markdown_table(
            ["What really happened", f"Gains claimed in {n_runs} runs", "In the worst design"],
            ([case.capitalize(), f"{fmean(n):.1f}", max(n)] for case, n in claims.items()),
        )
        losses = fmean(counts(REVERSED, "worse", "trade_off").values())
        parts["false"] += (
            f"\n\nA reversed gap was wrongly called a loss in {losses:.1f} runs of {n_runs}."
        )
        closes, tenth = (counts(case, "improved") for case in (CLOSES, TENTH))
        changed = [counts(case, "changed") for case in (CLOSES, TENTH)]
        parts["power"] = markdown_table(
            [
                "Design",
                CLOSES.capitalize(),
                TENTH.capitalize(),
                "A small group changes the outcome",
            ],
            (
                [
                    design,
                    closes[design],
                    tenth[design],
                    " and ".join(str(n[design]) for n in changed),
                ]
                for design in DESIGNS
            ),
        )
    if results.keys() >= PROXY_CELLS.keys():
        keys = "runs", "changed", *HEADLINES
        parts["proxy"] = markdown_table(
            ["Rows", "Runs", "Changed the model", *(f"`{each}`" for each in HEADLINES)],
            ([f"{n:,}", *(results[name][key] for key in keys)] for name, n in PROXY_CELLS.items()),
        )
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--only", choices=("scores", "proxy"))
    parser.add_argument("--fresh", action="store_true", help="forget the saved runs of those cells")
    options = parser.parse_args()
    log, wanted = WORK / "verdict-runs.json", cells(options.only)
    done: dict[str, dict[str, Record]] = read_results(log)
    if options.fresh:
        done = {name: runs for name, runs in done.items() if name not in wanted}

    seeds = range(options.runs)
    tasks = {
        (name, part): partial(batch, run, part)
        for name, run in wanted.items()
        for part in (seeds[start : start + BATCH] for start in seeds[::BATCH])
        if not all(str(seed) in done.get(name, {}) for seed in part)
    }
    if any(name in PROXY_CELLS for name, _ in tasks):
        # Compile the forest once, and not in every process.
        planted_proxy(0, DEFAULT_STRATEGY, 300)
    for (name, _), records in as_finished(tasks, options.jobs, fairsift.FairsiftWarning):
        done[name] = done.get(name, {}) | records
        write_atomically(log, json.dumps(done))

    results = {
        name: summary([done[name][str(seed)] for seed in seeds])
        for name in cells(None)
        if all(str(seed) in done.get(name, {}) for seed in seeds)
    }
    parts = page_parts(results, options.runs)
    write_results(RESULTS / "verdict.json", results)
    fill_page("reliability.md", parts)
    print(*parts.values(), sep="\n\n")


if __name__ == "__main__":
    main()
