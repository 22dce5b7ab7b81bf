"""The stored points as the tables and the picture of docs/alternatives.md."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.alternatives.methods import BLIND, OURS, PEERS
from benchmarks.pages import DOCS, fill_page, markdown_table

DEVELOPED_ON = (
    "compas race!=Caucasian",
    "adult sex=Female",
    "german Age<=25",
    "crime blackpopulation=high",
)
CONFIRMED_ON = ("compas sex=Female", "adult race!=White", "adult Age<=25", "credit SEX=2")
LARGE_PAIRS = ("coverage DIS=1", "mobility DIS=1")
EIGHT = (*DEVELOPED_ON, *CONFIRMED_ON)
LEARNERS = {
    "lightgbm": "LightGBM",
    "monotone": "Monotone LightGBM",
    "forest": "Our forest",
    "logistic": "Logistic regression",
}
_SETS = {
    "all eight": EIGHT,
    "development four": DEVELOPED_ON,
    "other four": CONFIRMED_ON,
    "two large": LARGE_PAIRS,
}

Split = dict[str, Any]


def gap_at(points: Sequence[Sequence[float]], gmean: float) -> float:
    """Along a method's points, and level beyond their ends. No point is picked for its luck."""
    gaps, gmeans = np.array(sorted(points, key=lambda point: point[1])).T
    return float(np.interp(gmean, gmeans, gaps))


def _by_pair(results: Any, pairs: Sequence[str], needs: str, read: Callable[[Split], Any]) -> Any:
    """Each pair's mean over its splits, or None unless every pair has the method."""
    splits = [list(results.get(pair, {}).values()) for pair in pairs]
    if not all(each and all({needs, OURS} <= split.keys() for split in each) for each in splits):
        return None
    return np.array([np.mean([*map(read, each)], axis=0) for each in splits])


def _wins(ours: Any, theirs: Any) -> str:
    differences = np.round(ours - theirs, 6)
    p = f" ({wilcoxon(differences).pvalue:.3f})" if np.count_nonzero(differences) >= 6 else ""
    return f"{(differences < 0).sum()}:{(differences > 0).sum()}{p}"


def _against_blind(label: str, results: Any, pairs: Sequence[str], vary: str) -> list[list[str]]:
    found = _by_pair(
        results,
        pairs,
        vary,
        lambda s: [*s[vary]["baseline"], *s[vary]["answer"], s[vary]["cpu_seconds"]],
    )
    if found is None:
        return []
    before, gmean_before, after, gmean_after, seconds = found.mean(axis=0)
    change = f"{before:.3f} → {after:.3f} ({after / before - 1:+.0%})"
    return [
        [
            label,
            change,
            f"{gmean_after - gmean_before:+.4f}",
            _wins(found[:, 2], found[:, 0]),
            f"{seconds:.0f}",
        ]
    ]


def _against_peer(label: str, results: Any, pairs: Sequence[str], peer: str) -> list[list[str]]:
    def read(split: Split) -> list[float]:
        ours, theirs = split[OURS], split[peer]
        # A peer with one answer is met at its G-mean, and one with a frontier at ours.
        gmean = (theirs["points"][0] if len(theirs["points"]) == 1 else ours["answer"])[1]
        own = gap_at(ours["points"], gmean) if len(theirs["points"]) == 1 else ours["answer"][0]
        reaches = gmean <= max(point[1] for point in theirs["points"])
        return [
            own,
            gap_at(theirs["points"], gmean),
            reaches,
        ]

    found = _by_pair(results, pairs, peer, read)
    if found is None:
        return []
    own, other, reaches = found.mean(axis=0)
    figures = f"{own:.3f}", f"{other:.3f}", f"{own / other:.2f}", _wins(found[:, 0], found[:, 1])
    return [[label, *figures, f"{reaches:.0%}"]]


