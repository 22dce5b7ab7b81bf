"""Manage where a job runs: its threads or cluster, and its folder, which never loses a result."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsift._config.learner import LEARNER_NAMES
from fairsift._config.request import changed_settings
from fairsift._config.running import Execution
from fairsift._config.settings import STRATEGIES
from fairsift._data.fingerprint import digest
from fairsift._data.problem import Problem
from fairsift._data.seeds import draw_seed
from fairsift._documents.storage import (
    ENTRY_PAGE,
    REPORT_NAME,
    RESULT_NAME,
    check_version,
    job_of,
    read_json,
)
from fairsift._errors import InputError
from fairsift._io.files.write import keep_earlier, refuse_overwriting_input, write_atomically
from fairsift._jobs.loading import is_path
from fairsift._parallel.cluster import connected
from fairsift._search.score_log import LOG_NAME, ScoreLog

if TYPE_CHECKING:
    from fairsift._search.run import Controls, Search

STOPPED = "stopped"

_LEARNER = "learner or its version"
_DAY = "day of the first run"
_ROWS = (
    "training rows or candidate columns",
    "outcome",
    "groups",
    "weights or person ids",
    "folds",
)
# These settings may change between runs in one folder, to lengthen a search or change its goal.
_FREE_SETTINGS = {
    "accuracy_tolerance",
    "objective",
    "accuracy",
    "focus",
    *(name for s in STRATEGIES.values() for name in s.uses),
}


class Workspace(ExitStack):
    """A job's folder, score log and cluster connection, which are released when it exits.

    `outputs` names the files that the job writes in its folder, if it has one. A result there is
    refused if its format is later than its job's in `known_formats`.
    """

    def __init__(
        self,
        execution: Execution,
        outputs: Collection[str] = (),
        known_formats: Mapping[str, int] | None = None,
    ) -> None:
        super().__init__()
        self.folder, self._execution, self._outputs = execution.out, execution, outputs
        self._known_formats = known_formats or {}
        self._log: ScoreLog | None = None
        self._today = date.today().isoformat()

    @property
    def paths(self) -> list[Path]:
        """Return the paths that the job may write to."""
        return [self.folder / name for name in (*self._outputs, LOG_NAME)] if self.folder else []

    def protect(self, *inputs: Any) -> None:
        """Refuse to write over any of these inputs that is a file."""
        for path in filter(None, (self.folder, *self.paths, self._execution.save_model)):
            refuse_overwriting_input(path, filter(is_path, inputs))

    def refuse_a_search(self) -> None:
        """Refuse an `--out` that is a file or holds a run of `select`, for a job with no log."""
        if (folder := self.folder) is None:
            return
        if os.path.lexists(folder) and not folder.is_dir():
            fault = f"{folder} is a file, and --out needs a folder."
            raise InputError(f"{fault} Nothing was overwritten.")
        stored = self._stored_result()
        is_selection = "selected" in stored and job_of(stored) == "select"
        if is_selection or os.path.exists(folder / LOG_NAME):
            raise self._taken("a run of select")

    def seed(self, given: int | None) -> int:
        """Return the user's seed, or else the folder's earlier seed, or else a new one."""
        # A new folder is not made here, but only once the job's input has been validated.
        log = self._open_log() if self.folder and os.path.exists(self.folder) else None
        seeds = given, log.seed if log else None, draw_seed()
        return next(seed for seed in seeds if seed is not None)

    @property
    def day(self) -> str:
        """Return the date of the folder's first run, so that a repeat gives the same result."""
        return self._log.claim.get(_DAY, self._today) if self._log else self._today

    def controls(self, **callbacks: Any) -> "Controls":
        """Connect to the cluster, open the score log, and return the controls of a search."""
        from fairsift._search.run import Controls

        execution = self._execution
        cluster = self.enter_context(connected(execution.client))
        log = self._open_log() if self.folder else None
        return Controls(execution.n_threads, cluster, log, execution.time_limit, **callbacks)

    def claim(
        self, search: "Search", data: Mapping[str, str], sources: Mapping[str, str], *given: Any
    ) -> None:
        """Record the problem in the folder's log, or refuse a folder that holds another problem.

        Two problems are the same if their requests are identical, however a release interprets
        them, or if different requests lead to identical parts. `data` has digests of the tables,
        `sources` has those of their files, and `given` holds the job's other settings.
        """
        if self._log is None:
            return
        parts = {**data, **search.scorer.description()}
        problem, stored = search.scorer.problem, self._log.claim
        parts["required or most columns"] = f"{[*problem.required]} {problem.max_features}"
        if problem.current or problem.incumbent:
            incumbent = vars(problem.incumbent).values() if problem.incumbent else ()
            parts["model in use"] = digest([problem.current, *incumbent])
        if any(attribute.reference is not None for attribute in problem.attributes):
            parts["reference groups"] = str([each.reference for each in problem.attributes])
        changed_values = [
            (each.name, repr(value) if isinstance(value, str) or each.kind is not Any else None)
            for group in (search.settings, *given)
            for each, value in changed_settings(group)
            if each.name not in _FREE_SETTINGS
        ]
        own_learner = None if search.settings.model.is_one_of(*LEARNER_NAMES) else parts[_LEARNER]
        request = digest([dict(sources) or parts, changed_values, own_learner, parts["seed"]])
        if stored and stored.get("request") != request:
            is_format_1 = "request" not in stored
            excused = (
                _changed_since_format_1(problem, parts, stored, changed_values)
                if is_format_1
                else ()
            )
            uncompared = {"request", "version of the measures", _DAY, *excused}
            for name in {**parts, **stored}:
                if name not in uncompared and parts.get(name) != stored.get(name):
                    raise self._another_problem(name)
        self._log.claim_for({**parts, "request": request, _DAY: self.day})

    def save(self, files: Mapping[str, str], is_finished: bool) -> Path:
        """Write the files, and return the folder that they went to.

        A finished result is never overwritten. It moves to `earlier/` if the new one is finished
        too, and otherwise the new one goes to `stopped/`.
        """
        assert self.folder is not None
        folder = self.folder
        there = [name for name in (RESULT_NAME, REPORT_NAME) if (folder / name).is_file()]
        carries_on = self._log is not None and self._stored_result().get("interrupted")
        is_kept = bool(there) and not carries_on
        if is_kept and not is_finished:
            folder, is_kept = folder / STOPPED, False
        old = {name: (folder / name).read_bytes() for name in there if (folder / name).is_file()}
        if any(content != files[name].encode() for name, content in old.items()):
            pages = [page.name for page in folder.glob(ENTRY_PAGE.format("[0-9]"))]
            if is_kept:
                keep_earlier(folder, [*self._outputs, *pages])
            for name in pages:
                (folder / name).unlink()
        for name, content in files.items():
            write_atomically(folder / name, content)
        return folder

    def _open_log(self) -> ScoreLog:
        """Open the score log. Refuse a result without its log, since it may be of any problem."""
        assert self.folder is not None
        if self._log is not None:
            return self._log
        found = [name for name in self._outputs if os.path.exists(self.folder / name)]
        if RESULT_NAME in found and (job := job_of(self._stored_result())) != "select":
            raise self._taken(f"the result of {job}")
        if not found or os.path.exists(self.folder / LOG_NAME):
            self._log = self.enter_context(ScoreLog(self.folder))
            if not found or self._log.seed is not None:
                return self._log
        raise self._taken(f"a {found[0]}, but its score log is missing or damaged")

    def _stored_result(self) -> dict[str, Any]:
        assert self.folder is not None
        path = self.folder / RESULT_NAME
        stored = read_json(path) if os.path.exists(path) else {}
        if known := self._known_formats:
            check_version(
                path, stored.get("format_version"), known.get(job_of(stored), known["select"])
            )
        return stored

    def _taken(self, by: str) -> InputError:
        return InputError(f"{self.folder} holds {by}. Nothing was overwritten. Use another folder.")

    def _another_problem(self, changed: str) -> InputError:
        assert self._log is not None
        detail = {
            "seed": f", which was {self._log.seed}",
            _LEARNER: "; a strategy sets the learner's settings that you do not give",
        }
        return InputError(
            f"{self.folder} holds a run of a different problem (changed: {changed}"
            f"{detail.get(changed, '')}). Nothing was overwritten. Repeat that run to carry it on, "
            "or use another folder."
        )


def _changed_since_format_1(
    problem: Problem,
    parts: Mapping[str, str],
    stored: Mapping[str, str],
    changed_values: Sequence[tuple[str, str | None]],
) -> set[str]:
    """Return the parts of a problem that may differ from a log of format 1 for the same command.

    Such a log has no digest of the request, so a changed default looks like a changed problem.
    """
    changed, named = set(), {name for name, _ in changed_values}
    if stored.get(_LEARNER, "").split()[:1] == parts[_LEARNER].split()[:1]:
        changed.add(_LEARNER)
    # That release split duplicate rows and people across folds, and dropped unlabelled rows.
    if (
        problem.has_copies
        or (problem.person_column is not None and "person" not in named)
        or (problem.labelled is not None and "count_unlabelled" not in named)
    ):
        changed.update(_ROWS)
    return changed
