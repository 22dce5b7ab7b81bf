"""A search, and then all the evidence about its answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from threadpoolctl import threadpool_limits

from fairsift._config.settings import RunSettings
from fairsift._data.holdout import Parts
from fairsift._data.problem import Problem
from fairsift._data.splits import Split
from fairsift._errors import Notice
from fairsift._evaluation.checks import Detectable, detectable_gaps
from fairsift._evaluation.comparison import Comparisons
from fairsift._evaluation.effects import ColumnEffect
from fairsift._evaluation.holdout import FEWEST_SEEDS, effects_of, judge_holdout, proxies_of
from fairsift._evaluation.proxies import ProxyAudit
from fairsift._evaluation.repeats import Outer, Placebo, cross_validate, placebo
from fairsift._evaluation.verdict import UNJUDGED, Verdict
from fairsift._evaluation.workers import Workers
from fairsift._parallel.threads import interruptibly, worker_count
from fairsift._search.driver import Controls, search
from fairsift._search.result import SearchResult

# After Ctrl-C the held-out rows get this long, so that the whole answer comes within two seconds.
_GRACE_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Repeats:
    """`outer` is a problem to cross-validate on, and its folds."""

    outer: tuple[Problem, tuple[Split, ...]] | None = None
    placebos: int = 0


@dataclass(frozen=True, eq=False)
class Selection:
    """`notices` are those of the search and of the held-out rows; the data's are in `parts`.

    A run that was stopped lacks some of the evidence.
    """

    parts: Parts
    settings: RunSettings
    search: SearchResult
    notices: tuple[Notice, ...]
    detectable: tuple[Detectable, ...]
    verdict: Verdict = UNJUDGED
    comparisons: Comparisons | None = None
    proxies: tuple[ProxyAudit, ...] = ()
    effects: tuple[ColumnEffect, ...] = ()
    outer: Outer | None = None
    placebo: Placebo | None = None


def select(
    parts: Parts,
    settings: RunSettings,
    controls: Controls | None = None,
    repeats: Repeats | None = None,
    announce: Callable[[str], None] = lambda stage: None,
) -> Selection:
    """Ctrl-C gives whatever is ready, with `search.stopped == "interrupt"`.

    `announce` is told of each stage that follows the search.
    """
    controls = controls or Controls()
    detectable = tuple(detectable_gaps(parts.test))
    found = search(parts.search, settings, controls)
    selection = Selection(parts, settings, found, found.notices, detectable)
    workers = Workers(worker_count(controls.jobs))
    stages: list[Callable[[Selection], Selection]] = [partial(_judged, workers=workers)]
    if found.stopped != "interrupt":
        stages += [
            partial(_explained, workers=workers),
            partial(_repeated, repeats or Repeats(), controls, workers, announce),
        ]
    try:
        announce("Checking on the held-out rows")
        # The matrix products are small, and threads that wait for the next one hold up forests.
        with threadpool_limits(1, user_api="blas"):
            for stage in stages:
                selection = stage(selection)
    except (KeyboardInterrupt, TimeoutError):
        selection = replace(selection, search=replace(found, stopped="interrupt"))
        if selection.comparisons is None:
            message = "The run was interrupted before the held-out rows were scored."
            selection = _noting(selection, Notice("no_holdout", None, message))
    finally:
        workers.stop()
    return selection


def _judged(selection: Selection, workers: Workers) -> Selection:
    judging = partial(judge_holdout, selection.parts, selection.search, selection.settings, workers)
    if selection.search.stopped == "interrupt":
        judged = interruptibly(partial(judging, FEWEST_SEEDS), _GRACE_SECONDS)
    else:
        judged = interruptibly(judging)
    selection = replace(selection, comparisons=judged.comparisons, verdict=judged.verdict)
    return _noting(selection, *judged.notices)


def _explained(selection: Selection, workers: Workers) -> Selection:
    """Column effects take the most fits, so a run that is out of time goes without."""
    about = selection.parts, selection.search, selection.settings, workers
    proxies = interruptibly(partial(proxies_of, *about))
    effects = () if selection.search.stopped else interruptibly(partial(effects_of, *about))
    return replace(selection, proxies=proxies, effects=effects)


class _OutOfTime(Exception):
    pass


def _repeated(
    repeats: Repeats,
    controls: Controls,
    workers: Workers,
    announce: Callable[[str], None],
    selection: Selection,
) -> Selection:
    """Their scores go to the run's log too, and each search has the run's time limit."""
    settings = selection.settings

    def again(problem: Problem, name: str) -> SearchResult:
        if selection.search.stopped:
            raise _OutOfTime
        announce(name)
        found = search(problem, settings, replace(controls, claim=None, executor=None))
        if found.stopped:
            raise KeyboardInterrupt if found.stopped == "interrupt" else _OutOfTime
        return found

    try:
        if repeats.outer:
            outer = cross_validate(*repeats.outer, settings, again, workers)
            selection = replace(selection, outer=outer)
        if repeats.placebos:
            about = selection.parts, selection.search, repeats.placebos, settings, again, workers
            selection = replace(selection, placebo=placebo(*about))
    except _OutOfTime:
        message = "A search reached the time limit, so the repeated searches were not finished."
        return _noting(selection, Notice("no_repeats", None, message))
    return selection


def _noting(selection: Selection, *notices: Notice) -> Selection:
    return replace(selection, notices=(*selection.notices, *notices))
