"""All the evidence about a search's answer, gathered in stages so that Ctrl-C loses only one."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from fairsift._checks.columns import column_facts, detectable_gaps
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._documents.amount_runs import AmountEvidence
from fairsift._documents.selection import Evidence, Failure
from fairsift._errors import Notice
from fairsift._evaluation.ablation import ablation
from fairsift._evaluation.affected import swaps, tenths
from fairsift._evaluation.amounts import judged_amounts
from fairsift._evaluation.drivers import drivers
from fairsift._evaluation.effects import column_effects
from fairsift._evaluation.estimated_frontier import estimated_frontier
from fairsift._evaluation.fitted_learner import fitted_learner
from fairsift._evaluation.holdout import Holdout
from fairsift._evaluation.judging import Validation, judged
from fairsift._evaluation.proxies import audit_proxies
from fairsift._evaluation.repeats import cross_validate, placebo
from fairsift._evaluation.trials import alternatives, summarise_trials
from fairsift._measures import Scores
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures
from fairsift._models.learner import LearnerError
from fairsift._models.trainer import Trainer
from fairsift._parallel.threads import interruptibly, worker_threads
from fairsift._search.result import SearchResult
from fairsift._search.run import Controls, OutOfTime, Search

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.5
# A document lists no more of the candidates on which the learner failed.
MOST_FAILURES = 20


@dataclass(frozen=True, eq=False)
class Repeats:
    """The repeated searches that a user asked for. `outer` is a problem, and its outer folds."""

    outer: tuple[Problem, tuple[Split, ...]] | None = None
    placebos: int = 0


def gather_evidence(
    split: HoldoutSplit,
    search: Search,
    found: SearchResult,
    controls: Controls,
    repeats: Repeats,
    announce: Callable[[str], None],
    calibrates: bool | None = None,
) -> Validation:
    """Judge the search's answer on the held-out rows, and explain it.

    `announce` is told of each stage. Each repeated search has the run's log and time limit.
    """
    validation = Validation(
        found, _first_evidence(split, search, found), _searched_baseline(search, found)
    )
    learner, settings = search.scorer.learner, search.settings

    def again(problem: Problem, name: str) -> SearchResult:
        if found.stopped:
            raise OutOfTime
        announce(name)
        repeated = Search(problem, search.settings, found.seed, learner).run(controls)
        if repeated.stopped:
            raise KeyboardInterrupt if repeated.stopped == "interrupt" else OutOfTime
        return repeated

    try:
        with worker_threads(controls.n_threads) as threads:
            announce("Checking on the held-out rows")
            trainer = Trainer(
                split.train,
                split.test.features,
                learner,
                found.seed,
                settings.search.folds,
                threads,
                search.cross_validator,
                calibrates,
            )
            holdout = Holdout(trainer, split.test, settings.goal)
            grace = _GRACE_SECONDS if found.stopped == "interrupt" else math.inf
            judge = judged_amounts if split.test.amounts else judged
            validation = interruptibly(
                partial(judge, holdout, replace(validation), split.at_random, settings.search.vary),
                grace,
            )
            if found.stopped == "interrupt" or split.test.amounts:
                return validation
            if validation.search.best != found.best:
                found = validation.search
                validation.add(
                    alternatives=alternatives(found), trials=summarise_trials(found, settings.goal)
                )
            warned = {each.column for each in split.notices if each.code in ("leak", "proxy")}
            explain(holdout, validation, warned)
            if repeats.outer:
                validation.add(
                    outer=cross_validate(holdout, *repeats.outer, again, settings.search.vary)
                )
            if repeats.placebos:
                validation.add(
                    placebo=placebo(holdout, split.search, found, repeats.placebos, again)
                )
    except OutOfTime:
        message = "A search reached the time limit, so the repeated searches were not finished."
        validation.note(Notice("no_repeats", None, message))
    except LearnerError as error:
        if validation.evidence.holdout is None:
            raise
        message = f"The verdict stands, but some further evidence is missing. {error}"
        validation.note(Notice("incomplete_evidence", None, message))
    except (KeyboardInterrupt, TimeoutError):
        validation.search = replace(validation.search, stopped="interrupt")
        if validation.evidence.holdout is None:
            message = "The run was interrupted before the held-out rows were scored."
            validation.note(Notice("no_holdout", None, message))
    return validation


def _first_evidence(split: HoldoutSplit, search: Search, found: SearchResult) -> Evidence:
    """Return the evidence that needs no model of the held-out rows."""
    columns = column_facts(split.search.features)
    failures = tuple(
        Failure(t.candidate.columns, str(t.failure_text)) for t in found.failures[:MOST_FAILURES]
    )
    if split.test.amounts:
        return AmountEvidence(columns, (), (), failures=failures)
    trials, detectable = summarise_trials(found, search.settings.goal), detectable_gaps(split.test)
    return Evidence(columns, detectable, alternatives(found), trials=trials, failures=failures)


def explain(holdout: Holdout, validation: Validation, warned: Collection[str | None]) -> None:
    """Add why the models differ, and for whom. A part that fails costs only a warning."""
    stages: dict[str, Callable[[Holdout, Validation], dict[str, Any]]] = {
        "who is affected": swaps,
        "calibration by tenth": tenths,
        "the drivers": drivers,
        "the comparison with the fitted learner": fitted_learner,
        "the audit of proxies": audit_proxies,
    }
    # These take the longest, so a run that is out of time has none of them.
    if not validation.search.stopped:
        stages["what each lever bought"] = ablation
        stages["the estimated frontier"] = estimated_frontier
        stages["the columns' effects"] = partial(column_effects, warned=warned)
    for name, stage in stages.items():
        try:
            validation.add(**interruptibly(partial(stage, holdout, validation)))
        except Exception as error:
            message = f"The verdict stands, but the report lacks {name}: {error}"
            validation.note(Notice("incomplete_evidence", None, message))


def _searched_baseline(search: Search, found: SearchResult) -> Scores:
    """Return the baseline's scores on the searched rows, from its own scores if it has them."""
    problem = search.scorer.problem
    if problem.incumbent is None:
        return found.scores_of(found.baseline)
    incumbent, scale = problem.incumbent, search.settings.goal.scale_neighbours
    rule = DecisionRule(rate=found.rate if incumbent.decisions is None else None)
    decisions = rule.decide(incumbent.scores, problem.weights, incumbent.decisions)
    return Measures(problem, scale_neighbours=scale, seed=found.seed).scores(decisions)
