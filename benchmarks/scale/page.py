"""The stored measurements as the tables and the picture of docs/speed.md."""

from typing import Any

import numpy as np

from benchmarks.pages import DOCS, fill_page, markdown_table
from benchmarks.scale.screening import PAIRS, SEEDS

_NAMES = {"coverage": "Public coverage", "mobility": "Mobility", "generated": "Generated"}
# A process starts with its parent's peak memory, which hides that of a smaller search.
_FEWEST_FOR_MEMORY = 1_000_000
_LEARNERS = {"forest": "Default", "lightgbm": "LightGBM, columns and weights"}


def _costs(results: dict[str, Any]) -> list[tuple[str, str, int, dict[str, float]]]:
    keys = [key.split() for key in results if key.startswith("cost")]
    return sorted(
        (learner, name, int(rows), results[f"cost {name} {rows} {learner}"])
        for _, name, rows, learner in keys
    )


def _screening_rows(results: dict[str, Any]) -> list[list[str]]:
    rows, means = [], []
    for pair in PAIRS:
        runs = [
            [results.get(f"answer {pair} {seed} {on}") for on in (True, False)] for seed in SEEDS
        ]
        figures = [
            [[*run["selected"], run["seconds"]] for run in both] for both in runs if all(both)
        ]
        if figures:
            means.append(np.mean(figures, axis=0))
            rows.append([pair, str(len(figures)), *_compared(*means[-1])])
    return [*rows, ["Mean", "", *_compared(*np.mean(means, axis=0))]] if rows else []


def _compared(screened: Any, full: Any) -> list[str]:
    gaps = f"{screened[0]:.3f}", f"{full[0]:.3f}", f"{screened[0] / full[0]:.2f}"
    return [*gaps, f"{screened[1] - full[1]:+.4f}", f"{screened[2] / full[2]:.2f}"]


def write_page(results: dict[str, Any]) -> None:
    costs = [
        [
            f"{_NAMES[name]}, {rows:,} rows",
            _LEARNERS[learner],
            f"{each['seconds']:.0f}",
            f"{each['fit_seconds']:.1f}",
            f"{each['seconds'] / each['fit_seconds']:.1f}",
            f"{each['gib']:.1f}" if rows >= _FEWEST_FOR_MEMORY else "",
        ]
        for learner, name, rows, each in _costs(results)
        if rows >= 100_000
    ]
    tables = {
        "scale": markdown_table(
            ["Table", "Search", "CPU seconds", "One fit", "In fits", "Peak GiB"], costs
        ),
        "screening": markdown_table(
            [
                "Pair",
                "Seeds",
                "Gap, screened",
                "Gap, full price",
                "Ratio",
                "Change in G-mean",
                "Time, as a share",
            ],
            _screening_rows(results),
        ),
    }
    print(*tables.values(), sep="\n\n")
    fill_page("speed.md", tables)
    _draw(
        [(rows, each) for *kind, rows, each in _costs(results) if kind == ["forest", "generated"]]
    )


def _draw(costs: list[tuple[int, dict[str, float]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.8), layout="constrained")
    axes, rows = figure.subplots(), [rows for rows, _ in costs]
    labels = {
        "seconds": "A whole fairsift select",
        "fit_seconds": "One default scikit-learn forest",
    }
    for (key, label), style in zip(labels.items(), ("o-", "s--"), strict=True):
        axes.loglog(rows, [each[key] for _, each in costs], style, label=label)
    axes.set(xlabel="Rows of a generated table with 40 columns", ylabel="CPU seconds")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:,.10g}")
    axes.legend()
    figure.savefig(DOCS / "images" / "scale.png", dpi=110)
