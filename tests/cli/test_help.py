import pytest

from fairsift._cli.main import app

COMMANDS = [command.callback.__name__ for command in app.registered_commands]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_shows_no_value_for_a_switch_and_no_doubled_brackets(fairsift, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    shown = fairsift(*command.split(), "-h")
    assert (shown.status, "Show this message" in shown.out) == (0, True)
    assert [blemish for blemish in ("bool", "[default: (") if blemish in shown.out] == []
