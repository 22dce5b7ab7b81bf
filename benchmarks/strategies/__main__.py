"""Work out what the results file lacks, and write the tables of docs/comparison.md."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.pages import DATA_DIR, RESULTS, fill_page, read_results, write_results
from benchmarks.strategies.methods import WITHOUT_SEARCH, searched, with_columns
from benchmarks.strategies.tables import OURS, against_each, by_pair
from fairsift._study.folder import stored_selections
from fairsift._study.judging import pooled_scores
from fairsift._study.pairs import OuterFold, Pair, load_pairs
from fairsift._study.records import Selection
from fairsift._study.spec import load_study

DEVELOPED_ON = ("german", "maths", "compas")
FIRST_FOLDS = {"credit": 2}
INNER_FOLDS = 3


def _scores(pair: Pair, decisions: Sequence[Any]) -> dict[str, Any]:
    return pooled_scores(pair, dict(enumerate(decisions, start=1)))._asdict()


def _judged(pair: Pair, folds: list[OuterFold], selections: list[Selection]) -> dict[str, Any]:
    decisions = [with_columns(f, s.columns) for f, s in zip(folds, selections, strict=True)]
    # The study's searches share forests, so their time is scaled to that of fitting them all.
    seconds = sum(s.cpu_seconds for s in selections) / max(1, sum(s.fitted for s in selections))
    evaluations = [selection.evaluations for selection in selections]
    return _scores(pair, decisions) | {
        "evaluations": evaluations,
        "cpu_seconds": round(seconds * INNER_FOLDS * sum(evaluations), 1),
    }


def _measure(
    method: str, pair: Pair, known: dict[str, Any], options: argparse.Namespace
) -> dict[str, Any] | None:
    numbers = range(1, FIRST_FOLDS.get(pair.dataset, len(pair.splits)) + 1)
    folds = [pair.fold(number) for number in numbers]
    if method in WITHOUT_SEARCH:
        return _scores(pair, [WITHOUT_SEARCH[method](fold) for fold in folds])
    if method == "lgaffs":
        study = load_study("paper")
        stored = stored_selections(study, pair, method, options.paper_study, options.data_dir)
        if not stored.keys() >= set(numbers):
            return None
        return _judged(pair, folds, [stored[number].selection for number in numbers])
    budgets = known[OURS]["evaluations"] if method == "random" else [None] * len(folds)
    selections = [searched(f, method, n, options.jobs) for f, n in zip(folds, budgets, strict=True)]
    return _judged(pair, folds, selections)


def main() -> None:
    study = load_study("paper")
    methods = [OURS, "lgaffs", "random", *WITHOUT_SEARCH]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "strategies.json")
    parser.add_argument("--paper-study", type=Path, default=RESULTS / "paper-study")
    parser.add_argument("--datasets", nargs="*", choices=study.datasets, default=study.datasets)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    results = read_results(options.results)
    for dataset in options.datasets:
        for attribute, pair in load_pairs(study, dataset, options.data_dir).items():
            known = results.setdefault(f"{dataset} {attribute}", {})
            for method in options.methods:
                if method not in known and (found := _measure(method, pair, known, options)):
                    print(dataset, attribute, method, file=sys.stderr)
                    known[method] = found
                    write_results(options.results, results)
    unseen = {name: pair for name, pair in results.items() if name.split()[0] not in DEVELOPED_ON}
    tables = {
        "all": against_each(results),
        "unseen": against_each(unseen),
        "pairs": by_pair(results),
    }
    fill_page("comparison.md", tables)
    print(tables["all"])


if __name__ == "__main__":
    main()
