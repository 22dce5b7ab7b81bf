"""Subsets scored on a Dask cluster."""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from threadpoolctl import ThreadpoolController, threadpool_limits

from fairsift._errors import Notice
from fairsift._metrics.scores import Scores
from fairsift._parallel.cluster import Cluster
from fairsift._parallel.dask_pool import WorkerPool
from fairsift._parallel.threads import Task
from fairsift._search.scorer import LearnerError, Scorer, ScorerRecipe


class DaskExecutor:
    def __init__(self, cluster: Cluster) -> None:
        self.n_workers = cluster.n_threads
        self._cluster = cluster
        self._pool: WorkerPool | None = None
        self._limits = ExitStack()

    @property
    def notices(self) -> tuple[Notice, ...] | None:
        return self._pool.greeting if self._pool else None

    def start(self, recipe: ScorerRecipe) -> None:
        # A strategy's own algebra must round as it does beside local threads.
        self._limits.enter_context(threadpool_limits(1, user_api="blas"))
        self._pool = WorkerPool(self._cluster, _Scoring(recipe))

    def submit(self, tasks: Sequence[Task]) -> None:
        assert self._pool is not None
        self._pool.submit(tasks)

    def collect(self, timeout: float) -> list[tuple[Task, Scores]]:
        return self._pool.collect(timeout) if self._pool else []

    def close(self) -> None:
        self._limits.close()
        if self._pool:
            self._pool.close()


class _Scoring:
    """A worker's side."""

    def __init__(self, recipe: ScorerRecipe) -> None:
        self._recipe = recipe

    def begin(self, n_threads: int) -> tuple[Notice, ...]:
        self._scorer = Scorer(self._recipe)
        # A learner gets one core, as it does locally. OpenMP's limit is for each thread apart.
        pools = ThreadpoolController()
        self._openmp = pools.select(user_api="openmp")
        weakref.finalize(
            self, pools.select(user_api="blas").limit(limits=1).restore_original_limits
        )
        # A worker that joins prepares its folds and compiles now, while no step is waiting for it.
        with suppress(LearnerError):
            self(((0,), 0))
        return self._scorer.notices

    def __call__(self, task: Task) -> Scores:
        with self._openmp.limit(limits=1):
            return self._scorer.score(*task)
