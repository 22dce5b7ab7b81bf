"""A search of all the rows, for an estimator, which holds none out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fairsift._config.running import Execution
from fairsift._config.settings import Settings
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._jobs.workspace import Workspace
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.candidate import Candidate
from fairsift._models.fitted_model import FittedModel
from fairsift._models.trainer import Trainer
from fairsift._parallel.threads import worker_threads
from fairsift._search.result import Progress, SearchResult
from fairsift._search.run import Search


@dataclass(frozen=True)
class Searched:
    search: Search
    found: SearchResult
    n_threads: int

    def fit_best(self) -> tuple[SearchResult, FittedModel]:
        """Fit the best candidate that can be delivered, and return the search and that model."""
        scorer, found, settings = self.search.scorer, self.found, self.search.settings
        any_row = scorer.problem.features.take(np.arange(1))
        with worker_threads(self.n_threads) as threads:
            trainer = Trainer(
                scorer.problem,
                any_row,
                scorer.learner,
                found.seed,
                settings.search.folds,
                threads,
                self.search.cross_validator,
            )
            follows_baseline = scorer.approval_rate is None
            finals: dict[Candidate, FittedModel] = {}

            def rules_of(candidates: Sequence[Candidate]) -> dict[Candidate, DecisionRule]:
                models = trainer.final_models(candidates, found.rate, follows_baseline)
                finals.update({candidate: final for candidate, (final, _) in models.items()})
                return {candidate: final.rule for candidate, final in finals.items()}

            found = found.within_volume(rules_of, rules_of([found.best]), scorer.problem.n_rows)
        return found, finals[found.best]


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
