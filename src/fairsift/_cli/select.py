"""`fairsift select`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairsift._cli.flags import (
    Dask,
    Jobs,
    Json,
    MaxFeatures,
    Require,
    Seed,
    option,
    role_flags,
    search_flags,
)
from fairsift._cli.groups import flag_groups
from fairsift._cli.reading import DataArgument, reading_flags
from fairsift._config.settings import DEFAULT_HOLDOUT, RunSettings
from fairsift._data.files.options import ReadOptions
from fairsift._errors import InputError

if TYPE_CHECKING:
    from fairsift._data.roles import Roles

_REPEATS = "Evidence that repeats the search"

Out = Annotated[
    Path | None,
    option(
        None,
        "DIR",
        "Keep the report, the result and every score here. The same command carries on.",
    ),
]


@reading_flags
@flag_groups(roles=role_flags, settings=search_flags)
def select(
    context: typer.Context,
    data: DataArgument,
    *,
    roles: "Roles",
    require: Require = None,
    max_features: MaxFeatures = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = None,
    jobs: Jobs = None,
    dask: Dask = None,
    holdout: Annotated[
        float | None,
        option(None, "SHARE", f"Rows to keep from the search; by default, {DEFAULT_HOLDOUT}."),
    ] = None,
    test: Annotated[
        str | None, option(None, "FILE", "Search all of DATA, and hold out this file instead.")
    ] = None,
    time_limit: Annotated[
        float | None,
        option(None, "SECONDS", "End the search then, and check the best so far."),
    ] = None,
    outer_folds: Annotated[
        int | None,
        option(_REPEATS, "N", "Cross-validate the whole search: more evidence from a small table."),
    ] = None,
    placebos: Annotated[
        int, option(_REPEATS, "N", "Search this many more times, with the groups shuffled.")
    ] = 0,
    settings: RunSettings,
    reading: ReadOptions,
) -> None:
    """Search for the columns to keep, and check them on rows that the search never saw."""
    if test is not None and holdout is not None:
        raise InputError("--test and --holdout both choose the held-out rows. Give only one.")

    from fairsift._cli.selecting import TerminalView, command_text
    from fairsift._workflow.select import Job, load, run_job

    job = Job(
        roles=replace(roles, require=tuple(require or ()), max_features=max_features),
        settings=settings,
        command=lambda used: command_text(context.obj, used if seed is None else None),
        seed=seed,
        holdout=DEFAULT_HOLDOUT if holdout is None else holdout,
        out=out,
        jobs=jobs,
        client=dask,
        time_limit=time_limit,
        outer_folds=outer_folds,
        placebos=placebos,
    )
    run_job(job, load(data, test, out, reading), TerminalView(json))
