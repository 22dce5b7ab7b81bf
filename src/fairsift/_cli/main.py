"""The `fairsift` command. Commands import what is heavy only when they run."""

import io
import os
import sys
from typing import Annotated

import typer

from fairsift._cli.apply import apply
from fairsift._cli.audit import audit
from fairsift._cli.demo import demo
from fairsift._cli.help import Command, Group
from fairsift._cli.importance import importance
from fairsift._cli.inspect import inspect
from fairsift._cli.select import select
from fairsift._cli.study import study
from fairsift._errors import FairsiftError, InputError
from fairsift._version import __version__

app = typer.Typer(cls=Group, no_args_is_help=True, pretty_exceptions_enable=False)
for command in demo, inspect, select, apply, audit, importance, study:
    app.command(cls=Command, no_args_is_help=command is not demo)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fairsift {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"]})
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Find the columns that keep a model accurate and narrow its gaps between groups."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command, and give its exit status."""
    try:
        # Commands get their own words as `obj`, to say in a report how to replay them.
        app(arguments, prog_name="fairsift", obj=sys.argv[1:] if arguments is None else arguments)
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return 130
    except FairsiftError as error:
        from fairsift._report.terminal import plain_console, say

        say(plain_console(stderr=True), str(error), "Error: ", "bold red")
        return 2 if isinstance(error, InputError) else 1
    return 0


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = run()
    executors = sys.modules.get("fairsift._parallel.threads")
    if executors and executors.work_is_still_running():
        # A kernel cannot be stopped, and an orderly exit would free memory that it is using.
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)
    sys.exit(status)
