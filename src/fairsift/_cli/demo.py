"""`fairsift demo`."""

from typing import Annotated

from fairsift._cli.flags import Jobs, option
from fairsift._cli.select import Out
from fairsift._run.settings import settings_from


def demo(
    out: Out = None,
    jobs: Jobs = None,
    rows: Annotated[int, option(None, "N", "Rows to make up.", min=100, max=1_000_000)] = 20_000,
) -> None:
    """Watch a search on a made-up lending table. Needs no file and no network."""
    from fairsift._cli.selecting import Job, run_job
    from fairsift._problem.synthetic import LENDING_ROLES, PROXY, lending_table
    from fairsift._report.terminal import plain_console, say

    console = plain_console()
    console.print(
        f"This table is synthetic: {rows:,} made-up loans. Groups A and B repay equally often, "
        f"but the column {PROXY} marks group B down. Can the search find that out?\n"
    )
    settings = settings_from(population_size=20, generations=10)
    job = Job(LENDING_ROLES, settings, seed=0, out=out, jobs=jobs)
    found = run_job(job, lending_table(rows)).search
    console.print(f"\nThe search {'kept' if PROXY in found.selected else 'dropped'} {PROXY}.")
    console.print("On a file of your own, name its outcome, the good result and the groups:\n")
    say(
        console,
        label="  fairsift select loans.csv --target repaid --favourable yes "
        '--sensitive "age<=25" --out run',
    )
