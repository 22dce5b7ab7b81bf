"""Summarising a study's stored results in the one document from which all its outputs are made."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations, product
from typing import Any

from fairsift._config.settings import STRATEGIES
from fairsift._documents.storage import plain
from fairsift._documents.study import BASES, COSTS, STUDY_FORMAT, StudyDocument
from fairsift._errors import Notice
from fairsift._measures import FAIRNESS_MEASURES, GROUP_MEASURES, MEASURES
from fairsift._study.folder import Results
from fairsift._study.part import Part
from fairsift._study.records import FoldRecord, scores_of
from fairsift._study.spec import Study
from fairsift._study.statistics import (
    correlation,
    mean_scores,
    pooled_groups,
    scores_from_counts,
    tally,
)

Entry = dict[str, Any]


def summarise(
    study: Study,
    stored: Mapping[str, Results],
    notices: Iterable[Notice] = (),
    *,
    interrupted: bool = False,
) -> StudyDocument:
    """Build the study's document. `stored` is by data set, and may omit those without results."""
    pairs = [
        _pair(study, dataset, attribute, stored.get(dataset))
        for dataset, recipe in study.datasets.items()
        for attribute in recipe.sensitive
    ]
    warnings = [*notices, *(n for results in stored.values() for n in _notices(results))]
    if len({method.judge.identity for method in study.methods.values()}) > 1:
        message = (
            "The methods are judged with different learners, so their scores differ by more than "
            "their columns. To compare the columns alone, give the study a [judge]."
        )
        warnings.append(Notice("different_judges", None, message))
    document = {
        "format_version": STUDY_FORMAT,
        "title": study.title,
        "complete": all(pair["complete"] for pair in pairs),
        "interrupted": interrupted,
        "settings": {
            key: getattr(study, key)
            for key in ("seed", "outer_folds", "keep_sensitive", "scale_neighbours")
        },
        "methods": [
            {"name": name, "selection": method.description(), "judge": method.judge.identity}
            for name, method in study.methods.items()
        ],
        "datasets": [
            {"name": name, "note": recipe.note, "test_file": recipe.test and recipe.test.file}
            for name, recipe in study.datasets.items()
        ],
        "pairs": pairs,
        "comparisons": list(_comparisons(study, pairs)),
        "correlations": list(_correlations(study, pairs)),
        "warnings": [asdict(notice) for notice in warnings],
    }
    return plain(document)


def _pair(study: Study, dataset: str, attribute: str, results: Results | None) -> Entry:
    """Summarise one pair, over the folds that all of its started methods have finished."""
    methods: dict[str, Entry] = {}
    folds: list[int] = []
    if results:
        begun = results.comparable(attribute)
        for name, records in begun.items():
            stored = pooled.verdicts if (pooled := results.pooled(records)) else {}
            rivals = {each.against for each in study.comparisons if each.method == name}
            keys = {other: begun[other][0].rival_key for other in begun if other in rivals}
            verdicts = {other: stored[key] for other, key in keys.items() if key in stored}
            methods[name] = _method(records, results) | {"verdicts": verdicts}
            folds = [record.fold for record in records]
    planned = Part().folds(study, dataset)
    return {
        "dataset": dataset,
        "attribute": attribute,
        "folds": folds,
        "outer_folds": study.n_folds(dataset),
        "complete": len(methods) == len(study.methods) and set(planned) <= set(folds),
        "methods": methods,
    }


def _method(records: list[FoldRecord], results: Results) -> Entry:
    """Summarise one method on one pair: mean and pooled scores, costs, groups and folds."""
    selections = [record.selection for record in records]
    sizes = [len(s.columns) if s.columns else s.candidates for s in selections]
    weights, rates = pooled_groups(records)
    return {
        "mean": mean_scores(records)._asdict(),
        "pooled": scores_from_counts(records, results.pooled(records))._asdict(),
        "columns": sum(sizes) / len(sizes),
        "candidates": selections[0].candidates,
        **{cost: round(sum(getattr(s, cost) for s in selections), 2) for cost in COSTS},
        "groups": [
            {"group": group, "weight": weights[i]}
            | {measure.rate: rates[key][i] for key, measure in GROUP_MEASURES.items()}
            for i, group in enumerate(records[0].held_out.groups)
        ],
        "folds": [
            {
                "fold": record.fold,
                "selected": record.selection.columns,
                "scores": scores_of(record.held_out.scores)._asdict(),
                **{cost: getattr(record.selection, cost) for cost in COSTS},
            }
            for record in records
        ],
    }


def _comparisons(study: Study, pairs: Sequence[Entry]) -> Iterator[Entry]:
    """Yield the wins and the Wilcoxon test over the pairs, by comparison, basis and measure."""
    for compared, basis, measure in product(study.comparisons, BASES, MEASURES):
        names = compared.method, compared.against
        both = [pair["methods"] for pair in pairs if set(names) <= set(pair["methods"])]
        sides = ([methods[name][basis][measure] for methods in both] for name in names)
        yield {**dict(compared), "basis": basis, "measure": measure, **tally(*sides)._asdict()}


def _correlations(study: Study, pairs: Sequence[Entry]) -> Iterator[Entry]:
    """Yield Pearson's r over the pairs between each two fairness measures, by method and basis."""
    for name, basis, measures in product(study.methods, BASES, combinations(FAIRNESS_MEASURES, 2)):
        scores = [pair["methods"][name][basis] for pair in pairs if name in pair["methods"]]
        found = correlation(*([each[measure] for each in scores] for measure in measures))
        first, second = measures
        yield {"method": name, "basis": basis, "first": first, "second": second, **found._asdict()}


def _notices(results: Results) -> Iterator[Notice]:
    """Warn of results from other settings or from an earlier strategy, and of undefined scores."""
    dataset = results.dataset
    if count := results.count_foreign():
        message = (
            f"{dataset}: results of other data, settings or versions are stored too ({count:,}). "
            "They are kept, and not used."
        )
        yield Notice("other_results", None, message)
    for name, method in results.study.methods.items():
        revision = STRATEGIES[method.settings.search.strategy].revision if method.settings else 1
        pairs = results.study.datasets[dataset].sensitive
        folds = [record for each in pairs for record in results.selected(each, name).values()]
        if count := sum(record.selection.revision < revision for record in folds):
            message = (
                f"{dataset}: {count} of the {len(folds)} results of {name} are from an earlier "
                "version of its strategy. To search those again, use another --out."
            )
            yield Notice("earlier_strategy", None, message)
    for attribute in results.study.datasets[dataset].sensitive:
        records = next(iter(results.comparable(attribute).values()), [])
        by_fold = [scores_of(record.held_out.scores)._asdict() for record in records]
        for measure in MEASURES:
            if count := sum(math.isnan(scores[measure]) for scores in by_fold):
                message = (
                    f"{dataset}, {attribute}: {measure} is undefined in {count} of "
                    f"{len(records)} folds, which its mean leaves out."
                )
                yield Notice("undefined_rate", None, message)
