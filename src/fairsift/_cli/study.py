"""`fairsift study`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fairsift._cli.flags import Json, Only, option
from fairsift._config.options import Execution

_part = partial(option, panel="Run a part (the tables still show all that is stored)")


def study(
    file: Annotated[
        str,
        typer.Argument(metavar="STUDY.toml", help="A study file, or 'paper' for the shipped one."),
    ],
    *,
    data_dir: Annotated[
        Path | None, option("DIR", "Take the data files from here, and download nothing.")
    ] = None,
    out: Annotated[
        Path | None,
        option("DIR", "Store the results here, and carry on; by default, STUDY-study."),
    ] = None,
    execution: Annotated[Execution, Only("jobs client")],
    json: Json = False,
    pooled: Annotated[
        bool,
        option(None, "Show scores of pooled predictions, not means over folds.", "--pooled"),
    ] = False,
    dataset: Annotated[
        list[str] | None, _part("NAME", "Only this data set. Repeat for several.")
    ] = None,
    attribute: Annotated[
        list[str] | None, _part("SPEC", "Only this sensitive attribute. Repeat for several.")
    ] = None,
    method: Annotated[
        list[str] | None, _part("NAME", "Only this method. Repeat for several.")
    ] = None,
    first_folds: Annotated[int | None, _part("N", "Only the first N outer folds.")] = None,
    report_only: Annotated[
        bool, _part(None, "Search nothing, and show what is stored.", "--report-only")
    ] = False,
) -> None:
    """Compare methods on several data sets, with the whole search inside each outer fold."""
    from fairsift._cli.view import announcing_compilation
    from fairsift._documents.storage import json_text
    from fairsift._parallel.cluster import connected
    from fairsift._report.terminal import plain_console, say, show_warnings
    from fairsift._report.terminal_study import show_study
    from fairsift._study.cluster import carry_out_on
    from fairsift._study.outputs import PAGE_NAME, refuse_overwriting, write_outputs
    from fairsift._study.part import Part
    from fairsift._study.progress import StudyDisplay
    from fairsift._study.running import read_study, run_study
    from fairsift._study.spec import load_study
    from fairsift._study.work import carry_out

    loaded, messages = load_study(file), plain_console(stderr=True)
    out = out or Path(f"{Path(file).stem}-study")
    refuse_overwriting(out, loaded, data_dir)
    display = StudyDisplay(messages)
    if report_only:
        document = read_study(loaded, out, data_dir)
    else:
        with connected(execution.client) as cluster, announcing_compilation(messages):
            document = run_study(
                loaded,
                out,
                partial(carry_out_on, cluster, finished=display.finished)
                if cluster
                else partial(carry_out, run_tasks=display.run_here),
                Part(dataset or (), attribute or (), method or (), first_folds),
                data_dir=data_dir,
                jobs=execution.n_threads,
                on_plan=display.announce,
            )
    warnings = (warning["message"] for warning in document["warnings"])
    show_warnings(messages, (message for message in warnings if message not in display.shown))
    try:
        write_outputs(document, out)
    finally:
        if json:
            sys.stdout.write(json_text(document))
        else:
            show_study(plain_console(), document, "pooled" if pooled else "mean")
    carry_on = " Run the same command to carry on." if document["interrupted"] else ""
    say(messages, f"Saved {out / PAGE_NAME}, with the tables as CSV beside it.{carry_on}")
    if document["interrupted"]:
        raise typer.Exit(130)
