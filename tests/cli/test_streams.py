"""A full or closed stream, or an early Ctrl-C, ends the command without a traceback."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.csv").write_text("Title\na,b\n1,x\n2,y\n3,x\n")
    return tmp_path / "t.csv"


def shell(redirection, *arguments, **options):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", sys.executable, "-m", "fairsift"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([*command, *arguments], check=False, **options)


@pytest.fixture(
    params=[{}, {"PYTHONUNBUFFERED": "1"}, {"PYTHONIOENCODING": "ascii"}],
    ids=["buffered", "unbuffered", "ascii"],
)
def each_kind_of_stream(request, monkeypatch):
    """A write fails at another moment in each, so the caller's shell must not choose."""
    for name in ("PYTHONUNBUFFERED", "PYTHONIOENCODING"):
        monkeypatch.setenv(name, request.param.get(name, ""))


@pytest.mark.usefixtures("each_kind_of_stream")
@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space"), (">&-", "closed")])
def test_output_that_cannot_be_written_is_an_error(table, flags, redirection, cause):
    done = shell(redirection, "inspect", table, *flags)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.usefixtures("each_kind_of_stream")
def test_a_reader_that_has_gone_is_not_complained_of():
    reader, writer = os.pipe()
    os.close(reader)
    done = shell("", "--help", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.usefixtures("each_kind_of_stream")
@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_lost_warnings_do_not_cost_the_result(table, redirection):
    done = shell(redirection, "inspect", table, "--json")
    assert (done.returncode, done.stdout) == (0, shell("", "inspect", table, "--json").stdout)


@pytest.mark.parametrize("module", ["typer", "pydantic_core", "numpy", "polars"])
def test_ctrl_c_while_a_library_loads(table, module):
    script = f"""
import signal, sys
def press(event, details):
    if event == "import" and details[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(press)
from fairsift.__main__ import main
main()
"""
    table.write_text("a,b\n" + "1,x\n2,y\n" * 300_000)
    command = [sys.executable, "-c", script, "inspect", table]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.strip()) == (130, "")
