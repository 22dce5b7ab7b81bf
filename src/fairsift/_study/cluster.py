"""A study's outer folds on a Dask cluster. Only this process touches the study's folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.threads import POLL_SECONDS
from fairsift._study.folds import FoldTask, run_fold
from fairsift._study.records import FoldRecord
from fairsift._study.work import Work, pool, store


def carry_out_on(
    cluster: Cluster, planned: Sequence[Work], finished: Callable[[str, FoldRecord], None]
) -> None:
    """All data sets at once, the largest folds first, so that none of them is left to the end."""
    folds = [(work, task) for work in planned for task in work.tasks]
    folds.sort(key=lambda fold: -sum(unit.pair.problem.n_rows for unit in fold[1].units))
    with dask_pool(cluster, partial(_run_fold, [task for _, task in folds])) as workers:
        workers.submit(range(len(folds)))
        n_done = 0
        while n_done < len(folds):
            for position, records in workers.collect(POLL_SECONDS):
                work, n_done = folds[position][0], n_done + 1
                for record in records:
                    store(work, record)
                    finished(work.results.dataset, record)
    for work in planned:
        pool(work.results, work.pairs)


def _run_fold(tasks: Sequence[FoldTask], position: int) -> tuple[int, list[FoldRecord]]:
    """A fold is one item, since its searches share their predictions."""
    return position, list(run_fold(replace(tasks[position], jobs=1, logs=None)))
