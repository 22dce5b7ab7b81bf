"""The tables and the plot of docs/speed.md."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.pages import DOCS, fill_page, markdown_table
from benchmarks.speed.cases import SETS

# A peer counts if its G-mean is no further than this below scikit-learn's.
EQUAL_ACCURACY = 0.01
N_FOLDS = 3


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"
    if seconds < 120:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def fastest_peer(engines: dict[str, Any]) -> str:
    floor = engines["scikit-learn"]["gmean"] - EQUAL_ACCURACY
    peers = [
        name for name, r in engines.items() if name != "fairsift" and r.get("gmean", 0) >= floor
    ]
    return min(peers, key=lambda name: engines[name]["seconds"])


def _loop_search(results: dict[str, Any], name: str) -> float:
    return results[f"search/{name}"]["evaluations"] * results[f"loop/{name}"]


def _ideal_search(results: dict[str, Any], name: str) -> float:
    """As if scikit-learn's time on one thread were shared perfectly between the cores."""
    fits = N_FOLDS * results[f"search/{name}"]["evaluations"]
    return fits * results[f"subset/{name}"]["scikit-learn"]["seconds"] / results["machine"]["cores"]


def _ratios(results: dict[str, Any], name: str) -> list[float]:
    engines, classifier = results[f"subset/{name}"], results[f"classifier/{name}"]
    return [
        engines["scikit-learn"]["seconds"] / engines["fairsift"]["seconds"],
        engines[fastest_peer(engines)]["seconds"] / engines["fairsift"]["seconds"],
        _loop_search(results, name) / results[f"search/{name}"]["seconds"],
        _ideal_search(results, name) / results[f"search/{name}"]["seconds"],
        classifier["scikit-learn"] / classifier["fairsift"],
    ]


def _main_table(results: dict[str, Any]) -> str:
    def column(name: str) -> list[str]:
        engines, search = results[f"subset/{name}"], results[f"search/{name}"]
        peer = fastest_peer(engines)
        shown = [engines[engine] for engine in ("fairsift", "scikit-learn", peer)]
        cut_short = search["generations_run"] < 50
        return [
            f"{search['rows']:,}",
            *(f"{duration(one['seconds'])} ({one['gmean']:.3f})" for one in shown),
            peer.removeprefix("scikit-learn-"),
            " / ".join(f"{one['peak_mib']:.0f}" for one in shown),
            duration(search["seconds"]) + (f" (from {search['generations_run']})" * cut_short),
            duration(_loop_search(results, name)),
            *(f"**{ratio:.1f}×**" for ratio in _ratios(results, name)),  # noqa: RUF001
        ]

    labels = [
        "Training rows",
        "One subset (G-mean): fairsift",
        "One subset (G-mean): scikit-learn",
        "One subset (G-mean): fastest peer",
        "Fastest peer",
        "Peak MiB of those three",
        "Whole search: fairsift",
        "Whole search: scikit-learn, extrapolated",
        "One subset, over scikit-learn",
        "One subset, over the fastest peer",
        "Whole search, over scikit-learn",
        "The same, if scikit-learn scaled perfectly",
        "`ForestClassifier`, over scikit-learn",
    ]
    ratios = zip(*(_ratios(results, name) for name in SETS), strict=True)
    means = [""] * 8 + [f"**{geometric_mean(row):.1f}×**" for row in ratios]  # noqa: RUF001
    rows = zip(labels, *map(column, SETS), means, strict=True)
    return markdown_table(["", *SETS.values(), "Geometric mean"], rows)


def _accuracy_table(results: dict[str, Any]) -> str:
    def row(name: str) -> list[str]:
        found = results[f"accuracy/{name}"]
        figures, gmean = found["figures"].values(), found["figures"]["gmean"]
        inside = sum(f["lowest"] - 1e-12 <= f["ours"] <= f["highest"] + 1e-12 for f in figures)
        return [
            SETS[name],
            f"{found['agreement_with_scikit_learn']:.3f}",
            f"{found['agreement_of_its_seeds']:.3f}",
            f"{gmean['ours']:.3f}",
            f"{gmean['lowest']:.3f} to {gmean['highest']:.3f}",
            f"{inside} of {len(figures)}",
        ]

    header = ["", "We agree with it", "Its seeds agree", "Our G-mean", "Its range", "In its range"]
    return markdown_table(header, map(row, SETS))


def _overhead_table(results: dict[str, Any]) -> str:
    start = results["start-up"]
    threads = {key[8:]: r["1"] / r["2"] for key, r in results.items() if key.startswith("threads/")}
    rows = [
        *([f"Two threads over one, {SETS[n]}", f"{r:.2f}×"] for n, r in threads.items()),  # noqa: RUF001
        ["CPU outside the kernel, German", f"{results['search/german']['outside_kernel']:.1%}"],
        ["`fairsift --help`", duration(start["help"])],
        ["First score, cold cache, German", duration(start["german_cold"])],
        *(
            [f"First score, warm cache, {SETS[name]}", duration(start[f"{name}_warm"])]
            for name in ("german", "adult", "credit")
        ),
    ]
    return markdown_table(["", "Measured"], rows)


def _growth_table(results: dict[str, Any]) -> str:
    rows = (
        [
            *(f"{size:,}" for size in one["shape"]),
            *(duration(one[f"{part}_seconds"]) for part in ("tree", "neighbour", "command")),
            f"{one['command_peak_mib']:,.0f}",
        ]
        for key, pair in results.items()
        if key.startswith("growth/")
        for one in pair
    )
    header = ["Rows", "Columns", "Most levels", "One tree", "Neighbours", "Command", "Peak MiB"]
    return markdown_table(header, rows)


def machine_line(results: dict[str, Any]) -> str:
    machine = results["machine"]
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    return f"Measured on {machine['cores']} cores of an {machine['processor']} with {versions}."


def _plot(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.subplots()
    styles = [
        ("fairsift", "o", "#0b5cad"),
        ("fastest peer", "s", "#c76b00"),
        ("scikit-learn", "^", "#555"),
    ]
    for label, marker, colour in styles:
        by_set = (results[f"subset/{name}"] for name in SETS)
        times = [
            e[fastest_peer(e) if label == "fastest peer" else label]["seconds"] for e in by_set
        ]
        axes.plot([1000 * t for t in times], list(SETS.values()), marker, color=colour, label=label)
    for place, name in enumerate(SETS):
        at = 1000 * results[f"subset/{name}"]["fairsift"]["seconds"], place
        text = f"{_ratios(results, name)[0]:.0f}×"  # noqa: RUF001
        axes.annotate(text, at, (-8, 0), textcoords="offset points", ha="right", va="center")
    axes.set(xscale="log", xlabel="Milliseconds to score one subset on one fold and one thread")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0.1, y=0.1)
    axes.invert_yaxis()
    axes.grid(axis="y", color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=120)


def write_page(results: dict[str, Any]) -> str:
    """Write the plot and the tables, and give the main one."""
    _plot(results, DOCS / "images" / "speed.png")
    parts = {
        "machine": machine_line(results),
        "peers": _main_table(results),
        "accuracy": _accuracy_table(results),
        "overhead": _overhead_table(results),
        "growth": _growth_table(results),
    }
    fill_page("speed.md", parts)
    return parts["peers"]
