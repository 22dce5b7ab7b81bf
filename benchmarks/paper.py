"""Write the tables of docs/findings.md from the stored results of the paper's study."""

import json
import subprocess
import sys
from typing import Any

from benchmarks.pages import RESULTS, fill_page, markdown_table

METHODS = {"all-features": "all features", "forward": "forward selection", "lgaffs": "LGAFFS"}
MEASURES = {
    "gmean": "G-mean",
    "discrimination_score": "Demographic parity",
    "consistency": "Consistency",
    "fpr_balance": "Predictive equality",
    "fnr_balance": "Equal opportunity",
}
THEIR_CORRELATIONS = {
    ("discrimination_score", "fnr_balance"): 0.71,
    ("consistency", "fpr_balance"): -0.59,
    ("consistency", "fnr_balance"): 0.42,
    ("discrimination_score", "consistency"): 0.24,
    ("discrimination_score", "fpr_balance"): 0.08,
    ("fpr_balance", "fnr_balance"): 0.02,
}


def _wins(comparisons: list[dict[str, Any]]) -> str:
    cells = {
        (
            each["measure"],
            each["against"],
        ): f"{each['wins']} of {each['pairs']} (p = {each['p']:.3f})"
        for each in comparisons
        if each["basis"] == "mean"
    }
    rivals = "all-features", "forward"
    rows = ([name, *(cells[key, each] for each in rivals)] for key, name in MEASURES.items())
    return markdown_table(["Measure", *(f"LGAFFS beats {METHODS[each]}" for each in rivals)], rows)


def _pairs(pairs: list[dict[str, Any]]) -> str:
    def row(pair: dict[str, Any]) -> list[str]:
        before, after = (pair["methods"][name]["mean"] for name in ("all-features", "lgaffs"))
        name = f"{pair['dataset']}, `{pair['attribute']}`"
        if not pair["complete"]:
            name += f", {len(pair['folds'])} of {pair['outer_folds']} folds"
        return [name, *(f"{after[key] - before[key]:+.3f}" for key in MEASURES)]

    return markdown_table(["Pair", *MEASURES.values()], map(row, pairs))


def _correlations(correlations: list[dict[str, Any]]) -> str:
    ours = {
        (each["first"], each["second"]): each["r"]
        for each in correlations
        if (each["method"], each["basis"]) == ("lgaffs", "mean")
    }
    rows = (
        [" and ".join(map(MEASURES.get, keys)).capitalize(), f"{theirs:.2f}", f"{ours[keys]:.2f}"]
        for keys, theirs in THEIR_CORRELATIONS.items()
    )
    return markdown_table(["Correlation over the pairs", "The paper", "Ours"], rows)


def main() -> None:
    command = [sys.executable, "-m", "fairsift", "study", "paper", "--report-only", "--json"]
    study = json.loads(subprocess.check_output([*command, "--out", RESULTS / "paper-study"]))
    parts = {
        "wins": _wins(study["comparisons"]),
        "pairs": _pairs(study["pairs"]),
        "correlations": _correlations(study["correlations"]),
    }
    fill_page("findings.md", parts)
    print(*parts.values(), sep="\n\n")


if __name__ == "__main__":
    main()
