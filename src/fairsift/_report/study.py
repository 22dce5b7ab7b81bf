"""A study's document as the tables and sentences that the terminal and the page share."""

import math
from collections.abc import Sequence
from itertools import groupby

from fairsift._documents.study import (
    ALPHA,
    FEWEST_TO_TEST,
    MeasureCorrelation,
    MethodComparison,
    PairResult,
    StudyDocument,
)
from fairsift._measures import MOST_PAIRS

BASIS_NAMES = {"mean": "mean over folds", "pooled": "pooled held-out predictions"}
CAVEATS = (
    "Pairs of one data set share their rows, so they are not independent, and the tests are more "
    f"confident than they should be. Each is two-sided at {ALPHA}, with no correction for their "
    "number. Fewer than six untied pairs can never be significant.",
    "On a small fold, chance alone opens wide gaps between groups. Pooled scores suffer less from "
    "that than means over folds do.",
    f"On more than {math.isqrt(MOST_PAIRS):,} rows, consistency is the mean over a seeded sample "
    "of them.",
)


def coverage(document: StudyDocument) -> list[str]:
    """Which pairs and folds the results rest on: a headline, then whatever is not whole."""
    pairs = document["pairs"]
    begun = sum(bool(pair["methods"]) for pair in pairs)
    count = "1 pair" if len(pairs) == 1 else f"{len(pairs)} pairs"
    names = [method["name"] for method in document["methods"]]
    lines = []
    for dataset, own in groupby(pairs, lambda pair: pair["dataset"]):
        lacks = {pair["attribute"]: _lack(pair, names) for pair in own}
        if len(kinds := set(lacks.values())) == 1:
            lines += [f"{dataset}: {lack}." for lack in kinds if lack]
        else:
            lines += [f"{dataset}, {name}: {lack}." for name, lack in lacks.items() if lack]
    if not document["complete"]:
        return [f"The study is unfinished. These results rest on {begun} of {count}.", *lines]
    extent = "but not on every fold" if lines else "with every method in every fold"
    return [f"These results rest on {count}, {extent}.", *lines]


def folds_in_words(pair: PairResult) -> str:
    folds, n_folds = pair["folds"], pair["outer_folds"]
    if n_folds == 1:
        return "test file"
    if len(folds) == n_folds:
        return f"{n_folds} folds"
    return f"{'fold' if len(folds) == 1 else 'folds'} {_runs(folds)} of {n_folds}"


def _lack(pair: PairResult, names: Sequence[str]) -> str:
    if not pair["methods"]:
        return "not run"
    lacks = [f"only {folds_in_words(pair)}"] if len(pair["folds"]) < pair["outer_folds"] else []
    if absent := [name for name in names if name not in pair["methods"]]:
        lacks.append(f"without {', '.join(absent)}")
    return ", ".join(lacks)


def _runs(folds: Sequence[int]) -> str:
    if len(folds) > 1 and folds[-1] - folds[0] == len(folds) - 1:
        return f"{folds[0]}-{folds[-1]}"
    return ", ".join(map(str, folds))


def comparison_tables(
    document: StudyDocument, basis: str
) -> dict[tuple[str, str], list[MethodComparison]]:
    """A row for each measure, by the two methods. Those that share no pair are left out."""
    rows = (row for row in document["comparisons"] if row["basis"] == basis)
    tables = {
        names: list(own) for names, own in groupby(rows, lambda r: (r["method"], r["against"]))
    }
    return {names: own for names, own in tables.items() if any(row["pairs"] for row in own)}


def correlation_table(
    document: StudyDocument, basis: str
) -> dict[tuple[str, str], dict[str, MeasureCorrelation]]:
    """By the two measures, and then by method. Empty while no correlation is defined."""
    rows = [row for row in document["correlations"] if row["basis"] == basis]
    table: dict[tuple[str, str], dict[str, MeasureCorrelation]] = {}
    if any(row["r"] is not None for row in rows):
        for row in rows:
            table.setdefault((row["first"], row["second"]), {})[row["method"]] = row
    return table


def too_few_note(rows: Sequence[MethodComparison]) -> str:
    if all(map(_is_testable, rows)):
        return ""
    return (
        f"Too few pairs for a test: Wilcoxon's needs at least {FEWEST_TO_TEST} that are not tied "
        f"before any result can reach p < {ALPHA}."
    )


def _is_testable(row: MethodComparison) -> bool:
    return row["wins"] + row["losses"] >= FEWEST_TO_TEST


def p_in_words(row: MethodComparison) -> str:
    if not _is_testable(row):
        return "too few pairs"
    p = row["p"]
    return "n/a" if p is None else "<0.001" if p < 0.001 else ">0.999" if p > 0.999 else f"{p:.3f}"
