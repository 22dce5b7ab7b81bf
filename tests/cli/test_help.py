import re

import pytest
from typer.main import get_command

from tests.support.internals import MAIN_FLAGS, app

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_no_value_for_a_switch_and_no_doubled_brackets(fairsift, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    shown = fairsift(*command.split(), "-h")
    assert (shown.status, "Show this message" in shown.out) == (0, True)
    assert [blemish for blemish in ("bool", "[default: (") if blemish in shown.out] == []


def flags_in(text):
    """The first spelling of each flag that has a line of its own."""
    return set(re.findall(r"^[│|] [ *]{0,3}(--[\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_all_shows_every_flag(fairsift, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    parameters = get_command(app).commands[command].params
    flags = {each.opts[0] for each in parameters if each.param_type_name == "option"}
    assert flags_in(fairsift(command, "--help-all").printed) == flags | {"--help"}


def test_the_help_of_select_shows_its_main_flags_and_the_way_to_the_rest(fairsift, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    short = fairsift("select", "--help").printed
    shown, every = flags_in(short), flags_in(fairsift("select", "--help-all").printed)
    assert shown == {*MAIN_FLAGS["select"], "--help"}
    assert {"--target", "--learner", "--vary", "--current", "--out"} <= shown
    assert len(shown) <= 22
    assert f"--help-all shows {len(every - shown)} more" in short
