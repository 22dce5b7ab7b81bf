"""The `fairsift` command."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from fairsift._cli.commands import (
    MAIN_FLAGS,
    apply,
    audit,
    check,
    compare,
    demo,
    export,
    importance,
    inspect,
    predict,
    report,
    select,
    study,
)
from fairsift._cli.flags import SHOW_ALL, WarnsOfRepeats, with_settings
from fairsift._cli.streams import GuardedStream, reserved
from fairsift._errors import FairsiftError, InputError
from fairsift._version import __version__


class _BareSwitches:
    """A mixin that hides the value that Typer shows for a switch, as in `--json <bool>`."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = " "
        return parameters


class _Command(_BareSwitches, WarnsOfRepeats, TyperCommand):
    """A command whose help shows only its `MAIN_FLAGS`, if any, unless --help-all is given."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        main_flags = MAIN_FLAGS.get(self.name or "")
        if main_flags and not ctx.meta.get(SHOW_ALL):
            rest = [
                each
                for each in self.params
                if isinstance(each, TyperOption) and each.opts[0] not in main_flags
            ]
            for each in rest:
                each.hidden = True
            self.epilog = f"These are the main flags. --help-all shows {len(rest)} more."
        super().format_help(ctx, formatter)


class _Group(_BareSwitches, TyperGroup): ...


app = typer.Typer(cls=_Group, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    *(demo, inspect, select, report, apply, predict, export, check),
    *(audit, compare, importance, study),
):
    app.command(cls=_Command, no_args_is_help=command is not demo)(with_settings(command))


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
    """Find a version of your model with smaller gaps between groups, check it, and deploy it."""


def run(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        app(arguments, prog_name="fairsift")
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
    stdout = reserved(sys.stdout) if "--json" in sys.argv else sys.stdout
    sys.stdout = output = GuardedStream(stdout)
    sys.stderr = GuardedStream(sys.stderr)
    status = run()
    output.flush()
    # A broken pipe means that a reader such as `head` has seen enough, so it is not reported.
    if output.failure and not isinstance(output.failure, BrokenPipeError):
        print(
            f"Error: Standard output cannot be written: {output.failure.strerror}. "
            "Send it somewhere else.",
            file=sys.stderr,
        )
    status = status or int(output.failure is not None)
    threads = sys.modules.get("fairsift._parallel.threads")
    if threads and threads.work_is_still_running():
        # A running Numba kernel cannot be stopped, and an orderly exit would free its memory.
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
