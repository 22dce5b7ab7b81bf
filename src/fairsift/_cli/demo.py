"""`fairsift demo`."""

import os
from typing import Annotated

from fairsift._cli.flags import Jobs, option
from fairsift._cli.select import Out
from fairsift._config.settings import settings_from

TABLE_NAME = "loans.csv"


def demo(
    out: Out = None,
    jobs: Jobs = None,
    rows: Annotated[int, option(None, "N", "Rows to make up.", min=100, max=1_000_000)] = 20_000,
) -> None:
    """Watch a search on a made-up lending table. Needs no file and no network."""
    import numpy as np

    from fairsift._cli.selecting import TerminalView, command_text
    from fairsift._data.files.write import write_csv
    from fairsift._data.synthetic import LENDING_ROLES, PROXY, lending_table
    from fairsift._report.terminal import plain_console, say
    from fairsift._workflow.select import Data, Job, run_job

    console = plain_console()
    console.print(
        f"This table is synthetic: {rows:,} made-up loans. Groups A and B repay equally often, "
        f"but the column {PROXY} marks group B down. Can the search find that out?\n"
    )
    settings = settings_from(population_size=20, generations=6)
    command = command_text(["demo", "--rows", str(rows)])
    job = Job(LENDING_ROLES, settings, lambda _: command, seed=0, out=out, jobs=jobs)
    table = lending_table(rows)
    data = Data(table, remark="This table is synthetic: every loan is made up.")
    found = run_job(job, data, TerminalView())
    console.print(f"\nThe search {'kept' if PROXY in found.selected else 'dropped'} {PROXY}.")
    if out is None:
        console.print("Add --out DIR for the report, a page with all the evidence.")
    elif not os.path.lexists(out / TABLE_NAME):
        cells = (np.array(c.levels)[c.values] if c.levels else c.values for c in table.columns)
        write_csv(out / TABLE_NAME, table.names, zip(*(c.tolist() for c in cells), strict=True))
        say(console, f"The table is {out / TABLE_NAME}, for you to try the other commands on.")
    console.print("On a file of your own, name its outcome, the good result and the groups:\n")
    say(
        console,
        label="  fairsift select loans.csv --target repaid --favourable yes "
        '--sensitive "age<=25" --out run',
    )
