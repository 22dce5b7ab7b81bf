"""A study's outer folds on a Dask cluster. Only this process touches the study's folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import dask_pool
from fairsift._parallel.dask_worker import stop_if_abandoned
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
        n_sent = n_done = 0
        while n_done < len(folds):
            results = workers.collect(POLL_SECONDS)
            n_done += len(results)
            # A fold fills a worker, so no more are under way than there are workers.
            while n_sent < min(len(folds), n_done + max(1, len(workers.addresses))):
                # Offered a list, Dask picks the least busy. Otherwise any with a free thread.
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
    """A fold is one item, since its searches share their predictions."""
    from distributed import get_worker

    task = replace(tasks[position], jobs=get_worker().state.nthreads, logs=None)
    return position, list(run_fold(task, lambda _: stop_if_abandoned()))
