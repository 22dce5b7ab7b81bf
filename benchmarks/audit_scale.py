"""How the CPU time of `audit` grows from 100,000 rows to a million.

python -m benchmarks.audit_scale
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import fairsift
from benchmarks.pages import RESULTS, write_results

SIZES = 100_000, 1_000_000
RACES = ["A", "B", "C", "D", "E", "F"]


def applicants(n_rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    merit = rng.normal(size=n_rows)
    return pl.DataFrame(
        {
            "applicant": "A" + pl.int_range(n_rows, eager=True).cast(pl.String),
            "sex": rng.choice(["F", "M"], n_rows),
            "race": rng.choice(RACES, n_rows, p=[0.55, 0.2, 0.15, 0.08, 0.015, 0.005]),
            "site": rng.choice(list("abcdefghijkl"), n_rows),
            "years": rng.poisson(6, n_rows),
            "score": merit + rng.normal(size=n_rows),
            "stayed": merit > -0.5,
        }
    )


def seconds(path: Path, **settings: object) -> float:
    """From the file to the page."""
    began = time.process_time()
    fairsift.audit(path, sensitive=["sex", "race"], prediction="score", **settings).to_html()
    return round(time.process_time() - began, 2)


def main() -> None:
    cases = {
        "decisions alone": {"approved": ">=0.5"},
        "scores and outcomes": {"approval_rate": 0.4, "target": "stayed", "favourable": True},
    }
    results: dict[str, dict[str, float]] = {name: {} for name in cases}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "applicants.csv")
        applicants(20_000).write_csv(path)
        seconds(path, **cases["decisions alone"])  # Imports and compiling are no part of growth.
        for size in SIZES:
            applicants(size).write_csv(path)
            for name, settings in cases.items():
                results[name][str(size)] = seconds(path, **settings)
    for name, (small, large) in ((name, each.values()) for name, each in results.items()):
        print(f"{name}: {small} and {large} CPU seconds, {large / small:.1f} times as long")
    write_results(RESULTS / "audit_scale.json", results)


if __name__ == "__main__":
    main()
