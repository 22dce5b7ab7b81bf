"""What each lever gains for a model of amounts, on three public tables.

    python -m benchmarks.amounts --jobs 2

A model is fitted on a third of a table's rows, changed on another third, and judged on the last.
A search for columns refits the model, so it gets the first two parts to train on.
"""

import argparse
import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairsift
from benchmarks.pages import (
    DATA_DIR,
    RESULTS,
    fill_page,
    markdown_table,
    read_results,
    write_results,
)
from benchmarks.workers import as_finished

TABLES = "Motorcycle claims", "Wages", "Mortgage rates"
METHODS = "LightGBM retune", "LightGBM influence", "LightGBM columns", "GLM retune"
SPLITS = 3


def table(name: str, data_dir: Path) -> tuple[pd.DataFrame, list[str], dict[str, Any]]:
    """Return the rows, the model's columns, and the roles."""
    folder = data_dir / "amounts"
    roles: dict[str, Any]
    if name == "Motorcycle claims":
        rows = pd.read_csv(folder / "dataOhlsson.csv").query("duration > 0")
        inputs = ["agarald", "zon", "mcklass", "fordald", "bonuskl"]
        roles = {"target": "antskad", "sensitive": "kon", "exposure": "duration"}
    elif name == "Wages":
        rows = pd.read_csv(folder / "CPS1988.csv")
        inputs = ["education", "experience", "smsa", "region", "parttime"]
        roles = {"target": "wage", "sensitive": "ethnicity"}
    else:
        rows = pd.read_csv(folder / "hmda.csv.gz").query("Race in ('Black', 'White')")
        inputs = [*rows.loc[:, "Loan Amount":"Product Type"]]
        roles = {"target": "Interest Rate", "sensitive": "Race"}
    texts = {c: "category" for c in inputs if not pd.api.types.is_numeric_dtype(rows[c])}
    rows = rows[[*inputs, *roles.values()]].dropna(subset=roles["target"]).astype(texts)
    return rows, inputs, roles | {"amount": True, "lower_is_better": name != "Wages"}


def regressor(kind: str, X: pd.DataFrame, is_count: bool, seed: int) -> Any:
    if kind == "GLM":
        texts = [*X.select_dtypes("category")]
        steps = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), texts),
            (make_pipeline(SimpleImputer(), StandardScaler()), [c for c in X if c not in texts]),
        )
        return make_pipeline(steps, PoissonRegressor(alpha=1e-6, max_iter=1000))
    from lightgbm import LGBMRegressor

    return LGBMRegressor(
        objective="poisson" if is_count else "regression",
        num_leaves=15,
        learning_rate=0.05,
        min_child_samples=100,
        random_state=seed,
        verbose=-1,
        n_jobs=1,
    )


def measure(method: str, name: str, seed: int, data_dir: Path) -> dict[str, Any]:
    (kind, lever), (rows, inputs, roles) = method.split(), table(name, data_dir)
    rows, n = rows.sample(frac=1, random_state=seed, ignore_index=True), len(rows) // 3
    model = regressor(kind, rows[inputs], "exposure" in roles, seed)
    if lever == "columns":
        data, given = rows[: 2 * n], {"learner": model}
    else:
        exposure = rows[:n][roles["exposure"]] if "exposure" in roles else np.ones(n)
        weights = {
            "poissonregressor__sample_weight" if kind == "GLM" else "sample_weight": exposure
        }
        model.fit(rows[:n][inputs], rows[:n][roles["target"]] / exposure, **weights)
        data, given = rows[n : 2 * n], {"model": model}
    with warnings.catch_warnings(action="ignore"):
        result = fairsift.select(
            data, **roles, **given, test=rows[2 * n :], vary=lever, seed=seed, jobs=1
        )
    found = result.to_dict()
    total = found["evidence"]["holdout"]["total_ratio"]
    sides = {side: found["holdout"][side] for side in ("baseline", "selected")}
    return sides | {"total_ratio": total, "outcome": result.outcome}


def summary(results: dict[str, Any]) -> str:
    """Tabulate each method's mean gaps, and the mean share of the explained deviance it lost."""

    def cell(runs: list[Any]) -> str:
        before, after = (
            np.mean([run[side]["standardised_gap"] for run in runs])
            for side in ("baseline", "selected")
        )
        kept = np.mean([r["selected"]["explained"] / r["baseline"]["explained"] for r in runs])
        return f"{before:.2f} → {after:.2f} ({after / before - 1:+.0%}), {kept - 1:+.1%}"

    lines = []
    for method in METHODS:
        runs = [[results[f"{method} | {n} | {s}"] for s in range(SPLITS)] for n in TABLES]
        whole = [run for some in runs for run in some]
        lines.append(["{}, `{}`".format(*method.split()), *map(cell, [*runs, whole])])
    return markdown_table(["Model and lever", *TABLES, "All three"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "amounts.json")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    results = read_results(options.results)
    tasks = {
        key: partial(measure, method, name, seed, options.data_dir)
        for method, name, seed in product(METHODS, TABLES, range(SPLITS))
        if (key := f"{method} | {name} | {seed}") not in results
    }
    for key, found in as_finished(tasks, options.jobs):
        results[key] = found
        print(key, file=sys.stderr)
        write_results(options.results, results)
    print(summary(results))
    fill_page("amounts.md", {"amounts": summary(results)})


if __name__ == "__main__":
    main()
