"""`fairsift importance`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

from fairsift._cli.flags import DataArgument, Json, Only, option
from fairsift._config.learner import LearnerSettings
from fairsift._config.options import (
    Design,
    Execution,
    ImportanceOptions,
    ReadOptions,
    Roles,
    names_in,
)
from fairsift._errors import InputError, Notice

if TYPE_CHECKING:
    from rich.console import Console

_LONG_SECONDS = 20
_columns = partial(option, panel="Columns")


def importance(
    data: DataArgument,
    *,
    roles: Annotated[
        Roles, Only("target favourable sensitive exclude keep_sensitive weight person", "target")
    ],
    group: Annotated[
        list[str] | None, _columns("A,B", "Measure these columns as one. Repeatable.")
    ] = None,
    group_related: Annotated[
        bool, _columns(None, "Measure strongly related columns as one.", "--group-related")
    ] = False,
    options: ImportanceOptions,
    plot: Annotated[Path | None, option("FILE", "Save a plot: .png, .svg, .pdf or .html.")] = None,
    json: Json = False,
    design: Annotated[Design, Only("seed")],
    execution: Annotated[Execution, Only("jobs")],
    forest: Annotated[LearnerSettings, Only("n_trees min_samples_leaf coding")],
    reading: ReadOptions,
) -> None:
    """Rank the columns by how much they matter, and see which of them carry a disparity."""
    if group and group_related:
        raise InputError("--group and --group-related both choose the groups. Give only one.")

    from fairsift._cli.view import announcing_compilation
    from fairsift._data.roles import build_problem
    from fairsift._importance.outcome import any_split, outcome_from, rows_with_outcome
    from fairsift._io.files.write import refuse_overwriting_input, write_atomically
    from fairsift._jobs.importance import (
        ImportanceJob,
        importance_document,
        importance_settings,
    )
    from fairsift._jobs.loading import load
    from fairsift._parallel.threads import interruptibly
    from fairsift._report.importance import show_importance
    from fairsift._report.importance_plots import plot_file, plot_format
    from fairsift._report.terminal import plain_console, present, say

    settings = importance_settings(options, forest, design.seed, execution)
    if plot is not None:
        plot_format(plot)
        refuse_overwriting_input(plot, [data])
    loaded = load(data, reading)
    column = loaded.table.column(roles.target)
    rows = rows_with_outcome(column, loaded.table.column(roles.weight) if roles.weight else None)
    outcome = outcome_from(column.take(rows), roles.favourable or None)
    job = ImportanceJob(
        build_problem(loaded.table, replace(roles, favourable=any_split(column))),
        outcome,
        settings,
        "related" if group_related else [names_in(text) for text in group or ()],
        "To measure each set as one, add --group-related.",
    )
    messages = plain_console(stderr=True)
    on_refit = _announcer(messages, options.outcome_shuffles, execution.n_threads)
    with announcing_compilation(messages):
        document = interruptibly(lambda: importance_document(job, loaded.notices, on_refit))
    try:
        if plot is not None:
            write_atomically(plot, plot_file(document, plot_format(plot)))
    finally:
        # Neither a full disk nor a closed pipe may cost the user the other copy.
        present(document, show_importance, json, (Notice(**each) for each in document["warnings"]))
    if plot is not None:
        say(messages, f"Saved the plot as {plot}.")


def _announcer(console: "Console", n_refits: int, n_threads: int) -> Callable[[int], None]:
    """Says once, after a few refits, if the rest will take long."""
    from fairsift._report.terminal import say
    from fairsift._report.terminal_progress import duration

    times: list[float] = []

    def on_refit(done: int) -> None:
        times.append(monotonic())
        if done == 1 + 2 * n_threads:
            left = (times[-1] - times[0]) / (done - 1) * (n_refits - done)
            if left > _LONG_SECONDS:
                advice = "Fewer --repeats or --trees, or a larger --leaf-size, are quicker."
                say(console, f"The shuffled outcomes need about {duration(left)}. {advice}")

    return on_refit
