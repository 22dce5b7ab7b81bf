"""The settings for how a job is validated, where it runs, and where it is stored."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fairsift._config.declaration import Amount, Natural, Part, SettingError, Several, setting
from fairsift._errors import InputError

# This share of the rows is held out by default, which is the conventional 70/30 split.
DEFAULT_HOLDOUT = 0.3

_repeats = partial(setting, panel="Evidence that repeats the search")


@dataclass(frozen=True)
class Design:
    """The seed, the held-out rows, any repeats of the search, and the calibration of the model."""

    seed: Natural | None = setting(
        None, "N", "One seed gives one answer. By default, one is drawn and shown."
    )
    holdout: Part | None = setting(
        None, "SHARE", f"Rows to keep from the search; by default, {DEFAULT_HOLDOUT}."
    )
    test: Any = setting(None, "FILE", "Search all of DATA, and hold out this file instead.")
    unseen: bool = setting(
        False, None, "The model in use, or its --current-score, was trained on none of DATA."
    )
    outer_folds: Several | None = _repeats(
        None,
        "N",
        "Cross-validate the whole search: more evidence from a small table.",
        noun="The number of outer folds",
    )
    placebos: Natural = _repeats(0, "N", "Search this many more times, with the groups shuffled.")
    calibrate: bool | None = setting(
        None,
        None,
        "Map the scores to probabilities by one sigmoid for everyone, which changes no decision. "
        "By default, only where a lever has changed them, and never for a --model.",
        "--calibrate/--no-calibrate",
        panel="Learner",
    )

    def __post_init__(self) -> None:
        if self.test is not None and self.holdout is not None:
            raise InputError("--test and --holdout both choose the held-out rows. Give only one.")


def _jobs(given: Any) -> Any:
    if given == 0:
        raise SettingError("The number of jobs must be 1 or more, or -1 for all cores, not 0.")
    return int(given) if isinstance(given, float) and given.is_integer() else given


@dataclass(frozen=True)
class Execution:
    """Where a job runs and is stored. None of this changes the answer of a job that finishes."""

    out: Path | None = setting(
        None,
        "DIR",
        "Keep the report, the result and every score here. The same command carries on.",
        parse=Path,
    )
    jobs: int | None = setting(
        None, "N", "Threads to use; by default, one for each core.", parse=_jobs
    )
    client: Any = setting(
        None,
        "ADDRESS",
        "Work on the cluster of this Dask scheduler. The data goes to it.",
        "--dask",
        aliases=("dask",),
    )
    time_limit: Amount | None = setting(
        None, "SECONDS", "End the search then, and check the best so far.", noun="The time limit"
    )
    save_model: Path | None = setting(
        None,
        "FILE",
        "Save the fitted model: as a joblib file, or in the format of --model.",
        parse=Path,
    )
    store_models: bool = setting(
        False, None, "Store in --out even the models that are large, or that keep training rows."
    )
    alternative: Natural | None = setting(
        None, "N", "Save or store this entry of the frontier, counted from 0."
    )

    def __post_init__(self) -> None:
        if self.store_models and self.out is None:
            raise InputError("--store-models stores them in the run's folder. Add --out DIR.")
        if self.alternative is not None and self.save_model is None and not self.store_models:
            raise InputError("--alternative says which model to save. Add --save-model FILE.")

    @property
    def n_threads(self) -> int:
        """Return the number of threads: all cores for None or -1, all but one for -2, and so on."""
        if self.jobs is not None and self.jobs > 0:
            return self.jobs
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return max(1, cores + 1 + (self.jobs or -1))
