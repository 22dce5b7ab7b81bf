"""The tables of docs/comparison.md."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.pages import markdown_table
from fairsift._config.settings import SearchSettings
from fairsift._measures import GROUP_MEASURES, Scores
from fairsift._study.statistics import tally

OURS = "surrogate"
BLIND = "sensitive column dropped"
# Each method's own learner, on all the columns but the sensitive one.
BLIND_BASELINE = {
    OURS: BLIND,
    "ExponentiatedGradient, blind": BLIND,
    "CorrelationRemover, logistic": "logistic, blind",
}
EQUAL_ACCURACY = 0.01
INNER_FOLDS = SearchSettings.folds

Pairs = dict[str, dict[str, Any]]


def _gap(result: dict[str, Any]) -> float:
    return float(np.mean([1 - result[measure] for measure in GROUP_MEASURES]))


def _methods(pairs: Pairs) -> list[str]:
    return list(dict.fromkeys([OURS, *(method for pair in pairs.values() for method in pair)]))


def _record(ours: list[float], theirs: list[float]) -> str:
    found = tally(ours, theirs)
    return f"{found.wins}:{found.losses} ({found.p:.2g})" if found.pairs else "no pairs"


def _seconds_alone(pairs: Pairs, method: str) -> float:
    """The CPU time of its searches, had the pairs of a data set shared no forests."""
    by_dataset = defaultdict(list)
    for name, pair in pairs.items():
        if "fitted" in pair[method]:
            by_dataset[name.split()[0]].append(pair[method])
    return sum(
        sum(result["cpu_seconds"] for result in results)
        / sum(result["fitted"] for result in results)
        * sum(INNER_FOLDS * sum(result["evaluations"]) for result in results)
        for results in by_dataset.values()
    )


def against_each(pairs: Pairs, without: str = "") -> str:
    ran = {name: pair for name, pair in pairs.items() if OURS in pair}

    def row(method: str) -> list[Any]:
        compared = {name: pair for name, pair in ran.items() if method in pair}
        both = [(pair[OURS], pair[method]) for pair in compared.values()]
        ours, theirs = zip(*both, strict=True)
        level = [(a, b) for a, b in both if abs(a["gmean"] - b["gmean"]) <= EQUAL_ACCURACY]
        seconds = [_seconds_alone(compared, side) for side in (OURS, method)]
        return [
            method,
            len(both),
            f"{np.mean([a['gmean'] - b['gmean'] for a, b in both]):+.4f}",
            f"{np.mean(list(map(_gap, ours))):.3f} / {np.mean(list(map(_gap, theirs))):.3f}",
            *(_record([a[m] for a in ours], [b[m] for b in theirs]) for m in Scores._fields),
            _record([-_gap(a) for a, _ in level], [-_gap(b) for _, b in level]),
            f"{seconds[0] / seconds[1]:.2f}" if seconds[1] else "",
        ]

    header = ["Against", "Pairs", "Change in `gmean`", "Gap, ours / theirs"]
    header += [*(f"`{name}`" for name in Scores._fields), "Gap at equal accuracy", "Time ratio"]
    return markdown_table(
        header, (row(method) for method in _methods(ran)[1:] if method != without)
    )


def against_blind(sets: dict[str, Pairs]) -> str:
    """What each method gains over leaving the sensitive column out, on each set of pairs."""

    def rows(method: str) -> Iterator[list[Any]]:
        sides = method, BLIND_BASELINE[method]
        for name, pairs in sets.items():
            ran = [pair for pair in pairs.values() if pair.keys() >= set(sides)]
            if not ran:
                continue
            gaps = np.array([[_gap(pair[side]) for pair in ran] for side in sides])
            gmeans = np.array([[pair[side]["gmean"] for pair in ran] for side in sides])
            (gap, blind_gap), (gmean, blind_gmean) = gaps.mean(axis=1), gmeans.mean(axis=1)
            yield [
                method,
                f"{name} ({len(ran)})",
                f"{blind_gap:.3f} to {gap:.3f} ({gap / blind_gap - 1:+.0%})",
                _record(*(-gaps).tolist()),
                f"{blind_gmean:.3f} to {gmean:.3f} ({gmean - blind_gmean:+.4f})",
                _record(*gmeans.tolist()),
            ]

    header = ["Method", "Pairs", "Gap, from blind", "Smaller gap", "`gmean`, from blind"]
    body = (row for method in BLIND_BASELINE for row in rows(method))
    return markdown_table([*header, "Higher `gmean`"], body)


def by_pair(pairs: Pairs) -> str:
    def cell(result: dict[str, Any] | None) -> str:
        return f"{result['gmean']:.3f} / {_gap(result):.3f}" if result else "not run"

    methods = _methods(pairs)
    rows = ([f"`{name}`", *(cell(pair.get(m)) for m in methods)] for name, pair in pairs.items())
    return markdown_table(["Pair", *methods], rows)


def by_time(pairs: Pairs) -> str:
    def seconds(dataset: str, method: str) -> str:
        ran = {k: pair for k, pair in pairs.items() if k.split()[0] == dataset and method in pair}
        searches = sum(len(pair[method]["evaluations"]) for pair in ran.values())
        return f"{_seconds_alone(ran, method) / searches:,.0f}" if searches else "not run"

    datasets = list(dict.fromkeys(name.split()[0] for name in pairs))
    rows = ([m, *(seconds(dataset, m) for dataset in datasets)] for m in (OURS, "lgaffs"))
    return markdown_table(["CPU seconds", *datasets], rows)
