"""A study's outer folds on a Dask cluster. Only this process touches the study's folder."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import WorkerPool
from fairsift._parallel.dask_remote import is_abandoned
from fairsift._parallel.threads import POLL_SECONDS
from fairsift._search.progress import Progress
from fairsift._study.folds import FoldTask, run_fold
from fairsift._study.records import FoldRecord
from fairsift._study.work import Work, pool, store


def carry_out_on(
    cluster: Cluster, planned: Sequence[Work], finished: Callable[[str, FoldRecord], None]
) -> None:
    """All data sets at once, the largest folds first, so that none of them is left to the end."""
    folds = [(work, task) for work in planned for task in work.tasks]
    if not folds:
        return
    folds.sort(key=lambda fold: _size(fold[1]), reverse=True)
    remote = _Folds([task for _, task in folds])
    with closing(WorkerPool(cluster, remote, whole_workers=True)) as workers:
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


def _size(task: FoldTask) -> int:
    return sum(unit.pair.problem.n_rows for unit in task.units)


@dataclass
class _Folds:
    """A worker's side. A fold is one item, since its searches share their predictions."""

    tasks: Sequence[FoldTask]
    n_threads: int = 1

    def begin(self, n_threads: int) -> None:
        self.n_threads = n_threads

    def __call__(self, position: int) -> list[FoldRecord]:
        task = replace(self.tasks[position], jobs=self.n_threads, logs=None)
        return list(run_fold(task, _stop_if_abandoned))


def _stop_if_abandoned(progress: Progress) -> None:
    if is_abandoned():
        raise InterruptedError("The study was stopped.")
