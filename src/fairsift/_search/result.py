"""What a search found, as plain data."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

from fairsift._documents.selection import StopReason
from fairsift._errors import Notice
from fairsift._measures import UNSCORED, Scores
from fairsift._metrics.decisions import MOST_VOLUME_CHANGE, DecisionRule
from fairsift._models.candidate import Candidate
from fairsift._search.strategy import Iteration, Trial

Rules: TypeAlias = Mapping[Candidate, DecisionRule]


@dataclass(frozen=True)
class Progress:
    """How far a search has come. A step is one iteration, such as a generation of `lgaffs`.

    What is not known yet is None or empty.
    """

    step: int
    most_steps: int
    evaluations: int
    selected: tuple[str, ...]
    scores: Scores | None
    seconds: float
    seconds_left: float | None


@dataclass(frozen=True)
class SearchResult:
    """A search's answer, and all that it tried.

    `trials` are in the order that they were asked for, and `reused` of them came from a log.
    `stopped` says why a search ended before its strategy did. `rate` is the approval rate at which
    candidates were compared, if they were not each at their own cut-off. The `runners_up` may
    take the answer's place, the best first.
    """

    seed: int
    best: Candidate
    baseline: Candidate
    trials: tuple[Trial, ...]
    iterations: tuple[Iteration, ...]
    notices: tuple[Notice, ...] = ()
    stopped: StopReason | None = None
    reused: int = 0
    rate: float | None = None
    runners_up: tuple[Candidate, ...] = ()

    @cached_property
    def by_candidate(self) -> dict[Candidate, Sequence[Trial]]:
        """Each candidate's trials, of which it has several if it was scored on several folds."""
        grouped: dict[Candidate, list[Trial]] = {}
        for trial in self.trials:
            grouped.setdefault(trial.candidate, []).append(trial)
        return dict(grouped)

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.failure]

    def within_volume(
        self, rules_of: Callable[[Sequence[Candidate]], Rules], rules: Rules, n_rows: int
    ) -> Self:
        """Pass over an answer whose tied scores keep it from the baseline's approval rate.

        `rules` has those of the final models so far, and `rules_of` fits more of them. On few
        training rows, a rate may be off by its standard error.
        """
        usual = rules[self.baseline].reached if self.baseline in rules else None

        def miss(rule: DecisionRule) -> float:
            if rule.rate is None or rule.reached is None:
                return 0.0
            return min(abs(rule.reached - aim) for aim in (rule.rate, usual) if aim is not None)

        rule = rules[self.best]
        rate = rule.rate or 0.0
        most = max(MOST_VOLUME_CHANGE, math.sqrt(rate * (1 - rate) / n_rows))
        if miss(rule) <= most or not self.runners_up:
            return self
        rules = rules_of([self.baseline, *self.runners_up])
        for each in self.runners_up:
            if each in rules and miss(rules[each]) <= most:
                message = (
                    "The search's first choice was passed over. So many rows share a score under "
                    f"it that it would approve {rule.reached:.1%} of them, and not {rule.rate:.1%}."
                )
                notices = (*self.notices, Notice("tied_answer", None, message))
                return replace(self, best=each, notices=notices, runners_up=())
        return self

    def trials_of(self, candidate: Candidate, *, screened: bool = False) -> list[Trial]:
        """Return a candidate's trials at its dearest budget or, if `screened`, at its cheapest."""

        def level(trial: Trial) -> tuple[bool, bool, bool]:
            budget = trial.budget
            return (
                budget.rate is not None,
                budget.is_screening == screened,
                budget.kept != screened,
            )

        trials = self.by_candidate.get(candidate, ())
        best = max(map(level, trials), default=None)
        return [trial for trial in trials if level(trial) == best]

    def is_only_screened(self, candidate: Candidate) -> bool:
        return any(trial.budget.is_screening for trial in self.trials_of(candidate))

    def scores_of(self, candidate: Candidate, *, screened: bool = False) -> Scores:
        """Return the mean scores of `trials_of`."""
        trials = [t for t in self.trials_of(candidate, screened=screened) if t.failure is None]
        by_measure = zip(*(trial.scores for trial in trials), strict=True)
        return Scores(*(sum(each) / len(each) for each in by_measure)) if trials else UNSCORED
