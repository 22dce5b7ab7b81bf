"""Work out what the results file lacks, and write the tables of docs/comparison.md."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.pages import DATA_DIR, RESULTS, fill_page, read_results, write_results
from benchmarks.strategies.generated import GENERATED, SEEDS, generated_pair, offers_the_group
from benchmarks.strategies.methods import WITHOUT_SEARCH, searched, with_columns
from benchmarks.strategies.tables import (
    BLIND,
    INNER_FOLDS,
    OURS,
    Pairs,
    against_blind,
    against_each,
    by_pair,
    by_time,
)
from fairsift._study.folder import stored_selections
from fairsift._study.judging import pooled_scores
from fairsift._study.pairs import OuterFold, Pair, load_pairs
from fairsift._study.part import Part
from fairsift._study.records import Selection
from fairsift._study.spec import Study, load_study

DEVELOPED_ON = ("german", "maths", "portuguese", "compas")
ON_GENERATED = (OURS, "random", "all features", BLIND)


def _scores(pair: Pair, decisions: Sequence[Any]) -> dict[str, Any]:
    return pooled_scores(pair, dict(enumerate(decisions, start=1)))._asdict()


def _judged(pair: Pair, folds: list[OuterFold], selections: list[Selection]) -> dict[str, Any]:
    decisions = [with_columns(f, s.columns) for f, s in zip(folds, selections, strict=True)]
    return _scores(pair, decisions) | {
        "kept": [len(selection.columns or ()) for selection in selections],
        # A subset counts again each time that it is scored on fresh folds.
        "evaluations": [max(s.evaluations, s.fitted // INNER_FOLDS) for s in selections],
        "fitted": sum(selection.fitted for selection in selections),
        "cpu_seconds": round(sum(selection.cpu_seconds for selection in selections), 1),
    }


def _measure(
    study: Study, method: str, pair: Pair, known: dict[str, Any], options: argparse.Namespace
) -> dict[str, Any] | None:
    is_real = pair.dataset != GENERATED
    if not is_real and method not in ON_GENERATED:
        return None
    numbers = Part().folds(study, pair.dataset) if is_real else [1]
    folds = [pair.fold(number) for number in numbers]
    if method in WITHOUT_SEARCH:
        return _scores(pair, [WITHOUT_SEARCH[method](fold) for fold in folds])
    if method == "lgaffs":
        stored = stored_selections(study, pair, method, options.paper_study, options.data_dir)
        if not stored.keys() >= set(numbers):
            return None
        return _judged(pair, folds, [stored[number].selection for number in numbers])
    budgets = known[OURS]["evaluations"] if method == "random" else [None] * len(folds)
    selections = [searched(f, method, n, options.jobs) for f, n in zip(folds, budgets, strict=True)]
    return _judged(pair, folds, selections)


def _pairs(study: Study, dataset: str, data_dir: Path) -> Iterable[Pair]:
    if dataset == GENERATED:
        return map(generated_pair, SEEDS)
    return load_pairs(study, dataset, data_dir).values()


def main() -> None:
    study = load_study("paper")
    datasets = [*study.datasets, GENERATED]
    methods = [OURS, "lgaffs", "random", *WITHOUT_SEARCH]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=DATA_DIR)
    parser.add_argument("--results", type=Path, default=RESULTS / "strategies.json")
    parser.add_argument("--paper-study", type=Path, default=RESULTS / "paper-study")
    parser.add_argument("--datasets", nargs="*", choices=datasets, default=datasets)
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    results = read_results(options.results)
    for dataset in options.datasets:
        for pair in _pairs(study, dataset, options.data_dir):
            known = results.setdefault(f"{dataset} {pair.attribute}", {})
            for method in options.methods:
                if method not in known and (found := _measure(study, method, pair, known, options)):
                    print(dataset, pair.attribute, method, file=sys.stderr)
                    known[method] = found
                    write_results(options.results, results)

    def of(wanted: Iterable[str]) -> Pairs:
        return {
            name: {method: known[method] for method in methods if method in known}
            for dataset in wanted
            for name, known in results.items()
            if name.split()[0] == dataset
        }

    generated = of([GENERATED])
    blind = {k: v for k, v in generated.items() if not offers_the_group(int(k.split()[1]))}
    real, developed = of(study.datasets), of(DEVELOPED_ON)
    unseen = {name: pair for name, pair in real.items() if name not in developed}
    tables = {
        "baseline": against_blind({"all": real, "development": developed, "untouched": unseen}),
        "all": against_each(real),
        "developed": against_each(developed),
        "unseen": against_each(unseen),
        "pairs": by_pair(real),
        "times": by_time(real),
        "generated": against_each(generated),
        "blind": against_each(blind, without=BLIND),
    }
    fill_page("comparison.md", tables)
    print(tables["baseline"], tables["all"], sep="\n\n")


if __name__ == "__main__":
    main()
