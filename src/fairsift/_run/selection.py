"""A search, and then its answer tried on the held-out rows."""

from dataclasses import dataclass, replace

from fairsift._errors import Notice
from fairsift._metrics.measures import Measures
from fairsift._problem.seeds import Stream, child_seed
from fairsift._run.driver import Controls, search
from fairsift._run.executors import interruptibly
from fairsift._run.parts import Parts
from fairsift._run.result import UNSCORED, Comparison, SearchResult
from fairsift._run.settings import RunSettings, learner_of
from fairsift._scoring.scorer import decide

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.6


@dataclass(frozen=True, eq=False)
class Selection:
    """`notices` are those of the search and of the held-out rows; the data's are in `parts`."""

    parts: Parts
    settings: RunSettings
    search: SearchResult
    holdout: Comparison
    notices: tuple[Notice, ...]


def select(parts: Parts, settings: RunSettings, controls: Controls | None = None) -> Selection:
    found = search(parts.search, settings, controls)
    try:
        holdout, notices = interruptibly(
            lambda: _score_holdout(parts, found, settings),
            _GRACE_SECONDS if found.stopped == "interrupt" else float("inf"),
        )
    except (KeyboardInterrupt, TimeoutError):
        found = replace(found, stopped="interrupt")
        message = "The run was interrupted before the held-out rows were scored."
        holdout, notices = Comparison(UNSCORED, UNSCORED), [Notice("no_holdout", None, message)]
    return Selection(parts, settings, found, holdout, (*found.notices, *notices))


def _score_holdout(
    parts: Parts, found: SearchResult, settings: RunSettings
) -> tuple[Comparison, list[Notice]]:
    train, test = parts.train, parts.test
    seed = child_seed(settings.seed, Stream.FINAL_LEARNER)
    fold = learner_of(settings).prepare(train, test.features, seed)
    measures = Measures(test, scale_neighbours=settings.scale_neighbours, seed=settings.seed)
    selected, all_features = (
        measures.scores(decide(fold, subset, train, settings.approval_rate, test.weights))
        for subset in (found.best, tuple(range(len(found.names))))
    )
    notices = [
        replace(notice, message=f"On the held-out rows: {notice.message}")
        for notice in measures.notices
    ]
    return Comparison(selected, all_features), notices
