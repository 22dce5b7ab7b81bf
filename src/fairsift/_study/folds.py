"""The work of one outer fold of one data set, which needs nothing from any other."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, process_time

from fairsift._config.settings import Settings
from fairsift._models.candidate import stored_weights
from fairsift._models.shared_scores import SharedScores
from fairsift._search.result import Progress
from fairsift._search.run import Controls, Search
from fairsift._search.score_log import ScoreLog
from fairsift._study.judging import judge_fold
from fairsift._study.methods import Method
from fairsift._study.pairs import OuterFold, Pair
from fairsift._study.records import FoldRecord, Selection, judge_key


@dataclass(frozen=True)
class Unit:
    """`selection` is a stored one, which then only needs judging."""

    pair: Pair
    method: Method
    key: str
    selection: Selection | None = None


@dataclass(frozen=True)
class FoldTask:
    """Can be pickled. `logs` is a folder for the scores of unfinished searches."""

    fold: int
    units: tuple[Unit, ...]
    jobs: int = 1
    logs: Path | None = None


def log_folder(logs: Path, key: str, fold: int) -> Path:
    return logs / f"{key}-{fold}"


def run_fold(
    task: FoldTask, on_progress: Callable[[Progress], None] | None = None
) -> Iterator[FoldRecord]:
    """Yield a record for each unit in turn, as soon as it is known."""
    shared = SharedScores()
    for unit in task.units:
        pair, method, fold = unit.pair, unit.method, unit.pair.fold(task.fold)
        folder = log_folder(task.logs, unit.key, task.fold) if task.logs else None
        selection = unit.selection
        if selection is None and method.settings is not None:
            with ScoreLog(folder) if folder else nullcontext() as log:
                controls = Controls(task.jobs, log=log, on_progress=on_progress)
                selection = select(fold, method.settings, controls, shared)
        selection = selection or Selection(columns=None, candidates=len(fold.train.features.names))
        yield FoldRecord(
            format_version=1,
            attribute=pair.attribute,
            method=method.name,
            key=unit.key,
            judge=judge_key(method.judge),
            rows=pair.rows_digest(),
            fold=task.fold,
            selection=selection,
            held_out=judge_fold(pair, fold, selection, method.judge),
        )


def select(
    fold: OuterFold,
    settings: Settings,
    controls: Controls | None = None,
    shared: SharedScores | None = None,
) -> Selection:
    """Search the fold's training rows, with the fold's seed."""
    shared = shared or SharedScores(most_bytes=0)
    search = Search(fold.train, settings, fold.seed, shared=shared)
    fitted, began, cpu_began = shared.fitted, monotonic(), process_time()
    result = search.run(controls or Controls())
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    return Selection(
        columns=result.best.columns,
        weights=stored_weights(result.best.weights),
        settings=dict(result.best.settings),
        influence=dict(result.best.influence),
        retune=result.best.retune,
        revision=settings.search.entry.revision,
        candidates=len(fold.train.features.names),
        evaluations=len(result.by_candidate),
        fitted=shared.fitted - fitted,
        replayed=result.reused,
        seconds=round(monotonic() - began, 2),
        cpu_seconds=round(process_time() - cpu_began, 2),
    )
