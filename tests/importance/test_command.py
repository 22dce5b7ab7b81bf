import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fairsift import feature_importance
from tests.support.command import run_command

SAMPLE = Path(__file__).parents[1] / "samples" / "importance-v1.json"
ODD = "<b>[red]$\\frac{$\x1b[2J, 名"


@pytest.fixture
def command(frame, tmp_path):
    X, y = frame
    X.assign(y=y, **{ODD: X["strong"]}).to_csv(tmp_path / "data.csv", index=False)

    def call(*flags):
        arguments = ["importance", tmp_path / "data.csv", "--target", "y", "--trees", 10, *flags]
        return run_command(*arguments, "--seed", 0)

    return call


def keys_of(value):
    if isinstance(value, dict):
        return {key: keys_of(item) for key, item in value.items()}
    return keys_of(value[0]) if isinstance(value, list) and value else None


def test_json_is_what_python_gives(command, frame):
    status, out, err = command("--json", "--exclude", ODD, "--coding", "integer")
    expected = feature_importance(*frame, n_estimators=10, coding="integer", random_state=0)
    assert (status, json.loads(out)["importances"]) == (0, expected.importances)
    assert "Warning" not in err
    values = [entry["value"] for entry in expected.importances]
    assert values == sorted(values, reverse=True)
    assert "█" in repr(expected)
    assert [label.get_text() for label in expected.plot().axes[0].get_yticklabels()] == [
        entry["column"] for entry in expected.importances
    ]


def test_the_stored_format_keeps_its_keys(command):
    _, out, _ = command("--json", "--method", "null", "--repeats", 19, "--sensitive", "kind=a")
    assert keys_of(json.loads(out)) == keys_of(json.loads(SAMPLE.read_text()))


def test_the_chart_shows_names_as_text(command):
    status, out, err = command("--sensitive", "kind")
    assert status == 0
    assert "\x1b" not in out + err
    assert "[red]" in out
    assert "█" in out
    assert "FNR gap" in out
    assert "--group-related" in err


def test_groups_by_name(command):
    _, out, err = command("--json", "--group", f'strong, "{ODD}"')
    assert json.loads(out)["importances"][0]["columns"] == ["strong", ODD]
    assert "--group-related" not in err


def test_plots(command, tmp_path):
    for suffix in "png", "svg", "html":
        assert command("--sensitive", "kind", "--plot", tmp_path / f"plot.{suffix}")[0] == 0
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag.endswith("svg")
    page = (tmp_path / "plot.html").read_text()
    assert "&lt;b&gt;[red]" in page
    assert "<b>[red]" not in page


def test_a_plot_that_cannot_be_saved_does_not_cost_the_figures(command, tmp_path):
    status, out, err = command("--json", "--plot", tmp_path / "data.csv" / "plot.svg")
    assert status == 2
    assert "cannot be written" in err
    assert json.loads(out)["importances"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--plot", "plot.gif"), ".png"),
        (("--group", "strong,kind", "--group-related"), "only one"),
        (("--target", "noise"), "as a rule"),
        (("--target", "why"), "no column 'why'"),
        (("--sensitive", "y"), "is the outcome"),
        (("--repeats", 0), "at least 1"),
    ],
)
def test_bad_flags(command, flags, message):
    status, out, err = command(*flags)
    assert (status, out) == (2, "")
    assert message in err


def test_a_rule_splits_a_numeric_outcome(command):
    _, out, _ = command("--json", "--target", "strong", "--favourable", ">=0")
    document = json.loads(out)
    assert document["classes"] == ["not >=0", ">=0"]
    assert document["importances"][0]["column"] == ODD
