"""The commands that make a run's folder, and those that read one."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from fairsift._cli.flags import DataArgument, Json, Only, RunArgument, option
from fairsift._config.options import Design, Execution, ReadOptions, Roles
from fairsift._config.settings import Settings, settings_from
from fairsift._errors import Notice

TABLE_NAME = "loans.csv"


def select(
    data: DataArgument,
    *,
    roles: Annotated[Roles, Only(required="target favourable")],
    execution: Execution,
    json: Json = False,
    design: Design,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Search for the columns to keep, and check them on rows that the search never saw."""
    from fairsift._cli.view import TerminalView
    from fairsift._jobs import select as workflow

    request = workflow.Request(roles, settings, design, execution, reading)
    view = TerminalView(json)
    with redirect_stdout(sys.stderr):  # A user's model may print.
        workflow.select(data, request, view)


def demo(
    *,
    execution: Annotated[Execution, Only("out jobs")],
    rows: Annotated[int, option("N", "Rows to make up.", min=100, max=1_000_000)] = 20_000,
) -> None:
    """Watch a search on a made-up lending table. Needs no file and no network."""
    import numpy as np

    from fairsift._cli.view import TerminalView
    from fairsift._data.synthetic import LENDING_ROLES, PROXY, lending_table
    from fairsift._io.files.write import write_csv
    from fairsift._jobs import select as workflow
    from fairsift._jobs.loading import Data
    from fairsift._report.terminal import plain_console, say

    console, out, table = plain_console(), execution.out, lending_table(rows)
    console.print(
        f"This table is synthetic: {rows:,} made-up loans. Groups A and B repay equally often, "
        f"but the column {PROXY} marks group B down. The search may drop columns, and may weight "
        "the groups in training (--vary columns,weights). Which will it choose?\n"
    )
    settings = settings_from(vary="columns,weights", population_size=20, generations=6)
    request = workflow.Request(LENDING_ROLES, settings, Design(seed=0), execution, ReadOptions())
    remark = "This table is synthetic: every loan is made up."
    data = Data(None, table, remark=remark, command=f"fairsift demo --rows {rows}")
    found = workflow.select(data, request, TerminalView()).document
    fate = "kept" if PROXY in found.selected else "dropped"
    weights = "used" if found.model and found.model.training_weights else "used no"
    console.print(f"\nThe search {fate} {PROXY}, and {weights} training weights.")
    if out is None:
        console.print("Add --out DIR for the report, a page with all the evidence.")
    elif not os.path.lexists(out / TABLE_NAME):
        cells = (np.array(c.levels)[c.values] if c.levels else c.values for c in table.columns)
        write_csv(out / TABLE_NAME, table.names, zip(*(c.tolist() for c in cells), strict=True))
        say(console, f"The table is {out / TABLE_NAME}, for you to try the other commands on.")
    console.print("On a file of your own, name its outcome, the good result and the groups:\n")
    example = 'loans.csv --target repaid --favourable yes --sensitive "age<=25" --out run'
    say(console, label=f"  fairsift select {example}")


def report(run: RunArgument, *, json: Json = False) -> None:
    """Show a stored result, and draw its report.html again from result.json alone."""
    from fairsift._cli.view import TerminalView
    from fairsift._documents.selection import SelectionDocument
    from fairsift._documents.storage import REPORT_NAME, read_document
    from fairsift._io.files.write import write_atomically
    from fairsift._jobs.workspace import keep_earlier
    from fairsift._report.review import review_page
    from fairsift._report.selection import report_page
    from fairsift._report.terminal import present
    from fairsift._report.terminal_review import show_review

    document, view = read_document(run), TerminalView(json)
    page = (run.parent if run.is_file() else run) / REPORT_NAME
    if not isinstance(document, SelectionDocument):
        write_atomically(page, review_page(document))
        present(document, show_review, json, document.warnings)
        view.drawn(page)
        return
    if document.origin is None and page.is_file():
        keep_earlier(page.parent, [REPORT_NAME])  # It says more than its result.json does.
    write_atomically(page, report_page(document))
    view.warn(document.warnings)
    view.show(document)
    view.drawn(page)


def apply(
    run: RunArgument,
    data: Annotated[
        str, typer.Argument(metavar="NEWDATA", help="A file with at least the kept columns.")
    ],
    *,
    out: Annotated[Path, option("FILE", "The file to write: .csv, .tsv, .parquet or .xlsx.")],
    carry: Annotated[
        list[str] | None,
        option("COL", "Write this column too, such as an id. Repeatable.", "--carry", "--id"),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Write new data with the kept columns only, their values unchanged."""
    from fairsift._documents.storage import SUBSETS_NAME, read_result
    from fairsift._io.files.subset import write_subset
    from fairsift._io.files.write import refuse_overwriting_input
    from fairsift._report.terminal import plain_console, say, show_notices

    refuse_overwriting_input(out, [run / SUBSETS_NAME])
    stored, messages = read_result(run), plain_console(stderr=True)
    written = write_subset(data, [*(carry or ()), *stored.selected], out, reading, stored.columns)
    if stored.interrupted:
        message = "That run was stopped early, so these columns are only its best so far."
        show_notices(messages, [Notice("interrupted", None, message)])
    show_notices(messages, written.notices)
    say(messages, f"Wrote {written.n_rows:,} rows of {', '.join(written.names)} to {out}.")
