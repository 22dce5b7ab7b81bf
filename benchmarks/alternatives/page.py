"""The stored points as the tables and the picture of docs/alternatives.md."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from benchmarks.alternatives.methods import BLIND, OURS, PEERS
from benchmarks.pages import DOCS, fill_page, markdown_table

EIGHT = (
    *("compas race!=Caucasian", "adult sex=Female", "german Age<=25", "crime blackpopulation=high"),
    *("compas sex=Female", "adult race!=White", "adult Age<=25", "credit SEX=2"),
)
LARGE_PAIRS = ("coverage DIS=1", "mobility DIS=1")
LEARNERS = {
    "lightgbm": "LightGBM",
    "monotone": "Monotone LightGBM",
    "forest": "Our forest",
    "logistic": "Logistic regression",
}
_SETS = {"all eight": EIGHT, "two large tables": LARGE_PAIRS}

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


def _change(results: Any, pairs: Sequence[str], vary: str) -> Any:
    """Of the mean gap, as a share of the blind model's, and of G-mean."""
    found = _by_pair(results, pairs, vary, lambda s: [*s[vary]["baseline"], *s[vary]["answer"]])
    if found is None:
        return "", ""
    before, gmean_before, after, gmean_after = found.mean(axis=0)
    return f"{after / before - 1:+.0%}", f"{gmean_after - gmean_before:+.3f}"


def _levers(results: Any) -> str:
    rows = [
        [
            f"`{vary}`",
            *(_change(results, pairs, vary)[0] for pairs in _SETS.values()),
            _change(results, EIGHT, vary)[1],
        ]
        for vary in ("columns", BLIND, OURS)
    ]
    header = ["`--vary`", *(f"Gap on {label}" for label in _SETS), "G-mean on all eight"]
    return markdown_table(header, rows)


def _learners(results: Any) -> str:
    rows = [
        [label, *(_change(results.get(learner, {}), EIGHT, vary)[0] for vary in (BLIND, OURS))]
        for learner, label in list(LEARNERS.items())[1:]
    ]
    return markdown_table(["Learner", "Gap with columns and influence", "With weights too"], rows)


def _against_peer(label: str, results: Any, pairs: Sequence[str], peer: str) -> list[list[str]]:
    def read(split: Split) -> list[float]:
        ours, theirs = split[OURS], split[peer]
        # A peer with one answer is met at its G-mean, and one with a frontier at ours.
        gmean = (theirs["points"][0] if len(theirs["points"]) == 1 else ours["answer"])[1]
        own = gap_at(ours["points"], gmean) if len(theirs["points"]) == 1 else ours["answer"][0]
        return [own, gap_at(theirs["points"], gmean)]

    found = _by_pair(results, pairs, peer, read)
    if found is None:
        return []
    won = np.count_nonzero(np.round(found[:, 0] - found[:, 1], 6) < 0)
    return [[label, *(f"{gap:.3f}" for gap in found.mean(axis=0)), f"{won} of {len(found)}"]]


def _several(several: dict[str, Any]) -> str:
    rows = [
        [
            f"`{vary}`",
            *(f"{before:.3f} → {after:.3f}" for before, after in found["gaps"].values()),
            f"{found['gmean'][1] - found['gmean'][0]:+.3f}",
            f"`{found['outcome']}`",
        ]
        for vary, found in sorted(several.items())
    ]
    gaps = [f"Mean gap for `{name}`" for name in next(iter(several.values()), {}).get("gaps", ())]
    return markdown_table(["`--vary`", *gaps, "Change in G-mean", "Verdict"], rows)


def write_page(results: dict[str, Any]) -> None:
    lightgbm, peers = results["lightgbm"], []
    for peer, label in product(PEERS, ("all eight", "two large tables")):
        peers += _against_peer(f"{peer}, on {label}", lightgbm, _SETS[label], peer)
    tables = {
        "blind": _levers(lightgbm),
        "learners": _learners(results),
        "peers": markdown_table(["Peer", "Our mean gap", "Its mean gap", "Ours is smaller"], peers),
        "several": _several(results.get("several", {})),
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