def _costs(costs: dict[str, Any]) -> str:
    def ratios(read: Callable[[Any], float]) -> list[str]:
        return [f"{read(each):.2f}" for each in costs.values()]

    rows = [
        [f"Fits with `{vary}`", *(each["searches"][vary]["fits"] for each in costs.values())]
        for vary in next(iter(costs.values()), {}).get("searches", ())
    ]
    over_peer = ratios(
        lambda c: c["searches"]["influence,weights"]["cpu_seconds"] / c["ExponentiatedGradient"]
    )
    over_release = ratios(lambda c: c["select"]["now"] / c["select"]["release"])
    rows.append(
        ["Time of a search with `influence,weights`, over `ExponentiatedGradient`'s", *over_peer]
    )
    rows.append(
        ["Time of a whole `select` with `columns,weights`, over that of `ebba242`", *over_release]
    )
    return markdown_table(["", *costs], rows)


def _several(several: dict[str, Any]) -> str:
    rows = [
        [
            f"`{vary}`",
            *(f"{before:.3f} → {after:.3f}" for before, after in found["gaps"].values()),
            f"{found['gmean'][1] - found['gmean'][0]:+.4f}",
            f"`{found['outcome']}`",
        ]
        for vary, found in sorted(several.items())
    ]
    gaps = [f"Mean gap for `{name}`" for name in next(iter(several.values()), {}).get("gaps", ())]
    return markdown_table(["Levers", *gaps, "Change in G-mean", "Verdict"], rows)


def write_page(results: dict[str, Any]) -> None:
    lightgbm, blind, learners, peers = results["lightgbm"], [], [], []
    for vary in "columns", BLIND, OURS:
        for label, pairs in _SETS.items():
            blind += _against_blind(f"`{vary}`, {label}", lightgbm, pairs, vary)
    for learner, vary in product(list(LEARNERS)[1:], (BLIND, OURS)):
        label = f"{LEARNERS[learner]}, `{vary}`"
        learners += _against_blind(label, results.get(learner, {}), EIGHT, vary)
    for peer, label in product(PEERS, ("all eight", "two large")):
        peers += _against_peer(f"{peer}, {label}", lightgbm, _SETS[label], peer)
    header = ["Mean gap", "Change in G-mean", "Pairs narrowed:widened (p)", "CPU seconds"]
    of_peers = ["Our gap", "Its gap", "Ratio", "Pairs won:lost (p)", "It reaches that G-mean"]
    tables = {
        "blind": markdown_table(["Levers and pairs", *header], blind),
        "learners": markdown_table(["Learner and levers", *header], learners),
        "peers": markdown_table(["Peer and pairs", *of_peers], peers),
        "several": _several(results.get("several", {})),
        "costs": _costs(results.get("costs", {})),
    }
    print(*tables.values(), sep="\n\n")
    fill_page("alternatives.md", tables)
    _draw(lightgbm)


def _draw(results: Any) -> None:
    from matplotlib.figure import Figure

    styles = {OURS: "o-", "OxonFair": "s--", "ExponentiatedGradient": "D", "FairGBM": "^:"}
    figure = Figure((12, 5.6), layout="constrained")
    for axes, pair in zip(figure.subplots(2, 5).flat, (*EIGHT, *LARGE_PAIRS), strict=True):
        split = results.get(pair, {}).get("0", {})
        for number, (method, style) in enumerate(styles.items()):
            if method in split:
                points = sorted(split[method]["points"], key=lambda point: point[1])
                label = "fairsift" if method == OURS else method
                axes.plot(
                    *np.transpose(points), style, color=f"C{number}", markersize=4, label=label
                )
        if OURS in split:
            axes.plot(*split[OURS]["baseline"], "k*", markersize=11, label="Blind model")
            # A peer's strictest settings give up so much accuracy that they would hide the rest.
            gmean = split[OURS]["baseline"][1]
            axes.set_ylim(gmean - 0.07, gmean + 0.025)
            axes.plot(*split[OURS]["answer"], "ko", mfc="none", markersize=11, label="Our answer")
        axes.set_title(pair, fontsize=10)
        axes.tick_params(labelsize=8)
    figure.supxlabel("Mean gap on held-out rows (smaller is better)")
    figure.supylabel("G-mean (higher is better)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    figure.savefig(DOCS / "images" / "alternatives.png", dpi=110)
