"""The tables and the plot of docs/speed.md."""

from pathlib import Path
from statistics import fmean, geometric_mean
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


def leads(engines: dict[str, Any]) -> list[float]:
    """Over scikit-learn, and over the fastest peer."""
    peers = "scikit-learn", fastest_peer(engines)
    return [engines[peer]["seconds"] / engines["fairsift"]["seconds"] for peer in peers]


def _main_table(results: dict[str, Any]) -> str:
    by_set = {name: leads(results[f"subset/{name}"]) for name in SETS}
    rows = [
        [
            SETS[name],
            f"{results[f'search/{name}']['rows']:,}",
            *(f"{lead:.1f}" for lead in each),
            duration(results[f"search/{name}"]["seconds"]),
            duration(_loop_search(results, name)),
        ]
        for name, each in by_set.items()
    ]
    means = (f"**{geometric_mean(each):.1f}**" for each in zip(*by_set.values(), strict=True))
    header = ["Data set", "Rows", "Times as fast as scikit-learn", "As the fastest peer"]
    header += ["A whole `lgaffs` search", "The same with scikit-learn"]
    return markdown_table(header, [*rows, ["Geometric mean", "", *means, "", ""]])


def _further_leads(results: dict[str, Any]) -> str:
    ideal = (_ideal_search(results, name) / results[f"search/{name}"]["seconds"] for name in SETS)
    classifiers = (results[f"classifier/{name}"] for name in SETS)
    fitting = (each["scikit-learn"] / each["fairsift"] for each in classifiers)
    return (
        f"If scikit-learn used all cores perfectly, our searches would be "
        f"{geometric_mean(ideal):.0f} times as fast. A plain fit and prediction of "
        f"`ForestClassifier` is {geometric_mean(fitting):.1f} times as fast as scikit-learn's."
    )


def _agreement(results: dict[str, Any]) -> str:
    found = [results[f"accuracy/{name}"] for name in SETS]
    ours = fmean(each["agreement_with_scikit_learn"] for each in found)
    own = fmean(each["agreement_of_its_seeds"] for each in found)
    figures = [figure for each in found for figure in each["figures"].values()]
    inside = sum(f["lowest"] - 1e-12 <= f["ours"] <= f["highest"] + 1e-12 for f in figures)
    return (
        f"Our forest agrees with scikit-learn's on {ours:.1%} of decisions, and two of "
        f"scikit-learn's seeds agree on {own:.1%}. Of our {len(figures)} G-means and group rates, "
        f"{inside} lie within the range of its eight seeds."
    )


def _overhead(results: dict[str, Any]) -> str:
    start = results["start-up"]
    threads = [each["1"] / each["2"] for key, each in results.items() if key.startswith("threads/")]
    return (
        f"Two threads are {min(threads):.1f} to {max(threads):.1f} times as fast as one. "
        f"`fairsift --help` takes {duration(start['help'])}. On German Credit, the first score "
        f"comes after {duration(start['german_warm'])}, or after "
        f"{duration(start['german_cold'])} if the forest has still to be compiled."
    )


def _growth(results: dict[str, Any]) -> str:
    def factor(direction: str) -> str:
        small, large = (each["tree_seconds"] for each in results[f"growth/{direction}"])
        return f"{large / small:.1f}"

    return (
        f"One tree takes {factor('rows')} times as long with ten times the rows, "
        f"{factor('columns')} times with ten times the columns, and {factor('levels')} times "
        "with ten times the levels in a category."
    )


def _machine_line(results: dict[str, Any]) -> str:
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
        text = f"{leads(results[f'subset/{name}'])[0]:.0f}×"  # noqa: RUF001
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
        "machine": _machine_line(results),
        "peers": _main_table(results),
        "further": _further_leads(results),
        "accuracy": _agreement(results),
        "overhead": _overhead(results),
        "growth": _growth(results),
    }
    fill_page("speed.md", parts)
    return parts["peers"]
