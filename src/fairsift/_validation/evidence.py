"""All the evidence about a search's answer, gathered in stages so that Ctrl-C loses only one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fairsift._checks.columns import column_facts, detectable_gaps
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._documents.figures import Comparisons, Verdict
from fairsift._documents.selection import Evidence, Failure, FrontierEntry, ModelScores, Refit
from fairsift._errors import Notice
from fairsift._measures import Scores
from fairsift._metrics.decisions import DecisionRule
from fairsift._metrics.measures import Measures
from fairsift._models.candidate import Candidate
from fairsift._models.learner import FinalModel, LearnerError
from fairsift._models.trainer import Trainer
from fairsift._parallel.threads import interruptibly, worker_threads
from fairsift._search.result import SearchResult
from fairsift._search.run import Controls, OutOfTime, Search
from fairsift._stats.calibration import calibration_notices
from fairsift._validation.effects import column_effects
from fairsift._validation.holdout import FEWEST_SEEDS, MOST_SAMPLED_ROWS, Contenders, Holdout
from fairsift._validation.proxies import audit_proxies, kept_proxies
from fairsift._validation.repeats import cross_validate, placebo
from fairsift._validation.trials import alternatives, frontier, summarise_trials
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.verdict import UNJUDGED, judge

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.5
MOST_FAILURES = 20


@dataclass(frozen=True, eq=False)
class Repeats:
    """`outer` is a problem to cross-validate on, and its folds."""

    outer: tuple[Problem, tuple[Split, ...]] | None = None
    placebos: int = 0


@dataclass(eq=False)
class Validation:
    """`search` has the notices of the held-out rows too, and says if the evidence was stopped."""

    search: SearchResult
    evidence: Evidence
    searched_baseline: Scores
    verdict: Verdict = UNJUDGED
    models: Contenders | None = None
    frontier: list[FinalModel] = field(default_factory=list)
    is_steady: bool = False

    def add(self, **parts: Any) -> None:
        self.evidence = replace(self.evidence, **parts)

    def note(self, *notices: Notice) -> None:
        self.search = replace(self.search, notices=(*self.search.notices, *notices))


def gather_evidence(
    split: HoldoutSplit,
    search: Search,
    found: SearchResult,
    controls: Controls,
    repeats: Repeats,
    announce: Callable[[str], None],
) -> Validation:
    """`announce` is told of each stage. Each repeated search has the run's log and time limit."""
    known = column_facts(split.search.features), detectable_gaps(split.test), alternatives(found)
    failures = tuple(
        Failure(t.candidate.columns, str(t.failure)) for t in found.failures[:MOST_FAILURES]
    )
    validation = Validation(
        found,
        Evidence(*known, trials=summarise_trials(found), failures=failures),
        _searched_baseline(search, found),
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
                split.train, learner, found.seed, settings.search.folds, threads, search.kept_fits
            )
            holdout = Holdout(trainer, split.test, settings.goal)
            grace = _GRACE_SECONDS if found.stopped == "interrupt" else math.inf
            validation = interruptibly(
                partial(
                    _judged, holdout, replace(validation), split.at_random, settings.search.vary
                ),
                grace,
            )
            if found.stopped == "interrupt":
                return validation
            holdout = replace(holdout, is_steady=validation.is_steady)
            sample = holdout.sampled()
            if sample.is_sample:
                sizes = dict.fromkeys(("proxies", "column_effects"), sample.train.n_rows)
                validation.add(sampled_rows=sizes)
            validation.add(proxies=interruptibly(lambda: tuple(audit_proxies(sample, found))))
            # These take the most fits, so a run that is out of time has none.
            if not found.stopped:
                warned = {each.column for each in split.notices if each.code in ("leak", "proxy")}
                effects = interruptibly(
                    lambda: column_effects(sample, found.best, found.rate, warned)
                )
                validation.add(column_effects=effects)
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


def _searched_baseline(search: Search, found: SearchResult) -> Scores:
    """The model in use has scores of its own for the rows that were searched."""
    problem = search.scorer.problem
    if problem.incumbent is None:
        return found.scores_of(found.baseline)
    incumbent, scale = problem.incumbent, search.settings.goal.scale_neighbours
    rule = DecisionRule(rate=found.rate if incumbent.decisions is None else None)
    decisions = rule.decide(incumbent.scores, problem.weights, incumbent.decisions)
    return Measures(problem, scale_neighbours=scale, seed=found.seed).scores(decisions)


def _judged(
    holdout: Holdout, validation: Validation, at_random: bool, levers: tuple[str, ...]
) -> Validation:
    """Every model, seed and cut-off is fixed before a held-out outcome is read."""
    found = validation.search
    in_haste, has_incumbent = found.stopped == "interrupt", holdout.train.incumbent is not None
    others = () if in_haste else frontier(found)
    models, fitted = holdout.contenders(found, others)
    unchanged, measures = found.best == found.baseline and not has_incumbent, holdout.measures()
    reseeded = earlier = refit = None
    if not (in_haste or unchanged):
        reseeded = holdout.reseeded(models)
        earlier = holdout.baseline_elsewhere(models.baseline) if at_random else None
        validation.is_steady = reseeded is None
    elif not in_haste and holdout.train.n_rows <= MOST_SAMPLED_ROWS:
        validation.is_steady = holdout.reseeded(models, FEWEST_SEEDS) is None
    compared = holdout.compare(models, measures, reseeded, earlier)
    if has_incumbent and (plain := fitted[found.baseline]).final:
        refit = holdout.compare(models._replace(selected=plain), measures)
        validation.add(refit=Refit(plain.final.record(found.seed), refit))
    circumstances = _circumstances(holdout.train, found.best, levers, refit)
    validation.verdict = judge(compared, holdout.goal, circumstances, unchanged=unchanged)
    validation.models = models
    validation.add(holdout=compared)
    validation.note(*holdout.notices(models), *calibration_notices(compared.calibration))
    validation.note(*holdout.trainer.learner.notices_about(found.best))

    rivals = [compared.delivered.scores_of(name)._asdict() for name in ("baseline", "all_features")]
    entries, offered = [], [fitted[each] for each in others if each in fitted]
    for each, figures in zip(offered, holdout.summaries(offered, models.baseline), strict=True):
        assert each.final is not None
        validation.frontier = [*validation.frontier, each.final]
        scores = ModelScores(measures.scores(each.decisions)._asdict(), *rivals)
        entries.append(FrontierEntry(each.final.record(found.seed), scores, figures))
    validation.add(frontier=tuple(entries))
    return validation


def _circumstances(
    train: Problem, best: Candidate, levers: tuple[str, ...], refit: Comparisons | None
) -> Circumstances:
    sensitive = {attribute.column for attribute in train.attributes}
    weighted = [
        cell.attribute for cell in best.weights if {cell.unfavourable, cell.favourable} != {1}
    ]
    return Circumstances(
        rows="held-out rows",
        levers=levers,
        sensitive=tuple(name for name in best.columns if name in sensitive),
        proxies=kept_proxies(train, best.columns),
        weighted=tuple(dict.fromkeys(weighted)),
        refit=refit,
    )
