"""The stored measurements as the tables and the picture of docs/speed.md."""

from typing import Any

from benchmarks.pages import DOCS, fill_page, markdown_table
from benchmarks.scale.costs import CASES

_NAMES = {"coverage": "Public coverage", "mobility": "Mobility", "generated": "Generated"}
_HEADER = "Table", "Rows", "CPU seconds", "In single fits", "Peak GiB"


def _costs(results: dict[str, Any]) -> list[tuple[str, str, int, dict[str, float]]]:
    return sorted(
        (learner, name, rows, results[key])
        for name, rows, learner in CASES
        if (key := f"{name} {rows} {learner}") in results
    )


def _cost_row(learner: str, name: str, rows: int, cost: dict[str, float]) -> list[str]:
    seconds = cost["seconds"]
    return [
        _NAMES[name] + (", with LightGBM and weights" if learner == "lightgbm" else ""),
        f"{rows:,}",
        f"{seconds:.0f}" if seconds >= 10 else f"{seconds:.1f}",
        f"{seconds / cost['fit_seconds']:.1f}",
        f"{cost['gib']:.1f}",
    ]


def write_page(results: dict[str, Any]) -> None:
    costs = _costs(results)
    table = markdown_table(_HEADER, [_cost_row(*each) for each in costs])
    print(table)
    fill_page("speed.md", {"scale": table})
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
