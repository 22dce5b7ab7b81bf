"""How often does a verdict on amounts claim a false gain, and do its intervals hold the truth?

    python -m benchmarks.amount_verdict [--runs 100] [--jobs 1] [--fresh]

Finished runs are saved, so the same command carries on; --fresh starts again, as a change to the
verdict needs. docs/verdict.md has the method.
"""

import argparse
import json
from functools import partial

import fairsift
from benchmarks.pages import RESULTS, WORK, fill_page, markdown_table, read_results, write_results
from benchmarks.workers import as_finished
from fairsift._io.files.write import write_atomically
from tests.amounts.simulated import CASES, COVERED, DESIGNS, one_run

# A run is too short to be worth a task and a save of its own.
BATCH = 20
Record = dict[str, bool]


def batch(design: str, case: str, seeds: range) -> dict[str, Record]:
    return {f"{design} / {case} / {seed}": one_run(design, case, seed) for seed in seeds}


def summary(done: dict[str, Record], design: str, seeds: range) -> dict[str, dict[str, float]]:
    """Return the percentage of gains in each case, and each figure's coverage over all cases."""
    runs = {case: [done[f"{design} / {case} / {seed}"] for seed in seeds] for case in CASES}
    pooled = [record for records in runs.values() for record in records]

    def percent(records: list[Record], key: str) -> float:
        return round(100 * sum(record[key] for record in records) / len(records), 1)

    return {
        "gains": {case: percent(records, "gain") for case, records in runs.items()},
        "coverage": {key: percent(pooled, key) for key in COVERED},
    }


def page_part(results: dict[str, dict[str, dict[str, float]]], n_runs: int) -> str:
    def line(name: str, part: str, key: str) -> list[str]:
        return [name, *(f"{results[design][part][key]:.0f}%" for design in DESIGNS)]

    return markdown_table(
        [f"In {n_runs} runs of each case", *(design.capitalize() for design in DESIGNS)],
        [
            *(line(f"A gain is claimed: {case}", "gains", case) for case in CASES),
            *(line(f"The interval of `{key}` holds the truth", "coverage", key) for key in COVERED),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--fresh", action="store_true", help="forget the saved runs")
    options = parser.parse_args()
    log, seeds = WORK / "amount-verdict-runs.json", range(options.runs)
    done: dict[str, Record] = {} if options.fresh else read_results(log)
    tasks = {
        (design, case, part): partial(batch, design, case, part)
        for design in DESIGNS
        for case in CASES
        for part in (seeds[start : start + BATCH] for start in seeds[::BATCH])
        if not all(f"{design} / {case} / {seed}" in done for seed in part)
    }
    for _, records in as_finished(tasks, options.jobs, fairsift.FairsiftWarning):
        done |= records
        write_atomically(log, json.dumps(done))

    results = {design: summary(done, design, seeds) for design in DESIGNS}
    write_results(RESULTS / "amount_verdict.json", {"runs": options.runs, **results})
    fill_page("verdict.md", {"amounts": page_part(results, options.runs)})
    print(page_part(results, options.runs))


if __name__ == "__main__":
    main()
