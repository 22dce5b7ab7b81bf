"""What a search found, as plain data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from fairsift._arrays import Subset
from fairsift._errors import Notice
from fairsift._metrics.scores import Scores
from fairsift._strategies.strategy import Step

StopReason: TypeAlias = Literal["interrupt", "time_limit", "callback"]

UNSCORED = Scores(*[math.nan] * len(Scores._fields))


class Trial(NamedTuple):
    """One subset's scores. `step` is the position of the step that first asked for them."""

    subset: Subset
    repeat: int
    step: int
    scores: Scores


def mean_scores(trials: Iterable[Trial]) -> Scores:
    by_measure = list(zip(*(trial.scores for trial in trials), strict=True))
    return Scores(*(sum(each) / len(each) for each in by_measure)) if by_measure else UNSCORED


class Comparison(NamedTuple):
    """Each is the mean over all the sets of folds that it was scored on."""

    selected: Scores
    all_features: Scores


@dataclass(frozen=True)
class SearchResult:
    """Subsets are positions in `names`. `trials` are in the order that they were asked for.

    `reused` counts the trials that came from a score log, and `stopped` says why a search ended
    before its strategy did.
    """

    names: tuple[str, ...]
    seed: int
    best: Subset
    scores: Comparison
    trials: tuple[Trial, ...]
    steps: tuple[Step, ...]
    notices: tuple[Notice, ...] = ()
    stopped: StopReason | None = None
    reused: int = 0
    seconds: float = 0.0

    @property
    def selected(self) -> tuple[str, ...]:
        return tuple(self.names[position] for position in self.best)

    @property
    def dropped(self) -> tuple[str, ...]:
        kept = set(self.best)
        return tuple(name for position, name in enumerate(self.names) if position not in kept)

    @property
    def evaluations(self) -> int:
        """How many different subsets were scored."""
        return len({trial.subset for trial in self.trials})

    @property
    def interrupted(self) -> bool:
        return self.stopped is not None

    def trials_by_subset(self) -> dict[Subset, list[Trial]]:
        """A subset has several trials if it was scored on several sets of folds."""
        grouped: dict[Subset, list[Trial]] = {}
        for trial in self.trials:
            grouped.setdefault(trial.subset, []).append(trial)
        return grouped
