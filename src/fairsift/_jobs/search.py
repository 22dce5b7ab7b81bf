"""A search of all the rows, for an estimator, which holds none out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._config.options import Execution
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._jobs.workspace import Workspace
from fairsift._models.learner import Chosen
from fairsift._parallel.threads import worker_threads
from fairsift._search.result import Progress, SearchResult
from fairsift._search.run import Search
from fairsift._validation.holdout import Holdout


@dataclass(frozen=True)
class Searched:
    search: Search
    found: SearchResult
    n_threads: int

    def fit_best(self) -> Chosen:
        """As `select` does, with a single row in the place of the held-out ones."""
        scorer, found = self.search.scorer, self.found
        rows = scorer.problem, scorer.problem.take(np.arange(1))
        with worker_threads(self.n_threads) as threads:
            holdout = Holdout(*rows, scorer.learner, self.search.settings, found.seed, threads)
            chosen = holdout.try_models([found.best], found.rate)[found.best].chosen
        assert chosen is not None
        return chosen


def search_all_rows(
    problem: Problem,
    settings: Settings,
    seed: int | None,
    execution: Execution,
    splits: Sequence[Split] | None = None,
    on_step: Callable[[Progress], object] | None = None,
) -> Searched:
    with Workspace(execution) as workspace:
        search = Search(problem, settings, workspace.seed(seed), splits=splits)
        controls = workspace.controls(on_step=on_step)
        workspace.claim(search, {}, {})
        return Searched(search, search.run(controls), execution.n_threads)
