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
from fairsift._metrics.cutoffs import approve_top
from fairsift._metrics.measures import Measures
from fairsift._models.candidate import Candidate
from fairsift._models.learner import Chosen, LearnerError
from fairsift._parallel.threads import interruptibly, worker_threads
from fairsift._scores import Scores
from fairsift._search.result import SearchResult
from fairsift._search.run import Controls, Search
from fairsift._stats.calibration import calibration_notices
from fairsift._validation.effects import column_effects
from fairsift._validation.holdout import Holdout, Tried
from fairsift._validation.proxies import audit_proxies, kept_proxies
from fairsift._validation.records import model_record
from fairsift._validation.repeats import cross_validate, placebo
from fairsift._validation.trials import alternatives, frontier, summarise_trials
from fairsift._verdict.circumstances import Circumstances
from fairsift._verdict.verdict import UNJUDGED

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.5
MOST_FAILURES = 20


@dataclass(frozen=True, eq=False)
class Repeats:
    """`outer` is a problem to cross-validate on, and its folds."""

    outer: tuple[Problem, tuple[Split, ...]] | None = None
    placebos: int = 0


@dataclass(eq=False)
class Findings:
    """`search` has the notices of the held-out rows too, and says if the evidence was stopped.

    `models` are the selected one, the baseline and, if that is another, the one of all features.
    """

    search: SearchResult
    evidence: Evidence
    searched_baseline: Scores
    verdict: Verdict = UNJUDGED
    models: list[Tried] = field(default_factory=list)
    frontier: list[Chosen] = field(default_factory=list)

    def add(self, **parts: Any) -> None:
        self.evidence = replace(self.evidence, **parts)

    def note(self, *notices: Notice) -> None:
        self.search = replace(self.search, notices=(*self.search.notices, *notices))


class _OutOfTime(Exception):
    pass


def gather_evidence(
    split: HoldoutSplit,
    search: Search,
    found: SearchResult,
    controls: Controls,
    repeats: Repeats,
    announce: Callable[[str], None],
) -> Findings:
    """`announce` is told of each stage. Each repeated search has the run's log and time limit."""
    known = column_facts(split.search.features), detectable_gaps(split.test), alternatives(found)
    failures = tuple(
        Failure(t.candidate.columns, str(t.failure)) for t in found.failures[:MOST_FAILURES]
    )
    findings = Findings(
        found,
        Evidence(*known, trials=summarise_trials(found), failures=failures),
        _searched_baseline(search, found),
    )
    learner, everything = search.scorer.learner, Candidate(split.train.features.names)
    models = [found.best, found.baseline, *[everything] * (everything != found.baseline)]

    def again(problem: Problem, name: str) -> SearchResult:
        if found.stopped:
            raise _OutOfTime
        announce(name)
        repeated = Search(problem, search.settings, found.seed, learner).run(controls)
        if repeated.stopped:
            raise KeyboardInterrupt if repeated.stopped == "interrupt" else _OutOfTime
        return repeated

    try:
        with worker_threads(controls.n_threads) as threads:
            announce("Checking on the held-out rows")
            holdout = Holdout(
                split.train, split.test, learner, search.settings, found.seed, threads
            )
            grace = _GRACE_SECONDS if found.stopped == "interrupt" else math.inf
            findings = interruptibly(
                partial(_judged, holdout, replace(findings), split.at_random), grace
            )
            if found.stopped == "interrupt":
                return findings
            sample = holdout.sampled()
            if sample.is_sample:
                sizes = dict.fromkeys(("proxies", "column_effects"), sample.train.n_rows)
                findings.add(sampled_rows=sizes)
            findings.add(proxies=interruptibly(lambda: tuple(audit_proxies(sample, models))))
            if (
                not found.stopped
            ):  # These take the most fits, so a run that is out of time has none.
                warned = {each.column for each in split.notices if each.code in ("leak", "proxy")}
                effects = interruptibly(
                    lambda: column_effects(sample, found.best, found.rate, warned)
                )
                findings.add(column_effects=effects)
            if repeats.outer:
                findings.add(outer=cross_validate(holdout, *repeats.outer, again))
            if repeats.placebos:
                findings.add(placebo=placebo(holdout, split.search, found, repeats.placebos, again))
    except _OutOfTime:
        message = "A search reached the time limit, so the repeated searches were not finished."
        findings.note(Notice("no_repeats", None, message))
    except LearnerError as error:
        if findings.evidence.holdout is None:
            raise
        message = f"The verdict stands, but some further evidence is missing. {error}"
        findings.note(Notice("incomplete_evidence", None, message))
    except (KeyboardInterrupt, TimeoutError):
        findings.search = replace(findings.search, stopped="interrupt")
        if findings.evidence.holdout is None:
            message = "The run was interrupted before the held-out rows were scored."
            findings.note(Notice("no_holdout", None, message))
    return findings


