import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from tests.support.internals import DataArgument, ReadOptions, run, with_settings


def invoke(*arguments):
    received = []
    app = typer.Typer()

    @app.command()
    @with_settings
    def command(data: DataArgument, *, reading: ReadOptions):
        received.append((data, reading))

    return CliRunner().invoke(app, arguments).exit_code, received


def test_without_flags_all_is_inferred():
    assert invoke("-") == (0, [("-", ReadOptions())])


def test_every_flag_arrives():
    flags = "--separator tab --decimal comma --month-first --encoding cp1250 --sheet 2 --no-header"
    more = "--skip 3 --missing ? --missing -9 --kind a=b=Date --kind c=categorical"
    kinds = {"a=b": "date", "c": "categorical"}
    expected = ReadOptions(
        separator="\t",
        decimal=",",
        day_first=False,
        encoding="cp1250",
        sheet="2",
        header=False,
        skip=3,
        missing=("?", "-9"),
        kinds=kinds,
    )
    assert invoke("x.csv", *flags.split(), *more.split()) == (0, [("x.csv", expected)])


@pytest.mark.parametrize("flag", ["--kind=a", "--kind=a=text", "--decimal=x", "--skip=-1"])
def test_a_bad_flag_is_a_usage_error(flag, capsys):
    assert invoke("x.csv", flag)[1] == []
    assert run(["inspect", "x.csv", flag]) == 2
    assert flag.partition("=")[0] in capsys.readouterr().err


def test_the_flags_import_nothing_heavy():
    code = "import sys, fairsift._cli.flags; print({'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
