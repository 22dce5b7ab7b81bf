"""How the number of levels sways each importance method, and how fast the default one is.

python -m benchmarks.importance                  the experiment, its figures and the docs' plots
python -m benchmarks.importance --part speed     against scikit-learn; needs a quiet machine
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks import importance_plots, importance_speed
from benchmarks.pages import DATA_DIR, DOCS, RESULTS, WORK
from fairsift import FairsiftWarning
from fairsift._config.declaration import declared
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import FEWEST_OUTCOME_SHUFFLES, ImportanceOptions
from fairsift._importance.methods import forest_importances
from fairsift._importance.subject import ImportanceSettings, Subject
from fairsift._io.files.write import write_atomically
from fairsift._io.table.columns import Column, Table
from tests.support.levels import LEVELS, make_case, peer_impurity

CODINGS = ("one-hot", "integer")
PEER = "scikit-learn"
METHODS = declared(ImportanceOptions)["method"].choices
UNBIASED = tuple(method for method in METHODS if method != "impurity")
# (case, method, coding)
CELLS = [
    *(("noise", method, coding) for method in (PEER, *METHODS) for coding in CODINGS),
    *(("signal", method, "one-hot") for method in METHODS),
]


def measure(case, method, coding, run):
    """Lists of figures, each in the order of the columns."""
    codes, y = make_case(case, run)
    if method == PEER:
        return {"value": peer_impurity(codes, y, coding, run).tolist()}
    columns = tuple(
        Column(f"x{position}", "categorical", column, tuple(map(str, range(column.max() + 1))))
        for position, column in enumerate(codes.T.astype(np.int32))
    )
    subject = Subject(Table(columns), y, 2, tuple((position,) for position in range(len(columns))))
    repeats = FEWEST_OUTCOME_SHUFFLES if method == "null" else None
    settings = ImportanceSettings(method, repeats, seed=run, forest=LearnerSettings(coding=coding))
    values, reach, p_values = forest_importances(subject, settings)
    figures = {"value": values, "low": values - reach, "high": values + reach, "p_value": p_values}
    return {name: each.tolist() for name, each in figures.items() if each is not None}


def run_all(n_runs, log):
    """For each cell, its figures as [run, column]. The log lets a stopped experiment carry on."""
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    whole = [line for line in lines if line.endswith("\n")]
    done = {tuple(key): figures for key, figures in map(json.loads, whole)}
    write_atomically(log, "".join(whole))
    with log.open("a") as file:
        for run in range(n_runs):
            for key in ((*cell, run) for cell in CELLS if (*cell, run) not in done):
                done[key] = measure(*key)
                print(json.dumps([key, done[key]]), file=file, flush=True)
            print(f"Run {run + 1} of {n_runs}", file=sys.stderr)
    return {
        cell: {
            name: np.array([done[(*cell, run)][name] for run in range(n_runs)])
            for name in done[(*cell, 0)]
        }
        for cell in CELLS
    }


def level_ratios(found):
    """The mean importance of the 32-level column over that of the 2-level one."""

    def ratio(method, coding, per=1):
        means = found["noise", method, coding]["value"].mean(axis=0) / per
        return means[-1] / means[0]

    views = {
        "integer": ("integer",),
        "one-hot, summed per column": ("one-hot",),
        "one-hot, mean per dummy": ("one-hot", LEVELS),
    }
    return {
        name: {"fairsift": ratio("impurity", *view), PEER: ratio(PEER, *view)}
        for name, view in views.items()
    }


def on_noise(figures):
    """Of the noise columns. Runs are independent, so their slopes give a test of any trend."""
    noise = {name: values[:, : len(LEVELS)] for name, values in figures.items()}
    slopes = np.polyfit(LEVELS, noise["value"].T, 1)[0]
    summary = {
        "spearman_with_levels": stats.spearmanr(LEVELS, noise["value"].mean(axis=0)).statistic,
        "trend_p_value": stats.ttest_1samp(slopes, 0).pvalue,
    }
    if "low" in noise:
        summary["intervals_covering_zero"] = ((noise["low"] <= 0) & (noise["high"] >= 0)).mean()
    if "p_value" in noise:
        wrong = int((noise["p_value"] <= 0.05).any(axis=1).sum())
        summary["runs_with_a_false_discovery"] = wrong
        summary["excess_p_value"] = stats.binomtest(wrong, len(slopes), 0.05, "greater").pvalue
    return summary


def on_signal(figures):
    values = figures["value"]
    summary = {"ranked_first": int((values[:, -1] > values[:, :-1].max(axis=1)).sum())}
    if "low" in figures:
        summary["interval_above_zero"] = int((figures["low"][:, -1] > 0).sum())
    if "p_value" in figures:
        summary["discovered"] = int((figures["p_value"][:, -1] <= 0.05).sum())
    return summary | {"noise_columns": on_noise(figures)}


def summarise(found, n_runs):
    ratios = level_ratios(found)
    noise = {m: {c: on_noise(found["noise", m, c]) for c in CODINGS} for m in (PEER, *METHODS)}
    signal = {method: on_signal(found["signal", method, "one-hot"]) for method in METHODS}
    unbiased = [noise[method][coding] for method in UNBIASED for coding in CODINGS]
    checks = {
        "ratios_within_15_percent": all(
            abs(each["fairsift"] / each[PEER] - 1) <= 0.15 for each in ratios.values()
        ),
        # One test for each method and coding, and 5% between them.
        "no_trend": all(each["trend_p_value"] > 0.05 / len(unbiased) for each in unbiased),
        "zero_covered": all(each["intervals_covering_zero"] >= 0.9 for each in unbiased),
        "false_discoveries_within_chance": all(
            each["excess_p_value"] > 0.05 / len(CODINGS) for each in noise["null"].values()
        ),
        "weak_signal_first": signal[METHODS[0]]["ranked_first"] >= 0.9 * n_runs,
    }
    return {
        "runs": n_runs,
        "outcome_shuffles": FEWEST_OUTCOME_SHUFFLES,
        "level_ratios": ratios,
        "noise": noise,
        "signal": signal,
        "checks": {name: bool(passed) for name, passed in checks.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("levels", "speed"), default="levels")
    parser.add_argument("--runs", type=int, help="100 for levels, and 3 for speed")
    parser.add_argument("--out", type=Path, default=RESULTS)
    parser.add_argument("--images", type=Path, default=DOCS / "images")
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--log", type=Path, default=WORK / "importance.jsonl")
    parser.add_argument("--keep-log", action="store_true", help="keep every run's figures")
    options = parser.parse_args()
    warnings.simplefilter("ignore", FairsiftWarning)
    with threadpool_limits(1):
        if options.part == "speed":
            name, result = "importance_speed", importance_speed.run(options.data_dir, options.runs)
        else:
            n_runs, log = options.runs or 100, options.log
            found = run_all(n_runs, log)
            name, result = "importance", summarise(found, n_runs)
            importance_plots.draw(found, LEVELS, options.images)
            if not options.keep_log:
                log.unlink()
    text = json.dumps(result, indent=2) + "\n"
    write_atomically(options.out / f"{name}.json", text)
    print(text, end="")
    sys.exit(not all(result["checks"].values()))


if __name__ == "__main__":
    main()
