"""The stored measurements as the tables and the picture of docs/speed.md."""

from typing import Any

import numpy as np

from benchmarks.pages import DOCS, fill_page, markdown_table
from benchmarks.scale.costs import CASES
from benchmarks.scale.gain import SEEDS, TABLES

_NAMES = {
    "coverage": "Public coverage",
    "mobility": "Mobility",
    "generated": "Generated",
    "rare": "Generated, rare outcome",
    "compas": "COMPAS",
    "adult": "Adult",
    "credit": "Credit default",
}
_COST_HEADER = ("Table", "Rows", "CPU seconds", "Share of the release's time", "In single fits")
_GAIN_HEADER = (
    *("Table", "Gap before", "Gap after the default search"),
    *("Gap after the release's full search", "G-mean, against the release's"),
)


def _costs(results: dict[str, Any]) -> list[tuple[str, str, int, dict[str, float]]]:
    return sorted(
        (learner, name, rows, results[key])
        for name, rows, learner in CASES
        if (key := f"cost {name} {rows} {learner}") in results
    )


def _cost_row(learner: str, name: str, rows: int, cost: dict[str, float]) -> list[str]:
    seconds, release = cost["seconds"], cost.get("release_seconds")
    return [
        _NAMES[name] + (", with LightGBM and weights" if learner == "lightgbm" else ""),
        f"{rows:,}",
        f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.1f}",
        f"{seconds / release:.2f}" if release else "",
        f"{seconds / cost['fit_seconds']:.1f}",
    ]


def _gain_row(table: str, results: dict[str, Any]) -> list[str] | None:
    def mean(checkout: str, model: str) -> Any:
        return np.mean([results[f"gain {table} {seed} {checkout}"][model] for seed in SEEDS], 0)

    try:
        now, release = mean("now", "selected"), mean("release", "selected")
    except KeyError:  # Some of its seeds are still to run.
        return None
    gaps = mean("now", "baseline")[0], now[0], release[0]
    name = f"{_NAMES[table.split()[0]]}, {TABLES[table]:,} rows"
    return [name, *(f"{gap:.3f}" for gap in gaps), f"{now[1] - release[1]:+.3f}"]


def write_page(results: dict[str, Any]) -> None:
    costs, gains = _costs(results), [_gain_row(table, results) for table in TABLES]
    tables = {
        "scale": markdown_table(_COST_HEADER, [_cost_row(*each) for each in costs]),
        "screening": markdown_table(_GAIN_HEADER, filter(None, gains)),
    }
    print(*tables.values(), sep="\n\n")
    fill_page("speed.md", tables)
    if drawn := [(rows, each) for *kind, rows, each in costs if kind == ["forest", "generated"]]:
        _draw(drawn)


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
