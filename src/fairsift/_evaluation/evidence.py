"""All the evidence about a search's answer, gathered in stages so that Ctrl-C loses only one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._documents.figures import Comparisons, Verdict
from fairsift._documents.selection import Evidence
from fairsift._errors import Notice
from fairsift._evaluation.checks import column_facts, detectable_gaps
from fairsift._evaluation.effects import column_effects
from fairsift._evaluation.holdout import FEWEST_SEEDS, SEEDS, Holdout
from fairsift._evaluation.proxies import audit_proxies
from fairsift._evaluation.repeats import cross_validate, placebo
from fairsift._evaluation.trials import alternatives, summarise_trials
from fairsift._evaluation.verdict import UNJUDGED
from fairsift._parallel.threads import interruptibly, worker_threads
from fairsift._search.result import SearchResult
from fairsift._search.run import Controls, Search

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Repeats:
    """`outer` is a problem to cross-validate on, and its folds."""

    outer: tuple[Problem, tuple[Split, ...]] | None = None
    placebos: int = 0


@dataclass(eq=False)
class Findings:
    """`search` has the notices of the held-out rows too, and says if the evidence was stopped."""

    search: SearchResult
    evidence: Evidence
    verdict: Verdict = UNJUDGED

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
    findings = Findings(found, Evidence(*known, trials=summarise_trials(found)))
    models, learner = (found.best, found.baseline), search.scorer.learner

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
            compared, findings.verdict = _judged(holdout, found)
            findings.add(holdout=compared)
            findings.note(*holdout.notices())
            if found.stopped == "interrupt":
                return findings
            findings.add(proxies=interruptibly(lambda: tuple(audit_proxies(holdout, models))))
            if (
                not found.stopped
            ):  # These take the most fits, so a run that is out of time has none.
                warned = {each.column for each in split.notices if each.code in ("leak", "proxy")}
                effects = interruptibly(lambda: column_effects(holdout, found.best, warned))
                findings.add(column_effects=effects)
            if repeats.outer:
                findings.add(outer=cross_validate(holdout, *repeats.outer, again))
            if repeats.placebos:
                findings.add(placebo=placebo(holdout, split.search, found, repeats.placebos, again))
    except _OutOfTime:
        message = "A search reached the time limit, so the repeated searches were not finished."
        findings.note(Notice("no_repeats", None, message))
    except (KeyboardInterrupt, TimeoutError):
        findings.search = replace(findings.search, stopped="interrupt")
        if findings.evidence.holdout is None:
            message = "The run was interrupted before the held-out rows were scored."
            findings.note(Notice("no_holdout", None, message))
    return findings


def _judged(holdout: Holdout, found: SearchResult) -> tuple[Comparisons, Verdict]:
    def judge(n_seeds: int) -> tuple[Comparisons, Verdict]:
        predictions = holdout.predict((found.best, found.baseline), holdout.seeds(n_seeds))
        return holdout.judge(predictions, unchanged=found.best == found.baseline)

    if found.stopped == "interrupt":
        return interruptibly(lambda: judge(FEWEST_SEEDS), _GRACE_SECONDS)
    return interruptibly(lambda: judge(SEEDS))