def _searched_baseline(search: Search, found: SearchResult) -> Scores:
    """The model in use has scores of its own for the rows that were searched."""
    problem = search.scorer.problem
    if problem.incumbent is None:
        return found.scores_of(found.baseline)
    decisions = approve_top(problem.incumbent.scores, found.rate or 0, problem.weights)
    measures = Measures(problem, scale_neighbours=search.settings.scale_neighbours, seed=found.seed)
    return measures.scores(
        decisions if problem.incumbent.decisions is None else problem.incumbent.decisions
    )


def _judged(holdout: Holdout, findings: Findings, at_random: bool) -> Findings:
    """Every model, seed and cut-off is fixed before a held-out outcome is read."""
    found = findings.search
    in_haste, has_incumbent = found.stopped == "interrupt", holdout.train.incumbent is not None
    others = () if in_haste else frontier(found)
    models, tried = holdout.contenders(found, others)
    unchanged, measures = found.best == found.baseline and not has_incumbent, holdout.measures()
    reseeded = earlier = refit = None
    if not (in_haste or unchanged):
        reseeded = holdout.reseeded(*models[:2])
        earlier = holdout.earlier(models[1]) if at_random else None
    compared = holdout.compare(models, measures, reseeded, earlier)
    if has_incumbent and (plain := tried[found.baseline]).chosen:
        refit = holdout.compare([plain, *models[1:]], measures)
        findings.add(refit=Refit(model_record(plain.chosen, found.seed), refit))
    findings.verdict = holdout.judge(
        compared, unchanged, _circumstances(holdout, found.best, refit)
    )
    findings.models = models
    findings.add(holdout=compared)
    findings.note(*holdout.notices(), *calibration_notices(compared.calibration))
    findings.note(*holdout.learner.notices_about(found.best))

    rivals = [compared.headline.scores_of(name)._asdict() for name in ("baseline", "all_features")]
    entries, fitted = [], [tried[each] for each in others if each in tried]
    for each, figures in zip(fitted, holdout.summaries(fitted, models[1]), strict=True):
        assert each.chosen is not None
        findings.frontier = [*findings.frontier, each.chosen]
        scores = ModelScores(measures.scores(each.decisions)._asdict(), *rivals)
        entries.append(FrontierEntry(model_record(each.chosen, found.seed), scores, figures))
    findings.add(frontier=tuple(entries))
    return findings


def _circumstances(holdout: Holdout, best: Candidate, refit: Comparisons | None) -> Circumstances:
    attributes = holdout.train.attributes
    return Circumstances(
        rows="held-out rows",
        levers=holdout.settings.vary,
        sensitive=tuple(name for name in best.columns if name in {a.column for a in attributes}),
        proxies=kept_proxies(holdout.train, best.columns),
        weighted=tuple(
            attribute.name
            for attribute, table in zip(attributes, best.weights, strict=False)
            if any(weight != 1 for cells in table for weight in cells)
        ),
        refit=refit,
    )
