"""Planning and running a study's missing results, and storing each as it arrives."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from fairsift._checks.columns import column_notices
from fairsift._data.uninformative import useless_columns
from fairsift._errors import Notice
from fairsift._io.table.columns import Table
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.dask_worker import stop_if_abandoned
from fairsift._parallel.threads import POLL_SECONDS, interruptibly
from fairsift._study.folder import LOGS, Results
from fairsift._study.folds import FoldTask, Unit, log_folder, run_fold
from fairsift._study.judging import held_out_model, scores_and_outcomes
from fairsift._study.pairs import Pair, load_pairs, under_key
from fairsift._study.part import Part
from fairsift._study.records import FoldRecord, PooledRecord, stored_score
from fairsift._study.spec import Study
from fairsift._verdict.judge import ScoredModel


@dataclass(frozen=True)
class Work:
    """The folds that remain to be run for one data set."""

    results: Results
    pairs: Mapping[str, Pair]
    tasks: tuple[FoldTask, ...]
    logs: Path
    notices: Sequence[Notice]


def plan(
    study: Study, part: Part, out: Path, data_dir: Path | None = None, jobs: int = 1
) -> list[Work]:
    """List the work that the folder's stored results do not cover.

    It reads all the data that is needed, so that a mistake shows at once and not hours later.
    """
    planned = []
    for dataset, attributes in part.pairs(study).items():
        results = Results(study, dataset, out, data_dir)
        wanted = [(a, m) for a in attributes for m in part.method_names(study)]
        lacking = {
            fold: units
            for fold in part.folds(study, dataset)
            if (units := [unit for unit in wanted if fold not in results.judged(*unit)])
        }
        if lacking:
            pairs = checked_pairs(results, data_dir)
            tasks = [
                FoldTask(fold, _units(results, pairs, fold, units), jobs, out / LOGS)
                for fold, units in lacking.items()
            ]
            planned.append(Work(results, pairs, tuple(tasks), out / LOGS, data_notices(pairs)))
    return planned


def checked_pairs(results: Results, data_dir: Path | None) -> dict[str, Pair]:
    """Load a data set's pairs, and check that the stored results come from the same splits.

    If the stored results do not match splits that keep duplicate rows together, splits that ignore
    duplicates are tried.
    """
    pairs = load_pairs(results.study, results.dataset, data_dir)
    if any(pair.problem.has_copies and results.has_other_rows(pair) for pair in pairs.values()):
        pairs = load_pairs(results.study, results.dataset, data_dir, copies_apart=True)
    for pair in pairs.values():
        results.check_rows(pair)
    return pairs


def data_notices(pairs: Mapping[str, Pair]) -> list[Notice]:
    """Return the warnings about a data set's rows and columns.

    The study file alone decides the candidates, so a useless column is reported but not removed.
    """
    first = next(iter(pairs.values()))
    columns = {c.name: c for pair in pairs.values() for c in pair.problem.features.columns}
    problem = replace(first.problem, features=Table(tuple(columns.values())))
    notices = [notice for pair in pairs.values() for notice in pair.notices]
    for notice in useless_columns(problem.features):
        advice = "It stays a candidate unless it is excluded."
        notices.append(replace(notice, message=f"{notice.message} {advice}"))
    with under_key(f"datasets.{first.dataset}.exclude"):
        notices += column_notices(problem, ())
    return [replace(n, message=f"{first.dataset}: {n.message}") for n in dict.fromkeys(notices)]


def _units(
    results: Results, pairs: Mapping[str, Pair], fold: int, wanted: Sequence[tuple[str, str]]
) -> tuple[Unit, ...]:
    """Return the searches to run on one fold. Methods that differ only in name are run once."""
    units: dict[tuple[str, str], Unit] = {}
    for attribute, name in wanted:
        key, method = results.keys[attribute, name], results.study.methods[name]
        stored = results.selected(attribute, name).get(fold)
        unit = Unit(pairs[attribute], method, key, stored.selection if stored else None)
        units.setdefault((key, method.judge.identity), unit)
    return tuple(units.values())


def store(work: Work, record: FoldRecord) -> None:
    """Store a fold's result, and delete the log from which its search could have resumed."""
    work.results.store.add(record)
    shutil.rmtree(log_folder(work.logs, record.key, record.fold), ignore_errors=True)


def lacks_pooling(results: Results) -> list[tuple[str, str, list[FoldRecord]]]:
    """Return (attribute, method, records) wherever several folds have no pooled record yet."""
    return [
        (attribute, method, records)
        for attribute in results.study.datasets[results.dataset].sensitive
        for method, records in results.comparable(attribute).items()
        if len(records) > 1 and results.pooled(records) is None
    ]


def pool(results: Results, pairs: Mapping[str, Pair], *, save: bool = True) -> None:
    """Compute the missing pooled records: consistency and verdicts over all folds together.

    Held-out decisions are not stored, so this refits each fold's final learner. Without `save`, the
    records are kept only in memory.
    """

    @cache
    def by_fold(attribute: str, method: str) -> dict[int, ScoredModel]:
        pair, judge = pairs[attribute], results.study.methods[method].judge
        return {
            record.fold: held_out_model(pair.fold(record.fold), record.selection, judge)
            for record in results.comparable(attribute)[method]
        }

    for attribute, method, records in lacks_pooling(results):
        begun, own = results.comparable(attribute), by_fold(attribute, method)
        names = [
            c.against
            for c in results.study.comparisons
            if c.method == method and c.against in begun
        ]
        rivals = [by_fold(attribute, name) for name in names]
        scores, outcomes = interruptibly(
            partial(scores_and_outcomes, pairs[attribute], own, rivals)
        )
        pooled = PooledRecord(
            **records[0].model_dump(exclude={"fold", "selection", "held_out"}),
            folds=tuple(own),
            consistency=stored_score(scores.consistency),
            verdicts={
                begun[name][0].rival_key: each for name, each in zip(names, outcomes, strict=True)
            },
        )
        if save:
            results.store.add(pooled)
        else:
            results.store.records.append(pooled)


def carry_out_on(
    cluster: Cluster, planned: Sequence[Work], finished: Callable[[str, FoldRecord], None]
) -> None:
    """Run the planned folds of all data sets on a cluster, and then pool them.

    The largest folds go first, so that no long one is left to the end.
    """
    folds = [(work, task) for work in planned for task in work.tasks]
    folds.sort(key=lambda fold: -sum(unit.pair.problem.n_rows for unit in fold[1].units))
    with dask_pool(cluster, partial(_run_fold, [task for _, task in folds])) as workers:
        n_sent = n_done = 0
        while n_done < len(folds):
            results = workers.collect(POLL_SECONDS)
            n_done += len(results)
            # A fold uses all of a worker's threads, so at most one per worker is in progress.
            while n_sent < min(len(folds), n_done + max(1, len(workers.addresses))):
                # Given a list of workers, Dask picks the least busy. Without one, it would pick any
                # worker with a free thread.
                workers.submit([n_sent], workers=workers.addresses, allow_other_workers=True)
                n_sent += 1
            for position, records in results:
                work = folds[position][0]
                for record in records:
                    store(work, record)
                    finished(work.results.dataset, record)
    for work in planned:
        pool(work.results, work.pairs)


def _run_fold(tasks: Sequence[FoldTask], position: int) -> tuple[int, list[FoldRecord]]:
    """Run one fold on a Dask worker, as one task because its searches share predictions."""
    from distributed import get_worker

    task = replace(tasks[position], jobs=get_worker().state.nthreads, logs=None)
    return position, list(run_fold(task, lambda _: stop_if_abandoned()))
