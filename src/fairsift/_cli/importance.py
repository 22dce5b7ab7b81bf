"""`fairsift importance`."""

import csv
import sys
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, cast

from fairsift._cli.flags import Jobs, Json, Seed, option
from fairsift._cli.reading import DataArgument, reading_flags
from fairsift._data.files.options import ReadOptions
from fairsift._errors import InputError
from fairsift._importance.settings import METHODS, ImportanceSettings
from fairsift._models.settings import Coding, LearnerSettings

if TYPE_CHECKING:
    from rich.console import Console

_LONG_SECONDS = 20


@reading_flags
def importance(
    data: DataArgument,
    *,
    target: Annotated[str, option("Columns", "COL", "The outcome, of two or more classes.")],
    favourable: Annotated[
        str | None,
        option(
            "Columns",
            "VALUE",
            'The outcome that a person would want, or a rule that splits it in two: ">=10".',
            "--favourable",
            "--favorable",
        ),
    ] = None,
    sensitive: Annotated[
        list[str] | None,
        option("Columns", "SPEC", "Groups, to see what each column adds to the gaps. Repeatable."),
    ] = None,
    exclude: Annotated[
        list[str] | None, option("Columns", "COL", "Leave this column out. Repeatable.")
    ] = None,
    keep_sensitive: Annotated[
        bool, option("Columns", None, "Treat sensitive columns as inputs too.", "--keep-sensitive")
    ] = False,
    group: Annotated[
        list[str] | None, option("Columns", "A,B", "Measure these columns as one. Repeatable.")
    ] = None,
    group_related: Annotated[
        bool, option("Columns", None, "Measure strongly related columns as one.", "--group-related")
    ] = False,
    method: Annotated[str, option(None, "NAME", f"One of {', '.join(METHODS)}.")] = METHODS[0],
    repeats: Annotated[
        int | None, option(None, "N", "Shuffles of each column (5) or, for null, the outcome (99).")
    ] = None,
    plot: Annotated[
        Path | None, option(None, "FILE", "Save a plot: .png, .svg, .pdf or .html.")
    ] = None,
    json: Json = False,
    seed: Seed = None,
    jobs: Jobs = None,
    trees: Annotated[int, option("Forest", "N", "Trees in the forest.")] = LearnerSettings.n_trees,
    leaf_size: Annotated[
        int, option("Forest", "N", "The fewest rows in a leaf.")
    ] = LearnerSettings.min_samples_leaf,
    coding: Annotated[
        str, option("Forest", "NAME", "How categories become numbers: one-hot or integer.")
    ] = LearnerSettings.coding,
    reading: ReadOptions,
) -> None:
    """Rank the columns by how much they matter, and see which of them carry a disparity."""
    if group and group_related:
        raise InputError("--group and --group-related both choose the groups. Give only one.")

    from fairsift._cli.compiling import announcing_compilation
    from fairsift._data.files.read import read_table
    from fairsift._data.files.write import refuse_overwriting_input, write_atomically
    from fairsift._data.roles import Roles, build_problem
    from fairsift._data.seeds import draw_seed
    from fairsift._documents.plain import json_text
    from fairsift._importance.outcome import any_split, outcome_from, rows_with_outcome
    from fairsift._parallel.threads import interruptibly, worker_count
    from fairsift._report.importance_plots import plot_file, plot_format
    from fairsift._report.terminal import plain_console, say, show_warnings
    from fairsift._report.terminal_importance import show_importance
    from fairsift._workflow.importance import ImportanceJob, importance_document

    forest = LearnerSettings(trees, leaf_size, coding=cast(Coding, coding))
    seed = draw_seed() if seed is None else seed
    settings = ImportanceSettings(method, seed, repeats, forest, worker_count(jobs))
    if plot is not None:
        plot_format(plot)
        refuse_overwriting_input(plot, [data])
    loaded = interruptibly(lambda: read_table(data, reading))
    column = loaded.table.column(target)
    outcome = outcome_from(column.take(rows_with_outcome(column)), favourable)
    named = tuple(sensitive or ()), tuple(exclude or ())
    roles = Roles(target, any_split(column), *named, keep_sensitive=keep_sensitive)
    job = ImportanceJob(
        build_problem(loaded.table, roles),
        outcome,
        settings,
        "related" if group_related else [_names(text) for text in group or ()],
        "To measure each set as one, add --group-related.",
    )
    messages = plain_console(stderr=True)
    on_refit = _announcer(messages, settings)
    with announcing_compilation(messages):
        document = interruptibly(lambda: importance_document(job, loaded.notices, on_refit))
    try:
        if plot is not None:
            write_atomically(plot, plot_file(document, plot_format(plot)))
    finally:
        # Neither a full disk nor a closed pipe may cost the user the other copy.
        if json:
            sys.stdout.write(json_text(document))
        else:
            show_importance(plain_console(), document)
        show_warnings(messages, (notice["message"] for notice in document["warnings"]))
    if plot is not None:
        say(messages, f"Saved the plot as {plot}.")


def _names(text: str) -> list[str]:
    """A name that holds a comma goes in double quotes."""
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def _announcer(console: "Console", settings: ImportanceSettings) -> Callable[[int], None]:
    """Says once, after a few refits, if the rest will take long."""
    from fairsift._report.terminal import say
    from fairsift._report.terminal_progress import duration

    times: list[float] = []

    def on_refit(done: int) -> None:
        times.append(monotonic())
        if done == 1 + 2 * settings.n_threads:
            left = (times[-1] - times[0]) / (done - 1) * (settings.outcome_shuffles - done)
            if left > _LONG_SECONDS:
                advice = "Fewer --repeats or --trees, or a larger --leaf-size, are quicker."
                say(console, f"The shuffled outcomes need about {duration(left)}. {advice}")

    return on_refit
